"""Large-scale structure in the errors of any model's shape. `counts` does the same for its density."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from copulf.core.parameter import Role
from copulf.fitting.likelihood import Likelihood, effective_weights
from copulf.fitting.preparation import as_fitted_sample
from copulf.fitting.result import Fit
from copulf.samples.patches import excess_between_patches, patches_of, whitening
from copulf.samples.sample import Sample

F = TypeVar("F", bound=Fit[Any])

_BLOCK = 2**15


def with_structure(fit: F, sample: Sample) -> F:
    """Finish the errors of a fit to a sample. A smooth fit's mixtures had theirs finished before they were averaged."""
    fit = fit if fit.effective_parameters else with_patches(fit, as_fitted_sample(sample, fit))
    return replace(fit, likelihood=None)


def with_patches(fit: F, sample: Sample) -> F:
    """Widen a fit's errors as far as its sample's patches disagree. The sample is as the fit saw it."""
    if not (ways := patches_of(sample)) or not fit.search_covariance.any():
        return fit
    # Every parameter that is judged adds noise, so any that are not quoted only follow those that are.
    judged = np.array([each.role is not Role.COEFFICIENT for each in fit.model.parameters])
    judged |= not judged.any()
    covariance, weights = fit.search_covariance[:, judged], effective_weights(sample)
    root = covariance @ whitening(covariance[judged])
    moves, scatter = [np.zeros((root.shape[1], way.max() + 1)) for way in ways], 0 * root.T @ root
    for rows, likelihood in _likelihoods(fit, sample):
        with np.errstate(all="ignore"):
            scores = likelihood.gradient_per_galaxy(fit.model)[1]
        steps = root.T @ np.where(np.isfinite(scores), scores, 0) * (1 if weights is None else weights[rows])
        scatter += steps @ steps.T
        for own, way in zip(moves, ways, strict=True):
            own += [np.bincount(way[rows], step, own.shape[1]) for step in steps]
    # These shares are 1 along an axis that the galaxies set, less where a prior does, and more under a wrong model.
    shares, axes = np.linalg.eigh(scatter)
    moves = [(axes / np.sqrt(shares.clip(1))).T @ own for own in moves]
    return fit.widened_by_structure(excess_between_patches(root @ axes, moves, shares.clip(0, 1).sum()))


def _likelihoods(fit: Fit[Any], sample: Sample) -> Iterator[tuple[slice, Likelihood]]:
    """Yield the likelihood that the fit has at hand, or else that of each block of rows, which bounds the memory."""
    if fit.likelihood and len(fit.likelihood.sample) == len(sample):
        yield slice(None), fit.likelihood.adapted(fit.model)
    else:
        for rows in (slice(start, start + _BLOCK) for start in range(0, len(sample), _BLOCK)):
            yield rows, Likelihood(sample.take(rows), fit.model, fit.nodes)
