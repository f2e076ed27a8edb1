"""The two factors of n(x, y) = φ(x) p(y | x), and how their parameters follow the redshift."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.parameter import Parameter, Role

Side = Literal["at", "below", "above"]

KNEE, LEVEL = "log_l_star", "log_phi_star"
# A term in the first knee moves every knee, and one in the first density every density. Their names are q and p.
_SHARED_TERMS = {Role.KNEE: ("q", Role.LUMINOSITY_EVOLUTION), Role.DENSITY: ("p", Role.DENSITY_EVOLUTION)}
# The first is the largest coefficient of log(1 + z), and each higher power may have so many times more.
_STEEPEST, _STEEPER_A_POWER = 15.0, 6.0


class Factor(Protocol):
    """Some named numbers. Each may be an array with one value for each galaxy, if it evolves."""

    @property
    def parameters(self) -> Sequence[Parameter]: ...

    @property
    def values(self) -> tuple[float, ...]: ...

    def with_values(self, values: Sequence[Any], z: Floats | None = None) -> Self:
        """Return it with these values. The redshifts matter only to a factor that has its own law of evolution."""


class Density(Factor, Protocol):
    """φ(x), per dex."""

    def terms(self, x: Floats) -> Floats:
        """Return all that the other methods need of x, so that it is worked out only once."""

    def ln_density(self, terms: Floats) -> Floats: ...

    def gradient(self, terms: Floats) -> Floats:
        """Return the derivatives of ln φ, with a row for each parameter."""


class Conditional(Factor, Protocol):
    """p(y | x), per dex."""

    def ln_probability(self, side: Side, x: Floats, y: Floats, /) -> tuple[Floats, Sequence[Floats]]:
        """Return ln p of lying on this side of y, and its derivative by each parameter."""

    def at_score(self, x: Floats, score: Floats) -> Floats:
        """Return the y that has this normal score."""


class Term(NamedTuple):
    """One power of log(1 + z) in the polynomial that a parameter follows."""

    of: str
    """The parameter's label."""
    power: int

    @property
    def is_shared(self) -> bool:
        return self.of in (KNEE, LEVEL)

    def parameter(self, of: Parameter) -> Parameter:
        """Name its coefficient, as in `q`, `p2`, `slope_z` or `slope_z2`."""
        name, role = f"{of.name}_z", Role.COEFFICIENT if of.role is Role.COEFFICIENT else Role.SHAPE
        if self.is_shared:
            name, role = _SHARED_TERMS[of.role]
        reach = _STEEPEST * _STEEPER_A_POWER ** (self.power - 1) * (of.prior[1] if of.prior else 1)
        return Parameter(name + str(self.power) * (self.power > 1), role, (-reach, reach), owner=of.owner)


@dataclass(frozen=True)
class Evolution:
    """θ(z) = θ + Σₖ cₖ ζᵏ, where ζ = log((1 + z) / (1 + z_ref)). So L* ∝ (1 + z)^q has c₁ = q."""

    z_ref: float = 0.0
    coefficients: Mapping[Term, float] = field(default_factory=dict)
    step: float = 0.01
    """A shape that evolves is tabulated at steps of so many dex in 1 + z."""
    counted_degree: int = field(default=0, compare=False)
    """The degree of the polynomial in the density that the counts are to set."""

    def dex(self, z: ArrayLike) -> Floats:
        """Return ζ."""
        return np.log10(np.add(1, z) / (1 + self.z_ref))

    def change(self, label: str | None, z: ArrayLike) -> Floats | float:
        """Return θ(z) − θ for one parameter."""
        own = [(term.power, value) for term, value in self.coefficients.items() if term.of == label]
        return sum((value * self.dex(z) ** power for power, value in own), 0.0)

    def to_dict(self) -> dict[str, Any]:
        terms = [[*term, value] for term, value in self.coefficients.items()]
        return {"z_ref": self.z_ref, "terms": terms, "step": self.step}

    @classmethod
    def from_dict(cls, saved: dict[str, Any] | None) -> Self:
        if not saved:
            return cls()
        if "terms" not in saved:
            # Older files have only q.
            return cls(saved["z_ref"], {Term(KNEE, 1): saved["q"]})
        return cls(
            saved["z_ref"], {Term(of, power): value for of, power, value in saved["terms"]}, saved["step"]
        )


def with_tuples(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Turn the lists of a saved factor back into tuples."""
    return {key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()}
