"""Any fit, made without the outliers that its sample is marked with and, beside it, with them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from copulf.core.errors import ConvergenceError, InputError, Skipped, attempt
from copulf.fitting.influence import influential_galaxies
from copulf.fitting.result import Fit
from copulf.fitting.structure import with_structure
from copulf.samples.sample import Sample

F = TypeVar("F", bound=Fit[Any])
T = TypeVar("T")


def fit_both_ways(fit: Callable[[Sample], F], sample: Sample) -> F:
    """Fit the sample without its outliers. The result names them, and has the fit with them as `kept`."""
    return with_outliers(fit(sample.without_outliers()), sample, if_kept(fit, sample))


def if_kept(fit: Callable[[Sample], T], sample: Sample) -> T | Skipped | None:
    """Return what `fit` gives when the outliers are kept, or None if there are none."""
    if not sample.outliers:
        return None
    whole = replace(sample, is_outlier=np.zeros(len(sample), bool))
    return attempt(partial(fit, whole), (InputError, ConvergenceError))


def with_outliers(fit: F, sample: Sample, kept: F | Skipped | None) -> F:
    kept = with_structure(kept, sample) if isinstance(kept, Fit) else kept
    fit = with_structure(replace(fit, outliers=sample.outliers, kept=kept, sample=sample), sample)
    return replace(fit, find_influential=partial(influential_galaxies, sample, fit))
