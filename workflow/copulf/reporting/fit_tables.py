"""A sample's fits and predictions as tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from astropy.table import Table

from copulf.copulas.vine import family_label
from copulf.core.arrays import Floats
from copulf.core.errors import Result, Skipped
from copulf.core.files import spreadsheet_text
from copulf.models.copula.free_marginals import declared_by
from copulf.models.copula.model import CopulaFit
from copulf.reporting.conventions import printed_label, printed_value
from copulf.reporting.record import Record, SavedFit, without_repeats
from copulf.reporting.symbols import typeset
from copulf.reporting.tables import N0, NOTE, SIMULATED_LABEL, Column, Row, row_of, write_table
from copulf.samples.sample import Sample

PARAMETER_COLUMNS = [
    Column("family", "Family"),
    Column("tau", r"$\tau$", ".3f"),
    Column("parameter", "Parameter"),
    Column("value", "Value", ".4f", "error"),
    N0,
    NOTE,
]
_FIT = Column("fit", "Fit")
_MODEL_COLUMNS = [
    _FIT,
    Column("description", "Vine"),
    Column("n_galaxies", "$N$", "d"),
    Column("log_likelihood", r"$\ln L$", ".2f"),
    Column("aic", "AIC", ".2f"),
    Column("bic", "BIC", ".2f"),
    NOTE,
]


def parameter_rows(fit: CopulaFit, held: bool = True) -> Iterator[Row]:
    """Every parameter as it is printed, with or without those that were `held`."""
    marginals, errors = fit.model.marginals, fit.errors | fit.implied_errors
    parts: dict[str, Row] = {band: {"family": each.form.name} for band, each in marginals.items()}
    for edge, copula in fit.vine.pairs.items():
        parts[str(edge)] = parts[""] = {"family": family_label(copula), "tau": copula.tau}
    values = {f"{band}.{name}": x for band, each in marginals.items() for name, x in each.values.items()}
    values |= fit.parameters
    priors = {parameter.label for parameter in fit.model.parameters if parameter.prior}
    for parameter in (*fit.vine.declared, *declared_by(marginals).values()):
        label = parameter.label
        notes = {
            "set by the floor: raise n0": label in fit.pinned,
            "not determined by the data": np.isnan(errors.get(label, 0)) and label not in fit.pinned,
            "with a prior": label in priors,
            f"anchor: {fit.anchor}": label in fit.model.implied,
            "held": label not in errors,
        }
        if held or label in errors:
            yield parts[parameter.owner] | {
                "part": parameter.owner,
                "parameter": printed_label(parameter),
                "value": None if label in fit.pinned else printed_value(parameter, values[label]),
                "error": errors.get(label),
                "n0": fit.n0,
                "note": "; ".join(text for text, applies in notes.items() if applies),
            }
    for band, marginal in marginals.items() if held else ():
        yield {
            "parameter": f"{band}.undetectable_fraction",
            "value": marginal.undetectable_fraction,
            "n0": fit.n0,
        }


def _with_comparisons(record: Record) -> tuple[dict[str, Result], dict[str, SavedFit]]:
    """By label: every fit that was attempted, and what is shown for each one that was made."""
    attempted = {label: saved for _, label, saved in record.attempted_fits()}
    attempted |= {
        f"comparison: {name}": saved for name, saved in record.result("fixed")["comparisons"].items()
    }
    return attempted, without_repeats(
        SavedFit(label, label, saved) for label, saved in attempted.items() if saved
    )


def write_parameters(paths: Sequence[Path], record: Record) -> None:
    shown = dict.fromkeys(_with_comparisons(record)[1].values())
    rows = [
        typeset(row, record.sample, False) | {"fit": each.label}
        for each in shown
        for row in parameter_rows(each.fit, held=False)
    ]
    columns = [_FIT, Column("part", "Pair or band"), *PARAMETER_COLUMNS]
    write_table(
        paths, rows, columns, f"The free parameters of each fit to {record.name}.", record.sample.simulated
    )


def write_models(paths: Sequence[Path], record: Record) -> None:
    attempted, shown = _with_comparisons(record)
    rows = []
    for label, saved in attempted.items():
        if saved and shown[label].label != label:
            saved = Skipped(f"the same fit as “{shown[label].label}”")
        rows.append(row_of(saved) | {"fit": label})
        for rival in saved["ranking"][1:] if saved else ():
            rows.append({"fit": label, "n_galaxies": rows[-1]["n_galaxies"], "note": "not selected", **rival})
    caption = f"The vines fitted to {record.name}. Only fits to the same galaxies can be compared."
    write_table(paths, rows, _MODEL_COLUMNS, caption, record.sample.simulated)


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
