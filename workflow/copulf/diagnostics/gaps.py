"""Mocks of a sample with gaps, which are values that were never measured.

A fit allows the chance of a gap to depend on whatever was measured, as when dwarfs more often lack a stellar mass. So a
mock galaxy takes its gaps from the real galaxy that is most like it.
"""

from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.fitting.mocks import observe
from copulf.fitting.model import Model
from copulf.samples.sample import Sample

# Fields are put so far apart that a galaxy's likeness is always in its own.
_BETWEEN_FIELDS = 1e6
# This difference in a band counts as much as one standard deviation of the redshifts.
_STEP_DEX = 0.3


def mocks_of(model: Model, sample: Sample, count: int, rng: np.random.Generator) -> Sample:
    """Return so many mock copies of the sample, one after another."""
    gaps = {name: np.isnan(band.log_l) for name, band in sample.bands.items()}
    whole = [name for name in gaps if not gaps[name].any()]
    # A gap in a band that selects is part of the selection, so it stays with its galaxy.
    moving = [name for name in gaps if 0 < gaps[name].mean() < 1 and not sample.bands[name].selects.any()]
    template = replace(sample, extra={})
    for name in moving:
        places, measured = _places(sample, []), np.flatnonzero(~gaps[name])
        filled = sample.bands[name].take(
            np.where(gaps[name], measured[_nearest(places[measured], places)], np.arange(len(sample)))
        )
        template = replace(template, bands=template.bands | {name: filled})
    mock = observe(model, template.take(np.tile(np.arange(len(sample)), count)), rng)
    if moving:
        likeness = _nearest(_places(sample, whole), _places(mock, whole))
        for name in moving:
            band, is_gap = mock.bands[name], gaps[name][likeness]
            mock = mock.with_band(
                name, log_l=np.where(is_gap, np.nan, band.log_l), is_limit=band.is_limit & ~is_gap
            )
    return mock


def _places(sample: Sample, bands: list[str]) -> Floats:
    """Return each galaxy's field, and its redshift and these bands in the steps over which gaps may change."""
    columns = np.array([sample.z, *(sample.bands[name].log_l for name in bands)])
    # Many galaxies may be just alike, and should not all follow the same one.
    columns += 1e-6 * np.random.default_rng(len(sample)).standard_normal(columns.shape)
    field = 0 * sample.z if sample.field_index is None else _BETWEEN_FIELDS * sample.field_index
    return np.vstack([field, (columns[0] - columns[0].mean()) / columns[0].std(), columns[1:] / _STEP_DEX]).T


def _nearest(among: Floats, to: Floats) -> Ints:
    from scipy.spatial import KDTree  # Deferred: it is slow to import.

    return np.asarray(KDTree(among).query(to)[1], np.intp)
