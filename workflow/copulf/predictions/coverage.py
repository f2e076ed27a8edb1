"""The one question that every table asks of a fit, and where the sample supports the answer.

The question is how many galaxies lie in some regions, or a weighted sum of those numbers. The answer is `Varied`, so
whatever arithmetic a table does with it carries the errors along.

A model answers anywhere. The data support an answer only among the galaxies that were detected near the redshift in
question, and only if the survey could have selected nearly all the galaxies that the answer is about.
"""

from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from copulf.core.arrays import Bools, Floats
from copulf.core.errors import InputError, MissingInput
from copulf.core.regions import Columns, Region
from copulf.fitting.conditionals import NODES
from copulf.fitting.model import Model
from copulf.fitting.preparation import SampleSource, as_fitted_sample
from copulf.fitting.result import Fit

Varied = Floats
"""A result in its first row, and in each later row the result with one source of error moved by `STEP`.

Those sources are the fit's parameters, and then one for each band that stands for what a model cannot know of it.
"""
STEP = 1e-8

FEW = 5
"""The fewest galaxies that count as having seen something."""
MOST_UNSEEN = 0.1
"""The share of a result that may come from where the sample could have held no galaxy."""

# Sums follow a model so many dex past the brightest detection. Its tail beyond that rests on nothing.
_BRIGHT_MARGIN = 0.5
# Galaxies speak for the redshifts within this distance of their own, in ln(1 + z).
_NEAR_EPOCH = 0.1
# Galaxies within this part of a quantity's range are a value's neighbours.
_WINDOW = 0.1
_BESIDE_CUT_DEX = 0.2
_PROBES, _DRAWS, _BLOCK = 24, 400, 4096
_ROWS, _LOWEST_STEPS = 25, 48


def inner_range(values: Floats) -> Floats:
    """Return the range of the values without the outermost few. It is NaN if there are too few."""
    known = np.sort(values[~np.isnan(values)])
    return known[[FEW - 1, -FEW]] if len(known) >= 2 * FEW else np.full(2, np.nan)


def neighbours_of(value: float, values: Floats, ends: Floats) -> Bools:
    """Mark the values near this one. It has no neighbours if it lies outside their `inner_range`."""
    return (np.abs(values - value) <= _WINDOW * np.ptp(ends)) & (ends[0] <= value <= ends[1])


def as_rows(asked: ArrayLike, name: str) -> Floats:
    """Return the values that a user asks about as a flat array."""
    try:
        values = np.ravel(np.asarray(asked, float))
    except (TypeError, ValueError):
        values = np.empty(0)
    if not (values.size and np.isfinite(values).all()):
        raise InputError(f"The values of {name} must be one or more finite numbers, not {asked!r}.")
    return values


class Coverage:
    """A fit at one redshift, with the galaxies of its own sample that lie near that redshift."""

    def __init__(self, source: SampleSource, fit: Fit[Model], z: float | None):
        if not isinstance(fit, Fit):
            raise InputError(f"This table has errors, so it needs a fit, and not a {type(fit).__name__}.")
        self.fit, self.model = fit, fit.model
        self.sample = sample = as_fitted_sample(source, fit)
        self.given = sample.given or self.model.given
        self.z = self._redshift(z)
        self.near = sample.take(np.abs(np.log((1 + sample.z) / (1 + self.z))) <= _NEAR_EPOCH)
        self.log_l = {
            name: np.where(own.detected, own.log_l, np.nan) for name, own in self.near.bands.items()
        }
        """Each band's detections among the `near` galaxies, and NaN for the rest."""
        self.ranges = {name: inner_range(values) for name, values in self.log_l.items()}
        self.brightest = {name: own.detected_range[1] + _BRIGHT_MARGIN for name, own in sample.bands.items()}
        self._selecting = sample.selecting_bands
        # The galaxies are ordered by how generous their limits are, in whichever band ranks them best.
        ranks = [np.argsort(np.argsort(self.near.bands[band].level)) for band in self._selecting]
        self._by_depth = np.argsort(np.min(ranks or [np.arange(len(self.near))], axis=0))
        self.lowest_seen = cache(self._lowest_seen)

    def _redshift(self, asked: float | None) -> float:
        sample = self.sample
        if asked is None:
            return self.model.z_ref or float(np.median(sample.z))
        (z, *more), (low, high) = as_rows(asked, "z"), sample.z_range or (sample.z.min(), sample.z.max())
        if more:
            raise InputError("A table is for one redshift, so give one number as z.")
        if not low <= z <= high:
            raise InputError(f"{sample.name} covers z = {low:g} to {high:g}, and says nothing of z = {z:g}.")
        return float(z)

    def require_population(self) -> None:
        if self.given:
            raise MissingInput(
                f"{self.sample.name} is conditioned on {self.given}, so it tells only how other bands go at given "
                f"{self.given}. For more, state the cuts that chose it."
            )

    def pair(self, bands: Collection[str] | None = None) -> tuple[str, str]:
        """Return the two bands that a question is about. A model of two needs none to be named."""
        chosen = list(self.model.bands if bands is None else bands)
        self.model.check_values(dict.fromkeys(chosen, np.nan))
        if len(set(chosen)) != 2 or len(chosen) != 2:
            raise MissingInput(f"This needs exactly two bands, not {', '.join(chosen)}.")
        return chosen[0], chosen[1]

    def rows(self, name: str, asked: ArrayLike | None, ends: Floats | None = None) -> Floats:
        """Return the values that are asked for, or else even steps across a band's detections or these ends."""
        if asked is not None:
            return as_rows(asked, name)
        low, high = self.ranges[name] if ends is None else ends
        if np.isnan(low):
            raise MissingInput(f"{self.sample.name} has too few detections of {name} near z = {self.z:.3g}.")
        return np.linspace(low, high, _ROWS)

    def region(self, at: Columns | None = None, above: Columns | None = None) -> Region:
        """Return regions at this redshift, from flat arrays of one length."""
        size = len(next(iter((at or above or {}).values())))
        return Region(np.full(size, self.z), at=at or {}, above=above or {})

    def density(self, region: Region) -> Floats:
        """Return the number density in each region, with no errors."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.exp(self.model.integral(region, NODES).value(self.model)))

    def varied(self, region: Region, factors: Floats | None = None) -> Varied:
        """Return the number density in each region, or its sums with some factors, which have a row for each region."""
        parts = []
        for rows in (slice(start, start + _BLOCK) for start in range(0, len(region.z), _BLOCK)):
            with np.errstate(all="ignore"):
                ln_density, scores = self.model.integral(region.take(rows), NODES).gradient(self.model)
                terms = np.vstack([np.ones(len(ln_density)), scores]) * np.exp(ln_density)
            terms[~np.isfinite(terms)] = 0
            parts.append(terms if factors is None else terms @ factors[rows])
        value, *gradient = np.hstack(parts) if factors is None else np.sum(parts, axis=0)
        return value + STEP * np.array([0 * value, *gradient, *[0 * value] * len(self.model.bands)])

    def errors(self, varied: Varied) -> Floats:
        by_parameter, by_band = np.split((varied[1:] - varied[0]) / STEP, [len(self.model.values)])
        return np.hypot(self.fit.errors_of(by_parameter), np.linalg.norm(by_band, axis=0))

    def drawn(self, at: Columns, size: int) -> dict[str, Floats]:
        """Draw every band of `size` galaxies that have these values. The same question gets the same galaxies."""
        region = Region(np.full(size, self.z), at={band: np.resize(x, size) for band, x in at.items()})
        # A model refuses here the regions of which it says nothing.
        self.model.integral(region.mapped(lambda array: array[:1]), NODES)
        with np.errstate(all="ignore"):
            return self.model.draw_from(region, np.random.default_rng(0))

    def is_visible(self, values: Columns, among: Bools | None = None) -> Bools:
        """Mark the points that could have been selected in place of at least a few of these `near` galaxies.

        Each selecting band that has no values is drawn from the model.
        """
        size = max(map(len, values.values()))
        if not self._selecting:
            return np.ones(size, bool)
        order = self._by_depth if among is None else self._by_depth[among[self._by_depth]]
        if len(order) < FEW:
            return np.zeros(size, bool)
        values = values if values.keys() >= set(self.model.bands) else self.drawn(values, size)
        # The few galaxies with the most generous limits decide it, so the probes crowd there.
        ranks = np.unique(np.geomspace(1, len(order), _PROBES).round().astype(int))
        probes = self.near.take(order[ranks - 1])
        chances = probes.selection.probability(probes, {band: x[:, None] for band, x in values.items()})
        return chances @ np.diff(ranks, prepend=0) >= FEW

    def is_complete(
        self, drawn: Columns, held: Collection[str], among: Bools, weights: Floats | None = None
    ) -> bool:
        """Say whether nearly all these galaxies of the model could have been selected in place of a few real ones.

        A model may fall too fast past a cut. So those that lie just inside a cut must be rare too.
        """
        fainter = {band: np.append(x, x - _BESIDE_CUT_DEX * (band not in held)) for band, x in drawn.items()}
        visible, still_visible = self.is_visible(fainter, among).reshape(2, -1)
        return all(np.average(x, weights=weights) < MOST_UNSEEN for x in (~visible, visible & ~still_visible))

    def is_seen(self, band: str, log_l: Floats) -> Bools:
        """Mark the values that lie among the detections, and at which the cuts hide few galaxies."""
        low, high = self.ranges[band]
        seen = (low <= log_l) & (log_l <= high)
        is_coupled = self.near.selection.couples_bands(self.near)
        for row in np.flatnonzero(seen):
            held, among = {band: log_l[[row]]}, neighbours_of(log_l[row], self.log_l[band], self.ranges[band])
            # No draws are needed where the band selects its galaxies however faint their other bands are.
            alone = dict.fromkeys(self.model.bands, np.full(1, -np.inf)) | held
            if is_coupled or not self.is_complete(alone, held, among):
                seen[row] = self.is_complete(self.drawn(held, _DRAWS), held, among)
        return seen

    def _lowest_seen(self, band: str) -> float:
        """Return where the longest unbroken stretch that `is_seen` begins, or NaN if there is none."""
        log_l = np.linspace(self.ranges[band][0], self.ranges[band][1], _LOWEST_STEPS)
        turns = np.diff(self.is_seen(band, log_l), prepend=False, append=False)
        starts, stops = np.flatnonzero(turns).reshape(-1, 2).T
        return float(log_l[starts[np.argmax(stops - starts)]]) if starts.size else np.nan

    def is_seen_above(self, band: str, log_l: Floats) -> Bools:
        return (self.lowest_seen(band) <= log_l) & (log_l <= self.ranges[band][1])

    def table(
        self, keys: Mapping[str, Any], results: Mapping[str, Varied], is_known: Bools | bool = True
    ) -> Table:
        """Tabulate results with their errors. They are NaN where the data do not support them."""
        columns = dict(keys)
        for name, varied in results.items():
            found = np.array([varied[0], self.errors(varied)])
            columns[name], columns[f"{name}_err"] = np.where(
                is_known & np.isfinite(found).all(axis=0), found, np.nan
            )
        meta = {"z": self.z, "is_absolute": self.model.is_absolute, "simulated": self.fit.simulated}
        return Table(columns, meta={"sample": self.sample.name, **meta})
