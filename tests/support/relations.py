"""Simulated galaxies on a known line, drawn and observed without the library's selection code."""

import numpy as np

from copulf.samples.sample import Band, Sample

TRUTH = {"slope": 0.7, "normalisation": 9.5, "scatter": 0.3}
PIVOT = 10.0
_GRID = np.linspace(8, 12, 4001)
_SHAPES = {
    "schechter": 10 ** (-0.2 * (_GRID - 10.5)) * np.exp(-(10 ** (_GRID - 10.5))),
    "normal": np.exp(-(((_GRID - 10) / 0.45) ** 2) / 2),
    "two peaks": np.exp(-(((_GRID - 9.4) / 0.2) ** 2) / 2)
    + 0.5 * np.exp(-(((_GRID - 10.5) / 0.25) ** 2) / 2),
    "flat": 1.0 * (np.abs(_GRID - 10) < 1),
}


def observed(
    seed,
    n=400,
    cuts=None,
    depths=None,
    errors=(0, 0),
    rule="either",
    shape="schechter",
    above=0.7,
    scatter=0.3,
):
    """`cuts` and `depths` are flux limits, as log L at the far end. The slope is `above` past x = 10.2."""
    rng, size, cuts, depths = np.random.default_rng(seed), 40 * n, cuts or {}, depths or {}
    x = np.interp(rng.random(size), np.cumsum(_SHAPES[shape]) / _SHAPES[shape].sum(), _GRID)
    y = 9.5 + 0.7 * (x - PIVOT) + (above - 0.7) * np.maximum(x - 10.2, 0) + rng.normal(0, scatter, size)
    distance = rng.uniform(0.005, 1, size) ** (1 / 3)
    bands, passes = {}, []
    for name, true, error in zip("xy", (x, y), errors, strict=True):
        sigma = error * rng.uniform(0.7, 1.3, size)
        value = true + sigma * rng.standard_normal(size)
        cut = cuts.get(name, np.nan) + 2 * np.log10(distance)
        depth = depths.get(name, 0) + 2 * np.log10(distance)
        bands[name] = Band(np.maximum(value, depth), value < depth, cut, sigma if error else None, depth)
        passes += [value >= cut] * (name in cuts)
    kept = (np.any if rule == "either" and passes else np.all)([*passes] or [np.ones(size, bool)], axis=0)
    sample = Sample(np.arange(size).astype(str), 0.05 * distance, bands, selection=rule, simulated=True)
    return sample.take(np.flatnonzero(kept)[:n])


SURVEYS = {
    "cut in x, limits in y": {"cuts": {"x": 10.0}, "depths": {"y": 9.82}},
    "the same, with errors": {"cuts": {"x": 10.0}, "depths": {"y": 9.82}, "errors": (0.15, 0.1)},
    "cut in y": {"cuts": {"y": 9.7}},
    "cut in y, limits in x": {"cuts": {"y": 9.7}, "depths": {"x": 10.25}},
    "either cut": {"cuts": {"x": 10.4, "y": 9.7}},
    "either cut, limits in both": {"cuts": {"x": 10.4, "y": 9.7}, "depths": {"x": 10.2, "y": 9.65}},
    "both cuts, with errors": {"cuts": {"x": 9.8, "y": 9.5}, "rule": "both", "errors": (0.15, 0.1)},
    "two peaks, large errors": {"shape": "two peaks", "errors": (0.3, 0.1)},
}
