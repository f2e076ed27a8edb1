"""How much large-scale structure moves the number of galaxies in each slab of a survey, as linear theory predicts.

The overdensities δ of two slabs have the covariance ⟨δ δ′⟩ = ⟨ξ(|x − x′|)⟩, which is the mean of the correlation
function over pairs of points, one in each (Peebles 1980, section 36). For points at the distances r and r′ whose
directions are a chord c apart, |x − x′|² = (r − r′)² + r r′ c². We write ξ as a sum of Gaussians, each of which then
splits into a mean along the line of sight and a mean over the survey's chords.
"""

from functools import cache

import numpy as np
from scipy.special import erf, spherical_jn

from copulf.core.arrays import Floats
from copulf.core.cosmology import WHOLE_SKY_DEG2

# Galaxies have at least about this rms overdensity in spheres of 8 Mpc/h. At high z, bias makes up for growth.
_SIGMA_8, _SHAPE, _TILT = 0.8, 0.18, 0.96
_WIDTHS_MPC_H = np.geomspace(0.5, 400, 14)
_MOST_DIRECTIONS, _CHORD_STEP = 500, 0.15


@cache
def _amplitudes() -> Floats:
    """Fit the Gaussians' transforms to the power spectrum of cold dark matter (Bardeen et al. 1986, equation G3)."""
    k = np.geomspace(1e-3, 3, 200)
    q = k / _SHAPE
    transfer = np.log1p(2.34 * q) / (2.34 * q) / np.polyval([6.71**4, 5.46**3, 16.1**2, 3.89, 1], q) ** 0.25
    power, window = k**_TILT * transfer**2, 3 * spherical_jn(1, 8 * k) / (8 * k)
    power *= _SIGMA_8**2 / np.trapezoid(power * (k * window) ** 2 / (2 * np.pi**2), k)
    transforms = (2 * np.pi) ** 1.5 * _WIDTHS_MPC_H**3 * np.exp(-(np.outer(k, _WIDTHS_MPC_H) ** 2) / 2)
    return np.asarray(np.linalg.lstsq(transforms / power[:, None], np.ones(len(k)))[0], float)


def comoving_distance_of(volume: Floats) -> Floats:
    """Return the depth of a cone of one deg² that holds this volume."""
    return np.cbrt(3 * volume / np.radians(1) ** 2)


def chords_between(directions: Floats) -> tuple[Floats, Floats]:
    """Return the lengths of the chords between some unit vectors, and the share of pairs that has each."""
    from scipy.spatial.distance import pdist  # Deferred: it is slow to import.

    chords = pdist(directions[:: -(-len(directions) // _MOST_DIRECTIONS)]).clip(1e-6)
    steps = (np.log(2.1 / chords) / _CHORD_STEP).astype(int)
    pairs = np.bincount(steps)
    return np.bincount(steps, chords)[pairs > 0] / pairs[pairs > 0], pairs[pairs > 0] / len(chords)


def chords_of_a_cap(area_deg2: float) -> tuple[Floats, Floats]:
    """Return the same for a round field, from the area that it shares with a copy of itself."""
    radius = np.arccos(1 - 2 * min(area_deg2 / WHOLE_SKY_DEG2, 1 - 1e-9))
    edges = min(2 * radius, np.pi) * np.append(0, np.exp(_CHORD_STEP * np.arange(-40, 1)))
    angles = (edges[1:] + edges[:-1]) / 2
    corner = np.arccos(np.clip(np.sin(angles / 2) / np.sin(radius), -1, 1))
    sector = np.arccos(np.clip(np.tan(angles / 2) / np.tan(radius), -1, 1))
    pairs = (corner - np.cos(radius) * sector) * -np.diff(np.cos(edges))
    return 2 * np.sin(angles / 2), pairs / pairs.sum()


def slab_covariance(
    edges: Floats, chords: tuple[Floats, Floats], h0: float, breadth: Floats | float = 1
) -> Floats:
    """Return ⟨δ δ′⟩ of the slabs between these `edges`, which are volumes of one deg².

    A slab that covers less sky than the whole survey has its chords scaled by its `breadth`.
    """
    widths, distance = _WIDTHS_MPC_H[:, None, None] * 100 / h0, comoving_distance_of(edges)
    # The mean of a Gaussian over two intervals is a second difference of its second integral.
    x = np.subtract.outer(distance, distance) / (2**0.5 * widths)
    twice_integrated = widths**2 * (np.sqrt(np.pi) * x * erf(x) + np.exp(-(x**2)))
    along = -np.diff(np.diff(twice_integrated, axis=1)) / np.outer(np.diff(distance), np.diff(distance))
    middles = comoving_distance_of((edges[1:] + edges[:-1]) / 2) * breadth
    exponents = (np.outer(middles, middles) / widths**2)[..., None] * chords[0] ** 2 / 2
    across = np.exp(-np.minimum(exponents, 50)) @ chords[1]
    variances, axes = np.linalg.eigh(np.tensordot(_amplitudes(), along * across, 1))
    return axes * variances.clip(0) @ axes.T
