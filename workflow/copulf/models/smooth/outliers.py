"""The galaxies that the rest of a sample cannot explain. They depend on the sample alone, and on no fitted model.

Where any galaxy is isolated in the plane of two bands, the smooth model is fitted without all such suspects. Those
that it can explain return, and the fit is repeated.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import (
    ConvergenceError,
    InputError,
    raise_if_any,
    some_of,
    suggestion,
)
from copulf.fitting.measurement_errors import whole_errors
from copulf.fitting.requirements import UNITS
from copulf.models.smooth.averaging import SmoothFit
from copulf.models.smooth.isolation import isolated, too_bright
from copulf.models.smooth.search import smooth_fit_of
from copulf.samples.sample import Sample

# One galaxy this isolated, or an outlier already known, starts an inquiry, which takes in all that are over the second.
_ALARMING, _SUSPECT = 7.5, 3.5
# An outlier is so improbable that the whole sample should hold fewer than this many like it.
_EXPECTED = 0.002
_ERRORS_ALLOWED = 3
# In dex from the median. No galaxy is so far out, but a value in other units is.
_ABSURD = 8
_MOST_GALAXIES = 4000


def find_outliers(sample: Sample) -> Bools:
    """Return those that the sample is marked with, or else those too bright in one band or out of place."""
    if sample.is_outlier is not None:
        return sample.is_outlier
    found = np.zeros(len(sample), bool)
    for name, band in sample.bands.items():
        if too_bright(band, _EXPECTED).size:
            found[too_bright(band, _EXPECTED, _allowances(sample, [name])[0])] = True
    rest = np.flatnonzero(~found)
    found[rest[_out_of_place(sample.take(rest) if found.any() else sample, int(np.count_nonzero(found)))]] = (
        True
    )
    if found.any():
        raise_if_any(list(_unit_problems(sample, found)), f"{sample.name} has values that no galaxy can have")
    return found


def _isolated_rows(sample: Sample, least: float) -> Ints:
    found = (isolated(first, second, least) for first, second in combinations(sample.bands.values(), 2))
    return np.unique(np.concatenate([np.empty(0, np.intp), *found]))


def _out_of_place(sample: Sample, known: int) -> Ints:
    """All suspects are left out at first, since they can hide one another. Those that the rest explain then return."""
    if not known and not (alarming := _isolated_rows(sample, _ALARMING)).size:
        return alarming
    suspects = _isolated_rows(sample, _SUSPECT)
    while suspects.size:
        rest = sample.take(np.delete(np.arange(len(sample)), suspects)).thinned(_MOST_GALAXIES)
        try:
            fit = smooth_fit_of(replace(rest, weight=None))
        except (InputError, ConvergenceError):
            # With no description of the rest, nothing can be said to contradict it.
            return suspects[:0]
        is_out = _too_few(_ln_expected(fit, rest, sample.take(suspects), len(sample)), known)
        if is_out.all():
            break
        suspects = suspects[is_out]
    return suspects


def _too_few(ln_expected: Floats, known: int) -> Bools:
    """Several together are less of a coincidence, so the bar falls with their number. It stays under one galaxy."""
    ordered = np.sort(ln_expected)
    passing = ordered[ordered < np.log(_EXPECTED) / np.sqrt(known + np.arange(1, len(ordered) + 1))]
    return ln_expected <= passing.max(initial=-np.inf)


def _ln_expected(fit: SmoothFit, rest: Sample, suspects: Sample, size: int) -> Floats:
    """Return ln of how many galaxies as improbable as each suspect a sample of this size should hold.

    Let D be the fall in ln p from a typical galaxy's. A sample reaches to D₀ = ln(size), and beyond that the model's
    normal tail is a guess. So the tail is continued along its tangent, which falls only by 2 √(D D₀) − D₀.
    """
    fit = replace(fit, model=replace(fit.model, stray_share=0.0))
    falls = np.maximum(np.median(fit.log_probability(rest)) - fit.log_probability(suspects), 0)
    return 2 * np.log(size) - 2 * np.sqrt(falls * np.log(size))


def _allowances(sample: Sample, names: list[str]) -> Floats:
    """Return how far out each galaxy may be for having larger errors than most, as (bands, galaxies)."""
    variances = np.array([whole_errors(sample, name) for name in names]) ** 2
    return _ERRORS_ALLOWED * np.sqrt(np.maximum(variances - np.median(variances, axis=1)[:, None], 0))


def _unit_problems(sample: Sample, found: Bools) -> Iterator[str]:
    for name, band in sample.bands.items():
        offset = band.log_l - np.nanmedian(band.log_l)
        for word, absurd in (("bright", band.detected & (offset > _ABSURD)), ("faint", offset < -_ABSURD)):
            if rows := np.flatnonzero(found & absurd).tolist():
                galaxies = some_of(f"{sample.id[row]} ({band.log_l[row]:.4g})" for row in rows)
                yield f"log_l_{name} is impossibly {word} for {galaxies}. Correct these rows. {UNITS}"


_CHOICES = ("set_aside", "keep")


def marked(sample: Sample, outliers: str = "set_aside") -> Sample:
    """Return the sample with its outliers found once, for every fit that follows."""
    if outliers not in _CHOICES:
        raise InputError(f"outliers: {outliers!r} is not allowed; {suggestion(outliers, _CHOICES)}")
    return replace(
        sample, is_outlier=np.zeros(len(sample), bool) if outliers == "keep" else find_outliers(sample)
    )
