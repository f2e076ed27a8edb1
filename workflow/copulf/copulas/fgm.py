"""The Farlie–Gumbel–Morgenstern copula, C = uv (1 + θ (1 − u)(1 − v)) (Nelsen 2006).

It is written as sums of positive terms, so that θ = ±1 keeps its tails.
"""

from typing import Self

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.ranks import Ranks
from copulf.core.arrays import Floats


class FGM(Copula):
    family = "fgm"
    parameter_names = ("theta",)
    bounds = ((-1.0, 1.0),)

    @classmethod
    def start(cls, tau: float, rotation: int = 0) -> Self:
        return cls.nearest((4.5 * tau,))

    @property
    def tau(self) -> float:
        return 2 * self.parameters[0] / 9

    def _blend(self, at_full_strength: Floats) -> Floats:
        return 1 - abs(self.parameters[0]) + abs(self.parameters[0]) * at_full_strength

    def _tails(self, u: Ranks) -> tuple[Floats, Floats]:
        """A change in the sign of θ is the same as one from u to 1 − u."""
        below, above = u.both_tails
        return (above, below) if self.tau < 0 else (below, above)

    def log_pdf(self, u: Ranks, v: Ranks) -> Floats:
        (u1, s1), (u2, s2) = self._tails(u), v.both_tails
        return np.log(self._blend(2 * (u1 * u2 + s1 * s2)))

    def hfunc1(self, u: Ranks, v: Ranks) -> Ranks:
        (u1, s1), (u2, s2) = self._tails(u), v.both_tails
        below, above = self._blend(u1 * u2 + s1 * (1 + s2)), self._blend(s1 * s2 + u1 * (1 + u2))
        return Ranks.from_smaller(v.ln_u + np.log(below), v.ln_s + np.log(above))

    def hinv1(self, u: Ranks, w: Ranks) -> Ranks:
        (at_one, at_zero), (below, above) = (self._blend(2 * tail) for tail in self._tails(u)), w.both_tails
        root = np.sqrt(at_zero**2 * above + at_one**2 * below)
        return Ranks.from_smaller(w.ln_u - np.log((at_zero + root) / 2), w.ln_s - np.log((at_one + root) / 2))

    def log_cdf(self, u: Ranks, v: Ranks) -> Floats:
        (u1, s1), (u2, s2) = u.both_tails, v.both_tails
        return u.ln_u + v.ln_u + np.log(self._blend(u1 + s1 * u2 if self.tau < 0 else 1 + s1 * s2))
