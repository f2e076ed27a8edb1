"""What one field's table says of the survey's extent, and of its limits at distances where it has no galaxy."""

from dataclasses import dataclass

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.cosmology import Cosmology
from copulf.samples.sample import Band, Sample

ROUNDING_DEX = 0.02
"""Limits that differ by less are taken to differ by rounding."""


def volume_within(cosmology: Cosmology, luminosity_distance: Floats) -> Floats:
    """Comoving, in Mpc³ for one deg²."""
    return cosmology.volume(cosmology.redshift_at_luminosity_distance(luminosity_distance), 1)


def distance_enclosing(cosmology: Cosmology, volume: Floats) -> Floats:
    """The inverse of `volume_within`."""
    comoving = np.cbrt(3 * volume / np.radians(1) ** 2)
    return cosmology.luminosity_distance(cosmology.redshift_at_comoving_distance(comoving))


def volume_range(sample: Sample, own: Floats) -> tuple[float, float]:
    """That of `z_range`, or else to the last galaxy's `own` volume at each end, and on by the usual gap."""
    if sample.z_range:
        near, far = sample.cosmology.volume(sample.z_range, 1)
        return float(near), float(far)
    ordered, gaps = np.sort(own), min(10, len(own) - 1)
    near_span, far_span = ordered[gaps] - ordered[0], ordered[-1] - ordered[-1 - gaps]
    return max(0.0, ordered[0] - near_span / max(gaps, 1)), ordered[-1] + far_span / max(gaps, 1)


@dataclass(frozen=True, eq=False)
class LimitLaw:
    """How a band's limit rises with log distance: as the table shows if it is one function, or else as a power.

    A function from the table includes any K-correction or calibration.
    """

    power: float
    """Of the distance; beyond the ends of the table, if there is one."""
    table: tuple[Floats, Floats] | None = None

    @classmethod
    def of(cls, band: Band, log_distance: Floats) -> "LimitLaw":
        level = band.level
        order = np.flatnonzero(~np.isnan(level))
        if not len(order):
            return cls(0)
        order = order[np.argsort(log_distance[order])]
        x, level = log_distance[order], level[order]
        law = np.maximum.accumulate(level)
        if (law - level).max() > ROUNDING_DEX:
            return cls(_power(band, x, level))
        return cls(0) if law[-1] - law[0] <= ROUNDING_DEX else cls(_power(band, x, level), (x, law))

    def at(self, log_distance: Floats) -> Floats:
        """The limit, but for a constant that depends on the depth."""
        if self.table is None:
            return self.power * log_distance
        x, law = self.table
        return np.interp(log_distance, x, law) + self.power * (log_distance - log_distance.clip(x[0], x[-1]))

    def reach(self, log_l: Floats, cut: Floats, log_distance: Floats) -> Floats:
        """The log distance at which galaxies, now above their cuts, would fall to them."""
        if self.table is not None:
            x, law = self.table
            cut, log_distance = law[-1], np.interp(log_l, law, x)
            if not self.power:
                return np.where(log_l < cut, log_distance, np.inf)
        if not self.power:
            return np.full(len(log_l), np.inf)
        return log_distance + np.maximum(log_l - cut, 0) / self.power


def _power(band: Band, log_distance: Floats, level: Floats) -> float:
    """The band's own, or 2. A quantity of unknown kind gets the whole number that its limits come nearest."""
    if band.distance_power is not None:
        return max(band.distance_power, 0)
    if band.quantity != "other" or not np.ptp(log_distance):
        return 2
    return float(np.clip(np.rint(np.polyfit(log_distance, level, 1)[0]), 0, 2))
