"""Newton's method for the smooth model, at one strength of smoothing or at the one that the data choose."""

from dataclasses import dataclass, replace

import numpy as np

from copulf.arrays import Floats
from copulf.errors import ConvergenceError
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.result import Fit
from copulf.fitting.roughness import roughness, without_negative_part
from copulf.fitting.smooth_objective import SmoothObjective
from copulf.models.smooth_model import SmoothModel
from copulf.samples.sample import Sample

_MOST_STEPS = 200
_MOST_STRENGTHS = 12
# What a further step may promise in ln L: 0.1 σ along the worst axis.
_TOLERANCE = 0.005
# A density that is linear between nodes gives ln L tiny kinks along q, which can hide a gain below this.
_KINKS = 0.05


@dataclass(frozen=True, eq=False)
class Point:
    """A model, with ln L and its derivatives there. None of them holds the prior."""

    model: SmoothModel
    value: float
    gradient: Floats
    information: Floats

    @property
    def prior(self) -> Floats:
        return roughness(self.model.grid.splines).precision(self.model.smoothing)

    @property
    def covariance(self) -> Floats:
        from scipy.linalg import cho_solve

        return cho_solve(self._factor(), np.eye(len(self.gradient)), check_finite=False)

    def step(self) -> tuple[Floats, float]:
        """Newton's, and what it promises to gain."""
        from scipy.linalg import cho_solve

        gradient = self.gradient - self.prior @ self.model.values
        step = cho_solve(self._factor(), gradient, check_finite=False)
        return step, float(gradient @ step) / 2

    def _factor(self) -> tuple[Floats, bool]:
        from scipy.linalg import cho_factor

        try:
            return cho_factor(self.information + self.prior, check_finite=False)
        except np.linalg.LinAlgError:
            return cho_factor(without_negative_part(self.information) + self.prior, check_finite=False)


def point_at(objective: SmoothObjective, model: SmoothModel) -> Point:
    return Point(model, *objective.derivatives(model))


def maximum(objective: SmoothObjective, point: Point, tolerance: float = _TOLERANCE) -> Point:
    prior = point.prior
    for _ in range(_MOST_STEPS):
        step, promise = point.step()
        if promise < tolerance:
            return point
        start = point.model.values
        here = point.value - start @ prior @ start / 2
        for length in 0.4 ** np.arange(16):
            trial = point.model.with_values(start + length * step)
            with np.errstate(all="ignore"):
                gain = objective.value(trial) - trial.values @ prior @ trial.values / 2 - here
            if 0.2 * length * promise < gain < np.inf:
                break
            if promise < _KINKS:
                return point
        else:
            break
        point = point_at(objective, trial)
    raise ConvergenceError("the search found no maximum. Is one band a fixed function of the other?")


def best_smoothed(objective: SmoothObjective, point: Point) -> Point:
    """The maximum at the strength whose evidence, by Laplace's approximation, is highest."""
    prior, reach, last = roughness(point.model.grid.splines), np.log(30), 0.0
    for _ in range(_MOST_STRENGTHS):
        point = maximum(objective, point, 0.3)
        best = prior.best_strength(point.model.values, point.gradient, point.information)
        change = np.log(best / point.model.smoothing)
        reach /= 3 if change * last < 0 else 1
        last = float(np.clip(change, -reach, reach))
        point = replace(point, model=replace(point.model, smoothing=point.model.smoothing * np.exp(last)))
        if abs(last) < 0.3:
            break
    return maximum(objective, point)


def as_fit(point: Point, likelihood: Likelihood) -> Fit[SmoothModel]:
    sample, covariance = likelihood.sample, point.covariance
    return Fit(
        point.model,
        covariance,
        undetermined=(),
        log_likelihood=likelihood.total(point.model),
        n_galaxies=len(sample),
        simulated=sample.simulated,
        given=sample.given,
        error_nodes=likelihood.nodes.errors if likelihood.errors else 1,
        effective_parameters=float((covariance * point.information).sum()),
    )


def refit_smooth(sample: Sample, fit: Fit[SmoothModel]) -> Fit[SmoothModel]:
    """On a replicate: the grid, the smoothing and the counts behind the `normalisation` stay as they are."""
    likelihood = Likelihood(sample, fit.model, fit.nodes)
    objective = SmoothObjective.of(likelihood, fit.model)
    return as_fit(maximum(objective, point_at(objective, fit.model), _KINKS), likelihood)
