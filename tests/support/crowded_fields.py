"""Two simulated catalogues of one patch of sky, and which source is each galaxy's."""

import numpy as np


def crowded(rng, galaxies, sources, side_deg, errors=(0.5, 2.0), fraction=0.7, gradient=0.0):
    """Unrelated sources are `exp(gradient)` times denser at one edge than at the other, and fainter."""
    count = round(fraction * galaxies)
    first = rng.uniform(0, side_deg, (2, galaxies))
    err1, err2 = rng.uniform(*errors, galaxies), rng.uniform(0.2, 0.6, sources)
    second = rng.uniform(0, side_deg, (2, sources))
    if gradient:
        second[0] = side_deg * np.log1p(rng.random(sources) * np.expm1(gradient)) / gradient
    second[:, :count] = first[:, :count] + np.hypot(err1, err2[:galaxies])[:count] / 3600 * rng.normal(
        size=(2, count)
    )
    magnitude = np.append(rng.normal(20, 1, count), 24 - rng.exponential(1.2, sources - count))
    catalogues = {
        "ra1": 150 + first[0],
        "dec1": first[1] - side_deg / 2,
        "err1": err1,
        "ra2": 150 + second[0],
        "dec2": second[1] - side_deg / 2,
        "err2": err2,
    }
    return catalogues, magnitude, np.where(np.arange(galaxies) < count, np.arange(galaxies), -1)


def miscalibration(probability, is_true):
    """The widest gap between the mean probability and the share that is true, in tenths that hold 1,000 or more."""
    tenth = np.minimum(10 * np.asarray(probability), 9).astype(int)
    counts = np.bincount(tenth)
    return np.abs(np.bincount(tenth, probability - is_true) / np.maximum(counts, 1))[counts >= 1000].max()
