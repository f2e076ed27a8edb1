"""The galaxies that, each by itself, move a parameter of a fit by its standard error.

Leaving out galaxy i moves the fit by about −C sᵢ, where C is the covariance and sᵢ the gradient of its ln p (Cook &
Weisberg 1982).
"""

from contextlib import suppress

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, MissingInput
from copulf.core.parameter import Role
from copulf.fitting.estimation import refit
from copulf.fitting.likelihood import Likelihood, effective_weights
from copulf.fitting.model import Model
from copulf.fitting.preparation import as_fitted_sample
from copulf.fitting.result import Fit, Influence
from copulf.samples.sample import Sample

# A fit bends towards an influential galaxy, so one Newton step understates it. From this many σ, it is refitted.
_WORTH_A_REFIT = 0.4
_MOST_REFITS = 10


def influential_galaxies(whole: Sample, fit: Fit[Model]) -> Influence:
    """Return, by id, how far each galaxy raises each parameter that it moves by over 1 σ, in σ."""
    sample = as_fitted_sample(whole, fit)
    sigmas = {
        each.label: sigma
        for each, sigma in zip(fit.model.parameters, fit.errors.values(), strict=True)
        if each.role is not Role.COEFFICIENT and sigma > 0
    }
    if not sigmas or fit.effective_parameters:
        return {}
    steps = _newton_steps(sample, fit, sigmas)
    largest = np.abs(steps).max(axis=0)
    rows, found = np.flatnonzero(largest > _WORTH_A_REFIT), {}
    for rank, row in enumerate(rows[np.argsort(-largest[rows])]):
        shifts = dict(zip(sigmas, steps[:, row].tolist(), strict=True))
        if rank < _MOST_REFITS:
            with suppress(ConvergenceError, MissingInput):
                without, own = (
                    refit(sample.take(np.arange(len(sample)) != row), fit).parameters,
                    fit.parameters,
                )
                shifts = {label: (own[label] - without[label]) / sigma for label, sigma in sigmas.items()}
        if moved := {label: shift for label, shift in shifts.items() if abs(shift) > 1}:
            found[str(sample.id[row])] = moved
    return found


def _newton_steps(sample: Sample, fit: Fit[Model], sigmas: dict[str, float]) -> Floats:
    """Return each galaxy's step in σ, with a row for each parameter."""
    response = (fit.model.response @ fit.search_covariance)[np.isin(list(fit.parameters), list(sigmas))]
    with np.errstate(all="ignore"):
        steps = response @ Likelihood(sample, fit.model, fit.nodes).gradient_per_galaxy(fit.model)[1]
    weights = effective_weights(sample)
    return steps * (1 if weights is None else weights) / np.array([*sigmas.values()])[:, None]
