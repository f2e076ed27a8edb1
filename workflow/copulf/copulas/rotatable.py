"""Rotation, for families that are symmetric in their two arguments."""

from abc import abstractmethod

from copulf.copulas.base import Copula
from copulf.copulas.ranks import Ranks
from copulf.core.arrays import Floats

_FLIPS = {0: (False, False), 90: (True, False), 180: (True, True), 270: (False, True)}


def flip(ranks: Ranks, wanted: bool) -> Ranks:
    return ranks.flipped if wanted else ranks


class Rotatable(Copula):
    """A subclass gives the unrotated copula. 90° replaces u by 1 − u, 270° v by 1 − v, and 180° both."""

    @abstractmethod
    def _log_pdf(self, u: Ranks, v: Ranks) -> Floats: ...

    @abstractmethod
    def _hfunc(self, given: Ranks, v: Ranks) -> Ranks: ...

    @abstractmethod
    def _hinv(self, given: Ranks, w: Ranks) -> Ranks: ...

    @abstractmethod
    def _ln_below(self, u: Ranks, v: Ranks) -> Floats: ...

    @abstractmethod
    def _ln_above(self, u: Ranks, v: Ranks) -> Floats: ...

    @abstractmethod
    def _ln_across(self, u: Ranks, v: Ranks) -> Floats:
        """Return ln Prob(U ≤ u and V > v)."""

    @abstractmethod
    def _tau(self) -> float: ...

    def _tails(self) -> tuple[float, float]:
        return 0.0, 0.0

    @property
    def flips(self) -> tuple[bool, bool]:
        """A family without rotations turns by the sign of its parameter instead."""
        return _FLIPS[270 if self.parameters[0] < 0 else self.rotation]

    def log_pdf(self, u: Ranks, v: Ranks) -> Floats:
        first, second = self.flips
        return self._log_pdf(flip(u, first), flip(v, second))

    def hfunc1(self, u: Ranks, v: Ranks) -> Ranks:
        first, second = self.flips
        return flip(self._hfunc(flip(u, first), flip(v, second)), second)

    def hfunc2(self, u: Ranks, v: Ranks) -> Ranks:
        first, second = self.flips
        return flip(self._hfunc(flip(v, second), flip(u, first)), first)

    def hinv1(self, u: Ranks, w: Ranks) -> Ranks:
        first, second = self.flips
        return flip(self._hinv(flip(u, first), flip(w, second)), second)

    def hinv2(self, w: Ranks, v: Ranks) -> Ranks:
        first, second = self.flips
        return flip(self._hinv(flip(v, second), flip(w, first)), first)

    def log_cdf(self, u: Ranks, v: Ranks) -> Floats:
        return self._ln_quadrant(u, v, above=False)

    def log_survival(self, u: Ranks, v: Ranks) -> Floats:
        return self._ln_quadrant(u, v, above=True)

    def _ln_quadrant(self, u: Ranks, v: Ranks, above: bool) -> Floats:
        first, second = self.flips
        u, v = flip(u, first), flip(v, second)
        if first == second:
            return self._ln_below(u, v) if first == above else self._ln_above(u, v)
        return self._ln_across(u, v) if first == above else self._ln_across(v, u)

    @property
    def tau(self) -> float:
        first, second = self.flips
        return self._tau() if first == second else -self._tau()

    @property
    def tail_dependence(self) -> tuple[float, float]:
        faint, bright = self._tails()
        return {0: (faint, bright), 180: (bright, faint)}.get(self.rotation, (0.0, 0.0))
