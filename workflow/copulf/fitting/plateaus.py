"""Flags an L* whose profile likelihood is flatter than its Hessian implies.

A Saunders function turns log-normal as L* falls, and ln L can level off there just past a well-curved maximum.
"""

from contextlib import suppress

import numpy as np

from copulf.core.errors import ConvergenceError
from copulf.core.parameter import Role
from copulf.fitting.objective import Objective
from copulf.fitting.optimise import Optimum

# A knee known to better than this, in dex, lies well inside the data.
_SUSPECT_ERROR = 0.2
# Four standard errors away ln L should have fallen by 8; on a plateau it is still inside the 95% interval.
_PROBE_SIGMAS, _PLATEAU_DROP = 4, 2.0
_TIED = 0.9


def on_plateaus(objective: Objective, optimum: Optimum) -> set[str]:
    """Those knees, and the parameters that move with them."""
    parameters, covariance = objective.model.parameters, optimum.covariance
    sigmas, undetermined = np.sqrt(np.diag(covariance)), optimum.undetermined
    found = set()
    for index, parameter in enumerate(parameters):
        if parameter.role is Role.KNEE and sigmas[index] > _SUSPECT_ERROR and not undetermined[index]:
            along = covariance[index] / sigmas[index]
            if any(_is_level(objective, optimum, index, sign * _PROBE_SIGMAS * along) for sign in (-1, 1)):
                found |= {
                    other.label
                    for other, tied in zip(parameters, np.abs(along) > _TIED * sigmas, strict=True)
                    if tied
                }
    return found


def _is_level(objective: Objective, optimum: Optimum, index: int, step: np.ndarray) -> bool:
    held = np.arange(len(step)) == index
    # Along the ridge the others start near their best, unless that raises a floor too far.
    for start in (optimum.x + step, optimum.x + step * held):
        with suppress(ConvergenceError):
            there = objective.maximum(start, held, curvature=False)
            return optimum.value - there.value < _PLATEAU_DROP
    return False
