"""What every copula family offers, and the terms of a likelihood with their derivatives."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self, TypeVar

import numpy as np

from copulf.copulas.ranks import Ranks, ln_sum
from copulf.core.arrays import Floats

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
    """It holds a term and its derivatives at every point."""

    value: Floats
    by_parameter: Floats
    """It has a row for each parameter."""
    by_score: ByScore
    """These are the derivatives by the coordinates of u and of v, where they were asked for."""


class RankGradient(NamedTuple):
    """It holds an h-function, and the derivatives of that rank's coordinate."""

    ranks: Ranks
    by_parameter: Floats
    by_score: ByScore


@dataclass(frozen=True)
class Copula(ABC):
    """This is a family at given parameters. u and v broadcast against each other, and lie strictly inside (0, 1)."""

    parameters: tuple[float, ...]
    rotation: int = 0

    family: ClassVar[str]
    parameter_names: ClassVar[tuple[str, ...]]
    bounds: ClassVar[tuple[tuple[float, float], ...]]
    """A fit searches this closed range of each parameter."""
    rotations: ClassVar[tuple[int, ...]] = (0,)

    @classmethod
    @abstractmethod
    def start(cls, tau: float, rotation: int = 0) -> Self:
        """Return a member with about this Kendall's τ, from which to start a fit."""

    @abstractmethod
    def log_pdf(self, u: Ranks, v: Ranks) -> Floats: ...

    @abstractmethod
    def hfunc1(self, u: Ranks, v: Ranks) -> Ranks:
        """Return Prob(V ≤ v given U = u)."""

    @abstractmethod
    def hinv1(self, u: Ranks, w: Ranks) -> Ranks:
        """Return the v at which hfunc1(u, v) = w."""

    @abstractmethod
    def log_cdf(self, u: Ranks, v: Ranks) -> Floats:
        """Return ln Prob(U ≤ u and V ≤ v)."""

    @property
    @abstractmethod
    def tau(self) -> float:
        """This is Kendall's τ."""

    @property
    def tail_dependence(self) -> tuple[float, float]:
        """These are the coefficients of tail dependence at the faint end and at the bright end."""
        return 0.0, 0.0

    @property
    def transposed(self) -> Self:
        """This is the same copula with its two arguments exchanged."""
        return type(self)(self.parameters, {90: 270, 270: 90}.get(self.rotation, self.rotation))

    def hfunc2(self, u: Ranks, v: Ranks) -> Ranks:
        """Return Prob(U ≤ u given V = v)."""
        return self.transposed.hfunc1(v, u)

    def hinv2(self, w: Ranks, v: Ranks) -> Ranks:
        """Return the u at which hfunc2(u, v) = w."""
        return self.transposed.hinv1(v, w)

    def log_survival(self, u: Ranks, v: Ranks) -> Floats:
        """Return ln Prob(U > u and V > v). A family whose two ends differ overrides this."""
        return self.log_cdf(u.flipped, v.flipped)

    def log_either(self, u: Ranks, v: Ranks) -> Floats:
        """Return ln Prob(U > u or V > v)."""
        ln_total = ln_sum(u.ln_s, v.ln_s)
        ln_both = np.minimum(self.log_survival(u, v), np.minimum(u.ln_s, v.ln_s))
        return np.minimum(ln_total + np.log1p(-np.exp(ln_both - ln_total)), 0)

    def term(self, name: Term, u: Ranks, v: Ranks) -> Floats:
        """Return the logarithm of the density, of one tail of an h-function, or of a corner's probability."""
        if name not in _CONDITIONAL:
            return np.asarray(getattr(self, name)(u, v))
        given_u, below = _CONDITIONAL[name]
        ranks = self.hfunc1(u, v) if given_u else self.hfunc2(u, v)
        return ranks.ln_u if below else ranks.ln_s

    def slopes(self, term: Term, u: Ranks, v: Ranks, by_score: bool = False) -> Gradient:
        """Return a term, such as "log_pdf", with its derivatives by the parameters and, if asked, the scores."""
        return self.at(u, v, by_score).gradient(term)

    def at(self, u: Ranks, v: Ranks, by_score: bool = False) -> "Terms[Any]":
        """Prepare several terms at the same points. A family overrides this where it has closed forms."""
        return Terms(self, u, v, by_score)

    @classmethod
    def nearest(cls, values: Iterable[float], rotation: int = 0) -> Self:
        """Return the member closest to these parameters that lies within the bounds."""
        pairs = zip(values, cls.bounds, strict=True)
        return cls(tuple(float(min(max(value, low), high)) for value, (low, high) in pairs), rotation)

    def with_parameters(self, values: Iterable[float]) -> Self:
        return type(self)(tuple(map(float, values)), self.rotation)

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Ranks, Ranks]:
        u, w = (Ranks(score=scores) for scores in rng.standard_normal((2, n)))
        return u, self.hinv1(u, w)

    def to_dict(self) -> dict[str, Any]:
        parameters = dict(zip(self.parameter_names, self.parameters, strict=True))
        return {"family": self.family, "rotation": self.rotation, "parameters": parameters}


class Terms(Generic[C]):
    """The terms at some points share their work here. By default derivatives are differences, good to 1e-6."""

    def __init__(self, copula: C, u: Ranks, v: Ranks, by_score: bool):
        self.copula, self.u, self.v, self.by_score = copula, u, v, by_score

    def gradient(self, term: Term) -> Gradient:
        if term == "log_pdf":
            return self.density()
        if term in _CONDITIONAL:
            given_u, below = _CONDITIONAL[term]
            ranks, by_parameter, by_score = self.hfunc(given_u)
            value = ranks.ln_u if below else ranks.ln_s
            factor = np.exp(ranks.ln_du - value) if below else -np.exp(ranks.ln_du - value)
            return Gradient(
                value, factor * by_parameter, by_score and (factor * by_score[0], factor * by_score[1])
            )
        value = self.copula.term(term, self.u, self.v)
        by_score = self._corner_by_score(term, value) if self.by_score else None
        return Gradient(value, self._by_parameters(term, value), by_score)

    def density(self) -> Gradient:
        value = self.copula.log_pdf(self.u, self.v)
        return Gradient(value, *self._differences("log_pdf", value))

    def hfunc(self, given_u: bool) -> RankGradient:
        ranks = (self.copula.hfunc1 if given_u else self.copula.hfunc2)(self.u, self.v)
        ranks.ln_scale = ranks.ln_u
        return RankGradient(ranks, *self._differences("log_hfunc1" if given_u else "log_hfunc2", ranks.ln_u))

    def _corner_by_score(self, term: Term, value: Floats) -> tuple[Floats, Floats]:
        """A probability's slope is an h-function."""
        hfuncs = self.copula.hfunc1(self.u, self.v), self.copula.hfunc2(self.u, self.v)
        first, second = (each.ln_s if term == "log_survival" else each.ln_u for each in hfuncs)
        sign = 1 if term == "log_cdf" else -1
        return sign * np.exp(first + self.u.ln_du - value), sign * np.exp(second + self.v.ln_du - value)

    def _differences(self, term: Term, value: Floats) -> tuple[Floats, ByScore]:
        by_parameter, u, v = self._by_parameters(term, value), self.u, self.v
        if not self.by_score:
            return by_parameter, None
        by_u = (self.copula.term(term, u.shifted(_STEP), v) - value) * (u.score_rate / _STEP)
        by_v = (self.copula.term(term, u, v.shifted(_STEP)) - value) * (v.score_rate / _STEP)
        return by_parameter, (by_u, by_v)

    def _by_parameters(self, term: Term, value: Floats, first: int = 0) -> Floats:
        nudged = map(self._nudged, range(first, len(self.copula.parameters)))
        return np.array([(moved.term(term, self.u, self.v) - value) / step for moved, step in nudged])

    def _nudged(self, index: int) -> tuple[C, float]:
        """Return the copula with one parameter moved a little, and by how much."""
        moved, here = list(self.copula.parameters), self.copula.parameters[index]
        step = _STEP * max(abs(here), 0.5)
        moved[index] += step if here + step <= self.copula.bounds[index][1] else -step
        return self.copula.with_parameters(moved), moved[index] - here
