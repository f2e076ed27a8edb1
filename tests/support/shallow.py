"""Surveys that stop near the knee of a known function, drawn with none of the library's models. All simulated."""

import numpy as np
from scipy.integrate import cumulative_trapezoid

from support.skies import _VOLUME, _Z, dimming, listed

KNEE = 11.2
LOG_L = np.linspace(3, 14.5, 5751)
_X = 10 ** (LOG_L - KNEE)
# The Saunders function's own L* lies 0.7 dex below the place where its light peaks, as the others' does at KNEE.
_SHAPES = {
    "schechter": _X**-0.2 * np.exp(-_X),
    "steep schechter": _X**-0.5 * np.exp(-_X),
    "saunders": 0.7 * (5 * _X) ** -0.2 * np.exp(-(np.log10(1 + 5 * _X) ** 2) / (2 * 0.5**2)),
    "double schechter": (_X**0.65 + 0.2 * _X**-0.47) * np.exp(-_X),
}
FUNCTIONS = {name: np.log(10) * 10**-2.6 * shape for name, shape in _SHAPES.items()}


def true_light(phi, band="tir"):
    """In L☉ per Mpc³. The other band is a power of the first, with 0.4 dex of scatter."""
    log_l = LOG_L if band == "tir" else 9.7 + 0.7 * (LOG_L - 11) + np.log(10) * 0.4**2 / 2
    return np.trapezoid(phi * 10**log_l, LOG_L)


def shallow_survey(phi, below_knee, area_deg2, seed):
    """At z = 0.8 to 1.2, with a flux limit in `tir` that is so many dex below the knee at z = 1."""
    rng, z = np.random.default_rng(seed), np.linspace(0.8, 1.2, 401)
    above = cumulative_trapezoid(phi[::-1], dx=0.002, initial=0)[::-1]

    def cut(z):
        return KNEE - below_knee + dimming(z) - dimming(1.0)

    nearer = cumulative_trapezoid(
        np.interp(cut(z), LOG_L, above), area_deg2 * np.interp(z, _Z, _VOLUME), initial=0
    )
    z = np.interp(rng.uniform(0, nearer[-1], rng.poisson(nearer[-1])), nearer, z)
    tir = np.interp(-rng.random(len(z)) * np.interp(cut(z), LOG_L, above), -above, LOG_L)
    fuv = {"log_l": rng.normal(9.7 + 0.7 * (tir - 11), 0.4), "cut": np.full(len(z), np.nan)}
    bands = {"fuv": fuv, "tir": {"log_l": np.maximum(tir, cut(z)), "cut": cut(z)}}
    return listed(np.ones(len(z), bool), z, area_deg2, (0.8, 1.2), bands)
