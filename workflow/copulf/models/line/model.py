"""A scaling relation: one band as a line in another, with normal scatter."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput
from copulf.core.regions import Region
from copulf.models.factored.factors import Evolution, with_tuples
from copulf.models.factored.model import FactoredModel
from copulf.models.line.line import Line
from copulf.models.line.population import Population
from copulf.models.line.selection import cut_at, for_regression, regression_pair
from copulf.samples.sample import Sample

_COLUMNS = 160


@dataclass(frozen=True)
class RelationModel(FactoredModel):
    """The `model` of a `fit_relation`.

    Attributes
    ----------
    x, y : str
        The bands.
    pivot : float
        The x at which the `normalisation` is the mean y.
    x_range : (float, float)
        The range of the detections. Beyond it the line is extrapolated.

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
    """The range of the tables."""
    population: Population | None = None
    """The distribution of x. Without one, the model is conditional on x."""
    edges: dict[str, float] = field(default_factory=dict)
    """Where a sample with no cuts ended abruptly, which is taken as a cut."""
    evolution: Evolution = field(default_factory=Evolution)

    level = "population_level"

    @property
    def bands(self) -> list[str]:
        return [self.x, self.y]

    @property
    def given(self) -> str | None:
        return None if self.population else self.x

    @property
    def is_absolute(self) -> bool:
        return self.population is not None and self.population.level is not None

    @property
    def pivot(self) -> float:
        return self.line.pivot

    @property
    def factors(self) -> tuple[Population | None, Line]:
        return self.population, self.line

    def with_factors(self, density: Population | None, conditional: Line, evolution: Evolution) -> Self:
        return replace(self, population=density, line=conditional, evolution=evolution)

    @cached_property
    def grid(self) -> tuple[Floats, Floats]:
        assert self.population
        return self.population.grid, np.linspace(*self.y_range, _COLUMNS)

    def check_region(self, region: Region) -> None:
        if self.given and self.x not in region.at:
            raise MissingInput(
                f"This relation is conditional on {self.x}, so it describes only galaxies with a measured {self.x}."
            )

    def blurs(self, region: Region) -> list[str]:
        return [self.y] if self.x in region.at else []

    def denser(self, coefficients: Floats) -> Self:
        if self.population is None:
            return super().denser(coefficients)
        population = replace(self.population, level=self.population.level or 0.0)
        return replace(self, population=population).scaled(coefficients)

    def part_of(self, sample: Sample) -> Sample:
        pair = cut_at(regression_pair(sample, self.x, self.y), self.edges)
        return for_regression(pair, is_conditional=self.population is None)

    @property
    def context(self) -> list[str]:
        cuts = [f"taken as cut at log {band} = {edge:.4g}" for band, edge in self.edges.items()]
        return [f"pivot at log {self.x} = {self.pivot:g}", *super().context, *cuts]

    def mean(self, x: ArrayLike, z: ArrayLike | None = None) -> Floats:
        """The line itself.

        Parameters
        ----------
        x : array_like
            True values, as base-10 logarithms.
        z : array_like, optional
            Redshifts, if it evolves. By default the sample's median.

        Returns
        -------
        ndarray
            The mean, and median, of the true log y at each.
        """
        redshifts = np.asarray(self.z_ref if z is None else z, float)
        line = self.factors_at(redshifts)[1]
        assert line
        return line.at_score(np.asarray(x, float), np.zeros_like(redshifts))

    def __str__(self) -> str:
        return f"{'bent' if self.line.bend_range else 'straight'} relation of {self.y} to {self.x}"

    def to_dict(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("x", "y", "x_range", "y_range", "edges")}
        parts = {"line": asdict(self.line), "population": self.population and asdict(self.population)}
        return {"model": {"kind": "relation"} | own | parts | {"evolution": self.evolution.to_dict()}}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        own = with_tuples(saved["model"])
        population = None
        if kept := own["population"]:
            # Older files have another name for the shape.
            shape = tuple(kept.get("shape") or kept["values"])
            population = Population(tuple(kept["span"]), shape, kept["margin"], kept.get("level"))
        line, evolution = Line(**with_tuples(own["line"])), Evolution.from_dict(own.get("evolution"))
        return cls(
            own["x"], own["y"], line, own["x_range"], own["y_range"], population, own["edges"], evolution
        )
