"""Posterior samples, through emcee.

Most steps are independence proposals (Tierney 1994) from a mixture that is fitted to the chain so far, and to the
profile of each parameter. The profiles lead the chain along narrow ridges, which it would be slow to find.

The likelihood takes galaxies to be independent, and one form to be right. A fit's errors do not, so each draw gets a
normal deviate with whatever covariance the fit has beyond the likelihood's own.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count, product

import emcee
import numpy as np
from scipy.special import expit, log_expit, logit

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, MissingInput
from copulf.core.parameter import Role
from copulf.core.progress import progress
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.model import Model
from copulf.fitting.objective import Objective
from copulf.fitting.preparation import SampleSource, as_fitted_sample
from copulf.fitting.profiles import Profile
from copulf.fitting.proposals import Mixture
from copulf.fitting.result import Fit
from copulf.samples.patches import whitening

log = logging.getLogger(__name__)

_FEWEST_STEPS_A_ROUND = 20
# The share of the chain that is thrown away.
_BURN_IN = 0.25
# The rest has converged when it is so many autocorrelation times long, and so many steps.
_LENGTH, _SHORTEST = 50, 150
_MOST_POINTS, _RIDGE_SHARE = 4000, 0.25
_DRIFT_SIGMAS = 2.5
# A step along a ridge is so many standard errors, and at most this share of the parameter's range.
_STEP_SIGMAS, _LONGEST_STEP = 1.3, 1 / 24
# A ridge ends where ln L has fallen by this much.
_RIDGE_DROP = 8.0
_DRAWS_A_STEP = 150


@dataclass(frozen=True)
class Posterior:
    """The outcome of `sample_posterior`.

    Attributes
    ----------
    names : list of str
        The fit's parameters.
    samples : ndarray
        One row for each draw, thinned to half an autocorrelation time, and one column for each name.
    autocorrelation_steps : float
        The longest autocorrelation time of any parameter.
    n_steps : int
        The length of the chain.
    """

    names: list[str]
    samples: Floats
    autocorrelation_steps: float
    n_steps: int


def sample_posterior(
    sample: SampleSource, fit: Fit[Model], seed: int | Sequence[int] = 0, max_steps: int = 20_000
) -> Posterior:
    """Sample the posterior of a fit's parameters with emcee (Foreman-Mackey et al. 2013).

    Priors are the fit's own, and otherwise flat over each parameter's range. Like the fit's errors, the draws allow
    for large-scale structure.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The fit's own.
    fit : Fit
        A copula, vine, function or line fit.
    seed : int or sequence of int, default 0
        The source of chance.
    max_steps : int, default 20000
        The longest chain to run.

    Returns
    -------
    Posterior

    Raises
    ------
    InputError
        For a smooth fit, which has too many parameters for a chain.
    ConvergenceError
        If the chain still drifts, or is shorter than 50 autocorrelation times at `max_steps`.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> sample = copulf.mock_catalogue(truth, copulf.Survey(10, (0.01, 0.05), {"tir": 9.5}), n=500)
    >>> posterior = copulf.sample_posterior(sample, copulf.fit_blf(sample, "z0"))
    >>> posterior.names, round(float(posterior.samples.mean()), 1)
    (['rho'], 0.8)
    """
    if fit.effective_parameters:
        raise MissingInput(
            "A smooth fit has too many parameters for a chain. Its tables give their own errors."
        )
    sample = as_fitted_sample(sample, fit)
    # A chain has no trouble at a wall, so it needs no barrier.
    objective = Objective(Likelihood(sample, fit.model, fit.nodes), fit.model, barrier_weight=0).with_counts()
    if objective.is_blind_to(Role.DENSITY_EVOLUTION):
        raise MissingInput(
            "The evolution of this fit's density is set by the counts in redshift, which a chain leaves out. Fit "
            "with evolve=False, or use the fit's `covariance`."
        )
    if (1 - _BURN_IN) * max_steps < _SHORTEST:
        raise _unconverged(sample.name, max_steps)
    rng = np.random.default_rng(seed)
    low, width = objective.bounds[:, 0], np.ptp(objective.bounds, axis=1)

    def ln_density(logits: Floats) -> float:
        """The chain runs in the logit of each range, which has no walls and straighter ridges."""
        return (
            objective.ln_posterior(low + width * expit(logits))
            + (log_expit(logits) + log_expit(-logits)).sum()
        )

    ridges = _along_ridges(objective, fit, rng)
    walkers = _scattered_walkers(objective, fit, ridges, max(8, 3 * len(low)), rng)
    walkers, ridges = (logit((points - low) / width) for points in (walkers, ridges))
    chain, tau = _converged_chain(ln_density, walkers, ridges, max_steps, rng, sample.name)
    draws = low + width * expit(_settled(chain)[:: max(int(tau / 2), 1)].reshape(-1, len(low)))
    if (fit.model.response != np.eye(len(low))).any():
        draws = np.array([fit.model.with_values(draw).values for draw in draws])
    draws += _beyond_the_likelihood(objective, fit, len(draws), rng)
    return Posterior(list(fit.parameters), draws.clip(*objective.bounds.T), tau, len(chain))


def _beyond_the_likelihood(
    objective: Objective, fit: Fit[Model], size: int, rng: np.random.Generator
) -> Floats:
    """Draw deviates, as rows, along each axis on which the fit's covariance exceeds that from the curvature."""
    white, curvature = whitening(fit.search_covariance), replace(objective, barrier_weight=1.0).maximum()
    shares, axes = np.linalg.eigh(white.T @ curvature.covariance @ white)
    root = fit.model.response @ fit.search_covariance @ white @ axes * np.sqrt((1 - shares).clip(0))
    return rng.standard_normal((size, len(shares))) @ root.T


def _along_ridges(objective: Objective, fit: Fit[Model], rng: np.random.Generator) -> Floats:
    """Draw points, as rows, about the profile likelihood of each parameter."""
    objective, (low, high) = replace(objective, tolerance=1e-2, barrier_weight=1.0), objective.bounds.T
    steps = np.minimum(_STEP_SIGMAS * np.sqrt(np.diag(fit.search_covariance)), _LONGEST_STEP * (high - low))
    draws = [np.empty((0, len(low)))]
    for index, side in progress(list(product(np.flatnonzero(steps).tolist(), (-1, 1))), "Ridges"):
        profile = Profile(objective, last := fit.model.values, fit.search_covariance, index)
        with suppress(ConvergenceError):
            for value in profile.walk(side * steps[index]):
                if (drop := profile.drop(value)) > _RIDGE_DROP:
                    break
                # The far end gets more than its share of the draws.
                there, size = profile.at(value), int(_DRAWS_A_STEP * np.exp(-max(drop, 0) / 4))
                middles = last + np.outer(rng.random(size), there.x - last)
                covariance = there.covariance + np.diag((1e-4 * (high - low)) ** 2)
                draws.append(middles + rng.multivariate_normal(0 * last, covariance, size))
                last = there.x
    points = np.concatenate(draws)
    return points[((points > low) & (points < high)).all(axis=1)]


def _converged_chain(
    ln_density: Callable[[Floats], float],
    walkers: Floats,
    ridges: Floats,
    max_steps: int,
    rng: np.random.Generator,
    name: str,
) -> tuple[Floats, float]:
    """Return a chain, as (steps, walkers, parameters), and its longest autocorrelation time."""
    mixture = _proposals(walkers, ridges, rng)

    def jump(here: Floats, _: object) -> tuple[Floats, Floats]:
        there = mixture.draw(len(here), rng)
        return there, mixture.ln_density(here) - mixture.ln_density(there)

    # Steps by the differences between walkers free one where the mixture is too thin, and so teach it of that place.
    moves = [
        (emcee.moves.MHMove(jump), 0.8),
        (emcee.moves.DEMove(), 0.1),
        (emcee.moves.DEMove(gamma0=0.2), 0.1),
    ]
    sampler = emcee.EnsembleSampler(*walkers.shape, ln_density, moves=moves)
    state = emcee.State(walkers, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
    for _ in progress(count(), "Rounds of the chain"):
        # Ever longer rounds change the mixture ever less, which the chain needs if it is to be fair.
        steps = min(max(_FEWEST_STEPS_A_ROUND, sampler.iteration // 5), max_steps - sampler.iteration)
        if steps <= 0:
            break
        state = sampler.run_mcmc(state, steps, skip_initial_state_check=True)
        settled = _settled(chain := sampler.get_chain())
        with np.errstate(invalid="ignore"):
            tau = float(emcee.autocorr.integrated_time(settled, tol=0).max())
        log.debug("%s: %d steps, with an autocorrelation time of %.1f", name, len(chain), tau)
        if len(settled) > max(_LENGTH * tau, _SHORTEST) and not _drifts(settled, tau):
            return chain, tau
        mixture = _proposals(settled.reshape(-1, walkers.shape[1]), ridges, rng)
    raise _unconverged(name, max_steps)


def _unconverged(name: str, max_steps: int) -> ConvergenceError:
    return ConvergenceError(
        f"{name}: in {max_steps} steps the chain cannot stop drifting and last {_LENGTH} autocorrelation times. "
        "Raise max_steps, or give priors to the parameters that the data barely determine."
    )


def _drifts(chain: Floats, tau: float) -> bool:
    """Tell whether its first third differs from the rest, in a mean or a spread, as when it is still spreading."""
    moments = np.concatenate([chain, np.abs(chain - np.median(chain, axis=(0, 1)))], axis=-1)
    early, late = (part.reshape(-1, moments.shape[-1]) for part in np.split(moments, [len(chain) // 3]))
    error = late.std(axis=0) * np.sqrt(tau / len(early) + tau / len(late))
    return bool((np.abs(early.mean(axis=0) - late.mean(axis=0)) > _DRIFT_SIGMAS * error).any())


def _proposals(visited: Floats, ridges: Floats, rng: np.random.Generator) -> Mixture:
    """The ridges always keep a share, so that no part of them is forgotten while it has no walker."""
    visited = rng.permutation(visited)[:_MOST_POINTS]
    count = max(int(_RIDGE_SHARE * len(visited)), _MOST_POINTS // 2 - len(visited))
    return Mixture.fitted_to(np.concatenate([visited, rng.permutation(ridges)[:count]]), rng)


def _settled(chain: Floats) -> Floats:
    return chain[int(_BURN_IN * len(chain)) :]


def _scattered_walkers(
    objective: Objective, fit: Fit[Model], ridges: Floats, size: int, rng: np.random.Generator
) -> Floats:
    """Start walkers far apart, so that a chain that cannot get from one to another is seen not to converge."""
    covariance = fit.search_covariance / 4 + np.diag((1e-4 * np.ptp(objective.bounds, axis=1)) ** 2)
    walkers = []
    around = rng.multivariate_normal(fit.model.values, covariance, 200 * size)
    for x in np.concatenate([rng.permutation(ridges), around]):
        if np.isfinite(objective.ln_posterior(x)):
            walkers.append(x)
        if len(walkers) == size:
            return np.array(walkers)
    raise ConvergenceError("The chain cannot start: nearly every point around the fit is impossible.")
