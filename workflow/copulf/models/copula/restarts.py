"""Fitting copula models, whose likelihood can have lesser maxima: where to start, and when to start again."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from copulf.copulas.gaussian import Gaussian
from copulf.copulas.vine import Structure, gaussian_vine
from copulf.core.arrays import Bools
from copulf.core.errors import ConvergenceError, attempt
from copulf.fitting.estimation import FIRST_NODES, better_of, fit_model, profile, rough_fit
from copulf.fitting.likelihood import Likelihood
from copulf.models.copula.floors import limiting_galaxy, thinned_above_floors
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit, CopulaModel
from copulf.models.copula.preparation import started_afresh
from copulf.samples.sample import Sample

_ROUGH_GALAXIES = 2000
_SCANNED_CORRELATIONS = np.tanh(np.linspace(-2.5, 2.5, 21)).tolist()
_RIVAL_CORRELATIONS = (-0.9, -0.5, 0.0, 0.5, 0.9)
# A point so many standard errors from the best should be far less likely than this much, in ln L.
_RIVAL_SIGMAS, _RIVAL_DROP = 5, 4.5


def leading_band(sample: Sample) -> str | None:
    """Name the band that the sample is given, or else the one that selects the most galaxies."""
    return sample.given or max(
        sample.selecting_bands, key=lambda name: sample.bands[name].selected.sum(), default=None
    )


def _gaussian_start(sample: Sample, free: FreeMarginals) -> CopulaModel:
    """Start from the correlations of the normal scores, with limits taken at face value."""
    few, bands = sample.thinned(_ROUGH_GALAXIES), list(sample.bands)
    with np.errstate(invalid="ignore"):
        scores = [free.marginals[name].place(band.log_l, few.z)[0].score for name, band in few.bands.items()]
    products = np.nan_to_num(scores) @ np.nan_to_num(scores).T + 1e-9 * np.eye(len(bands))
    if leader := leading_band(sample):
        # Selection on a band changes its own spread, and not how the others follow it.
        own = products[at := bands.index(leader)]
        products = products + np.outer(own, own) * (len(few) - own[at]) / own[at] ** 2
    scale = np.sqrt(np.diag(products))
    rough = 0.995 * products / np.outer(scale, scale) + 0.005 * np.eye(len(bands))
    return CopulaModel(free, gaussian_vine(_cheapest_structure(sample), rough, bands))


def _is_above_two_cuts(sample: Sample) -> bool:
    cuts = sum(bool(band.selects.any()) for band in sample.bands.values())
    return cuts > 1 and sample.selection.couples_bands(sample)


def _cheapest_structure(sample: Sample) -> Structure:
    """The least measured bands go last, where their limits integrate in closed form."""
    order = list(sample.bands)
    if len(order) > 2:
        order.sort(key=lambda name: -sample.bands[name].detected.sum())
        if len(selecting := sample.selecting_bands) == 2:
            order.insert(0, order.pop(min(map(order.index, selecting))))
    return Structure(tuple(order))


def fit_gaussian(sample: Sample, free: FreeMarginals, rough: bool = False) -> tuple[CopulaFit, Likelihood]:
    """Return the Gaussian fit and its likelihood. It is the same in every structure, so it starts all others."""
    start = _gaussian_start(sample, free)
    likelihood = Likelihood(sample, start, FIRST_NODES)
    if _is_above_two_cuts(sample):
        # Galaxies above both cuts look correlated whatever the truth, and ln L can have a lesser peak there.
        index = start.vine.structure.spanning[frozenset(sample.selecting_bands)]
        vines = [start.vine.with_copula(index, Gaussian((rho,))) for rho in _SCANNED_CORRELATIONS]
        trials, pilot = [start, *(CopulaModel(free, vine) for vine in vines)], likelihood.pilot or likelihood
        start = max(trials, key=lambda model: pilot.adapted(model).total(model))
    fit = (
        _with_limiting_galaxy(rough_fit(likelihood, start), sample) if rough else fit_from(likelihood, start)
    )
    for edge, copula in fit.vine.pairs.items():
        if copula.parameters[0] in copula.bounds[0]:
            raise ConvergenceError(
                f"{sample.name}: the correlation of {edge} ran to {copula.parameters[0]:+.4f}, the edge of its "
                "range. One band follows from the others, so leave it out; or too few galaxies are detected in both."
            )
    return fit, likelihood


def fit_from(likelihood: Likelihood, start: CopulaModel, given: FreeMarginals | None = None) -> CopulaFit:
    """Find the highest maximum. `given` are the marginals as the user gave them, if they are not the start's."""
    start = replace(start, ridge=())
    fit, sample, given = fit_model(likelihood, start), likelihood.sample, given or start.free
    if not start.free.parameters:
        return fit
    for other in _other_starts(likelihood, fit, given) if fit.undetermined else ():
        with suppress(ConvergenceError):
            fit = better_of(fit, fit_model(likelihood, other))
    if _is_above_two_cuts(sample):
        fit = _among_rival_peaks(likelihood, fit, given)
    return _with_limiting_galaxy(fit, sample)


def _with_limiting_galaxy(fit: CopulaFit, sample: Sample) -> CopulaFit:
    rows = fit.model.marginal_rows
    return replace(
        fit, floor_limited_by=limiting_galaxy(fit.model.free, sample, fit.search_covariance[rows, rows])
    )


def _other_starts(likelihood: Likelihood, fit: CopulaFit, given: FreeMarginals) -> Iterator[CopulaModel]:
    """Yield starts for a fit with undetermined parameters, which may be at a lesser maximum.

    One has its loose marginals afresh. The other has the given marginals, if the copula alone does better on them.
    """
    free = fit.model.free
    if loose := {parameter.owner for parameter in free.parameters if parameter.label in fit.undetermined}:
        yield replace(fit.model, free=started_afresh(free, likelihood.sample, loose))
    if alone := attempt(lambda: rough_fit(likelihood, CopulaModel(FreeMarginals(given.marginals), fit.vine))):
        start = CopulaModel(given, alone.vine)
        if alone.log_likelihood + start.prior().value > fit.log_posterior:
            yield start


def _among_rival_peaks(likelihood: Likelihood, fit: CopulaFit, given: FreeMarginals) -> CopulaFit:
    """Profile the dependence across its range, since free marginals above two cuts can mimic quite another.

    Where a point far from the best is nearly as likely, whatever differs between them is undetermined.
    """
    edge = fit.vine.structure.spanning[frozenset(likelihood.sample.selecting_bands)]
    copula, own = fit.vine.copulas[edge], fit.vine.slices[edge]
    labels, rivals = list(fit.parameters)[own], [(fit.log_posterior, fit.model)]
    # A rival that is far behind on a part of a large sample is further behind on the whole.
    few = thinned_above_floors(likelihood.sample, _ROUGH_GALAXIES, fit.model.free)
    stages = [Likelihood(few, fit.model, FIRST_NODES)] * (2 * len(few) < len(likelihood.sample)) + [
        likelihood
    ]
    for rho in _RIVAL_CORRELATIONS:
        trial = copula.start(Gaussian((rho,)).tau, copula.rotation)
        rival = CopulaModel(given, fit.vine.with_copula(edge, trial))
        if not (_far_from(fit, rival)[own].any() or set(labels) & set(fit.undetermined)):
            continue
        held = dict(zip(labels, trial.parameters, strict=True))
        with suppress(ConvergenceError):
            for stage in stages:
                rival = rival.with_values(profile(stage, replace(fit, model=rival), held).x)
                value = stage.adapted(rival).total(rival) + rival.prior().value
                if stage is likelihood:
                    rivals.append((value, rival))
                elif value < stage.total(fit.model) + fit.model.prior().value - _RIVAL_DROP:
                    break
    if (highest := max(rivals, key=lambda rival: rival[0])[1]) is not fit.model:
        with suppress(ConvergenceError):
            fit = better_of(fit, fit_model(likelihood, highest))
    apart = [_far_from(fit, model) for value, model in rivals if value > fit.log_posterior - _RIVAL_DROP]
    return fit.with_undetermined(
        {label for label, *far in zip(fit.parameters, *apart, strict=True) if any(far)}
    )


def _far_from(fit: CopulaFit, model: CopulaModel) -> Bools:
    return np.abs(model.values - fit.model.values) > _RIVAL_SIGMAS * np.sqrt(np.diag(fit.covariance))
