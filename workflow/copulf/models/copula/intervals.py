"""68% intervals on the ρ of a Gaussian copula: from the curvature, the profile likelihood and the bootstrap."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, attempt
from copulf.core.progress import progress
from copulf.fitting.estimation import profile, refit
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.objective import Objective
from copulf.fitting.profiles import profile_interval, widened_interval
from copulf.models.copula.model import CopulaFit

_NODES = 12
# With free marginals each resample is a whole fit; by this size the curvature has long been enough.
_LARGEST_TO_REFIT = 20_000
# So many refits are compared with their Newton steps, which may miss by this many standard errors.
# That changes an interval by less than the noise of 200 resamples.
_CHECKED, _LARGEST_MISS = 10, 0.3
_GRID = np.linspace(-1, 1, 4001)
_PERCENTILES = (15.866, 84.134)


def rho_intervals(
    likelihood: Likelihood, fit: CopulaFit, replicates: int, seed: Sequence[int]
) -> dict[str, tuple[float, float] | None]:
    """Return the ends of each kind of interval, or None where it could not be found. All allow for structure."""
    rng = np.random.default_rng(seed)
    bootstrap = _refit_resamples if fit.model.free.parameters else _interpolate_resamples
    estimates = bootstrap(likelihood, fit, replicates, rng) if replicates else None
    sigma = float(np.sqrt(fit.covariance[0, 0]))
    profiled = attempt(lambda: profile_interval(likelihood, fit, "rho"))

    def with_structure(ends: ArrayLike) -> tuple[float, float]:
        widened = widened_interval(ends, fit.rho, fit.structure_errors["rho"] ** 2)
        return tuple(np.clip(widened, *fit.model.copula.bounds[0]))

    return {
        "curvature": (fit.rho - sigma, fit.rho + sigma),
        "profile": with_structure(profiled) if profiled else None,
        "bootstrap": None if estimates is None else with_structure(np.percentile(estimates, _PERCENTILES)),
    }


def _interpolate_resamples(
    likelihood: Likelihood, fit: CopulaFit, replicates: int, rng: np.random.Generator
) -> Floats:
    """Each galaxy's ln p is a smooth curve in ρ, and a resample's ln L only a weighted sum of those curves."""
    size, copula = len(likelihood.sample), fit.model.copula
    weights = 1.0 if likelihood.weights is None else likelihood.weights
    # The resamples scatter as the sandwich error does, which a wrong model makes larger than the curvature's.
    robust = (
        np.sqrt(profile(likelihood, fit, {"rho": fit.rho}).evaluation.scatter[0, 0]) * fit.covariance[0, 0]
    )
    reach = 6 * max(robust, np.sqrt(fit.covariance[0, 0])) / (1 - fit.rho**2)
    low, high = np.clip(np.arctanh(fit.rho) + np.array([-reach, reach]), *np.arctanh(copula.bounds[0]))

    def rho_at(x: Floats) -> Floats:
        return np.tanh(low + (high - low) * (x + 1) / 2)

    nodes = chebyshev.chebpts1(_NODES)
    models = map(fit.model.with_values, rho_at(nodes)[:, None])
    curves = np.array([likelihood.adapted(model, fit.nodes).terms(model) * weights for model in models])
    curves -= curves[_NODES // 2].copy()
    sums = [curves @ np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(replicates)]
    on_grid = chebyshev.chebval(_GRID, chebyshev.chebfit(nodes, np.transpose(sums), _NODES - 1))
    return rho_at(_GRID[on_grid.argmax(axis=1)])


def _refit_resamples(
    likelihood: Likelihood, fit: CopulaFit, replicates: int, rng: np.random.Generator
) -> Floats | None:
    """One Newton step from the fit stands for a refit, if the first few refits show that it can."""
    sample, size = likelihood.sample, len(likelihood.sample)
    if size > _LARGEST_TO_REFIT:
        return None
    steps, estimates = _newton_steps(likelihood, fit), []
    misses: list[float] = []
    for _ in progress(range(replicates), "Bootstrap"):
        rows = rng.integers(size, size=size)
        stepped = fit.rho + steps[rows].sum()
        if len(misses) >= _CHECKED and np.mean(np.square(misses)) < _LARGEST_MISS**2 * (steps @ steps):
            estimates.append(stepped)
            continue
        with suppress(ConvergenceError):
            estimates.append(refit(sample.take(rows), fit).rho)
            misses.append(estimates[-1] - stepped)
    return np.array(estimates) if len(estimates) >= 0.95 * replicates else None


def _newton_steps(likelihood: Likelihood, fit: CopulaFit) -> Floats:
    """Return how far one more copy of each galaxy moves ρ."""
    objective = Objective(likelihood.adapted(fit.model, fit.nodes), fit.model)
    with np.errstate(all="ignore"):
        gradients = objective.likelihood.gradient_per_galaxy(fit.model)[1]
    # The fit's own covariance allows for weights and bounds, and so is not the inverse of the curvature.
    steps = objective.maximum().covariance[0] @ gradients
    steps *= 1 if likelihood.weights is None else likelihood.weights
    return steps - steps.mean()
