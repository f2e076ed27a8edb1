"""Trial fits that stop as soon as they cannot win."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from copulf.arrays import Floats
from copulf.errors import ConvergenceError
from copulf.fitting.optimise import Evaluation, Function, maximise

# The multiple of a Newton step's promised gain that a fit is credited with: at its start, and later.
_OPTIMISM = (8, 4)
# A trial that needs more is usually pressing a free marginal's floor against a galaxy.
_MOST_EVALUATIONS = 80


class Outcome(NamedTuple):
    value: float
    """The highest that was reached."""
    x: Floats | None
    """The maximum; None if the fit was given up or did not converge."""


def race(objective: Function, start: ArrayLike, bounds: ArrayLike, target: float) -> Outcome:
    ridge = np.diag(np.ptp(np.asarray(bounds), axis=1) ** -2.0)
    values: list[float] = []

    def watched(x: Floats) -> Evaluation | None:
        if len(values) > _MOST_EVALUATIONS:
            raise ConvergenceError
        found = objective(x)
        values.append(found.value if found else -np.inf)
        if found and found.value == max(values):
            promise = found.gradient @ np.linalg.lstsq(found.scatter + ridge, found.gradient)[0] / 2
            if found.value + _OPTIMISM[len(values) > 1] * promise + 1 < target:
                raise ConvergenceError
        return found

    try:
        optimum = maximise(watched, start, bounds, curvature=False)
    except ConvergenceError:
        return Outcome(max(values), None)
    return Outcome(optimum.value, optimum.x)
