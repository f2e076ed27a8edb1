"""From what a user gives to what a fit takes: a checked sample with its selection, and the starting marginals."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from copulf.core.errors import InputError, some_of
from copulf.fitting.model import Model
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample
from copulf.samples.selection import Given

if TYPE_CHECKING:
    from astropy.table import Table
    from pandas import DataFrame


SampleSource: TypeAlias = "Sample | str | Path | Table | DataFrame"


def as_sample(source: SampleSource) -> Sample:
    if not isinstance(source, Sample):
        from copulf.samples.standard import read_sample  # Deferred: it brings in pandas and astropy.

        return read_sample(source)
    if not (passes := source.passes_cuts).all():
        raise InputError(f"{source.name}: {some_of(source.id[~passes])} could not have passed their cuts.")
    return source


def as_pair(source: SampleSource) -> Sample:
    sample = as_sample(source)
    if len(sample.bands) != 2:
        raise InputError(
            f"{sample.name}: a bivariate fit needs two bands, not {', '.join(sample.bands)}. "
            "Name two with read_sample(..., bands=[...]), or fit a vine."
        )
    return sample


def as_fitted_sample(source: SampleSource, fit: Fit[Model]) -> Sample:
    """Return the fit's own sample as the fit saw it, so without its outliers."""
    sample, bands = _described_part(source, fit), list(fit.model.bands)
    if fit.outliers:
        sample = sample.take(~np.isin(sample.id, fit.outliers))
    if (len(sample), list(sample.bands)) != (fit.n_galaxies, bands):
        raise InputError(
            f"{sample.name} has {len(sample)} galaxies in {', '.join(sample.bands)}, but the fit was made to "
            f"{fit.n_galaxies} in {', '.join(bands)}. Give the fit's own sample, with its bands in that order."
        )
    return _as_fitted(replace(sample, is_outlier=np.zeros(len(sample), bool)), fit)


def as_seen_by(source: SampleSource, fit: Fit[Model]) -> Sample:
    """Return any sample of the fit's bands, treated as the fit treated its own."""
    sample, bands = _described_part(source, fit), fit.model.bands
    if set(sample.bands) != set(bands):
        raise InputError(
            f"{sample.name} has {', '.join(sample.bands)}, but the fit is of {', '.join(bands)}. Name those with "
            "read_sample(..., bands=[...])."
        )
    return _as_fitted(replace(sample, bands={band: sample.bands[band] for band in bands}), fit)


def _described_part(source: SampleSource, fit: Fit[Model]) -> Sample:
    sample = as_sample(source)
    return fit.model.part_of(sample) if sample.bands.keys() >= set(fit.model.bands) else sample


def _as_fitted(sample: Sample, fit: Fit[Model]) -> Sample:
    return conditioned_on(sample if fit.error_nodes > 1 else sample.without_errors(), fit.given)


def conditioned_on(sample: Sample, band: str | None) -> Sample:
    return sample if band is None else replace(sample, selection=Given(band))
