"""The stepwise maximum-likelihood estimator (SWML), in one band or two and under any selection.

The function has a free density φ_c in each narrow cell c. With H_ic the probability that a galaxy in cell c would
have been selected where galaxy i is, the likelihood of the galaxies' own cells c(i) is

    ln L = Σᵢ wᵢ [ln φ_c(i) − ln Σ_c H_ic φ_c]

(Efstathiou, Ellis & Peterson 1988; for two bands, Loveday 2000 and Zwaan et al. 2003). Galaxies with nearly the
same limits form a pool, and share one row of H.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import ConvergenceError, MissingInput
from copulf.marginals.selection_probability import chance
from copulf.samples.pooling import pooled
from copulf.samples.sample import Sample

# H is averaged over points in a cell, on a Fibonacci lattice so that no two share a value in either band.
_POINTS = (np.outer([1, 8], np.arange(13)) % 13 + 0.5) / 13
# The covariance has the square of the cells, and H has pools times cells.
_MOST_CELLS, _MOST_ENTRIES, _BLOCK_ENTRIES = 4000, 8_000_000, 20_000
# Sharp cuts are pooled to about this many entries of H, but no pool is wider than a quarter of a step.
_SHARP_ENTRIES, _FEWEST_POOLS_IN_A_STEP = 50_000, 4
# Other limits are rounded to the first of these widths, in dex, that makes H fit.
_GRAINS = (0, 0.04, 0.08, 0.16)
# A fit has converged when its squared distance from the maximum, in standard errors, is below this.
_TOLERANCE = 1e-6


def bin_of(values: Floats, edges: Floats) -> Ints:
    return np.searchsorted(edges, values, side="right") - 1


@dataclass(frozen=True, eq=False)
class Cells:
    """It has the cells that hold a galaxy, and the probability of being selected in each."""

    steps: tuple[Ints, ...]
    """Each cell lies in these steps of each band."""
    visible: Floats
    """This is H, as (pools, cells)."""
    pool: Ints
    """This is each galaxy's row of H."""
    cell: Ints
    """This is each galaxy's column of H."""

    @classmethod
    def above_cuts(cls, log_l: Floats, cut: Floats, edges: Floats, weights: Floats) -> "Cells":
        """For one band with sharp cuts, H is the share of each step that lies above the cut."""
        steps, cell = _numbered(bin_of(log_l, edges))
        place = np.interp(cut, edges, np.arange(len(edges)))
        pools_in_a_step = max(_FEWEST_POOLS_IN_A_STEP, _SHARP_ENTRIES // len(edges) ** 2)
        pool = _numbered((place * pools_in_a_step).astype(int))[1]
        mean_place = np.bincount(pool, weights * place) / np.bincount(pool, weights)
        return cls((steps,), np.clip(steps + 1 - mean_place[:, None], 0, 1), pool, cell)

    @classmethod
    def under_selection(cls, sample: Sample, edges: Mapping[str, Floats], density: Floats) -> "Cells":
        """Tabulate H for any selection, given each galaxy's w/Vmax. Raise MissingInput if it would be too large."""
        shape = [len(each) - 1 for each in edges.values()]
        places = [bin_of(sample.bands[name].log_l, each) for name, each in edges.items()]
        occupied, cell = np.unique(np.ravel_multi_index(places, shape), return_inverse=True)
        if len(occupied) > _MOST_CELLS:
            raise MissingInput(
                f"needs a larger bin_width: the galaxies fill {len(occupied):,} cells, and the limit is {_MOST_CELLS:,}"
            )
        steps, points = np.unravel_index(occupied, shape), {}
        for (name, each), step, unit in zip(edges.items(), steps, _POINTS, strict=False):
            log_l = sample.bands[name].log_l
            low, high = each[step], np.minimum(each[step + 1], log_l.max())
            centre = np.bincount(cell, log_l * density) / np.bincount(cell, density)
            # One band's steps are narrow enough to be taken as flat.
            points[name] = _leaning(unit, low, high, centre if len(edges) > 1 else (low + high) / 2)
        pools, pool = _pools(sample, _MOST_ENTRIES // len(occupied))
        visible = _mean_chances(pools, points)
        # A galaxy's own cell can be seen, if only in a corner that the points miss.
        missed = visible[pool, cell] == 0
        visible[pool[missed], cell[missed]] = 0.5 / _POINTS.shape[1]
        return cls(steps, visible, pool, cell)

    def tied_together(self) -> Bools:
        """Mark the galaxies of the fullest set of cells in which each leads to every other.

        One cell leads to another if one of its galaxies could have been seen there. The likelihood has no maximum
        beyond such a set (Vardi 1985).
        """
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import connected_components

        holds = np.zeros(self.visible.shape, np.float32)
        holds[self.pool, self.cell] = 1
        leads_to = holds.T @ (self.visible > 0).astype(np.float32)
        labels = connected_components(csr_array(leads_to), connection="strong")[1][self.cell]
        return np.equal(labels, np.bincount(labels).argmax())


def swml(cells: Cells, weights: Floats, volume: Floats) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
    """Return the density in each cell and its covariance, given the weight and Vmax of galaxies that are tied together.

    ln L leaves the scale free. The Poisson term N ln(v·φ) − v·φ sets it, where N = Σ wᵢ and v is the harmonic mean
    of Vmax in each cell. With I the information and sᵢ a galaxy's score, that galaxy moves ln φ by wᵢ I⁻¹ sᵢ. The
    covariance is the sum of the squares of these influences, which without weights has the expectation I⁻¹. The last
    result gives the change in the densities when each galaxy's weight rises by some fraction.
    """
    from scipy.optimize import minimize

    unit = weights.mean()
    weights = weights / unit
    counts, in_pools = np.bincount(cells.cell, weights), np.bincount(cells.pool, weights)
    by_vmax, total = np.bincount(cells.cell, weights / volume), weights.sum()

    # The search is in ln(φ / its 1/Vmax estimate), so that v·φ is `counts` @ exp(x).
    visible = cells.visible * by_vmax

    def cost(x: Floats) -> tuple[float, Floats]:
        ratio = np.exp(x)
        seen, expected = visible @ ratio, counts @ ratio
        value = counts @ x - in_pools @ np.log(seen) + total * np.log(expected) - expected
        score = counts - ratio * (in_pools / seen @ visible - (total / expected - 1) * counts)
        return -value, -score

    def shares(x: Floats) -> tuple[Floats, Floats]:
        """Return how each pool's galaxies are expected to fall among the cells, and how the whole survey's are."""
        ratio = np.exp(x)
        return visible * ratio / (visible @ ratio)[:, None], counts * ratio / (counts @ ratio)

    def information(x: Floats) -> Floats:
        by_pool, overall = shares(x)
        scaled = by_pool * np.sqrt(in_pools)[:, None]
        return np.diag(in_pools @ by_pool) - scaled.T @ scaled + total * np.outer(overall, overall)

    options = {"gtol": 1e-6, "initial_trust_radius": 10}
    best = minimize(
        cost, np.zeros(len(counts)), method="trust-exact", jac=True, hess=information, options=options
    )
    covariance = inverse = np.linalg.inv(best.hess)
    if not best.jac @ covariance @ best.jac < _TOLERANCE:
        raise ConvergenceError("SWML did not converge")
    # A galaxy's score is 1 in its own cell, less an offset that it shares with its pool.
    offset = np.subtract(*shares(best.x))
    if np.ptp(weights):
        squared = np.zeros(visible.shape)
        np.add.at(squared, (cells.pool, cells.cell), weights**2)
        mixed = squared.T @ offset
        scatter = np.diag(squared.sum(axis=0)) - mixed - mixed.T + offset.T * squared.sum(axis=1) @ offset
        covariance = covariance @ scatter @ covariance
    density = unit * by_vmax * np.exp(best.x)

    def response(rise: Floats) -> Floats:
        score = np.bincount(cells.cell, weights * rise) - np.bincount(cells.pool, weights * rise) @ offset
        return density * (inverse @ score)

    return density, covariance * np.outer(density, density), response


def _numbered(labels: Ints) -> tuple[Ints, Ints]:
    """Return the distinct labels and each one's place among them, as `np.unique` does, but with no sort."""
    is_present = np.bincount(labels) > 0
    return np.flatnonzero(is_present), (np.cumsum(is_present) - 1)[labels]


def _leaning(unit: Floats, low: Floats, high: Floats, centre: Floats) -> Floats:
    """Return points in each cell whose mean is its galaxies' `centre`. In a steep tail that is far from the middle."""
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
    """Round to the mean of those within one grain, which leaves a constant as it is."""
    group = np.unique(np.floor(values / grain), return_inverse=True)[1]
    return (np.bincount(group, values) / np.bincount(group))[group]


def _mean_chances(pools: Sample, points: dict[str, Floats]) -> Floats:
    """Return the probability of selection, averaged over each cell's points, as (pools, cells)."""
    first = next(iter(points))
    alone, size = first if len(points) == 1 else None, max(1, _BLOCK_ENTRIES // points[first].shape[1])
    blocks = (pools.take(slice(start, start + size)) for start in range(0, len(pools), size))
    return np.vstack([chance(block, alone, points).mean(axis=0).T for block in blocks])
