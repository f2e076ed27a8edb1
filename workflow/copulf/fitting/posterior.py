"""Posterior samples, through emcee."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import emcee
import numpy as np

from copulf.arrays import Floats
from copulf.errors import ConvergenceError
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.objective import Objective
from copulf.fitting.preparation import SampleSource, as_fitted_sample
from copulf.fitting.result import Fit
from copulf.models.model import Model

log = logging.getLogger(__name__)

_STEPS_A_ROUND = 250
# In autocorrelation times: the length that counts as converged, and the start that is thrown away.
_LENGTH, _BURN_IN = 50, 5


@dataclass(frozen=True)
class Posterior:
    names: list[str]
    samples: Floats
    """One row for each draw, thinned to half an autocorrelation time."""
    autocorrelation_steps: float
    n_steps: int


def sample_posterior(
    sample: SampleSource, fit: Fit[Model], seed: int | Sequence[int] = 0, max_steps: int = 20_000
) -> Posterior:
    """Priors are the fit's own, and otherwise flat over each parameter's range."""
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
    while sampler.iteration < max_steps:
        state = sampler.run_mcmc(state, min(_STEPS_A_ROUND, max_steps - sampler.iteration))
        tau = float(sampler.get_autocorr_time(tol=0).max())
        log.info(
            "%s: %d steps, of about %.0f needed", sample.name, sampler.iteration, (_LENGTH + _BURN_IN) * tau
        )
        if sampler.iteration > (_LENGTH + _BURN_IN) * tau:
            draws = sampler.get_chain(discard=int(_BURN_IN * tau), thin=max(int(tau / 2), 1), flat=True)
            return Posterior(list(fit.parameters), draws, tau, sampler.iteration)
    raise ConvergenceError(
        f"{sample.name}: after {max_steps} steps the chain is shorter than {_LENGTH} autocorrelation times. "
        "Raise max_steps, or give priors to the parameters that the data barely determine."
    )


def _scattered_walkers(objective: Objective, fit: Fit[Model], count: int, rng: np.random.Generator) -> Floats:
    covariance = fit.covariance / 4 + np.diag((1e-4 * np.ptp(objective.bounds, axis=1)) ** 2)
    walkers = []
    for x in rng.multivariate_normal(fit.model.values, covariance, 200 * count):
        if np.isfinite(objective.ln_posterior(x)):
            walkers.append(x)
        if len(walkers) == count:
            return np.array(walkers)
    raise ConvergenceError("The chain cannot start: nearly every point around the fit is impossible.")
