"""Star formation under a copula model: the truth that smooth fits to its mocks must recover."""

import numpy as np

from copulf.core.arrays import LN10


def luminosity_density(marginal, brighter_than=-np.inf):
    """∫ L φ d log L above the floor, in L☉ Mpc⁻³."""
    knee = marginal.form.log_l_star
    log_l = np.linspace(max(marginal.floor, brighter_than, knee - 10), knee + 7, 2001)
    return float(np.trapezoid(np.exp(marginal.form.ln_phi(log_l) + LN10 * log_l), log_l))


def sfr_function(model, calibration, log_sfr):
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
