"""Galaxies that were selected so nearly alike that one calculation of the chance serves them all."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.samples.sample import Band, Sample

# The widths of a pool. It is represented by its mean, so only their squares matter.
_LEVEL_DEX, _LN_REDSHIFT, _LN_VARIANCE = 0.02, 0.01, 0.5
# The chance is nearly linear in the variance of errors under this many dex, so those need only their mean square.
_LINEAR_ERROR = 0.1


def pooled(sample: Sample) -> tuple[Sample, Ints]:
    """Return one galaxy for each pool, at its mean redshift, limits and squared errors; and each galaxy's pool.

    The galaxies' distances must be exact.
    """
    sample = replace(sample, bands={name: _at_its_limit(band) for name, band in sample.bands.items()})
    pool = np.zeros(len(sample), np.intp) if sample.field_index is None else sample.field_index
    for column in _scaled_columns(sample):
        steps = np.unique(np.floor(column), return_inverse=True)[1]
        pool = np.unique(pool * (steps.max() + 1) + steps, return_inverse=True)[1]
    counts = np.bincount(pool)

    def mean(values: Floats) -> Floats:
        return np.bincount(pool, values) / counts

    def pooled_band(band: Band) -> Band:
        own = band.take(members).at_level(mean(band.level))
        if not band.has_errors:
            return own
        variance = mean(band.sigma**2)
        if band.sky_share is not None:
            sky, photons, _ = (
                mean(share * band.sigma**2) / (variance + 1e-300) for share in band.noise_shares()
            )
            own = replace(own, sky_share=sky, photon_share=photons)
        return replace(
            own,
            err=np.sqrt(variance),
            err_skew=None if band.err_skew is None else mean(np.nan_to_num(band.err_skew)),
        )

    members = np.empty(len(counts), np.intp)
    members[pool] = np.arange(len(sample))
    changes: dict[str, Any] = {"z": mean(sample.z), "distance": mean(sample.luminosity_distance)}
    changes["bands"] = {name: pooled_band(band) for name, band in sample.bands.items()}
    changes["error_correlations"] = {pair: mean(own) for pair, own in sample.error_correlations.items()}
    return replace(sample.take(members), **changes), pool


def _at_its_limit(band: Band) -> Band:
    """Return the band with the errors that it has at its cut, or at a usual value if another's cut follows it."""
    if band.sky_share is None or np.isnan(band.level).all():
        return band
    usual = band.level + np.nanmedian(band.log_l - band.level)
    return band.at_value(np.where(band.selects, band.cut, np.where(np.isnan(usual), band.log_l, usual)))


def _scaled_columns(sample: Sample) -> Iterator[Floats]:
    yield np.log1p(sample.z) / _LN_REDSHIFT
    errors = [sample.bands[name].sigma for name in sample.selecting_bands if sample.bands[name].has_errors]
    yield from (np.log1p((error / _LINEAR_ERROR) ** 2) / _LN_VARIANCE for error in errors)
    yield from (sample.bands[name].level / _LEVEL_DEX for name in sample.selecting_bands)
