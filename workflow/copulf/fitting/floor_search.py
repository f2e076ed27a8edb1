"""Finding the maximum when a free marginal's floor may stand in the way.

The likelihood can rise all the way to the wall where a floor meets the faintest galaxy. The search is then steered
along that wall, by adding a multiple of ln Prob(fainter than the faintest galaxy). If the maximum lies at the wall
itself, where it has no curvature to give errors, that term stays in, once: it is the usual repair for a fitted
threshold, and treats the gap below the faintest galaxy as one more observation.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError
from copulf.fitting.objective import Objective
from copulf.fitting.optimise import Optimum

_REPULSIONS = (30.0, 5.0, 1.0)
# What keeping two floors from their galaxies should cost in ln L, at most.
_AFFORDABLE = 2.0


def climb(objective: Objective, start: Floats, curvature: bool = True) -> tuple[Objective, Optimum]:
    """The maximum, and the objective that it belongs to: the one given, or the same with its floors repelled."""
    if objective.repulsion or objective.model.clearance(objective.likelihood.sample) is None:
        return objective, objective.maximum(start, curvature=curvature)
    plain = _plain(objective, start, curvature)
    if plain and _is_clear(objective, plain):
        return objective, plain
    found = None
    try:
        found = _along_the_wall(objective, start, curvature)
    except ConvergenceError:
        if plain is None:
            raise
    if plain and _unrepelled(objective, found) < plain.value - _AFFORDABLE:
        # A hard push can carry the search over to a lesser maximum, so push gently from the one in hand.
        repelled = replace(objective, repulsion=1.0)
        with suppress(ConvergenceError):
            near = repelled, repelled.maximum(plain.x, curvature=curvature)
            found = max(found, near, key=partial(_unrepelled, objective))
    if found is None:
        raise ConvergenceError("The fit stalled against a floor. Raise n0, or hold the faint-end slopes.")
    return found


def _along_the_wall(objective: Objective, start: Floats, curvature: bool) -> tuple[Objective, Optimum]:
    for repulsion in _REPULSIONS:
        repelled = replace(objective, repulsion=repulsion)
        start = repelled.maximum(start, curvature=False).x
    if (optimum := _plain(objective, start, curvature)) and _is_clear(objective, optimum):
        return objective, optimum
    return repelled, repelled.maximum(start, curvature=curvature)


def _plain(objective: Objective, start: Floats, curvature: bool) -> Optimum | None:
    with suppress(ConvergenceError):
        return objective.maximum(start, curvature=curvature)
    return None


def _is_clear(objective: Objective, optimum: Optimum) -> bool:
    """Whether every floor is more than one standard error from its faintest galaxy."""
    return objective.floor_pressure(optimum)[0] < 1


def _unrepelled(objective: Objective, found: tuple[Objective, Optimum] | None) -> float:
    return objective.ln_posterior(found[1].x) if found else -np.inf
