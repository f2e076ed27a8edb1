"""Archimedean generators ψ, with C(u, v) = ψ(ψ⁻¹(u) + ψ⁻¹(v)). Arguments t, a and b are passed as logarithms.

Every family here is one of two generators, composed with powers and logarithms. Differences across a step b
have formulas of their own, because the step can be 10⁻¹⁰⁰⁰ of a.
"""

from abc import ABC, abstractmethod
from math import expm1, inf, log, log1p

import numpy as np

from copulf.copulas.logarithms import LINEAR, ln_log1p, ln_saturation, ln_sum
from copulf.copulas.ranks import Ranks
from copulf.core.arrays import Floats


def _ln(value: float) -> float:
    return log(value) if value > 0 else -inf


class Generator(ABC):
    @abstractmethod
    def value(self, ln_t: Floats) -> Ranks:
        """Return ψ(t)."""

    @abstractmethod
    def invert(self, u: Ranks) -> tuple[Floats, Floats]:
        """Return ln t and ln −ψ′(t), where ψ(t) = u."""

    @abstractmethod
    def derivatives(self, ln_t: Floats) -> tuple[Floats, Floats | float]:
        """Return ln −ψ′(t) and ln(−ψ″/ψ′)."""

    @abstractmethod
    def ln_fall(self, ln_a: Floats, ln_b: Floats) -> Floats:
        """Return ln(ψ(a) − ψ(a + b))."""

    @abstractmethod
    def ln_decay(self, ln_a: Floats, ln_b: Floats) -> Floats:
        """Return ln ln(ψ′(a) / ψ′(a + b))."""


class Exponential(Generator):
    """ψ = e⁻ᵗ, which is independence."""

    def value(self, ln_t: Floats) -> Ranks:
        return Ranks.from_depth(ln_t)

    def invert(self, u: Ranks) -> tuple[Floats, Floats]:
        return u.ln_depth, u.ln_u

    def derivatives(self, ln_t: Floats) -> tuple[Floats, float]:
        return -np.exp(ln_t), 0.0

    def ln_fall(self, ln_a: Floats, ln_b: Floats) -> Floats:
        return ln_saturation(ln_b) - np.exp(ln_a)

    def ln_decay(self, ln_a: Floats, ln_b: Floats) -> Floats:
        return ln_b + np.zeros_like(ln_a)


class BoxCox(Generator):
    """ψ = k (1 − wᵖ)/p, where w = 1 − (1 − w₀) e⁻ᵗ. At p = 0 that is −k ln w."""

    def __init__(self, power: float, ln_k: float, ln_w0: float):
        self._power, self._ln_k, self._ln_w0 = power, ln_k, ln_w0
        self._ln_range = log1p(-np.exp(ln_w0)) if ln_w0 < -1 else log(-expm1(ln_w0))

    @abstractmethod
    def _ln_w_and_growth(self, u: Floats, s: Floats) -> tuple[Floats, Floats | float]:
        """Return ln w and ln(w/w₀) where ψ = u = 1 − s."""

    def _ln_w(self, ln_t: Floats) -> Floats:
        ln_gained = self._ln_range + ln_saturation(ln_t)
        return ln_gained if self._ln_w0 == -inf else ln_sum(self._ln_w0, ln_gained)

    def _ln_growth(self, ln_a: Floats, ln_b: Floats) -> Floats:
        """Return ln ln(w(a + b) / w(a))."""
        return ln_log1p(self._ln_range - np.exp(ln_a) + ln_saturation(ln_b) - self._ln_w(ln_a))

    def _ln_drop(self, ln_w: Floats | float, ln_growth: Floats) -> Floats:
        """Return ln of the fall in ψ while w grows, to end at this value."""
        if self._power == 0:
            return self._ln_k + ln_growth
        ln_p = log(self._power)
        return self._ln_k - ln_p + self._power * ln_w + ln_saturation(ln_p + ln_growth)

    def value(self, ln_t: Floats) -> Ranks:
        ln_w = self._ln_w(ln_t)
        to_come = ln_log1p(self._ln_range - np.exp(ln_t) - ln_w)
        so_far = ln_log1p(self._ln_range + ln_saturation(ln_t) - self._ln_w0)
        return Ranks.from_smaller(self._ln_drop(0.0, to_come), self._ln_drop(ln_w, so_far))

    def invert(self, u: Ranks) -> tuple[Floats, Floats]:
        ln_w, growth = self._ln_w_and_growth(*u.both_tails)
        ln_rest = np.log(-np.expm1(ln_w))
        ln_t = ln_log1p(ln_w + np.log(-np.expm1(-growth)) - ln_rest)
        return ln_t, self._ln_k + ln_rest + (self._power - 1) * ln_w

    def derivatives(self, ln_t: Floats) -> tuple[Floats, Floats]:
        ln_w, power = self._ln_w(ln_t), self._power
        ln_slope = self._ln_k + self._ln_range - np.exp(ln_t) + (power - 1) * ln_w
        return ln_slope, (np.log(1 - power + power * np.exp(ln_w)) - ln_w if power else -ln_w)

    def ln_fall(self, ln_a: Floats, ln_b: Floats) -> Floats:
        return self._ln_drop(self._ln_w(ln_sum(ln_a, ln_b)), self._ln_growth(ln_a, ln_b))

    def ln_decay(self, ln_a: Floats, ln_b: Floats) -> Floats:
        return ln_sum(ln_b, _ln(1 - self._power) + self._ln_growth(ln_a, ln_b))


class Sibuya(BoxCox):
    """ψ = (1 − w^(1/θ))/δ: Joe's generator at δ = 1, and BB8's below."""

    def __init__(self, theta: float, delta: float = 1.0):
        super().__init__(1 / theta, -log(theta * delta), theta * log1p(-delta) if delta < 1 else -inf)
        self._theta, self._odds = theta, (1 - delta) / delta

    def _ln_w_and_growth(self, u: Floats, s: Floats) -> tuple[Floats, Floats | float]:
        growth = self._theta * np.log1p(s / self._odds) if self._odds else inf
        return -self._theta * np.log1p(u / (self._odds + s)), growth


class Logarithmic(BoxCox):
    """ψ = −ln(w)/θ: Frank's generator, for θ > 0."""

    def __init__(self, theta: float):
        super().__init__(0.0, -log(theta), -theta)

    def _ln_w_and_growth(self, u: Floats, s: Floats) -> tuple[Floats, Floats]:
        return self._ln_w0 * u, -self._ln_w0 * s


class Composed(Generator):
    """outer(g(t)), for a concave g that rises from 0."""

    def __init__(self, outer: Generator, scale: float):
        self._outer, self._scale, self._ln_scale = outer, scale, log(scale)

    @abstractmethod
    def _inner(self, ln_t: Floats) -> tuple[Floats, Floats, Floats]:
        """Return ln g, ln g′ and ln(−g″/g′)."""

    @abstractmethod
    def _invert_inner(self, ln_g: Floats) -> tuple[Floats, Floats]:
        """Return ln t and ln g′."""

    @abstractmethod
    def _step(self, ln_a: Floats, ln_b: Floats) -> tuple[Floats, Floats, Floats]:
        """Return ln g(a), ln(g(a + b) − g(a)) and ln ln(g′(a) / g′(a + b))."""

    def value(self, ln_t: Floats) -> Ranks:
        return self._outer.value(self._inner(ln_t)[0])

    def invert(self, u: Ranks) -> tuple[Floats, Floats]:
        ln_g, outer_slope = self._outer.invert(u)
        ln_t, inner_slope = self._invert_inner(ln_g)
        return ln_t, outer_slope + inner_slope

    def derivatives(self, ln_t: Floats) -> tuple[Floats, Floats]:
        ln_g, inner_slope, inner_bend = self._inner(ln_t)
        outer_slope, outer_bend = self._outer.derivatives(ln_g)
        return outer_slope + inner_slope, ln_sum(outer_bend + inner_slope, inner_bend)

    def ln_fall(self, ln_a: Floats, ln_b: Floats) -> Floats:
        return self._outer.ln_fall(*self._step(ln_a, ln_b)[:2])

    def ln_decay(self, ln_a: Floats, ln_b: Floats) -> Floats:
        ln_g, ln_rise, inner_decay = self._step(ln_a, ln_b)
        return ln_sum(self._outer.ln_decay(ln_g, ln_rise), inner_decay)


class OfRoot(Composed):
    """g = t^(1/scale), with scale ≥ 1: binds the bright end."""

    def _inner(self, ln_t: Floats) -> tuple[Floats, Floats, Floats]:
        ln_g = ln_t / self._scale
        return ln_g, ln_g - ln_t - self._ln_scale, _ln(1 - 1 / self._scale) - ln_t

    def _invert_inner(self, ln_g: Floats) -> tuple[Floats, Floats]:
        ln_t = self._scale * ln_g
        return ln_t, ln_g - ln_t - self._ln_scale

    def _step(self, ln_a: Floats, ln_b: Floats) -> tuple[Floats, Floats, Floats]:
        ln_growth = ln_log1p(ln_b - ln_a)
        ln_rise = ln_sum(ln_a, ln_b) / self._scale + ln_saturation(ln_growth - self._ln_scale)
        return ln_a / self._scale, ln_rise, _ln(1 - 1 / self._scale) + ln_growth


class OfLog(Composed):
    """g = ln(1 + t)/scale: binds the faint end."""

    def _inner(self, ln_t: Floats) -> tuple[Floats, Floats, Floats]:
        ln_log = ln_log1p(ln_t)
        ln_bend = -np.exp(np.maximum(ln_log, LINEAR))
        return ln_log - self._ln_scale, ln_bend - self._ln_scale, ln_bend

    def _invert_inner(self, ln_g: Floats) -> tuple[Floats, Floats]:
        ln_log = ln_g + self._ln_scale
        log1p_t = np.exp(np.maximum(ln_log, LINEAR))
        ln_t = log1p_t + np.log(-np.expm1(-log1p_t)) + np.minimum(ln_log - LINEAR, 0)
        return ln_t, -log1p_t - self._ln_scale

    def _step(self, ln_a: Floats, ln_b: Floats) -> tuple[Floats, Floats, Floats]:
        ln_g, _, ln_bend = self._inner(ln_a)
        ln_growth = ln_log1p(ln_b + ln_bend)
        return ln_g, ln_growth - self._ln_scale, ln_growth
