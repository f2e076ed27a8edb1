"""Probabilities u = F(L) that keep their precision next to 0 and next to 1."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri_exp

from copulf.copulas.logarithms import LINEAR
from copulf.core.arrays import Floats, Rows, ln_normal_pdf, log1mexp

_REPRESENTATIONS = ("ln_u", "ln_s", "score")
_LN_TINY = -650.0


class Ranks:
    """u as ln u, as ln s = ln(1 − u) and as the normal score Φ⁻¹(u).

    Give the forms that are known accurately; the others are worked out once, on demand.
    """

    def __init__(self, ln_u: Floats | None = None, ln_s: Floats | None = None, score: Floats | None = None):
        self._given = {}
        for name, value in (("ln_u", ln_u), ("ln_s", ln_s), ("score", score)):
            if value is not None:
                self._given[name] = np.asarray(value, float)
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
        return cls(ln_u, np.where(ln_depth < LINEAR, ln_depth, log1mexp(ln_u)))

    @cached_property
    def ln_depth(self) -> Floats:
        """This is ln(−ln u), which resolves both ends in one number."""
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
        if "ln_u" not in self._given:
            return -ndtri_exp(self.ln_s)
        return np.copysign(ndtri_exp(np.minimum(self.ln_u, self.ln_s)), self.ln_u - self.ln_s)

    @cached_property
    def ln_normal_pdf(self) -> Floats:
        """This is ln of the derivative of u by its score."""
        return ln_normal_pdf(self.score)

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

    def spread_to(self, shape: tuple[int, ...]) -> "Ranks":
        return Ranks(**{name: np.broadcast_to(values, shape) for name, values in self._given.items()})

    def __getitem__(self, rows: Rows | tuple[Rows | None, ...]) -> "Ranks":
        known = vars(self)
        return Ranks(**{name: known[name][rows] for name in _REPRESENTATIONS if name in known})
