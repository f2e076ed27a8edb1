"""Redshift bins of a known, evolving population, drawn with none of the library's models. All simulated."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from copulf.samples.fields import join_fields
from support.skies import _ABOVE, _LOG_L, dimming, listed, sky

# Each bin's range, its area in deg², and each band's brightening in dex, which follows no power of 1 + z.
BINS = [((0.4, 0.6), 0.15, (0, 0)), ((0.6, 0.9), 0.07, (0.3, 0.5)), ((0.9, 1.3), 0.06, (0.4, 0.7))]
CALIBRATION = {"fuv": 2e-10, "tir": 1e-10}
_DENSITY = 0.1
_FLOOR = np.interp(-_DENSITY, -_ABOVE, _LOG_L)
_TIR_EXCESS = 1.0


def field(rng, z_range, area_deg2, brightening=(0, 0), rho=0.7, tir_flux=7.3):
    """Two Schechter functions joined by a Gaussian copula, selected in either band."""
    z, fuv = sky(rng, area_deg2, z_range, lambda z: np.full(len(z), _FLOOR))
    score = rho * ndtri(np.interp(fuv, _LOG_L, _ABOVE) / _DENSITY) + rng.normal(
        0, (1 - rho**2) ** 0.5, len(z)
    )
    tir = np.interp(-_DENSITY * ndtr(score), -_ABOVE, _LOG_L) + _TIR_EXCESS
    bands, kept = {}, np.zeros(len(z), bool)
    for name, log_l, flux, deeper in (
        ("fuv", fuv + brightening[0], 6.2, 0.7),
        ("tir", tir + brightening[1], tir_flux, 0),
    ):
        cut = flux + dimming(z)
        bands[name] = {"log_l": np.maximum(log_l, cut - deeper), "cut": cut, "depth": cut - deeper}
        kept |= log_l >= cut
    sample = listed(kept, z, area_deg2, z_range, bands, name=f"deep_z{z_range[0]}-{z_range[1]}")
    for name, band in sample.bands.items():
        sample = sample.with_band(name, is_limit=band.log_l <= band.depth)
    return sample


def bins(seed, rhos=(0.7, 0.7, 0.7)):
    rng = np.random.default_rng(seed)
    return [field(rng, *each, rho) for each, rho in zip(BINS, rhos, strict=True)]


def three_fields(seed, densities=(1, 1, 1)):
    """Of unequal depth. A denser field is a larger one that states the same area."""
    rng = np.random.default_rng(seed)
    parts = {
        name: replace(field(rng, (0.4, 0.6), 0.2 * density, tir_flux=flux), area_deg2=0.2)
        for name, density, flux in zip("abc", densities, (7.0, 7.1, 7.5), strict=True)
    }
    return join_fields(parts)


def true_sfr(above=(_FLOOR, _FLOOR + _TIR_EXCESS)):
    """Of each band with no brightening, in M☉/yr/Mpc³."""
    light = -np.gradient(_ABOVE) * 10**_LOG_L
    return np.array(
        [
            rate * 10**excess * light[limit < _LOG_L + excess].sum()
            for rate, excess, limit in zip(CALIBRATION.values(), (0, _TIR_EXCESS), above, strict=True)
        ]
    )


def miscalibrated(sample, dex=0.3):
    """With L_TIR and its limits off by a wave in redshift, as under a template whose features are too strong."""
    band, error = sample.bands["tir"], dex * np.sin(2 * np.pi * sample.z / 0.5)
    return sample.with_band("tir", log_l=band.log_l + error, cut=band.cut + error, depth=band.depth + error)
