"""What the likelihood, the optimiser and the mocks ask of a model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from copulf.arrays import Floats
from copulf.models.parameter import Parameter
from copulf.samples.events import Region
from copulf.samples.sample import Sample


class Integral(Protocol):
    """A model's probability in one region. It serves every model of the same `layout`, and may keep work."""

    needs_nodes: bool = False
    """Whether it is a numerical sum, whose accuracy a fit must check."""

    def value(self, model: Any, /) -> Floats:
        """Its logarithm for each galaxy."""

    def gradient(self, model: Any, /) -> tuple[Floats, Floats]:
        """That, and its derivatives: one row for each of the model's parameters."""


@dataclass(frozen=True)
class Clearance:
    """How near each of a model's floors has come to the faintest galaxy, which would then be impossible."""

    ln_below: Floats
    """ln of the share of all galaxies that are fainter than the sample's faintest."""
    gradient: Floats
    """By the model's parameters, in rows."""
    is_wall: list[bool]
    """False for a function that holds under n0 galaxies, which has no floor however uncertain its faint end."""
    galaxies: list[str]


class Model(Protocol):
    """A distribution of galaxies' true values, at some values of its parameters. It never changes.

    A subclass inherits the methods that have a body here.
    """

    @property
    def bands(self) -> Sequence[str]: ...

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """Those that a fit may move, each with finite bounds."""

    @property
    def values(self) -> Floats:
        """Of the `parameters`, in order."""

    def with_values(self, values: Floats) -> Self: ...

    def integral(self, region: Region, nodes: int) -> Integral:
        """`nodes` is for each band that has to be summed over numerically."""

    def draw_from(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        """Every band of one galaxy in each of these regions. −∞ is too faint ever to be detected."""

    @property
    def layout(self) -> Hashable:
        """Models with equal layouts can share their integrals."""
        return type(self)

    @property
    def response(self) -> Floats:
        """How each of `values` (rows) follows each argument of `with_values`, if a constraint adjusts them."""
        return np.eye(len(self.values))

    @property
    def implied(self) -> dict[str, float]:
        """Numbers that follow from the parameters, and are saved with their errors."""
        return {}

    @property
    def context(self) -> list[str]:
        """What has to be quoted beside the parameters."""
        return []

    def part_of(self, sample: Sample) -> Sample:
        """The galaxies and bands of a sample that it describes."""
        return sample

    def blurs(self, region: Region) -> Sequence[str]:
        """The bands whose normal errors its integral over this region folds in exactly, so that they need no nodes."""
        return ()

    def clearance(self, sample: Sample) -> Clearance | None:
        """None unless the parameters move a floor."""
        return None

    def to_dict(self) -> dict[str, Any]:
        """What a saved fit holds of the model."""
        return {}
