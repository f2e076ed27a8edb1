"""Flux-limited surveys of any function of luminosity and redshift, drawn with none of the library's code."""

import numpy as np

from support.skies import _VOLUME, _Z, dimming, listed

_STEP = 0.004


def schechter(log_l, z=0, knee=10.0, log_phi=-2.4, slope=-1.3, q=0.0, p=0.0):
    """The knee and the density hold at z = 1."""
    dex = np.log10((1 + z) / 2)
    ratio = 10 ** (log_l - knee - q * dex)
    return np.log(10) * 10 ** (log_phi + p * dex) * ratio ** (1 + slope) * np.exp(-ratio)


def double_schechter(log_l, z=0):
    return schechter(log_l, slope=-0.35) + schechter(log_l, log_phi=-3.1, slope=-1.5)


def saunders(log_l, z=0):
    ratio = 10 ** (log_l - 9.3)
    return 10**-2.1 * ratio**-0.23 * np.exp(-(np.log10(1 + ratio) ** 2) / (2 * 0.72**2))


def surveyed(phi, seed, number, z_range=(0.01, 0.1), limit=8.5, clustering=0.0):
    """About `number` galaxies above a flux `limit`, in as much sky as holds them.

    With `clustering`, each of forty slabs of redshift is denser or emptier by about that factor in ln n.
    """
    rng, edges = np.random.default_rng(seed), np.linspace(*z_range, 401)
    z, dex = (edges[1:] + edges[:-1])[:, None] / 2, np.arange(0, 6, _STEP)
    expected = phi(limit + dimming(z) + dex + _STEP / 2, z) * _STEP
    expected *= np.diff(np.interp(edges, _Z, _VOLUME))[:, None]
    area = number / expected.sum()
    expected *= np.repeat(rng.lognormal(-(clustering**2) / 2, clustering, 40), 10)[:, None]
    count = rng.poisson(area * expected.sum())
    cells = np.searchsorted(expected.cumsum(), rng.uniform(0, expected.sum(), count))
    shell, step = np.unravel_index(cells, expected.shape)
    z = rng.uniform(edges[shell], edges[shell + 1])
    cut = limit + dimming(z)
    log_l = cut + dex[step] + rng.uniform(0, _STEP, count)
    return listed(slice(None), z, area, z_range, {"a": {"log_l": log_l, "cut": cut}})
