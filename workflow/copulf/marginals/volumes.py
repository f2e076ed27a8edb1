"""Vmax: the volume in which each galaxy could have been selected (Schmidt 1968; Avni & Bahcall 1980).

    Vmax = Σ_fields area × ∫ P(selected | the galaxy's values, the field's limits at D) dV(D)

A galaxy keeps its values as it is moved along the line of sight, and the limits follow their `LimitLaw`.
"""

from dataclasses import dataclass, replace

import numpy as np

from copulf.core.arrays import Floats, Ints, legendre
from copulf.core.uncertainty import poisson_fraction
from copulf.marginals.selection_probability import chance, deciding_bands, is_sharp, members
from copulf.samples.limit_laws import LimitLaw, distance_enclosing, volume_range, volume_within
from copulf.samples.sample import Band, Sample
from copulf.samples.survey import Shells, shells_of

# The layer at a field's near edge holds this share of the volume in front of the field, or of its own if less.
_EDGE_LAYER = 0.1
# Soft limits are tabulated on a ladder of distances, even in ln V, from this share of the nearest galaxy's V.
_TOP_RUNG, _LOWEST_RUNG = 2**14, 1e-4
_NODES, _BLOCK = 8, 16_384
# The fields' volumes are compared on a grid with at most so many points in all, and along one band.
_GRID_POINTS, _MOST_ALONG_A_BAND = 10_000, 400


@dataclass(frozen=True, eq=False)
class Volumes:
    """Comoving volumes, in Mpc³ for each deg² of sky. They are NaN for a galaxy that an estimate does not use."""

    accessible: dict[str, Floats]
    """Vmax for each band, summed over the fields and divided by the whole area."""
    own: dict[str, Floats]
    """Vmax in the galaxy's own field."""
    nearer: dict[str, Floats]
    """The part of that which lies in front of the galaxy."""
    any_cut: Floats
    """Vmax in its own field under the whole selection; NaN for a galaxy with no cut."""
    any_nearer: Floats
    near_edges: list[float]
    """The volume in front of each field."""


def volumes(sample: Sample) -> Volumes | None:
    """Return None if a field has every galaxy at one distance, and no redshift range."""
    parts, coupled = sample.by_field(), sample.selection.couples_bands(sample)
    whole = np.full((2, len(sample)), np.nan)
    by_band = {name: whole.copy() for name in sample.bands}
    near_edges = [0.0] * len(parts)
    for index, part in enumerate(parts):
        if not len(part):
            continue
        sight = _LineOfSight(part)
        if sight.far <= sight.near:
            return None
        rows = np.flatnonzero(sample.field_index == index) if sample.fields else slice(None)
        alone = {} if coupled else {name: sight.volumes(name) for name in sight.bands}
        for name, pair in alone.items():
            by_band[name][:, rows] = pair
        if sight.bands:
            whole[:, rows] = alone[sight.bands[0]] if len(alone) == 1 else sight.volumes(None)
        near_edges[index] = sight.near
    if coupled:
        by_band |= {name: np.where(members(sample, name), whole, np.nan) for name in sample.selecting_bands}
    own = {name: pair[1] for name, pair in by_band.items()}
    accessible = dict(own)
    if len(parts) > 1 and sample.area_deg2 and all(part.area_deg2 for part in parts):
        shells = shells_of(sample)
        areas = np.array([part.area_deg2 for part in parts])[sample.field_index]
        for name, volume in own.items():
            if (volume > 0).any():
                accessible[name] = _over_fields(sample, name, volume * areas, shells) / sample.area_deg2
    nearer = {name: pair[0] for name, pair in by_band.items()}
    return Volumes(accessible, own, nearer, whole[1], whole[0], near_edges)


def _has_z_max(band: Band) -> bool:
    return band.z_max is not None and not np.isnan(band.z_max[band.selected]).any()


class _LineOfSight:
    """One deg² of one field, along which its own galaxies are moved."""

    def __init__(self, field: Sample):
        self._field, distance = field, field.luminosity_distance
        self._log_distance, self._own = np.log10(distance), volume_within(field.cosmology, distance)
        self.near, self.far = volume_range(field)
        self.bands = [name for name, band in field.bands.items() if band.selected.any()]

    def volumes(self, alone: str | None) -> Floats:
        """Return V and Vmax in two rows, under one band's limit `alone`, or else under the whole selection.

        Vmax falls linearly to zero as a luminosity comes down to the limit at the near edge, so 1/Vmax has no finite
        variance, and one galaxy could outweigh all others. A galaxy that could be seen only in a thin layer at that
        edge therefore gets the mean Vmax of all such luminosities, which is half of the layer. For these galaxies
        the estimate is then N / ∫ Vmax dlog L, as in Page & Carrera 2000, and has the same expectation.
        """
        field, names = self._field, [alone] if alone else self.bands
        needs_all = field.selection.couples_bands(field)
        if is_sharp(field, None) if needs_all else all(is_sharp(field, name) for name in names):
            last = (np.fmin if needs_all else np.fmax).reduce([self._out_to_cut(name) for name in names])
            found = np.clip([np.minimum(self._own, last), last], self.near, self.far) - self.near
        else:
            found = self._integrated(alone)
        layer = _EDGE_LAYER * min(self.near, self.far - self.near)
        in_layer = (found[1] > 0) & (found[1] < layer)
        found[:, in_layer] *= layer / 2 / found[1, in_layer]
        return np.asarray(found)

    def _out_to_cut(self, name: str) -> Floats:
        """Return the volume out to where each galaxy falls to this band's cut, or NaN if it is below it already."""
        band, cosmology = self._field.bands[name], self._field.cosmology
        rows, found = band.selected, np.full(len(self._own), np.nan)
        if band.z_max is not None and _has_z_max(band):
            found[rows] = cosmology.volume(np.clip(band.z_max[rows], 0, 1e3), 1)
        else:
            law = LimitLaw.of(band, self._log_distance)
            farthest = law.reach((law.at(self._log_distance) + band.log_l - band.cut)[rows])
            found[rows] = volume_within(cosmology, 10**farthest)
        return np.maximum(found, self._own)

    def _integrated(self, alone: str | None) -> Floats:
        """Integrate the probability of any selection, in blocks of galaxies that fit the processor's cache."""
        field, cosmology = self._field, self._field.cosmology
        names = [alone] if alone else field.selecting_bands
        lowest = max(self.near, _LOWEST_RUNG * min(self._own.min(), self.far))
        rungs = np.geomspace(lowest, self.far, _TOP_RUNG + 1)
        distance = distance_enclosing(cosmology, rungs)
        z = cosmology.redshift_at_luminosity_distance(distance)
        rises = {name: self._rise(field.bands[name], np.log10(distance)) for name in names}
        found = np.full((2, len(field)), np.nan)
        counted = np.flatnonzero(np.any([field.bands[name].selected for name in names], axis=0))
        for rows in np.array_split(counted, -(-len(counted) // _BLOCK)):
            own = {name: (law, start[rows], rate[rows]) for name, (law, start, rate) in rises.items()}
            found[:, rows] = _Ladder(field.take(rows), alone, own, rungs, z, distance).volumes(
                self._own[rows]
            )
        return found

    def _rise(self, band: Band, log_distance: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the law at these distances, and each galaxy's limit as a start plus a rate times that law."""
        law, rate = LimitLaw.of(band, self._log_distance), np.ones(len(band.cut))
        here = law.at(self._log_distance)
        if band.z_max is not None and _has_z_max(band):
            farthest = self._field.cosmology.luminosity_distance(band.z_max.clip(1e-9, 1e3))
            rise = law.at(np.log10(farthest)) - here
            np.divide(band.log_l - band.cut, rise, out=rate, where=(rise > 0) & band.selected)
        return law.at(log_distance), band.level - rate * here, rate


@dataclass(frozen=True, eq=False)
class _Ladder:
    """Galaxies that keep their values, while their limits follow the rung that they are put on."""

    galaxies: Sample
    alone: str | None
    rises: dict[str, tuple[Floats, Floats, Floats]]
    rungs: Floats
    """The volume in front of each rung. `z` and `distance` are those of the rungs too."""
    z: Floats
    distance: Floats

    def volumes(self, own: Floats) -> Floats:
        """Return V and Vmax by Gauss's rule in comoving distance, which is exact where the probability is constant."""
        own = own.clip(self.rungs[0], self.rungs[-1])
        first, last = (self.rungs[self._last_seen(self._rung_of(own), end)] for end in (0, _TOP_RUNG))
        parts = []
        for start, stop in ((np.minimum(first, own), own), (own, np.maximum(last, own))):
            low, width = np.cbrt(start), np.cbrt(stop) - np.cbrt(start)
            total = np.zeros(len(own))
            for node, weight in zip(*legendre(_NODES), strict=True):
                radius = low + width * node
                total += weight * radius**2 * self._chance_at(self._rung_of(radius * radius * radius))
            parts.append(3 * width * total)
        return np.cumsum(parts, axis=0)

    def _rung_of(self, volume: Floats) -> Ints:
        first, last = self.rungs[[0, -1]]
        return (
            np.rint(np.log(volume / first) * (_TOP_RUNG / np.log(last / first)))
            .astype(int)
            .clip(0, _TOP_RUNG)
        )

    def _chance_at(self, rung: Ints) -> Floats:
        bands = self.galaxies.bands
        values = {name: np.where(bands[name].is_limit, -np.inf, bands[name].log_l) for name in self.rises}
        moved = {
            name: bands[name].at_level(start + rate * law[rung])
            for name, (law, start, rate) in self.rises.items()
        }
        there = replace(self.galaxies, z=self.z[rung], distance=self.distance[rung], bands=bands | moved)
        return chance(there, self.alone, values)

    def _last_seen(self, own: Ints, end: int) -> Ints:
        """Find by bisection where each galaxy is last seen, on the way from its own rung to one end."""
        lost = np.full(len(own), end)
        seen = np.where(self._chance_at(lost) > 0, end, own)
        while np.abs(lost - seen).max() > 1:
            middle = (seen + lost) // 2
            visible = self._chance_at(middle) > 0
            seen, lost = np.where(visible, middle, seen), np.where(visible, lost, middle)
        return seen


def _over_fields(sample: Sample, name: str, own: Floats, shells: Shells) -> Floats:
    """Return the sum over fields, as a galaxy's own volume over its field's share of the shells' volumes.

    Shares add up to one, so the densities are unbiased even where a field's depths are only roughly known.
    """
    from scipy.ndimage import map_coordinates

    names = deciding_bands(sample, name)
    values = np.array([sample.bands[each].log_l for each in names])
    low, high = np.nanmin(values[:, own > 0], axis=1), np.nanmax(values[:, own > 0], axis=1) + 1e-12
    size = min(_MOST_ALONG_A_BAND, round(_GRID_POINTS ** (1 / len(names))))
    axes = np.meshgrid(*np.linspace(low, high, size).T, indexing="ij")
    grid = {each: axis[..., None] for each, axis in zip(names, axes, strict=True)}
    tables = np.zeros((len(sample.fields), *axes[0].shape))
    shares = shells.counts / np.bincount(shells.zone, shells.counts)[shells.zone]
    coupled = sample.selection.couples_bands(sample)
    for depth, share in enumerate(shares):
        run = shells.depth == depth
        template = shells.template.take(run)
        field = np.asarray(template.field_index)[0]
        tables[field] += share * chance(template, None if coupled else name, grid) @ shells.volume[run]

    places = np.nan_to_num((values.T - low) / (high - low) * (size - 1)).T
    total, found = tables.sum(axis=0), own.copy()
    for index, table in enumerate(tables):
        rows = np.flatnonzero((sample.field_index == index) & (own > 0))
        here, everywhere = (
            map_coordinates(each, places[:, rows], order=1, mode="nearest") for each in (table, total)
        )
        found[rows] += (everywhere - here) * np.divide(own[rows], here, np.ones(len(rows)), where=here > 0)
    return found


def mean_v_over_vmax(nearer: Floats, accessible: Floats, weight: Floats | None) -> dict[str, float] | None:
    """Return ⟨V/Vmax⟩ (Schmidt 1968). A complete, uniform sample of N galaxies has 0.5 ± 1/√(12 N)."""
    rows = accessible > 0
    if not rows.any():
        return None
    weight = np.ones(rows.sum()) if weight is None else weight[rows]
    mean = np.average(nearer[rows] / accessible[rows], weights=weight)
    return {"mean": float(mean), "err": poisson_fraction(weight) / 12**0.5}
