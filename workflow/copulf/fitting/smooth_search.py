"""Newton's method for the smooth model, at one strength of smoothing or at the one that the data choose."""

from dataclasses import dataclass, replace

import numpy as np

from copulf.arrays import Floats
from copulf.errors import ConvergenceError
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.result import Fit
from copulf.fitting.roughness import better_smoothing, precision
from copulf.fitting.smooth_objective import SmoothObjective
from copulf.models.smooth_model import SmoothModel
from copulf.samples.sample import Sample

_MOST_STEPS = 200
_MOST_SMOOTHINGS = 12
# What a further step may promise in ln L: 0.1 σ along the worst axis.
_TOLERANCE = 0.005
_REPLICATE_TOLERANCE = 0.05
# In ln strength. At the evidence's own peak the bias of smoothing is as large as the noise, and 68% bands cover 50%.
_UNDERSMOOTHING = 2.0


@dataclass(frozen=True, eq=False)
class Point:
    """A model, with ln L and its derivatives there. None of them holds the prior."""

    model: SmoothModel
    value: float
    gradient: Floats
    information: Floats

    @property
    def prior(self) -> Floats:
        return precision(self.model.grid.splines, self.model.smoothing)

    @property
    def covariance(self) -> Floats:
        from scipy.linalg import cho_solve

        return cho_solve(self._factor(), np.eye(len(self.gradient)), check_finite=False)

    def holding_evolution(self) -> "Point":
        return replace(
            self, information=self.information + np.diag([0] * (len(self.gradient) - 2) + [1e12] * 2)
        )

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
            # Along an axis that curves upwards, the size of the curvature still says how far a step can go.
            curvatures, axes = np.linalg.eigh(self.information + self.prior)
            return cho_factor(axes * (np.abs(curvatures) + 1e-7) @ axes.T, check_finite=False)


def point_at(objective: SmoothObjective, model: SmoothModel) -> Point:
    return Point(model, *objective.derivatives(model))


def maximum(
    objective: SmoothObjective, point: Point, tolerance: float = _TOLERANCE, evolve: bool = True
) -> Point:
    prior = point.prior
    for _ in range(_MOST_STEPS):
        step, promise = (point if evolve else point.holding_evolution()).step()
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
        else:
            break
        point = point_at(objective, trial)
    raise ConvergenceError("the search found no maximum. Is one band a fixed function of the other?")


def best_smoothed(objective: SmoothObjective, point: Point) -> Point:
    """The maximum under a smoothing somewhat weaker than the one with the highest evidence."""
    tried = set()
    while point.model.smoothing not in tried and len(tried) < _MOST_SMOOTHINGS:
        point = maximum(objective, point, 0.5)
        model = point.model
        tried.add(model.smoothing)
        start = model.smoothing.stronger(_UNDERSMOOTHING)
        best, gain = better_smoothing(
            model.grid.splines, start, model.values, point.gradient, point.information
        )
        point = replace(point, model=replace(model, smoothing=best.stronger(-_UNDERSMOOTHING)))
        if gain < 0.5:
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
    return as_fit(maximum(objective, point_at(objective, fit.model), _REPLICATE_TOLERANCE), likelihood)
