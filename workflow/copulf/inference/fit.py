"""Fitting a copula, with the marginals fixed or free."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from copulf.arrays import Floats
from copulf.copulas.base import Copula
from copulf.copulas.gaussian import Gaussian
from copulf.errors import ConvergenceError, MissingInput
from copulf.inference.climb import climb
from copulf.inference.free import FreeMarginals
from copulf.inference.likelihood import PairLikelihood
from copulf.inference.optimise import Optimum, maximise
from copulf.inference.plateaus import on_plateaus
from copulf.inference.problem import Parametrisation, Problem
from copulf.inference.result import Fit
from copulf.inference.setup import started_afresh
from copulf.samples.table import Sample

MIN_GALAXIES = 3
_MAX_NODES = 33


def fit_gaussian(likelihood: PairLikelihood, free: FreeMarginals) -> Fit:
    rho = likelihood.at(list(free.marginals.values())).rough_correlation()
    fit = fit_from(likelihood, Gaussian((rho,)), free)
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
        pilot = likelihood.pilot or likelihood
        with np.errstate(all="ignore"):
            starts.sort(key=lambda copula: -np.nan_to_num(pilot.total(marginals, copula), nan=-np.inf))
    return fit_from(likelihood, starts[0], gaussian.free)


def refit(sample: Sample, fit: Fit) -> Fit:
    """The same model on a replicate. Its errors are rough."""
    likelihood, space = PairLikelihood(sample, fit.error_nodes), fit.parametrisation
    problem, optimum = climb(Problem(likelihood, space, fit.repulsion), space.start, curvature=False)
    return Fit.from_optimum(problem, optimum, error_nodes=fit.error_nodes)


def profile(likelihood: PairLikelihood, fit: Fit, copula_parameters: Sequence[float]) -> Optimum:
    """The best that the fit's free marginals can do with the copula held at these parameters."""
    space = Parametrisation(fit.model.copula.with_parameters(copula_parameters), fit.free)
    held = np.arange(len(space.names)) < len(copula_parameters)
    if likelihood.uses_errors and likelihood.nodes != fit.error_nodes:
        likelihood = PairLikelihood(likelihood.sample, fit.error_nodes)
    return maximise(
        Problem(likelihood, space, fit.repulsion), space.start, space.bounds, held, curvature=False
    )


def fit_from(likelihood: PairLikelihood, copula: Copula, free: FreeMarginals) -> Fit:
    """A marginal that runs to the edge of its form may be at a lesser maximum, so it gets a second start."""
    fit = _fit_once(likelihood, copula, free)
    if loose := {name.rpartition(".")[0] for name in fit.undetermined if name in free.names}:
        with suppress(ConvergenceError):
            second = _fit_once(
                likelihood, fit.model.copula, started_afresh(fit.free, likelihood.sample, loose)
            )
            if second.log_posterior > fit.log_posterior + 1e-3:
                return second
    return fit


def _fit_once(likelihood: PairLikelihood, copula: Copula, free: FreeMarginals) -> Fit:
    sample, space = likelihood.sample, Parametrisation(copula, free)
    needed = max(MIN_GALAXIES, len(space.names) + 2)
    if len(sample) < needed:
        raise MissingInput(f"{sample.name} has {len(sample)} galaxies, and this fit needs at least {needed}.")
    try:
        problem, optimum = climb(Problem(likelihood, space), _pilot_start(likelihood, space))
        while finer := _finer_quadrature(likelihood, problem, optimum):
            likelihood = finer
            problem, optimum = climb(replace(problem, likelihood=finer), optimum.x)
    except ConvergenceError as error:
        raise ConvergenceError(f"{sample.name}, {copula.family} copula: {error}") from None
    fit = Fit.from_optimum(problem, optimum, error_nodes=likelihood.nodes if likelihood.uses_errors else 1)
    loose = on_plateaus(problem, optimum).union(fit.undetermined)
    return replace(fit, undetermined=tuple(name for name in space.names if name in loose))


def _pilot_start(likelihood: PairLikelihood, space: Parametrisation) -> Floats:
    if pilot := likelihood.pilot:
        try:
            x = maximise(Problem(pilot, space), space.start, space.bounds, curvature=False).x
        except ConvergenceError:
            return space.start
        # The pilot's floors may have risen above a galaxy that it did not see.
        if not space.free.names or np.isfinite(Problem(likelihood, space).ln_posterior(x)):
            return x
    return space.start


def _finer_quadrature(
    likelihood: PairLikelihood, problem: Problem, optimum: Optimum
) -> PairLikelihood | None:
    """The likelihood with more nodes for the measurement errors, if that would change the answer."""
    if not likelihood.uses_errors:
        return None
    finer = PairLikelihood(likelihood.sample, 2 * likelihood.nodes - 1)
    with np.errstate(all="ignore"):
        there = replace(problem, likelihood=finer)(optimum.x)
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
