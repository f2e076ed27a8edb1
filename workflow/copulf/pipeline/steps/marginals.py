"""The nonparametric marginals of one sample."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from copulf.catalogs.columns import numbers
from copulf.catalogs.sources import read_source
from copulf.marginals.forms import Form
from copulf.marginals.literature import stated_marginals
from copulf.marginals.nonparametric import FORMAT_VERSION, estimate_marginals
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample

log = logging.getLogger(__name__)

_COLUMNS = ("log_l_low", "log_l_high", "n", "phi", "phi_err", "cumulative", "cumulative_err")


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    resolved = stated_marginals(job.settings["marginals"], list(sample.bands), sample.cosmology.h0)
    analytic = {band: form for band, form in resolved.items() if isinstance(form, Form)}
    result = estimate_marginals(sample, analytic, **job.settings["nonparametric"], seed=job.seed)
    for (band, entry), path in zip(job.settings["published"].items(), job.inputs["published"], strict=True):
        result["bands"][band]["published"] = read_published(entry, path, sample.cosmology.h0)
    for band, found in result["bands"].items():
        found |= {"unit": sample.bands[band].unit, "label": sample.bands[band].label}
        for output, reason in found["skipped"].items():
            log.info("%s, %s: left out; it %s.", band, output, reason)
    job.write_json("result", result)
    _as_table(result).write(job.output("table"), format="ascii.ecsv")


def read_published(entry: dict[str, Any], path: Path, h0: float) -> dict[str, Any]:
    table = read_source(entry["source"], entry["definition"], path)
    ratio = h0 / entry.get("h0", 70)
    return {
        "label": entry["definition"].get("citation", entry["source"]),
        "log_l": np.log10(numbers(table, "luminosity") / ratio**2),
        "phi": numbers(table, "phi") * ratio**3,
        "phi_err": numbers(table, "phi_err") * ratio**3,
    }


def _as_table(result: dict[str, Any]) -> Table:
    rows = [
        (band, estimator, found["normalisation"], *row)
        for band, found in result["bands"].items()
        for estimator, estimate in found["estimators"].items()
        for row in zip(*(estimate[column] for column in _COLUMNS), strict=True)
    ]
    table = Table(rows=rows or None, names=("band", "estimator", "normalisation", *_COLUMNS))
    table["phi"].description = "per Mpc3 and dex; per dex alone where the normalisation is 'unit'"
    table["cumulative"].description = "the integral of phi above log_l_low"
    table.meta = {"format": FORMAT_VERSION} | {key: result[key] for key in ("name", "simulated", "h0")}
    table.meta["skipped"] = {band: found["skipped"] for band, found in result["bands"].items()}
    return table
