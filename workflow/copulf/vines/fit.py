"""Fitting one vine by the full likelihood, with the marginals fixed or free."""

from contextlib import suppress

import numpy as np

from copulf.copulas.structure import Structure
from copulf.copulas.vine import Vine, gaussian_vine
from copulf.copulas.vine_integral import DETECTED, NODES
from copulf.errors import ConvergenceError, InputError
from copulf.fitting.floor_search import climb
from copulf.fitting.objective import Parametrisation, Problem
from copulf.models.free_marginals import FreeMarginals
from copulf.samples.sample import Sample
from copulf.vines.likelihood import VineLikelihood
from copulf.vines.model import VineModel, ranks_on
from copulf.vines.observations import Observations
from copulf.vines.result import VineFit

# The nodes are enough when twice as many move ln L by less than this for each galaxy.
_NODE_TOLERANCE = 1e-5
_NODE_COUNTS = (NODES, NODES, 2 * NODES, 4 * NODES)
_WARM_UP_FROM = 20_000


def fit_from(
    observations: Observations, vine: Vine, free: FreeMarginals, errors: bool = True, repulsion: float = 0
) -> VineFit:
    """From this start. Without `errors` the covariance is rough, and the nodes are not checked."""
    sample, space = observations.sample, Parametrisation(vine, free)
    if len(sample) < (needed := len(space.names) + 2):
        raise InputError(f"{sample.name} has {len(sample)} galaxies, and this vine needs at least {needed}.")
    likelihood, x = VineLikelihood(observations, vine.structure), space.start
    try:
        for nodes in _NODE_COUNTS:
            likelihood = likelihood.adapted(VineModel(*space.at(x)), nodes)
            problem, optimum = climb(Problem(likelihood, space, repulsion), x, curvature=errors)
            x, repulsion = optimum.x, problem.repulsion
            if not errors or _nodes_suffice(likelihood, VineModel(*space.at(x))):
                return VineFit.from_optimum(problem, optimum, given=observations.given)
        raise ConvergenceError(
            "The integral over the upper limits does not converge; two bands nearly coincide."
        )
    except ConvergenceError as error:
        raise ConvergenceError(f"{sample.name}, {vine}: {error}") from None


def warmed_up(observations: Observations, vine: Vine, free: FreeMarginals) -> tuple[Vine, FreeMarginals]:
    """For a large sample, a start from a tenth of it, where the long walk to the maximum is cheap."""
    sample = observations.sample
    if len(sample) >= _WARM_UP_FROM:
        pilot = observations.thinned(len(sample) // 10)
        with suppress(ConvergenceError):
            fit = fit_from(pilot, *warmed_up(pilot, vine, free), errors=False)
            # The pilot's floors may have risen above a galaxy that it did not see.
            if all(
                fit.free.marginals[name].floor < np.nanmin(band.log_l) for name, band in sample.bands.items()
            ):
                return fit.vine, fit.free
    return vine, free


def _nodes_suffice(likelihood: VineLikelihood, model: VineModel) -> bool:
    if not likelihood.integral.needs_nodes:
        return True
    finer = likelihood.adapted(model, 2 * likelihood.integral.nodes)
    coarse, fine = (each.total(list(model.marginals.values()), model.copula) for each in (likelihood, finer))
    return abs(fine - coarse) < _NODE_TOLERANCE * max(len(likelihood.sample), 100)


def refit(sample: Sample, fit: VineFit) -> VineFit:
    """The same model on a replicate."""
    return fit_from(Observations(sample, fit.given), fit.vine, fit.free, False, fit.repulsion)


def cheapest_structure(observations: Observations) -> Structure:
    """The least measured bands go last, where their limits integrate in closed form."""
    unmeasured = {band: int((status != DETECTED).sum()) for band, status in observations.status.items()}
    order = sorted(unmeasured, key=unmeasured.__getitem__)
    if len(observations.selecting) == 2:
        order.insert(0, order.pop(min(map(order.index, observations.selecting))))
    return Structure(tuple(order))


def fit_gaussian(observations: Observations, free: FreeMarginals) -> VineFit:
    """Every structure gives the same Gaussian copula, so this one fit starts them all."""
    bands = observations.sample.bands
    scores = np.array(
        [
            ranks_on(free.marginals[name], band.log_l).score * ~np.isnan(band.log_l)
            for name, band in bands.items()
        ]
    )
    products = scores @ scores.T
    scale = np.sqrt(np.diag(products))
    rough = 0.99 * products / np.outer(scale, scale) + 0.01 * np.eye(len(bands))
    start = gaussian_vine(cheapest_structure(observations), rough, observations.bands)
    fit = fit_from(observations, *warmed_up(observations, start, free), errors=False)
    for edge, copula in fit.vine.pairs.items():
        if copula.parameters[0] in copula.bounds[0]:
            raise ConvergenceError(
                f"{observations.sample.name}: the correlation of {edge} ran to {copula.parameters[0]:+.4f}. One "
                "band follows from the others, so leave it out; or too few galaxies are detected in both."
            )
    return fit
