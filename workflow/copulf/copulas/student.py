"""The Student-t copula (Demarta & McNeil 2005).

With x and y the quantiles of u and v under Student's distribution T_ν, whose density is t_ν,

    c(u, v) = (1 + r²/ν)^−(ν/2 + 1) / (2π √(1 − ρ²) t_ν(x) t_ν(y)),   r² = (x² − 2ρxy + y²) / (1 − ρ²),
    Prob(V ≤ v given u) = T_ν₊₁((y − ρx) √((ν + 1) / ((ν + x²)(1 − ρ²))))   (Aas et al. 2009).

The probability of a corner is a sum of two wedges, as Owen (1956) has it for the normal distribution. A radius
exceeds r with probability G = (1 + r²/ν)^(−ν/2), so each wedge is one integral, which Gauss's rules take.
"""

from functools import cached_property
from math import log, pi, sqrt

import numpy as np
from scipy.special import digamma, roots_sh_jacobi, stdtr

from copulf.copulas.base import ByScore, Gradient, RankGradient, Term, Terms
from copulf.copulas.gaussian import RHO_BOUNDS, Elliptical, in_blocks
from copulf.copulas.ranks import Ranks
from copulf.copulas.t_distribution import Place, t_distribution
from copulf.core.arrays import LN_2PI, Floats, legendre

_NEAR_ORIGIN = 2.5
_JACOBI_NODES = 16


class Student(Elliptical):
    family = "student"
    parameter_names = ("rho", "nu")
    bounds = (RHO_BOUNDS, (2.0, 50.0))

    @property
    def nu(self) -> float:
        return self.parameters[1]

    @property
    def tail_dependence(self) -> tuple[float, float]:
        both = float(2 * stdtr(self.nu + 1, -sqrt((self.nu + 1) * (1 - self.rho) / (1 + self.rho))))
        return both, both

    def _variate(self, u: Ranks) -> Floats:
        return t_distribution(self.nu).quantile(u.score)

    def _scale(self, x: Floats) -> Floats:
        return np.sqrt((self.nu + x**2) / (self.nu + 1))

    def log_pdf(self, u: Ranks, v: Ranks) -> Floats:
        return self.at(u, v).ln_pdf

    def hfunc1(self, u: Ranks, v: Ranks) -> Ranks:
        x, y = self._variate(u), self._variate(v)
        return Ranks(score=t_distribution(self.nu + 1).score(self.residual(x, y) / self._scale(x)))

    def hinv1(self, u: Ranks, w: Ranks) -> Ranks:
        x = self._variate(u)
        residual = self._scale(x) * t_distribution(self.nu + 1).quantile(w.score)
        return Ranks(score=t_distribution(self.nu).score(self.rho * x + self.spread * residual))

    def _ln_wedge(self, h: Floats, m: Floats, ln_tail: Floats) -> Floats:
        """Return ln of (h/2π) ∫ G/r² ds from s = m to ∞, where r² = h² + s²."""
        result = np.empty_like(h)
        near = h**2 + m**2 < _NEAR_ORIGIN**2
        result[near] = np.log(np.exp(ln_tail[near]) / 2 - in_blocks(self._up_to, h[near], m[near]))
        result[~near] = in_blocks(self._ln_beyond, h[~near], m[~near])
        return result

    def _up_to(self, h: Floats, m: Floats) -> Floats:
        """Integrate from 0 to m, with the pole at r = 0 taken out in closed form."""
        nodes, weights = legendre(14)
        squared = h**2 + np.outer(nodes, m) ** 2
        smooth = np.expm1(-self.nu / 2 * np.log1p(squared / self.nu)) / squared
        return (np.arctan2(m, h) + h * m * (weights @ smooth)) / (2 * pi)

    def _ln_beyond(self, h: Floats, m: Floats) -> Floats:
        """With s = m + length (1 − w)/w the integrand is wᵛ times a smooth function, as Gauss–Jacobi needs."""
        nu = self.nu
        unit = np.sqrt(nu + h**2 + m**2)
        across, along = h / unit, m / unit
        length = sqrt(nu) / 3
        nodes, weights = roots_sh_jacobi(_JACOBI_NODES, nu + 1, nu + 1)
        # (w r)² and w²(ν + r²) are quadratics in w, so one product gives each at every node.
        powers = np.column_stack([nodes**2, 2 * nodes * (1 - nodes), (1 - nodes) ** 2])
        terms = np.array([across**2 + along**2, along * length, np.full_like(along, length**2)])
        squared = powers @ terms
        terms[0] = 1
        integral = weights @ (np.exp(-nu / 2 * np.log(powers @ terms)) / squared)
        return np.log(length * integral * h / (2 * pi)) - (nu + 1) * np.log(unit) + nu / 2 * log(nu)

    def at(self, u: Ranks, v: Ranks, by_score: bool = False) -> "_StudentTerms":
        return _StudentTerms(self, u, v, by_score)


class _StudentTerms(Terms[Student]):
    """Derivatives have closed forms, except for how the t distribution's tables and the corners follow ν."""

    def __init__(self, copula: Student, u: Ranks, v: Ranks, by_score: bool):
        super().__init__(copula, u, v, by_score)
        self._margin = t_distribution(copula.nu)
        self._places = Place.of_score(u.score), Place.of_score(v.score)
        (x, ln_x), (y, ln_y) = map(self._margin.size_at, self._places)
        x, y = np.copysign(x, u.score), np.copysign(y, v.score)
        self._variates, self._logs = (x, y), (ln_x, ln_y)
        self._residuals = copula.residual(x, y), copula.residual(y, x)

    @cached_property
    def _radius(self) -> tuple[Floats, Floats]:
        """Return 1 + r²/ν, and its logarithm."""
        kernel = 1 + (self._variates[0] ** 2 + self._residuals[0] ** 2) / self.copula.nu
        return kernel, np.log(kernel)

    @cached_property
    def _by_nu(self) -> list[Floats]:
        """Each variate moves with ν at this rate."""
        (moved, step), pairs = self._nudged(1), zip(self._places, self._variates, strict=True)
        return [(np.copysign(t_distribution(moved.nu).size_at(at)[0], x) - x) / step for at, x in pairs]

    @cached_property
    def _rates(self) -> list[Floats]:
        """Each variate moves with its rank's coordinate at this rate."""
        margin, pairs = self._margin, zip((self.u, self.v), self._logs, strict=True)
        return [np.exp(ranks.ln_du + (margin.nu + 1) / 2 * ln_x - margin.ln_peak) for ranks, ln_x in pairs]

    def _chained(self, by_rho: Floats, by_nu: Floats, by_x: Floats, by_y: Floats) -> tuple[Floats, ByScore]:
        by_parameter = np.array([by_rho, by_nu + by_x * self._by_nu[0] + by_y * self._by_nu[1]])
        return by_parameter, (by_x * self._rates[0], by_y * self._rates[1]) if self.by_score else None

    @property
    def ln_pdf(self) -> Floats:
        nu, constant = self.copula.nu, LN_2PI + log(self.copula.spread) + 2 * self._margin.ln_peak
        return (nu + 1) / 2 * (self._logs[0] + self._logs[1]) - (nu / 2 + 1) * self._radius[1] - constant

    def density(self) -> Gradient:
        (rho, nu), spread, (kernel, ln_kernel) = self.copula.parameters, self.copula.spread, self._radius
        (x, y), (y_given_x, x_given_y) = self._variates, self._residuals
        weight, x_weight, y_weight = (1 + 2 / nu) / kernel, (nu + 1) / (nu + x**2), (nu + 1) / (nu + y**2)
        by_rho = (rho + weight * y_given_x * x_given_y) / spread**2
        by_nu = (self._logs[0] + self._logs[1] - ln_kernel + x_weight + y_weight - weight) / 2
        by_nu += digamma(nu / 2) - digamma((nu + 1) / 2) + 1 / nu - 0.5
        weight /= spread
        by_x, by_y = x_weight * x - weight * x_given_y, y_weight * y - weight * y_given_x
        return Gradient(self.ln_pdf, *self._chained(by_rho, by_nu, by_x, by_y))

    def hfunc(self, given_u: bool) -> RankGradient:
        (rho, nu), spread, (moved, step) = self.copula.parameters, self.copula.spread, self._nudged(1)
        given, (own, other) = self._variates[not given_u], self._residuals[:: 1 if given_u else -1]
        width, conditional = nu + given**2, t_distribution(nu + 1)
        shrink = np.sqrt((nu + 1) / width)
        ranks = Ranks(score=conditional.score(variate := own * shrink))
        slope = np.exp(conditional.ln_pdf(variate) - ranks.ln_du) * shrink
        by_nu = (t_distribution(moved.nu + 1).score(variate) - ranks.score) / step
        by_nu += slope * own * (0.5 / (nu + 1) - 0.5 / width)
        by_given, by_own = slope * (-rho / spread - own * (given / width)), slope / spread
        by_variates = (by_given, by_own) if given_u else (by_own, by_given)
        return RankGradient(ranks, *self._chained(slope * other / -(spread**2), by_nu, *by_variates))

    def _by_parameters(self, term: Term, value: Floats, first: int = 0) -> Floats:
        by_rho = np.exp(-self.copula.nu / 2 * self._radius[1] - LN_2PI - value) / self.copula.spread
        return np.array(
            [-by_rho if term == "log_either" else by_rho, *super()._by_parameters(term, value, 1)]
        )
