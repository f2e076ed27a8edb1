"""Where to start one family of copulas, when another has been fitted."""

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.vine import Conditionals
from copulf.core.arrays import Floats
from copulf.fitting.optimise import Evaluation
from copulf.models.copula.early_stopping import trial_maximum
from copulf.models.copula.model import CopulaModel
from copulf.samples.sample import Sample

_GALAXIES = 200


def closest_member(start: Copula, model: CopulaModel, index: int, sample: Sample) -> Copula:
    """The member of the start's family whose ln c is closest to that of the model's edge, where the galaxies lie.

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
