"""What a fitted model says about galaxies: ratios of the bands, and star formation."""

from collections.abc import Mapping, Sequence

import numpy as np

from copulf.arrays import LN10, Floats
from copulf.marginals.marginal import Marginal
from copulf.models.copula_model import BivariateModel

ONE_SIGMA = np.array([0.15866, 0.5, 0.84134])

Calibration = Mapping[str, float]
"""The star-formation rate, in M☉/yr, that one L☉ of each band stands for."""


def ratio_quantiles(model: BivariateModel, given: str, log_l: Floats) -> Floats:
    """The 16th, 50th and 84th percentiles, in rows, of log(second band / first band) at `log_l` of `given`."""
    excess = model.conditional_quantile(model.other(given), ONE_SIGMA[:, None], log_l) - log_l
    return excess if given == model.bands[0] else -excess[::-1]


def luminosity_density(marginal: Marginal, brighter_than: float = -np.inf) -> float:
    """∫ L φ d log L above the floor, in L☉ Mpc⁻³."""
    knee = marginal.form.log_l_star
    log_l = np.linspace(max(marginal.floor, brighter_than, knee - 10), knee + 7, 2001)
    return float(np.trapezoid(np.exp(marginal.form.ln_phi(log_l) + LN10 * log_l), log_l))


def sfr_densities(model: BivariateModel, calibration: Calibration) -> Floats:
    """In M☉ yr⁻¹ Mpc⁻³: of the first band, of the second, and their sum; then the second's share."""
    first, second = (calibration[band] * luminosity_density(m) for band, m in model.marginals.items())
    return np.array([first, second, first + second, second / (first + second)])


def sfr_function(model: BivariateModel, calibration: Calibration, log_sfr: Floats) -> Floats:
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
        other = model.other(band)
        negligible = model.conditional_cdf(other, alone[other] - 7, alone[band])
        density += np.nan_to_num(negligible) * np.exp(marginal.form.ln_phi(alone[band]))
    return density


def as_surveyed(
    model: BivariateModel, cuts: Mapping[str, Floats], z: Floats, selection: str, axes: Sequence[Floats]
) -> Floats:
    """Galaxies per dex² that the model puts in a sample with these cuts, on a grid of true luminosities."""
    per_galaxy = np.exp(-model.ln_selected(cuts, z, selection)) / model.n0
    limits = np.array([cuts[band] for band in model.bands])
    unselected = np.isnan(limits).all(axis=0) | (selection == "both")
    limits = np.where(np.isnan(limits), np.where(unselected, -np.inf, np.inf), limits)
    shape = [len(axis) + 1 for axis in axes]
    cells = np.ravel_multi_index(
        [np.searchsorted(a, cut) for a, cut in zip(axes, limits, strict=True)], shape
    )
    above_second = np.bincount(cells, per_galaxy, np.prod(shape)).reshape(shape).cumsum(axis=1)
    if selection == "both":
        reach = above_second.cumsum(axis=0)[:-1, :-1]
    else:
        above_first = above_second[:, -1].cumsum()[:-1, None]
        reach = above_first + above_second[::-1].cumsum(axis=0)[::-1][1:, :-1]
    return reach * model.density(axes[0][:, None], axes[1])
