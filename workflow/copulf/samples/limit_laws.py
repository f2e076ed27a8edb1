"""What one field's table says of the survey's extent, and of its limits at distances where it has no galaxy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from copulf.core.arrays import Bools, Floats
from copulf.core.cosmology import Cosmology
from copulf.samples.sample import Band, Sample

ROUNDING_DEX = 0.02
"""Limits that differ by less are taken to differ by rounding."""

# A trend in scattered limits is a broken line, which is fitted to at most so many galaxies.
_GALAXIES_PER_KNOT, _MOST_KNOTS, _MOST_FITTED = 50, 12, 20_000
_GALAXIES_OF_ONE_FLUX, _MOST_ROUNDS = 10, 30
# A stretch of distance in which chance would have put this many galaxies is empty less than once in 1,000.
_TOO_MANY_TO_MISS = 7


def volume_within(cosmology: Cosmology, luminosity_distance: Floats) -> Floats:
    """Return the comoving volume of one deg² out to these distances, in Mpc³."""
    return cosmology.volume(cosmology.redshift_at_luminosity_distance(luminosity_distance), 1)


def distance_enclosing(cosmology: Cosmology, volume: Floats) -> Floats:
    """Invert `volume_within`."""
    comoving = np.cbrt(3 * volume / np.radians(1) ** 2)
    return cosmology.luminosity_distance(cosmology.redshift_at_comoving_distance(comoving))


def volume_range(field: Sample) -> tuple[float, float]:
    """Return the volumes of one deg² out to a field's two ends.

    Without a `z_range`, each end lies beyond the last galaxy by the usual gap between galaxies there.
    """
    if field.z_range:
        near, far = field.cosmology.volume(field.z_range, 1)
        return float(near), float(far)
    ordered = volume_within(field.cosmology, np.sort(field.luminosity_distance))
    gaps = min(10, len(ordered) - 1)
    near_span, far_span = ordered[gaps] - ordered[0], ordered[-1] - ordered[-1 - gaps]
    return max(0.0, ordered[0] - near_span / max(gaps, 1)), ordered[-1] + far_span / max(gaps, 1)


def ends_of_lists(field: Sample) -> Iterator[float]:
    """Yield each luminosity distance inside a field at which a band starts or stops selecting.

    A band may instead lack its cut on part of the sky. The galaxies that other bands select would then have the cut
    equally often at every distance. So its list ends where too many of those lack it, or where all galaxies change.
    """
    for name, band in field.bands.items():
        if band.selects.all() or not band.selects.any():
            continue
        others = [other.selected for key, other in field.bands.items() if key != name]
        listed_anyway = np.any([~band.selects, *others], axis=0)
        outwards = np.argsort(field.luminosity_distance)
        for order in (outwards, outwards[::-1]):
            has_cut, is_witness = band.selects[order], listed_anyway[order]
            end = np.flatnonzero(has_cut)[-1] + 1
            if beyond := len(order) - end:
                just_before = has_cut[:end][is_witness[:end]][-beyond:]
                if has_cut[:end].all() or just_before.sum() >= _TOO_MANY_TO_MISS:
                    yield float(field.luminosity_distance[order[end - 1 : end + 1]].mean())


@dataclass(frozen=True, eq=False)
class LimitLaw:
    """How a band's limit rises with log distance, apart from a constant that is each galaxy's own depth.

    It is read from the table, and so includes any K-correction or calibration.
    """

    power: float
    """The limit goes as this power of the distance beyond the ends of `table`, or everywhere if there is none."""
    table: tuple[Floats, Floats] | None = None
    """Log distances in increasing order, and the limit at each."""

    @classmethod
    def of(cls, band: Band, log_distance: Floats) -> "LimitLaw":
        order = np.flatnonzero(~np.isnan(band.level))
        if not len(order):
            return cls(0)
        order = order[np.argsort(log_distance[order])]
        x, level = log_distance[order], band.level[order]
        rising = np.maximum.accumulate(level)
        if (rising - level).max() > ROUNDING_DEX:
            return cls(_power(band, x, level))._with_trend(band.take(order), x, band.selected[order])
        return cls(0) if np.ptp(rising) <= ROUNDING_DEX else cls(_power(band, x, level), (x, rising))

    def _with_trend(self, band: Band, log_distance: Floats, selected: Bools) -> "LimitLaw":
        """Follow limits that scatter from galaxy to galaxy, if they depart from the power by over 3σ.

        A plain fit would be biased, because far galaxies are found mostly where the limit is deep. Under the right
        law, the depth e = limit − law(D) and the flux f = e + log L − cut have the density p(e) φ(f + law(D)) for
        f ≥ e. So at one flux, e is independent of distance. This is the quasi-independence of Efron & Petrosian
        1992. We regress e on distance among galaxies of like flux, and correct the law until no trend is left.
        """
        rows = np.flatnonzero(selected)[:: 1 + len(selected) // _MOST_FITTED]
        x, level, margin = log_distance[rows], band.level[rows], (band.log_l - band.cut)[rows]
        if len(rows) < _GALAXIES_PER_KNOT:
            return self
        count = min(1 + len(rows) // _GALAXIES_PER_KNOT, _MOST_KNOTS)
        knots = np.unique(np.quantile(x, np.linspace(0, 1, count)))
        basis = np.transpose([np.interp(x, knots, unit) for unit in np.eye(len(knots))])
        law, needed = self, count + 3 * np.sqrt(2 * count) + 3
        for _ in range(_MOST_ROUNDS):
            depth = level - law.at(x)
            by_flux = np.argsort(depth + margin)[len(rows) % _GALAXIES_OF_ONE_FLUX :]
            alike = np.column_stack([basis, depth])[by_flux.reshape(-1, _GALAXIES_OF_ONE_FLUX)]
            centred = np.vstack(alike - alike.mean(axis=1, keepdims=True))
            change = np.linalg.lstsq(centred[:, :-1], centred[:, -1], rcond=1e-9)[0]
            # The first correction has to be significant, by its χ². Later ones go on until they are negligible.
            if np.sum((centred[:, :-1] @ change) ** 2) <= needed * centred[:, -1].var():
                break
            law, needed = LimitLaw(self.power, (knots, law.at(knots) + change)), 0.5
        return law

    def at(self, log_distance: Floats) -> Floats:
        if self.table is None:
            return self.power * log_distance
        x, law = self.table
        return np.interp(log_distance, x, law) + self.power * (log_distance - log_distance.clip(x[0], x[-1]))

    def reach(self, limit: Floats) -> Floats:
        """Return the log distance at which the law first rises above each limit, or infinity if it never does."""
        x, law = self.table or (np.zeros(1), np.zeros(1))
        law = np.maximum.accumulate(law)
        inside = np.interp(limit, law, x)
        if not self.power:
            return np.where(limit < law[-1], inside, np.inf)
        return inside + (limit - limit.clip(law[0], law[-1])) / self.power


def _power(band: Band, log_distance: Floats, level: Floats) -> float:
    """Return the band's own power, or 2. A quantity of unknown kind gets the whole number that fits its limits."""
    if band.distance_power is not None:
        return max(band.distance_power, 0)
    if band.quantity != "other" or not np.ptp(log_distance):
        return 2
    return float(np.clip(np.rint(np.polyfit(log_distance, level, 1)[0]), 0, 2))
