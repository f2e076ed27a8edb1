"""The Farlie–Gumbel–Morgenstern copula, C = uv (1 + θ (1 − u)(1 − v)) (Nelsen 2006).

It is written as sums of positive terms, so that θ = ±1 keeps its tails.
"""

from typing import Self

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.copulas.rotatable import Rotatable
from copulf.core.arrays import Floats


class FGM(Rotatable):
    family = "fgm"
    parameter_names = ("theta",)
    bounds = ((-1.0, 1.0),)

    @classmethod
    def starts(cls, tau: float, rotation: int = 0) -> list[Self]:
        return [cls.nearest((4.5 * tau,))]

    @property
    def _strength(self) -> float:
        return abs(self.parameters[0])

    def _blend(self, at_full_strength: Floats) -> Floats:
        return 1 - self._strength + self._strength * at_full_strength

    def _tau(self) -> float:
        return 2 * self._strength / 9

    def _log_pdf(self, u: Ranks, v: Ranks) -> Floats:
        (u1, s1), (u2, s2) = u.both_tails, v.both_tails
        return np.log(self._blend(2 * (u1 * u2 + s1 * s2)))

    def _hfunc(self, given: Ranks, v: Ranks) -> Ranks:
        (u1, s1), (u2, s2) = given.both_tails, v.both_tails
        return Ranks.from_smaller(
            v.ln_u + np.log(self._blend(u1 * u2 + s1 * (1 + s2))),
            v.ln_s + np.log(self._blend(s1 * s2 + u1 * (1 + u2))),
        )

    def _hinv(self, given: Ranks, w: Ranks) -> Ranks:
        at_one, at_zero = (self._blend(2 * tail) for tail in given.both_tails)
        below, above = w.both_tails
        root = np.sqrt(at_zero**2 * above + at_one**2 * below)
        return Ranks.from_smaller(w.ln_u - np.log((at_zero + root) / 2), w.ln_s - np.log((at_one + root) / 2))

    def _ln_below(self, u: Ranks, v: Ranks) -> Floats:
        return u.ln_u + v.ln_u + np.log1p(self._strength * np.exp(u.ln_s + v.ln_s))

    def _ln_above(self, u: Ranks, v: Ranks) -> Floats:
        return self._ln_below(u.flipped, v.flipped)

    def _ln_across(self, u: Ranks, v: Ranks) -> Floats:
        (u1, s1), (_, s2) = u.both_tails, v.both_tails
        return u.ln_u + v.ln_s + np.log(self._blend(u1 + s1 * s2))
