"""Limits that are not one step in one band: completeness curves, and a cut that follows another band."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise, product
from typing import TYPE_CHECKING

import numpy as np

from copulf.core.arrays import Floats, legendre
from copulf.core.errors import InputError
from copulf.core.regions import Columns, Observation, Region
from copulf.samples.selection import Chance, Cuts, Selection

if TYPE_CHECKING:
    from copulf.samples.sample import Sample

Points = tuple[tuple[float, float], ...]

_THRESHOLDS, _RANDOM_THRESHOLDS = 5, 8
# Past the top of a curve: a threshold that no galaxy near its cut could pass.
_UNREACHED_DEX = 3.0
_PANEL_DEX, _NODES_A_PANEL, _MOST_PANELS = 0.25, 4, 16
# These quantiles crowd toward the foot of a curve, where few galaxies are found but many lie.
_LEVELS = np.linspace(0, 1, 2001) ** 3
# The panels of a falling curve reach as far above the cut as any galaxy does, in dex.
_FALLING_EDGES = np.arange(0, 8.1, 0.5)


@dataclass(frozen=True)
class Completeness(Selection):
    """The chance of being listed is a curve c(x) of the measured value, which begins at the band's `cut`.

    The number selected is ∫ c(x) n(x) dx. For a curve that never falls this is ∫ N(> x) dc(x), as if each galaxy met
    a cut drawn at random, and a few such cuts give it. A curve that falls in places is summed over values of x
    instead, so that every weight stays positive. Bands with no curve keep a sharp cut.
    """

    curves: Mapping[str, Points]
    """A band's points are (dex above the cut, fraction). Straight lines join them, and the last fraction holds on."""
    rule: Cuts = Cuts.EITHER
    reads_only_limits = True

    def events(self, sample: "Sample", rng: Chance = None) -> Iterator[Observation]:
        for event in self.rule.events(sample):
            cuts, size = event.region.above, len(event.rows)
            is_either = event.region.either and len(cuts) > 1
            falling = [band for band in cuts if band in self.curves and self._falls(band)]
            if falling and is_either:
                raise InputError(
                    f"The completeness of {falling[0]} falls in places, so it cannot be one of several ways into the "
                    "sample. Smooth the curve, or let only that band select."
                )
            rules = [
                self._values(band, size, rng)
                if band in falling
                else self._thresholds(band, size, is_either, rng)
                for band in cuts
            ]
            offsets, weights = np.array(
                [
                    np.transpose(nodes, (1, 0, 2))
                    for nodes in product(*(zip(*rule, strict=True) for rule in rules))
                ]
            ).transpose(1, 2, 0, 3)
            above = {band: (cuts[band] + own).ravel() for band, own in zip(cuts, offsets, strict=True)}
            at = {band: above.pop(band) for band in falling}
            region = replace(event.region, z=np.tile(event.region.z, offsets.shape[1]), at=at, above=above)
            yield Observation(event.rows, region, np.log(weights).sum(axis=0))

    def _falls(self, band: str) -> bool:
        return any(later[1] < earlier[1] for earlier, later in pairwise(self.curves[band]))

    def _values(self, band: str, size: int, rng: Chance) -> tuple[Floats, Floats]:
        """Return dex above the cut and the weights c(x) dx, as (nodes, galaxies), by a rule for each panel."""
        dex, fractions = np.transpose(self.curves[band])
        offsets, weights = [], []
        for start, end in pairwise(_FALLING_EDGES):
            grid = np.linspace(start, end, len(_LEVELS))
            area = np.append(
                0, np.interp((grid[1:] + grid[:-1]) / 2, dex, fractions) * np.diff(grid)
            ).cumsum()
            if area[-1] > 0:
                nodes, shares = _rule(area / area[-1], grid, (_NODES_A_PANEL, _NODES_A_PANEL), size, rng)
                offsets.append(nodes)
                weights.append(area[-1] * shares)
        return np.vstack(offsets), np.concatenate(weights)[:, None] + np.zeros(size)

    def _thresholds(self, band: str, size: int, others_select: bool, rng: Chance) -> tuple[Floats, Floats]:
        """Return dex above the cut, and their probabilities, as (nodes, galaxies)."""
        if band not in self.curves:
            return np.zeros((1, size)), np.ones((1, size))
        dex, fractions = np.transpose(self.curves[band])
        top, count = fractions[-1], _THRESHOLDS + min(int(dex[-1]), _THRESHOLDS)  # one more for each dex
        offsets, weights = _rule(fractions / top, dex, (count, _RANDOM_THRESHOLDS), size, rng)
        weights = top * weights
        if top < 1 and others_select:
            offsets = np.vstack([offsets, np.full(size, dex[-1] + _UNREACHED_DEX)])
            weights = np.append(weights, 1 - top)
        return offsets, weights[:, None] + np.zeros(size)

    def probability(self, sample: "Sample", log_l: Columns) -> Floats:
        chances = {}
        for name, band in sample.bands.items():
            dex, fractions = np.transpose(self.curves.get(name, ((0, 1),)))
            chances[name] = np.where(
                log_l[name] >= band.cut, np.interp(log_l[name] - band.cut, dex, fractions), 0
            )
        return self.rule.combined(sample, chances)

    def couples_bands(self, sample: "Sample") -> bool:
        return self.rule.couples_bands(sample)


def _rule(cdf: Floats, dex: Floats, counts: tuple[int, int], size: int, rng: Chance) -> tuple[Floats, Floats]:
    """Return (nodes, galaxies) and weights for a distribution: Gauss's, or stratified draws if there is an `rng`."""
    if rng is None:
        nodes, weights = gauss_rule(
            np.interp((_LEVELS[1:] + _LEVELS[:-1]) / 2, cdf, dex), np.diff(_LEVELS), counts[0]
        )
        return nodes[:, None] + np.zeros(size), weights
    levels = (np.arange(counts[1])[:, None] + rng.random(size)) / counts[1]
    return np.interp(levels, cdf, dex), np.full(counts[1], 1 / counts[1])


def gauss_rule(values: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """Return the few nodes and weights that have the first 2 × count moments of these (Golub & Welsch 1969).

    Each distribution runs along the last axis, and its weights sum to 1.
    """
    spread = np.ptp(values, axis=-1, keepdims=True).clip(1e-300)
    scaled = (values - np.sum(weights * values, axis=-1, keepdims=True)) / spread
    powers = scaled[..., None] ** np.arange(min(count, len(np.unique(values))))
    basis = np.linalg.qr(np.sqrt(weights)[..., None] * powers)[0]
    nodes, vectors = np.linalg.eigh(basis.mT @ (values[..., None] * basis))
    return nodes, vectors[..., 0, :] ** 2


@dataclass(frozen=True)
class FollowingCut(Selection):
    """One band's cut depends on the measured value of another, as a 21 cm survey's does on the line's width.

    Both bands have a `pivot`: for each galaxy, the log L that one fixed catalogue value would have there.
    """

    band: str
    follows: str
    points: Points
    """Each is (the followed band, the cut) in dex above their pivots. Straight lines join and extend them."""
    span: tuple[float, float]
    """This is the followed band's lowest and highest value in the sample, in dex above its pivot."""
    reads_only_limits = True

    def _pivots(self, sample: "Sample") -> tuple[Floats, Floats]:
        own, followed = sample.bands[self.band].pivot, sample.bands[self.follows].pivot
        assert own is not None and followed is not None
        return own, followed

    def _curve(self, dex: Floats) -> Floats:
        x, y = np.transpose(self.points)
        slopes = np.diff(y) / np.diff(x)
        return (
            np.interp(dex, x, y)
            + slopes[0] * np.minimum(dex - x[0], 0)
            + slopes[-1] * np.maximum(dex - x[-1], 0)
        )

    def events(self, sample: "Sample", rng: Chance = None) -> Iterator[Observation]:
        (own, followed), (low, high) = self._pivots(sample), self.span
        even = np.linspace(low, high, min(int((high - low) / _PANEL_DEX) + 2, _MOST_PANELS + 1))
        bends = [x for x, _ in self.points[1:-1] if low < x < high]
        edges = np.union1d(even, bends) if len(bends) < _MOST_PANELS else even
        if rng is None:
            unit, weights = (column[:, None] for column in legendre(_NODES_A_PANEL))
        else:
            unit = (np.arange(_NODES_A_PANEL)[:, None] + rng.random(len(sample))) / _NODES_A_PANEL
            weights = np.full((_NODES_A_PANEL, 1), 1 / _NODES_A_PANEL)
        dex = np.vstack([start + (end - start) * unit for start, end in pairwise(edges)])
        ln_weights = np.log(np.vstack([width * weights for width in np.diff(edges)])) + np.zeros(len(sample))
        at, above = {self.follows: (followed + dex).ravel()}, {self.band: (own + self._curve(dex)).ravel()}
        yield Observation(
            np.arange(len(sample)), Region(np.tile(sample.z, len(dex)), at=at, above=above), ln_weights
        )

    def cuts(self, sample: "Sample", log_l: Columns) -> Columns:
        own, followed = self._pivots(sample)
        cut = own + self._curve(np.clip(log_l[self.follows] - followed, *self.span))
        return {name: band.cut for name, band in sample.bands.items()} | {self.band: cut}

    def probability(self, sample: "Sample", log_l: Columns) -> Floats:
        dex = log_l[self.follows] - self._pivots(sample)[1]
        # A little slack, since a galaxy's own cut is this curve again after rounding.
        inside = (dex >= self.span[0] - 1e-9) & (dex <= self.span[1] + 1e-9)
        return (inside & (log_l[self.band] >= self.cuts(sample, log_l)[self.band] - 1e-9)).astype(float)

    def bands(self, sample: "Sample") -> list[str]:
        return [name for name in sample.bands if name in (self.band, self.follows)]

    def couples_bands(self, sample: "Sample") -> bool:
        return True
