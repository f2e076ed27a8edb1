"""Fitting any model from a start: the maximum, the accuracy of its integrals, and its covariance."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TypeVar

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError
from copulf.fitting.likelihood import Likelihood, Nodes
from copulf.fitting.model import Model
from copulf.fitting.objective import Objective
from copulf.fitting.optimise import TOLERANCE, Optimum
from copulf.fitting.profiles import on_plateaus
from copulf.fitting.requirements import require_enough_galaxies
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample

M = TypeVar("M", bound=Model)

FIRST_NODES = Nodes(limits=12)
"""These are enough for most fits, which place their nodes anew near the maximum, and add more if those are too few."""

_ERROR_NODES = (3, 4, 5, 7, 9, 13, 17, 25, 33)
_MOST_ERROR_NODES_A_GALAXY = 5000
_MOST_LIMIT_NODES = 128
_MOST_PLACINGS = 8
_ROUGH_TOLERANCE, _PILOT_TOLERANCE = 2e-3, 1e-2
# Twice as many nodes along the limits may move ln L by this for each galaxy.
_LIMIT_TOLERANCE = 1e-5
_SAME_HEIGHT = 1e-3


def fit_model(likelihood: Likelihood, model: M) -> Fit[M]:
    """Find the nearest maximum, adding nodes until the integrals are accurate, with errors that can be quoted."""
    with _naming(likelihood, model):
        objective, start = _approached(likelihood, model, _ROUGH_TOLERANCE)
        if not objective.likelihood.is_exact:
            optimum = objective.maximum(start, curvature=False)
            while finer := _finer_limits(objective, optimum) or _finer_errors(objective, optimum):
                objective = replace(objective, likelihood=finer)
                optimum = objective.maximum(optimum.x, curvature=False)
            start = optimum.x
        # Only the last search is run to its end, since every change of the nodes moves the maximum a little.
        optimum = objective.maximum(start, tolerance=TOLERANCE)
    return _as_fit(objective, optimum, model).with_undetermined(on_plateaus(objective, optimum))


def best_fit(likelihood: Likelihood, starts: Iterable[M], spares: Iterable[M] = ()) -> Fit[M]:
    """Fit from each of several starts, and return the highest maximum.

    The `spares` are tried too, for as long as there is no fit or it leaves a parameter undetermined, which is the
    usual sign of a lesser maximum. If every start fails, the first one's error is raised.
    """
    best: Fit[M] | None = None
    failures = []
    firsts = list(starts)
    for tried, start in enumerate([*firsts, *spares]):
        if tried >= len(firsts) and best and not best.undetermined:
            break
        try:
            best = better_of(best, fit_model(likelihood, start))
        except ConvergenceError as error:
            failures.append(error)
    if best is None:
        raise failures[0]
    return best


def better_of(first: Fit[M] | None, second: Fit[M]) -> Fit[M]:
    """Return the fit with the higher maximum, or the first if both have found the same one."""
    return second if first is None or second.log_posterior > first.log_posterior + _SAME_HEIGHT else first


def rough_fit(likelihood: Likelihood, model: M) -> Fit[M]:
    """Fit well enough for a start or a trial: the covariance is the search's own, and the nodes are not checked."""
    with _naming(likelihood, model):
        objective, start = _approached(likelihood, model, _ROUGH_TOLERANCE)
        return _as_fit(objective, objective.maximum(start, curvature=False), model)


def refit(sample: Sample, fit: Fit[M]) -> Fit[M]:
    """Fit the same model to a replicate of the sample, whose maximum is near."""
    objective = Objective(Likelihood(sample, fit.model, fit.nodes), fit.model, _ROUGH_TOLERANCE)
    return _as_fit(objective, objective.maximum(curvature=False), fit.model)


def profile(likelihood: Likelihood, fit: Fit[Model], held: Mapping[str, float]) -> Optimum:
    """Return the best that the fit's other parameters can do, with some held at these values."""
    model = fit.model.with_values(np.array([*(fit.parameters | dict(held)).values()]))
    objective = Objective(likelihood.adapted(model, fit.nodes), model)
    return objective.maximum(held=np.isin(list(fit.parameters), list(held)), curvature=False)


@contextmanager
def _naming(likelihood: Likelihood, model: Model) -> Iterator[None]:
    """Say in any failure which sample and model it was."""
    try:
        yield
    except ConvergenceError as error:
        raise ConvergenceError(f"{likelihood.sample.name}, {model}: {error}") from None


def _approached(likelihood: Likelihood, model: Model, tolerance: float) -> tuple[Objective, Floats]:
    """Return the objective, with the nodes of any integrals placed near its maximum, and a start near that too."""
    require_enough_galaxies(likelihood.sample, len(model.parameters))
    if pilot := likelihood.pilot:
        with suppress(ConvergenceError):
            near, start = _approached(pilot.adapted(model, likelihood.nodes), model, _PILOT_TOLERANCE)
            found = near.maximum(start, curvature=False)
            # A pilot gains about ½ a parameter by chance, and its maximum may be impossible for another galaxy.
            is_nearer = found.value > near.ln_posterior(model.values) + 2 * len(start)
            if is_nearer and np.isfinite(Objective(likelihood, model).ln_prior(found.x)):
                model = model.with_values(found.x)
    objective = Objective(likelihood.adapted(model), model, tolerance)
    for _ in range(0 if likelihood.is_exact else _MOST_PLACINGS):
        optimum = objective.maximum(curvature=False)
        # The nodes serve for as long as each galaxy's own probability hardly changes.
        serve = optimum.value - objective.ln_posterior(model.values) < 1 + 0.01 * len(likelihood.sample)
        model = model.with_values(optimum.x)
        if likelihood.places_nodes or not serve:
            objective = Objective(likelihood.adapted(model), model, tolerance)
        if serve:
            break
    return objective, model.values


def _finer_limits(objective: Objective, optimum: Optimum) -> Likelihood | None:
    """Return the likelihood with more nodes along the upper limits, if that would change the answer."""
    likelihood, nodes = objective.likelihood, objective.likelihood.nodes
    if not likelihood.sums_limits:
        return None
    model = objective.model.with_values(optimum.x)
    coarse = optimum.value - objective.ln_prior(optimum.x)
    coarse = likelihood.adapted(model).total(model) if likelihood.noisy_bands else coarse
    finer = likelihood.adapted(model, nodes._replace(limits=2 * nodes.limits))
    if abs(finer.total(model) - coarse) < _LIMIT_TOLERANCE * max(len(likelihood.sample), 100):
        return None
    if nodes.limits >= _MOST_LIMIT_NODES:
        raise ConvergenceError(
            "The integral over the upper limits does not converge; two bands nearly coincide."
        )
    return finer


def _finer_errors(objective: Objective, optimum: Optimum) -> Likelihood | None:
    """Return the likelihood with more nodes along the measurement errors, if that would change the answer."""
    likelihood, nodes = objective.likelihood, objective.likelihood.nodes
    if not likelihood.places_nodes:
        return None
    count = next((count for count in _ERROR_NODES if count > nodes.errors), None)
    if count is None or count**likelihood.noisy_bands > _MOST_ERROR_NODES_A_GALAXY:
        raise ConvergenceError(
            "The average over the measurement errors does not converge: they are far larger than the scatter "
            "between the bands, or carry many galaxies across a floor. Check that the _err columns are in dex, "
            "or raise n0."
        )
    finer = likelihood.adapted(objective.model.with_values(optimum.x), nodes._replace(errors=count))
    with np.errstate(all="ignore"):
        there = replace(objective, likelihood=finer)(optimum.x)
    if there is None:
        return finer
    change = there.gradient - optimum.evaluation.gradient
    tolerance = 0.05 + 2e-5 * len(likelihood.sample)
    same = change @ optimum.covariance @ change < 0.05**2 and abs(there.value - optimum.value) < tolerance
    return None if same else finer


def _as_fit(objective: Objective, optimum: Optimum, model: M) -> Fit[M]:
    likelihood, sample = objective.likelihood, objective.likelihood.sample
    covariance = optimum.covariance
    if likelihood.weights is not None:
        covariance = weighted_covariance(covariance, optimum.evaluation.scatter)
    return Fit(
        model.with_values(optimum.x),
        covariance + optimum.covariance_from_bounds,
        tuple(each.label for each, flag in zip(model.parameters, optimum.undetermined, strict=True) if flag),
        optimum.value - objective.ln_prior(optimum.x),
        len(sample),
        sample.simulated,
        given=sample.given,
        error_nodes=likelihood.nodes.errors if sample.has_errors else 1,
        likelihood=likelihood,
    )


def weighted_covariance(covariance: Floats, scatter: Floats) -> Floats:
    """Return the sandwich estimate C S C (White 1982), but along no axis less than the curvature's own, C.

    A heavy galaxy pulls the fit towards itself, which hides its own part in the scatter.
    """
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(np.maximum(variances, 0))
    ratios, turned = np.linalg.eigh(root.T @ scatter @ root)
    return (root @ turned * np.maximum(ratios, 1)) @ (root @ turned).T
