"""How close each free marginal's floor has come to the faintest galaxy."""

import numpy as np

from copulf.core.arrays import log1mexp
from copulf.fitting.model import Clearance
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.samples.sample import Sample


def clearance(free: FreeMarginals, sample: Sample, leading: int) -> Clearance:
    """One entry for each fitted band. The model has `leading` parameters before those of its marginals."""
    count = len(free.jacobians)
    found = Clearance(np.zeros(count), np.zeros((leading + len(free.parameters), count)), [], [])
    for index, (name, (own, jacobian)) in enumerate(free.jacobians.items()):
        marginal, log_l = free.marginals[name], sample.bands[name].log_l
        evolved = log_l - marginal.q * np.log10(1 + sample.z) if marginal.q else log_l
        row = np.nanargmin(evolved, keepdims=True)
        found.is_wall.append(not marginal.undetectable_fraction)
        found.galaxies.append(f"{sample.id[row[0]]} in {name}")
        # A log-normal that is kept to all n0 galaxies has no floor to meet.
        if name in free.rescaled_bands or not marginal.is_normal:
            ln_s = marginal.ln_survival(log_l[row], sample.z[row])
            found.ln_below[index] = log1mexp(ln_s)[0]
            by_declared = -marginal.ln_survival_gradient(log_l[row], sample.z[row]) / np.expm1(-ln_s)
            found.gradient[leading:][own, index] = jacobian @ by_declared[:, 0]
    return found
