"""One band's own function by maximum likelihood, with its density from the galaxies counted."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from copulf.arrays import LN10
from copulf.errors import ConvergenceError, InputError, MissingInput, suggestion
from copulf.fitting.counts import ExpectedCounts
from copulf.fitting.estimation import fit_model, with_undetermined
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.result import Fit
from copulf.marginals.density import why_no_density
from copulf.marginals.literature import UnfittedForm, resolve_marginals
from copulf.marginals.marginal import Marginal
from copulf.marginals.typical import typical_form
from copulf.marginals.volumes import poisson_fraction
from copulf.models.companion import Companion
from copulf.models.function_model import FunctionModel, selected_part
from copulf.models.parameter import Role
from copulf.predictions.uncertainty import NUDGE
from copulf.samples.sample import Sample

FunctionFit = Fit[FunctionModel]

# Unasked, evolution is tried over so many dex in 1 + z or more, and kept if it gains so much in ln L (3 σ).
_LEAST_SPAN_DEX, _EVOLUTION_GAIN = 0.06, 4.5


def fit_own_function(
    sample: Sample, band: str, form: str | Mapping[str, Any], evolve: bool | None, z_ref: float | None = None
) -> FunctionFit:
    """The arguments are those of `fit_function`. An evolving function holds at `z_ref`, or else at the median."""
    start = starting_function(sample, band, form)
    part = start.part_of(sample)
    likelihood = Likelihood(part, start)
    evolving = replace(
        start,
        marginal=replace(start.marginal, z_ref=z_ref or float(np.median(part.z))),
        free=(*start.free, "q"),
    )
    fit = _best_shape(likelihood, evolving if evolve else start)
    if evolve is None and np.ptp(np.log10(1 + np.percentile(part.z, [5, 95]))) > _LEAST_SPAN_DEX:
        with suppress(ConvergenceError):
            values = np.insert(fit.model.values, len(start.free), 0)
            evolved = _best_shape(likelihood, evolving.with_values(values))
            fit = evolved if evolved.log_posterior > fit.log_posterior + _EVOLUTION_GAIN else fit
    if why_no_density(sample, band) is None:
        with suppress(MissingInput):
            return _made_absolute(fit, part)
    return fit


def starting_function(sample: Sample, band: str, form: str | Mapping[str, Any]) -> FunctionModel:
    """Whatever would stop the fit before it starts is raised here."""
    if band not in sample.bands:
        raise InputError(f"{sample.name} has no band '{band}'; {suggestion(band, sample.bands)}")
    if sample.given or not sample.bands[band].selected.any():
        raise MissingInput(
            f"The function of {band} needs galaxies that it selects: give its cut (log_l_{band}_cut). In a complete "
            "sample, that is the value down to which it is complete."
        )
    others = (
        [name for name in sample.selecting_bands if name != band]
        if sample.selection.couples_bands(sample)
        else []
    )
    if len(others) > 1:
        raise MissingInput(
            f"The function of {band} can allow for a cut in one other band, not in {' and '.join(others)}."
        )
    resolved = resolve_marginals({band: {"form": form} if isinstance(form, str) else form}, [band])[band]
    if not isinstance(resolved, UnfittedForm) or "log_phi_star" in resolved.given:
        raise InputError(f"The function of {band} is to be fitted, so leave log_phi_star out of its form.")
    part = selected_part(sample, [band, *others])
    x = part.bands[band].log_l
    marginal = Marginal(typical_form(resolved.name, resolved.given, x, 0.1), 1.0)
    free = tuple(name for name in marginal.values if name not in (*resolved.given, "log_phi_star"))
    if not free or np.ptp(x) == 0:
        raise MissingInput(
            f"The function of {band} has no shape to fit: leave a parameter free, and check its values."
        )
    companion = None
    for other in others:
        y = part.bands[other].log_l
        companion = Companion.guessed(other, x[~np.isnan(y)], y[~np.isnan(y)])
    return FunctionModel(band, marginal, free, companion)


def _best_shape(likelihood: Likelihood, start: FunctionModel) -> FunctionFit:
    """A form with two knees has lesser maxima, and any form may fail from one start: so it gets others."""
    knees = np.array([parameter.role is Role.KNEE for parameter in start.parameters])
    fits, failure = [], None
    for shift in (0, 0.5, -0.5):
        try:
            moved = start.values + shift * knees * np.where(np.cumsum(knees) > 1, -1, 1)
            fits.append(fit_model(likelihood, start.with_values(moved)))
        except ConvergenceError as error:
            failure = failure or error
        if fits and knees.sum() < 2 and not (shift == 0 and fits[0].undetermined):
            break
    if not fits:
        raise failure or ConvergenceError()
    return max(fits, key=lambda fit: fit.log_posterior)


def _made_absolute(fit: FunctionFit, part: Sample) -> FunctionFit:
    """Scaled to give the galaxies counted. The error of φ* is that of the shape, and that of the count."""
    weights, count = (
        np.ones(len(part)) if part.weight is None else part.weight,
        ExpectedCounts(part, fit.model),
    )
    free = tuple(name for name in fit.model.marginal.values if name in (*fit.model.free, "log_phi_star"))

    def scaled(model: FunctionModel) -> FunctionModel:
        form = model.marginal.form.shifted(log_phi=float(np.log10(weights.sum() / count(model).sum())))
        return replace(model, marginal=replace(model.marginal, form=form), free=free, is_absolute=True)

    best = scaled(fit.model)
    if not np.isfinite(best.values).all():
        raise MissingInput(f"{part.name} could have held none of its galaxies within its z_range.")
    densities = np.array([parameter.role is Role.DENSITY for parameter in best.parameters])
    steps = [(scaled(model).values - best.values) / NUDGE for model in fit.nudged_models]
    axes = np.array([*steps, densities * poisson_fraction(weights) / LN10])
    absolute = replace(fit, model=best, search_covariance=axes.T @ axes)
    is_loose = any(not each.owner and each.label in fit.undetermined for each in best.parameters)
    return with_undetermined(
        absolute, {each.label for each in best.parameters if is_loose and each.role is Role.DENSITY}
    )
