"""The three closed forms that hold every Archimedean family, with their derivatives. Fits spend their time here.

Each kernel turns the two ranks into coordinates, its `Side`s, in which its terms are short and share their logarithms.
The h-function is given as its decay, −ln Prob(V ≤ v given U = u), which keeps its digits near 0. Far out it can be
10⁻¹⁰⁰⁰. It is then proportional to one small ratio, which is held at e⁻⁴⁰ while the rest goes into the logarithm.
"""

from math import expm1, inf, log, log1p
from typing import NamedTuple, Protocol

import numpy as np

from copulf.copulas.ranks import LINEAR, Ranks, ln_log1p, ln_saturation
from copulf.core.arrays import Floats, log1mexp

_LN_TINY, _TINY, _LEAST_DECAY = -660.0, float(np.exp(-660)), 1e-305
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

    decay: Floats
    """`ln_decay` leaves the decay here, at the held ratio. The partials are of this number."""

    @property
    def sides(self) -> tuple[Side, Side]: ...

    def ln_pdf(self) -> Floats: ...

    def ln_pdf_partials(self) -> Partials: ...

    def ln_decay(self) -> Floats: ...

    def decay_partials(self) -> Partials: ...

    def ln_cdf(self) -> Floats: ...

    def ln_across(self) -> Floats:
        """Return ln Prob(U ≤ u and V > v)."""

    def generator_slope(self) -> Floats | float:
        """Return the derivative of ln φ by the first side's coordinate."""


def _ln_rise(power: float, ln_top: Floats | float, ln_growth: Floats) -> Floats:
    """Return ln((Wᵖ − wᵖ)/p), from ln W and ln ln(W/w). At p = 0 that is ln ln(W/w)."""
    return power * ln_top + ln_saturation(log(power) + ln_growth) - log(power) if power else ln_growth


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
    """This is BB1, whose C has X^δ + Y^δ = M^δ. Without a θ it is Gumbel, and without a δ it is Clayton."""

    def __init__(self, a: _PowerSide, b: _PowerSide, theta: float = 0.0, delta: float | None = None):
        self.sides, self._theta, self._delta, self._has_delta = (a, b), theta, delta or 1.0, bool(delta)
        self._gap = gap = b.x - a.x
        self._lesser = np.exp(np.maximum(np.abs(gap) * -self._delta, LINEAR))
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

    @property
    def beyond(self) -> Floats:
        """This is ln of the true ratio of the second side to the first, over the held one."""
        return np.minimum(self._delta * self._gap - LINEAR, 0)

    def generator_slope(self) -> float:
        return self._delta

    def ln_cdf(self) -> Floats:
        return -self.t

    def ln_across(self) -> Floats:
        """From u to C, t rises by ln(1 + θ (M − X)/(1 + θX))/θ."""
        ln_rise, t = self.m + np.log(-np.expm1(-self.growth)) + self.beyond, self.sides[0].t
        if theta := self._theta:
            ln_rise = ln_log1p(ln_rise + log(theta) - theta * t) - log(theta)
        return ln_saturation(ln_rise) - t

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

    def ln_decay(self) -> Floats:
        self.fall = -np.expm1(-self.growth)
        self.rise = self.r * self.fall
        """t rises by this much from the first side to the sum."""
        if theta := self._theta:
            self.is_near = self.growth < 0.5
            self.near_step = np.minimum(np.maximum(theta * self.rise, 1e-300), 0.5)
            self.rise = np.where(self.is_near, np.log1p(-self.near_step) / -theta, self.t - self.sides[0].t)
        self.decay = np.maximum((1 + theta) * self.rise + (self._delta - 1) * self.growth, _LEAST_DECAY)
        return np.log(self.decay) + self.beyond

    def decay_partials(self) -> Partials:
        theta, share = self._theta, self.share
        r_rise = self.r * self.fall * (1 - theta * self.sides[0].r) if theta else self.rise
        by_parameter = [(1 + 1 / theta) * r_rise - self.rise / theta] if theta else []
        if self._has_delta:
            by_parameter.append(self._pull * self._m_by_delta(share) + self.growth)
        by_second = share * self._pull
        return Partials((1 + theta) * r_rise - by_second, by_second, by_parameter)


class _JoeSide(_PowerSide):
    """This is Clayton's side at the rank 1 − w, where w = (1 − u)^θ."""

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
    """This is BB7, whose C is 1 − W^(1/θ), where 1 − W is Clayton's C of the two sides."""

    def __init__(self, u: Ranks, v: Ranks, theta: float, delta: float):
        self.sides = _JoeSide(u, theta, delta), _JoeSide(v, theta, delta)
        self._theta, self._delta, self._bend = theta, delta, 1 - 1 / theta
        self._inner = inner = PowerSum(*self.sides, delta)
        self._w = -np.expm1(-inner.t)
        self._ln_w = np.log(self._w) + (inner.m - inner.m_inside)
        self._odds = (1 - self._w) / self._w

    def generator_slope(self) -> float:
        return 1.0

    def ln_cdf(self) -> Floats:
        w = Ranks.from_smaller(self._ln_w, -self._inner.t)
        return ln_saturation(w.ln_depth - log(self._theta))

    def ln_across(self) -> Floats:
        ln_growth = ln_log1p(self._inner.ln_across() - self.sides[0].ln_w)
        return _ln_rise(1 / self._theta, self._ln_w, ln_growth) - log(self._theta)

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

    def ln_decay(self) -> Floats:
        a, inner = self.sides[0], self._inner
        inner.ln_decay()
        # This is 1 − w/W, in factors that cannot underflow.
        gained = np.expm1(-inner.rise) / inner.near_step * (inner.r / self._w) * inner.fall
        near = -np.log1p(np.maximum(gained * (self._delta * np.exp(-a.t)), -0.9))
        self._growth = np.where(inner.is_near, near, self._ln_w - a.ln_w)
        self.decay = inner.decay + self._bend * self._growth
        return np.log(self.decay) + inner.beyond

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

    def __init__(self, u: Ranks, shape: "_ProductShape"):
        self._u, self._shape, theta, delta = u, shape, shape.theta, shape.delta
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
        self.by_floor = self.q * (1 - self.f)
        """This is the derivative of x by ln w₀, times 1 − w₀."""

    def moves(self) -> list[Floats | None]:
        theta, delta, span = self._shape.theta, self._shape.delta, self._shape.span
        if self._growth is None:
            by_theta = self.x / theta
        else:
            by_theta = (self.f * self.x + self.by_floor * self._growth) / (span * theta)
        if delta is None or not self._shape.has_delta:
            return [by_theta]
        below, above = self._u.both_tails
        if delta == 1:
            return [by_theta, -theta * below / (above + _SOFTENING)]
        by_delta = (self.by_floor * above / (1 - delta) - self.f * below) / (1 - delta + delta * above)
        return [by_theta, by_delta * (theta / span)]

    def rate(self, ln_du: Floats) -> Floats:
        return np.exp(ln_du - self._shape.power * self.x - self._shape.ln_k)


class _ProductShape:
    """It has u = k (1 − wᵖ)/p, where w runs from 1 to w₀. Frank has no δ and p = 0, and Joe's δ is held at 1."""

    def __init__(self, theta: float, delta: float | None, has_delta: bool):
        self.theta, self.delta, self.has_delta = theta, delta, has_delta
        self.power, self.ln_k = 1 / theta if delta else 0.0, -log(theta * (delta or 1))
        self.ln_floor = -theta if delta is None else theta * log1p(-delta) if delta < 1 else -inf
        self.span = -expm1(self.ln_floor)

    def by_parameter(self, by_power: Floats, by_floor: Floats | None, by_ln_k: float) -> list[Floats]:
        """Turn derivatives by p, ln w₀ and ln k into those by θ and δ."""
        by_theta = by_power * -(self.power**2) - by_ln_k / self.theta
        if by_floor is None:
            return [by_theta, np.full_like(by_power, -by_ln_k)] if self.has_delta else [by_theta]
        by_theta = by_theta + by_floor * (self.ln_floor / self.theta)
        if not self.delta:
            return [by_theta]
        return [by_theta, by_floor * (self.theta / (self.delta - 1)) - by_ln_k / self.delta]


class Product:
    """This is Frank, Joe or BB8, whose C has 1 − W = (1 − w)(1 − w′)/(1 − w₀)."""

    def __init__(self, u: Ranks, v: Ranks, theta: float, delta: float | None = None, has_delta: bool = False):
        self._shape = shape = _ProductShape(theta, delta, has_delta)
        self.sides = a, b = _ProductSide(u, shape), _ProductSide(v, shape)
        self._span, self._bend, self._gap = shape.span, 1 - shape.power, b.x - a.x
        inside = np.minimum(self._gap, 600)
        self._ratio = np.exp(np.maximum(inside, LINEAR))
        self._gained = a.q / self._span * b.f * self._ratio
        self._growth = np.log1p(self._gained) + (self._gap - inside)
        """This is ln(W/w)."""

    def generator_slope(self) -> Floats:
        odds = np.exp(np.maximum((a := self.sides[0]).x, _LN_TINY)) / a.q
        return odds / np.log1p(odds * a.f)

    def ln_cdf(self) -> Floats:
        a, b = self.sides
        w = Ranks.from_smaller(a.x + self._growth, np.log(a.q / self._span) + np.log(b.q))
        return self._shape.ln_k + _ln_rise(self._shape.power, 0.0, w.ln_depth)

    def ln_across(self) -> Floats:
        a, b = self.sides
        ln_growth = ln_log1p(np.log(a.q / self._span) + np.log(b.f) + self._gap)
        return self._shape.ln_k + _ln_rise(self._shape.power, a.x + self._growth, ln_growth)

    def ln_pdf(self) -> Floats:
        (a, b), power = self.sides, self._shape.power
        ln_w, self._excess = a.x + self._growth, b.x - self._growth
        ln_pdf = self._bend * self._excess - ln_w - (self._shape.ln_k + log(self._span))
        if not power:
            return ln_pdf
        self._w = np.exp(np.maximum(ln_w, _LN_TINY))
        self._lift = self._bend + power * self._w
        return ln_pdf + np.log(self._lift)

    def ln_pdf_partials(self) -> Partials:
        (a, b), bend, span = self.sides, self._bend, self._span
        by_ln_w: Floats | float = -2.0
        by_power = self._excess
        if self._shape.power:
            by_ln_w = -bend * (1 + 1 / self._lift)
            by_power = (self._w - 1) / (self._lift + _SOFTENING) - self._excess
        pull = by_ln_w / span / (1 + self._gained)
        by_first, by_second, by_floor = bend + pull * b.q, bend + pull * self._ratio * a.q, None
        if self._shape.ln_floor > -inf:
            by_floor = (by_first * a.by_floor + bend * b.by_floor + (1 - span)) / span
        return Partials(by_first, by_second, self._shape.by_parameter(by_power, by_floor, -1.0))

    def ln_decay(self) -> Floats:
        b, beyond = self.sides[1], np.minimum(self._gap - LINEAR, 0)
        self._w_second = np.exp(np.maximum(b.x - beyond, -700))
        decay = self._bend * self._growth + np.log1p(self._w_second * b.f / b.q)
        self.decay = np.maximum(decay, _LEAST_DECAY)
        return np.log(self.decay) + beyond

    def decay_partials(self) -> Partials:
        (a, b), bend, span = self.sides, self._bend, self._span
        kept = 1 / (1 + self._gained)
        by_first = (self._w_second * b.f + b.q * (self._gained * kept)) * (-bend / span)
        by_second = bend / span * a.q * (self._ratio * kept) + self._w_second / b.q
        by_floor = by_first * a.by_floor / span if self._shape.ln_floor > -inf else None
        return Partials(by_first, by_second, self._shape.by_parameter(-self._growth, by_floor, 0.0))
