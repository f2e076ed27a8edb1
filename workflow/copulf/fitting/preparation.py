"""From what a user gives to what a fit takes: a checked sample with its selection, and the starting marginals."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from copulf.errors import InputError, some_of
from copulf.fitting.requirements import check_measurements
from copulf.fitting.result import Fit
from copulf.fitting.starting_values import Priors, set_up_marginals
from copulf.marginals.forms import Form
from copulf.marginals.literature import MarginalsSetting, resolve_marginals
from copulf.marginals.marginal import Marginal
from copulf.models.free_marginals import FreeMarginals
from copulf.models.model import Model
from copulf.samples.sample import Sample
from copulf.samples.selection import Given

if TYPE_CHECKING:
    from astropy.table import Table
    from pandas import DataFrame

log = logging.getLogger(__name__)

SampleSource: TypeAlias = "Sample | str | Path | Table | DataFrame"

# The logarithm of a chance below which a sample cannot be a fair draw.
_LN_NO_ACCIDENT = -25.0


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
    """The fit's own sample, as the fit saw it: so without its outliers."""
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
    """Any sample of the fit's bands, treated as the fit treated its own."""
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


def prepare(
    sample: Sample,
    marginals: MarginalsSetting,
    n0: float = 0.1,
    joint: bool = False,
    *,
    given: str | None = None,
    hold: Sequence[str] | None = None,
    priors: Priors | None = None,
    evolve: bool = False,
    anchor: str = "auto",
    ignore_errors: bool = False,
) -> tuple[Sample, FreeMarginals]:
    """The arguments are those of `fit_blf`. Whatever would stop a fit before it starts is raised here."""
    sample = conditioned_on(sample, given)
    sample = sample.without_errors() if ignore_errors else sample
    check_measurements(sample)
    if not any(True for _ in sample.selection.events(sample)):
        sample = conditioned_on(sample, _evident_selection(sample, marginals, n0))
    if hold is None:
        hold = _held_by_default(sample, marginals, joint)
    free = set_up_marginals(
        sample, marginals, n0, joint, hold=hold, priors=priors, evolve=evolve, anchor=anchor
    )
    if sample.given in free.fitted_bands:
        raise InputError(
            f"A sample that is conditioned on {sample.given} says nothing about that band's own function. Give it "
            "a published or complete marginal, and keep it in `hold`."
        )
    if anchor != "auto" and not free.anchor:
        raise InputError(
            f"anchor: {anchor} has no effect on {sample.name}, since a band's log_phi_star is held and sets the "
            "density. Remove it, or free every band with `joint` and an empty `hold`."
        )
    return sample, free


def _complete_forms(sample: Sample, marginals: MarginalsSetting) -> dict[str, Form]:
    forms = resolve_marginals(marginals, list(sample.bands), sample.cosmology.h0)
    return {band: form for band, form in forms.items() if isinstance(form, Form)}


def _held_by_default(sample: Sample, marginals: MarginalsSetting, joint: bool) -> list[str]:
    """The band that is given; or else the shape of a vine's first band, which then sets the density."""
    complete, reference = _complete_forms(sample, marginals), sample.reference_band
    if reference not in complete:
        return []
    if sample.given:
        return [reference]
    return [f"{reference}.{name}" for name in complete[reference].values if joint and len(sample.bands) > 2]


def _evident_selection(sample: Sample, marginals: MarginalsSetting, n0: float) -> str | None:
    """In a sample with no cut, the fully measured band whose faint end is most plainly absent, if any is."""
    ln_above = {
        name: float(Marginal(form, n0).ln_survival(sample.bands[name].log_l.min()))
        for name, form in _complete_forms(sample, marginals).items()
        if n0 > 0 and sample.bands[name].detected.all()
    }
    name = min(ln_above, key=ln_above.__getitem__, default=None)
    if name is None or len(sample.bands) == 1 or ln_above[name] * len(sample) > _LN_NO_ACCIDENT:
        return None
    log.warning(
        "%s has no cuts but lacks galaxies of low %s, so the fit is conditioned on it.", sample.name, name
    )
    return name
