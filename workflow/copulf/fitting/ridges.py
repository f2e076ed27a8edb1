"""Points along the ridges of a posterior, which a chain that starts at the peak would be slow to find.

As its L* falls a Saunders function turns log-normal, and ln L can stay level for several dex along a narrow curve.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError
from copulf.core.progress import progress
from copulf.fitting.model import Model
from copulf.fitting.objective import Objective
from copulf.fitting.optimise import Optimum
from copulf.fitting.result import Fit

# A step is so many standard errors, and at most this share of the parameter's range.
_STEP_SIGMAS, _LONGEST_STEP = 1.3, 1 / 24
# In ln L: where a ridge ends.
_DROP = 8.0
_DRAWS_A_STEP, _MOST_STEPS = 150, 40


def along_ridges(objective: Objective, fit: Fit[Model], rng: np.random.Generator) -> Floats:
    """Draws about the profile likelihood of each parameter, as rows."""
    objective, (low, high) = replace(objective, repulsion=fit.repulsion, tolerance=1e-2), objective.bounds.T
    steps = np.minimum(_STEP_SIGMAS * np.sqrt(np.diag(fit.search_covariance)), _LONGEST_STEP * (high - low))
    peak, draws = objective.ln_posterior(fit.model.values), [np.empty((0, len(low)))]
    for index in progress(np.flatnonzero(steps).tolist(), "Ridges"):
        for step in (-steps[index], steps[index]):
            last = fit.model.values
            for there in _profile(objective, index, step, peak - _DROP):
                # More than their share go to the far end.
                size = int(_DRAWS_A_STEP * np.exp(min(there.value - peak, 0) / 4))
                middles = last + np.outer(rng.random(size), there.x - last)
                covariance = there.covariance + np.diag((1e-4 * (high - low)) ** 2)
                draws.append(middles + rng.multivariate_normal(0 * last, covariance, size))
                last = there.x
    points = np.concatenate(draws)
    return points[((points > low) & (points < high)).all(axis=1)]


def _profile(objective: Objective, index: int, step: float, lowest: float) -> Iterator[Optimum]:
    """The best that the others can do as one parameter moves away from the peak, while that is above `lowest`."""
    x, held = objective.model.values, np.arange(len(objective.bounds)) == index
    with suppress(ConvergenceError):
        for _ in range(_MOST_STEPS):
            moved = np.clip(x + step * held, *objective.bounds.T)
            if (
                moved[index] == x[index]
                or (there := objective.maximum(moved, held, curvature=False)).value < lowest
            ):
                return
            yield there
            x = there.x
