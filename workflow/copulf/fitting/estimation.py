"""Fitting a copula, with the marginals fixed or free."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from copulf.arrays import Floats
from copulf.copulas.base import Copula
from copulf.copulas.gaussian import Gaussian
from copulf.errors import ConvergenceError, MissingInput
from copulf.fitting.floor_search import climb
from copulf.fitting.likelihood import PairLikelihood
from copulf.fitting.objective import Parametrisation, Problem
from copulf.fitting.optimise import Optimum, maximise
from copulf.fitting.plateaus import on_plateaus
from copulf.fitting.result import Fit
from copulf.fitting.starting_values import started_afresh
from copulf.marginals.marginal import Marginal
from copulf.models.free_marginals import FreeMarginals
from copulf.samples.sample import Sample

MIN_GALAXIES = 3
_MAX_NODES = 33


def starting_correlation(likelihood: PairLikelihood, marginals: Sequence[Marginal]) -> float:
    """Galaxies above both cuts look correlated whatever the truth, and ln L can have a lesser peak there."""
    rough = likelihood.at(marginals).rough_correlation()
    if likelihood.sample.selection != "both":
        return rough
    trials = [Gaussian((rho,)) for rho in (rough, *np.tanh(np.linspace(-2.5, 2.5, 21)).tolist())]
    return _likeliest(likelihood, marginals, trials).parameters[0]


def _likeliest(
    likelihood: PairLikelihood, marginals: Sequence[Marginal], copulas: Sequence[Copula]
) -> Copula:
    if len(copulas) == 1:
        return copulas[0]
    pilot = likelihood.pilot or likelihood
    with np.errstate(all="ignore"):
        return max(copulas, key=lambda copula: np.nan_to_num(pilot.total(marginals, copula), nan=-np.inf))


def fit_gaussian(likelihood: PairLikelihood, free: FreeMarginals) -> Fit:
    rho = starting_correlation(likelihood, list(free.marginals.values()))
    fit = _at_least_as_given(likelihood, fit_from(likelihood, Gaussian((rho,)), free), free)
    if not Gaussian.bounds[0][0] < fit.rho < Gaussian.bounds[0][1]:
        raise ConvergenceError(
            f"{likelihood.sample.name}: ρ ran to {fit.rho:+.4f}, the edge of its range. The two bands carry "
            "the same information, or there are too few galaxies detected in both."
        )
    return fit


def fit_family(
    likelihood: PairLikelihood,
    family: type[Copula],
    rotation: int,
    free: FreeMarginals,
    gaussian: Fit | None = None,
) -> Fit:
    """Starts from the Gaussian fit with the same `free` marginals, which is made here unless it is given."""
    gaussian = gaussian or fit_gaussian(likelihood, free)
    if family is Gaussian:
        return gaussian
    marginals = list(gaussian.model.marginals.values())
    start = _likeliest(likelihood, marginals, family.starts(gaussian.tau, rotation))
    return _at_least_as_given(likelihood, fit_from(likelihood, start, gaussian.free), free)


def _at_least_as_given(likelihood: PairLikelihood, fit: Fit, free: FreeMarginals) -> Fit:
    """A loose fit that does worse than the copula alone, on the starting marginals, is at a lesser maximum."""
    if not (free.names and fit.undetermined):
        return fit
    space = Parametrisation(fit.model.copula, free.fixed())
    with suppress(ConvergenceError):
        alone = maximise(Problem(likelihood, space), space.start, space.bounds, curvature=False)
        if alone.value + free.prior(np.array(free.start))[0] > fit.log_posterior:
            second = fit_from(likelihood, space.at(alone.x)[1], free)
            return max(fit, second, key=lambda each: each.log_posterior)
    return fit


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
