"""Newton's method for the smooth model, at one strength of smoothing or at the one that the data choose."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError
from copulf.core.progress import progress
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.result import Fit
from copulf.models.smooth.model import Smoothing, SmoothModel
from copulf.models.smooth.objective import SmoothObjective
from copulf.models.smooth.roughness import better_smoothing, precision
from copulf.samples.sample import Sample

_MOST_HESSIANS = 60
_STEPS_A_HESSIAN = 12
_MOST_SMOOTHINGS = 12
# What a further step may promise in ln L: 0.1 σ along the worst axis.
_TOLERANCE = 0.005
_REPLICATE_TOLERANCE = 0.1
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

    @cached_property
    def covariance(self) -> Floats:
        from scipy.linalg.lapack import dtrtri

        try:
            root = dtrtri(np.linalg.cholesky(self.information + self.prior), lower=True)[0]
        except np.linalg.LinAlgError:
            # Along an axis that curves upwards, the size of the curvature still says how far a step can go.
            curvatures, axes = np.linalg.eigh(self.information + self.prior)
            root = (axes / np.sqrt(np.abs(curvatures) + 1e-7)).T
        return root.T @ root

    @property
    def effective_parameters(self) -> float:
        return float((self.covariance * self.information).sum())

    def holding_evolution(self) -> "Point":
        firm = np.diag([0] * (len(self.gradient) - 2) + [1e12] * 2)
        return replace(self, information=self.information + firm)


def point_at(objective: SmoothObjective, model: SmoothModel) -> Point:
    return Point(model, *objective.derivatives(model))


def maximum(
    objective: SmoothObjective, point: Point, tolerance: float = _TOLERANCE, evolve: bool = True
) -> Point:
    for _ in range(_MOST_HESSIANS):
        covariance = (point if evolve else point.holding_evolution()).covariance
        gradient = point.gradient - point.prior @ point.model.values
        if gradient @ covariance @ gradient / 2 < tolerance:
            return point
        model = _climbed(objective, point.model, (point.value, point.gradient), covariance, tolerance)
        if model is point.model:
            break
        point = point_at(objective, model)
    raise ConvergenceError("the search found no maximum. Is one band a fixed function of the other?")


def _climbed(
    objective: SmoothObjective,
    model: SmoothModel,
    here: tuple[float, Floats],
    covariance: Floats,
    tolerance: float,
) -> SmoothModel:
    """A few steps that start as Newton's and learn from each other (BFGS), since a Hessian costs several of them."""
    prior = precision(model.grid.splines, model.smoothing)

    def posterior(x: Floats, value: float, gradient: Floats) -> tuple[float, Floats]:
        return value - float(x @ prior @ x) / 2, gradient - prior @ x

    value, gradient = posterior(model.values, *here)
    for _ in range(_STEPS_A_HESSIAN):
        step = covariance @ gradient
        if (slope := gradient @ step) < tolerance / 2:
            break
        for length in 0.3 ** np.arange(16):
            trial = model.with_values(model.values + length * step)
            with np.errstate(all="ignore"):
                new_value, new_gradient = posterior(trial.values, *objective.value_and_gradient(trial))
            if 0.1 * length * slope < new_value - value < np.inf and np.isfinite(new_gradient).all():
                break
        else:
            break
        step, change = length * step, gradient - new_gradient
        model, value, gradient = trial, new_value, new_gradient
        if (bend := step @ change) <= 0 or length < 0.05:
            break
        response = covariance @ change
        half = np.outer(step / bend, (1 + change @ response / bend) * step / 2 - response)
        covariance = covariance + half + half.T
    return model


def best_smoothed(objective: SmoothObjective, point: Point) -> Point:
    """The maximum under a smoothing somewhat weaker than the one with the highest evidence."""
    tried: set[Smoothing] = set()
    for _ in progress(iter(range(_MOST_SMOOTHINGS)), "Smoothings"):
        if point.model.smoothing in tried:
            break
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
    sample = likelihood.sample
    return Fit(
        point.model,
        point.covariance,
        undetermined=(),
        log_likelihood=likelihood.total(point.model),
        n_galaxies=len(sample),
        simulated=sample.simulated,
        given=sample.given,
        error_nodes=likelihood.nodes.errors if likelihood.errors else 1,
        effective_parameters=point.effective_parameters,
    )


def refit_smooth(sample: Sample, fit: Fit[SmoothModel]) -> Fit[SmoothModel]:
    """On a replicate: the grid, the smoothing and the counts behind the `normalisation` stay as they are."""
    likelihood = Likelihood(sample, fit.model, fit.nodes)
    objective = SmoothObjective.of(likelihood, fit.model)
    here = objective.value_and_gradient(fit.model)
    near = _climbed(objective, fit.model, here, fit.search_covariance, _REPLICATE_TOLERANCE)
    return as_fit(maximum(objective, point_at(objective, near), _REPLICATE_TOLERANCE), likelihood)
