"""Which galaxies lie apart from the rest, from their values alone and at a small part of the cost of any fit.

Where the density falls exponentially, the gaps between the outermost galaxies are of the order of its scale length.
A galaxy's isolation is the gap that parts it from the others, in units of the scale length that they show.
"""

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints
from copulf.samples.sample import Band

FEWEST_GALAXIES = 50
# So many galaxies give a scale length.
_NEIGHBOURS = 20
# More than this, together, are a population.
_LARGEST_GROUP = 10
# These lengths are in standard deviations of the whole sample. At a sharp edge, the scale length would be zero.
_LEAST_SCALE = 0.08
_CELL = 0.5
_CELLS = 64
_ENOUGH_FOR_SPREAD = 2048
_BLOCK = 256


def _largest_group(size: int) -> int:
    return min(_LARGEST_GROUP, size // 25)


def _gaps(distances: Floats, groups: int) -> tuple[Floats, Floats]:
    """Return the gap after each of the first few rising distances, and the scale length of those that follow it."""
    sums = distances.cumsum(axis=-1)
    following = (sums[..., _NEIGHBOURS : _NEIGHBOURS + groups] - sums[..., :groups]) / _NEIGHBOURS
    scale = distances[..., _NEIGHBOURS + 1 : _NEIGHBOURS + 1 + groups] - following
    return distances[..., 1 : groups + 1] - distances[..., :groups], np.maximum(scale, _LEAST_SCALE)


def _middle_and_spread(values: Floats) -> tuple[Floats, Floats]:
    """Return the median along the last axis, and a standard deviation that no outlier moves."""
    ordered, size = np.sort(values), values.shape[-1]
    spread = (ordered[..., -1 - size // 10] - ordered[..., size // 10]) / 2.56
    return ordered[..., size // 2], spread


def _thinned(values: Floats) -> Floats:
    return values[:: 1 + len(values) // _ENOUGH_FOR_SPREAD]


def too_bright(band: Band, chance: float, allowance: Floats | None = None) -> Ints:
    """Return the brightest galaxies, if a power law would leave the gap below them less often than this chance.

    Under a power law, the longest tail that a luminosity function has, k times the gap below the k-th brightest is
    exponential with the tail's scale length (Rényi 1953). With that length taken from the next m galaxies, a gap
    of T lengths has the chance (1 + kT/m)⁻ᵐ. Each galaxy counts as fainter by its `allowance`.
    """
    x = band.log_l if allowance is None else band.log_l - allowance
    x = np.where(band.is_limit, np.nan, x) if band.is_limit.any() else x
    few = np.sort(_thinned(x))
    few = few[: np.searchsorted(few, np.inf)]
    if len(few) < FEWEST_GALAXIES or not (spread := (few[-1 - len(few) // 10] - few[len(few) // 10]) / 2.56):
        return np.empty(0, np.intp)
    groups = _largest_group(len(few))
    count = groups + _NEIGHBOURS + 1
    rows = np.flatnonzero(x >= few[-count])
    rows = rows[np.argpartition(x[rows], -count)[-count:]]
    rows = rows[np.argsort(-x[rows])]
    gap, rank = -np.diff(x[rows]) / spread, np.arange(1, groups + 1)
    lengths = np.cumsum(gap * np.arange(1, count))
    gap, scale = (
        gap[:groups],
        np.maximum((lengths[_NEIGHBOURS:] - lengths[:groups]) / _NEIGHBOURS, _LEAST_SCALE),
    )
    # A galaxy that only just passes its own cut could have been no fainter.
    gap = np.fmin(
        gap, np.where(band.cut[rows] <= x[rows], x[rows] - band.cut[rows], np.nan)[:groups] / spread
    )
    # Larger groups are held to a smaller chance, so that trying them all adds few false alarms.
    apart = np.flatnonzero((1 + rank * gap / (scale * _NEIGHBOURS)) ** -_NEIGHBOURS < chance / rank)
    return rows[: apart[-1] + 1 if apart.size else 0]


def isolated(first: Band, second: Band, least: float) -> Ints:
    """Return the galaxies whose isolation in the plane exceeds `least`. Limits count at face value."""
    x, y, rows = first.log_l, second.log_l, None
    if np.isnan(x.sum() + y.sum()):
        rows = np.flatnonzero(~np.isnan(x + y))
        x, y = x[rows], y[rows]
    if len(x) < FEWEST_GALAXIES or (plane := _in_cells(x, y)) is None:
        return np.empty(0, np.intp)
    groups = _largest_group(len(x))
    lonely, others, crowds = _outskirts(plane, groups)
    found = []
    for start in range(0, len(lonely), _BLOCK):
        block = lonely[start : start + _BLOCK]
        squares = _squared_distances(plane[:, block], plane[:, others])
        nearest = _nearest(squares, _squared_distances(plane[:, block], crowds), groups + _NEIGHBOURS + 1)
        gap, scale = _gaps(nearest, groups)
        # Chance leaves less of a gap behind a group than behind one galaxy.
        isolation = np.sqrt(np.arange(1, groups + 1)) * gap / scale
        for index in np.flatnonzero(isolation.max(axis=1) > least):
            own, group = block[index], isolation[index].argmax()
            near = _neighbours(plane, own, group + 1)
            row, anchor = own if rows is None else rows[own], (x[near].mean(), y[near].mean())
            if not (_could_be_among(first, row, anchor[0]) or _could_be_among(second, row, anchor[1])):
                found.append(row)
    return np.array(found, np.intp)


def _could_be_among(band: Band, row: int, neighbours: float) -> bool:
    """A galaxy whose upper limit lies above its neighbours may truly be among them."""
    return bool(band.is_limit[row] and band.log_l[row] > neighbours)


def _in_cells(x: Floats, y: Floats) -> Floats | None:
    """Return coordinates in which the sample is round, or None if it has no width."""
    few = np.array([_thinned(x), _thinned(y)])
    spread = _middle_and_spread(few)[1]
    if not spread.all():
        return None
    turn = np.array([[1, 1], [1, -1]]) / spread
    middle, spread = _middle_and_spread(turn @ few)
    if spread.min() < 1e-6:
        return None
    # Single precision is ample, and faster.
    plane: Floats = (turn / (spread * _CELL)[:, None]).astype(np.float32) @ np.array([x, y], np.float32)
    plane += (_CELLS / 2 - middle / (spread * _CELL)).astype(np.float32)[:, None]
    return plane


def _outskirts(plane: Floats, groups: int) -> tuple[Ints, Ints, Floats]:
    """Return the galaxies with few others around them, all in thinly filled cells, and the other cells' middles."""
    place = plane.clip(1, _CELLS - 2).astype(np.int16)
    cell = (place[0] * _CELLS + place[1]).astype(np.intp)
    counts = np.bincount(cell, minlength=_CELLS**2)
    is_thin: Bools = counts <= groups + _NEIGHBOURS
    others = np.flatnonzero(is_thin.take(cell))
    around = np.add.outer([-_CELLS, 0, _CELLS], [-1, 0, 1]).ravel()
    few = others[counts[cell[others]] <= groups]
    lonely = few[counts[around[:, None] + cell[few]].sum(axis=0) <= groups]
    return lonely, others, np.array(np.divmod(np.flatnonzero(~is_thin), _CELLS)) + 0.5


def _squared_distances(these: Floats, those: Floats) -> Floats:
    these, those = these.astype(float), those.astype(float)
    squares = -2 * these.T @ those
    squares += (those**2).sum(axis=0)
    squares += (these**2).sum(axis=0)[:, None]
    return squares


def _nearest(to_galaxies: Floats, to_crowds: Floats, count: int) -> Floats:
    """Return so many distances in rising order. One crowded cell holds enough galaxies by itself."""
    if to_galaxies.shape[1] > count:
        to_galaxies = np.partition(to_galaxies, count - 1)[:, :count]
    squares = np.repeat(to_crowds.min(axis=1, initial=np.inf)[:, None], count, axis=1)
    size = to_galaxies.shape[1]
    squares[:, :size] = np.minimum(squares[:, :size], np.sort(to_galaxies))
    return np.sqrt(np.abs(squares)) * _CELL


def _neighbours(plane: Floats, own: int, group: int) -> Ints:
    """Return the nearest galaxies outside a galaxy's own group."""
    squares = (plane[0] - plane[0, own]) ** 2 + (plane[1] - plane[1, own]) ** 2
    near = np.argpartition(squares, group + _NEIGHBOURS)[: group + _NEIGHBOURS]
    return near[np.argsort(squares[near])[group:]]
