"""A survey is a selection and a volume, by field. Both a planned one and a sample's own become thin shells.

Each shell has the limits that a galaxy there would have met. A sample shows those limits only where it has galaxies,
so they are carried to every other distance.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.core.boundary import guarded
from copulf.core.cosmology import MAX_REDSHIFT, Cosmology
from copulf.core.errors import InputError, MissingInput
from copulf.core.regions import Columns, groups
from copulf.samples.limit_laws import (
    ROUNDING_DEX,
    LimitLaw,
    distance_enclosing,
    ends_of_lists,
    volume_range,
    volume_within,
)
from copulf.samples.sample import Band, Sample
from copulf.samples.selection import Cuts

_SHELLS = 60
_PLANNED_SHELLS = 2000
_DEPTHS_IN_A_BAND, _MOST_DEPTHS = 8, 25
_NEAREST_MPC = 1e-3


@dataclass(frozen=True, eq=False)
class Shells:
    """Thin shells of distance, each with its volume and its limits.

    A field is cut into zones of distance wherever a band starts or stops selecting; most fields are one zone. A zone
    whose limits vary from galaxy to galaxy has one run of shells for each of several depths.
    """

    template: Sample
    """One galaxy for each shell. Its values mean nothing, but its selection is the sample's."""
    volume: Floats
    """Comoving, in Mpc³, over the whole of the shell's field."""
    depth: Ints
    """The run that each shell belongs to."""
    counts: Floats
    """The galaxies at each depth, by weight."""
    zone: Ints
    """The zone of each depth. A zone's depths share its field's area."""

    @classmethod
    def of_one_depth(cls, template: Sample, volume: Floats) -> "Shells":
        return cls(template, volume, np.zeros(len(volume), np.intp), np.ones(1), np.zeros(1, np.intp))

    def counts_at(self, densities: Floats) -> Floats:
        """Return the galaxies in each shell, given the density of those that it would select.

        The share of a field's area that has one depth is not known, but follows from the galaxies found at it:
        it is proportional to their number, over the number that the whole area would give at that depth.
        """
        in_whole_area = densities * self.volume
        totals = np.bincount(self.depth, in_whole_area)
        areas = np.divide(self.counts, totals, np.zeros(len(totals)), where=totals > 0)
        return in_whole_area * np.nan_to_num(areas / np.bincount(self.zone, areas)[self.zone])[self.depth]


def shells_of(sample: Sample) -> Shells:
    """Cut a sample's survey into shells. Fields with no galaxies are left out.

    Raise MissingInput if the sample has no volume.
    """
    parts = sample.by_field()
    if any(part.area_deg2 is None for part in parts):
        raise MissingInput(sample.why_no_area)
    rows, distances, volumes, levels, counts, zones = [], [], [], [], [], []
    every_zone = ((index, *zone) for index, part in enumerate(parts) if len(part) for zone in _zones(part))
    for zone, (index, inside, edges) in enumerate(every_zone):
        own = np.flatnonzero(sample.field_index == index)[inside] if sample.fields else inside
        part = parts[index].take(inside)
        log_distance = np.log10(part.luminosity_distance)
        middles = np.cbrt((edges[1:] ** 3 + edges[:-1] ** 3) / 2)
        for members, in_shells in _depths(part, log_distance, np.log10(middles)):
            members = members[np.argsort(log_distance[members])]
            nearest = np.searchsorted(log_distance[members], np.log10(middles)).clip(max=len(members) - 1)
            rows.append(own[members[nearest]])
            distances.append(middles)
            volumes.append(np.diff(volume_within(sample.cosmology, edges)) * (part.area_deg2 or 0))
            levels.append(in_shells)
            counts.append(len(members) if part.weight is None else part.weight[members].sum())
            zones.append(zone)
    taken, distance = sample.take(np.concatenate(rows)), np.concatenate(distances)
    template = replace(
        taken,
        z=sample.cosmology.redshift_at_luminosity_distance(distance),
        distance=distance,
        weight=None,
        bands={
            name: band.at_level(np.concatenate([each[name] for each in levels]))
            for name, band in taken.bands.items()
        },
    )
    depth = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
    return Shells(template, np.concatenate(volumes), depth, np.array(counts, float), np.array(zones))


def _zones(part: Sample) -> Iterator[tuple[Ints, Floats]]:
    """Yield the galaxies of each zone of one field, and the luminosity distances that bound the zone's shells.

    The shells are thinnest where the galaxies are.
    """
    distance = part.luminosity_distance
    near, far = distance_enclosing(part.cosmology, np.array(volume_range(part)))
    if far <= near:
        raise MissingInput(
            f"A density needs galaxies at more than one distance in {part.name}, or its z_range."
        )
    crowded = np.quantile(distance, np.linspace(0, 1, _SHELLS))
    spread = np.geomspace(max(near, min(crowded[0] / 3, far / 2), _NEAREST_MPC), far, _SHELLS)
    ends = np.unique([end for end in ends_of_lists(part) if near < end < far])
    zone = np.searchsorted(ends, distance)
    for index, (low, high) in enumerate(pairwise([near, *ends, far])):
        if (inside := np.flatnonzero(zone == index)).size:
            yield inside, np.unique(np.clip([low, *crowded, *spread], low, high))


def _depths(part: Sample, log_distance: Floats, log_middles: Floats) -> Iterator[tuple[Ints, Columns]]:
    """Yield the galaxies at each depth of one zone, and each band's limit in the shells there."""
    for rows in groups([np.isnan(band.level) for band in part.bands.values()]):
        laws = {
            name: LimitLaw.of(band.take(rows), log_distance[rows]).at for name, band in part.bands.items()
        }
        excess = {name: part.bands[name].level[rows] - law(log_distance[rows]) for name, law in laws.items()}
        varied = [each for each in excess.values() if np.ptp(each) > ROUNDING_DEX]
        alike = [np.arange(len(rows))]
        for each in varied:
            count = min(_DEPTHS_IN_A_BAND, round(_MOST_DEPTHS ** (1 / len(varied))))
            ordered = (own[np.argsort(each[own])] for own in alike)
            alike = [share for own in ordered for share in np.array_split(own, min(count, len(own)))]
        for own in alike:
            yield (
                rows[own],
                {name: law(log_middles) + _typical(excess[name][own]) for name, law in laws.items()},
            )


def _typical(limits: Floats) -> float:
    """Return the one log limit at which these galaxies would stand for as much area as they do at their own.

    Each stands for an area in proportion to 1 / N(> S), which is S^1.5 in Euclidean space. Their plain mean would
    leave a survey of very uneven depth with too low a density.
    """
    return float(np.log10(np.mean(10 ** (1.5 * limits))) / 1.5)


Limit = float | Callable[[Floats], Floats]
"""log L, the same at every distance or as a function of redshift."""


@dataclass(frozen=True)
class Survey:
    """A survey that is planned, for `predict_counts` and `mock_catalogue`.

    Parameters
    ----------
    area_deg2 : float
        The sky that it covers.
    z_range : (float, float)
        Its lowest and highest redshift.
    cuts : mapping of str to float or callable
        For each band that selects, a log L or a function of redshift that gives one, as `flux_limit` makes.
    depths : mapping of str to float or callable, optional
        Detection limits. A band that selects is otherwise as deep as its cut, and any other has no limit.
    selection : {"either", "both"}, default "either"
        Whether a galaxy has to pass one of two cuts, or both.
    cosmology : Cosmology, optional
        Flat, with H0 = 70 and Ωm = 0.3, by default.

    Examples
    --------
    >>> import copulf
    >>> cut = copulf.flux_limit(80, "uJy", "24 um", "mips_15")
    >>> copulf.Survey(area_deg2=0.5, z_range=(0.6, 0.8), cuts={"tir": cut}).selection
    'either'
    """

    area_deg2: float
    z_range: tuple[float, float]
    cuts: Mapping[str, Limit]
    depths: Mapping[str, Limit] = field(default_factory=dict)
    selection: Literal["either", "both"] = "either"
    cosmology: Cosmology = field(default_factory=Cosmology)

    def __post_init__(self) -> None:
        if not (0 < self.area_deg2 <= 41_253 and 0 <= self.z_range[0] < self.z_range[1] <= MAX_REDSHIFT):
            raise InputError(
                "A survey needs a positive area_deg2 of at most the whole sky, "
                f"and a z_range that increases within 0 to {MAX_REDSHIFT:g}."
            )

    def template(self, bands: Sequence[str], z: Floats, errors: Mapping[str, float] | None = None) -> Sample:
        """Return galaxies at these redshifts with the survey's cuts, depths and errors, but no values yet."""
        size, errors, depths = len(z), errors or {}, {**self.cuts, **self.depths}

        def at_each(limit: Limit) -> Floats:
            if hasattr(limit, "cosmology"):
                # A `flux_limit` is known by this, since importing it would bring in astropy's units.
                return limit(z, self.cosmology)  # type: ignore[call-arg, operator]
            return limit(z) if callable(limit) else np.full(size, limit, float)

        return Sample(
            id=np.arange(1, size + 1).astype(f"U{len(str(size))}"),
            z=z,
            bands={
                name: Band(
                    log_l=np.zeros(size),
                    is_limit=np.zeros(size, bool),
                    cut=at_each(self.cuts.get(name, np.nan)),
                    depth=at_each(depths[name]) if name in depths else None,
                    err=np.full(size, errors[name]) if name in errors else None,
                )
                for name in bands
            },
            selection=Cuts(self.selection),
            z_range=self.z_range,
            cosmology=self.cosmology,
            name="mock",
        )

    @property
    def shell_edges(self) -> Floats:
        """The redshifts that bound its shells, which are thinnest nearby, where the limits change fastest."""
        low, high = self.z_range
        return low + (high - low) * np.linspace(0, 1, _PLANNED_SHELLS + 1) ** 2

    def shells(self, bands: Sequence[str], errors: Mapping[str, float] | None = None) -> Shells:
        """Return it as one field of one depth."""
        edges = self.shell_edges
        template = self.template(bands, (edges[1:] + edges[:-1]) / 2, errors)
        volume = np.diff(self.cosmology.volume(edges, self.area_deg2))
        return Shells.of_one_depth(template, volume)


Survey.__init__ = guarded(Survey.__init__)  # type: ignore[method-assign]
