"""Trial fits, which stop as soon as it is clear whether they can beat a rival."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError
from copulf.fitting.optimise import Evaluation, Function, maximise

# A fit may yet gain this multiple of what a Newton step predicts: at its start, and later.
_SAFETY_FACTORS = (8, 4)
# A gain in ln L that is too small to change a choice between models.
_NEGLIGIBLE_GAIN = 0.005
# A trial that needs more is usually pressing a free marginal's floor against a galaxy.
_MOST_EVALUATIONS = 80


class Outcome(NamedTuple):
    value: float
    """The highest that was reached."""
    x: Floats | None
    """The maximum; None if the fit was given up or did not converge."""


class _NearEnough(Exception):
    """Ends a fit at the point that is its argument."""


def trial_maximum(objective: Function, start: ArrayLike, bounds: ArrayLike, to_beat: float) -> Outcome:
    """The maximum, well enough to compare models. The fit is given up once it plainly cannot reach `to_beat`."""
    low, high = np.asarray(bounds).T
    least_curvature = np.diag((high - low) ** -2.0)
    values: list[float] = []

    def watched(x: Floats) -> Evaluation | None:
        if len(values) > _MOST_EVALUATIONS:
            raise ConvergenceError
        found = objective(x)
        values.append(found.value if found else -np.inf)
        if found and found.value == max(values):
            movable = np.where(found.gradient > 0, x < high, x > low)
            gradient, curvature = (
                found.gradient[movable],
                (found.scatter + least_curvature)[movable][:, movable],
            )
            predicted_gain = gradient @ np.linalg.lstsq(curvature, gradient)[0] / 2
            if found.value + _SAFETY_FACTORS[len(values) > 1] * predicted_gain + 1 < to_beat:
                raise ConvergenceError
            if predicted_gain < _NEGLIGIBLE_GAIN:
                raise _NearEnough(x)
        return found

    try:
        optimum = maximise(watched, start, bounds, curvature=False)
    except _NearEnough as stop:
        return Outcome(max(values), stop.args[0])
    except ConvergenceError:
        return Outcome(max(values), None)
    return Outcome(optimum.value, optimum.x)
