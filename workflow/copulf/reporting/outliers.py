"""In plain words: the galaxies that were set aside, each result both ways, and the galaxies that sway a fit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from copulf.core.errors import Skipped, some_of
from copulf.core.parameter import Role
from copulf.fitting.result import Fit
from copulf.models.loading import fit_from_dict
from copulf.reporting.conventions import (
    parameter_name,
    printed_value,
    relation_name,
    sentence_case,
    with_error,
)
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_MOST_NAMED = 20


def named_outliers(sample: Sample) -> Iterator[str]:
    def described(row: int) -> str:
        values = (
            f"log {sample.symbol(name)} {'<' if band.is_limit[row] else '='} {band.log_l[row]:.2f}"
            for name, band in sample.bands.items()
            if not np.isnan(band.log_l[row])
        )
        return f"{sample.id[row]} ({', '.join(values)})"

    if sample.is_outlier is not None and (rows := np.flatnonzero(sample.is_outlier).tolist()):
        yield (
            f"{len(rows):,} {'galaxy is' if len(rows) == 1 else 'galaxies are'} set aside as unlike the rest: "
            f"{some_of(map(described, rows), _MOST_NAMED)}. To keep every galaxy, write `outliers: keep`."
        )


def outlier_sentences(record: Record) -> Iterator[str]:
    yield from named_outliers(record.whole)
    fits: dict[str, Fit[Any]] = {
        f"Function of {record.sample.symbol(band)}": fit for band, fit in record.functions.items()
    }
    fits |= {each.label.capitalize(): each.fit for each in record.distinct_fits}
    lines = record.result("relations").get("lines", {})
    fits |= {
        sentence_case(relation_name(name, record.sample)): fit_from_dict(saved)
        for name, saved in lines.items()
        if saved
    }
    for label, fit in fits.items():
        yield from (
            f"{label}: {sentence}"
            for sentence in (*_both_ways(fit, record.sample), *_influence(fit, record.sample))
        )


def _both_ways(fit: Fit[Any], sample: Sample) -> Iterator[str]:
    """The first parameter, and any other that the outliers move by its error."""
    if isinstance(kept := fit.kept, Skipped):
        yield f"there is no result with the outliers kept. {kept.reason}"
    elif kept is not None:
        without, errors, with_them = fit.parameters, fit.errors, kept.parameters
        shared = [p for p in fit.model.parameters if p.role is not Role.COEFFICIENT and p.label in with_them]
        changes = [
            f"{parameter_name(p, sample)} is "
            f"{with_error(printed_value(p, with_them[p.label]), kept.errors[p.label])} in "
            f"place of {with_error(printed_value(p, without[p.label]), errors[p.label])}"
            for p in shared
            if p is shared[0] or abs(with_them[p.label] - without[p.label]) > errors[p.label]
        ]
        changes += [f"the model is {kept.model}"] * (str(kept.model) != str(fit.model))
        yield f"with the outliers kept, {'; '.join(changes)}."


def _influence(fit: Fit[Any], sample: Sample) -> Iterator[str]:
    def described(galaxy: str) -> str:
        moved = [(each, fit.influential[galaxy].get(each.label)) for each in fit.model.parameters]
        shifts = (
            f"{parameter_name(p, sample)} by {printed_value(p, shift):+.1f} σ" for p, shift in moved if shift
        )
        return f"{galaxy} moves {' and '.join(shifts)}"

    if fit.influential:
        yield f"of the galaxies that are fitted, {some_of(map(described, fit.influential), _MOST_NAMED)}."
