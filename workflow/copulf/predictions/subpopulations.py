"""The galaxies of a model that have given values, as weighted points, and any statistic of them with its error.

The points are a low-discrepancy sequence spread more widely than the galaxies, and each weighs n(x) / q(x), where q is
the points' own density (quasi-Monte Carlo importance sampling). A statistic T follows the parameters θ as

    ∂T/∂θ = Σᵢ wᵢ IF(xᵢ) ∂ln n(xᵢ)/∂θ,

where IF is its influence function, which has a mean of zero (Hampel 1974). So errors need no further integrals.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import LN10, Bools, Floats
from copulf.core.errors import InputError
from copulf.core.regions import Columns
from copulf.predictions.coverage import FEW, MOST_UNSEEN, STEP, Coverage, Varied, inner_range, neighbours_of
from copulf.predictions.expressions import Expression

Statistics = Callable[[Columns, Floats], tuple[Floats, Floats, Floats]]
"""From points and their weights: some values, their influence functions in rows, and the scale of each value."""

_POINTS, _POINTS_FACTOR, _MOST_POINTS = 1024, 8, 2**16
_DRAWS = 400
# An error needs less precision than a value, so it takes only one point in so many, and none that weighs so little.
_STRIDE, _NEGLIGIBLE = 5, 1e-5
# An expression is held to its value by a Gaussian window, whose σ is this part of the expression's range.
_HELD_WITHIN = 0.007
# A band that the fit is conditioned on, and the question leaves open, takes so many of the sample's own quantiles.
_STRATA = 32
# Upper limits do not say how far below them galaxies lie. We lower those galaxies by so much, and watch the result.
_LOWERED_DEX = 1.0
# The survey reaches as deep as this part of the neighbours' limits, or of their detections.
_DEEPEST = 0.05
# This part of the change joins the error. A result that changes by more than its scale is not given.
_PART_OF_CHANGE = 1 / 3


@cache
def _standard_points(dimensions: int, size: int) -> tuple[Floats, Floats]:
    """Return points of a logistic distribution from a Kronecker sequence, and their density up to a factor."""
    steps = np.append(1 / size, [(1 + 5**0.5) / 2, *np.sqrt([2, 3, 7, 11, 13, 17, 19])])[:dimensions]
    levels = steps[:, None] * (np.arange(size) + 0.5) % 1
    return 0.9 * np.log(levels / (1 - levels)), (levels * (1 - levels)).prod(axis=0)


def _reach(cuts: Floats) -> float:
    """Return the cut that enough galaxies met for the share `MOST_UNSEEN` of them to be a few, or that half did."""
    known = cuts[~np.isnan(cuts)]
    return float(np.quantile(known, min(FEW / MOST_UNSEEN / len(known), 0.5))) if known.size else np.nan


class Question:
    """Some quantities, and for each row of a table the values at which bands or other expressions are held."""

    def __init__(self, coverage: Coverage, asked: Sequence[Expression], at: Mapping[str, ArrayLike | None]):
        self.coverage, bands = coverage, coverage.model.bands
        self.keys = [Expression(text, bands) for text in at]
        self.measured = [key(coverage.log_l) for key in self.keys]
        self.ends = [inner_range(values) for values in self.measured]
        columns = [coverage.rows(text, at[text], ends) for text, ends in zip(at, self.ends, strict=True)]
        if len({len(column) for column in columns} - {1}) > 1:
            raise InputError(f"Give {' and '.join(at)} the same number of values, or one value for all rows.")
        self.rows = np.transpose(np.broadcast_arrays(*columns)) if columns else np.empty((1, 0))
        self.held = [key.text for key in self.keys if key.is_band]
        for each in (*asked, *(key for key in self.keys if not key.is_band)):
            if set(each.bands) <= set(self.held):
                raise InputError(f"'{each.text}' has only one value at given {' and '.join(self.held)}.")
            if each in asked and each.bands == [coverage.given]:
                coverage.require_population()
        self.averaged = None if coverage.given in self.held else coverage.given
        named = {band for each in (*asked, *self.keys) for band in each.bands} - {*self.held, self.averaged}
        self.free = [band for band in bands if band in named]
        if not self.free:
            coverage.require_population()
        windows = len(self.keys) - len(self.held)
        dimensions = len(self.free) + windows + bool(self.averaged)
        self._size = min(_POINTS * _POINTS_FACTOR ** (dimensions - 1), _MOST_POINTS)
        # Few of the drawn galaxies fall inside a window.
        self._draws = _DRAWS * (40 if windows else 1)

    def table(self, names: Sequence[str], statistics: Statistics) -> Table:
        """Tabulate the statistics in each row, with a note of the galaxies that they hold for."""
        coverage, neighbours = self.coverage, [self._neighbours(row) for row in self.rows]
        found = np.full(
            (1 + len(coverage.model.values) + len(coverage.model.bands), len(names), len(self.rows)), np.nan
        )
        # Forced photometry measures a galaxy that it does not detect.
        measured = [(own := coverage.near.bands[band]).detected | own.is_forced for band in self.free]
        with np.errstate(all="ignore"):
            for index, (row, among) in enumerate(zip(self.rows, neighbours, strict=True)):
                if among.sum() >= 2 * FEW and min(own[among].sum() for own in measured) >= FEW:
                    found[..., index] = self._answer(row, among, statistics)
        keys = {key.column: values for key, values in zip(self.keys, self.rows.T, strict=True)}
        table = coverage.table(keys, dict(zip(names, found.swapaxes(0, 1), strict=True)))
        limits = self._limits(neighbours, np.isfinite(found).all(axis=0).any(axis=0))
        table.meta |= {"limits": limits, "note": " ".join(self._notes(limits))}
        return table

    def _neighbours(self, row: Floats) -> Bools:
        each = map(neighbours_of, row, self.measured, self.ends)
        return np.logical_and.reduce([np.ones(len(self.coverage.near), bool), *each])

    def _window(self, row: Floats, points: Columns) -> Floats:
        """Return how well each point agrees with the expressions that are held."""
        weights = np.ones(len(points[self.free[0]]))
        for key, value, ends in zip(self.keys, row, self.ends, strict=True):
            if not key.is_band:
                sigma = _HELD_WITHIN * (np.ptp(ends) or 1)
                weights *= np.nan_to_num(np.exp(-(((key(points) - value) / sigma) ** 2) / 2))
        return weights

    def _answer(self, row: Floats, among: Bools, statistics: Statistics) -> Varied | float:
        """Return the values of one row, which are NaN where the data do not support them."""
        coverage = self.coverage
        held = {key.text: np.full(1, value) for key, value in zip(self.keys, row, strict=True) if key.is_band}
        if self.averaged:
            levels = (np.arange(_STRATA) + 0.5) / _STRATA
            held[self.averaged] = np.nanquantile(coverage.log_l[self.averaged], levels)
        drawn = coverage.drawn(held, self._draws)
        # A copula may leave some galaxies with none of a band, and they have no logarithm.
        has_values = np.isfinite([drawn[band] for band in self.free]).all(axis=0)
        window = self._window(row, drawn)
        if (
            has_values.mean() < 0.99
            or window.sum() < FEW
            or not coverage.is_complete(drawn, held, among, window)
        ):
            return np.nan
        free = np.array([drawn[band][has_values] for band in self.free])
        points, spacing = self._points(held, free, window[has_values])
        density = coverage.density(coverage.region(points)) * spacing
        within = {band: np.minimum(x, coverage.brightest[band]) for band, x in points.items()}
        lowered = self._lowered(within, among)
        weights, if_lower = (density * self._window(row, each) for each in (within, within | lowered))
        if not weights.sum() > 0 < if_lower.sum():
            return np.nan
        values, influence, scales = statistics(within, weights / weights.sum())
        change = (
            statistics(within | lowered, if_lower / if_lower.sum())[0] - values if lowered else 0 * values
        )
        # An approximate fit may have any of the bands too high or too low by its misfit.
        misfit, shares = coverage.fit.misfit_dex, weights / weights.sum()
        offset = [within | {band: within[band] + misfit} for band in self.free if misfit]
        unknowns = [_PART_OF_CHANGE * change, *(statistics(each, shares)[0] - values for each in offset)]
        varied = values + self._changes(points, weights, influence)
        varied[-1] += STEP * np.linalg.norm(unknowns, axis=0)
        return np.where(np.abs(change) <= scales, varied, np.nan)

    def _points(self, held: Columns, drawn: Floats, window: Floats) -> tuple[dict[str, Floats], Floats]:
        """Spread points over the drawn galaxies in the window, and return them with the space that each stands for."""
        standard, density = _standard_points(len(drawn), self._size)
        centre = np.average(drawn, axis=1, weights=window, keepdims=True)
        spread = np.linalg.cholesky(np.cov(drawn, aweights=window) + 1e-12 * np.eye(len(drawn)))
        points = dict(zip(self.free, centre + spread @ standard, strict=True))
        points |= {band: np.resize(values, self._size) for band, values in held.items()}
        if self.averaged:
            strata = self.coverage.region({self.averaged: held[self.averaged]})
            density = density * np.resize(self.coverage.density(strata), self._size)
        return points, 1 / density

    def _lowered(self, points: Columns, among: Bools) -> dict[str, Floats]:
        """Lower the points in each band where they lie under nearly all the neighbours' limits and detections."""
        lowered, near = {}, self.coverage.near
        for band in self.free:
            own, x = near.bands[band], points[band]
            if not (is_limit := among & own.is_limit).any():
                continue
            log_l, height = own.log_l, x
            if own.is_forced.any():
                # Forced fluxes show how galaxies lie as far down as their noise.
                log_l = log_l + np.log10(np.where(own.is_forced, LN10 * own.sigma, 1))
            if self.averaged and is_limit.sum() >= FEW:
                # Limits often follow the band that chose the sample, as those on a gas fraction do.
                given = near.bands[self.averaged].log_l
                slope = np.linalg.lstsq(np.vander(given[is_limit], 2), log_l[is_limit])[0][0]
                log_l, height = log_l - slope * given, x - slope * points[self.averaged]
            depth = min(
                np.quantile(log_l[rows], _DEEPEST) for rows in (is_limit, among & own.detected) if rows.any()
            )
            lowered[band] = x - _LOWERED_DEX * (height < depth)
        return lowered

    def _changes(self, points: Columns, weights: Floats, influence: Floats) -> Varied:
        """Return how the statistics follow each source of error."""
        kept = _STRIDE * np.flatnonzero(weights[::_STRIDE] > _NEGLIGIBLE * weights.max())
        weights, influence = weights[kept] / weights[kept].sum(), influence[:, kept]
        factors = np.nan_to_num(weights * (influence - (influence @ weights)[:, None])).T

        def changes(bands: Iterable[str]) -> Varied:
            region = self.coverage.region({band: points[band][kept] for band in bands})
            varied = self.coverage.varied(region, factors / self.coverage.density(region)[:, None])
            return varied - varied[0]

        return changes(points) - (changes([self.averaged]) if self.averaged else 0)

    def _limits(self, neighbours: Sequence[Bools], is_answered: Bools) -> dict[str, list[float]]:
        """Return each row's cut in the selecting bands that are not held, unless a held band selects by itself.

        Enough neighbours had a deeper cut for a small share of fainter galaxies to have shown among them. A
        population wholly below it would have left next to no trace.
        """
        near, selecting = self.coverage.near, self.coverage.sample.selecting_bands
        if set(selecting) & set(self.held) and not near.selection.couples_bands(near):
            return {}
        limits = {
            band: [
                _reach(near.bands[band].cut[among]) if answered else np.nan
                for among, answered in zip(neighbours, is_answered, strict=True)
            ]
            for band in selecting
            if band not in self.held
        }
        return {band: cuts for band, cuts in limits.items() if np.isfinite(cuts).any()}

    def _notes(self, limits: Mapping[str, list[float]]) -> Iterator[str]:
        sample = self.coverage.sample
        spans = [
            f"log {sample.symbol(band)} = "
            + " to ".join(dict.fromkeys(f"{end(cuts):.1f}" for end in (np.nanmin, np.nanmax)))
            for band, cuts in limits.items()
        ]
        if spans:
            yield f"It holds only for galaxies that the survey can see, above {' and '.join(spans)}."
        if self.averaged:
            yield f"It is an average over the sample's own values of {sample.symbol(self.averaged)}."
