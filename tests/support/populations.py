"""A simulated truth that no copula model holds: a main sequence, and a passive population that takes over with mass."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, ndtr

from copulf.samples.sample import Band, Sample


def _components(mass):
    """Shares, centres and widths in log SFR."""
    passive = 0.7 * expit((mass - 10.4) / 0.35)
    sequence = 1.2 - np.log10(1 + 10 ** (-0.9 * (mass - 10.3)))
    return (1 - passive, passive), (sequence, sequence - 1.2), (0.28, 0.4)


def true_quantile(probability, mass):
    def miss(sfr):
        return sum(p * ndtr((sfr - mean) / width) for p, mean, width in zip(*_components(mass), strict=True))

    return brentq(lambda sfr: miss(sfr) - probability, -5, 5)


def two_populations(n, seed, depth=-0.8):
    """A Schechter function above 1e9 M☉, with upper limits in SFR."""
    rng = np.random.default_rng(seed)
    grid = np.linspace(9, 12, 3000)
    counts = np.cumsum(10 ** (-0.2 * grid) * np.exp(-(10 ** (grid - 10.9))))
    mass = np.interp(rng.random(n) * counts[-1], counts, grid)
    shares, means, widths = _components(mass)
    sfr = np.where(
        rng.random(n) < shares[0], *(rng.normal(*each) for each in zip(means, widths, strict=True))
    )
    bands = {
        "mstar": Band(mass, np.zeros(n, bool), np.full(n, 9.0), quantity="mass"),
        "sfr": Band(np.maximum(sfr, depth), sfr < depth, np.full(n, np.nan), depth=np.full(n, depth)),
    }
    return Sample(np.arange(n).astype(str), rng.uniform(0.5, 0.6, n), bands, simulated=True)


def gas_and_dust(mass, z, rng):
    """The SFR, gas and dust of galaxies of these masses. The sequence rises with z, and the passive share falls."""
    epoch, size = np.log10((1 + z) / 2), len(mass)
    is_passive = rng.random(size) < 0.6 * expit((mass - 10.6) / 0.35 - 3 * epoch)
    offset = np.where(is_passive, rng.normal(-1.0, 0.4, size), rng.normal(0, 0.28, size))
    sfr = 1.2 + 2.6 * epoch - np.log10(1 + 10 ** (-0.9 * (mass - 10.3))) + offset
    gas = 9.9 + 0.55 * (mass - 10) + 1.5 * epoch + 0.55 * offset + 0.18 * rng.standard_t(8, size)
    dust = gas - 2.1 + 0.3 * np.tanh(mass - 10) + rng.normal(0, 0.15, size)
    return {"sfr": sfr, "gas": gas, "dust": dust}


def evolving_populations(n, seed, bands=("sfr", "gas")):
    """From z = 0.5 to 2, with a cut in mass and limits in the other bands that all rise with z."""
    rng = np.random.default_rng(seed)
    grid = np.linspace(8.8, 12, 3000)
    counts = np.cumsum(10 ** (-0.2 * grid) * np.exp(-(10 ** (grid - 10.9))))
    mass, z = np.interp(rng.random(3 * n) * counts[-1], counts, grid), rng.uniform(0.5, 2, 3 * n)
    rows = np.flatnonzero(mass > 8.6 + 0.4 * z)[:n]
    mass, z = mass[rows], z[rows]
    found = {"mstar": Band(mass, np.zeros(n, bool), 8.6 + 0.4 * z, quantity="mass")}
    for name, values in gas_and_dust(mass, z, rng).items():
        depth = {"sfr": -0.8, "gas": 8.8, "dust": 6.6}[name] + 0.4 * z
        if name in bands:
            found[name] = Band(np.maximum(values, depth), values < depth, np.full(n, np.nan), depth=depth)
    return Sample(np.arange(n).astype(str), z, found, simulated=True)
