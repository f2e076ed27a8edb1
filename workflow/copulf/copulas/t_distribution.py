"""Student's t distribution against normal scores, by interpolation: SciPy's quantile costs fifty times more.

The tables are in ω, where ω² = ν ln(1 + x²/ν), which stays close to the normal score at any depth (Wallace 1959).
"""

from functools import cached_property, lru_cache
from math import lgamma, log, pi

import numpy as np
from scipy.special import ndtri, stdtr

from copulf.core.arrays import Floats, ln_normal_pdf

DEEPEST_SCORE = 35.0
"""That is a probability of 1e-268. Further out, x² would overflow at ν = 2."""

# Nodes are even in ω/(ω + _KNEE), so they crowd where the curvature is.
_KNEE, _CELLS = 6.0, 400
_STEP = DEEPEST_SCORE / (DEEPEST_SCORE + _KNEE) / _CELLS
_NODES = _KNEE / (1 - _STEP * np.arange(_CELLS + 1)) - _KNEE
_WIDTHS = np.diff(_NODES)


class Place:
    """Where the sizes of some numbers lie among the nodes, which are the same for every ν."""

    def __init__(self, size: Floats):
        self.cell = np.fmin(size / ((size + _KNEE) * _STEP), _CELLS).astype(np.intp)
        self.offset = size - _NODES.take(self.cell)

    @classmethod
    def of_score(cls, score: Floats) -> "Place":
        return cls(np.minimum(np.abs(score), DEEPEST_SCORE))


class _Hermite:
    """A cubic through the values and slopes at the nodes. It is a straight line beyond them."""

    def __init__(self, values: Floats, slopes: Floats):
        chord = np.diff(values) / _WIDTHS
        square = (3 * chord - 2 * slopes[:-1] - slopes[1:]) / _WIDTHS
        cube = (slopes[:-1] + slopes[1:] - 2 * chord) / _WIDTHS**2
        self._coefficients = (np.append(cube, 0), np.append(square, 0), slopes, values)

    def __call__(self, place: Place) -> Floats:
        result = self._coefficients[0].take(place.cell)
        for coefficient in self._coefficients[1:]:
            result *= place.offset
            result += coefficient.take(place.cell)
        return result


class TDistribution:
    def __init__(self, nu: float):
        self.nu = nu
        self.ln_peak = lgamma((nu + 1) / 2) - lgamma(nu / 2) - log(nu * pi) / 2
        scores = -ndtri(stdtr(nu, -self._from_omega(_NODES)))
        self._scores = scores
        self._score = _Hermite(scores, self._score_slope(_NODES, scores))

    def _from_omega(self, omega: Floats) -> Floats:
        return np.sqrt(self.nu * np.expm1(omega**2 / self.nu))

    def _score_slope(self, omega: Floats, score: Floats) -> Floats:
        omega = np.maximum(omega, 1e-30)
        ln_density = self.ln_peak - (1 - 1 / self.nu) * omega**2 / 2
        return np.exp(ln_density - ln_normal_pdf(score)) * omega / self._from_omega(omega)

    @cached_property
    def _omega(self) -> _Hermite:
        omega = np.interp(_NODES, self._scores, _NODES)
        for _ in range(2):
            score = self._score(Place(omega))
            slope = self._score_slope(omega, score)
            omega = omega - (score - _NODES) / slope
        return _Hermite(omega, 1 / slope)

    def size_at(self, place: Place) -> tuple[Floats, Floats]:
        """Return |x| at these scores, and ln(1 + x²/ν)."""
        ln_kernel = self._omega(place) ** 2 / self.nu
        return np.sqrt(self.nu * np.expm1(ln_kernel)), ln_kernel

    def quantile(self, score: Floats) -> Floats:
        return np.copysign(self.size_at(Place.of_score(score))[0], score)

    def score(self, x: Floats) -> Floats:
        inside = np.minimum(size := np.abs(x), 1e100)
        ln_kernel = np.log1p(inside**2 / self.nu) + 2 * np.log(np.maximum(size * 1e-100, 1))
        return np.copysign(self._score(Place(np.sqrt(self.nu * ln_kernel))), x)

    def ln_pdf(self, x: Floats) -> Floats:
        return self.ln_peak - (self.nu + 1) / 2 * np.log1p(x**2 / self.nu)


@lru_cache(maxsize=64)
def t_distribution(nu: float) -> TDistribution:
    return TDistribution(nu)
