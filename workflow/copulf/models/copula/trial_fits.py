"""Trial fits, which stop as soon as it is clear how they stand against the best so far.

With gradient g and information I, a Newton step predicts that ln L can still rise by gᵀI⁻¹g/2 (Rao 1948).
"""

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError
from copulf.fitting.optimise import Evaluation, Function, maximise

MARGIN = 3.0
"""A family or a structure stays in the running while it is no further than this behind the best, in ln L."""

# A fit may yet gain this multiple of what a Newton step predicts.
_SAFETY = 4
# Gains in ln L below these are predicted well enough to choose the best model, and to shortlist one that cannot be.
_SMALL_GAIN, _FAIR_GAIN = 0.05, 1.0
_MOST_EVALUATIONS = 80


class _Decided(Exception):
    """It ends a trial with the outcome that its arguments give."""


def trial_maximum(
    objective: Function, start: ArrayLike, bounds: ArrayLike, best: float, margin: float = MARGIN
) -> tuple[float, Floats | None]:
    """Return the maximum and its place, which is None if the fit fails or plainly ends over `margin` below `best`."""
    low, high = np.asarray(bounds).T
    least_curvature, values = np.diag((high - low) ** -2.0), list[float]()

    def watched(x: Floats) -> Evaluation | None:
        if len(values) > _MOST_EVALUATIONS:
            raise ConvergenceError
        found = objective(x)
        values.append(found.value if found else -np.inf)
        if found and found.value == max(values):
            free = np.where(found.gradient > 0, x < high, x > low)
            curvature = (found.scatter + least_curvature)[free][:, free]
            gain = found.gradient[free] @ np.linalg.lstsq(curvature, found.gradient[free])[0] / 2
            if (at_most := found.value + _SAFETY * gain) + 1 < best - margin:
                raise ConvergenceError
            if gain < (_FAIR_GAIN if at_most < best else _SMALL_GAIN):
                raise _Decided(found.value + gain, x)
        return found

    try:
        optimum = maximise(watched, start, bounds, curvature=False)
    except _Decided as stop:
        return stop.args[0], stop.args[1]
    except ConvergenceError:
        return max(values), None
    return optimum.value, optimum.x
