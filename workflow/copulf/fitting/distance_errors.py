"""What an error in redshift or distance does to a galaxy's luminosities: it moves them all together."""

from typing import NamedTuple

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import InputError
from copulf.samples.sample import Sample

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)


class Misplacement(NamedTuple):
    """Measured less true, as quadratics in a standard normal deviate: coefficients from the highest power down."""

    log_distance: Floats
    z: Floats | None
    crowding: Floats
    """The galaxies measured to be here, over those that truly are."""


def distance_errors(sample: Sample) -> Misplacement | None:
    """Among galaxies of any luminosity. There is more volume behind a measured place than before it, hence the mean."""
    if sample.z_err is not None and (sample.z_err > 0).any():
        # An error in redshift scales with the true 1 + z, which is also its Jacobian.
        stretch = np.maximum(1 - _NODES[:, None] * sample.z_err / (1 + sample.z), 0.1)
        cosmology, z = sample.cosmology, np.maximum((1 + sample.z) / stretch - 1, 1e-3 * sample.z)
        distance = cosmology.luminosity_distance(z)
        volume = distance**2 / (1 + z) / np.sqrt(cosmology.omega_m * ((1 + z) ** 3 - 1) + 1)
        log_ratio = np.log10(cosmology.luminosity_distance(sample.z) / distance)
        return Misplacement(
            _quadratic(log_ratio, volume), _quadratic(sample.z - z, volume), _crowding(volume)
        )
    if sample.distance_err is not None and (sample.distance_err > 0).any():
        ratio = np.maximum(1 + _NODES[:, None] * sample.distance_err / sample.luminosity_distance, 1e-3)
        return Misplacement(_quadratic(-np.log10(ratio), ratio**2), None, _crowding(ratio**2))
    return None


def _crowding(volume: Floats) -> Floats:
    return _WEIGHTS @ volume / (_WEIGHTS.sum() * volume[len(_NODES) // 2])


def _quadratic(values: Floats, volume: Floats) -> Floats:
    """The one with these values' mean, variance and skewness (Cornish and Fisher)."""
    weights = _WEIGHTS[:, None] * volume
    mean = np.average(values, axis=0, weights=weights)
    variance, third = (np.average((values - mean) ** power, axis=0, weights=weights) for power in (2, 3))
    sigma = np.sqrt(variance)
    # A stronger bend would fold the quadratic back within the nodes' reach.
    bend = np.clip(third / (6 * np.maximum(variance, 1e-300)), -sigma / 8, sigma / 8)
    return np.array([bend, np.sqrt(variance - 2 * bend**2), mean - bend])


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
