"""What an error in redshift or distance does to a galaxy's luminosities: it moves them all together."""

from typing import NamedTuple

import numpy as np

from copulf.arrays import Floats
from copulf.errors import InputError
from copulf.samples.sample import Sample

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)


class Moments(NamedTuple):
    """The mean and standard deviation of measured less true."""

    log_distance: tuple[Floats, Floats]
    z: tuple[Floats, Floats] | None


def distance_errors(sample: Sample) -> Moments | None:
    """Among galaxies of any luminosity. There is more volume behind a measured place than before it, hence the mean."""
    if sample.z_err is not None and (sample.z_err > 0).any():
        cosmology, z = (
            sample.cosmology,
            np.maximum(sample.z + _NODES[:, None] * sample.z_err, 1e-3 * sample.z),
        )
        distance = cosmology.luminosity_distance(z)
        volume = (distance / (1 + z)) ** 2 / np.sqrt(cosmology.omega_m * ((1 + z) ** 3 - 1) + 1)
        log_ratio = np.log10(cosmology.luminosity_distance(sample.z) / distance)
        return Moments(_moments(log_ratio, volume), _moments(sample.z - z, volume))
    if sample.distance_err is not None and (sample.distance_err > 0).any():
        ratio = np.maximum(1 + _NODES[:, None] * sample.distance_err / sample.luminosity_distance, 1e-3)
        return Moments(_moments(-np.log10(ratio), ratio**2), None)
    return None


def _moments(values: Floats, volume: Floats) -> tuple[Floats, Floats]:
    weights = _WEIGHTS[:, None] * volume
    mean = np.average(values, axis=0, weights=weights)
    return mean, np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))


def distance_powers(sample: Sample) -> dict[str, float]:
    """Of the bands that depend on the distance."""
    powers = {}
    for name, band in sample.bands.items():
        if band.distance_power is None and band.quantity == "other":
            raise InputError(
                f"{sample.name} has errors in redshift or distance, so say how {name} depends on the distance: "
                "`distance_power: 2` for a rate or luminosity, 1 for a size, 0 for a line width."
            )
        if power := 2 if band.distance_power is None else band.distance_power:
            powers[name] = float(power)
    return powers
