"""The probability that each nearby source is a galaxy's counterpart, and that none is.

A counterpart lies at a random offset from its galaxy. Unrelated sources are a Poisson field of the local density.
That density, the share of galaxies with a counterpart and the counterparts' brightnesses are fitted by EM.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from copulf.catalogs.assignment import passed_on, shares, unclaimed, with_exact_groups
from copulf.catalogs.crossmatch import checked_positions, radius_in_degrees, unit_vectors
from copulf.catalogs.values import as_floats
from copulf.core.arrays import Floats, Ints
from copulf.core.errors import ConvergenceError, InputError
from copulf.core.progress import progress

if TYPE_CHECKING:
    from astropy.table import Table

MAX_PAIRS = 20_000_000
# Shares of galaxies, and how far their positions stray along one axis, in diameters. Of IRAS galaxies over 1′
# across, most are listed within a hundredth of a diameter of the centre, and the rest on any knot of the disc.
_OFF_CENTRE = ((0.8, 0.01), (0.1, 0.075), (0.1, 0.25))
_NEIGHBOURS, _PROBES = 30, 500
# What the surroundings say of the density within the search radius counts as this many sources.
_PRIOR_SOURCES = 5
_MOST_BINS, _PAIRS_A_BIN = 12, 30
_MOST_ROUNDS, _TOLERANCE = 2000, 1e-4
_ARCSEC = np.pi / 648_000


class Sources:
    """These are the rows of a catalogue that have a position. Errors (1σ along one axis) and sizes are in arcsec."""

    def __init__(self, ra: Any, dec: Any, error: Any, diameter: Any, brightness: Any = None, which: str = ""):
        at, self.size = checked_positions(ra, dec), np.size(ra)
        self.row, self.tree = at.row, KDTree(unit_vectors(at), balanced_tree=False, compact_nodes=False)

        def column(values: Any, name: str, unit: str | None) -> Floats:
            if (floats := as_floats(values, unit)).shape not in ((), (self.size,)):
                raise InputError(
                    f"{name}{which} must be one number, or one for each of {self.size:,} positions"
                )
            return np.broadcast_to(floats, self.size)[self.row]

        self.error = column(error, "err", "arcsec")
        if (wrong := ~((self.error >= 0) & np.isfinite(self.error))).any():
            raise InputError(f"err{which} is missing or negative at index {self.row[wrong][0]}")
        self.diameter = np.nan_to_num(column(diameter, "diameter", "arcsec"), posinf=0).clip(0)
        self.brightness = None if brightness is None else column(brightness, "brightness", None)

    def by_row(self, values: Floats) -> Floats:
        """Return a value for every row of the catalogue, which is 1 for those with no position."""
        whole = np.ones(self.size)
        whole[self.row] = values
        return whole


@dataclass(frozen=True, eq=False)
class Matches:
    i: Ints
    """`i` and `j` are the rows of each pair within the radius, in order of galaxy and then of probability."""
    j: Ints
    arcsec: Floats
    probability: Floats
    no_counterpart: Floats
    """This is each galaxy's probability that none of its pairs is right."""
    missed: Floats
    """In this part of it, any counterpart was out of reach or left out."""
    fraction: float
    """This share of the galaxies has a counterpart."""
    unrelated: Floats
    """This is each source's probability of being no galaxy's."""
    favour: Floats
    """Each source's brightness is this much commoner among counterparts than among unrelated sources."""
    density_per_deg2: float
    """This is the density of unrelated sources, as the median over the galaxies."""

    @property
    def adopted(self) -> Ints:
        """Return the pairs that are the likeliest for both their members, and likelier than no counterpart."""
        first = np.flatnonzero(np.diff(self.i, prepend=-1))
        first = first[self.probability[first] > self.no_counterpart[self.i[first]]]
        first = first[np.argsort(-self.probability[first], kind="stable")]
        return np.sort(first[np.unique(self.j[first], return_index=True)[1]])


def match_probabilities(
    ra1: ArrayLike,
    dec1: ArrayLike,
    err1: ArrayLike,
    ra2: ArrayLike,
    dec2: ArrayLike,
    err2: ArrayLike,
    area_deg2: float | None = None,
    radius_arcsec: float = 10,
    *,
    diameter1: ArrayLike = np.nan,
    diameter2: ArrayLike = np.nan,
    brightness2: ArrayLike | None = None,
    missed: float = 0,
    density_within_arcsec: float | None = None,
    density_per_deg2: float | None = None,
    counterpart_fraction: float | None = None,
    one_to_one: bool = True,
) -> "Table":
    """Give each source near a galaxy its probability of being that galaxy's counterpart.

    Parameters
    ----------
    ra1, dec1, ra2, dec2 : array_like
        The galaxies' and the sources' positions, in degrees. A masked or NaN position matches nothing.
    err1, err2 : float or array_like
        Their errors in arcsec, 1σ along each axis.
    area_deg2 : float, optional
        The sky that the sources cover. By default their density is measured around the galaxies alone.
    radius_arcsec : float, default 10
        The widest separation of a pair. Counterparts beyond it are allowed for.
    diameter1, diameter2 : float or array_like, optional
        In arcsec, for objects so large that a position may be off their centre. NaN for a point.
    brightness2 : array_like, optional
        The sources' magnitudes or fluxes. How counterparts differ from other sources in it is learnt.
    missed : float, default 0
        The share of counterparts that the second catalogue should list and does not.
    density_within_arcsec : float, optional
        The radius in which sources are counted for their local density. By default it holds about 30.
    density_per_deg2 : float, optional
        One density of unrelated sources, in place of the local ones.
    counterpart_fraction : float, optional
        The share of galaxies that have a counterpart. By default it is fitted.
    one_to_one : bool, default True
        Whether a source can belong to only one galaxy.

    Returns
    -------
    astropy.table.Table
        A row for each pair, by galaxy and then from the likeliest: the rows `i` and `j`, `arcsec` and `probability`.
        Its `meta` has `no_counterpart`, the probability for each galaxy that none of its pairs is right,
        `counterpart_fraction` and `density_per_deg2`.

    Raises
    ------
    InputError
        For an error that is missing or negative, or more than 20 million pairs.
    ConvergenceError
        If the field is so crowded that the probabilities do not settle.

    Examples
    --------
    >>> import copulf
    >>> pairs = copulf.match_probabilities(
    ...     [10, 20], [0, 0], 1, [10, 10], [0.0005, -0.001], 1, density_per_deg2=1e5, counterpart_fraction=0.5
    ... )
    >>> pairs["j"].tolist(), pairs["probability"].round(2).tolist(), pairs.meta["no_counterpart"].round(2).tolist()
    ([0, 1], [0.77, 0.07], [0.17, 1.0])
    """
    from astropy.table import Table  # Deferred: it is slow to import.

    stated = area_deg2, density_per_deg2, counterpart_fraction
    highest = {"area_deg2": 41_254, "density_per_deg2": np.inf, "counterpart_fraction": 1}
    for (name, high), value in zip(highest.items(), stated, strict=True):
        if value is not None and not 0 < value < high:
            raise InputError(f"{name} is {value}; it must be above 0 and below {high:g}")
    if not 0 <= missed < 1:
        raise InputError(f"missed is {missed}; it must be at least 0 and below 1")
    galaxies = Sources(ra1, dec1, err1, diameter1, None, "1")
    sources = Sources(ra2, dec2, err2, diameter2, brightness2, "2")
    search = radius_arcsec, missed, density_within_arcsec, *stated, one_to_one
    found = find_counterparts(galaxies, sources, *search)
    meta = {
        "no_counterpart": found.no_counterpart,
        "counterpart_fraction": found.fraction,
        "density_per_deg2": found.density_per_deg2,
    }
    return Table({key: getattr(found, key) for key in ("i", "j", "arcsec", "probability")}, meta=meta)


def find_counterparts(
    first: Sources,
    second: Sources,
    radius_arcsec: float,
    missed: float = 0,
    density_within_arcsec: float | None = None,
    area_deg2: float | None = None,
    density_per_deg2: float | None = None,
    counterpart_fraction: float | None = None,
    one_to_one: bool = True,
) -> Matches:
    """Find the pairs' probabilities, with the priors that they themselves imply. See `match_probabilities`."""
    radius = 3600 * radius_in_degrees(radius_arcsec)
    i, j, arcsec = _pairs(first, second, radius)
    per_arcsec2, beyond = _offsets(first, second, i, j, arcsec, radius)
    per_arcsec2, unseen = (1 - missed) * per_arcsec2, missed + (1 - missed) * beyond
    density = _field(first, second, j, radius, density_within_arcsec, area_deg2, density_per_deg2)
    fraction, (unrelated, favour) = counterpart_fraction or 0.5, np.ones((2, len(second.row)))
    probability, available, bins = np.zeros(len(i)), np.ones(len(i)), None
    for _ in progress(iter(range(_MOST_ROUNDS)), "Rounds of a match"):
        single = 1 - fraction * (1 - unseen)
        odds = fraction * favour[j] * per_arcsec2 / (density(unrelated) * single)[i]
        if one_to_one:
            available = passed_on(i, j, odds, available)
        before, probability = probability, shares(i, odds * available)
        if np.abs(probability - before).max(initial=0) < _TOLERANCE:
            break
        if one_to_one:
            unrelated = unclaimed(i, j, odds, available, len(unrelated))
        else:
            unrelated = np.maximum(1 - np.bincount(j, probability, len(unrelated)), 0)
        if second.brightness is not None:
            bins = _bins(second.brightness, 1 - unrelated) if bins is None else bins
            favour = _favour(bins, 1 - unrelated)
        if not counterpart_fraction:
            paired = np.bincount(i, probability, len(unseen))
            hidden = (1 - paired) * fraction * unseen / single
            fraction = float((paired.sum() + hidden.sum() + 0.5) / (len(unseen) + 1))
    else:
        raise ConvergenceError(
            "The match probabilities do not settle: the field is too crowded for these position errors. "
            "Check the errors, or leave out the faintest sources."
        )
    if one_to_one:
        probability = with_exact_groups(i, j, odds, probability)
    order = np.lexsort((j, -probability, i))
    none = np.maximum(1 - np.bincount(i, probability, len(unseen)), 0)
    return Matches(
        first.row[i[order]],
        second.row[j[order]],
        arcsec[order],
        probability[order],
        first.by_row(none),
        first.by_row(none * unseen / single),
        fraction,
        second.by_row(unrelated),
        second.by_row(favour),
        float(np.median(density(unrelated)) * 3600**2) if len(first.row) else np.nan,
    )


def _chord(arcsec: float) -> float:
    return 2 * np.sin(arcsec * _ARCSEC / 2)


def _pairs(first: Sources, second: Sources, radius: float) -> tuple[Ints, Ints, Floats]:
    if (count := first.tree.count_neighbors(second.tree, _chord(radius))) > MAX_PAIRS:
        raise InputError(
            f"{count:,} pairs lie within {radius:g}″, over the limit of {MAX_PAIRS:,}; search a smaller radius"
        )
    found = first.tree.sparse_distance_matrix(second.tree, _chord(radius), output_type="ndarray")
    return found["i"].astype(np.intp), found["j"].astype(np.intp), 2 * np.arcsin(found["v"] / 2) / _ARCSEC


def _offsets(
    first: Sources, second: Sources, i: Ints, j: Ints, arcsec: Floats, radius: float
) -> tuple[Any, Any]:
    """Return the density of each pair's offset per arcsec², and each galaxy's chance of one beyond the radius."""
    variance = first.error[i] ** 2 + second.error[j] ** 2
    diameter = np.maximum(first.diameter[i], second.diameter[j])
    if not (variance + diameter).all():
        raise InputError("the position errors of both catalogues are 0; give at least one its error")
    usual = first.error**2 + (np.median(second.error) if len(second.row) else 0) ** 2 + 1e-30
    density, beyond = 0.0, 0.0
    for share, width in _OFF_CENTRE:
        own = variance + (width * diameter) ** 2
        density += share * np.exp(-(arcsec**2) / (2 * own)) / (2 * np.pi * own)
        beyond += share * np.exp(-(radius**2) / (2 * (usual + (width * first.diameter) ** 2)))
    return density, beyond


def _field(
    first: Sources,
    second: Sources,
    j: Ints,
    radius: float,
    within_arcsec: float | None,
    area_deg2: float | None,
    per_deg2: float | None,
) -> Callable[[Floats], Floats]:
    """Return the density of unrelated sources per arcsec² at each galaxy, given each source's chance of being one."""
    if per_deg2 or not len(j):
        return lambda _: np.full(len(first.row), (per_deg2 or 0) / 3600**2)
    size, reach = len(second.row), within_arcsec and 3600 * radius_in_degrees(within_arcsec)
    if not reach:
        chords = second.tree.query(second.tree.data[:: 1 + size // _PROBES], [min(_NEIGHBOURS + 1, size)])[0]
        reach = max(2 * np.arcsin(min(np.median(chords) / 2, 1)) / _ARCSEC, radius)
    counts = second.tree.query_ball_point(first.tree.data, _chord(reach), return_length=True)
    area, mean = np.pi * (_chord(reach) / _ARCSEC) ** 2, max(counts.mean(), 1 / len(counts))
    # Counts that vary no more than Poisson's are pulled all the way to their mean.
    strength = mean**2 / max(counts.var() - mean, 1e-3 * mean)
    mean = size * area / (area_deg2 * 3600**2) if area_deg2 else mean
    local = mean / area * (strength + counts) / (strength + mean)

    def density(unrelated: Floats) -> Floats:
        share, expected = (unrelated.sum() + 1) / (size + 1), np.pi * radius**2 * local.sum()
        # With no area the search circles set the level, which clustering or a catalogue of cut-outs would shift.
        level = (unrelated[j].sum() + _PRIOR_SOURCES) / (expected + _PRIOR_SOURCES / share)
        return local * (share if area_deg2 else level)

    return density


def _bins(brightness: Floats, claimed: Floats) -> Ints:
    """Make bins with equal numbers of likely counterparts, and one more for sources with no value."""
    known = np.isfinite(brightness)
    count = int(min(claimed[known].sum() // _PAIRS_A_BIN, _MOST_BINS))
    likely = known & (claimed > 0)
    levels, edges = np.arange(1, count) / max(count, 1), np.empty(0)
    if count > 1:
        edges = np.quantile(brightness[likely], levels, weights=claimed[likely], method="inverted_cdf")
    return np.where(known, np.searchsorted(edges, brightness), len(edges) + 1)


def _favour(bins: Ints, claimed: Floats) -> Floats:
    counterparts, everything = np.bincount(bins, claimed), np.bincount(bins)
    # One imagined source of each kind in each bin keeps the ratio off 0 and infinity.
    counterparts, others = counterparts + (everything > 0), everything - counterparts + 1
    return (counterparts / counterparts.sum() / (others / others[everything > 0].sum()))[bins]
