"""Probabilities u = F(L) that keep their precision next to 0 and next to 1, and arithmetic on their logarithms."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import count

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri_exp

from copulf.core.arrays import Floats, Rows, ln_normal_pdf, log1mexp

LINEAR = -40.0
"""Below e⁻⁴⁰, ln(1 + x) and 1 − e⁻ˣ are x to machine precision."""

_LN_TINY = -650.0


def ln_sum(x: Floats | float, y: Floats | float) -> Floats:
    """Return ln(eˣ + eʸ), several times faster than np.logaddexp. One of the two must be finite."""
    return np.maximum(x, y) + np.log1p(np.exp(np.maximum(-np.abs(x - y), -700)))


def ln_log1p(x: Floats) -> Floats:
    """Return ln ln(1 + eˣ)."""
    inside = np.minimum(np.maximum(x, LINEAR), -LINEAR)
    beyond = x - inside
    return np.log(np.log1p(np.exp(inside)) + np.maximum(beyond, 0)) + np.minimum(beyond, 0)


def ln_saturation(x: Floats) -> Floats:
    """Return ln(1 − exp(−eˣ))."""
    inside = np.minimum(np.maximum(x, LINEAR), 4)
    return np.log(-np.expm1(-np.exp(inside))) + np.minimum(x - LINEAR, 0)


class Ranks:
    """It holds u as ln u, as ln s = ln(1 − u) and as the normal score Φ⁻¹(u).

    Give the forms that are known accurately; the others are worked out once, on demand.
    """

    ln_scale: Floats | None = None
    """Derivatives by a rank are by its score. Scores are costly, so an h-function may use another coordinate, and
    then sets this to ln of the derivative of u by it."""

    def __init__(self, ln_u: Floats | None = None, ln_s: Floats | None = None, score: Floats | None = None):
        forms = {"ln_u": ln_u, "ln_s": ln_s, "score": score}
        self._given = {name: np.asarray(value, float) for name, value in forms.items() if value is not None}
        vars(self).update(self._given)

    @classmethod
    def from_uniform(cls, u: ArrayLike) -> "Ranks":
        u = np.asarray(u, float)
        with np.errstate(divide="ignore"):
            return cls(ln_u=np.log(u), ln_s=np.log1p(-u))

    @classmethod
    def from_smaller(cls, ln_u: Floats, ln_s: Floats) -> "Ranks":
        """Take two tail probabilities, of which only the smaller need be accurate."""
        lower, smaller = ln_u < ln_s, np.minimum(ln_u, ln_s)
        larger = np.log1p(-np.exp(smaller))
        return cls(np.where(lower, smaller, larger), np.where(lower, larger, smaller))

    @classmethod
    def from_depth(cls, ln_depth: Floats) -> "Ranks":
        ln_u = -np.exp(ln_depth)
        if (ln_depth > _LN_TINY).all():
            return cls(ln_u)
        return cls(ln_u, np.where(ln_depth < LINEAR, ln_depth, log1mexp(ln_u)))

    @cached_property
    def ln_depth(self) -> Floats:
        """This is ln(−ln u), which resolves both ends in one number."""
        if (self.ln_u < -1e-300).all():
            return np.log(-self.ln_u)
        return np.where(self.ln_s < LINEAR, self.ln_s, np.log(np.maximum(-self.ln_u, 1e-300)))

    @cached_property
    def both_tails(self) -> tuple[Floats, Floats]:
        """These are u and 1 − u as plain numbers, kept from underflow."""
        if self._given.keys() == {"score"}:
            lesser = np.maximum(ndtr(-np.abs(self.score)), np.exp(_LN_TINY))
            is_low, greater = self.score < 0, 1 - lesser
            return np.where(is_low, lesser, greater), np.where(is_low, greater, lesser)
        return np.exp(np.maximum(self.ln_u, _LN_TINY)), np.exp(np.maximum(self.ln_s, _LN_TINY))

    @cached_property
    def ln_u(self) -> Floats:
        return log1mexp(self.ln_s) if "ln_s" in self._given else log_ndtr(self.score)

    @cached_property
    def ln_s(self) -> Floats:
        return log1mexp(self.ln_u) if "ln_u" in self._given else log_ndtr(-self.score)

    @cached_property
    def score(self) -> Floats:
        if len(self._given) == 1:
            return ndtri_exp(self.ln_u) if "ln_u" in self._given else -ndtri_exp(self.ln_s)
        return np.copysign(ndtri_exp(np.minimum(self.ln_u, self.ln_s)), self.ln_u - self.ln_s)

    @cached_property
    def ln_du(self) -> Floats:
        """This is ln of the derivative of u by its coordinate."""
        return ln_normal_pdf(self.score) if self.ln_scale is None else self.ln_scale

    @cached_property
    def score_rate(self) -> Floats | float:
        """This is the derivative of the score by the coordinate."""
        if self.ln_scale is None:
            return 1.0
        return np.exp(np.minimum(self.ln_scale - ln_normal_pdf(self.score), 600))

    @property
    def u(self) -> Floats:
        return np.exp(self.ln_u)

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(self._given.values())).shape

    @cached_property
    def flipped(self) -> "Ranks":
        """This is 1 − u."""
        known = vars(self)
        return Ranks(known.get("ln_s"), known.get("ln_u"), -self.score if "score" in known else None)

    def shifted(self, step: float) -> "Ranks":
        return Ranks(score=self.score + step)

    def __getitem__(self, rows: Rows | tuple[Rows | None, ...]) -> "Ranks":
        known = vars(self)
        return Ranks(**{name: known[name][rows] for name in ("ln_u", "ln_s", "score") if name in known})


def even_levels(bands: Sequence[str], shape: int | tuple[int, ...]) -> dict[str, Ranks]:
    """Return independent ranks that fill the cube far more evenly than random ones (Halton 1960)."""
    primes = (number for number in count(2) if all(number % factor for factor in range(2, number)))
    return {
        band: Ranks.from_uniform(_digits_reversed(base, int(np.prod(shape))).reshape(shape))
        for band, base in zip(bands, primes, strict=False)
    }


@lru_cache(8)
def _digits_reversed(base: int, size: int) -> Floats:
    places = base ** np.arange(int(np.log(size) // np.log(base)) + 2)
    return np.arange(1, size + 1)[:, None] // places % base @ (1 / (base * places))
