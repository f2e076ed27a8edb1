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


def radio_hosts(radio, z, rng):
    """The other bands of radio sources, with skewed scatter that changes. Active nuclei take over as they brighten.

    No setting of the smooth model was chosen with these in view. Keep it so, or they stop being a fair test.
    """
    epoch, size = np.log10((1 + z) / 1.7), len(radio)
    excess = radio - 5.5 - 2 * epoch
    is_active = rng.random(size) < 0.1 + 0.6 * expit((excess - 0.5) / 0.3)
    deficit = np.where(is_active, rng.gamma(4, 0.15, size) + 0.3 * np.logaddexp(0, 2 * excess), 0)
    ir = radio + 5.6 - 0.4 * epoch - deficit + rng.logistic(0, 0.11, size)
    stars = 10.4 + 0.35 * np.tanh(excess) + 0.4 * deficit - rng.gumbel(0, 0.2, size)
    uv = 9.5 + 0.45 * (ir - 11) - 0.3 * (stars - 10.4) + epoch + rng.normal(0, 0.25 + 0.1 * expit(2 * excess))
    return {"ir": ir, "stars": stars, "uv": uv}


def radio_survey(n, seed, bands):
    """A double power law above a flux limit at z = 0.3 to 1.3, with upper limits, gaps and errors in other bands."""
    rng, grid = np.random.default_rng(seed), np.linspace(-1.5, 2.5, 3000)
    counts = np.cumsum(1 / (10 ** (0.3 * grid) + 10 ** (1.4 * grid)))
    z = rng.uniform(0.3**2, 1.3**2, 20 * n) ** 0.5
    radio = 5.5 + 2 * np.log10((1 + z) / 1.7) + np.interp(rng.random(20 * n) * counts[-1], counts, grid)
    rows = np.flatnonzero(radio > 5.1 + 1.8 * np.log10(z))[:n]
    radio, z = radio[rows], z[rows]
    found = {"radio": Band(radio, np.zeros(n, bool), 5.1 + 1.8 * np.log10(z))}
    hosts, err = radio_hosts(radio, z, rng), rng.uniform(0.05, 0.15, n)
    stars = np.where(rng.random(n) < 0.15, np.nan, rng.normal(hosts["stars"], err))
    found["stars"] = Band(stars, np.zeros(n, bool), np.full(n, np.nan), err, quantity="mass")
    for name, flux in ("ir", 10.3), ("uv", 9.0):
        depth = flux + 1.8 * np.log10(z)
        found[name] = Band(
            np.maximum(hosts[name], depth), hosts[name] < depth, np.full(n, np.nan), depth=depth
        )
    return Sample(
        np.arange(n).astype(str), z, {name: found[name] for name in ("radio", *bands)}, simulated=True
    )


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
