"""The Archimedean families of Joe (1997), and all that follows from their kernels.

A generator φ defines a copula by φ(C) = φ(u) + φ(v). A rotation of 90° replaces u by 1 − u, 270° does so for v, and
180° does so for both.
"""

from abc import abstractmethod
from math import copysign, sqrt
from typing import ClassVar, Self

import numpy as np

from copulf.copulas.base import ByScore, Copula, Gradient, RankGradient, Terms
from copulf.copulas.kernels import JoeClayton, Kernel, Partials, PowerSum, Product
from copulf.copulas.ranks import Ranks, ln_sum
from copulf.core.arrays import Floats, legendre

_TAU_STEP = 0.1
_TAU_GRID = Ranks(score=np.linspace(-70 * _TAU_STEP, 70 * _TAU_STEP, 141))
# A conditional probability below this would lose its digits as 1 minus something, so it is integrated.
_CANCELS = 1e-3


def _flip(ranks: Ranks, wanted: bool) -> Ranks:
    return ranks.flipped if wanted else ranks


class Archimedean(Copula):
    rotations: ClassVar[tuple[int, ...]] = (0, 90, 180, 270)

    @abstractmethod
    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        """Return the kernel of the unrotated copula."""

    @staticmethod
    @abstractmethod
    def _near(tau: float) -> tuple[float, ...]:
        """Return parameters with roughly this positive τ."""

    def _tails(self) -> tuple[float, float]:
        """Return the tail dependence of the unrotated copula."""
        return 0.0, 0.0

    @classmethod
    def start(cls, tau: float, rotation: int = 0) -> Self:
        unrotated = -tau if rotation in (90, 270) else tau
        return cls.nearest(cls._near(min(max(unrotated, 0.02), 0.95)), rotation)

    @property
    def flips(self) -> tuple[bool, bool]:
        """These say whether u and v are replaced. Frank's family turns by the sign of its parameter instead."""
        return self.rotation in (90, 180), self.rotation in (180, 270) or self.parameters[0] < 0

    @property
    def tau(self) -> float:
        """Kendall's τ is 1 + 4 ∫ φ/φ′ du (Genest & MacKay 1986)."""
        kernel, ln_du = self.kernel(_TAU_GRID, _TAU_GRID), _TAU_GRID.ln_du
        integrand = np.exp(2 * ln_du) / (kernel.generator_slope() * kernel.sides[0].rate(ln_du))
        tau = float(1 - 4 * _TAU_STEP * integrand.sum())
        return -tau if sum(self.flips) == 1 else tau

    @property
    def tail_dependence(self) -> tuple[float, float]:
        faint, bright = self._tails()
        return {0: (faint, bright), 180: (bright, faint)}.get(self.rotation, (0.0, 0.0))

    def at(self, u: Ranks, v: Ranks, by_score: bool = False) -> "_ArchimedeanTerms":
        return _ArchimedeanTerms(self, u, v, by_score)

    def log_pdf(self, u: Ranks, v: Ranks) -> Floats:
        return self.kernel(*map(_flip, (u, v), self.flips)).ln_pdf()

    def hfunc1(self, u: Ranks, v: Ranks) -> Ranks:
        ln_decay = self.kernel(*map(_flip, (u, v), self.flips)).ln_decay()
        return _flip(Ranks.from_depth(ln_decay), self.flips[1])

    def hinv1(self, u: Ranks, w: Ranks) -> Ranks:
        """Use Newton's method on ln(−ln h) against x = ln(−ln v), which is close to linear, in a shrinking bracket."""
        u, w = map(_flip, (u, w), self.flips)
        # The h-function falls as u rises, so v ≥ uw and 1 − v ≥ (1 − u)(1 − w).
        low, high = Ranks(ln_s=u.ln_s + w.ln_s).ln_depth - 1e-6, ln_sum(u.ln_depth, w.ln_depth) + 1e-6
        x = u.ln_depth + (1 - abs(self.tau)) * (w.ln_depth - u.ln_depth)
        for _ in range(100):
            kernel = self.kernel(u, v := Ranks.from_depth(x))
            miss = (ln_decay := kernel.ln_decay()) - w.ln_depth
            low, high = np.where(miss < 0, x, low), np.where(miss > 0, x, high)
            ln_slope = kernel.ln_pdf() + v.ln_u + x + np.exp(ln_decay) - ln_decay
            step = -miss * np.exp(np.minimum(-ln_slope, 50))
            settled = ~(np.abs(step) > 1e-7)
            x = np.where(settled | ((x + step > low) & (x + step < high)), x + step, (low + high) / 2)
            if settled.all():
                break
        return _flip(Ranks.from_depth(x), self.flips[1])

    def log_cdf(self, u: Ranks, v: Ranks) -> Floats:
        return self._ln_corner(u, v, False, False)

    def log_survival(self, u: Ranks, v: Ranks) -> Floats:
        return self._ln_corner(u, v, True, True)

    def log_either(self, u: Ranks, v: Ranks) -> Floats:
        return np.minimum(ln_sum(u.ln_s, self._ln_corner(u, v, False, True)), 0)

    def _ln_corner(self, u: Ranks, v: Ranks, above_u: bool, above_v: bool) -> Floats:
        """Return ln of the probability on the stated side of u and of v."""
        u, v = map(_flip, (u, v), self.flips)
        above_u, above_v = above_u != self.flips[0], above_v != self.flips[1]
        if above_u == above_v:
            return self._ln_above(u, v) if above_u else self.kernel(u, v).ln_cdf()
        return self.kernel(u, v).ln_across() if above_v else self.kernel(v, u).ln_across()

    def _ln_above(self, u: Ranks, v: Ranks) -> Floats:
        """Multiply the probability of the rarer event by the probability of the other given it."""
        rare = Ranks(np.maximum(u.ln_u, v.ln_u), np.minimum(u.ln_s, v.ln_s))
        common = Ranks(np.minimum(u.ln_u, v.ln_u), np.maximum(u.ln_s, v.ln_s))
        conditional = -np.expm1(np.minimum(self.kernel(common, rare).ln_across() - rare.ln_s, 0))
        ln_conditional = np.asarray(np.log(np.maximum(conditional, _CANCELS)))
        if (lost := conditional < _CANCELS).any():
            # The fifth power crowds the nodes at 1, where weak tail dependence has a logarithmic spike.
            nodes, weights = (column[:, None] for column in legendre(24))
            beyond = Ranks(ln_s=rare.ln_s[lost] + 5 * np.log(nodes))
            ln_h = Ranks.from_depth(self.kernel(beyond, common[lost]).ln_decay()).ln_s
            ln_conditional[lost] = ln_h[0] + np.log((5 * nodes**4 * weights * np.exp(ln_h - ln_h[0])).sum(0))
        return rare.ln_s + ln_conditional


class _ArchimedeanTerms(Terms[Archimedean]):
    def __init__(self, copula: Archimedean, u: Ranks, v: Ranks, by_score: bool):
        super().__init__(copula, u, v, by_score)
        self._kernels: dict[bool, tuple[Kernel, list[list[Floats | None]], list[Floats]]] = {}

    def _kernel(self, u_first: bool) -> Kernel:
        """Keep a kernel with the derivatives of each side's coordinate, by the parameters and by its rank."""
        if u_first not in self._kernels:
            step = 1 if u_first else -1
            points, flips = (self.u, self.v)[::step], self.copula.flips[::step]
            kernel = self.copula.kernel(*map(_flip, points, flips))
            rates = [
                side.rate(ranks.ln_du) if is_flipped else -side.rate(ranks.ln_du)
                for side, ranks, is_flipped in zip(kernel.sides, points, flips, strict=True)
                if self.by_score
            ]
            self._kernels[u_first] = kernel, [side.moves() for side in kernel.sides], rates
        return self._kernels[u_first][0]

    def _chained(self, partials: Partials, u_first: bool) -> tuple[Floats, ByScore]:
        (by_first, by_second, held), (_, moves, rates) = partials, self._kernels[u_first]
        rows = [
            own if first is None else own + by_first * first + by_second * second
            for own, first, second in zip(held, *moves, strict=True)
        ]
        by_parameter = -np.array(rows) if self.copula.parameters[0] < 0 else np.array(rows)
        if not rates:
            return by_parameter, None
        first, second = by_first * rates[0], by_second * rates[1]
        return by_parameter, (first, second) if u_first else (second, first)

    def density(self) -> Gradient:
        kernel = self._kernel(u_first := next(iter(self._kernels), True))
        return Gradient(kernel.ln_pdf(), *self._chained(kernel.ln_pdf_partials(), u_first))

    def hfunc(self, given_u: bool) -> RankGradient:
        """The coordinate of the result is ln of its decay, with the sign that makes it rise with the rank."""
        kernel, is_flipped = self._kernel(given_u), self.copula.flips[given_u]
        ranks = _flip(unrotated := Ranks.from_depth(ln_decay := kernel.ln_decay()), is_flipped)
        ranks.ln_scale, factor = ln_decay + unrotated.ln_u, (1 if is_flipped else -1) / kernel.decay
        by_parameter, by_score = self._chained(kernel.decay_partials(), given_u)
        return RankGradient(
            ranks, by_parameter * factor, by_score and (by_score[0] * factor, by_score[1] * factor)
        )


def _odds(tau: float) -> float:
    return tau / (1 - tau)


def _joe_theta(tau: float) -> float:
    return 1 + _odds(tau) * (1.72 + 0.28 * tau)


def _bright_tail(theta: float) -> float:
    return 2 - 2 ** (1 / theta)


class Clayton(Archimedean):
    family = "clayton"
    parameter_names = ("theta",)
    bounds = ((1e-6, 200.0),)

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return PowerSum.at(u, v, theta=self.parameters[0])

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        return (2 * _odds(tau),)

    def _tails(self) -> tuple[float, float]:
        return 2 ** (-1 / self.parameters[0]), 0.0


class Gumbel(Archimedean):
    family = "gumbel"
    parameter_names = ("theta",)
    bounds = ((1.0, 50.0),)

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return PowerSum.at(u, v, delta=self.parameters[0])

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        return (1 + _odds(tau),)

    def _tails(self) -> tuple[float, float]:
        return 0.0, _bright_tail(*self.parameters)


class Frank(Archimedean):
    family = "frank"
    parameter_names = ("theta",)
    bounds = ((-200.0, 200.0),)
    rotations = (0,)

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return Product(u, v, max(abs(self.parameters[0]), 1e-12))

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        return (_odds(tau) * (9 - 8 * tau + 3 * tau**2),)

    @classmethod
    def start(cls, tau: float, rotation: int = 0) -> Self:
        return cls((copysign(super().start(abs(tau)).parameters[0], tau),))


class Joe(Archimedean):
    family = "joe"
    parameter_names = ("theta",)
    bounds = ((1.0, 200.0),)

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return Product(u, v, self.parameters[0], 1.0)

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        return (_joe_theta(tau),)

    def _tails(self) -> tuple[float, float]:
        return 0.0, _bright_tail(*self.parameters)


class BB1(Archimedean):
    family = "bb1"
    parameter_names = ("theta", "delta")
    bounds = ((1e-6, 50.0), (1.0, 20.0))

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return PowerSum.at(u, v, *self.parameters)

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        theta = 1 / sqrt(1 - tau) - 1
        return theta, 2 / ((1 - tau) * (theta + 2))

    def _tails(self) -> tuple[float, float]:
        theta, delta = self.parameters
        return 2 ** (-1 / (theta * delta)), _bright_tail(delta)


class BB7(Archimedean):
    family = "bb7"
    parameter_names = ("theta", "delta")
    bounds = ((1.0, 50.0), (0.01, 200.0))

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return JoeClayton(u, v, *self.parameters)

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        share = tau * (0.5 + 0.4 * tau)
        return _joe_theta(share), 2 * _odds(share)

    def _tails(self) -> tuple[float, float]:
        theta, delta = self.parameters
        return 2 ** (-1 / delta), _bright_tail(theta)


class BB8(Archimedean):
    family = "bb8"
    parameter_names = ("theta", "delta")
    # A larger θ only follows a flat ridge towards Frank, or at δ = 1 repeats Joe.
    bounds = ((1.0, 8.0), (1e-4, 1.0))

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return Product(u, v, self.parameters[0], self.parameters[1], has_delta=True)

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        return 1 + 2.3 * (_joe_theta(tau) - 1), 0.7

    def _tails(self) -> tuple[float, float]:
        theta, delta = self.parameters
        return 0.0, _bright_tail(theta) if delta == 1 else 0.0
