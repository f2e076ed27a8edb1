"""Letting the data choose the form of a function, with errors that allow for the forms that came close."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, MissingInput
from copulf.fitting.estimation import rough_fit
from copulf.fitting.likelihood import Likelihood
from copulf.models.function.shape import FunctionFit, starting_function

_RIVALS = ("saunders", "double_schechter", "modified_schechter", "double_power_law")


def with_rivals(likelihood: Likelihood, schechter: FunctionFit) -> list[FunctionFit]:
    """Return Schechter's fit and rough fits of other forms with the same evolution, from the lowest BIC.

    The BIC (Schwarz 1978) keeps the simplest form, whose numbers everyone can compare, until the data reject it.
    """
    fits, model = [schechter], schechter.model
    for name in _RIVALS:
        with suppress(ConvergenceError, MissingInput):
            start = starting_function(likelihood.sample, model.band, name)
            start = replace(start, companion=model.companion, evolution=model.evolution)
            fits.append(rough_fit(likelihood, start))
    return sorted(fits, key=lambda fit: fit.bic)


def widened(fit: FunctionFit, rivals: list[FunctionFit]) -> FunctionFit:
    """Raise the slope's variance to Σₖ wₖ (σₖ² + (slopeₖ − slope)²) over the forms (Burnham & Anderson 2004).

    The weights w are the shares of exp(−AIC / 2). The other parameters mean different things in different forms, so
    they take only the share that follows from their covariance with the slope. A double Schechter function has no
    one slope, and is left out.
    """
    rivals = [each for each in rivals if "slope2" not in each.parameters]
    if "slope2" in fit.parameters or not fit.slope_err > 0:
        return fit
    variances = [each.errors_of(_is_slope(each)) ** 2 + (each.slope - fit.slope) ** 2 for each in rivals]
    added = max(softmax([-each.aic / 2 for each in rivals]) @ variances - fit.slope_err**2, 0)
    along = fit.search_covariance @ _is_slope(fit) / fit.slope_err**2
    return replace(fit, search_covariance=fit.search_covariance + added * np.outer(along, along))


def _is_slope(fit: FunctionFit) -> Floats:
    return np.array([label == "slope" for label in fit.parameters], float)
