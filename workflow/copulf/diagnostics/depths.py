"""Detection limits for the mocks of a table that gives them only for its non-detections.

Each detection draws one from the Kaplan-Meier distribution of its field's limits, less their trend with the cut or the
distance.
"""

import numpy as np

from copulf.core.arrays import Bools, Floats
from copulf.core.regions import groups
from copulf.samples.sample import Sample

# A fitted trend is biased, since shallow places give more limits. It has to be this much tighter than a plain one.
_TIGHTER = 2.0
_LIMITS_A_TERM = 4
_SAME_DEX = 0.005
# Of a correlation between depths and values.
_SIGNIFICANT = 3.0


def bands_without_depths(sample: Sample) -> list[str]:
    return [name for name, band in sample.bands.items() if band.depth is None and band.is_limit.any()]


def with_inferred_depths(sample: Sample, rng: np.random.Generator) -> Sample:
    """Each detection draws a depth from the limits of its field and selection, moved to its own cut or distance."""
    flags = [band.selects for band in sample.bands.values()]
    flags += [np.asarray(sample.field_index == index) for index in range(len(sample.fields))]
    for name in bands_without_depths(sample):
        band, depth = sample.bands[name], np.full(len(sample), np.nan)
        for rows in groups([*flags, np.isnan(band.log_l)]):
            if band.is_limit[rows].any():
                trend = _trend(sample.take(rows), name)
                depth[rows] = trend + _drawn_below(band.log_l[rows] - trend, band.is_limit[rows], rng)
        sample = sample.with_band(name, depth=np.where(band.is_limit, band.log_l, np.fmin(depth, band.log_l)))
    return sample


def _trend(sample: Sample, name: str) -> Floats:
    """Return what the band's limits follow most closely: a cut, one flux, one luminosity, or a fit to the like."""
    limits, is_limit = sample.bands[name].log_l, sample.bands[name].is_limit
    distance = 2 * np.log10(sample.luminosity_distance)
    cuts = [band.level for band in sample.bands.values() if band.selects.all()]
    guides = [band.log_l for band in sample.bands.values() if band.detected.all()]
    trends = [(1.0, trend) for trend in (*cuts, distance, np.zeros(len(sample)))]
    for terms in ([distance, sample.z], [distance, sample.z, *cuts, *guides]):
        design = np.column_stack([np.ones(len(sample)), *terms])
        if is_limit.sum() >= _LIMITS_A_TERM * design.shape[1]:
            fitted = design @ np.linalg.lstsq(design[is_limit], limits[is_limit])[0]
            trends.append((_TIGHTER * trends[-1][0], fitted))
    scatters = [penalty * (np.std((limits - trend)[is_limit]) + _SAME_DEX) for penalty, trend in trends]
    return trends[np.argmin(scatters)][1]


def _drawn_below(values: Floats, is_limit: Bools, rng: np.random.Generator) -> Floats:
    """Draw from the Kaplan-Meier distribution of depths. A limit measures one, and a detection bounds one."""
    order = np.lexsort((~is_limit, values))
    stays = 1 - is_limit[order] / np.arange(1, len(values) + 1)
    at_or_below = np.append(np.cumprod(stays[:0:-1])[::-1], 1)
    drawn = np.empty(len(values))
    drawn[order] = values[order][np.searchsorted(at_or_below, at_or_below * rng.random(len(values)))]
    return drawn


def followed_band(sample: Sample) -> str | None:
    """Name the one band that selects, if another's depths follow its values. Mocks must then keep those values."""
    if (
        len(selecting := sample.selecting_bands) != 1
        or not (band := sample.bands[selecting[0]]).selected.all()
    ):
        return None
    for other in sample.bands.values():
        if other.is_limit.any() and other.depth is not None and (rows := np.isfinite(other.depth)).sum() > 3:
            # Depths and values both rise with distance, which is no sign that one follows the other.
            trends = np.column_stack([np.ones(rows.sum()), band.cut[rows], sample.z[rows]])
            columns = np.column_stack([band.log_l[rows], other.depth[rows]])
            excess = columns - trends @ np.linalg.lstsq(trends, columns)[0]
            if (
                excess.std(axis=0).min() > 0.01
                and abs(np.corrcoef(excess.T)[0, 1]) * rows.sum() ** 0.5 > _SIGNIFICANT
            ):
                return selecting[0]
    return None
