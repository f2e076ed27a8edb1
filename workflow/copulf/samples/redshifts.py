"""Uncertain redshifts. Each galaxy's likelihood of its true redshift is kept as a few nodes and their shares.

A node is the offset ln((1 + true z) / (1 + catalogued z)). A galaxy with a `z_err` of 0 has an exact redshift.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from copulf.core.arrays import Bools, Floats
from copulf.core.errors import InputError
from copulf.samples.sample import FAILURE_ARRAYS, Sample

K_CORRECTION_Z = np.expm1(np.linspace(0.001, 2.401, 121))
"""A band's `k_correction` is tabulated at these redshifts, which reach 10."""

_DEVIATES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
# A skewed error bends as the square of the deviate near its middle, and runs straight in its tails.
_BEND = _DEVIATES**2 * np.sqrt(10 / (9 + _DEVIATES**2))
# In standard deviations. A stronger bend would fold the shorter tail back.
_MOST_BEND = 0.3
# A PDF is cut into panels at these levels of its integral, and each panel gets two nodes.
_LEVELS = np.array([0.02, 0.16, 0.5, 0.84, 0.98])
_LEAST_ERROR = 1e-6


def nodes_of(sample: Sample) -> tuple[Floats, Floats]:
    """Return the offsets and their shares, as (galaxies, nodes). A plain `z_err` is normal, and scales with 1 + z."""
    z_err = np.zeros(len(sample)) if sample.z_err is None else sample.z_err
    offsets, shares = sample.z_offsets, sample.z_shares
    if offsets is None or shares is None:
        offsets = -np.log(np.maximum(1 - np.outer(z_err / (1 + sample.z), _DEVIATES), 0.1))
        shares = _WEIGHTS * np.exp(offsets)
    is_exact = (z_err == 0)[:, None]
    shares = np.where(is_exact, np.arange(shares.shape[1]) == 0, shares)
    return np.where(is_exact, 0, offsets), shares / shares.sum(axis=1, keepdims=True)


def may_be_far_nearer(sample: Sample) -> Bools:
    """Mark the galaxies that may be failures, or that have a chance of over 1% to lie within half their redshift."""
    if sample.z_err is None:
        return np.zeros(len(sample), bool)
    offsets, shares = nodes_of(sample)
    chance = (shares * (offsets < np.log((1 + sample.z / 2) / (1 + sample.z))[:, None])).sum(axis=1)
    return (chance > 0.01) | (sample.z_failures is not None and sample.z_failures > 0)


def distance_powers(sample: Sample) -> dict[str, float]:
    """Return the power of the distance in each band, which a band that is no luminosity or mass must state."""
    for name, band in sample.bands.items():
        if band.distance_power is None and band.quantity == "other":
            raise InputError(
                f"{sample.name} has errors in redshift or distance, so say how {name} depends on the distance: "
                "`distance_power: 2` for a rate or luminosity, 1 for a size, 0 for a line width."
            )
    return {name: 2 if b.distance_power is None else b.distance_power for name, b in sample.bands.items()}


def with_redshifts_of(joined: Sample, parts: Sequence[Sample]) -> Sample:
    """Give a sample that was joined from these parts their nodes and failures, and the first of their K-corrections."""
    found: dict[str, Any] = {}
    if any(part.z_offsets is not None for part in parts):
        nodes = list(map(nodes_of, parts))
        width = max(offsets.shape[1] for offsets, _ in nodes)
        for key, tables in zip(("z_offsets", "z_shares"), zip(*nodes, strict=True), strict=True):
            found[key] = np.vstack([np.pad(own, ((0, 0), (0, width - own.shape[1]))) for own in tables])
    for key in FAILURE_ARRAYS * any(part.z_failures is not None for part in parts):
        found[key] = np.hstack(
            [0 * part.z if part.z_failures is None else getattr(part, key) for part in parts]
        )
    for name in joined.bands:
        corrections = (part.bands[name].k_correction for part in parts)
        joined = joined.with_band(name, k_correction=next(filter(None, corrections), None))
    return replace(joined, **found)


def from_percentiles(z: Floats, p16: Floats, p84: Floats) -> dict[str, Any]:
    """Return a sample's arrays. The median is z, as nearly as the percentiles allow. Equal or blank ones are exact."""
    is_exact = (p16 == p84) | (np.isnan(p16) & np.isnan(p84))
    with np.errstate(all="ignore"):
        low, high = (np.where(is_exact, 0, np.log((1 + end) / (1 + z)))[:, None] for end in (p16, p84))
    middle, sigma = (high + low) / 2, (high - low) / 2
    bend = np.clip(middle, -_MOST_BEND * sigma, _MOST_BEND * sigma)
    return {
        "z_err": np.where(is_exact, 0, np.minimum((p84 - p16) / 2, 1 + z)),
        "z_offsets": middle + sigma * _DEVIATES + bend * (_BEND - 1),
        "z_shares": np.tile(_WEIGHTS / _WEIGHTS.sum(), (len(z), 1)),
    }


def pdf_mistakes(grid: Floats, density: Floats) -> dict[str, Any]:
    """Mark the rows that have each mistake."""
    return {
        "is empty": ~(density > 0).any(axis=1),
        "is negative, blank or infinite in places": ~((density >= 0) & (density < np.inf)).all(axis=1),
        "has redshifts that are negative, blank or do not rise": ~(
            (np.diff(grid) > 0).all(axis=1) & (grid[:, 0] >= 0) & np.isfinite(grid[:, -1])
        ),
    }


def from_pdfs(z: Floats, grid: Floats, density: Floats) -> dict[str, Any]:
    """Return a sample's arrays, from densities that run as (galaxies, points) and need not be normalised.

    Each panel takes Gauss's rule of two nodes, which has its mean, variance and skewness γ. They lie
    γ/2 ± √(1 + γ²/4) standard deviations from the mean. So a second peak keeps its place and its share.
    """
    halves = np.diff(grid) / 2
    mass = density * (np.pad(halves, ((0, 0), (1, 0))) + np.pad(halves, ((0, 0), (0, 1))))
    mass /= mass.sum(axis=1, keepdims=True)
    offsets, below = np.log((1 + grid) / (1 + z[:, None])), mass.cumsum(axis=1)
    ends = np.arange(len(z))[:, None], np.transpose([(below < level).sum(axis=1) for level in _LEVELS])
    panels, moments = np.diff(_LEVELS, prepend=0, append=1), []
    for power in (1, 2, 3):
        sums = (mass := mass * offsets).cumsum(axis=1)
        # The point at which a panel ends is shared with the next.
        at_levels = sums[ends] - (below[ends] - _LEVELS) * offsets[ends] ** power
        moments.append(np.diff(at_levels, prepend=0, append=sums[:, -1:]) / panels)
    mean, second, third = moments
    sigma = np.sqrt(np.maximum(second - mean**2, _LEAST_ERROR**2))
    skew = np.where(sigma > 100 * _LEAST_ERROR, (third - 3 * mean * second + 2 * mean**3) / sigma**3, 0)
    half = np.sqrt(1 + skew**2 / 4)
    return {
        "z_err": np.clip((grid[ends][:, -2] - grid[ends][:, 1]) / 2, _LEAST_ERROR, 1 + z),
        "z_offsets": np.hstack([mean + sigma * (skew / 2 + sign * half) for sign in (-1, 1)]),
        "z_shares": np.hstack([panels * (0.5 - sign * skew / (4 * half)) for sign in (-1, 1)]),
    }
