"""Fitting a user's own function, any of whose parameters may change the density.

Nothing says which parameters are shape and which are density, so they all maximise the whole Poisson likelihood
(Marshall et al. 1983): ln L = Σᵢ wᵢ ln n(galaxy i) − N, where N is the number that the survey should hold. With no
area, only the likelihood at the galaxies' own redshifts is left.

The errors come from the galaxies' scores s, as (Σᵢ wᵢ sᵢ sᵢᵀ)⁻¹ (Berndt et al. 1974). Published forms often have a
break, which the maximum puts exactly at a galaxy, and the curvature there would give an error that is far too small.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats
from copulf.fitting.counts import ExpectedCounts, with_structure_in_counts
from copulf.fitting.estimation import weighted_covariance
from copulf.fitting.likelihood import Likelihood, Nodes, chance_of_selection
from copulf.fitting.optimise import Evaluation, Optimum, maximise
from copulf.fitting.requirements import require_enough_galaxies
from copulf.fitting.result import Fit
from copulf.marginals.density import why_no_density
from copulf.models.factored.evolution import evolving_from
from copulf.models.function.function import Function
from copulf.models.function.model import FunctionModel
from copulf.models.function.shape import FunctionFit, companion_of
from copulf.models.function.user_form import Phi, UserForm
from copulf.samples.sample import Sample
from copulf.samples.survey import shells_of

# The nodes along the errors, and the area at each depth, are set anew for each of several searches.
_SEARCHES, _NODES = 3, Nodes(errors=7)


def fit_user_form(sample: Sample, band: str, phi: Phi, start: Mapping[str, float] | None) -> FunctionFit:
    """Do the work of `fit_function` for a callable form, with no search for outliers."""
    companion, rows = companion_of(sample, band), sample.bands[band].selected
    function = Function(UserForm.started(phi, start, sample.bands[band].log_l[rows], sample.z[rows]))
    model = FunctionModel(band, function, (), companion, is_absolute=why_no_density(sample, band) is None)
    part = model.part_of(sample)
    require_enough_galaxies(part, len(model.values))
    model, weights = (
        evolving_from(model, part, []),
        np.ones(len(part)) if part.weight is None else part.weight,
    )
    for _ in range(_SEARCHES):
        likelihood = Likelihood(part, model, _NODES)
        optimum = _maximum(likelihood, weights, model)
        model = model.with_values(optimum.x)
    # Each parameter's range counts as a weak prior, so that the information can always be inverted.
    covariance = np.linalg.inv(optimum.evaluation.scatter + np.diag(optimum.width**-2.0)).astype(float)
    is_loose = replace(optimum, covariance=covariance).undetermined
    if part.weight is not None:
        scores = _per_galaxy(likelihood, model)[1] * weights
        covariance = weighted_covariance(covariance, scores @ scores.T)
    fit = Fit(
        model,
        covariance,
        tuple(each.label for each, loose in zip(model.parameters, is_loose, strict=True) if loose),
        likelihood.total(model),
        len(part),
        part.simulated,
        error_nodes=_NODES.errors if part.has_errors else 1,
    )
    return with_structure_in_counts(fit, part) if model.is_absolute else fit


def _per_galaxy(likelihood: Likelihood, model: FunctionModel) -> tuple[Floats, Floats]:
    if model.is_absolute:
        return likelihood.numerator.gradient(model, len(model.values))
    return likelihood.gradient_per_galaxy(model)


def _expected_number(sample: Sample, start: FunctionModel) -> Callable[[FunctionModel], tuple[float, Floats]]:
    """Return the function of a model that gives N and its gradient."""
    shells = shells_of(sample)
    selected = chance_of_selection(shells.template, start)
    volumes = np.nan_to_num(ExpectedCounts(shells, start)(start) / np.exp(selected.value(start)))

    def number(model: FunctionModel) -> tuple[float, Floats]:
        ln_selected, by_parameters = selected.gradient(model, len(model.values))
        counts = volumes * np.exp(ln_selected)
        return counts.sum(), by_parameters @ counts

    return number


def _maximum(likelihood: Likelihood, weights: Floats, start: FunctionModel) -> Optimum:
    expected = _expected_number(likelihood.sample, start) if start.is_absolute else None

    def ln_posterior(values: Floats) -> Evaluation | None:
        model = start.with_values(values)
        (ln_n, scores), prior = _per_galaxy(likelihood, model), model.prior()
        number, by_parameters = expected(model) if expected else (0.0, 0 * values)
        value = float(ln_n @ weights - number + prior.value)
        gradient = scores @ weights - by_parameters + prior.gradient
        if not np.isfinite(value + gradient.sum()):
            return None
        return Evaluation(value, gradient, scores * weights @ scores.T + prior.scatter)

    return maximise(ln_posterior, start.values, [each.bounds for each in start.parameters], curvature=False)
