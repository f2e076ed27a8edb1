"""Fitting copula models, whose likelihood can have lesser maxima: where to start, and when to start again."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.gaussian import Gaussian
from copulf.copulas.structure import Structure
from copulf.copulas.vine import Vine, gaussian_vine
from copulf.core.arrays import Bools
from copulf.core.errors import ConvergenceError
from copulf.fitting.estimation import FIRST_NODES, fit_model, rough_fit
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.objective import Objective
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit, CopulaModel
from copulf.models.copula.starting_values import started_afresh
from copulf.samples.sample import Sample

_ROUGH_GALAXIES = 2000
_SCANNED_CORRELATIONS = np.tanh(np.linspace(-2.5, 2.5, 21)).tolist()
_RIVAL_CORRELATIONS = (-0.9, -0.5, 0.0, 0.5, 0.9)
# A point so many standard errors from the best should be far less likely than this much, in ln L.
_RIVAL_SIGMAS, _RIVAL_DROP = 5, 4.5


def gaussian_start(sample: Sample, free: FreeMarginals) -> CopulaModel:
    """From the correlations of the normal scores, with limits taken at face value."""
    few, bands = sample.thinned(_ROUGH_GALAXIES), list(sample.bands)
    with np.errstate(invalid="ignore"):
        scores = [free.marginals[name].place(band.log_l, few.z)[0].score for name, band in few.bands.items()]
    products = np.nan_to_num(scores) @ np.nan_to_num(scores).T + 1e-9 * np.eye(len(bands))
    if leader := sample.given or max(
        few.selecting_bands, key=lambda name: few.bands[name].selected.sum(), default=None
    ):
        # Selection on a band changes its own spread, and not how the others follow it.
        with_leader = products[at := bands.index(leader)]
        products = (
            products
            + np.outer(with_leader, with_leader) * (len(few) - with_leader[at]) / with_leader[at] ** 2
        )
    scale = np.sqrt(np.diag(products))
    rough = 0.995 * products / np.outer(scale, scale) + 0.005 * np.eye(len(bands))
    return CopulaModel(free, gaussian_vine(_cheapest_structure(sample), rough, bands))


def _is_above_two_cuts(sample: Sample) -> bool:
    return (
        sample.selection.couples_bands(sample)
        and sum(bool(band.selects.any()) for band in sample.bands.values()) > 1
    )


def _cheapest_structure(sample: Sample) -> Structure:
    """The least measured bands go last, where their limits integrate in closed form."""
    order = list(sample.bands)
    if len(order) > 2:
        order.sort(key=lambda name: -sample.bands[name].detected.sum())
        if len(selecting := sample.selecting_bands) == 2:
            order.insert(0, order.pop(min(map(order.index, selecting))))
    return Structure(tuple(order))


def fit_gaussian(sample: Sample, free: FreeMarginals, rough: bool = False) -> tuple[CopulaFit, Likelihood]:
    """Every structure gives the same Gaussian copula, so this one fit starts all others. With its likelihood."""
    start = gaussian_start(sample, free)
    likelihood = Likelihood(sample, start, FIRST_NODES)
    if _is_above_two_cuts(sample):
        # Galaxies above both cuts look correlated whatever the truth, and ln L can have a lesser peak there.
        index = start.vine.structure.spanning[frozenset(sample.selecting_bands)]
        trials = [start.vine.with_copula(index, Gaussian((rho,))) for rho in _SCANNED_CORRELATIONS]
        start = _likeliest(likelihood, free, [start.vine, *trials])
    fit = rough_fit(likelihood, start) if rough else fit_from(likelihood, start)
    for edge, copula in fit.vine.pairs.items():
        if copula.parameters[0] in copula.bounds[0]:
            raise ConvergenceError(
                f"{sample.name}: the correlation of {edge} ran to {copula.parameters[0]:+.4f}, the edge of its "
                "range. One band follows from the others, so leave it out; or too few galaxies are detected in both."
            )
    return fit, likelihood


def fit_family(
    likelihood: Likelihood, gaussian: CopulaFit, family: type[Copula], rotation: int, given: FreeMarginals
) -> CopulaFit:
    """Of two bands, from the Gaussian fit that started at the `given` marginals."""
    if family is Gaussian:
        return gaussian
    starts = [gaussian.vine.with_copula(0, copula) for copula in family.starts(gaussian.tau, rotation)]
    return fit_from(likelihood, _likeliest(likelihood, gaussian.model.free, starts), given)


def _likeliest(likelihood: Likelihood, free: FreeMarginals, vines: list[Vine]) -> CopulaModel:
    models, pilot = [CopulaModel(free, vine) for vine in vines], likelihood.pilot or likelihood
    return max(models, key=lambda model: pilot.adapted(model).total(model)) if len(models) > 1 else models[0]


def fit_from(likelihood: Likelihood, start: CopulaModel, given: FreeMarginals | None = None) -> CopulaFit:
    """The highest maximum that can be found. `given` are the marginals as the user gave them, if not the start's."""
    fit = fit_model(likelihood, start)
    if not start.free.parameters:
        return fit
    fit = _with_loose_bands_restarted(likelihood, fit)
    fit = _at_least_as_given(likelihood, fit, given or start.free)
    sample = likelihood.sample
    return _among_rival_peaks(likelihood, fit, given or start.free) if _is_above_two_cuts(sample) else fit


def _better(fit: CopulaFit, likelihood: Likelihood, start: CopulaModel) -> CopulaFit:
    with suppress(ConvergenceError):
        if (other := fit_model(likelihood, start)).log_posterior > fit.log_posterior + 1e-3:
            return other
    return fit


def _with_loose_bands_restarted(likelihood: Likelihood, fit: CopulaFit) -> CopulaFit:
    """A marginal that runs to the edge of its form may be at a lesser maximum."""
    free = fit.model.free
    if loose := {parameter.owner for parameter in free.parameters if parameter.label in fit.undetermined}:
        return _better(
            fit, likelihood, replace(fit.model, free=started_afresh(free, likelihood.sample, loose))
        )
    return fit


def _at_least_as_given(likelihood: Likelihood, fit: CopulaFit, given: FreeMarginals) -> CopulaFit:
    """A loose fit that does worse than the copula alone, on the given marginals, is at a lesser maximum."""
    if fit.undetermined:
        with suppress(ConvergenceError):
            alone = rough_fit(likelihood, CopulaModel(given.fixed(), fit.vine))
            start = CopulaModel(given, alone.vine)
            if alone.log_likelihood + Objective(likelihood, start).ln_prior(start.values) > fit.log_posterior:
                return _better(fit, likelihood, start)
    return fit


def _among_rival_peaks(likelihood: Likelihood, fit: CopulaFit, given: FreeMarginals) -> CopulaFit:
    """Above two cuts, free marginals can mimic quite another dependence.

    So ln L is profiled across the range. Where a point far from the best is nearly as likely, whatever differs
    between them is undetermined.
    """
    edge = fit.vine.structure.spanning[frozenset(likelihood.sample.selecting_bands)]
    copula, own, rivals = fit.vine.copulas[edge], fit.vine.slices[edge], []
    for rho in _RIVAL_CORRELATIONS:
        trial = copula.starts(Gaussian((rho,)).tau, copula.rotation)[0]
        start = CopulaModel(given, fit.vine.with_copula(edge, trial))
        if _far_from(fit, start)[own].any() or set(list(fit.parameters)[own]) & set(fit.undetermined):
            held = np.zeros(len(start.values), bool)
            held[own] = True
            objective = Objective(likelihood.adapted(start), start)
            with suppress(ConvergenceError):
                x = replace(objective, repulsion=1.0).maximum(held=held, curvature=False).x
                rivals.append((objective.ln_posterior(x), start.with_values(x)))
    rivals.sort(key=lambda rival: -rival[0])
    if rivals and rivals[0][0] > fit.log_posterior:
        # The fit in hand becomes a rival in its turn.
        rivals.append((fit.log_posterior, fit.model))
        fit = _better(fit, likelihood, rivals[0][1])
    apart = [_far_from(fit, model) for value, model in rivals if value > fit.log_posterior - _RIVAL_DROP]
    return fit.with_undetermined(
        {label for label, *far in zip(fit.parameters, *apart, strict=True) if any(far)}
    )


def _far_from(fit: CopulaFit, model: CopulaModel) -> Bools:
    return np.abs(model.values - fit.model.values) > _RIVAL_SIGMAS * np.sqrt(np.diag(fit.covariance))
