"""The inputs, as plain arrays that any environment can read. All but the last two are simulated."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import copulf
from benchmarks.matching import crowded_field  # noqa: F401
from support import mocks, vines

MEANS, SIGMAS = np.array([9.0, 10.0]), np.array([0.5, 0.8])


def _normal_pairs(n, rng, rho=0.7):
    return MEANS + SIGMAS * rng.multivariate_normal([0, 0], [[1, rho], [rho, 1]], n)


def censored(n, rng, cut=False, errors=False):
    """Log-normal luminosities, with about a third of the second band's as upper limits."""
    sigma = rng.uniform(0.05, 0.15, (4 * n, 2)) * errors
    x = _normal_pairs(4 * n, rng) + sigma * rng.standard_normal((4 * n, 2))
    cuts = rng.uniform(8.2, 9.2, 4 * n) if cut else np.full(4 * n, np.nan)
    kept = np.flatnonzero(~(x[:, 0] < cuts))[:n]
    x, depth = x[kept], rng.uniform(9.3, 10.1, n)
    is_limit = np.column_stack([np.zeros(n, bool), x[:, 1] < depth])
    x[:, 1] = np.maximum(x[:, 1], depth)
    return {"x": x, "is_limit": is_limit, "cut": cuts[kept], "errors": sigma[kept]}


def truncated(n, rng):
    return censored(n, rng, cut=True)


def noisy(n, rng):
    return censored(n, rng, errors=True)


def noisy_line(n, rng):
    """Each galaxy's two errors are equal. Otherwise hyperfit's line is not the true values' major axis."""
    sigma = np.tile(rng.uniform(0.05, 0.15, (n, 1)), 2)
    x = rng.normal(10, 0.7, n)
    true = np.column_stack([x, 9.5 + 0.7 * (x - 10) + rng.normal(0, 0.2, n)])
    return {"x": true + sigma * rng.standard_normal((n, 2)), "errors": sigma}


def complete(n, rng):
    return {"x": _normal_pairs(n, rng), "means": MEANS, "sigmas": SIGMAS}


def heavy_tailed(n, rng, dimension=2):
    """Log-normal marginals joined by a Student-t copula."""
    from scipy import stats

    correlation = np.array([[1, 0.7, 0.5], [0.7, 1, 0.1], [0.5, 0.1, 1]])[:dimension, :dimension]
    draws = stats.multivariate_t(shape=correlation, df=5).rvs(n, rng)
    means, sigmas = np.resize(MEANS, dimension), np.resize(SIGMAS, dimension)
    return {"x": means + sigmas * stats.norm.ppf(stats.t.cdf(draws, 5)), "means": means, "sigmas": sigmas}


def triples(n, rng):
    return heavy_tailed(n, rng, dimension=3)


def flux_limited(n, rng):
    log_l, cut = rng.normal(10, 0.7, 4 * n), rng.uniform(6, 11, 4 * n)
    kept = np.flatnonzero(log_l >= cut)[:n]
    return {
        "log_l": log_l[kept],
        "cut": cut[kept],
        "probes": np.quantile(log_l[kept], [0.1, 0.5, 0.99], method="lower"),
    }


def two_skies(n, rng):
    """Half of the second catalogue are counterparts, 10 arcseconds off."""
    ra, dec = rng.uniform(0, 360, (2, n)), np.degrees(np.arcsin(rng.uniform(-0.9999, 0.9999, (2, n))))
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


def both_ways(n, rng):
    """One copula, seen through an ultraviolet cut with nearly half the infrared as limits; and seen whole."""
    return survey(n, rng, "uv") | {"x": _normal_pairs(n, rng, 0.8), "means": MEANS, "sigmas": SIGMAS}


def two_surveys(n, rng):
    """Of a Gaussian copula, and of one that differs from it."""
    other = mocks.model(copula=copulf.make_copula("student", [0.6, 4]))
    tables = [
        survey(n, rng, truth=truth) | {"survey": np.full(n, at)} for at, truth in enumerate([None, other])
    ]
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def two_cuts(n, rng):
    """Galaxies above either of two fixed cuts, with no limits, and as many again that are held out."""
    cuts = {"fuv": 9.3, "tir": 9.8}
    sample = vines.survey(mocks.model(), 2 * n, int(rng.integers(2**31)), cuts)
    x = np.column_stack([band.log_l for band in sample.bands.values()])
    return {"x": x[:n], "held_out": x[n:], "cuts": np.array([*cuts.values()])}


def gas_survey(n, rng):
    """Three masses, cut in one, with three in five of the others as upper limits."""
    sample = vines.survey(vines.GAS, n, int(rng.integers(2**31)), {"mstar": 8.5}, {"hi": 8.8, "h2": 8.0})
    return vines.columns_of(sample)


class NoMirror(Exception):
    """Real galaxies come from a mirror of the catalogues, and are never downloaded here."""


def _public(name):
    """Without its outliers, which 0.1.0 would keep."""
    from copulf.models.smooth.outliers import find_outliers

    if not (mirror := Path(os.environ.get("COPULF_TEST_DATA", ""), "catalogs").resolve()).is_dir():
        raise NoMirror("needs COPULF_TEST_DATA")
    target = f"results/public/{name}/sample.ecsv"
    command = [
        sys.executable,
        "-m",
        "snakemake",
        target,
        "--snakefile",
        copulf.SNAKEFILE,
        "--cores",
        "1",
        "--quiet",
    ]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "--config", "analysis=public", f"mirror={mirror}"], cwd=folder, check=True)
        sample = copulf.read_sample(Path(folder, target))
    return vines.columns_of(sample.take(~find_outliers(sample)))


def xgass(n, rng):
    return _public("xgass")


def goods_s_z07(n, rng):
    return _public("goods_s_z07")
