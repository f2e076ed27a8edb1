"""Flux-limited samples of a known Schechter function, drawn without the library's own machinery."""

import numpy as np
from astropy.cosmology import FlatLambdaCDM
from scipy.integrate import cumulative_trapezoid

from copulf.marginals.forms import Schechter
from copulf.samples.sample import Band, Sample

TRUTH = Schechter(alpha=1.3, log_l_star=10.0, log_phi_star=-2.3)
Z_RANGE = (0.01, 0.12)

_LOG_L = np.linspace(6, 12, 6001)
_X = 10 ** (_LOG_L - 10)
_ABOVE = cumulative_trapezoid((np.log(10) * 10**-2.3 * _X**-0.3 * np.exp(-_X))[::-1], dx=1e-3, initial=0)[
    ::-1
]
_Z = np.linspace(*Z_RANGE, 2001)
_COMOVING = FlatLambdaCDM(70, 0.3).comoving_distance(_Z).value
_VOLUME = _COMOVING**3 / 3 * np.radians(1) ** 2


def true_density(log_l):
    return np.interp(log_l, _LOG_L, _ABOVE)


def true_phi(estimate):
    low, high = np.array(estimate["log_l_low"]), np.array(estimate["log_l_high"])
    return (true_density(low) - true_density(high)) / (high - low)


def wall(z):
    """A structure eight times as dense as the rest, where the faint galaxies are seen."""
    return np.where((z > 0.015) & (z < 0.03), 8, 1)


def flux_limited(seed, area_deg2=30, contrast=np.ones_like, slope=2):
    """About 70 galaxies for each deg², above a cut that rises as D_L to the power `slope`."""
    random = np.random.default_rng(seed)
    cuts = 9.3 + slope * np.log10(_COMOVING * (1 + _Z) / 300)
    nearer = cumulative_trapezoid(true_density(cuts) * contrast(_Z), area_deg2 * _VOLUME, initial=0)
    count = random.poisson(nearer[-1])
    z = np.interp(random.uniform(0, nearer[-1], count), nearer, _Z)
    cut = np.interp(z, _Z, cuts)
    log_l = np.interp(-random.uniform(size=count) * true_density(cut), -_ABOVE, _LOG_L)
    band = Band(log_l, np.zeros(count, bool), cut)
    return Sample(np.arange(count).astype(str), z, {"fuv": band}, area_deg2=area_deg2, z_range=Z_RANGE)
