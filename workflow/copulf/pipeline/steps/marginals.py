"""The nonparametric marginals of one sample."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from copulf.catalogs.sources import read_published_function
from copulf.core.arrays import LN10
from copulf.marginals.forms import Form
from copulf.marginals.literature import stated_marginals
from copulf.marginals.nonparametric import FORMAT_VERSION, estimate_marginals
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample

log = logging.getLogger(__name__)

_COLUMNS = ("log_l_low", "log_l_high", "n", "phi", "phi_err", "cumulative", "cumulative_err")
_FIELD_COLUMNS = ("field", "field_scatter")


def run(job: Job) -> None:
    whole = load_sample(job.input("sample"))
    sample = whole.without_outliers()
    resolved = stated_marginals(job.settings["marginals"], list(sample.bands), sample.cosmology.h0)
    analytic = {band: form for band, form in resolved.items() if isinstance(form, Form)}
    result = estimate_marginals(sample, analytic, **job.settings["nonparametric"], seed=job.seed)
    for (band, entry), path in zip(job.settings["published"].items(), job.inputs["published"], strict=True):
        result["bands"][band]["published"] = read_published(entry, path, sample.cosmology.h0)
    for band, found in result["bands"].items():
        for output, reason in found["skipped"].items():
            log.info("%s, %s: left out; it %s.", band, output, reason)
    job.write_json("result", result | {"outliers": whole.outliers})
    _as_table(result).write(job.output("table"), format="ascii.ecsv")


def read_published(entry: dict[str, Any], path: Path, h0: float) -> dict[str, Any]:
    table = read_published_function(entry["source"], entry["definition"], path)
    ratio = h0 / entry.get("h0", 70)
    if "log_phi" in table:
        log_l, phi = table["log_l"].numbers(), 10 ** table["log_phi"].numbers()
        phi_err = phi * LN10 * (table["log_phi_high"].numbers() - table["log_phi_low"].numbers()) / 2
    else:
        luminosity, phi, phi_err = (table[key].numbers() for key in ("luminosity", "phi", "phi_err"))
        log_l = np.log10(luminosity)
    return {
        "label": entry["definition"].get("citation", entry["source"]),
        "log_l": log_l - 2 * np.log10(ratio),
        "phi": phi * ratio**3,
        "phi_err": phi_err * ratio**3,
    }


def _as_table(result: dict[str, Any]) -> Table:
    rows = []
    for band, found in result["bands"].items():
        scatter = found.get("field_scatter", {})
        between = dict(zip(scatter.get("log_l_low", ()), scatter.get("phi_scatter", ()), strict=True))
        estimates = [(key, "", estimate) for key, estimate in found["estimators"].items()]
        estimates += [("field_vmax", name, own["vmax"]) for name, own in found.get("fields", {}).items()]
        rows += [
            (band, key, found["normalisation"], *row, field, np.nan if field else between.get(row[0], np.nan))
            for key, field, estimate in estimates
            for row in zip(*(estimate[column] for column in _COLUMNS), strict=True)
        ]
    table = Table(rows=rows or None, names=("band", "estimator", "normalisation", *_COLUMNS, *_FIELD_COLUMNS))
    table["field_scatter"].description = "the standard deviation of the fields' own phi"
    if not any("fields" in found for found in result["bands"].values()):
        table.remove_columns(_FIELD_COLUMNS)
    table["phi"].description = "per Mpc3 and dex; per dex alone where the normalisation is 'unit'"
    table["cumulative"].description = "the integral of phi above log_l_low"
    table.meta = {"format": FORMAT_VERSION} | {key: result[key] for key in ("name", "simulated", "h0")}
    table.meta["skipped"] = {band: found["skipped"] for band, found in result["bands"].items()}
    return table
