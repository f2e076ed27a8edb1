"""The probability of a region under one band's function, alone or with a companion band."""

from typing import TYPE_CHECKING

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput
from copulf.core.regions import Region
from copulf.fitting.model import Integral
from copulf.models.function.companion import Side
from copulf.models.function.tail import Tail

if TYPE_CHECKING:
    from copulf.models.function.model import FunctionModel

_STEP_DEX = 0.02
_MOST_COLUMNS = 128
# How far a table reaches past the sample's own range. Below it, cuts count as if they were at its edge.
_MARGIN_DEX, _BRIGHT_MARGIN_DEX = 0.5, 1.5


def tail_of(model: "FunctionModel", side: Side) -> Tail:
    """Of φ(x) × Prob(the companion is on this side of y, given x), by the form's and the companion's parameters."""
    companion = model.companion
    assert companion
    (low, high), (first, last), form = companion.x_range, companion.y_range, model.marginal.form
    x = np.arange(low - _MARGIN_DEX, high + _BRIGHT_MARGIN_DEX, _STEP_DEX)
    columns = min(int((last - first + 2 * _MARGIN_DEX) / _STEP_DEX), _MOST_COLUMNS)
    y = np.linspace(first - _MARGIN_DEX, last + _MARGIN_DEX, columns)
    middles = x[:, None] + _STEP_DEX / 2
    ln_chance, by_companion, _ = companion.ln_probability(side, middles, y)
    return Tail(x, y, form.ln_phi(middles) + ln_chance, [*form.ln_phi_gradient(middles), *by_companion])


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
