"""Any fit, made without the sample's outliers and, beside it, with them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from copulf.diagnostics.influence import influential_galaxies
from copulf.diagnostics.outliers import find_outliers
from copulf.errors import ConvergenceError, InputError, Skipped, attempt, suggestion
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample

F = TypeVar("F", bound=Fit[Any])

CHOICES = ("set_aside", "keep")


def marked(sample: Sample, outliers: str = "set_aside") -> Sample:
    """With its outliers found once, for every fit that follows."""
    if outliers not in CHOICES:
        raise InputError(f"outliers: {outliers!r} is not allowed; {suggestion(outliers, CHOICES)}")
    return replace(sample, is_outlier=np.zeros(len(sample), bool) if outliers == "keep" else find_outliers(sample))


def fit_both_ways(fit: Callable[[Sample], F], sample: Sample, outliers: str = "set_aside") -> F:
    """What `fit` gives without the outliers, with their ids and with what it gives when they are kept."""
    sample = marked(sample, outliers)
    return with_outliers(fit(sample.without_outliers()), sample, if_kept(fit, sample))


T = TypeVar("T")


def if_kept(fit: Callable[[Sample], T], sample: Sample) -> T | Skipped | None:
    """None if the sample is marked with no outlier."""
    if not sample.outliers:
        return None
    return attempt(partial(fit, marked(sample, "keep")), (InputError, ConvergenceError))


def with_outliers(fit: F, sample: Sample, kept: F | Skipped | None) -> F:
    """`fit` was made without those that the sample is marked with."""
    fit = replace(fit, outliers=sample.outliers, kept=kept)
    return replace(fit, find_influential=partial(influential_galaxies, sample, fit))
