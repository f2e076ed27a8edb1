"""Matching positions on the sky. Positions are in degrees; masked and non-finite ones match nothing.

Among sources at one position the earlier row wins.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from copulf.catalogs.values import as_degrees, as_floats
from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import InputError

MAX_RADIUS_ARCSEC = 36_000.0
_ZONE_HEIGHT_IN_RADII = 8
# A zone's stretch of the sort key: wide enough that no window in RA reaches the next zone's.
_ZONE_STRIDE = 1080.0
# Degrees, far above the rounding of the sort key.
_MARGIN = 1e-7
# With more candidates than this for each position, a tree is faster, and needs no list of all the pairs.
_CROWDED = 6
# True counterparts are then out of reach, and little of even a small field is lost over its edge.
_SHIFT_IN_RADII = 5


class Positions(NamedTuple):
    row: Ints
    ra: Floats
    dec: Floats

    def take(self, rows: Ints | Bools) -> "Positions":
        return Positions(self.row[rows], self.ra[rows], self.dec[rows])


def cross_match(
    ra1: ArrayLike, dec1: ArrayLike, ra2: ArrayLike, dec2: ArrayLike, radius_arcsec: float = 36
) -> tuple[Ints, Ints, Floats]:
    """Pair two catalogues on the sky, one to one: each source of a pair is the other's nearest.

    Parameters
    ----------
    ra1, dec1, ra2, dec2 : array_like
        Positions in degrees, or with a unit, or as sexagesimal text.
    radius_arcsec : float, default 36
        The widest separation of a pair. A tie goes to the earlier row.

    Returns
    -------
    i, j : ndarray of int
        The pairs' rows in the first catalogue, ascending, and in the second.
    arcsec : ndarray
        Their separations.

    Examples
    --------
    >>> import copulf
    >>> i, j, arcsec = copulf.cross_match([10, 20], [0, 0], [20.001, 50], [0, 0])
    >>> i.tolist(), j.tolist(), arcsec.round(1).tolist()
    ([1], [0], [3.6])
    """
    i, j, haversine = _pairs(ra1, dec1, ra2, dec2, radius_arcsec)
    mutual = np.flatnonzero(_is_nearest(i, j, haversine) & _is_nearest(j, i, haversine))
    pair_of_row = np.full(np.size(ra1), -1)
    pair_of_row[i[mutual]] = mutual
    rows = np.flatnonzero(pair_of_row >= 0)
    kept = pair_of_row[rows]
    return rows, j[kept], 7200 * np.degrees(np.arcsin(np.sqrt(haversine[kept])))


def nearest(
    ra1: ArrayLike, dec1: ArrayLike, ra2: ArrayLike, dec2: ArrayLike, radius_arcsec: float = 36
) -> Ints:
    """Return, for each position of the first catalogue, the nearest row of the second within the radius, or −1."""
    i, j, haversine = _pairs(ra1, dec1, ra2, dec2, radius_arcsec)
    best = _is_nearest(i, j, haversine)
    rows = np.full(np.size(ra1), -1)
    rows[i[best]] = j[best]
    return rows


def chance_match_rate(
    ra1: ArrayLike, dec1: ArrayLike, ra2: ArrayLike, dec2: ArrayLike, radius_arcsec: float = 36
) -> float:
    """Return the fraction of the first catalogue that finds a match when moved five radii north, or south."""
    _, ra, dec = checked_positions(ra1, dec1)
    matches = 0
    for moved in dec + _SHIFT_IN_RADII * radius_in_degrees(radius_arcsec) * np.array([[1], [-1]]):
        past_pole = np.abs(moved) > 90
        moved = np.where(past_pole, np.copysign(180, moved) - moved, moved)
        matches += len(cross_match(ra + 180 * past_pole, moved, ra2, dec2, radius_arcsec)[0])
    return matches / max(2 * len(ra), 1)


def radius_in_degrees(radius_arcsec: float) -> float:
    radius = as_floats(radius_arcsec, "arcsec")
    if radius.ndim or not 0 < radius <= MAX_RADIUS_ARCSEC:
        raise InputError(f"the match radius is {radius}″; it must be one number, above 0 and at most 36,000″")
    return float(radius) / 3600


def checked_positions(ra: ArrayLike, dec: ArrayLike) -> Positions:
    ra, dec = np.atleast_1d(as_degrees(ra, "RA"), as_degrees(dec, "Dec"))
    if ra.shape != dec.shape or ra.ndim != 1:
        raise InputError(f"RA and Dec must be lists of one length, not of shapes {ra.shape} and {dec.shape}")
    found = Positions(np.arange(len(ra)), ra, dec)
    if not (finite := np.isfinite(ra + dec)).all():
        found = found.take(finite)
    if len(beyond := found.row[np.abs(found.dec) > 90]):
        raise InputError(
            f"the declination at index {beyond[0]} is {dec[beyond[0]]:g}, beyond ±90°; "
            "give RA and then Dec, in degrees, with NaN for a missing position"
        )
    in_range = found.ra.min(initial=0) >= 0 and found.ra.max(initial=0) < 360
    return found if in_range else found._replace(ra=found.ra % 360)


def _pairs(ra1: Any, dec1: Any, ra2: Any, dec2: Any, radius_arcsec: float) -> tuple[Ints, Ints, Floats]:
    """Return rows and haversines of pairs within the radius, which include every position's nearest, maybe twice."""
    first, second = checked_positions(ra1, dec1), checked_positions(ra2, dec2)
    radius = radius_in_degrees(radius_arcsec)
    a, b = _candidates_in_zones(first, second, radius) or _nearest_in_trees(first, second, radius)
    half = np.pi / 360
    across = np.cos(2 * half * a.dec) * np.cos(2 * half * b.dec) * np.sin(half * (a.ra - b.ra)) ** 2
    haversine = np.sin(half * (a.dec - b.dec)) ** 2 + across
    close = haversine <= np.sin(half * radius) ** 2
    return a.row[close], b.row[close], haversine[close]


def _candidates_in_zones(
    first: Positions, second: Positions, radius: float
) -> tuple[Positions, Positions] | None:
    """Sort by zone of declination and then RA, which puts a position's candidates together. Return None if crowded."""
    reach = radius + _MARGIN
    height = max(_ZONE_HEIGHT_IN_RADII * reach, 0.005)

    def zone_of(dec: Floats) -> Floats:
        return np.floor((dec + 90) / height)

    # A target near a border is listed in both zones, so that each position searches only its own.
    lower, upper = zone_of(second.dec - reach), zone_of(second.dec + reach)
    twice = np.flatnonzero(lower != upper)
    target_key, target = _sorted(
        lower * _ZONE_STRIDE + second.ra, upper[twice] * _ZONE_STRIDE + second.ra[twice], twice
    )

    edges = np.abs(height * np.arange(int(180 / height) + 2) - 90)
    poleward = np.maximum(edges[:-1], edges[1:])
    sine = np.sin(np.radians(reach)) / np.cos(np.radians(np.minimum(poleward, 90 - reach)))
    half_widths = np.where(poleward + reach >= 90, 180, np.degrees(np.arcsin(np.minimum(sine, 1))))

    # A window that crosses RA = 0 is searched again from the other side.
    zone = zone_of(first.dec)
    key = zone * _ZONE_STRIDE + first.ra
    wraps = np.flatnonzero(np.abs(first.ra - 180) + half_widths[zone.astype(np.intp)] >= 180)
    key, query = _sorted(key, key[wraps] + np.where(first.ra[wraps] < 180, 360, -360), wraps)
    half_width = half_widths[((key + 360) / _ZONE_STRIDE).astype(np.intp)]

    start = np.searchsorted(target_key, key - half_width)
    count = np.searchsorted(target_key, key + half_width, side="right") - start
    if (total := count.sum()) > _CROWDED * (len(key) + len(target_key)):
        return None
    at = np.arange(total) + np.repeat(start + count - np.cumsum(count), count)
    return first.take(np.repeat(query, count)), second.take(target[at])


def _sorted(keys: Floats, more_keys: Floats, more_rows: Ints) -> tuple[Floats, Ints]:
    """Return all the keys in order, with the row of each."""
    rows = np.concatenate([np.arange(len(keys)), more_rows])
    keys = np.concatenate([keys, more_keys])
    order = np.argsort(keys)
    return keys[order], rows[order]


def _nearest_in_trees(first: Positions, second: Positions, radius: float) -> tuple[Positions, Positions]:
    from scipy.spatial import KDTree  # slow to import, and needed only in crowded fields

    def query(queries: Positions, targets: Positions) -> tuple[Ints, Ints]:
        # A tree cannot split equal positions, and would compare every query with all of them.
        ra = np.where(np.abs(targets.dec) == 90, 0, targets.ra)
        distinct = np.unique(ra + 1j * targets.dec, return_index=True)[1]
        tree = KDTree(unit_vectors(targets)[distinct], balanced_tree=False)
        chord, at = tree.query(unit_vectors(queries), distance_upper_bound=np.radians(radius + _MARGIN))
        found = np.flatnonzero(np.isfinite(chord))
        return found, distinct[at[found]]

    (i, j), (back_j, back_i) = query(first, second), query(second, first)
    return first.take(np.concatenate([i, back_i])), second.take(np.concatenate([j, back_j]))


def unit_vectors(positions: Positions) -> Floats:
    ra, dec = np.radians(positions.ra), np.radians(positions.dec)
    return np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])


def _is_nearest(own: Ints, other: Ints, distance: Floats) -> Bools:
    """Tell whether each pair is the closest of those that share its `own` row."""
    closest = np.bincount(own)[own] == 1
    contested = np.flatnonzero(~closest)
    ranked = contested[np.lexsort((other[contested], distance[contested], own[contested]))]
    _, starts, counts = np.unique(own[ranked], return_index=True, return_counts=True)
    closest[ranked] = other[ranked] == np.repeat(other[ranked[starts]], counts)
    return closest
