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
