"""The prior of the smooth model: a penalty on third derivatives, and the strength that the data give it.

What the penalty leaves free is a quadratic in the two bands' normal scores, which is a Gaussian copula.
"""

from functools import cache
from math import comb

import numpy as np

from copulf.arrays import Floats
from copulf.models.smooth_model import EVOLUTION_PRIOR

STRENGTHS = np.logspace(-3, 4, 141)
# Slopes and curvatures of ln φ, over a ninth of the grid, that only keep finite what no galaxy constrains.
_LOOSE = 20.0


def _differences(splines: int, order: int) -> Floats:
    """The sum of squares of every partial difference of this order, as a matrix over all the parameters."""
    along = [np.diff(np.eye(splines), count, axis=0) for count in range(order + 1)]
    squares = [each.T @ each for each in along]
    total = sum(comb(order, count) * np.kron(squares[count], squares[order - count]) for count in range(order + 1))
    # So that a surface costs the same however many splines describe it.
    return np.pad(total * ((splines - 3) / 9) ** (2 * order - 2), (0, 2))


class Roughness:
    def __init__(self, splines: int):
        from scipy.linalg import eigh

        self._third = _differences(splines, 3)
        self._loose = (_differences(splines, 1) + _differences(splines, 2)) / (9 * _LOOSE) ** 2
        self._loose += np.diag([1e-6 / splines**2] * splines**2 + [EVOLUTION_PRIOR**-2] * 2)
        ratios = np.maximum(eigh(self._third, self._loose, eigvals_only=True), 0)
        self._ln_determinants = np.log1p(STRENGTHS[:, None] * ratios).sum(axis=1)

    def precision(self, strength: float) -> Floats:
        return self._loose + strength * self._third

    def best_strength(self, values: Floats, gradient: Floats, information: Floats) -> float:
        """The one with the highest evidence, if ln L is the quadratic that has these derivatives here."""
        from scipy.linalg import eigh

        information = without_negative_part(information)
        ratios, axes = eigh(self._third, information + self._loose)
        shrinkage = 1 + STRENGTHS[:, None] * np.maximum(ratios, 0)
        pull = axes.T @ (information @ values + gradient)
        evidence = (pull**2 / shrinkage - np.log(shrinkage)).sum(axis=1) + self._ln_determinants
        return float(STRENGTHS[evidence.argmax()])


def without_negative_part(information: Floats) -> Floats:
    """Limits and strays can curve ln L upwards, along axes of which the data say next to nothing."""
    strengths, axes = np.linalg.eigh(information)
    return axes * np.maximum(strengths, 0) @ axes.T


roughness = cache(Roughness)
