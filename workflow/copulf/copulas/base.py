"""What the likelihood needs of a copula."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from copulf.arrays import Floats
from copulf.copulas.ranks import Ranks

Term = Literal["log_pdf", "log_hfunc1", "log_hfunc2", "log_cdf", "log_survival", "log_either"]

_STEP = 1e-5


class Slopes(NamedTuple):
    """A term and its derivatives at every point."""

    value: Floats
    by_parameter: Floats
    """One row for each parameter."""
    by_score: tuple[Floats, Floats] | None
    """With respect to the normal scores of u and of v, where they were asked for."""


@dataclass(frozen=True)
class Copula(ABC):
    """A family at given parameters. u and v broadcast against each other, and lie strictly inside (0, 1)."""

    parameters: tuple[float, ...]
    rotation: int = 0

    family: ClassVar[str]
    parameter_names: ClassVar[tuple[str, ...]]
    bounds: ClassVar[tuple[tuple[float, float], ...]]
    """The closed range that a fit searches, for each parameter."""

    @classmethod
    @abstractmethod
    def starts(cls, tau: float, rotation: int = 0) -> list[Self]:
        """Members with about this Kendall's τ, from which to start a fit."""

    @abstractmethod
    def log_pdf(self, u: Ranks, v: Ranks) -> Floats: ...

    @abstractmethod
    def hfunc1(self, u: Ranks, v: Ranks) -> Ranks:
        """Prob(V ≤ v given U = u)."""

    @abstractmethod
    def hfunc2(self, u: Ranks, v: Ranks) -> Ranks:
        """Prob(U ≤ u given V = v)."""

    @abstractmethod
    def hinv1(self, u: Ranks, w: Ranks) -> Ranks:
        """The v at which hfunc1(u, v) = w."""

    @abstractmethod
    def hinv2(self, w: Ranks, v: Ranks) -> Ranks:
        """The u at which hfunc2(u, v) = w."""

    @abstractmethod
    def log_cdf(self, u: Ranks, v: Ranks) -> Floats:
        """ln Prob(U ≤ u and V ≤ v)."""

    @abstractmethod
    def log_survival(self, u: Ranks, v: Ranks) -> Floats:
        """ln Prob(U > u and V > v)."""

    @abstractmethod
    def log_either(self, u: Ranks, v: Ranks) -> Floats:
        """ln Prob(U > u or V > v)."""

    @property
    @abstractmethod
    def tau(self) -> float:
        """Kendall's τ."""

    @property
    @abstractmethod
    def tail_dependence(self) -> tuple[float, float]:
        """At the faint end, and at the bright end."""

    def log_hfunc1(self, u: Ranks, v: Ranks) -> Floats:
        return self.hfunc1(u, v).ln_u

    def log_hfunc2(self, u: Ranks, v: Ranks) -> Floats:
        return self.hfunc2(u, v).ln_u

    def with_parameters(self, values: Iterable[float]) -> Self:
        return replace(self, parameters=tuple(map(float, values)))

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Ranks, Ranks]:
        u, w = (Ranks(score=scores) for scores in rng.standard_normal((2, n)))
        return u, self.hinv1(u, w)

    def to_dict(self) -> dict[str, Any]:
        parameters = dict(zip(self.parameter_names, self.parameters, strict=True))
        return {"family": self.family, "rotation": self.rotation, "parameters": parameters}

    def slopes(self, term: Term, u: Ranks, v: Ranks, by_score: bool = False) -> Slopes:
        """By central differences; a family overrides this where it has closed forms."""
        evaluate = getattr(self, term)
        value = evaluate(u, v)
        by_parameter = np.empty((len(self.parameters), *value.shape))
        for index, (low, high) in enumerate(self.bounds):
            centre = self.parameters[index]
            step = _STEP * max(abs(centre), 0.1)
            below, above = list(self.parameters), list(self.parameters)
            below[index], above[index] = max(centre - step, low), min(centre + step, high)
            ends = [getattr(self.with_parameters(values), term)(u, v) for values in (below, above)]
            by_parameter[index] = (ends[1] - ends[0]) / (above[index] - below[index])
        if not by_score:
            return Slopes(value, by_parameter, None)
        along_u = evaluate(Ranks(score=u.score + _STEP), v) - evaluate(Ranks(score=u.score - _STEP), v)
        along_v = evaluate(u, Ranks(score=v.score + _STEP)) - evaluate(u, Ranks(score=v.score - _STEP))
        return Slopes(value, by_parameter, (along_u / (2 * _STEP), along_v / (2 * _STEP)))
