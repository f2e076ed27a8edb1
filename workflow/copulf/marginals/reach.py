"""The volume of its own field in which each galaxy could have been selected."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copulf.core.arrays import Floats, Ints, legendre
from copulf.marginals.chances import chance, is_sharp
from copulf.samples.limit_laws import LimitLaw, distance_enclosing, volume_range, volume_within
from copulf.samples.sample import Band, Sample

# Galaxies are moved along a ladder of distances, even in ln V, that starts at this share of the nearest one's V.
_HALVINGS, _LOWEST_RUNG = 14, 1e-4
_TOP = 2**_HALVINGS
_NODES = 8
_BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class FieldReach:
    """∫ chance dV for one deg², in two rows: up to each galaxy, and in all. NaN where it does not apply."""

    by_band: dict[str, Floats]
    """Under each band's own limit; empty where the bands are coupled."""
    whole: Floats
    near_edge: float


def reach_in_field(field: Sample, coupled: bool) -> FieldReach | None:
    """None if the field has no depth."""
    space = _Space(field)
    if space.far <= space.near:
        return None
    names = [name for name, band in field.bands.items() if band.selected.any()]
    by_band = {} if coupled else {name: space.reach(name) for name in names}
    if not names:
        whole = np.full((2, len(field)), np.nan)
    elif len(by_band) == 1:
        whole = by_band[names[0]]
    elif field.selection.couples_bands(field) and is_sharp(field, None):
        whole = np.fmin.reduce([space.reach_of_cut(name) for name in names])
    elif not field.selection.couples_bands(field) and all(is_sharp(field, name) for name in names):
        whole = np.fmax.reduce(list(by_band.values()) or [space.reach_of_cut(name) for name in names])
    else:
        whole = space.integrated(None)
    return FieldReach(by_band, whole, space.near)


def _has_z_max(band: Band) -> bool:
    return band.z_max is not None and not np.isnan(band.z_max[band.selected]).any()


class _Space:
    def __init__(self, field: Sample):
        self._field, distance = field, field.luminosity_distance
        self._log_distance, self._own = np.log10(distance), volume_within(field.cosmology, distance)
        self.near, self.far = volume_range(field)

    def reach(self, name: str) -> Floats:
        return self.reach_of_cut(name) if is_sharp(self._field, name) else self.integrated(name)

    def reach_of_cut(self, name: str) -> Floats:
        band, cosmology = self._field.bands[name], self._field.cosmology
        rows = band.selected
        if band.z_max is not None and _has_z_max(band):
            limit = cosmology.volume(np.clip(band.z_max[rows], 0, 1e3), 1)
        else:
            law = LimitLaw.of(band, self._log_distance)
            farthest = law.reach((law.at(self._log_distance) + band.log_l - band.cut)[rows])
            limit = volume_within(cosmology, 10**farthest)
        found, own = np.full((2, len(rows)), np.nan), self._own[rows]
        found[0, rows], found[1, rows] = own, np.maximum(limit, own)
        return found.clip(self.near, self.far) - self.near

    @cached_property
    def _rungs(self) -> Floats:
        return np.geomspace(max(self.near, _LOWEST_RUNG * min(self._own.min(), self.far)), self.far, _TOP + 1)

    def _rung_of(self, volume: Floats) -> Ints:
        first, last = self._rungs[[0, -1]]
        return np.rint(np.log(volume / first) * (_TOP / np.log(last / first))).astype(int).clip(0, _TOP)

    def integrated(self, alone: str | None) -> Floats:
        """Under any selection, by moving each galaxy along the line of sight."""
        field, cosmology = self._field, self._field.cosmology
        names = [alone] if alone else field.selecting_bands
        distance = distance_enclosing(cosmology, self._rungs)
        z = cosmology.redshift_at_luminosity_distance(distance)
        rises = {name: self._rise(field.bands[name], np.log10(distance)) for name in names}
        found = np.full((2, len(field)), np.nan)
        counted = np.flatnonzero(np.any([field.bands[name].selected for name in names], axis=0))
        for rows in np.array_split(counted, -(-len(counted) // _BLOCK)):
            own = {name: (law, start[rows], rate[rows]) for name, (law, start, rate) in rises.items()}
            found[:, rows] = self._along(_Movable(field.take(rows), alone, own, z, distance), self._own[rows])
        return found

    def _rise(self, band: Band, log_distance: Floats) -> tuple[Floats, Floats, Floats]:
        """The law on the ladder, and each galaxy's limit as a start plus a rate times that."""
        law, rate = LimitLaw.of(band, self._log_distance), np.ones(len(band.cut))
        here = law.at(self._log_distance)
        if band.z_max is not None and _has_z_max(band):
            farthest = self._field.cosmology.luminosity_distance(band.z_max.clip(1e-9, 1e3))
            rise = law.at(np.log10(farthest)) - here
            np.divide(band.log_l - band.cut, rise, out=rate, where=(rise > 0) & band.selected)
        return law.at(log_distance), band.level - rate * here, rate

    def _along(self, galaxies: "_Movable", own: Floats) -> Floats:
        own = own.clip(self._rungs[0], self.far)
        first, last = (self._rungs[galaxies.last_seen(self._rung_of(own), end)] for end in (0, _TOP))
        parts = []
        for start, stop in ((np.minimum(first, own), own), (own, np.maximum(last, own))):
            # Gauss's rule in comoving distance, which is exact where the chance is constant.
            low, width = np.cbrt(start), np.cbrt(stop) - np.cbrt(start)
            total = np.zeros(len(own))
            for node, weight in zip(*legendre(_NODES), strict=True):
                radius = low + width * node
                total += weight * radius**2 * galaxies.chance_at(self._rung_of(radius * radius * radius))
            parts.append(3 * width * total)
        return np.cumsum(parts, axis=0)


@dataclass(frozen=True, eq=False)
class _Movable:
    """Galaxies that keep their values, while their limits follow the rung of the ladder that they are put on."""

    sample: Sample
    alone: str | None
    rises: dict[str, tuple[Floats, Floats, Floats]]
    z: Floats
    distance: Floats

    def chance_at(self, rung: Ints) -> Floats:
        bands = self.sample.bands
        values = {name: np.where(bands[name].is_limit, -np.inf, bands[name].log_l) for name in self.rises}
        moved = {
            name: bands[name].at_level(start + rate * law[rung])
            for name, (law, start, rate) in self.rises.items()
        }
        there = replace(self.sample, z=self.z[rung], distance=self.distance[rung], bands=bands | moved)
        return chance(there, self.alone, values)

    def last_seen(self, own: Ints, end: int) -> Ints:
        """On the way from each galaxy's own rung to one end of the ladder."""
        lost = np.full(len(own), end)
        seen = np.where(self.chance_at(lost) > 0, end, own)
        while np.abs(lost - seen).max() > 1:
            middle = (seen + lost) // 2
            visible = self.chance_at(middle) > 0
            seen, lost = np.where(visible, middle, seen), np.where(visible, lost, middle)
        return seen
