"""Posterior samples, through emcee."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import emcee
import numpy as np

from copulf.arrays import Floats
from copulf.errors import ConvergenceError, InputError
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.objective import Objective
from copulf.fitting.preparation import SampleSource, as_fitted_sample
from copulf.fitting.result import Fit
from copulf.models.model import Model
from copulf.progress import progress

log = logging.getLogger(__name__)

_STEPS_A_ROUND = 250
# In autocorrelation times: the length that counts as converged, and the start that is thrown away.
_LENGTH, _BURN_IN = 50, 5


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

    Priors are the fit's own, and otherwise flat over each parameter's range.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The fit's own.
    fit : Fit
        Of any number of bands.
    seed : int or sequence of int, default 0
        The source of chance.
    max_steps : int, default 20000
        The longest chain to run.

    Returns
    -------
    Posterior

    Raises
    ------
    ConvergenceError
        If the chain is still shorter than 55 autocorrelation times at `max_steps`.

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
        raise InputError(
            "A smooth fit has no chain: its `covariance` and `nudged_models` describe its posterior."
        )
    sample = as_fitted_sample(sample, fit)
    objective = Objective(Likelihood(sample, fit.model, fit.nodes), fit.model)
    rng = np.random.default_rng(seed)
    dimensions = len(fit.covariance)
    walkers = _scattered_walkers(objective, fit, max(8, 3 * dimensions), rng)
    # Short steps follow the curved ridge of a Saunders function; whole ones rescue a walker stranded along it.
    moves = [
        (emcee.moves.DEMove(gamma0=size), share) for size, share in ((None, 0.35), (0.2, 0.5), (1, 0.15))
    ]
    sampler = emcee.EnsembleSampler(len(walkers), dimensions, objective.ln_posterior, moves=moves)
    state = emcee.State(walkers, random_state=np.random.RandomState(rng.integers(2**32)).get_state())
    for _ in progress(iter(range(0, max_steps, _STEPS_A_ROUND)), f"Rounds of {_STEPS_A_ROUND} steps"):
        state = sampler.run_mcmc(state, min(_STEPS_A_ROUND, max_steps - sampler.iteration))
        tau = float(sampler.get_autocorr_time(tol=0).max())
        log.info(
            "%s: %d steps, of about %.0f needed", sample.name, sampler.iteration, (_LENGTH + _BURN_IN) * tau
        )
        if sampler.iteration > (_LENGTH + _BURN_IN) * tau:
            draws = sampler.get_chain(discard=int(_BURN_IN * tau), thin=max(int(tau / 2), 1), flat=True)
            if (fit.model.response != np.eye(dimensions)).any():
                draws = np.array([fit.model.with_values(draw).values for draw in draws])
            return Posterior(list(fit.parameters), draws, tau, sampler.iteration)
    raise ConvergenceError(
        f"{sample.name}: after {max_steps} steps the chain is shorter than {_LENGTH} autocorrelation times. "
        "Raise max_steps, or give priors to the parameters that the data barely determine."
    )


def _scattered_walkers(objective: Objective, fit: Fit[Model], count: int, rng: np.random.Generator) -> Floats:
    covariance = fit.search_covariance / 4 + np.diag((1e-4 * np.ptp(objective.bounds, axis=1)) ** 2)
    walkers = []
    for x in rng.multivariate_normal(fit.model.values, covariance, 200 * count):
        if np.isfinite(objective.ln_posterior(x)):
            walkers.append(x)
        if len(walkers) == count:
            return np.array(walkers)
    raise ConvergenceError("The chain cannot start: nearly every point around the fit is impossible.")
