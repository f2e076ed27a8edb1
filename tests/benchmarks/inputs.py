"""The inputs, as plain arrays that any environment can read. All but the last are simulated.

A function that takes `awkward` makes an easy input and an awkward one, and its row gives the lower ratio.
"""

import os
from pathlib import Path

import numpy as np

from benchmarks.matching import crowded_field  # noqa: F401
from support import mocks, populations, vines

MEANS, SIGMAS = np.array([9.0, 10.0]), np.array([0.5, 0.8])


def _normal_pairs(n, rng, rho=0.7):
    return MEANS + SIGMAS * rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], n)


def _errors(shape, rng, awkward):
    """Awkward errors differ by a factor of twenty."""
    return (
        np.exp(rng.uniform(np.log(0.02), np.log(0.4), shape)) if awkward else rng.uniform(0.05, 0.15, shape)
    )


def _schechter_masses(n, rng):
    grid = np.linspace(9, 12, 3000)
    counts = np.cumsum(10 ** (-0.2 * grid) * np.exp(-(10 ** (grid - 10.9))))
    return np.interp(rng.random(n) * counts[-1], counts, grid)


def censored(n, rng, awkward, cut=False, errors=False):
    """Log-normal luminosities. A third of the second band's are upper limits, or two thirds if awkward."""
    sigma = _errors((4 * n, 2), rng, awkward) * errors
    x = _normal_pairs(4 * n, rng, 0.9 if awkward else 0.7) + sigma * rng.standard_normal((4 * n, 2))
    cuts = rng.uniform(8.2, 9.2, 4 * n) if cut else np.full(4 * n, np.nan)
    kept = np.flatnonzero(~(x[:, 0] < cuts))[:n]
    x, depth = x[kept], rng.uniform(9.3, 10.1, n) + 0.7 * awkward
    is_limit = np.column_stack([np.zeros(n, bool), x[:, 1] < depth])
    x[:, 1] = np.maximum(x[:, 1], depth)
    return {"x": x, "is_limit": is_limit, "cut": cuts[kept], "errors": sigma[kept]}


def truncated(n, rng, awkward):
    return censored(n, rng, awkward, cut=True)


def noisy(n, rng, awkward):
    return censored(n, rng, awkward, errors=True)


def _line_through(x, rng, awkward):
    """Each galaxy's two errors are equal. Otherwise hyperfit's line is not the true values' major axis."""
    sigma = np.tile(_errors((len(x), 1), rng, awkward), 2)
    true = np.column_stack([x, 9.5 + 0.7 * (x - 10) + rng.normal(0, 0.2, len(x))])
    return {"x": true + sigma * rng.standard_normal(true.shape), "errors": sigma}


def noisy_line(n, rng):
    return _line_through(rng.normal(10, 0.7, n), rng, awkward=False)


def skewed_line(n, rng, awkward):
    """x has a long tail to the faint side, as the detections of a flux-limited survey do."""
    return _line_through(11.2 - rng.gamma(3, 0.4, n), rng, awkward)


def complete(n, rng, awkward):
    return {"x": _normal_pairs(n, rng, -0.97 if awkward else 0.7), "means": MEANS, "sigmas": SIGMAS}


def heavy_tailed(n, rng, awkward, dimension=2):
    """Log-normal marginals joined by a Student-t copula, or by Clayton's lopsided one if awkward."""
    from scipy import stats

    if awkward:
        uniforms = (1 + rng.exponential(size=(n, dimension)) / rng.gamma(1 / 3, size=(n, 1))) ** (-1 / 3)
    else:
        correlation = np.array([[1, 0.7, 0.5], [0.7, 1, 0.1], [0.5, 0.1, 1]])[:dimension, :dimension]
        uniforms = stats.t.cdf(stats.multivariate_t(shape=correlation, df=5).rvs(n, rng), 5)
    means, sigmas = np.resize(MEANS, dimension), np.resize(SIGMAS, dimension)
    return {"x": means + sigmas * stats.norm.ppf(uniforms), "means": means, "sigmas": sigmas}


def triples(n, rng, awkward):
    return heavy_tailed(n, rng, awkward, dimension=3)


def flux_limited(n, rng, awkward):
    """An awkward sample is of two populations, whose cuts lie close under their luminosities."""
    log_l, cut = rng.normal(10, 0.7, 4 * n), rng.uniform(6, 11, 4 * n)
    if awkward:
        log_l, cut = log_l + 1.5 * (rng.random(4 * n) < 0.2), rng.normal(10, 1, 4 * n)
        cut[:100] = 0
    kept = np.flatnonzero(log_l >= cut)[:n]
    return {
        "log_l": log_l[kept],
        "cut": cut[kept],
        "probes": np.quantile(log_l[kept], [0.1, 0.5, 0.99], method="lower"),
    }


def two_skies(n, rng, awkward):
    """Half of the second catalogue are counterparts, 10 arcseconds off. An awkward sky is a cap at the pole."""
    lowest = np.sin(np.radians(75)) if awkward else -0.9999
    ra, dec = rng.uniform(0, 360, (2, n)), np.degrees(np.arcsin(rng.uniform(lowest, 0.9999, (2, n))))
    half = slice(n // 2)
    dec[1, half] = dec[0, half] + rng.normal(0, 10 / 3600, n // 2)
    ra[1, half] = (ra[0, half] + rng.normal(0, 10 / 3600, n // 2) / np.cos(np.radians(dec[0, half]))) % 360
    order = rng.permutation(n)
    return {"ra1": ra[0], "dec1": dec[0], "ra2": ra[1, order], "dec2": dec[1, order]}


def size_only(n, rng):
    """For the work that has no peer, and makes its own sample."""
    return {"n": n, "seed": rng.integers(2**31)}


def nothing(n, rng):
    return {}


def survey(n, rng, selection="either", truth=None):
    """A standard table, with flux cuts and upper limits."""
    return vines.columns_of(mocks.mock(truth, selection, n, int(rng.integers(2**31))))


def both_ways(n, rng, awkward):
    """One copula, seen through an ultraviolet cut with many infrared limits; and seen whole."""
    rho = 0.95 if awkward else 0.8
    whole = {"x": _normal_pairs(n, rng, rho), "means": MEANS, "sigmas": SIGMAS}
    return survey(n, rng, "uv", mocks.model(rho)) | whole


def _populations(n, rng, bands):
    """Stellar mass and other quantities of a main sequence and a passive population, at one redshift."""
    mass = _schechter_masses(n, rng)
    others = populations.gas_and_dust(mass, np.ones(n), rng)
    return np.column_stack([mass, *(others[band] for band in bands)])


def _halves(n, x, errors):
    """The second half is held out."""
    return {"x": x[:n], "errors": errors[:n], "held_out": x[n : 2 * n], "held_out_errors": errors[n : 2 * n]}


def two_cuts(n, rng, awkward, errors=False):
    """Galaxies above either of two fixed cuts: of one copula, or of two populations if awkward."""
    if awkward:
        x, cuts = _populations(8 * n, rng, ["sfr"]), np.array([10.0, 0.6])
    else:
        sample = vines.survey(mocks.model(), 8 * n, int(rng.integers(2**31)), {"fuv": 8.9, "tir": 9.4})
        x, cuts = np.column_stack([band.log_l for band in sample.bands.values()]), np.array([9.3, 9.8])
    # A few sizes of error keep the peer's held-out chance of selection cheap to compute.
    sigma = errors * rng.choice([0.03, 0.1, 0.25] if awkward else [0.08, 0.1], x.shape)
    x = x + sigma * rng.standard_normal(x.shape)
    kept = (x > cuts).any(axis=1)
    return _halves(n, x[kept], sigma[kept]) | {"cuts": cuts}


def two_noisy_cuts(n, rng, awkward):
    return two_cuts(n, rng, awkward, errors=True)


def three_noisy_bands(n, rng, awkward):
    """With no cuts: one heavy-tailed cloud, or two populations with unequal errors if awkward."""
    if awkward:
        x = _populations(2 * n, rng, ["sfr", "gas"])
    else:
        x = heavy_tailed(2 * n, rng, awkward=False, dimension=3)["x"]
    sigma = _errors(x.shape, rng, awkward)
    return _halves(n, x + sigma * rng.standard_normal(x.shape), sigma)


def gas_survey(n, rng):
    """Three masses, cut in one, with three in five of the others as upper limits."""
    sample = vines.survey(vines.GAS, n, int(rng.integers(2**31)), {"mstar": 8.5}, {"hi": 8.8, "h2": 8.0})
    return vines.columns_of(sample)


class NoMirror(Exception):
    """Real galaxies come from a mirror of the catalogues, and are never downloaded here."""


def mirror(n, rng):
    """Where the real catalogues are."""
    if not (folder := Path(os.environ.get("COPULF_TEST_DATA", "")).resolve()).joinpath("catalogs").is_dir():
        raise NoMirror("needs COPULF_TEST_DATA")
    return {"folder": str(folder)}
