"""Trial fits, which stop as soon as it is clear how they stand against the best so far.

With gradient g and information I, a Newton step predicts that ln L can still rise by gᵀI⁻¹g/2 (Rao 1948).
"""

import itertools
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError
from copulf.fitting.optimise import Evaluation, Function, maximise

MARGIN = 3.0
"""A family or a structure stays in the running while it is no further than this behind the best, in ln L."""

# A fit may yet gain this multiple of what a Newton step predicts.
_SAFETY = 2
# Gains in ln L below these are predicted well enough to choose the best model, and to shortlist one that cannot be.
_SMALL_GAIN, _FAIR_GAIN = 0.05, 3.0
_MOST_EVALUATIONS = 80


class _Decided(Exception):
    """It ends a trial early."""


def trial_maximum(
    objective: Function, start: ArrayLike, bounds: ArrayLike, best: float, margin: float = MARGIN
) -> tuple[float, Floats | None]:
    """Return the highest value found and its place, which is None if it plainly ends over `margin` below `best`.

    A trial that does not converge still counts for what it reached, since only the winner's whole fit is a result.
    """
    low, high = np.asarray(bounds).T
    least_curvature, count = np.diag((high - low) ** -2.0), itertools.count()
    highest, place = -np.inf, None

    def watched(x: Floats) -> Evaluation | None:
        nonlocal highest, place
        if next(count) > _MOST_EVALUATIONS:
            raise _Decided
        if (found := objective(x)) and found.value >= highest:
            highest, place, free = found.value, x, np.where(found.gradient > 0, x < high, x > low)
            curvature = (found.scatter + least_curvature)[free][:, free]
            gain = found.gradient[free] @ np.linalg.lstsq(curvature, found.gradient[free])[0] / 2
            if (at_most := highest + _SAFETY * gain) + 1 < best - margin:
                place = None
                raise _Decided
            if gain < (_FAIR_GAIN if at_most < best else _SMALL_GAIN):
                highest += gain
                raise _Decided
        return found

    with suppress(_Decided, ConvergenceError):
        maximise(watched, start, bounds, curvature=False)
    return highest, place
