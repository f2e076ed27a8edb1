"""The probability of a region under one band's function, alone or with a companion band."""

from typing import TYPE_CHECKING

import numpy as np

from copulf.arrays import Floats, Ints
from copulf.errors import MissingInput
from copulf.models.companion import Side
from copulf.models.model import Integral
from copulf.samples.events import Region

if TYPE_CHECKING:
    from copulf.models.function_model import FunctionModel

_STEP_DEX = 0.02
_MOST_COLUMNS = 128
# How far a table reaches past the sample's own range. Below it, cuts count as if they were at its edge.
_MARGIN_DEX, _BRIGHT_MARGIN_DEX = 0.5, 1.5


class Tail:
    """φ(x) × Prob(the companion is at, or above, y given x), integrated above x and tabulated over x and y."""

    def __init__(self, model: "FunctionModel", side: Side):
        companion = model.companion
        assert companion
        (low, high), (first, last) = companion.x_range, companion.y_range
        self.x = np.arange(low - _MARGIN_DEX, high + _BRIGHT_MARGIN_DEX, _STEP_DEX)
        columns = min(int((last - first + 2 * _MARGIN_DEX) / _STEP_DEX), _MOST_COLUMNS)
        self.y = np.linspace(first - _MARGIN_DEX, last + _MARGIN_DEX, columns)
        middles = self.x[:, None] + _STEP_DEX / 2
        ln_chance, by_companion, _ = companion.ln_probability(side, middles, self.y)
        by_form = model.marginal.form.ln_phi_gradient(middles) + np.zeros_like(ln_chance)
        cells = np.exp(np.maximum(model.marginal.form.ln_phi(middles) + ln_chance, -600)) * _STEP_DEX
        weighted = np.concatenate([np.ones_like(cells)[None], by_form, by_companion]) * cells
        sums = np.cumsum(weighted[:, ::-1], axis=1)[:, ::-1]
        self.ln_above = np.log(sums[0])
        self._table = np.concatenate([self.ln_above[None], sums[1:] / sums[0]]).reshape(len(sums), -1)

    def at(self, x: Floats, y: Floats, rows: slice) -> tuple[Floats, Floats]:
        """These rows of (the logarithm, its derivatives by the form, by the companion); and its derivative by x."""
        (i, along), (j, across) = cell_of(x, self.x), cell_of(y, self.y)
        table, corner = self._table[rows], i * len(self.y) + j
        lower, upper = (
            table.take(at, axis=1) * (1 - across) + table.take(at + 1, axis=1) * across
            for at in (corner, corner + len(self.y))
        )
        return lower + along * (upper - lower), (upper[0] - lower[0]) / _STEP_DEX * (
            (along > 0) & (along < 1)
        )


def cell_of(values: Floats, grid: Floats) -> tuple[Ints, Floats]:
    """Each value's cell of an even grid, and how far through it the value lies."""
    position = np.clip((values - grid[0]) / (grid[1] - grid[0]), 0, len(grid) - 1)
    cell = np.minimum(position.astype(np.intp), len(grid) - 2)
    return cell, position - cell


def side_of(region: Region, band: str) -> Side:
    return "at" if band in region.at else "below" if band in region.below else "above"


class FunctionIntegral(Integral):
    def __init__(self, model: "FunctionModel", region: Region):
        if (
            model.band in region.below
            or model.band not in region.edges
            or (region.either and len(region.above) > 1)
        ):
            raise MissingInput(
                f"The function of {model.band} describes only galaxies that this band selects."
            )
        self._x, self._z, self._is_density = region.edges[model.band], region.z, model.band in region.at
        other = next(iter(region.edges.keys() - {model.band}), None)
        self._other = None if other is None else (side_of(region, other), region.edges[other])

    def value(self, model: "FunctionModel") -> Floats:
        x = model.at_reference(self._x, self._z)
        if self._other and not self._is_density:
            return model.tail(self._other[0]).at(x, self._other[1], slice(1))[0][0]
        form = model.marginal.form
        value = form.ln_phi(x) if self._is_density else form.ln_cumulative(x)
        if self._other and model.companion:
            return value + model.companion.ln_probability(self._other[0], x, self._other[1])[0]
        return value

    def gradient(self, model: "FunctionModel") -> tuple[Floats, Floats]:
        x, form = model.at_reference(self._x, self._z), model.marginal.form
        count = len(form.declared)
        by_companion = np.zeros((len(model.companion.values) if model.companion else 0, len(x)))
        if self._other and not self._is_density:
            rows, by_x = model.tail(self._other[0]).at(x, self._other[1], slice(None))
            value, by_form, by_companion = rows[0], rows[1 : 1 + count], rows[1 + count :]
        else:
            value = form.ln_phi(x) if self._is_density else form.ln_cumulative(x)
            by_form = form.ln_phi_gradient(x) if self._is_density else form.ln_cumulative_gradient(x)
            by_x = -by_form[form.knees].sum(axis=0)
            if self._other and model.companion:
                ln_chance, by_companion, chance_by_x = model.companion.ln_probability(
                    self._other[0], x, self._other[1]
                )
                value, by_x = value + ln_chance, by_x + chance_by_x
        by_declared = dict(zip(form.values, by_form, strict=True)) | {
            "q": -by_x * model.marginal.dex(self._z)
        }
        return value, np.array(
            [*(sign * by_declared[name] for name, sign in model.signs.items()), *by_companion]
        )
