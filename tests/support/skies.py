"""Whole skies of a known Schechter function, observed with none of the library's selection code."""

from dataclasses import replace

import numpy as np
from astropy.cosmology import FlatLambdaCDM
from scipy.integrate import cumulative_trapezoid
from scipy.special import ndtr, ndtri

from copulf.samples.sample import Band, Field, Sample
from copulf.samples.soft_limits import Completeness, FollowingCut

TRUTH = {"log_l_star": 10.0, "log_phi_star": -2.4, "slope": -1.3}

_LOG_L = np.linspace(5, 12, 7001)
_X = 10 ** (_LOG_L - 10)
_ABOVE = cumulative_trapezoid((np.log(10) * 10**-2.4 * _X**-0.3 * np.exp(-_X))[::-1], dx=1e-3, initial=0)[
    ::-1
]
_Z = np.append(0, np.geomspace(1e-4, 3, 3000))
_COMOVING = FlatLambdaCDM(70, 0.3).comoving_distance(_Z).value
_VOLUME = _COMOVING**3 / 3 * np.radians(1) ** 2


def dimming(z):
    """log L less log flux, on a scale where the two are equal at 100 Mpc."""
    return 2 * np.log10(np.interp(z, _Z, _COMOVING * (1 + _Z)) / 100)


def sky(rng, area_deg2, z_range, faintest):
    """Redshifts and luminosities of all the galaxies above `faintest(z)`, which lies well under any survey's limit."""
    z = np.linspace(*z_range, 2001)
    above = np.interp(faintest(z), _LOG_L, _ABOVE)
    nearer = cumulative_trapezoid(above, area_deg2 * np.interp(z, _Z, _VOLUME), initial=0)
    drawn = np.interp(rng.uniform(0, nearer[-1], rng.poisson(nearer[-1])), nearer, z)
    return drawn, np.interp(
        -rng.random(len(drawn)) * np.interp(faintest(drawn), _LOG_L, _ABOVE), -_ABOVE, _LOG_L
    )


def listed(kept, z, area_deg2, z_range, bands, **more):
    bands = {name: Band(is_limit=np.zeros(len(z), bool), **columns) for name, columns in bands.items()}
    whole = Sample(
        np.arange(len(z)).astype(str), z, bands, area_deg2=area_deg2, z_range=z_range, simulated=True, **more
    )
    return whole.take(kept)


def two_fields(seed):
    """A wide field, and one 2 dex deeper. The control is the two stacked under one area."""
    rng, z_range, areas, limits = np.random.default_rng(seed), (0.01, 0.15), (60, 1.5), (9.0, 7.0)
    skies = [
        sky(rng, area, z_range, lambda z, f=f: f - 0.2 + dimming(z))
        for area, f in zip(areas, limits, strict=True)
    ]
    z, log_l = np.concatenate(skies, axis=1)
    index = np.repeat([0, 1], [len(each[0]) for each in skies])
    cut = np.take(limits, index) + dimming(z)
    stacked = listed(
        log_l >= cut, z, sum(areas), z_range, {"a": {"log_l": log_l, "cut": cut}}, field_index=index
    )
    fields = tuple(Field(name, area, z_range) for name, area in zip(("wide", "deep"), areas, strict=True))
    one_depth = stacked.with_band("a", cut=limits[1] + dimming(stacked.z))
    return replace(stacked, fields=fields), replace(one_depth, field_index=None)


def width_limited(seed):
    """Line widths follow the luminosity and the inclination, and wide lines are harder to find."""
    rng, area, z_range = np.random.default_rng(seed), 900, (0.002, 0.05)
    z, log_l = sky(rng, area, z_range, lambda z: 8.4 + dimming(z))
    rotation = 10 ** (2.5 + 0.28 * (log_l - 10) + rng.normal(0, 0.1, len(z)))
    width = np.log10(np.hypot(rotation * np.sqrt(1 - rng.random(len(z)) ** 2), 15))
    cut = 9.2 + dimming(z) + np.where(width < 2.5, 0.5, 1) * (width - 2.5)
    bands = {
        "a": {"log_l": log_l, "cut": cut, "pivot": 9.2 + dimming(z)},
        "w": {
            "log_l": width,
            "cut": np.full(len(z), np.nan),
            "pivot": np.full(len(z), 2.5),
            "quantity": "other",
        },
    }
    hidden = listed(log_l >= cut, z, area, z_range, bands)
    seen = hidden.bands["w"].log_l - 2.5
    selection = FollowingCut("a", "w", ((-1, -0.5), (0, 0), (1, 1)), (seen.min(), seen.max()))
    return replace(hidden, selection=selection), hidden.with_band("a", pivot=None)


def soft_limited(seed):
    """Completeness rises over 0.8 dex to 90%. The control is a sharp cut where it begins."""
    rng, area, z_range, curve = (
        np.random.default_rng(seed),
        200,
        (0.01, 0.1),
        ((0, 0), (0.2, 0.1), (0.5, 0.75), (0.8, 0.9)),
    )
    z, log_l = sky(rng, area, z_range, lambda z: 8.4 + dimming(z))
    cut = 8.6 + dimming(z)
    kept = rng.random(len(z)) < np.interp(log_l - cut, *np.transpose(curve))
    sharp = listed(kept, z, area, z_range, {"a": {"log_l": log_l, "cut": cut}})
    return replace(sharp, selection=Completeness({"a": curve})), sharp


def noisy_fluxes(seed):
    rng, area, z_range = np.random.default_rng(seed), 120, (0.01, 0.1)
    z, log_l = sky(rng, area, z_range, lambda z: 8.0 + dimming(z))
    measured, cut = log_l + rng.normal(0, 0.2, len(z)), 9 + dimming(z)
    exact = listed(measured >= cut, z, area, z_range, {"a": {"log_l": measured, "cut": cut}})
    return exact.with_band("a", err=np.full(len(exact), 0.2)), exact


def photometric_redshifts(seed):
    """Errors of 0.03 (1 + z), which also carry galaxies into the range and out of it."""
    rng, area, z_range = np.random.default_rng(seed), 0.5, (0.2, 0.6)
    true_z, log_l = sky(rng, area, (0.02, 0.85), lambda z: 6.3 + dimming(z))
    z = np.maximum(true_z + rng.normal(0, 0.03, len(true_z)) * (1 + true_z), 0.01)
    measured, cut = log_l + dimming(z) - dimming(true_z), 6.5 + dimming(z)
    kept = (measured >= cut) & (z > z_range[0]) & (z < z_range[1])
    exact = listed(kept, z, area, z_range, {"a": {"log_l": measured, "cut": cut}})
    return replace(exact, z_err=0.03 * (1 + exact.z)), exact


def evolving_pair(seed, rho=0.7, q=3.0):
    """Two bands with the same function at z = 0.7, joined by a Gaussian copula among 0.1 galaxies per Mpc³."""
    rng, area, z_range = np.random.default_rng(seed), 0.15, (0.2, 1.2)

    def brightening(z):
        return q * np.log10((1 + z) / 1.7)

    z, log_l = sky(rng, area, z_range, lambda z: 6.1 + dimming(z) - brightening(z))
    score = -rho * ndtri(np.interp(log_l, _LOG_L, _ABOVE) / 0.1) + np.sqrt(1 - rho**2) * rng.standard_normal(
        len(z)
    )
    a, b = np.array([log_l, np.interp(-0.1 * ndtr(-score), -_ABOVE, _LOG_L)]) + brightening(z)
    cut, depth = 6.3 + dimming(z), 5.8 + dimming(z)
    bands = {
        "b": {"log_l": np.maximum(b, depth), "cut": np.full(len(z), np.nan)},
        "a": {"log_l": a, "cut": cut},
    }
    return listed(a >= cut, z, area, z_range, bands).with_band("b", is_limit=(b < depth)[a >= cut])
