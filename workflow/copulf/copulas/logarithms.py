"""Functions from logarithms to logarithms that neither overflow nor cancel.

They are accurate in absolute terms, which is relative accuracy in the number that the logarithm stands for.
"""

import numpy as np

from copulf.core.arrays import Floats

# Below e⁻⁴⁰ each of these functions is linear to machine precision.
LINEAR = -40.0


def ln_sum(x: Floats | float, y: Floats | float) -> Floats:
    """Return ln(eˣ + eʸ), several times faster than np.logaddexp. One of the two must be finite."""
    return np.maximum(x, y) + np.log1p(np.exp(np.maximum(-np.abs(x - y), -700)))


def ln_log1p(x: Floats) -> Floats:
    """Return ln ln(1 + eˣ)."""
    inside = np.minimum(np.maximum(x, LINEAR), -LINEAR)
    beyond = x - inside
    return np.log(np.log1p(np.exp(inside)) + np.maximum(beyond, 0)) + np.minimum(beyond, 0)


def ln_saturation(x: Floats) -> Floats:
    """Return ln(1 − exp(−eˣ))."""
    inside = np.minimum(np.maximum(x, LINEAR), 4)
    return np.log(-np.expm1(-np.exp(inside))) + np.minimum(x - LINEAR, 0)
