"""A scaling relation: one band as a line in another, with normal scatter."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.parameter import Parameter
from copulf.core.regions import Region
from copulf.fitting.model import Integral, Model
from copulf.models.function.companion import Side
from copulf.models.function.tail import Tail
from copulf.models.line.integral import AtX, OverX, either_parts, tail_of, x_part, y_part
from copulf.models.line.line import Line
from copulf.models.line.population import Population
from copulf.models.line.selection import cut_at, for_regression, pair_of
from copulf.samples.sample import Sample


@dataclass(frozen=True)
class RelationModel(Model):
    """The `model` of a `fit_relation`.

    Attributes
    ----------
    x, y : str
        The bands.
    pivot : float
        The x at which the `normalisation` is the mean y.
    x_range : (float, float)
        Of the detections. Beyond it the line is extrapolated.

    Examples
    --------
    >>> from copulf.models.line.line import Line
    >>> from copulf.models.line.model import RelationModel
    >>> model = RelationModel("mstar", "hi", Line(10.0, (0.5, 9.4, 0.3)), (9.0, 11.0), (7.0, 11.0))
    >>> model.mean([10.0, 11.0]).tolist()
    [9.4, 9.9]
    """

    x: str
    y: str
    line: Line
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    """Of the tables. Edges beyond it count as if they were at its ends."""
    population: Population | None = None
    """Of x. Without one, the model is conditional on x."""
    edges: dict[str, float] = field(default_factory=dict)
    """Where a sample with no cuts ended abruptly, which is taken as a cut."""
    _tails: dict[tuple[int, Side | None], Tail] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    @property
    def bands(self) -> list[str]:
        return [self.x, self.y]

    @property
    def pivot(self) -> float:
        return self.line.pivot

    def part_of(self, sample: Sample) -> Sample:
        return for_regression(
            cut_at(pair_of(sample, self.x, self.y), self.edges), is_conditional=self.population is None
        )

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.line.parameters, *(self.population.parameters if self.population else ()))

    @property
    def values(self) -> Floats:
        return np.array([*self.line.values, *(self.population.values if self.population else ())])

    def with_values(self, values: Floats) -> Self:
        numbers, count = tuple(map(float, values)), len(self.line.values)
        population = self.population and replace(self.population, values=numbers[count:])
        return replace(self, line=replace(self.line, values=numbers[:count]), population=population)

    @property
    def context(self) -> list[str]:
        cuts = [f"taken as cut at log {band} = {edge:.4g}" for band, edge in self.edges.items()]
        return [f"pivot at log {self.x} = {self.pivot:g}", *cuts]

    def mean(self, x: ArrayLike) -> Floats:
        """The line itself.

        Parameters
        ----------
        x : array_like
            True values, as base-10 logarithms.

        Returns
        -------
        ndarray
            The mean, and median, of the true log y at each.
        """
        return self.line.mean(np.asarray(x, float))

    def tail(self, sign: int, side: Side | None) -> Tail:
        if (sign, side) not in self._tails:
            self._tails[sign, side] = tail_of(self, sign, side)
        return self._tails[sign, side]

    def blurs(self, region: Region) -> list[str]:
        return [self.y] if self.x in region.at else []

    def integral(self, region: Region, nodes: int) -> Integral:
        return AtX(self, region) if self.x in region.at else OverX(self, region)

    def draw_from(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        if parts := either_parts(self, region):
            share = np.exp(OverX(self, parts[0]).value(self) - OverX(self, region).value(self))
            is_first, (first, second) = (
                rng.random(len(share)) < share,
                (self.draw_from(part, rng) for part in parts),
            )
            return {band: np.where(is_first, first[band], second[band]) for band in self.bands}
        side, y = y_part(self, region)
        if (x := region.at.get(self.x)) is None:
            sign, start = x_part(self, region)
            tail = self.tail(sign, side)
            inside = np.exp(OverX(self, region).value(self) - tail.at(start, y, slice(1))[0][0])
            falls = -np.log1p(-inside * rng.random(len(y)))
            x = np.minimum(
                sign * np.maximum(tail.beyond(start, y, falls, rng), start), region.below.get(self.x, np.inf)
            )
        return {self.x: x, self.y: self.line.draw(side, x, y, rng)}

    def __str__(self) -> str:
        return f"{'bent' if self.line.bend_range else 'straight'} relation of {self.y} to {self.x}"

    def to_dict(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("x", "y", "x_range", "y_range", "edges")}
        parts = {"line": asdict(self.line), "population": self.population and asdict(self.population)}
        return {"model": {"kind": "relation"} | own | parts}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        own = _with_tuples(saved["model"])
        line, population = Line(**_with_tuples(own["line"])), own["population"]
        population = population and Population(**_with_tuples(population))
        return cls(own["x"], own["y"], line, own["x_range"], own["y_range"], population, own["edges"])


def _with_tuples(saved: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in saved.items()}
