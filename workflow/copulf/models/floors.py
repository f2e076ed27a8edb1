"""How close each free marginal's floor has come to the faintest galaxy."""

from dataclasses import dataclass

import numpy as np

from copulf.arrays import Floats, log1mexp
from copulf.marginals.marginal import Marginal
from copulf.models.free_marginals import FreeMarginals
from copulf.samples.sample import Sample


@dataclass(frozen=True)
class Clearance:
    """One entry for each band."""

    ln_below: Floats
    """ln of the share of all galaxies that are fainter than the sample's faintest; 0 where nothing can move it."""
    gradient: Floats
    """By the free parameters, in rows."""
    galaxies: list[str]


def clearance(free: FreeMarginals, marginals: dict[str, Marginal], sample: Sample) -> Clearance:
    movable = {name.rpartition(".")[0] for name in free.names}
    ln_below, gradients, galaxies = [], [], []
    for name, marginal in marginals.items():
        log_l = sample.bands[name].log_l
        evolved = log_l - marginal.q * np.log10(1 + sample.z) if marginal.q else log_l
        row = np.nanargmin(evolved, keepdims=True)
        ln_s = marginal.ln_survival(log_l[row], sample.z[row])
        # A log-normal that is kept to all n0 galaxies has no floor to meet.
        rescaled = f"{name}.log_phi_star" in free.names or (free.anchor and free.anchor.band == name)
        floorless = marginal.form.normal_scores(log_l[row], np.log(marginal.n0)) is not None
        counts = name in movable and (rescaled or not floorless)
        ln_below.append(log1mexp(ln_s)[0] if counts else 0.0)
        slope = -1 / np.expm1(-ln_s) if counts else 0.0
        gradients.append(slope * marginal.ln_survival_gradient(log_l[row], sample.z[row]))
        galaxies.append(f"{sample.id[row[0]]} in {name}")
    return Clearance(np.array(ln_below), free.jacobian(marginals) @ _diagonal(gradients), galaxies)


def _diagonal(columns: list[Floats]) -> Floats:
    """Each band's parameters move only its own floor."""
    owner = np.repeat(np.arange(len(columns)), [len(column) for column in columns])
    return np.concatenate(columns) * (owner[:, None] == np.arange(len(columns)))
