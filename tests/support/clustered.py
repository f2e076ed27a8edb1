"""Simulated surveys of a clustered universe, drawn with none of the library's code.

The galaxies of an unclustered survey are thinned by a lognormal field on a periodic grid (Coles & Jones 1991).
"""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.fft import irfftn, rfftn

from support.functions import schechter, surveyed
from support.skies import _COMOVING, _Z

WIDE = {"z_range": (0.005, 0.05), "limit": 9.0, "cell": 8.0, "shape": (96, 96, 96)}
PENCIL = {"z_range": (0.5, 0.9), "limit": 5.6, "cell": 5.0, "shape": (40, 40, 400)}


@cache
def _amplitude(cell, shape):
    """A power spectrum that peaks at 0.012 per Mpc, and falls as k to the −1.7."""
    axes = [np.fft.fftfreq(size, cell) for size in shape[:2]] + [np.fft.rfftfreq(shape[2], cell)]
    k = 2 * np.pi * np.sqrt(sum(each**2 for each in np.meshgrid(*axes, indexing="ij")))
    power = 1.6e5 * (k / 0.015) / (1 + (k / 0.015) ** 2) ** 1.35 * np.exp(-((0.6 * cell * k) ** 2))
    return np.sqrt(power / cell**3).astype(np.float32)


def clustered(seed, number, z_range, limit, cell, shape, environment=0.0):
    """About `number` galaxies of `schechter`, in a round field.

    A galaxy of log L = x follows the field with the bias 1 + `environment` × (x − 9.5), so walls have a flatter slope.
    """
    rng, spare = np.random.default_rng([seed, 7]), 25
    field = irfftn(rfftn(rng.standard_normal(shape, np.float32)) * _amplitude(cell, shape), shape)
    sample = surveyed(schechter, seed, spare * number, z_range, limit)
    area = sample.area_deg2 / spare
    height = 1 - rng.uniform(0, 2 * area / 41253, len(sample))
    angle, radius = rng.uniform(0, 2 * np.pi, len(sample)), np.sqrt(1 - height**2)
    places = np.interp(sample.z, _Z, _COMOVING) * [radius * np.cos(angle), radius * np.sin(angle), height]
    cells = np.floor(places / cell).astype(int) % np.array(shape)[:, None]
    bias = 1 + environment * (sample.bands["a"].log_l - 9.5)
    chance = np.exp(bias * field[tuple(cells)] - bias**2 * field.var() / 2) / spare
    sample = replace(sample, ra=np.degrees(angle), dec=np.degrees(np.arcsin(height)), area_deg2=area)
    return sample.take(rng.random(len(sample)) < chance)
