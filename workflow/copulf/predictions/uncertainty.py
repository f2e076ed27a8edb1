"""Uncertainty bands, by carrying a fit's covariance linearly to whatever is derived from it.

Random draws from the covariance would leave the curved ridge of a joint fit, and overstate the bands.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from copulf.arrays import Floats

NUDGE = 0.01
"""How far, in standard errors, each nudged model lies from the best along one axis of the covariance."""

Model = TypeVar("Model")


def with_band(
    quantity: Callable[[Model], Floats], best: Model, nudged: Sequence[Model], positive: bool = False
) -> dict[str, Floats]:
    """A quantity at the best fit, and its 68% band, which for a `positive` one is symmetric in the logarithm."""
    value = quantity(best)
    with np.errstate(all="ignore"):
        changes = np.array(
            [np.log(quantity(model) / value) if positive else quantity(model) - value for model in nudged]
        )
        sigma = np.sqrt((changes**2).sum(axis=0)) / NUDGE
        low, high = (
            (value / np.exp(sigma), value * np.exp(sigma)) if positive else (value - sigma, value + sigma)
        )
    return {"best": value, "low": low, "high": high}
