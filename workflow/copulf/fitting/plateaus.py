"""Knees whose curvature promises more than the data hold.

A Saunders function turns log-normal as L* falls, and ln L can level off there just past a well-curved maximum.
"""

from contextlib import suppress

import numpy as np

from copulf.errors import ConvergenceError
from copulf.fitting.objective import Problem
from copulf.fitting.optimise import Optimum, maximise

# A knee known to better than this, in dex, lies well inside the data.
_SUSPECT_ERROR = 0.2
# Four standard errors away ln L should have fallen by 8; on a plateau it is still inside the 95% interval.
_PROBE_SIGMAS, _PLATEAU_DROP = 4, 2.0
_TIED = 0.9


def on_plateaus(problem: Problem, optimum: Optimum) -> set[str]:
    """Those knees, and the parameters that move with them."""
    names, covariance = problem.parameters.names, optimum.covariance
    sigmas, undetermined = np.sqrt(np.diag(covariance)), optimum.undetermined
    found = set()
    for index, name in enumerate(names):
        if "log_l_star" in name and sigmas[index] > _SUSPECT_ERROR and not undetermined[index]:
            along = covariance[index] / sigmas[index]
            if any(_is_level(problem, optimum, index, sign * _PROBE_SIGMAS * along) for sign in (-1, 1)):
                found |= {
                    other for other, tied in zip(names, np.abs(along) > _TIED * sigmas, strict=True) if tied
                }
    return found


def _is_level(problem: Problem, optimum: Optimum, index: int, step: np.ndarray) -> bool:
    held = np.arange(len(step)) == index
    # Along the ridge the others start near their best, unless that raises a floor too far.
    for start in (optimum.x + step, optimum.x + step * held):
        with suppress(ConvergenceError):
            there = maximise(problem, start, problem.parameters.bounds, held, curvature=False)
            return optimum.value - there.value < _PLATEAU_DROP
    return False
