"""Asymmetric intervals for a small sample, whose likelihood is lopsided."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, MissingInput
from copulf.core.parameter import Role
from copulf.fitting.estimate import Intervals
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.profiles import profile_interval, widened_interval
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample

_MOST_GALAXIES = 200


def with_intervals(fit: Fit[Any], sample: Sample, narrow: Fit[Any] | None = None) -> Fit[Any]:
    """Give a fit its profile intervals. A parameter whose interval has two ends is not undetermined.

    If the fit is a widened form of a `narrow` one, each side of an interval is widened by the same variance. So
    it is by the variance from structure.
    """
    if len(sample) > _MOST_GALAXIES:
        return fit
    added = np.diag(fit.covariance - (narrow or fit).covariance) + [
        fit.structure_variances.get(label, 0.0) for label in fit.parameters
    ]
    find = partial(_profiled, fit, sample, added)
    if not fit.undetermined:
        return replace(fit, find_intervals=find)
    # If only the samples with a sharp peak got an error bar, those would be a biased set.
    found = find()
    loose = tuple(label for label in fit.undetermined if not np.isfinite(found.get(label, np.inf)).all())
    return replace(fit, undetermined=loose, find_intervals=partial(dict, found))


def _profiled(fit: Fit[Any], sample: Sample, added: Floats) -> Intervals:
    likelihood, found = Likelihood(sample, fit.model, fit.nodes), {}
    for each, value, variance in zip(fit.model.parameters, fit.model.values, added, strict=True):
        if each.role is not Role.COEFFICIENT:
            with suppress(ConvergenceError, MissingInput):
                ends = profile_interval(likelihood, fit, each.label)
                found[each.label] = widened_interval(ends, value, variance)
    return found
