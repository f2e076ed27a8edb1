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

from copulf.arrays import Floats
from copulf.errors import ConvergenceError
from copulf.fitting.objective import Problem
from copulf.fitting.optimise import Optimum, maximise

_REPULSIONS = (30.0, 5.0, 1.0)
# What keeping two floors from their galaxies should cost in ln L, at most.
_AFFORDABLE = 2.0


def climb(problem: Problem, start: Floats, curvature: bool = True) -> tuple[Problem, Optimum]:
    """The maximum, and the problem that it belongs to: the one given, or the same with its floors repelled."""
    bounds = problem.parameters.bounds
    if problem.repulsion or not problem.parameters.free.names:
        return problem, maximise(problem, start, bounds, curvature=curvature)
    plain = _plain(problem, start, curvature)
    if plain and _is_clear(problem, plain):
        return problem, plain
    found = None
    try:
        found = _along_the_wall(problem, start, curvature)
    except ConvergenceError:
        if plain is None:
            raise
    if plain and _unrepelled(problem, found) < plain.value - _AFFORDABLE:
        # A hard push can carry the search over to a lesser maximum, so push gently from the one in hand.
        repelled = replace(problem, repulsion=1.0)
        with suppress(ConvergenceError):
            near = repelled, maximise(repelled, plain.x, bounds, curvature=curvature)
            found = max(found, near, key=partial(_unrepelled, problem))
    if found is None:
        raise ConvergenceError("The fit stalled against a floor. Raise n0, or hold the faint-end slopes.")
    return found


def _along_the_wall(problem: Problem, start: Floats, curvature: bool) -> tuple[Problem, Optimum]:
    bounds = problem.parameters.bounds
    for repulsion in _REPULSIONS:
        repelled = replace(problem, repulsion=repulsion)
        start = maximise(repelled, start, bounds, curvature=False).x
    if (optimum := _plain(problem, start, curvature)) and _is_clear(problem, optimum):
        return problem, optimum
    return repelled, maximise(repelled, start, bounds, curvature=curvature)


def _plain(problem: Problem, start: Floats, curvature: bool) -> Optimum | None:
    with suppress(ConvergenceError):
        return maximise(problem, start, problem.parameters.bounds, curvature=curvature)
    return None


def _is_clear(problem: Problem, optimum: Optimum) -> bool:
    """Whether every floor is more than one standard error from its faintest galaxy."""
    return problem.floor_pressure(optimum)[0] < 1


def _unrepelled(problem: Problem, found: tuple[Problem, Optimum] | None) -> float:
    return problem.ln_posterior(found[1].x) if found else -np.inf
