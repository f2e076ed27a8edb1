"""Any fit, made without the sample's outliers and, beside it, with them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from copulf.diagnostics.influence import influential_galaxies
from copulf.diagnostics.outliers import find_outliers
from copulf.errors import ConvergenceError, InputError, Skipped, attempt, suggestion
from copulf.fitting.families import Ranking
from copulf.fitting.result import CopulaFit, Fit
from copulf.samples.sample import Sample

F = TypeVar("F", bound=Fit[Any])
T = TypeVar("T")

_CHOICES = ("set_aside", "keep")


def marked(sample: Sample, outliers: str = "set_aside") -> Sample:
    """With its outliers found once, for every fit that follows."""
    if outliers not in _CHOICES:
        raise InputError(f"outliers: {outliers!r} is not allowed; {suggestion(outliers, _CHOICES)}")
    return replace(
        sample, is_outlier=np.zeros(len(sample), bool) if outliers == "keep" else find_outliers(sample)
    )


def fit_both_ways(fit: Callable[[Sample], F], sample: Sample, outliers: str = "set_aside") -> F:
    """What `fit` gives without the outliers, with their ids and with what it gives when they are kept."""
    sample = marked(sample, outliers)
    return _with_outliers(fit(sample.without_outliers()), sample, _if_kept(fit, sample))


def ranking_both_ways(
    rank: Callable[[Sample], Ranking], sample: Sample, outliers: str = "set_aside"
) -> Ranking:
    """The same for each family of a ranking."""
    sample = marked(sample, outliers)
    ranking, kept = rank(sample.without_outliers()), _if_kept(rank, sample)

    def counterpart(fit: CopulaFit) -> CopulaFit | Skipped | None:
        if not isinstance(kept, Ranking):
            return kept
        key = fit.family, fit.model.copula.rotation
        same = (other for other in kept.fits if (other.family, other.model.copula.rotation) == key)
        return next(same, Skipped(kept.failures.get(key, "The dependence has the other sign.")))

    return replace(ranking, fits=[_with_outliers(fit, sample, counterpart(fit)) for fit in ranking.fits])


def _if_kept(fit: Callable[[Sample], T], sample: Sample) -> T | Skipped | None:
    if not sample.outliers:
        return None
    return attempt(partial(fit, marked(sample, "keep")), (InputError, ConvergenceError))


def _with_outliers(fit: F, sample: Sample, kept: F | Skipped | None) -> F:
    fit = replace(fit, outliers=sample.outliers, kept=kept, sample=sample)
    return replace(fit, find_influential=partial(influential_galaxies, sample, fit))
