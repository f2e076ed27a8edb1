"""What a fit needs to know about one number of a model."""

from dataclasses import dataclass, replace
from enum import Enum, auto
from math import inf

# How far a parameter with no range of its own may move from where it starts, in dex.
_REACH_DEX = 4.0


class Role(Enum):
    """What a parameter does, so that no code has to tell from its name."""

    DEPENDENCE = auto()
    KNEE = auto()
    DENSITY = auto()
    FAINT_SLOPE = auto()
    SHAPE = auto()
    LUMINOSITY_EVOLUTION = auto()
    DENSITY_EVOLUTION = auto()
    COEFFICIENT = auto()
    """One of a spline's or a polynomial's many, which means nothing alone."""


@dataclass(frozen=True)
class Parameter:
    """Declared by the form or copula that has it. Samples share the parameters that have one `label`."""

    name: str
    role: Role
    bounds: tuple[float, float] = (-inf, inf)
    prior: tuple[float, float] | None = None
    """The mean and standard deviation of a normal prior. None is flat within the bounds."""
    owner: str = ""
    """The band, or the edge of a vine, that it belongs to."""

    @property
    def label(self) -> str:
        """As users write it, such as `fuv.alpha`."""
        return f"{self.owner}.{self.name}" if self.owner else self.name

    def starting_at(self, value: float) -> "Parameter":
        """With finite bounds that hold this value."""
        low, high = (value - _REACH_DEX, value + _REACH_DEX) if self.bounds[1] == inf else self.bounds
        return replace(self, bounds=(min(low, value), max(high, value)))
