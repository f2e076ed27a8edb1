"""A copula's terms at given points, with their derivatives."""

from typing import TYPE_CHECKING, Generic, Literal, NamedTuple, TypeVar

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.core.arrays import Floats

if TYPE_CHECKING:
    from copulf.copulas.base import Copula

C = TypeVar("C", bound="Copula")
Term = Literal[
    "log_pdf", "log_hfunc1", "log_hfunc2", "log_above1", "log_above2", "log_cdf", "log_survival", "log_either"
]
ByScore = tuple[Floats, Floats] | None

_STEP = 1e-7
# Each entry says whether the term is given u, and whether it is the probability below.
_CONDITIONAL = {
    "log_hfunc1": (True, True),
    "log_hfunc2": (False, True),
    "log_above1": (True, False),
    "log_above2": (False, False),
}


class Gradient(NamedTuple):
    """A term and its derivatives at every point."""

    value: Floats
    by_parameter: Floats
    """It has a row for each parameter."""
    by_score: ByScore
    """These are the derivatives by the normal scores of u and of v, where they were asked for."""


class RankGradient(NamedTuple):
    """An h-function, and the derivatives of whichever rising function of it comes cheapest."""

    ranks: Ranks
    by_parameter: Floats
    by_score: ByScore
    ln_scale: Floats | None = None
    """This is ln of the derivative of the rank by that function, or None if the function is the normal score."""

    def to_score(self) -> Floats | float:
        """Return the factor that makes them derivatives of the normal score."""
        if self.ln_scale is None:
            return 1.0
        return np.exp(np.minimum(self.ln_scale - self.ranks.ln_normal_pdf, 600))

    def of_tail(self, below: bool) -> Gradient:
        value = self.ranks.ln_u if below else self.ranks.ln_s
        factor = np.exp((self.ranks.ln_normal_pdf if self.ln_scale is None else self.ln_scale) - value)
        factor = factor if below else -factor
        by_score = self.by_score and (factor * self.by_score[0], factor * self.by_score[1])
        return Gradient(value, factor * self.by_parameter, by_score)


class Terms(Generic[C]):
    """The terms at some points, which share their work. By default derivatives are differences, good to 1e-6."""

    def __init__(self, copula: C, u: Ranks, v: Ranks, by_score: bool):
        self.copula, self.u, self.v, self.by_score = copula, u, v, by_score

    def gradient(self, term: Term) -> Gradient:
        if term == "log_pdf":
            return self.density()
        if term in _CONDITIONAL:
            given_u, below = _CONDITIONAL[term]
            return self.hfunc(given_u).of_tail(below)
        value = getattr(self.copula, term)(self.u, self.v)
        by_score = self._probability_by_score(term, value) if self.by_score else None
        return Gradient(value, self._probability_by_parameter(term, value), by_score)

    def density(self) -> Gradient:
        return self._differenced("log_pdf", self.copula.log_pdf(self.u, self.v))

    def hfunc(self, given_u: bool) -> RankGradient:
        ranks = (self.copula.hfunc1 if given_u else self.copula.hfunc2)(self.u, self.v)
        _, by_parameter, by_score = self._differenced("log_hfunc1" if given_u else "log_hfunc2", ranks.ln_u)
        return RankGradient(ranks, by_parameter, by_score, ranks.ln_u)

    def _probability_by_parameter(self, term: Term, value: Floats) -> Floats:
        return np.array([self._by_parameter(term, value, at) for at in range(len(self.copula.parameters))])

    def _probability_by_score(self, term: Term, value: Floats) -> tuple[Floats, Floats]:
        """A probability's slope is an h-function."""
        first, second = self.copula.hfunc1(self.u, self.v), self.copula.hfunc2(self.u, self.v)
        ln_first, ln_second = (each.ln_s if term == "log_survival" else each.ln_u for each in (first, second))
        sign = 1 if term == "log_cdf" else -1
        return (
            sign * np.exp(ln_first + self.u.ln_normal_pdf - value),
            sign * np.exp(ln_second + self.v.ln_normal_pdf - value),
        )

    def _differenced(self, term: Term, value: Floats) -> Gradient:
        rows = [self._by_parameter(term, value, at) for at in range(len(self.copula.parameters))]
        if not self.by_score:
            return Gradient(value, np.array(rows), None)
        evaluate, u, v = getattr(self.copula, term), self.u, self.v
        moved = evaluate(u.shifted(_STEP), v), evaluate(u, v.shifted(_STEP))
        return Gradient(value, np.array(rows), ((moved[0] - value) / _STEP, (moved[1] - value) / _STEP))

    def _by_parameter(self, term: Term, value: Floats, index: int) -> Floats:
        moved, step = self._nudged(index)
        return (getattr(moved, term)(self.u, self.v) - value) / step

    def _nudged(self, index: int) -> tuple[C, float]:
        """Return the copula with one parameter moved a little, and by how much."""
        copula = self.copula
        moved, here = list(copula.parameters), copula.parameters[index]
        step = _STEP * max(abs(here), 0.5)
        moved[index] += step if here + step <= copula.bounds[index][1] else -step
        return type(copula)(tuple(moved), copula.rotation), moved[index] - here
