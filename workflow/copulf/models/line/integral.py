"""The probability of a region under a scaling relation."""

from typing import TYPE_CHECKING

import numpy as np

from copulf.core.arrays import Floats, ln_sum_and_shares, log1mexp
from copulf.core.errors import MissingInput
from copulf.core.regions import Region
from copulf.fitting.model import Integral
from copulf.models.function.companion import Side
from copulf.models.function.integral import side_of
from copulf.models.function.tail import Tail

if TYPE_CHECKING:
    from copulf.models.line.model import RelationModel

_COLUMNS = 160


def y_part(model: "RelationModel", region: Region) -> tuple[Side | None, Floats]:
    if model.y not in region.edges:
        return None, np.zeros(len(region.z))
    return side_of(region, model.y), region.edges[model.y]


def x_part(model: "RelationModel", region: Region) -> tuple[int, Floats]:
    """A sign, and the value that sign × x is above."""
    if model.x in region.below and model.x not in region.above:
        return -1, -region.below[model.x]
    return 1, region.above.get(model.x, np.full(len(region.z), -np.inf))


def tail_of(model: "RelationModel", sign: int, side: Side | None) -> Tail:
    """Over sign × x, so that one kind of table serves for cuts and for upper limits."""
    if (population := model.population) is None:
        raise MissingInput(
            f"This relation is conditional on {model.x}, so it describes only galaxies with a measured {model.x}."
        )
    edges = np.sort(sign * population.grid)
    middles = sign * (edges[1:] + edges[:-1]) / 2
    terms = population.terms(middles)
    ln_phi, by_population = population.ln_density(terms)[:, None], population.gradient(terms)[..., None]
    y = np.linspace(*model.y_range, _COLUMNS if side else 2)
    ln_chance, by_line = _chance(model, side, middles[:, None], y)
    return Tail(edges[:-1], y, ln_phi + ln_chance, [*by_line, *by_population])


def _chance(
    model: "RelationModel", side: Side | None, x: Floats, y: Floats, error: Floats | float = 0.0
) -> tuple[Floats, list[Floats]]:
    if side:
        return model.line.ln_probability(side, x, y, error)
    return np.zeros_like(y), [np.zeros_like(y)] * len(model.line.values)


def either_parts(model: "RelationModel", region: Region) -> tuple[Region, Region] | None:
    """Above in x; or else below in x and above in y."""
    if not region.either or len(region.above) < 2:
        return None
    x, y = ({band: region.above[band]} for band in (model.x, model.y))
    return Region(region.z, above=x), Region(region.z, below=x, above=y)


class AtX(Integral):
    def __init__(self, model: "RelationModel", region: Region):
        self._x, (self._side, self._y) = region.at[model.x], y_part(model, region)
        self._error = region.blur.get(model.y, 0.0)
        self._terms = model.population.terms(self._x) if model.population else np.empty(0)

    def value(self, model: "RelationModel") -> Floats:
        value = _chance(model, self._side, self._x, self._y, self._error)[0]
        return value + model.population.ln_density(self._terms) if model.population else value

    def gradient(self, model: "RelationModel") -> tuple[Floats, Floats]:
        value, by_line = _chance(model, self._side, self._x, self._y, self._error)
        if not (population := model.population):
            return value, np.array(by_line)
        return value + population.ln_density(self._terms), np.vstack(
            [*by_line, population.gradient(self._terms)]
        )


class OverX(Integral):
    """x is above a value, below one, between two, or free."""

    def __init__(self, model: "RelationModel", region: Region):
        self._region = region

    def value(self, model: "RelationModel") -> Floats:
        return _summed(model, self._region, slice(1))[0]

    def gradient(self, model: "RelationModel") -> tuple[Floats, Floats]:
        rows = _summed(model, self._region, slice(None))
        return rows[0], rows[1:]


def _summed(model: "RelationModel", region: Region, rows: slice) -> Floats:
    """These rows of (the logarithm, its derivatives)."""
    if parts := either_parts(model, region):
        both = np.array([_summed(model, part, rows) for part in parts])
        value, shares = ln_sum_and_shares(both[:, 0])
        return np.vstack([value, (both[:, 1:] * shares[:, None]).sum(axis=0)])
    (sign, start), (side, y) = x_part(model, region), y_part(model, region)
    tail = model.tail(sign, side)
    found = tail.at(start, y, rows)[0]
    if sign > 0 and model.x in region.below:
        excess = tail.at(region.below[model.x], y, rows)[0] - found
        ln_inside = log1mexp(np.minimum(excess[0], -1e-12))
        return found + np.vstack([ln_inside, -excess[1:] * np.exp(excess[0] - ln_inside)])
    return found
