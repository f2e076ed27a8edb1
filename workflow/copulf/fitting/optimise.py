"""Maximum likelihood inside a box, by quasi-Newton steps that start from the galaxies' own scores.

The scatter of the scores is nearly the curvature, so a handful of evaluations is enough.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Bools, Floats
from copulf.core.errors import ConvergenceError
from copulf.core.progress import progress

# Squared distances to the maximum, in standard errors: the aim, and what is accepted at a kink.
TOLERANCE = 1e-6
_STALLED_TOLERANCE = 1e-2
_MAX_ITERATIONS = 300
_FIRST_DAMPING, _MOST_DAMPING = 30.0, 1e12
_MOST_IMPOSSIBLE = 60
_LEAST_REACH = 0.3
# A parameter is undetermined when ±3 standard errors span its whole range.
_UNDETERMINED = 1 / 6
_TIED = 0.98
# In standard errors. So near a bound, ln L can be singular and its curvature meaningless.
_AT_BOUND = 0.1
_NO_START = "The fit cannot start: the likelihood has no value at the starting point."
_ADVICE = "Hold the parameters that the data cannot determine, or give them priors."


class Evaluation(NamedTuple):
    """A log-likelihood or a log-prior at one point."""

    value: float
    gradient: Floats
    scatter: Floats
    """An estimate of minus its Hessian: the covariance of the galaxies' scores, or a prior's precision."""

    def plus(self, other: "Evaluation", weight: float = 1.0) -> "Evaluation":
        value, gradient = self.value + weight * other.value, self.gradient + weight * other.gradient
        return Evaluation(value, gradient, self.scatter + weight * other.scatter)


Function = Callable[[Floats], Evaluation | None]
"""Returns None at a point that is impossible."""


def summarise(terms: Floats, scores: Floats, weights: Floats | None = None) -> Evaluation | None:
    """From each galaxy's ln p and its derivatives, which have one row for each parameter."""
    if weights is not None:
        terms, scores = terms * weights, scores * weights
    value, gradient = float(terms.sum()), scores.sum(axis=1)
    if not np.isfinite(value + gradient.sum()):
        return None
    return Evaluation(value, gradient, scores @ scores.T - np.outer(gradient, gradient) / len(terms))


@dataclass(frozen=True)
class Optimum:
    x: Floats
    evaluation: Evaluation
    covariance: Floats
    """Zero in the rows of parameters that are held or on a bound."""
    on_bound: Bools
    """Or as good as on it."""
    width: Floats

    @property
    def value(self) -> float:
        return self.evaluation.value

    def _spread(self, among: Bools) -> Floats:
        """The covariance of some parameters from the galaxies' scatter, which exists on a bound too."""
        scales = np.outer(self.width, self.width)
        values, vectors = _eigen(self.evaluation.scatter * scales + np.eye(len(among)), among)
        return (vectors / values) @ vectors.T * scales

    @property
    def covariance_from_bounds(self) -> Floats | float:
        """What `covariance` lacks by taking the parameters on a bound as known."""
        if not self.on_bound.any():
            return 0.0
        return self._spread(np.ones_like(self.on_bound)) - self._spread(~self.on_bound)

    @property
    def undetermined(self) -> Bools:
        """On a bound, as uncertain as the range is wide, or tied so closely to such a one that it sets them."""
        loose = self.on_bound | (np.diag(self.covariance) > (_UNDETERMINED * self.width) ** 2)
        if not loose.any():
            return loose
        spread = self._spread(np.ones_like(loose))
        correlation = spread / np.sqrt(np.outer(np.diag(spread), np.diag(spread)))
        return loose | (np.abs(correlation[loose]) > _TIED).any(axis=0)


def maximise(
    objective: Function,
    start: ArrayLike,
    bounds: ArrayLike,
    held: Bools | None = None,
    curvature: bool = True,
    tolerance: float = TOLERANCE,
) -> Optimum:
    """`bounds` has a finite (low, high) for each parameter. Raises ConvergenceError where it finds no maximum.

    Without `curvature` the covariance is only the search's own estimate, which is enough for replicates.
    `tolerance` is the squared distance from the maximum that will do, in standard errors.
    """
    with np.errstate(all="ignore"):
        search = _Search(objective, np.asarray(start, float), np.asarray(bounds, float), held)
        return search.run(curvature, tolerance)


def climb(objective: Function, x: Floats, damping: Floats, tolerance: float) -> tuple[Floats, Evaluation]:
    """Return the maximum of a posterior that has no bounds and many loose axes, with the `tolerance` of `maximise`.

    A multiple of the `damping` matrix is added to the curvature, which turns a step away from those axes (Marquardt
    1963). It falls while each step gains what was predicted, and rises when one does not.
    """
    if (here := objective(x)) is None:
        raise ConvergenceError(_NO_START)
    factor = _FIRST_DAMPING
    for _ in progress(iter(range(_MAX_ITERATIONS)), "Steps of a fit"):
        value, gradient, curvature = here
        step = np.linalg.solve(curvature + factor * damping, gradient)
        # Damping only shortens a step, so the whole distance is needed only once that is short.
        if step @ gradient <= tolerance and gradient @ np.linalg.solve(curvature, gradient) <= tolerance:
            return x, here
        trial = objective(x + step)
        success = -1 if trial is None else (trial.value - value) / (step @ (gradient - curvature @ step / 2))
        if trial is not None and success > 0:
            x, here = x + step, trial
        factor = factor / 3 if success > 0.6 else max(3 * factor, 1) if success < 0.25 else factor
        if factor > _MOST_DAMPING:
            break
    raise ConvergenceError("The fit stalled short of a maximum.")


class _Search:
    """Works in units of each parameter's range."""

    def __init__(self, objective: Function, start: Floats, bounds: Floats, held: Bools | None):
        self.objective = objective
        self.low, self.high = bounds.T
        self.width = self.high - self.low
        self.held = np.zeros(len(start), bool) if held is None else held
        self.x = np.clip(start, self.low, self.high)
        self.secants: deque[tuple[Floats, Floats]] = deque(maxlen=2 * len(start))
        first = objective(self.x)
        if first is None:
            raise ConvergenceError(_NO_START)
        self.here = first
        self.as_predicted = True
        self.impossible = 0
        self.reach = np.inf
        """The longest next step, in standard errors. After one that went too far, the next few are kept short."""

    def run(self, curvature: bool, tolerance: float) -> Optimum:
        measured, stalled = None, max(tolerance, _STALLED_TOLERANCE)
        for _ in progress(iter(range(_MAX_ITERATIONS)), "Steps of a fit"):
            information = self._estimated_information() if measured is None else measured
            step, free = self._newton_step(information)
            distance = float(step @ (self.here.gradient * self.width))
            if distance > tolerance * (1 if measured is None else 100) and self._advance(step, distance):
                measured = None
            elif measured is None and (curvature or distance > stalled):
                measured = self._measure_information(information)
            elif distance > stalled:
                raise ConvergenceError(f"The fit stalled short of a maximum. {_ADVICE}")
            elif measured is not None and self._leave_saddle(measured, free):
                measured = None
            else:
                free = free & (self.x > self.low) & (self.x < self.high)
                # An axis that curves upwards, yet leads nowhere higher, is as good as flat.
                values, vectors = _eigen(information, free)
                scaled = (vectors / np.maximum(values, 1)) @ vectors.T * np.outer(self.width, self.width)
                near = np.minimum(self.x - self.low, self.high - self.x) < _AT_BOUND * np.sqrt(
                    np.diag(scaled)
                )
                return Optimum(self.x, self.here, scaled, (near | ~free) & ~self.held, self.width)
        raise ConvergenceError(f"The fit did not converge in {_MAX_ITERATIONS} steps. {_ADVICE}")

    def _estimated_information(self) -> Floats:
        """The scores' scatter, which follows a curved ridge best for as long as it predicts each step's gain.

        Otherwise, as under a wrong model, BFGS updates correct it by what the latest steps have shown.
        """
        information = self.here.scatter * np.outer(self.width, self.width) + np.eye(len(self.x))
        for step, change in () if self.as_predicted and len(self.x) > 1 else self.secants:
            predicted = information @ step
            if change @ step > 1e-3 * (predicted @ step):
                information += np.outer(change, change) / (change @ step)
                information -= np.outer(predicted, predicted) / (predicted @ step)
        return information

    def _newton_step(self, information: Floats) -> tuple[Floats, Bools]:
        gradient = self.here.gradient * self.width
        free = ~self.held & ~self._leaves_box(gradient)
        while True:
            values, vectors = _eigen(information, free)
            step = vectors @ (gradient @ vectors / np.maximum(np.abs(values), 1))
            if not (blocked := self._leaves_box(step)).any():
                return step, free
            free = free & ~blocked

    def _leaves_box(self, direction: Floats) -> Bools:
        return ((self.x <= self.low) & (direction < 0)) | ((self.x >= self.high) & (direction > 0))

    def _moved(self, step: Floats) -> Floats:
        x = self.x + step * self.width
        margin = 1e-12 * self.width
        return np.where(x < self.low + margin, self.low, np.where(x > self.high - margin, self.high, x))

    def _advance(self, step: Floats, slope: float) -> bool:
        """Backtrack until the value rises. Return False if it never does."""
        room = np.where(step > 0, self.high - self.x, self.x - self.low) / self.width
        length = min(1.0, float(np.min((np.minimum(room, 0.25) / np.abs(step))[step != 0])))
        length = min(length, self.reach / np.sqrt(slope))
        for failures in range(25):
            trial = self.objective(x := self._moved(length * step))
            self.impossible += trial is None
            if self.impossible > _MOST_IMPOSSIBLE:
                raise ConvergenceError(
                    f"The fit stalled against points where some galaxy is impossible. {_ADVICE}"
                )
            gain = -np.inf if trial is None else trial.value - self.here.value
            if trial is not None and gain > 1e-4 * length * slope - 1e-14 * abs(self.here.value):
                self._accept(x, trial)
                self.as_predicted = abs(2 * gain / slope - 1) < 0.5
                self.reach = max(2 * length * np.sqrt(slope), _LEAST_REACH) if failures else 3 * self.reach
                return True
            length *= min(0.5, max(0.15, 0.5 * length * slope / (length * slope - gain)))
            if length * slope < TOLERANCE / 100:
                break
        return False

    def _accept(self, x: Floats, there: Evaluation) -> None:
        self.secants.append(((x - self.x) / self.width, (self.here.gradient - there.gradient) * self.width))
        self.x, self.here = x, there

    def _measure_information(self, estimate: Floats) -> Floats:
        """Differences of the gradient along the estimate's axes, so that a narrow ridge costs no accuracy."""
        inside = ~self.held & (self.x > self.low) & (self.x < self.high)
        if len(self.x) == 1 and self.secants:
            # A last step that is tiny, against the error and against the way to a bound, is such a difference already.
            (last,), (change,) = self.secants[-1]
            room = min(self.x - self.low, self.high - self.x)[0] / self.width[0]
            if 1e-7 < last * change < 0.1**2 and abs(last) < 1e-3 * room:
                return np.array([[change / last]])
        values, vectors = _eigen(estimate, inside)
        lengths = 2e-3 / np.sqrt(np.maximum(values, 1))
        changes = np.zeros_like(vectors)
        for axis, step in enumerate((vectors * lengths).T):
            for sign in (1, -1):
                x = self.x + sign * step * self.width
                there = self.objective(x) if np.all((self.low <= x) & (x <= self.high)) else None
                if there is not None:
                    changes[:, axis] = sign * (self.here.gradient - there.gradient) * self.width
                    break
            else:
                changes[:, axis] = estimate @ step
        along_axes = vectors.T @ changes / lengths
        # Of each mixed pair, trust more the difference taken along the softer axis: it has the less noise.
        lower = np.tril(along_axes)
        measured = vectors @ (lower + np.tril(lower, -1).T) @ vectors.T
        on_bound = np.diag(np.where(inside, 0, np.diag(estimate)))
        return measured + on_bound

    def _leave_saddle(self, information: Floats, free: Bools) -> bool:
        values, vectors = _eigen(information, free)
        if not free.any() or values[0] > -1:
            return False
        for length in np.array([0.5, -0.5, 0.1, -0.1]) / np.sqrt(-values[0]):
            trial = self.objective(x := self._moved(length * vectors[:, 0]))
            if trial is not None and trial.value > self.here.value + 1e-3:
                self._accept(x, trial)
                return True
        return False


def _eigen(matrix: Floats, among: Bools) -> tuple[Floats, Floats]:
    """Of the block of some parameters, with the vectors padded by zeros for the others."""
    values, block = np.linalg.eigh(matrix[among][:, among])
    vectors = np.zeros((len(among), len(values)))
    vectors[among] = block
    return values, vectors
