"""A survey as thin shells in distance, each with the limits that a galaxy there would have met.

The sample shows those limits only where it has galaxies, so they are carried to every other distance.
"""

from dataclasses import dataclass, replace

import numpy as np

from copulf.arrays import Floats, Ints
from copulf.errors import MissingInput
from copulf.marginals.limits import ROUNDING_DEX, LimitLaw, distance_enclosing, volume_range, volume_within
from copulf.samples.events import groups
from copulf.samples.sample import Sample

_SHELLS = 60
_DEPTHS = 8
_NEAREST_MPC = 1e-3


@dataclass(frozen=True, eq=False)
class Shells:
    """A field whose limits vary over the sky has one run of shells for each of several depths."""

    template: Sample
    """One galaxy for each shell. Its values mean nothing, but its selection is the sample's."""
    volume: Floats
    """Comoving, in Mpc³, over the whole of the shell's field."""
    depth: Ints
    """The run that each shell belongs to."""
    counts: Floats
    """The galaxies at each depth, by weight."""
    field: Ints
    """The field of each depth."""

    def effective_volumes(self, chances: Floats) -> Floats:
        """For each field, ∫ chance dV, given each shell's chance of selecting a galaxy.

        The share of a field's area that has one depth is not known, but follows from the galaxies found at it.
        """
        whole_area = np.bincount(self.depth, chances * self.volume)
        return np.bincount(self.field, self.counts) / np.bincount(self.field, self.counts / whole_area)


def shells_of(sample: Sample) -> Shells:
    """Raises MissingInput if the sample has no volume. Fields with no galaxies are left out."""
    parts = sample.by_field()
    if any(part.area_deg2 is None for part in parts):
        raise MissingInput(sample.why_no_area)
    rows, distances, volumes, levels, counts, fields = [], [], [], [], [], []
    for index, part in enumerate(parts):
        if not len(part):
            continue
        own = np.flatnonzero(sample.field_index == index) if sample.fields else np.arange(len(sample))
        log_distance, (middles, volume) = np.log10(part.luminosity_distance), _shells(part)
        for members, in_shells in _depths(part, log_distance, np.log10(middles)):
            members = members[np.argsort(log_distance[members])]
            nearest = np.searchsorted(log_distance[members], np.log10(middles)).clip(max=len(members) - 1)
            rows.append(own[members[nearest]])
            distances.append(middles)
            volumes.append(volume)
            levels.append(in_shells)
            counts.append(len(members) if part.weight is None else part.weight[members].sum())
            fields.append(index)
    taken, distance = sample.take(np.concatenate(rows)), np.concatenate(distances)
    template = replace(
        taken,
        z=sample.cosmology.redshift_at_luminosity_distance(distance),
        distance=distance,
        weight=None,
        bands={
            name: band.at_its_cut().at_level(np.concatenate([each[name] for each in levels]))
            for name, band in taken.bands.items()
        },
    )
    depth = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
    field = np.unique(fields, return_inverse=True)[1]
    return Shells(template, np.concatenate(volumes), depth, np.array(counts, float), field)


def _shells(part: Sample) -> tuple[Floats, Floats]:
    """The middle of each in luminosity distance, and its volume. They are thinnest where the galaxies are."""
    cosmology, distance = part.cosmology, part.luminosity_distance
    ends = volume_range(part, volume_within(cosmology, distance))
    near, far = distance_enclosing(cosmology, np.array(ends))
    if far <= near:
        raise MissingInput(
            f"A density needs galaxies at more than one distance in {part.name}, or its z_range."
        )
    crowded = np.quantile(distance, np.linspace(0, 1, _SHELLS))
    spread = np.geomspace(max(near, min(crowded[0] / 3, far / 2), _NEAREST_MPC), far, _SHELLS)
    edges = np.unique(np.clip([near, *crowded, *spread], near, far))
    within = volume_within(cosmology, edges) * (part.area_deg2 or 0)
    return np.cbrt((edges[1:] ** 3 + edges[:-1] ** 3) / 2), np.diff(within)


def _depths(part: Sample, log_distance: Floats, log_middles: Floats) -> list[tuple[Ints, dict[str, Floats]]]:
    """The galaxies at each depth, and each band's limit in the shells there."""
    found = []
    for rows in groups([np.isnan(band.level) for band in part.bands.values()]):
        laws = {
            name: LimitLaw.of(band.take(rows), log_distance[rows]).at for name, band in part.bands.items()
        }
        excess = {name: part.bands[name].level[rows] - law(log_distance[rows]) for name, law in laws.items()}
        most_varied = max(map(np.nan_to_num, excess.values()), key=np.ptp)
        count = min(_DEPTHS, len(rows)) if np.ptp(most_varied) > ROUNDING_DEX else 1
        for own in np.array_split(np.argsort(most_varied), count):
            found.append(
                (rows[own], {name: law(log_middles) + excess[name][own].mean() for name, law in laws.items()})
            )
    return found
