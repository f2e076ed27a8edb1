"""The volume in which each galaxy could have been selected, and the part of it that lies nearer."""

from dataclasses import dataclass

import numpy as np

from copulf.arrays import Bools, Floats
from copulf.cosmology import WHOLE_SKY_DEG2
from copulf.samples.sample import Band, Sample

# Dex: cuts that differ by less are taken to differ by rounding.
_ROUNDING = 0.02


@dataclass(frozen=True, eq=False)
class Volumes:
    """Comoving, in Mpc³ for each deg² of sky, counted from the sample's near edge."""

    nearer: Floats
    accessible: dict[str, Floats]
    """Vmax for each band; NaN for the galaxies that it does not select."""
    any_cut: Floats
    """Vmax under the sample's whole selection; NaN for a galaxy with no cut."""
    near_edge: float
    """The volume in front of the sample."""


def volumes(sample: Sample) -> Volumes | None:
    """None if every galaxy is at one distance and the sample has no redshift range."""
    cosmology, distance = sample.cosmology, sample.luminosity_distance

    def volume_within(luminosity_distance: Floats) -> Floats:
        return cosmology.volume(cosmology.redshift_at_luminosity_distance(luminosity_distance), 1)

    own = volume_within(distance)
    near, far = cosmology.volume(sample.z_range, 1) if sample.z_range else _occupied_range(own)
    if far <= near:
        return None
    accessible = {}
    for name, band in sample.bands.items():
        rows = band.selected
        accessible[name] = np.full(len(sample), np.nan)
        if rows.any():
            if band.z_max is not None and not np.isnan(band.z_max[rows]).any():
                limit = cosmology.volume(np.clip(band.z_max[rows], 0, 1e3), 1)
            else:
                limit = volume_within(_limiting_distance(band, rows, distance))
            accessible[name][rows] = np.clip(np.maximum(limit, own[rows]), near, far) - near
    coupled = sample.selection.couples_bands(sample)
    any_cut = (np.fmin if coupled else np.fmax).reduce(list(accessible.values()))
    if coupled:
        accessible = {name: np.where(np.isnan(alone), np.nan, any_cut) for name, alone in accessible.items()}
    return Volumes(np.clip(own, near, far) - near, accessible, any_cut, float(near))


def _occupied_range(volume: Floats) -> tuple[float, float]:
    """From the nearest galaxy to the farthest, and on by the usual gap between galaxies at each end."""
    ordered, gaps = np.sort(volume), min(10, len(volume) - 1)
    near_gap, far_gap = np.array([ordered[gaps] - ordered[0], ordered[-1] - ordered[-1 - gaps]]) / max(
        gaps, 1
    )
    return max(0.0, ordered[0] - near_gap), ordered[-1] + far_gap


def _limiting_distance(band: Band, rows: Bools, distance: Floats) -> Floats:
    """Where each galaxy would fall to its cut, which rises as D_L² unless the table shows another law."""
    log_l = band.log_l[rows]
    order = np.flatnonzero(band.selects)
    order = order[np.argsort(distance[order])]
    cuts, log_distance = band.cut[order], np.log10(distance[order])
    law = np.maximum.accumulate(cuts)
    if (law - cuts).max() > _ROUNDING:
        return distance[rows] * 10 ** ((log_l - band.cut[rows]) / 2)
    if law[-1] - law[0] <= _ROUNDING:
        return np.full(len(log_l), np.inf)
    # The cuts are one function of distance, which then includes any K-correction or calibration.
    return 10 ** (np.interp(log_l, law, log_distance) + np.maximum(log_l - law[-1], 0) / 2)


def mean_v_over_vmax(nearer: Floats, accessible: Floats, weight: Floats | None) -> dict[str, float] | None:
    """A complete, uniform sample has 0.5; the error is the scatter that such a sample would show."""
    rows = accessible > 0
    if not rows.any():
        return None
    weight = np.ones(rows.sum()) if weight is None else weight[rows]
    mean = np.average(nearer[rows] / accessible[rows], weights=weight)
    return {"mean": float(mean), "err": poisson_fraction(weight) / 12**0.5}


def poisson_fraction(weight: Floats) -> float:
    """The relative error of a weighted count."""
    return float(np.linalg.norm(weight) / weight.sum())


def cosmic_variance(area_deg2: float, near_edge: float, volume: float, h0: float) -> float:
    """The fractional scatter in density between square fields, by the fit of Driver & Robotham 2010.

    The volumes are for one deg². The fit is for H0 = 70, and is held at its minimum for larger volumes.
    """
    near, far = np.array([near_edge, near_edge + volume]) * (h0 / 70) ** 3
    depth = np.cbrt(3 * WHOLE_SKY_DEG2 / (4 * np.pi)) * (np.cbrt(far) - np.cbrt(near))
    face = area_deg2 * (far - near) / depth
    x = min(np.log10(291 * face), 52.4 / (2 * 3.21))
    return float((219.7 - 52.4 * x + 3.21 * x**2) / np.sqrt(depth / 291) / 100)
