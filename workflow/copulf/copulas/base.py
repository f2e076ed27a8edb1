"""What the likelihood needs of a copula."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from copulf.copulas.logarithms import ln_sum
from copulf.copulas.ranks import Ranks
from copulf.copulas.terms import Gradient, Term, Terms
from copulf.core.arrays import Floats
from copulf.core.parameter import Parameter, Role


@dataclass(frozen=True)
class Copula(ABC):
    """A family at given parameters. u and v broadcast against each other, and lie strictly inside (0, 1)."""

    parameters: tuple[float, ...]
    rotation: int = 0

    family: ClassVar[str]
    parameter_names: ClassVar[tuple[str, ...]]
    bounds: ClassVar[tuple[tuple[float, float], ...]]
    """A fit searches this closed range of each parameter."""
    rotations: ClassVar[tuple[int, ...]] = (0,)

    @classmethod
    def declared(cls, owner: str = "") -> list[Parameter]:
        ranges = zip(cls.parameter_names, cls.bounds, strict=True)
        return [Parameter(name, Role.DEPENDENCE, bounds, owner=owner) for name, bounds in ranges]

    @classmethod
    @abstractmethod
    def starts(cls, tau: float, rotation: int = 0) -> list[Self]:
        """Return members with about this Kendall's τ, from which to start a fit."""

    @abstractmethod
    def log_pdf(self, u: Ranks, v: Ranks) -> Floats: ...

    @abstractmethod
    def hfunc1(self, u: Ranks, v: Ranks) -> Ranks:
        """Return Prob(V ≤ v given U = u)."""

    @abstractmethod
    def hfunc2(self, u: Ranks, v: Ranks) -> Ranks:
        """Return Prob(U ≤ u given V = v)."""

    @abstractmethod
    def hinv1(self, u: Ranks, w: Ranks) -> Ranks:
        """Return the v at which hfunc1(u, v) = w."""

    @abstractmethod
    def hinv2(self, w: Ranks, v: Ranks) -> Ranks:
        """Return the u at which hfunc2(u, v) = w."""

    @abstractmethod
    def log_cdf(self, u: Ranks, v: Ranks) -> Floats:
        """Return ln Prob(U ≤ u and V ≤ v)."""

    @abstractmethod
    def log_survival(self, u: Ranks, v: Ranks) -> Floats:
        """Return ln Prob(U > u and V > v)."""

    @property
    @abstractmethod
    def tau(self) -> float:
        """This is Kendall's τ."""

    @property
    @abstractmethod
    def tail_dependence(self) -> tuple[float, float]:
        """These are the coefficients of tail dependence at the faint end and at the bright end."""

    def log_either(self, u: Ranks, v: Ranks) -> Floats:
        """Return ln Prob(U > u or V > v)."""
        ln_total = ln_sum(u.ln_s, v.ln_s)
        ln_both = np.minimum(self.log_survival(u, v), np.minimum(u.ln_s, v.ln_s))
        return np.minimum(ln_total + np.log1p(-np.exp(ln_both - ln_total)), 0)

    @classmethod
    def nearest(cls, values: Iterable[float], rotation: int = 0) -> Self:
        """Return the member closest to these parameters that lies within the bounds."""
        pairs = zip(values, cls.bounds, strict=True)
        return cls(tuple(float(min(max(value, low), high)) for value, (low, high) in pairs), rotation)

    def log_hfunc1(self, u: Ranks, v: Ranks) -> Floats:
        return self.hfunc1(u, v).ln_u

    def log_hfunc2(self, u: Ranks, v: Ranks) -> Floats:
        return self.hfunc2(u, v).ln_u

    def log_above1(self, u: Ranks, v: Ranks) -> Floats:
        """Return ln Prob(V > v given U = u)."""
        return self.hfunc1(u, v).ln_s

    def log_above2(self, u: Ranks, v: Ranks) -> Floats:
        """Return ln Prob(U > u given V = v)."""
        return self.hfunc2(u, v).ln_s

    def with_parameters(self, values: Iterable[float]) -> Self:
        return replace(self, parameters=tuple(map(float, values)))

    def simulate(self, n: int, rng: np.random.Generator) -> tuple[Ranks, Ranks]:
        u, w = (Ranks(score=scores) for scores in rng.standard_normal((2, n)))
        return u, self.hinv1(u, w)

    def to_dict(self) -> dict[str, Any]:
        parameters = dict(zip(self.parameter_names, self.parameters, strict=True))
        return {"family": self.family, "rotation": self.rotation, "parameters": parameters}

    def at(self, u: Ranks, v: Ranks, by_score: bool = False) -> Terms[Any]:
        """Prepare several terms at the same points. A family overrides this where it has closed forms."""
        return Terms(self, u, v, by_score)

    def slopes(self, term: Term, u: Ranks, v: Ranks, by_score: bool = False) -> Gradient:
        """Return a term, such as "log_pdf", with its derivatives by the parameters and, if asked, the scores."""
        return self.at(u, v, by_score).gradient(term)
