"""Simulated catalogues for recipes: whole skies, observed by hand."""

from dataclasses import fields

import numpy as np
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table

_GRID = np.linspace(0, 0.2, 400)
_DISTANCES = FlatLambdaCDM(70, 0.3).luminosity_distance(_GRID).value
HI = {"column": "flux", "unit": "Jy km/s", "formula": "hi_mass"}
WIDTH = {"column": "w50", "unit": "km/s"}
FOLLOWS = {"follows": "w50", "points": [[10, 0.196], [316.2, 1.104], [1000, 3.491]]}


def hi_sky(size=2000, seed=0):
    """Every galaxy to z = 0.05, with its true `log_m`, and a `flux` in Jy km/s."""
    rng = np.random.default_rng(seed)
    z = 0.05 * rng.uniform(0.001, 1, size) ** (1 / 3)
    log_m = rng.normal(9.5, 0.6, size)
    distance = np.interp(z, _GRID, _DISTANCES)
    return Table(
        {
            "id": np.arange(size),
            "z": z,
            "log_m": log_m,
            "flux": 10**log_m / 2.356e5 * ((1 + z) / distance) ** 2,
            "w50": 10 ** (2.2 + 0.3 * (log_m - 9.5) + rng.normal(0, 0.2, size)),
        }
    )


def width_limit(w50):
    """Haynes et al. 2011, which `FOLLOWS` gives to 0.001 dex."""
    return np.maximum(10**-1.207 * np.sqrt(w50), 10**-2.457 * w50)


def assert_same(one, other):
    for entry in fields(one):
        own, theirs = getattr(one, entry.name), getattr(other, entry.name)
        if entry.name == "bands":
            assert list(own) == list(theirs)
            for name in own:
                assert_same(own[name], theirs[name])
        elif isinstance(own, np.ndarray) or entry.name == "extra":
            np.testing.assert_equal(own, theirs, entry.name)
        elif entry.name != "provenance":
            assert own == theirs, entry.name
