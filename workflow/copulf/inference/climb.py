"""Finding the maximum when a free marginal's floor may stand in the way.

The likelihood can rise all the way to the wall where a floor meets the faintest galaxy. The search is then steered
along that wall, by adding a multiple of ln Prob(fainter than the faintest galaxy). If the maximum lies at the wall
itself, where it has no curvature to give errors, that term stays in, once: it is the usual repair for a fitted
threshold, and treats the gap below the faintest galaxy as one more observation.
"""

from contextlib import suppress
from dataclasses import replace

from copulf.arrays import Floats
from copulf.errors import ConvergenceError
from copulf.inference.optimise import Optimum, maximise
from copulf.inference.problem import Problem

_REPULSIONS = (30.0, 5.0, 1.0)


def climb(problem: Problem, start: Floats, curvature: bool = True) -> tuple[Problem, Optimum]:
    """The maximum, and the problem that it belongs to: the one given, or the same with its floors repelled."""
    bounds = problem.parameters.bounds
    if problem.repulsion or not problem.parameters.free.names:
        return problem, maximise(problem, start, bounds, curvature=curvature)
    if optimum := _clear_of_floors(problem, start, curvature):
        return problem, optimum
    for repulsion in _REPULSIONS:
        repelled = replace(problem, repulsion=repulsion)
        start = maximise(repelled, start, bounds, curvature=False).x
    if optimum := _clear_of_floors(problem, start, curvature):
        return problem, optimum
    return repelled, maximise(repelled, start, bounds, curvature=curvature)


def _clear_of_floors(problem: Problem, start: Floats, curvature: bool) -> Optimum | None:
    """The plain maximum, if every floor is more than one standard error from its faintest galaxy."""
    with suppress(ConvergenceError):
        optimum = maximise(problem, start, problem.parameters.bounds, curvature=curvature)
        if problem.floor_pressure(optimum)[0] < 1:
            return optimum
    return None
