"""The density and the h-function of the Archimedean families, with their derivatives. Fits spend their time here.

Each kernel turns the two ranks into coordinates, its `Side`s, in which both have short closed forms that share their
logarithms. The h-function is given as its decay, −ln Prob(V ≤ v given U = u), which keeps its digits near 0.
"""

from math import expm1, inf, log, log1p
from typing import NamedTuple, Protocol

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.core.arrays import Floats, log1mexp

_LN_TINY, _TINY = -660.0, float(np.exp(-660))
# On the bound of independence the slope of ln c can be 1e20, which no step could follow.
_SOFTENING = 1e-8


class Partials(NamedTuple):
    by_first: Floats
    by_second: Floats
    by_parameter: list[Floats]
    """These are taken with both coordinates held."""


class Side(Protocol):
    def moves(self) -> list[Floats | None]:
        """Return the derivative of its coordinate by each parameter, or None where that is zero."""

    def rate(self, ln_du: Floats) -> Floats:
        """Return how far its coordinate falls when u rises by so much."""


class Kernel(Protocol):
    """The partials use the work of their own term, which must be asked for first."""

    @property
    def sides(self) -> tuple[Side, Side]: ...

    def ln_pdf(self) -> Floats: ...

    def ln_pdf_partials(self) -> Partials: ...

    def decay(self) -> Floats: ...

    def decay_partials(self) -> Partials: ...


class _PowerSide:
    """x = ln X, where X = (u^−θ − 1)/θ. Also t = −ln u, and r = X/(1 + θX), which is dt/dx."""

    def __init__(self, t: Floats, ln_t: Floats, theta: float, has_delta: bool):
        self.t, self.x, self.r, self._theta, self._has_delta = t, ln_t, t, theta, has_delta
        if theta:
            self.r = np.expm1(-theta * t) / -theta
            self.x = ln_t + theta * t + np.log(self.r / t)

    def moves(self) -> list[Floats | None]:
        by_theta: list[Floats | None] = [(self.t / self.r - 1) / self._theta] if self._theta else []
        return by_theta + [None] * self._has_delta

    def rate(self, ln_du: Floats) -> Floats:
        return np.exp(ln_du + (1 + self._theta) * self.t - self.x)


class PowerSum:
    """BB1, whose C has X^δ + Y^δ = M^δ: Gumbel without a θ, and Clayton without a δ."""

    def __init__(self, a: _PowerSide, b: _PowerSide, theta: float = 0.0, delta: float | None = None):
        self.sides, self._theta, self._delta, self._has_delta = (a, b), theta, delta or 1.0, bool(delta)
        self._gap = gap = b.x - a.x
        self._lesser = np.exp(np.maximum(np.abs(gap) * -self._delta, -700))
        self.growth = np.maximum(gap, 0) + np.log1p(self._lesser) / self._delta
        """This is ln(M/X)."""
        self.m = a.x + self.growth
        self.m_inside = np.maximum(self.m, _LN_TINY)
        if theta:
            below = np.minimum(self.m_inside, 600)
            scaled = theta * np.exp(below)
            self.t = (np.log1p(scaled) + (self.m_inside - below)) / theta
            self.r = scaled / (1 + scaled) / theta
        else:
            self.t = self.r = np.exp(self.m_inside)
        self._pull = (1 + theta) * self.r + (self._delta - 1)

    @classmethod
    def at(cls, u: Ranks, v: Ranks, theta: float = 0.0, delta: float | None = None) -> "PowerSum":
        a, b = (_PowerSide(np.maximum(-r.ln_u, _TINY), r.ln_depth, theta, bool(delta)) for r in (u, v))
        return cls(a, b, theta, delta)

    @property
    def share(self) -> Floats:
        """The second side has this share of the sum."""
        return np.maximum(self._lesser, self._gap > 0) / (1 + self._lesser)

    def _m_by_delta(self, share: Floats) -> Floats:
        return (share * self._gap - self.growth) / self._delta

    def ln_pdf(self) -> Floats:
        a, b = self.sides
        self._excess = a.t + b.t - self.t
        ln_pdf = (1 + self._theta) * self._excess + np.log(self._pull)
        if self._delta == 1:
            return ln_pdf - self.m_inside
        return ln_pdf - self.m - (self._delta - 1) * (2 * self.growth - self._gap)

    def ln_pdf_partials(self) -> Partials:
        (a, b), theta, delta, r, pull = self.sides, self._theta, self._delta, self.r, self._pull
        share, part = self.share, r / pull
        by_m = (part * (1 + theta) * (1 - theta * r) if theta else part) - pull - delta
        through_second = by_m * share
        by_parameter = []
        if theta:
            own = (1 + 1 / theta) * (a.r + b.r - r) - self._excess / theta
            by_parameter.append(own + part * (1 - (1 + theta) * r))
        if self._has_delta:
            own = self._gap - 2 * self.growth + 1 / (pull + _SOFTENING)
            by_parameter.append(own + by_m * self._m_by_delta(share))
        first, second = ((1 + theta) * side.r + (delta - 1) for side in self.sides)
        return Partials(first + by_m - through_second, second + through_second, by_parameter)

    def decay(self) -> Floats:
        self.fall = -np.expm1(-self.growth)
        self.rise = self.r * self.fall
        """t rises by this much from the first side to the sum."""
        if theta := self._theta:
            self.is_near = self.growth < 0.5
            self.near_step = np.minimum(np.maximum(theta * self.rise, 1e-300), 0.5)
            self.rise = np.where(self.is_near, np.log1p(-self.near_step) / -theta, self.t - self.sides[0].t)
        return (1 + theta) * self.rise + (self._delta - 1) * self.growth

    def decay_partials(self) -> Partials:
        theta, share = self._theta, self.share
        r_rise = self.r * self.fall * (1 - theta * self.sides[0].r) if theta else self.rise
        by_parameter = [(1 + 1 / theta) * r_rise - self.rise / theta] if theta else []
        if self._has_delta:
            by_parameter.append(self._pull * self._m_by_delta(share) + self.growth)
        by_second = share * self._pull
        return Partials((1 + theta) * r_rise - by_second, by_second, by_parameter)


class _JoeSide(_PowerSide):
    """Clayton's side, at the rank 1 − w, where w = (1 − u)^θ."""

    def __init__(self, u: Ranks, theta: float, delta: float):
        self._ln_s, self._power = np.minimum(u.ln_s, -_TINY), theta
        self.ln_w = theta * self._ln_s
        inside = np.maximum(self.ln_w, _LN_TINY)
        t = -log1mexp(inside)
        super().__init__(t, np.log(t) + (self.ln_w - inside), delta, False)
        self.odds = 1 / np.expm1(t)
        """This is (1 − w)/w."""
        self.ln_w_by_x, self.ln_w_by_delta = self.r * self.odds, (self.r - t) * self.odds / delta

    def moves(self) -> list[Floats | None]:
        return [self._ln_s / self.ln_w_by_x, *super().moves()]

    def rate(self, ln_du: Floats) -> Floats:
        return self._power * np.exp(ln_du - self._ln_s) / self.ln_w_by_x


class JoeClayton:
    """BB7, whose C is 1 − W^(1/θ), where 1 − W is Clayton's C of the two sides."""

    def __init__(self, u: Ranks, v: Ranks, theta: float, delta: float):
        self.sides = _JoeSide(u, theta, delta), _JoeSide(v, theta, delta)
        self._theta, self._delta, self._bend = theta, delta, 1 - 1 / theta
        self._inner = inner = PowerSum(*self.sides, delta)
        self._w = -np.expm1(-inner.t)
        self._ln_w = np.log(self._w) + (inner.m - inner.m_inside)
        self._odds = (1 - self._w) / self._w

    def _ln_w_partials(self) -> tuple[Floats, Floats]:
        """Return the derivatives of ln W by m and by δ."""
        return self._inner.r * self._odds, (self._inner.r - self._inner.t) * self._odds / self._delta

    def ln_pdf(self) -> Floats:
        a, b = self.sides
        self._excess = a.ln_w + b.ln_w - self._ln_w
        self._lift = 1 + self._bend / (1 + self._delta) * self._odds
        beyond = self._inner.m_inside - self._inner.m if self._bend else 0.0
        own = self._bend * self._excess + np.log(self._theta * self._lift) + beyond
        return self._inner.ln_pdf() + own

    def ln_pdf_partials(self) -> Partials:
        (a, b), theta, delta, bend = self.sides, self._theta, self._delta, self._bend
        by_first, by_second, (by_delta,) = self._inner.ln_pdf_partials()
        ln_w_by_m, ln_w_by_delta = self._ln_w_partials()
        lifted = bend / (1 + delta) / self._lift
        by_ln_w = -bend - lifted / self._w
        by_m = by_ln_w * ln_w_by_m
        through_second = by_m * self._inner.share
        by_bend = self._excess + self._odds / (1 + delta + (bend + _SOFTENING) * self._odds)
        by_delta += bend * (a.ln_w_by_delta + b.ln_w_by_delta) + by_ln_w * ln_w_by_delta
        return Partials(
            by_first + bend * a.ln_w_by_x + by_m - through_second,
            by_second + bend * b.ln_w_by_x + through_second,
            [by_bend / theta**2 + 1 / theta, by_delta - lifted * self._odds / (1 + delta)],
        )

    def decay(self) -> Floats:
        a, inner = self.sides[0], self._inner
        decay = inner.decay()
        # 1 − w/W, in factors that cannot underflow.
        gained = np.expm1(-inner.rise) / inner.near_step * (inner.r / self._w) * inner.fall
        near = -np.log1p(np.maximum(gained * (self._delta * np.exp(-a.t)), -0.9))
        self._growth = np.where(inner.is_near, near, self._ln_w - a.ln_w)
        return decay + self._bend * self._growth

    def decay_partials(self) -> Partials:
        a, inner, bend, delta = self.sides[0], self._inner, self._bend, self._delta
        by_first, by_second, (by_delta,) = inner.decay_partials()
        ln_w_by_m, ln_w_by_delta = self._ln_w_partials()
        # Across so short a step a difference would cancel, and the second derivative serves.
        is_short, step = inner.growth < 1e-6, inner.growth * a.ln_w_by_x
        by_both = step * (1 - (1 + delta) * a.r - a.ln_w_by_x)
        by_both = np.where(is_short, by_both, ln_w_by_m - a.ln_w_by_x)
        own = step * (-a.r - a.ln_w_by_delta - (a.r - a.t) / delta)
        own = np.where(is_short, own, ln_w_by_delta - a.ln_w_by_delta)
        through_second = bend * ln_w_by_m * inner.share
        return Partials(
            by_first + bend * by_both - through_second,
            by_second + through_second,
            [self._growth / self._theta**2, by_delta + bend * own],
        )


class _ProductSide:
    """x = ln w, which falls from 0 to ln w₀. Its moves leave out what w₀ explains, which is `by_floor`."""

    def __init__(self, u: Ranks, shape: "ProductShape"):
        self._u, self._shape, (theta, delta) = u, shape, shape[:2]
        self._growth: Floats | None = None
        if delta is None:
            below, above = u.both_tails
            self.x, self._growth = -theta * below, theta * above
        elif delta < 1:
            (below, above), odds = u.both_tails, (1 - delta) / delta
            self.x, self._growth = -theta * np.log1p(below / (odds + above)), theta * np.log1p(above / odds)
        else:
            self.x = theta * np.minimum(np.maximum(u.ln_s, _LN_TINY), -_TINY)
        self.q = -np.expm1(self.x)
        """This is 1 − w."""
        self.f = 1.0 if self._growth is None else -np.expm1(-self._growth)
        """This is 1 − w₀/w."""

    @property
    def by_floor(self) -> Floats:
        """This is the derivative of x by ln w₀, times 1 − w₀."""
        return self.q * (1 - self.f)

    def moves(self) -> list[Floats | None]:
        theta, delta, has_delta = self._shape
        if self._growth is None:
            if not has_delta:
                return [self.x / theta]
            below, above = self._u.both_tails
            return [self.x / theta, -theta * below / (above + _SOFTENING)]
        by_floor, span = self.by_floor, self._shape.span
        by_theta = (self.f * self.x + by_floor * self._growth) / (span * theta)
        if delta is None:
            return [by_theta]
        below, above = self._u.both_tails
        by_delta = (by_floor * above / (1 - delta) - self.f * below) / (1 - delta + delta * above)
        return [by_theta, by_delta * (theta / span)]

    def rate(self, ln_du: Floats) -> Floats:
        return np.exp(ln_du - self._shape.power * self.x - self._shape.ln_k)


class ProductShape(NamedTuple):
    """Frank has no δ, and Joe's is held at 1. The symbols are those of the generator `BoxCox`."""

    theta: float
    delta: float | None = None
    has_delta: bool = False

    @property
    def power(self) -> float:
        return 1 / self.theta if self.delta else 0.0

    @property
    def ln_k(self) -> float:
        return -log(self.theta * (self.delta or 1))

    @property
    def ln_floor(self) -> float:
        """This is ln w₀."""
        if self.delta is None:
            return -self.theta
        return self.theta * log1p(-self.delta) if self.delta < 1 else -inf

    @property
    def span(self) -> float:
        return -expm1(self.ln_floor)


class Product:
    """Frank, Joe and BB8, whose C has 1 − W = (1 − w)(1 − w′)/(1 − w₀)."""

    def __init__(self, u: Ranks, v: Ranks, shape: ProductShape):
        self.sides = a, b = _ProductSide(u, shape), _ProductSide(v, shape)
        self._shape, self._span, self._bend = shape, shape.span, 1 - shape.power
        gap = b.x - a.x
        inside = np.minimum(gap, 600)
        self._ratio = np.exp(inside)
        self._gained = a.q / self._span * b.f * self._ratio
        self._growth = np.log1p(self._gained) + (gap - inside)
        """This is ln(W/w)."""

    def _by_parameter(self, by_power: Floats, by_floor: Floats | None, by_ln_k: float) -> list[Floats]:
        theta, delta, has_delta = self._shape
        by_theta = by_power * -(self._shape.power**2) - by_ln_k / theta
        by_delta = np.full_like(by_power, -by_ln_k) if has_delta and by_floor is None else by_power
        if by_floor is not None:
            by_theta = by_theta + by_floor * (self._shape.ln_floor / theta)
            by_delta = by_floor * (theta / (delta - 1)) - by_ln_k / delta if delta else by_delta
        return [by_theta, by_delta][: 1 + has_delta]

    def ln_pdf(self) -> Floats:
        (a, b), power = self.sides, self._shape.power
        self._ln_w = ln_w = a.x + self._growth
        self._excess = b.x - self._growth
        ln_pdf = self._bend * self._excess - ln_w - (self._shape.ln_k + log(self._span))
        if not power:
            return ln_pdf
        self._w = np.exp(np.maximum(ln_w, _LN_TINY))
        self._lift = self._bend + power * self._w
        return ln_pdf + np.log(self._lift)

    def ln_pdf_partials(self) -> Partials:
        (a, b), power, bend, span = self.sides, self._shape.power, self._bend, self._span
        by_ln_w: Floats | float = -2.0
        by_power = self._excess
        if power:
            by_ln_w = -bend * (1 + 1 / self._lift)
            by_power = (self._w - 1) / (self._lift + _SOFTENING) - self._excess
        pull = by_ln_w / span / (1 + self._gained)
        by_first, by_second, by_floor = bend + pull * b.q, bend + pull * self._ratio * a.q, None
        if self._shape.ln_floor > -inf:
            by_floor = (by_first * a.by_floor + bend * b.by_floor + (1 - span)) / span
        return Partials(by_first, by_second, self._by_parameter(by_power, by_floor, -1.0))

    def decay(self) -> Floats:
        b = self.sides[1]
        self._w_second = np.exp(np.maximum(b.x, -700))
        return self._bend * self._growth + np.log1p(self._w_second * b.f / b.q)

    def decay_partials(self) -> Partials:
        (a, b), bend, span = self.sides, self._bend, self._span
        kept = 1 / (1 + self._gained)
        by_first = (self._w_second * b.f + b.q * (self._gained * kept)) * (-bend / span)
        by_second = bend / span * a.q * (self._ratio * kept) + self._w_second / b.q
        by_floor = by_first * a.by_floor / span if self._shape.ln_floor > -inf else None
        return Partials(by_first, by_second, self._by_parameter(-self._growth, by_floor, 0.0))
