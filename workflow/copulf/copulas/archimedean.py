"""The Archimedean families: the density and h-function from a kernel, and the rest from the generator.

With C(u, v) = ψ(a + b), where ψ(a) = u and ψ(b) = v, the h-function is ψ′(a + b)/ψ′(a), and Kendall's τ is
1 + 4 ∫ a ψ′(a) du (Genest & MacKay 1986). The families are those of Joe (1997).
"""

from abc import abstractmethod
from math import sqrt
from typing import ClassVar, Self

import numpy as np

from copulf.copulas.generators import Exponential, Generator, Logarithmic, OfLog, OfRoot, Sibuya
from copulf.copulas.kernels import JoeClayton, Kernel, Partials, PowerSum, Product, ProductShape
from copulf.copulas.logarithms import ln_sum
from copulf.copulas.ranks import Ranks
from copulf.copulas.rotatable import Rotatable, flip
from copulf.copulas.terms import ByScore, Gradient, RankGradient, Terms
from copulf.core.arrays import Floats, legendre

_TAU_STEP = 0.1
_TAU_GRID = Ranks(score=np.linspace(-70 * _TAU_STEP, 70 * _TAU_STEP, 141))
# A conditional probability below this would lose its digits as 1 minus something, so it is integrated.
_CANCELS = 1e-3
# A kernel works in plain numbers, so below this its decay may have underflowed.
_LEAST_DECAY = 1e-250


class Archimedean(Rotatable):
    rotations: ClassVar[tuple[int, ...]] = (0, 90, 180, 270)

    @property
    @abstractmethod
    def _generator(self) -> Generator: ...

    @abstractmethod
    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        """Return the kernel of the unrotated copula."""

    @staticmethod
    @abstractmethod
    def _near(tau: float) -> tuple[float, ...]:
        """Return parameters with roughly this positive τ."""

    @classmethod
    def starts(cls, tau: float, rotation: int = 0) -> list[Self]:
        unrotated = -tau if rotation in (90, 270) else tau
        return [cls.nearest(cls._near(min(max(unrotated, 0.02), 0.95)), rotation)]

    def _tau(self) -> float:
        ln_t, ln_slope = self._generator.invert(_TAU_GRID)
        return float(1 - 4 * _TAU_STEP * np.exp(ln_t + ln_slope + _TAU_GRID.ln_normal_pdf).sum())

    def _arguments(self, u: Ranks, v: Ranks) -> tuple[Floats, Floats]:
        generator = self._generator
        return generator.invert(u)[0], generator.invert(v)[0]

    def at(self, u: Ranks, v: Ranks, by_score: bool = False) -> "_ArchimedeanTerms":
        return _ArchimedeanTerms(self, u, v, by_score)

    def _log_pdf(self, u: Ranks, v: Ranks) -> Floats:
        return self.kernel(u, v).ln_pdf()

    def _hfunc(self, given: Ranks, v: Ranks) -> Ranks:
        decay = self.kernel(given, v).decay()
        if np.all(decay > _LEAST_DECAY):
            return Ranks(ln_u=-decay)
        ln_decay, lost = np.array(np.log(np.maximum(decay, _LEAST_DECAY))), ~(decay > _LEAST_DECAY)
        arguments = self._arguments(given.spread_to(lost.shape)[lost], v.spread_to(lost.shape)[lost])
        ln_decay[lost] = self._generator.ln_decay(*arguments)
        return Ranks.from_depth(ln_decay)

    def _hinv(self, given: Ranks, w: Ranks) -> Ranks:
        """Use Newton's method on ln(−ln h) against ln b, which is close to linear, inside a shrinking bracket."""
        generator = self._generator
        # h(v | u) ≤ v/u bounds b from above; the decay is concave in b, so its tangent bounds b from below.
        product = Ranks.from_depth(ln_sum(given.ln_depth, w.ln_depth))
        shape = product.shape
        ln_a, ln_most, target = (
            np.broadcast_to(array, shape).flatten()
            for array in (*self._arguments(given, product), w.ln_depth)
        )
        ln_b = target - generator.derivatives(ln_a)[1]
        low, high = ln_b - 1e-6, ln_most + 1e-6
        rows = np.arange(len(ln_b))
        for _ in range(100):
            at, a = ln_b[rows], ln_a[rows]
            ln_decay = generator.ln_decay(a, at)
            miss = ln_decay - target[rows]
            low, high = np.where(miss < 0, at, low), np.where(miss > 0, at, high)
            step = -miss * np.exp(np.minimum(ln_decay - at - generator.derivatives(ln_sum(a, at))[1], 50))
            settled = np.abs(step) < 1e-8 * np.maximum(1, 1e-3 * np.abs(at))
            inside = settled | ((at + step > low) & (at + step < high))
            ln_b[rows] = np.where(inside, at + step, (low + high) / 2)
            rows, low, high = rows[~settled], low[~settled], high[~settled]
            if not len(rows):
                break
        return generator.value(ln_b.reshape(shape))

    def _cdf(self, u: Ranks, v: Ranks) -> Ranks:
        return self._generator.value(ln_sum(*self._arguments(u, v)))

    def _ln_below(self, u: Ranks, v: Ranks) -> Floats:
        return self._cdf(u, v).ln_u

    def log_either(self, u: Ranks, v: Ranks) -> Floats:
        return super().log_either(u, v) if any(self.flips) else self._cdf(u, v).ln_s

    def _ln_across(self, u: Ranks, v: Ranks) -> Floats:
        return self._generator.ln_fall(*self._arguments(u, v))

    def _ln_above(self, u: Ranks, v: Ranks) -> Floats:
        """Multiply the probability of the rarer event by the probability of the other given it."""
        generator = self._generator
        ln_a, ln_b = self._arguments(u, v)
        ln_common, ln_rare = np.maximum(ln_a, ln_b), np.minimum(ln_a, ln_b)
        ln_tail = np.minimum(u.ln_s, v.ln_s)
        conditional = -np.expm1(np.minimum(generator.ln_fall(ln_common, ln_rare) - ln_tail, 0))
        ln_conditional = np.asarray(np.log(np.maximum(conditional, _CANCELS)))
        if (lost := conditional < _CANCELS).any():
            # The fifth power crowds the nodes at 1, where weak tail dependence has a logarithmic spike.
            nodes, weights = (column[:, None] for column in legendre(24))
            beyond = generator.invert(Ranks(ln_s=ln_tail[lost] + 5 * np.log(nodes)))[0]
            ln_h = Ranks.from_depth(generator.ln_decay(beyond, ln_common[lost])).ln_s
            ln_conditional[lost] = ln_h[0] + np.log((5 * nodes**4 * weights * np.exp(ln_h - ln_h[0])).sum(0))
        return ln_tail + ln_conditional


class _ArchimedeanTerms(Terms[Archimedean]):
    def __init__(self, copula: Archimedean, u: Ranks, v: Ranks, by_score: bool):
        super().__init__(copula, u, v, by_score)
        self._kernels: dict[bool, tuple[Kernel, list[list[Floats | None]], list[Floats]]] = {}

    def _kernel(self, u_first: bool) -> tuple[Kernel, list[list[Floats | None]], list[Floats]]:
        """Return the kernel, and the derivatives of each side's coordinate by the parameters and by its score."""
        if u_first not in self._kernels:
            step = 1 if u_first else -1
            points, flips = (self.u, self.v)[::step], self.copula.flips[::step]
            kernel = self.copula.kernel(*map(flip, points, flips))
            rates = [
                side.rate(ranks.ln_normal_pdf) * (1 if is_flipped else -1)
                for side, ranks, is_flipped in zip(kernel.sides, points, flips, strict=True)
                if self.by_score
            ]
            self._kernels[u_first] = kernel, [side.moves() for side in kernel.sides], rates
        return self._kernels[u_first]

    def _chained(self, partials: Partials, u_first: bool) -> tuple[Floats, ByScore]:
        (by_first, by_second, held), (_, moves, rates) = partials, self._kernel(u_first)
        by_parameter = np.array(
            [
                own if first is None else own + by_first * first + by_second * second
                for own, first, second in zip(held, *moves, strict=True)
            ]
        )
        if self.copula.parameters[0] < 0:
            by_parameter = -by_parameter
        if not rates:
            return by_parameter, None
        first, second = by_first * rates[0], by_second * rates[1]
        return by_parameter, (first, second) if u_first else (second, first)

    def density(self) -> Gradient:
        u_first = next(iter(self._kernels), True)
        kernel = self._kernel(u_first)[0]
        return Gradient(kernel.ln_pdf(), *self._chained(kernel.ln_pdf_partials(), u_first))

    def hfunc(self, given_u: bool) -> RankGradient:
        kernel = self._kernel(given_u)[0]
        decay = kernel.decay()
        is_flipped = self.copula.flips[given_u]
        # Of ln decay, which rises with a flipped rank.
        factor = (1 if is_flipped else -1) / (inside := np.maximum(decay, 1e-290))
        by_parameter, by_score = self._chained(kernel.decay_partials(), given_u)
        return RankGradient(
            Ranks(ln_s=-inside) if is_flipped else Ranks(ln_u=-inside),
            by_parameter * factor,
            by_score and (by_score[0] * factor, by_score[1] * factor),
            np.log(inside) - inside,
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

    @property
    def _generator(self) -> Generator:
        return OfLog(Exponential(), *self.parameters)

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

    @property
    def _generator(self) -> Generator:
        return OfRoot(Exponential(), *self.parameters)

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

    @property
    def _generator(self) -> Generator:
        theta = abs(self.parameters[0])
        return Logarithmic(theta) if theta > 1e-12 else Exponential()

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return Product(u, v, ProductShape(max(abs(self.parameters[0]), 1e-12)))

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        return (_odds(tau) * (9 - 8 * tau + 3 * tau**2),)

    @classmethod
    def starts(cls, tau: float, rotation: int = 0) -> list[Self]:
        (start,) = super().starts(abs(tau))
        return [start.with_parameters(np.copysign(start.parameters, tau))]


class Joe(Archimedean):
    family = "joe"
    parameter_names = ("theta",)
    bounds = ((1.0, 200.0),)

    @property
    def _generator(self) -> Generator:
        return Sibuya(*self.parameters)

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return Product(u, v, ProductShape(self.parameters[0], 1.0))

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        return (_joe_theta(tau),)

    def _tails(self) -> tuple[float, float]:
        return 0.0, _bright_tail(*self.parameters)


class BB1(Archimedean):
    family = "bb1"
    parameter_names = ("theta", "delta")
    bounds = ((1e-6, 50.0), (1.0, 20.0))

    @property
    def _generator(self) -> Generator:
        theta, delta = self.parameters
        return OfRoot(OfLog(Exponential(), theta), delta)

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

    @property
    def _generator(self) -> Generator:
        theta, delta = self.parameters
        return OfLog(Sibuya(theta), delta)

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

    @property
    def _generator(self) -> Generator:
        return Sibuya(*self.parameters)

    def kernel(self, u: Ranks, v: Ranks) -> Kernel:
        return Product(u, v, ProductShape(self.parameters[0], self.parameters[1], has_delta=True))

    @staticmethod
    def _near(tau: float) -> tuple[float, ...]:
        return 1 + 2.3 * (_joe_theta(tau) - 1), 0.7

    def _tails(self) -> tuple[float, float]:
        theta, delta = self.parameters
        return 0.0, _bright_tail(theta) if delta == 1 else 0.0
