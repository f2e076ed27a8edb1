"""Keeping the floor of a fitted marginal below the faintest galaxy, which would otherwise be impossible.

The likelihood can rise all the way to the wall where the two meet, and has no curvature there to give errors. The
usual repair for a fitted threshold counts the gap below the faintest galaxy as one more observation (Cheng & Amin
1983). So the prior has the term

    b = ln x − (x − 1) + (x − 1)²/2  for x < 1, and 0 above,

where x is the share of all galaxies that are fainter than the sample's faintest, over a tenth. Near the wall b is the
logarithm of the gap. It fades smoothly, so a floor that lies well below the sample is left alone.
"""

from collections.abc import Iterator

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.core.parameter import Role
from copulf.fitting.optimise import Evaluation
from copulf.marginals.marginal import Marginal
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.samples.sample import Sample

_WIDE_GAP, _FAINT_END = 0.1, (Role.FAINT_SLOPE, Role.DENSITY)
# A galaxy sets a floor if it is within two standard errors of it, which is one without the barrier.
_NEAR_SIGMAS = 2.0


def _faintest(marginal: Marginal, sample: Sample, band: str) -> Ints:
    """Return the row of the galaxy that is nearest to a band's floor."""
    log_l = sample.bands[band].log_l
    return np.nanargmin(log_l - marginal.q * marginal.dex(sample.z) if marginal.q else log_l, keepdims=True)


def thinned_above_floors(sample: Sample, most: int, free: FreeMarginals) -> Sample:
    """Thin a sample, but keep the galaxies that hold down the fitted floors, so that its fits suit the whole."""
    faintest = [_faintest(free.marginals[band], sample, band)[0] for band in free.fitted_bands]
    return sample.take(
        np.union1d(np.arange(0, len(sample), -(-len(sample) // most)), np.array(faintest, int))
    )


def _narrow_gaps(free: FreeMarginals, sample: Sample) -> Iterator[tuple[str, str, float, Floats]]:
    """Yield each band whose floor is near a galaxy, with that galaxy, x and its derivatives by the free parameters."""
    for name, (own, jacobian) in free.jacobians.items():
        marginal, log_l = free.marginals[name], sample.bands[name].log_l
        # A log-normal that is kept to all n0 galaxies has no floor to meet.
        if marginal.is_normal and name not in free.rescaled_bands:
            continue
        row = _faintest(marginal, sample, name)
        gap = abs(np.expm1(marginal.ln_survival(log_l[row], sample.z[row])[0]))
        if gap < _WIDE_GAP:
            gradient = np.zeros(len(free.parameters))
            gradient[own] = (
                (gap - 1) * jacobian @ marginal.ln_survival_gradient(log_l[row], sample.z[row])[:, 0]
            )
            yield name, sample.id[row[0]], gap / _WIDE_GAP, gradient / _WIDE_GAP


def barrier(free: FreeMarginals, sample: Sample, leading: int, trailing: int = 0) -> Evaluation | None:
    """Return the sum of b over the bands, for a model with so many parameters before and after its marginals'."""
    if not (gaps := list(_narrow_gaps(free, sample))):
        return None
    x = np.array([x for _, _, x, _ in gaps])
    jacobian = np.pad([gradient for *_, gradient in gaps], [(0, 0), (leading, trailing)]).T
    value = np.log(x) - (x - 1) + (x - 1) ** 2 / 2
    return Evaluation(float(value.sum()), jacobian @ (1 / x + x - 2), jacobian * (1 / x**2 - 1) @ jacobian.T)


def limiting_galaxy(free: FreeMarginals, sample: Sample, covariance: Floats) -> str | None:
    """Name the galaxy that a floor would have risen to meet, given the covariance of the free parameters."""
    nearness = {
        f"{galaxy} in {band}": np.sqrt(gradient @ covariance @ gradient) / x
        for band, galaxy, x, gradient in _narrow_gaps(free, sample)
        if not free.marginals[band].undetectable_fraction
    }
    nearest = max(nearness, key=nearness.__getitem__, default=None)
    return nearest if nearest and nearness[nearest] > 1 / _NEAR_SIGMAS else None


def above_floors(free: FreeMarginals, sample: Sample) -> FreeMarginals:
    """Flatten the free faint ends until every galaxy is possible, if that can be done."""
    original = free
    faintest = {band: np.nanmin(sample.bands[band].log_l) for band in free.fitted_bands}
    for _ in range(80):
        crowded = [band for band, at in faintest.items() if free.marginals[band].ln_survival(at) > -0.01]
        loosen = [each.owner in crowded and each.role in _FAINT_END for each in free.parameters]
        if not any(loosen):
            return free
        free = free.with_values(free.values - 0.04 * np.array(loosen))
    return original
