"""Galaxies that were selected so nearly alike that one calculation of the chance serves them all."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.samples.sample import Sample

# The widths of a pool. It is represented by its mean, so only their squares matter.
_LEVEL_DEX, _LN_REDSHIFT, _LN_ERROR = 0.02, 0.01, 0.25


def pooled(sample: Sample) -> tuple[Sample, Ints]:
    """One galaxy for each pool, at its mean redshift, limits and errors; and each galaxy's pool."""
    pool = np.zeros(len(sample), np.intp) if sample.field_index is None else sample.field_index
    for column in _scaled_columns(sample):
        steps = np.unique(np.floor(column), return_inverse=True)[1]
        pool = np.unique(pool * (steps.max() + 1) + steps, return_inverse=True)[1]
    counts = np.bincount(pool)

    def mean(values: Floats) -> Floats:
        return np.bincount(pool, values) / counts

    members = np.empty(len(counts), np.intp)
    members[pool] = np.arange(len(sample))
    few = sample.take(members)
    bands = {
        name: replace(
            few.bands[name].at_level(mean(band.level)), err=mean(band.sigma) if band.has_errors else None
        )
        for name, band in sample.bands.items()
    }
    keys = [key for key in ("z", "z_err", "distance", "distance_err") if getattr(sample, key) is not None]
    return replace(few, bands=bands, **{key: mean(getattr(sample, key)) for key in keys}), pool  # type: ignore[arg-type]


def _scaled_columns(sample: Sample) -> Iterator[Floats]:
    yield np.log1p(sample.z) / _LN_REDSHIFT
    errors = [sample.bands[name].sigma for name in sample.selecting_bands if sample.bands[name].has_errors]
    errors += [] if sample.z_err is None else [sample.z_err / sample.z]
    errors += [] if sample.distance_err is None else [sample.distance_err / sample.luminosity_distance]
    # Errors under 0.01 are all as good as none.
    yield from (np.log(np.maximum(error, 0.01)) / _LN_ERROR for error in errors)
    yield from (sample.bands[name].level / _LEVEL_DEX for name in sample.selecting_bands)
