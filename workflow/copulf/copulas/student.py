"""The Student-t copula."""

from functools import lru_cache
from math import log, pi, sqrt
from typing import Self

import numpy as np
from scipy.special import stdtr

from copulf.arrays import Floats
from copulf.copulas.base import Slopes, Term
from copulf.copulas.elliptical import RHO_BOUNDS, Elliptical, rho_at
from copulf.copulas.quadrature import LN_2PI, in_blocks, legendre, ln_normal_pdf
from copulf.copulas.ranks import Ranks
from copulf.copulas.t_distribution import t_distribution

_NEAR_ORIGIN = 2.5
_JACOBI_NODES = 16


@lru_cache(maxsize=16)
def _jacobi(power: float) -> tuple[Floats, Floats]:
    """Gauss's rule for the weight w^power on (0, 1), from the recurrence of the Jacobi polynomials."""
    order = np.arange(_JACOBI_NODES)
    total = 2 * order + power
    diagonal = (1 + power**2 / (total * (total + 2))) / 2
    beside = (order * (order + power) / (total * np.sqrt(total**2 - 1)))[1:]
    nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(beside, -1))
    return nodes, vectors[0] ** 2 / (power + 1)


class Student(Elliptical):
    family = "student"
    parameter_names = ("rho", "nu")
    bounds = (RHO_BOUNDS, (2.0, 50.0))

    @classmethod
    def starts(cls, tau: float, rotation: int = 0) -> list[Self]:
        return [cls((rho_at(tau), 8.0))]

    @property
    def nu(self) -> float:
        return self.parameters[1]

    @property
    def tail_dependence(self) -> tuple[float, float]:
        both = float(2 * stdtr(self.nu + 1, -sqrt((self.nu + 1) * (1 - self.rho) / (1 + self.rho))))
        return both, both

    def _variate(self, u: Ranks) -> Floats:
        return t_distribution(self.nu).quantile(u.score)

    def _radius_squared(self, x: Floats, y: Floats) -> Floats:
        return x**2 + self._residual(x, y) ** 2

    def _conditional_scale(self, x: Floats) -> Floats:
        return np.sqrt((self.nu + x**2) / (self.nu + 1))

    def _log_pdf_at(self, x: Floats, y: Floats) -> Floats:
        margin = t_distribution(self.nu)
        joint = -(self.nu / 2 + 1) * np.log1p(self._radius_squared(x, y) / self.nu)
        return joint - margin.ln_pdf(x) - margin.ln_pdf(y) - (LN_2PI + log(self._spread))

    def log_pdf(self, u: Ranks, v: Ranks) -> Floats:
        return self._log_pdf_at(self._variate(u), self._variate(v))

    def hfunc1(self, u: Ranks, v: Ranks) -> Ranks:
        x, y = self._variate(u), self._variate(v)
        return Ranks(
            score=t_distribution(self.nu + 1).score(self._residual(x, y) / self._conditional_scale(x))
        )

    def hinv1(self, u: Ranks, w: Ranks) -> Ranks:
        x = self._variate(u)
        residual = self._conditional_scale(x) * t_distribution(self.nu + 1).quantile(w.score)
        return Ranks(score=t_distribution(self.nu).score(self.rho * x + self._spread * residual))

    def _ln_wedge(self, h: Floats, m: Floats, ln_tail: Floats) -> Floats:
        """(h/2π) ∫ G(r²)/r² ds from s = m, where r² = h² + s² and G is the chance of a larger radius."""
        result = np.empty_like(h)
        near = h**2 + m**2 < _NEAR_ORIGIN**2
        result[near] = np.log(np.exp(ln_tail[near]) / 2 - in_blocks(self._up_to, h[near], m[near]))
        result[~near] = in_blocks(self._ln_beyond, h[~near], m[~near])
        return result

    def _up_to(self, h: Floats, m: Floats) -> Floats:
        """The integral from 0 to m, with the pole at r = 0 taken out in closed form."""
        nodes, weights = legendre(14)
        squared = h**2 + np.outer(nodes, m) ** 2
        smooth = np.expm1(-self.nu / 2 * np.log1p(squared / self.nu)) / squared
        return (np.arctan2(m, h) + h * m * (weights @ smooth)) / (2 * pi)

    def _ln_beyond(self, h: Floats, m: Floats) -> Floats:
        """With s = m + length (1 − w)/w the integrand is wᵛ times a smooth function."""
        nu = self.nu
        unit = np.sqrt(nu + h**2 + m**2)
        across, along = h / unit, m / unit
        length = sqrt(nu) / 3
        nodes, weights = _jacobi(nu)
        # (w r)² and w²(ν + r²) are quadratics in w, so one product gives each at every node.
        powers = np.column_stack([nodes**2, 2 * nodes * (1 - nodes), (1 - nodes) ** 2])
        terms = np.array([across**2 + along**2, along * length, np.full_like(along, length**2)])
        squared = powers @ terms
        terms[0] = 1
        integral = weights @ (np.exp(-nu / 2 * np.log(powers @ terms)) / squared)
        return np.log(length * integral * h / (2 * pi)) - (nu + 1) * np.log(unit) + nu / 2 * log(nu)

    def slopes(self, term: Term, u: Ranks, v: Ranks, by_score: bool = False) -> Slopes:
        """Closed forms, except by ν and for the h-functions."""
        if term in ("log_hfunc1", "log_hfunc2", "log_above1", "log_above2"):
            return super().slopes(term, u, v, by_score)
        x, y, nu, spread = self._variate(u), self._variate(v), self.nu, self._spread
        squared = self._radius_squared(x, y)
        if term == "log_pdf":
            value = self._log_pdf_at(x, y)
            pull = (nu + 2) / (nu + squared)
            y_given_x, x_given_y = self._residual(x, y), self._residual(y, x)
            by_rho = (self.rho + pull * y_given_x * x_given_y) / spread**2

            def along(ranks: Ranks, at: Floats, residual: Floats) -> Floats:
                stretch = np.exp(ln_normal_pdf(ranks.score) - t_distribution(nu).ln_pdf(at))
                return stretch * ((nu + 1) * at / (nu + at**2) - pull * residual / spread)

            scores = (along(u, x, x_given_y), along(v, y, y_given_x)) if by_score else None
        else:
            value = getattr(self, term)(u, v)
            by_rho = np.exp(-nu / 2 * np.log1p(squared / nu) - LN_2PI - value) / spread
            by_rho = -by_rho if term == "log_either" else by_rho
            scores = self._by_score(term, u, v, value) if by_score else None
        return Slopes(value, np.array([by_rho, self._by_parameter(term, u, v, value, 1)]), scores)
