"""Flux-limited samples of a known Schechter function, drawn without the library's own machinery."""

from dataclasses import replace
from functools import cache

import numpy as np
from astropy.cosmology import FlatLambdaCDM
from scipy.integrate import cumulative_trapezoid

from copulf.marginals.forms import Schechter
from copulf.samples.sample import Band, Field, Sample
from copulf.samples.selection import ByField
from copulf.samples.soft_limits import Completeness, FollowingCut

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
    return Sample(
        np.arange(count).astype(str), z, {"fuv": band}, area_deg2=area_deg2, z_range=Z_RANGE, simulated=True
    )


def sky(random, area_deg2, faintest, contrast=np.ones_like):
    """Every galaxy above `faintest`, seen or not: z, log L, and log L of a fixed flux that is 0 at 300 Mpc."""
    nearer = cumulative_trapezoid(true_density(faintest) * contrast(_Z), area_deg2 * _VOLUME, initial=0)
    count = random.poisson(nearer[-1])
    z = np.interp(np.sort(random.uniform(0, nearer[-1], count)), nearer, _Z)
    log_l = np.interp(-random.uniform(size=count) * true_density(faintest), -_ABOVE, _LOG_L)
    return z, log_l, 2 * np.log10(np.interp(z, _Z, _COMOVING) * (1 + z) / 300)


def detections(log_l, cut, **more):
    return Band(log_l, np.zeros(len(log_l), bool), cut + np.zeros(len(log_l)), **more)


def listed(z, bands, area_deg2, **more):
    return Sample(
        np.arange(len(z)).astype(str), z, bands, area_deg2=area_deg2, z_range=Z_RANGE, simulated=True, **more
    )


CURVE = ((0.0, 0.0), (0.3, 0.2), (0.9, 0.8))


def softly_limited(seed, area_deg2=60, limit=9.0, contrast=np.ones_like):
    """A galaxy is listed with the chance that `CURVE` gives its flux."""
    random = np.random.default_rng(seed)
    z, log_l, dimming = sky(random, area_deg2, limit - 1.7, contrast)
    seen = random.random(len(z)) < np.interp(log_l - dimming - limit, *np.transpose(CURVE))
    bands = {"fuv": detections(log_l, limit + dimming)}
    return listed(z, bands, area_deg2, selection=Completeness({"fuv": CURVE})).take(seen)


def sharply_limited(seed, area_deg2, limit, uneven=0.0):
    """Half of the area is shallower by `uneven`."""
    random = np.random.default_rng(seed)
    z, log_l, dimming = sky(random, area_deg2, limit - 1.7)
    cut = limit + dimming + uneven * (random.random(len(z)) < 0.5)
    return listed(z, {"fuv": detections(log_l, cut)}, area_deg2).take(log_l >= cut)


def as_fields(**parts):
    def joined(records, key):
        columns = [getattr(record, key) for record in records]
        return None if columns[0] is None else np.concatenate(columns)

    samples = list(parts.values())
    bands = {
        name: replace(
            band,
            **{
                key: joined([sample.bands[name] for sample in samples], key)
                for key in ("log_l", "is_limit", "cut", "pivot")
            },
        )
        for name, band in samples[0].bands.items()
    }
    return listed(
        joined(samples, "z"),
        bands,
        sum(sample.area_deg2 for sample in samples),
        fields=tuple(Field(name, part.area_deg2, part.z_range) for name, part in parts.items()),
        field_index=np.repeat(np.arange(len(samples)), [len(sample) for sample in samples]),
        selection=ByField(tuple(sample.selection for sample in samples)),
    )


LIGHTEST_DISC = 7.9


def line_widths(random, log_l):
    """Discs that turn faster the heavier they are, at random inclinations, with 25 km/s of turbulence."""
    rotation = 10 ** (2.55 + 0.28 * (log_l - 10) + random.normal(0, 0.08, len(log_l)))
    return np.log10(np.hypot(rotation * np.sqrt(1 - random.random(len(log_l)) ** 2), 25))


def width_limited(seed, area_deg2=60, limit=9.3, contrast=np.ones_like):
    """The flux limit rises as the root of the width, and above 200 km/s as the width."""
    random = np.random.default_rng(seed)
    z, log_l, dimming = sky(random, area_deg2, LIGHTEST_DISC, contrast)
    width = line_widths(random, log_l)
    cut = limit + dimming + np.maximum(0.5 * (width - 2.3), width - 2.3)
    seen = log_l >= cut
    bands = {
        "fuv": detections(log_l, cut, pivot=limit + dimming),
        "w50": detections(width, np.nan, pivot=np.zeros(len(z)), quantity="other", unit="km/s"),
    }
    points = ((1.3, -0.5), (2.3, 0.0), (3.3, 1.0))
    selection = FollowingCut("fuv", "w50", points, (width[seen].min(), width[seen].max()))
    return listed(z, bands, area_deg2, selection=selection).take(seen)


@cache
def _all_widths():
    random = np.random.default_rng(0)
    levels = (np.arange(1_000_000) + 0.5) / 1e6
    return np.sort(line_widths(random, np.interp(-levels * true_density(LIGHTEST_DISC), -_ABOVE, _LOG_L)))


def true_width_function(estimate):
    low, high = np.array(estimate["log_l_low"]), np.array(estimate["log_l_high"])
    counts = np.searchsorted(_all_widths(), high) - np.searchsorted(_all_widths(), low)
    return counts / 1e6 * true_density(LIGHTEST_DISC) / (high - low)
