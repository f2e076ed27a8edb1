"""The Gaussian copula, and what it shares with the Student-t: symmetry, and corners as sums of wedges (Owen 1956).

With x and y the normal scores of u and v, and e = (y − ρx)/√(1 − ρ²), the Gaussian copula has

    ln c(u, v) = (y² − e²)/2 − ln √(1 − ρ²),   Prob(V ≤ v given u) = Φ(e).

Its wedges come from Owen's T function, or from Gauss's rules where that would cancel.
"""

from abc import abstractmethod
from collections.abc import Callable
from math import asin, atanh, ceil, log, pi, sin, sqrt
from typing import Self

import numpy as np
from scipy.special import erfcx, owens_t

from copulf.copulas.base import Copula, Gradient, RankGradient, Term, Terms
from copulf.copulas.ranks import Ranks
from copulf.core.arrays import LN_2PI, Floats, legendre, log1mexp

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


_LAGUERRE_NODES, _LAGUERRE_WEIGHTS = np.polynomial.laguerre.laggauss(16)
# Beyond these, a difference from Owen's T would cancel, or T itself underflow.
_OWEN_ALONG, _OWEN_ACROSS = 3.0, 30.0


class Gaussian(Elliptical):
    family = "gaussian"
    parameter_names = ("rho",)
    bounds = (RHO_BOUNDS,)

    def _variate(self, u: Ranks) -> Floats:
        return u.score

    def log_pdf(self, u: Ranks, v: Ranks) -> Floats:
        return (v.score**2 - self.residual(u.score, v.score) ** 2) / 2 - log(self.spread)

    def hfunc1(self, u: Ranks, v: Ranks) -> Ranks:
        return Ranks(score=self.residual(u.score, v.score))

    def hinv1(self, u: Ranks, w: Ranks) -> Ranks:
        return Ranks(score=self.rho * u.score + self.spread * w.score)

    def log_either(self, u: Ranks, v: Ranks) -> Floats:
        """Take the value for independence, less the density integrated over r = tanh t (Plackett 1954).

        Against the larger tail probability the integrand is equally smooth at any depth, so one rule serves.
        """
        ln_larger = np.maximum(u.ln_s, v.ln_s)
        ln_smaller = np.minimum(u.ln_s, v.ln_s)
        independent = 1 + np.exp(ln_smaller - ln_larger) - np.exp(ln_smaller)
        span = atanh(self.rho)
        nodes, weights = legendre(ceil(4 + 9 * abs(span)))
        t = span * nodes
        exponents = np.column_stack([-(1 + np.exp(-2 * t)) / 8, -(1 + np.exp(2 * t)) / 8, -np.ones_like(t)])
        weights = span * weights / (2 * pi * np.cosh(t))

        def integral(*columns: Floats) -> Floats:
            terms = exponents @ np.array(columns)
            # exp is several times slower where it underflows.
            return weights @ np.exp(np.maximum(terms, -700, out=terms), out=terms)

        shared = in_blocks(integral, (u.score + v.score) ** 2, (u.score - v.score) ** 2, ln_larger)
        return np.minimum(ln_larger + np.log(independent - shared), 0)

    def _ln_wedge(self, h: Floats, m: Floats, ln_tail: Floats) -> Floats:
        scaled = np.empty_like(h)
        far = m > _OWEN_ALONG
        deep = ~far & (h > _OWEN_ACROSS)
        near = ~(far | deep)
        half_tail = erfcx(h / np.sqrt(2)) / 4
        scaled[near] = half_tail[near] - owens_t(h[near], m[near] / h[near]) * np.exp(h[near] ** 2 / 2)
        scaled[deep] = half_tail[deep] - in_blocks(_scaled_owens_t, h[deep], m[deep])
        scaled[far] = in_blocks(_scaled_far_wedge, h[far], m[far])
        return np.log(np.maximum(scaled, 1e-300)) - (h**2 + far * m**2) / 2

    def at(self, u: Ranks, v: Ranks, by_score: bool = False) -> "_GaussianTerms":
        return _GaussianTerms(self, u, v, by_score)


class _GaussianTerms(Terms[Gaussian]):
    def __init__(self, copula: Gaussian, u: Ranks, v: Ranks, by_score: bool):
        super().__init__(copula, u, v, by_score)
        self._rho, self.spread = copula.rho, copula.spread
        self._residuals = copula.residual(u.score, v.score), copula.residual(v.score, u.score)

    def density(self) -> Gradient:
        (y_given_x, x_given_y), rho, spread = self._residuals, self._rho, self.spread
        value = 0.5 * (self.v.score**2 - y_given_x**2) - log(spread)
        by_rho = spread**-2 * (rho + y_given_x * x_given_y)
        if not self.by_score:
            return Gradient(value, by_rho[None], None)
        by_u, by_v = (rho / spread * ranks.score_rate for ranks in (self.u, self.v))
        return Gradient(value, by_rho[None], (by_u * y_given_x, by_v * x_given_y))

    def hfunc(self, given_u: bool) -> RankGradient:
        own, other = self._residuals if given_u else self._residuals[::-1]
        by_u, by_v = np.array([-self._rho, 1] if given_u else [1, -self._rho]) / self.spread
        by_score = (by_u * self.u.score_rate, by_v * self.v.score_rate) if self.by_score else None
        return RankGradient(Ranks(score=own), other[None] / -(self.spread**2), by_score)

    def _by_parameters(self, term: Term, value: Floats, first: int = 0) -> Floats:
        by_rho = np.exp(-(self.u.score**2 + self._residuals[0] ** 2) / 2 - LN_2PI - value) / self.spread
        return (-by_rho if term == "log_either" else by_rho)[None]


def _scaled_far_wedge(h: Floats, m: Floats) -> Floats:
    squared = m**2 + 2 * _LAGUERRE_NODES[:, None]
    return h / (2 * pi) * (_LAGUERRE_WEIGHTS @ (1 / ((h**2 + squared) * np.sqrt(squared))))


def _scaled_owens_t(h: Floats, m: Floats) -> Floats:
    nodes, weights = legendre(16)
    squared = np.outer(nodes, m) ** 2
    return h * m / (2 * pi) * (weights @ (np.exp(-squared / 2) / (h**2 + squared)))
