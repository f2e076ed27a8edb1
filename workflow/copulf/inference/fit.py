"""Fitting a copula, with the marginals fixed or free."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.gaussian import Gaussian
from copulf.errors import ConvergenceError, InputError
from copulf.inference.free import FreeMarginals
from copulf.inference.likelihood import PairLikelihood
from copulf.inference.optimise import Optimum, maximise
from copulf.inference.problem import Parametrisation, Problem
from copulf.inference.result import Fit
from copulf.samples.table import Sample

MIN_GALAXIES = 3
_MAX_NODES = 33
# A larger sample is first fitted on this many of its galaxies, where the long walk to the maximum is cheap.
_PILOT_SIZE = 4000


def fit_gaussian(likelihood: PairLikelihood, free: FreeMarginals) -> Fit:
    rho = likelihood.at(list(free.marginals.values())).rough_correlation()
    fit = fit_from(likelihood, Parametrisation(Gaussian((rho,)), free))
    if not Gaussian.bounds[0][0] < fit.rho < Gaussian.bounds[0][1]:
        raise ConvergenceError(
            f"{likelihood.sample.name}: ρ ran to {fit.rho:+.4f}, the edge of its range. The two bands carry "
            "the same information, or there are too few galaxies detected in both."
        )
    return fit


def fit_family(likelihood: PairLikelihood, family: type[Copula], rotation: int, gaussian: Fit) -> Fit:
    """Starts from the Gaussian fit to the same sample."""
    if family is Gaussian:
        return gaussian
    marginals = list(gaussian.model.marginals.values())
    starts = family.starts(gaussian.tau, rotation)
    if len(starts) > 1:
        pilot = _pilot(likelihood) or likelihood
        with np.errstate(all="ignore"):
            starts.sort(key=lambda copula: -np.nan_to_num(pilot.total(marginals, copula), nan=-np.inf))
    return fit_from(likelihood, Parametrisation(starts[0], gaussian.free))


def refit(sample: Sample, fit: Fit) -> Fit:
    """The same model on a replicate. Its errors are rough."""
    likelihood = PairLikelihood(sample, fit.error_nodes)
    problem = Problem(likelihood, fit.parametrisation)
    optimum = maximise(problem, problem.parameters.start, problem.parameters.bounds, curvature=False)
    return _result(problem, optimum)


def profile(likelihood: PairLikelihood, fit: Fit, copula_parameters: Sequence[float]) -> Optimum:
    """The best that the fit's free marginals can do with the copula held at these parameters."""
    space = Parametrisation(fit.model.copula.with_parameters(copula_parameters), fit.free)
    held = np.arange(len(space.names)) < len(copula_parameters)
    if likelihood.uses_errors and likelihood.nodes != fit.error_nodes:
        likelihood = PairLikelihood(likelihood.sample, fit.error_nodes)
    return maximise(Problem(likelihood, space), space.start, space.bounds, held, curvature=False)


def fit_from(likelihood: PairLikelihood, parameters: Parametrisation) -> Fit:
    sample = likelihood.sample
    needed = max(MIN_GALAXIES, len(parameters.names) + 2)
    if len(sample) < needed:
        raise InputError(f"{sample.name} has {len(sample)} galaxies, and this fit needs at least {needed}.")
    try:
        problem = Problem(likelihood, parameters)
        optimum = maximise(problem, _pilot_start(problem), parameters.bounds)
        while finer := _finer_quadrature(problem, optimum):
            problem, optimum = finer, maximise(finer, optimum.x, parameters.bounds)
    except ConvergenceError as error:
        raise ConvergenceError(f"{sample.name}, {parameters.copula.family} copula: {error}") from None
    return _result(problem, optimum)


def _pilot(likelihood: PairLikelihood) -> PairLikelihood | None:
    stride = len(likelihood.sample) // _PILOT_SIZE
    return PairLikelihood(likelihood.sample.take(slice(None, None, stride))) if stride >= 5 else None


def _pilot_start(problem: Problem) -> np.ndarray:
    space = problem.parameters
    if pilot := _pilot(problem.likelihood):
        try:
            x = maximise(Problem(pilot, space), space.start, space.bounds, curvature=False).x
        except ConvergenceError:
            return space.start
        # The pilot's floors may have risen above a galaxy that it did not see.
        if not space.free.names or np.isfinite(problem.ln_posterior(x)):
            return x
    return space.start


def _finer_quadrature(problem: Problem, optimum: Optimum) -> Problem | None:
    """The problem with more nodes for the measurement errors, if that would change the answer."""
    likelihood = problem.likelihood
    if not likelihood.uses_errors:
        return None
    finer = replace(problem, likelihood=PairLikelihood(likelihood.sample, 2 * likelihood.nodes - 1))
    with np.errstate(all="ignore"):
        there = finer(optimum.x)
    if there is not None:
        change = there.gradient - optimum.evaluation.gradient
        tolerance = 0.05 + 2e-5 * len(likelihood.sample)
        if change @ optimum.covariance @ change < 0.05**2 and abs(there.value - optimum.value) < tolerance:
            return None
    if likelihood.nodes >= _MAX_NODES:
        raise ConvergenceError(
            "The measurement errors are so much larger than the scatter between the bands that the average "
            "over them does not converge. Check that the _err columns are in dex, or remove them."
        )
    return finer


def _result(problem: Problem, optimum: Optimum) -> Fit:
    likelihood, space = problem.likelihood, problem.parameters
    model = space.model_at(optimum.x)
    return Fit(
        model=model,
        free=replace(space.free, marginals=model.marginals),
        covariance=optimum.covariance if likelihood.weights is None else optimum.robust_covariance,
        undetermined=tuple(
            name for name, flag in zip(space.names, optimum.undetermined, strict=True) if flag
        ),
        log_likelihood=optimum.value - problem.ln_prior(optimum.x),
        n_galaxies=len(likelihood.sample),
        error_nodes=likelihood.nodes if likelihood.uses_errors else 1,
        simulated=likelihood.sample.simulated,
    )
