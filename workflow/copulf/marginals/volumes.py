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
    """These are comoving volumes, in Mpc³ for each deg² of sky. They are NaN for a galaxy that is not used."""

    accessible: dict[str, Floats]
    """This is Vmax for each band, summed over the fields and divided by the whole area."""
    own: dict[str, Floats]
    """This is Vmax in the galaxy's own field."""
    nearer: dict[str, Floats]
    """This part of that lies in front of the galaxy."""
    any_cut: Floats
    """This is Vmax in its own field under the whole selection, or NaN for a galaxy with no cut."""
    any_nearer: Floats


def volumes(sample: Sample) -> Volumes | None:
    """Return None if a field has every galaxy at one distance, and no redshift range."""
    parts, coupled = sample.by_field(), sample.selection.couples_bands(sample)
    whole = np.full((2, len(sample)), np.nan)
    by_band = {name: whole.copy() for name in sample.bands}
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
    return Volumes(accessible, own, nearer, whole[1], whole[0])


def _has_z_max(band: Band) -> bool:
    return band.z_max is not None and not np.isnan(band.z_max[band.selected]).any()


class _LineOfSight:
    """This is one deg² of one field, along which its own galaxies are moved."""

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
        field, found = self._field, np.full((2, len(self._field)), np.nan)
        lowest = max(self.near, _LOWEST_RUNG * min(self._own.min(), self.far))
        ladder = _Ladder(field, alone, np.geomspace(lowest, self.far, _TOP_RUNG + 1))
        counted = np.flatnonzero(np.any([field.bands[name].selected for name in ladder.rises], axis=0))
        for rows in np.array_split(counted, -(-len(counted) // _BLOCK)):
            found[:, rows] = ladder.volumes(rows, self._own[rows])
        return found


class _Ladder:
    """Galaxies keep their values, while their limits follow the rung that they are put on."""

    def __init__(self, field: Sample, alone: str | None, rungs: Floats):
        """Each of the `rungs` is the volume in front of it."""
        self._field, self._alone, self._rungs = field, alone, rungs
        self._distance = distance_enclosing(field.cosmology, rungs)
        self._z = field.cosmology.redshift_at_luminosity_distance(self._distance)
        self.rises = {
            name: self._rise(field.bands[name]) for name in ([alone] if alone else field.selecting_bands)
        }

    def _rise(self, band: Band) -> tuple[Floats, Floats, Floats]:
        """Return the law on the rungs, and each galaxy's limit as a start plus a rate times that law."""
        log_distance, rate = np.log10(self._field.luminosity_distance), np.ones(len(band.cut))
        here = (law := LimitLaw.of(band, log_distance)).at(log_distance)
        if band.z_max is not None and _has_z_max(band):
            farthest = self._field.cosmology.luminosity_distance(band.z_max.clip(1e-9, 1e3))
            rise = law.at(np.log10(farthest)) - here
            np.divide(band.log_l - band.cut, rise, out=rate, where=(rise > 0) & band.selected)
        return law.at(np.log10(self._distance)), band.level - rate * here, rate

    def volumes(self, rows: Ints, own: Floats) -> Floats:
        """Return V and Vmax by Gauss's rule in comoving distance, which is exact where the probability is constant."""
        galaxies, own, parts = self._field.take(rows), own.clip(self._rungs[0], self._rungs[-1]), []
        bands = galaxies.bands
        values = {name: np.where(bands[name].is_limit, -np.inf, bands[name].log_l) for name in self.rises}

        def chance_at(rung: Ints) -> Floats:
            rises = self.rises.items()
            moved = {
                name: bands[name].at_level(at[rows] + rate[rows] * law[rung])
                for name, (law, at, rate) in rises
            }
            there = replace(galaxies, z=self._z[rung], distance=self._distance[rung], bands=bands | moved)
            return chance(there, self._alone, values)

        for end in (0, _TOP_RUNG):
            # Bisection finds where each galaxy is last seen, on the way from its own rung to this end.
            lost = np.full(len(own), end)
            seen = np.where(chance_at(lost) > 0, end, self._rung_of(own))
            while np.abs(lost - seen).max() > 1:
                visible = chance_at(middle := (seen + lost) // 2) > 0
                seen, lost = np.where(visible, middle, seen), np.where(visible, lost, middle)
            low = np.cbrt(own)
            width = np.cbrt((np.maximum if end else np.minimum)(self._rungs[seen], own)) - low
            radii = low + np.outer(legendre(_NODES)[0], width)
            chances = np.array([chance_at(self._rung_of(radius * radius * radius)) for radius in radii])
            parts.append(3 * np.abs(width) * (legendre(_NODES)[1] @ (radii**2 * chances)))
        return np.cumsum(parts, axis=0)

    def _rung_of(self, volume: Floats) -> Ints:
        place = np.log(volume / self._rungs[0]) / np.log(self._rungs[-1] / self._rungs[0])
        return np.rint(_TOP_RUNG * place).astype(int).clip(0, _TOP_RUNG)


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
