"""The stepwise estimator under any selection, in one band or two (Loveday 2000; Zwaan et al. 2003).

It tabulates the chance that each pool of like galaxies had of being seen in each occupied cell.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import MissingInput
from copulf.marginals.chances import chance
from copulf.marginals.swml import bin_of, maximise
from copulf.samples.pooling import pooled
from copulf.samples.sample import Sample

# Points in a cell, on a Fibonacci lattice: no two share a value in either band.
_POINTS = (np.outer([1, 8], np.arange(13)) % 13 + 0.5) / 13
# The covariance has the square of the cells, and the table has pools times cells.
_MOST_CELLS, _MOST_ENTRIES, _BLOCK_ENTRIES = 4000, 8_000_000, 20_000
# Dex. Limits are rounded to the first of these that makes the table fit.
_GRAINS = (0, 0.04, 0.08, 0.16)


@dataclass(frozen=True, eq=False)
class Cells:
    """The occupied cells that the likelihood ties together."""

    steps: dict[str, Ints]
    """Each cell's step in each band."""
    density: Floats
    covariance: Floats
    used: Bools
    """For each galaxy, whether it is in one of them."""


def stepwise(sample: Sample, edges: Mapping[str, Floats], volume: Floats) -> Cells:
    """Densities that predict the number counted, given each galaxy's Vmax. Raises MissingInput if too large."""
    shape = [len(each) - 1 for each in edges.values()]
    places = [bin_of(sample.bands[name].log_l, each) for name, each in edges.items()]
    occupied, cell = np.unique(np.ravel_multi_index(places, shape), return_inverse=True)
    if len(occupied) > _MOST_CELLS:
        raise MissingInput(
            f"needs a larger bin_width: the galaxies fill {len(occupied):,} cells, and the limit is {_MOST_CELLS:,}"
        )
    steps = dict(zip(edges, np.unravel_index(occupied, shape), strict=True))
    pools, pool = _pools(sample, _MOST_ENTRIES // len(occupied))
    weights, points = np.ones(len(sample)) if sample.weight is None else sample.weight, {}
    for (name, each), unit in zip(edges.items(), _POINTS, strict=False):
        log_l = sample.bands[name].log_l
        low, high = each[steps[name]], np.minimum(each[steps[name] + 1], log_l.max())
        centre = np.bincount(cell, log_l * weights / volume) / np.bincount(cell, weights / volume)
        # One band's steps are narrow, and stay flat as in SWML.
        points[name] = _leaning(unit, low, high, centre if len(edges) > 1 else (low + high) / 2)
    visible = _mean_chances(pools, points)
    # A galaxy's own cell can be seen, if only in a corner that the points miss.
    missed = visible[pool, cell] == 0
    visible[pool[missed], cell[missed]] = 0.5 / _POINTS.shape[1]

    kept = _tied_together(visible, pool, cell)
    used = kept[cell]
    weights = weights[used]
    peopled, pool = np.unique(pool[used], return_inverse=True)
    cell = (np.cumsum(kept) - 1)[cell[used]]
    likelihood = _Tabulated(visible[np.ix_(peopled, kept)], pool, cell, weights)
    found = maximise(likelihood, likelihood.counts / np.bincount(cell, weights / volume[used]), weights)
    return Cells({name: own[kept] for name, own in steps.items()}, *found, used)


def _leaning(unit: Floats, low: Floats, high: Floats, centre: Floats) -> Floats:
    """Points in each cell whose mean is its galaxies' `centre`. In a steep tail that is far from the middle."""
    share = np.clip((centre - low) / np.maximum(high - low, 1e-9), 0.02, 0.98)
    return (low + unit[:, None] ** (1 / share - 1) * (high - low))[..., None]


def _pools(sample: Sample, most: int) -> tuple[Sample, Ints]:
    if not sample.selection.reads_only_limits and len(sample) <= most:
        return sample, np.arange(len(sample))
    for grain in _GRAINS if sample.selection.reads_only_limits else ():
        rough = sample.without_errors()
        if grain:
            bands = {name: band.at_level(_rounded(band.level, grain)) for name, band in rough.bands.items()}
            rough = replace(rough, bands=bands, z=np.expm1(_rounded(np.log1p(rough.z), grain)))
        pools, pool = pooled(rough)
        if len(pools) <= most:
            return pools, pool
    raise MissingInput(f"needs a larger bin_width: the galaxies have over {most:,} different selections")


def _rounded(values: Floats, grain: float) -> Floats:
    """To the mean of those within one grain, which leaves a constant as it is."""
    group = np.unique(np.floor(values / grain), return_inverse=True)[1]
    return (np.bincount(group, values) / np.bincount(group))[group]


def _mean_chances(pools: Sample, points: dict[str, Floats]) -> Floats:
    """As (pools, cells)."""
    first = next(iter(points))
    alone, size = first if len(points) == 1 else None, max(1, _BLOCK_ENTRIES // points[first].shape[1])
    blocks = (pools.take(slice(start, start + size)) for start in range(0, len(pools), size))
    return np.vstack([chance(block, alone, points).mean(axis=0).T for block in blocks])


def _tied_together(visible: Floats, pool: Ints, cell: Ints) -> Bools:
    """The cells with most galaxies among which each leads to every other, by galaxies that could be seen there.

    The likelihood has no maximum beyond such a set.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    holds = np.zeros(visible.shape, np.float32)
    holds[pool, cell] = 1
    leads_to = holds.T @ (visible > 0).astype(np.float32)
    labels = connected_components(csr_array(leads_to), connection="strong")[1]
    return np.equal(labels, np.bincount(labels[cell]).argmax())


class _Tabulated:
    """A `StepLikelihood` from the chance of each pool in each cell."""

    def __init__(self, visible: Floats, pool: Ints, cell: Ints, weight: Floats):
        self._visible, self._pool, self._cell, self._weight = visible, pool, cell, weight
        self.counts = np.bincount(cell, weight).astype(float)
        self._pool_counts = np.bincount(pool, weight)

    def _spread(self, shares: Floats) -> Floats:
        """How each pool's galaxies are expected to fall among the cells."""
        return self._visible * shares / (self._visible @ shares)[:, None]

    def derivatives(self, shares: Floats) -> tuple[Floats, Floats]:
        spread = self._spread(shares)
        expected = self._pool_counts @ spread
        spread *= np.sqrt(self._pool_counts)[:, None]
        return self.counts - expected, np.diag(expected) - spread.T @ spread

    def score_moments(self, shares: Floats) -> tuple[Floats, Floats]:
        spread = self._spread(shares)
        squared = np.zeros(spread.shape)
        np.add.at(squared, (self._pool, self._cell), self._weight**2)
        own, mixed = squared.sum(axis=0), squared.T @ spread
        products = (spread.T * squared.sum(axis=1)) @ spread
        return np.diag(own) - mixed - mixed.T + products, own - mixed.sum(axis=0)
