"""Trial fits, which stop as soon as it is clear whether they can beat a rival; and where to start them.

With gradient g and information I, a Newton step predicts that ln L can still rise by gᵀI⁻¹g/2 (Rao 1948).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from copulf.copulas.base import Copula
from copulf.copulas.vine import Conditionals
from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError
from copulf.fitting.optimise import Evaluation, Function, maximise
from copulf.models.copula.model import CopulaModel
from copulf.samples.sample import Sample

MARGIN = 3.0
"""A family or a structure stays in the running while it is no further than this behind the best, in ln L."""

# A fit may yet gain this multiple of what a Newton step predicts: at its start, and later.
_SAFETY_FACTORS = (8, 4)
# A gain in ln L below this is predicted well enough to choose between models, so that step is not taken.
_SMALL_GAIN = 0.05
_MOST_EVALUATIONS = 80
_GALAXIES = 200


class Outcome(NamedTuple):
    """The highest value that a trial reached, and where. `x` is None if it was given up or did not converge."""

    value: float
    x: Floats | None


class _NearEnough(Exception):
    """It ends a fit with the outcome that its arguments give."""


def trial_maximum(objective: Function, start: ArrayLike, bounds: ArrayLike, to_beat: float) -> Outcome:
    """Find the maximum well enough to compare models, and give up once it plainly cannot reach `to_beat`."""
    low, high = np.asarray(bounds).T
    least_curvature = np.diag((high - low) ** -2.0)
    values: list[float] = []

    def watched(x: Floats) -> Evaluation | None:
        if len(values) > _MOST_EVALUATIONS:
            raise ConvergenceError
        found = objective(x)
        values.append(found.value if found else -np.inf)
        if found and found.value == max(values):
            movable = np.where(found.gradient > 0, x < high, x > low)
            gradient, curvature = (
                found.gradient[movable],
                (found.scatter + least_curvature)[movable][:, movable],
            )
            predicted_gain = gradient @ np.linalg.lstsq(curvature, gradient)[0] / 2
            if found.value + _SAFETY_FACTORS[len(values) > 1] * predicted_gain + 1 < to_beat:
                raise ConvergenceError
            if predicted_gain < _SMALL_GAIN:
                raise _NearEnough(found.value + predicted_gain, x)
        return found

    try:
        optimum = maximise(watched, start, bounds, curvature=False)
    except _NearEnough as stop:
        return Outcome(*stop.args)
    except ConvergenceError:
        return Outcome(max(values), None)
    return Outcome(optimum.value, optimum.x)


def closest_member(start: Copula, model: CopulaModel, index: int, sample: Sample) -> Copula:
    """Return the member of the start's family whose ln c is closest to that of the model's edge at the galaxies.

    A survey sees only a tail, in which copulas of equal τ can differ by hundreds in ln L. Limits count at face
    value, and gaps as the median.
    """
    few, points = sample.thinned(_GALAXIES), {}
    for name, band in few.bands.items():
        log_l = band.log_l
        if (gaps := np.isnan(log_l)).any():
            log_l = np.where(gaps, np.nanmedian(sample.bands[name].log_l), log_l)
        points[name] = model.marginals[name].place(log_l, few.z)[0]
    u, v = Conditionals(model.vine, points).arguments(model.vine.structure.edges[index])
    wanted = model.vine.copulas[index].log_pdf(u, v)

    def objective(x: Floats) -> Evaluation | None:
        ln_pdf, gradients, _ = start.with_parameters(x).slopes("log_pdf", u, v)
        miss = wanted - ln_pdf
        found = Evaluation(-float(miss @ miss) / 2, gradients @ miss, gradients @ gradients.T)
        return found if np.isfinite(found.value + found.scatter.sum()) else None

    x = trial_maximum(objective, start.parameters, start.bounds, -np.inf).x
    return start if x is None else start.with_parameters(x)
