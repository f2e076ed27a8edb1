"""Uncertainty bands, by carrying a fit's covariance linearly to whatever is derived from it.

Random draws from the covariance would leave the curved ridge of a joint fit, and overstate the bands.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from copulf.core.arrays import Floats

NUDGE = 0.01
"""How far, in standard errors, each nudged model lies from the best along one axis of the covariance."""

Model = TypeVar("Model")


def standard_error(quantity: Callable[[Model], Floats], best: Model, nudged: Sequence[Model]) -> Floats:
    return _spread(np.array([quantity(model) for model in nudged]) - quantity(best))


def with_band(
    quantity: Callable[[Model], Floats], best: Model, nudged: Sequence[Model], positive: bool = False
) -> dict[str, Floats]:
    """A quantity at the best fit, and its 68% band, which for a `positive` one is symmetric in the logarithm."""
    value, moved = quantity(best), np.array([quantity(model) for model in nudged])
    with np.errstate(all="ignore"):
        if positive:
            factor = np.exp(_spread(np.log(moved / value)))
            return {"best": value, "low": value / factor, "high": value * factor}
        sigma = _spread(moved - value)
        return {"best": value, "low": value - sigma, "high": value + sigma}


def _spread(changes: Floats) -> Floats:
    return np.sqrt((changes**2).sum(axis=0)) / NUDGE


def poisson_fraction(weight: Floats) -> float:
    """The relative error of a weighted count."""
    return float(np.linalg.norm(weight) / weight.sum())
