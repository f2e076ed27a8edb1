"""Total infrared luminosities from one band, or from AKARI's two."""

from collections.abc import Callable

import numpy as np

from copulf.core.arrays import Floats

FORMULAE: dict[str, Callable[[Floats], Floats]] = {
    "iras_60": lambda log_l60: log_l60 + np.log10(2.5),
    "akari_two_band": lambda log_two_band: log_two_band,
    "akari_calibrated": lambda log_two_band: 0.814 + 0.964 * log_two_band,
    "mips_15": lambda log_l15: 1.23 + 0.972 * log_l15,
    "mips_12": lambda log_l12: 2.27 + 0.707 * log_l12 + 0.0140 * log_l12**2,
}
"""Each formula gives log L_TIR from log νLν, or from the logarithm of AKARI's two-band sum."""
REST_WAVELENGTHS_UM = {
    "iras_60": 60,
    "akari_two_band": 90,
    "akari_calibrated": 90,
    "mips_15": 15,
    "mips_12": 12,
}

_C_UM_HZ = 2.99792458e14
_HC_OVER_K_UM = 14387.77
_WIDTH_90_HZ, _WIDTH_140_HZ = 1.47e12, 0.831e12
_EMISSIVITY_INDEX = 1.5


def greybody(wavelength_um: float, temperature: Floats) -> Floats:
    """Return Sν of optically thin dust, up to a factor."""
    return wavelength_um ** -(3 + _EMISSIVITY_INDEX) / np.expm1(_HC_OVER_K_UM / wavelength_um / temperature)


def predict_s140(s60: Floats, flux: Floats, wavelength_um: float) -> Floats:
    """Extend the greybody through S60 and a redder flux. Its temperature is kept within 15 to 100 K."""
    grid = np.geomspace(100, 15, 2048)
    colours = greybody(wavelength_um, grid) / greybody(60, grid)
    return flux * np.interp(flux / s60, colours, greybody(140, grid) / greybody(wavelength_um, grid))


def two_band_per_l90(s140_over_s90: Floats) -> Floats:
    """Return AKARI's two-band sum as a multiple of νLν at 90 µm."""
    return (_WIDTH_90_HZ + _WIDTH_140_HZ * s140_over_s90) / (_C_UM_HZ / 90)


def akari_estimates(l90: Floats, s60_over_s90: Floats, s140_over_s90: Floats) -> dict[str, Floats]:
    """Return three estimates of log L_TIR for the same galaxies."""
    log_two_band = np.log10(l90 * two_band_per_l90(s140_over_s90))
    return {
        "log_l_tir_iras": FORMULAE["iras_60"](np.log10(l90 * s60_over_s90 * 90 / 60)),
        "log_l_tir_two_band": FORMULAE["akari_two_band"](log_two_band),
        "log_l_tir_calibrated": FORMULAE["akari_calibrated"](log_two_band),
    }
