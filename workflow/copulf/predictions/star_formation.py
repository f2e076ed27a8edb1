"""Star formation, visible and hidden, from a model of two bands."""

from collections.abc import Mapping

import numpy as np

from copulf.arrays import LN10, Floats
from copulf.marginals.marginal import Marginal
from copulf.models.copula_model import CopulaModel

Calibration = Mapping[str, float]
"""The star-formation rate, in M☉/yr, that one L☉ of each band stands for."""


def luminosity_density(marginal: Marginal, brighter_than: float = -np.inf) -> float:
    """∫ L φ d log L above the floor, in L☉ Mpc⁻³."""
    knee = marginal.form.log_l_star
    log_l = np.linspace(max(marginal.floor, brighter_than, knee - 10), knee + 7, 2001)
    return float(np.trapezoid(np.exp(marginal.form.ln_phi(log_l) + LN10 * log_l), log_l))


def sfr_densities(model: CopulaModel, calibration: Calibration) -> Floats:
    """In M☉ yr⁻¹ Mpc⁻³: of the first band, of the second, and their sum; then the second's share."""
    first, second = (calibration[band] * luminosity_density(m) for band, m in model.marginals.items())
    return np.array([first, second, first + second, second / (first + second)])


def sfr_function(model: CopulaModel, calibration: Calibration, log_sfr: Floats) -> Floats:
    """Galaxies per Mpc³ and dex of the summed star-formation rate."""
    log_ratio, step = np.linspace(-7, 7, 701, retstep=True)
    alone = {band: log_sfr - np.log10(calibration[band]) for band in model.bands}
    first, second = (
        alone[band][:, None] - np.log10(1 + 10 ** (sign * log_ratio))
        for band, sign in zip(model.bands, (1, -1), strict=True)
    )
    # (log SFR, log ratio) to the two log L has unit Jacobian.
    density = model.density(first, second).sum(axis=1) * step
    for band, marginal in model.marginals.items():
        # Galaxies whose other band is past that range of ratios, or dark altogether.
        (other,) = alone.keys() - {band}
        negligible = model.conditional_cdf(other, alone[other] - 7, alone[band])
        density += np.nan_to_num(negligible) * np.exp(marginal.form.ln_phi(alone[band]))
    return density
