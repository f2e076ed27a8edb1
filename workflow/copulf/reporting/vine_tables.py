"""A sample's vine fits and predictions as tables."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table

from copulf.arrays import Floats
from copulf.copulas.vine import family_label
from copulf.reporting.tables import SIMULATED_LABEL, Column, spreadsheet_text, write_table
from copulf.samples.sample import Sample
from copulf.vines.result import VineFit

SavedFits = Mapping[str, dict[str, Any]]

_PARAMETER_COLUMNS = [
    Column("fit", "Fit"),
    Column("part", "Pair or band"),
    Column("family", "Family"),
    Column("tau", r"$\tau$", ".3f"),
    Column("parameter", "Parameter"),
    Column("value", "Value", ".3f", "error"),
    Column("note", "Note"),
]
_MODEL_COLUMNS = [
    Column("fit", "Fit"),
    Column("description", "Vine"),
    Column("n_galaxies", "$N$", "d"),
    Column("log_likelihood", r"$\ln L$", ".2f"),
    Column("aic", "AIC", ".2f"),
    Column("bic", "BIC", ".2f"),
    Column("note", "Note"),
]


def _parameter_rows(label: str, fit: VineFit) -> Iterator[dict[str, Any]]:
    parts: dict[str, dict[str, Any]] = {
        band: {"family": m.form.name} for band, m in fit.free.marginals.items()
    }
    parts |= {str(edge): {"family": family_label(c), "tau": c.tau} for edge, c in fit.vine.pairs.items()}
    for name, value in fit.parameters.items():
        part, _, parameter = name.rpartition(".")
        note = "undetermined" if name in fit.undetermined else ""
        found = {"parameter": parameter, "value": value, "error": fit.errors[name], "note": note}
        yield {"fit": label, "part": part, **parts[part], **found}


def write_parameters(paths: Sequence[Path], sample: Sample, fits: SavedFits) -> None:
    loaded = {label: VineFit.from_dict(saved) for label, saved in fits.items() if "skipped" not in saved}
    rows = [row for label, fit in loaded.items() for row in _parameter_rows(label, fit)]
    caption = f"The vines of {sample.name}, at n0 = {next(iter(loaded.values())).n0:g} per cubic Mpc."
    write_table(paths, rows, _PARAMETER_COLUMNS, caption, sample.simulated)


def write_models(paths: Sequence[Path], sample: Sample, fits: SavedFits) -> None:
    rows = []
    for label, saved in fits.items():
        rows.append({**saved, "fit": label, "note": saved.get("skipped", "")})
        rivals = saved.get("ranking", [])[1:]
        rows += [
            {"fit": label, "n_galaxies": saved["n_galaxies"], "note": "not selected", **rival}
            for rival in rivals
        ]
    caption = f"The vines fitted to {sample.name}. Only fits to the same galaxies can be compared."
    write_table(paths, rows, _MODEL_COLUMNS, caption, sample.simulated)


def write_predictions(path: Path, sample: Sample, name: str, percentiles: Floats) -> None:
    band = sample.bands[name]
    columns = {"id": np.array([spreadsheet_text(label) for label in sample.id.tolist()])}
    columns |= {f"log_l_{name}": band.log_l, f"{name}_is_limit": band.is_limit}
    columns |= {
        f"predicted_{key}": row.round(4)
        for key, row in zip(("p16", "median", "p84"), percentiles, strict=True)
    }
    label = f"{SIMULATED_LABEL}. " if sample.simulated else ""
    description = f"{label}log {name} of each galaxy in {sample.name}, predicted from its other bands alone."
    Table(columns, meta={"description": description, "simulated": sample.simulated}).write(
        path, format="ascii.ecsv"
    )
