"""The number density of a `FactoredModel` in any region.

A region is a sum and difference of corners, each of which has at most one edge in x and one in y. A corner at one x
needs no integral. Any other is read from a table of sums over x.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from copulf.core.arrays import LN10, Floats, Ints, ln_sum_and_shares
from copulf.core.regions import Columns, Region
from copulf.fitting.model import Integral
from copulf.models.factored.factors import Side

if TYPE_CHECKING:
    from copulf.models.factored.model import FactoredModel

# A difference of corners that is a smaller share of them than this is lost in rounding.
_LEAST_SHARE = 1e-15


def integral_over(model: "FactoredModel", region: Region) -> Integral:
    corners = []
    for part in region.disjoint_parts():
        model.check_region(part)
        corners += list(_corners(part))
    kind = _AtX if model.bands[0] in region.at else _OverX if region.edges else _Whole
    integrals = [kind(model, corner) for _, corner in corners]
    return integrals[0] if len(corners) == 1 else _Sum([sign for sign, _ in corners], integrals)


def _corners(region: Region, sign: int = 1) -> Iterator[tuple[int, Region]]:
    """Write "between a and b" as "above a" less "above b", in each band."""
    band = next((band for band in region.above if band in region.below), None)
    if band is None:
        yield sign, region
        return
    whole = replace(region, below=without(region.below, band))
    end = np.maximum(region.below[band], region.above[band])
    yield from _corners(whole, sign)
    yield from _corners(replace(whole, above={**region.above, band: end}), -sign)


def without(edges: Columns, band: str) -> Columns:
    return {name: edge for name, edge in edges.items() if name != band}


def _y_edge(model: "FactoredModel", corner: Region) -> tuple[Side | None, Floats]:
    sides: Mapping[Side, Columns] = {"at": corner.at, "below": corner.below, "above": corner.above}
    found = ((side, edges[y]) for y in model.bands[1:] for side, edges in sides.items() if y in edges)
    return next(found, (None, np.zeros(len(corner.z))))


class _AtX(Integral):
    def __init__(self, model: "FactoredModel", corner: Region):
        self._x, self._z, (self._side, self._y) = corner.at[model.bands[0]], corner.z, _y_edge(model, corner)
        self._blur = list(corner.blur.values())
        self._terms = model.factors[0].terms(self._x) if model.factors[0] else self._x

    def _evaluated(self, model: "FactoredModel", with_gradient: bool) -> tuple[Floats, list[Floats]]:
        density, conditional = model.factors_at(self._z)
        value, rows = np.zeros(len(self._x)), []
        if density:
            value += density.ln_density(self._terms)
            rows += list(density.gradient(self._terms)) if with_gradient else []
        if conditional and self._side:
            ln_chance, by_conditional = conditional.ln_probability(self._side, self._x, self._y, *self._blur)
            return value + ln_chance, [*rows, *by_conditional]
        return value, rows + [np.zeros(1)] * (len(model.declared) - len(rows))

    def value(self, model: "FactoredModel") -> Floats:
        return self._evaluated(model, False)[0]

    def gradient(self, model: "FactoredModel") -> tuple[Floats, Floats]:
        value, rows = self._evaluated(model, True)
        return value, model.by_parameters(rows, self._z)


class _OverX(Integral):
    """x is above a value, below one, or free."""

    def __init__(self, model: "FactoredModel", corner: Region):
        x, self._z, (self._side, self._y) = model.bands[0], corner.z, _y_edge(model, corner)
        self._sign, self._x = (
            (-1, corner.below[x]) if x in corner.below else (1, corner.above.get(x, -np.inf))
        )

    def _slices(self, step: float) -> Iterator[tuple[float, Ints, Floats]]:
        """Yield each table's redshift, the rows that use it, and its weight in a parabola through three tables."""
        position = np.log10(1 + self._z) / step
        nearest = np.maximum(np.rint(position), 1).astype(np.intp)
        offset = position - nearest
        lagrange = np.array([offset * (offset - 1) / 2, 1 - offset**2, offset * (offset + 1) / 2])
        for index in np.unique(np.unique(nearest)[:, None] + [-1, 0, 1]).tolist():
            rows = np.flatnonzero(np.abs(index - nearest) <= 1)
            yield 10 ** (index * step) - 1, rows, lagrange[1 + index - nearest[rows], rows]

    def _evaluated(self, model: "FactoredModel", with_gradient: bool) -> tuple[Floats, Floats]:
        z, change = self._z, model.evolution.change
        x = self._sign * (self._x - change(model.sliding, z)) + np.zeros(len(z))

        def read(tabulated_at: float, rows: Ints | slice) -> tuple[Floats, Floats]:
            found = model.tail(tabulated_at, self._sign, self._side, with_gradient)(x[rows], self._y[rows])
            if not with_gradient:
                return found[0], found[1:]
            return found[0], model.by_parameters(found[1:], z[rows], tabulated_at)

        if model.changes_shape:
            value, gradient = np.zeros(len(z)), np.zeros((with_gradient * len(model.terms), len(z)))
            for tabulated_at, rows, weights in self._slices(model.evolution.step):
                own_value, own_gradient = read(tabulated_at, rows)
                value[rows] += weights * own_value
                gradient[:, rows] += weights * own_gradient
        else:
            value, gradient = read(0.0, slice(None))
        return value + LN10 * change(model.level, z), gradient

    def value(self, model: "FactoredModel") -> Floats:
        return self._evaluated(model, False)[0]

    def gradient(self, model: "FactoredModel") -> tuple[Floats, Floats]:
        return self._evaluated(model, True)


class _Whole(_OverX):
    """Unless the model evolves, the whole population is one sum that serves every galaxy."""

    def __init__(self, model: "FactoredModel", corner: Region):
        super().__init__(model, corner)
        (density, _), edges = model.factors, model.grid[0]
        assert density
        self._terms, self._ln_step = density.terms((edges[1:] + edges[:-1]) / 2), np.log(edges[1] - edges[0])

    def _evaluated(self, model: "FactoredModel", with_gradient: bool) -> tuple[Floats, Floats]:
        if model.evolves or not (density := model.factors[0]):
            return super()._evaluated(model, with_gradient)
        ln_sum, shares = ln_sum_and_shares(density.ln_density(self._terms))
        by_constants = [
            *density.gradient(self._terms) @ shares,
            *np.zeros((len(model.declared) - len(density.values), 1)),
        ]
        return np.full(len(self._z), ln_sum + self._ln_step), model.by_parameters(by_constants, self._z)


class _Sum(Integral):
    """Each corner is added or taken away, as its sign says."""

    def __init__(self, signs: Sequence[int], corners: Sequence[Integral]):
        self._signs, self._corners = np.array(signs)[:, None], corners

    def _ln_sum_and_shares(self, ln_corners: Floats) -> tuple[Floats, Floats]:
        peak = ln_corners.max(axis=0)
        shares = self._signs * np.exp(ln_corners - peak)
        total = np.maximum(shares.sum(axis=0), _LEAST_SHARE)
        return peak + np.log(total), shares / total

    def value(self, model: "FactoredModel") -> Floats:
        return self._ln_sum_and_shares(np.array([corner.value(model) for corner in self._corners]))[0]

    def gradient(self, model: "FactoredModel") -> tuple[Floats, Floats]:
        values, gradients = zip(*(corner.gradient(model) for corner in self._corners), strict=True)
        value, shares = self._ln_sum_and_shares(np.array(values))
        return value, np.einsum("cn,cpn->pn", shares, gradients)
