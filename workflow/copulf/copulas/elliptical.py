"""What the Gaussian and Student-t copulas share: symmetry, and orthant probabilities as sums of wedges.

The division into wedges is that of Owen (1956).
"""

from abc import abstractmethod
from collections.abc import Callable
from math import asin, pi, sin, sqrt
from typing import Self

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.ranks import Ranks
from copulf.core.arrays import Floats, log1mexp

RHO_BOUNDS = (-0.9999, 0.9999)
_BLOCK, _STARTING_NU = 2048, 8.0


def in_blocks(function: Callable[..., Floats], *arrays: Floats) -> Floats:
    """Apply a function of flat arrays piecewise, so that its points × nodes temporaries stay in the cache."""
    broadcast = np.broadcast_arrays(*arrays)
    flat = [array.ravel() for array in broadcast]
    result = np.empty(len(flat[0]))
    for start in range(0, len(result), _BLOCK):
        result[start : start + _BLOCK] = function(*(array[start : start + _BLOCK] for array in flat))
    return result.reshape(broadcast[0].shape)


class Elliptical(Copula):
    """The first parameter is ρ."""

    @abstractmethod
    def _variate(self, u: Ranks) -> Floats:
        """Return the quantile of the marginal distribution."""

    @abstractmethod
    def _ln_wedge(self, h: Floats, m: Floats, ln_tail: Floats) -> Floats:
        """Return ln Prob(X > h and Y/X > m/h) for the uncorrelated pair, given h > 0, m ≥ 0 and ln Prob(X > h)."""

    @classmethod
    def start(cls, tau: float, rotation: int = 0) -> Self:
        return cls((min(max(sin(pi * tau / 2), -0.98), 0.98), _STARTING_NU)[: len(cls.bounds)])

    @property
    def rho(self) -> float:
        return self.parameters[0]

    @property
    def spread(self) -> float:
        return sqrt((1 - self.rho) * (1 + self.rho))

    @property
    def tau(self) -> float:
        return 2 / pi * asin(self.rho)

    def residual(self, x: Floats, y: Floats) -> Floats:
        return (y - self.rho * x) * (1 / self.spread)

    def log_cdf(self, u: Ranks, v: Ranks) -> Floats:
        """The ray through the corner splits the orthant in two wedges, so nothing cancels in the tail."""
        variates = np.broadcast_arrays(self._variate(u), self._variate(v))
        x, y = (np.where(value == 0, 1e-100, -value) for value in variates)
        first, second = self._ln_side(x, y, u), self._ln_side(y, x, v)
        larger = np.maximum(first, second)
        gap = np.minimum(first, second) - larger
        total = np.minimum(larger + np.log1p(np.exp(gap)), 0)
        return np.where((x > 0) != (y > 0), larger + log1mexp(gap), np.where(x > 0, total, log1mexp(total)))

    def _ln_side(self, x: Floats, y: Floats, ranks: Ranks) -> Floats:
        along = self.residual(x, y)
        ln_tail = np.broadcast_to(np.minimum(ranks.ln_u, ranks.ln_s), x.shape)
        ln_wedge = self._ln_wedge(np.abs(x).ravel(), np.abs(along).ravel(), ln_tail.ravel()).reshape(x.shape)
        rest = ln_tail + np.log1p(-np.exp(np.minimum(ln_wedge - ln_tail, -0.69)))
        return np.where(along < 0, rest, ln_wedge)
