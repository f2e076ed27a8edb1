"""Making a copula or vine fit, after deciding what the user left open: the floor, and whether the marginals evolve."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from copulf.copulas.families import candidates
from copulf.core.errors import ConvergenceError, InputError, attempt
from copulf.core.progress import progress
from copulf.fitting.estimation import FIRST_NODES, rough_fit
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.outliers import fit_both_ways
from copulf.fitting.requirements import can_show_evolution, is_demanded, require_enough_galaxies
from copulf.marginals.literature import MarginalsSetting
from copulf.models.copula.anchors import with_anchor_error
from copulf.models.copula.choices import Choices
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit
from copulf.models.copula.preparation import prepare
from copulf.models.copula.ranking import Ranking
from copulf.models.copula.restarts import fit_from, fit_gaussian
from copulf.models.copula.vine_search import select_vine
from copulf.models.smooth.outliers import marked
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

Settings = Mapping[str, Any]

KINDS = ("fixed", "joint")
"""A fit has the marginals as they are given, or has them free."""

_USUAL_N0, _RAISED_N0 = 0.1, (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4)
# A higher floor density matters if it gains so much in ln L, and moves a marginal by so many standard errors.
_GAIN, _SIGMAS = 2.0, 0.5


@dataclass(frozen=True)
class CopulaFitter:
    """This is a fit that is ready to be made. Whatever would refuse it has been raised."""

    sample: Sample
    """This is the sample as the likelihood sees it."""
    free: FreeMarginals
    choices: Choices
    prepared: Callable[..., tuple[Sample, FreeMarginals]] = field(compare=False)
    """It prepares the same sample and marginals again, with another `n0` or `evolve`."""
    is_n0_stated: bool
    tries_evolution: bool
    """It is true if the data are to decide whether the fitted marginals evolve."""

    def __post_init__(self) -> None:
        fewest = sum(min(len(each.parameters) for each in edge) for edge in self.choices.options(self.sample))
        require_enough_galaxies(self.sample, fewest + len(self.free.parameters))

    def with_vine(self, shape: Mapping[str, Any]) -> "CopulaFitter":
        """`shape` takes the place of the order, kind, pairs and families."""
        return replace(self, choices=Choices(**shape, criterion=self.choices.criterion))

    def fit(self) -> CopulaFit:
        return self._finished(self._settled[0]._chosen(self.choices))

    def gaussian_fit(self) -> CopulaFit:
        settled = self._settled[0]
        fit, _ = settled._gaussian if len(self.sample.bands) == 2 else fit_gaussian(self.sample, settled.free)
        return self._finished(fit)

    def ranking(self, families: Sequence[str] | None) -> Ranking:
        """Rank these families for a sample of two bands."""
        settled, fits, failures = self._settled[0], [], {}
        for start in progress(candidates(families, settled._gaussian[0].tau), "Families"):
            try:
                fit = settled._chosen(Choices.of_pair(self.sample, start.family, start.rotation))
                fits.append(self._finished(fit))
            except ConvergenceError as error:
                failures[start.family, start.rotation] = str(error)
        if not fits:
            raise ConvergenceError("No family could be fitted. " + " ".join(failures.values()))
        return Ranking(sorted(fits, key=lambda fit: fit.aic), failures)

    def _chosen(self, choices: Choices) -> CopulaFit:
        """Fit the copula or vine that the choices state, or the best that they allow. Each starts from the Gaussian."""
        sample, bands = self.sample, list(self.sample.bands)
        gaussian, likelihood = self._gaussian
        if len(bands) == 2:
            start = choices.like(gaussian.model, gaussian.vine.structure)
            return gaussian if start.family == "gaussian" else fit_from(likelihood, start, self.free)
        if not choices.order or any(len(edge) > 1 for edge in choices.options(sample)):
            return select_vine(sample, gaussian.model, self.free, choices)
        start = choices.like(gaussian.model, choices.structure(bands))
        fit = fit_from(Likelihood(sample, start, FIRST_NODES), start, self.free)
        return replace(fit, ranking=(fit.summary(),))

    def _finished(self, fit: CopulaFit) -> CopulaFit:
        """Name the parameters that a stated floor sets, and give the densities the error of their anchor."""
        pinned = tuple(each.label for each in fit.model.free.parameters if each.owner in self._settled[1])
        fit = replace(fit.with_undetermined(set(pinned)), pinned=pinned) if pinned else fit
        return with_anchor_error(fit, self.sample)

    @cached_property
    def _gaussian(self) -> tuple[CopulaFit, Likelihood]:
        """Of a vine this is only a start, and so is rough. It needs the errors only to settle free marginals."""
        is_vine = len(self.sample.bands) > 2
        sample = self.sample.without_errors() if is_vine and not self.free.parameters else self.sample
        return fit_gaussian(sample, self.free, rough=is_vine)

    @cached_property
    def _settled(self) -> tuple["CopulaFitter", set[str]]:
        """Decide on evolution and the floor by Gaussian fits, and name the bands that a stated floor shapes."""
        if not self.free.parameters:
            return self, set()
        evolving = attempt(self._evolving_if_demanded) if self.tries_evolution else None
        return (evolving or self)._above_the_floor()

    def _evolving_if_demanded(self) -> "CopulaFitter | None":
        """Let the marginals that are being fitted evolve, if the data demand it."""
        (still, likelihood), bands = self._gaussian, self.free.fitted_bands
        start = replace(still.model, free=still.model.free.evolving(bands, float(np.median(self.sample.z))))
        if not is_demanded(rough_fit(likelihood, start).log_posterior - still.log_posterior, len(bands)):
            return None
        log.info("%s: the data demand that the marginals evolve, so each fitted L* does.", self.sample.name)
        prepared = partial(self.prepared, evolve=bands)
        return replace(self, free=prepared()[1], prepared=prepared)

    def _above_the_floor(self) -> tuple["CopulaFitter", set[str]]:
        """Raise n0 until it shapes no fitted marginal. If it is stated, name the bands that it shapes instead."""
        here, fit = self, attempt(lambda: self._gaussian[0], () if self.is_n0_stated else (ConvergenceError,))
        if fit and not _meets_a_floor(fit, self.sample):
            return self, set()
        for n0 in (each for each in _RAISED_N0 if each > 2 * self.free.n0):
            try:
                free = self.prepared(n0=n0)[1]
                higher = replace(self, free=free.with_values(fit.model.free.values) if fit else free)
                moved = _moved_bands(fit, higher._gaussian[0]) if fit else self.free.fitted_bands
                if not moved or self.is_n0_stated:
                    return here, moved
                log.info(
                    "%s: the floor shapes %s, so n0 is raised to %g.",
                    self.sample.name,
                    " and ".join(moved),
                    n0,
                )
                here, fit = higher, higher._gaussian[0]
            except (ConvergenceError, InputError):
                break
        return here, set()


def _meets_a_floor(fit: CopulaFit, sample: Sample) -> bool:
    """Tell whether a fitted function ends at the faintest galaxy, or where fainter ones would have been selected."""
    free = fit.model.free
    at_cuts = (
        free.marginals[name].ln_survival(sample.bands[name].cut, sample.z) for name in free.fitted_bands
    )
    return fit.floor_limited_by is not None or any((ln_s == 0).any() for ln_s in at_cuts)


def _moved_bands(fit: CopulaFit, higher: CopulaFit) -> set[str]:
    if higher.log_posterior < fit.log_posterior + _GAIN:
        return set()
    sigmas = np.sqrt(np.minimum(fit.covariance.diagonal(), higher.covariance.diagonal()))
    moved = np.flatnonzero(np.abs(higher.model.values - fit.model.values) > _SIGMAS * sigmas)
    return {fit.model.parameters[at].owner for at in moved} & set(fit.model.bands)


def planner(
    marginals: MarginalsSetting, n0: float | None, choices: Choices, **options: Any
) -> Callable[[Sample], CopulaFitter]:
    """Take the arguments of `fit_blf`, and return the function that prepares such a fit of any sample."""
    evolve = options.get("evolve")
    options |= {"n0": _USUAL_N0 if n0 is None else n0, "evolve": bool(evolve)}

    def plan(given: Sample) -> CopulaFitter:
        sample, free = prepare(given, marginals, **options)
        tries_evolution = evolve is None and bool(free.parameters) and can_show_evolution(sample)
        again = partial(prepare, sample, marginals, **options)
        return CopulaFitter(sample, free, choices, again, n0 is not None, tries_evolution)

    return plan


def plan_of(sample: Sample, settings: Settings, kind: str = "fixed") -> CopulaFitter:
    """Prepare the fit that a sample's settings ask for, without any outliers that it is marked with."""
    joint = settings["joint"] if kind == "joint" else {}
    options = {key: joint[key] for key in ("hold", "priors", "evolve", "anchor") if key in joint}
    options |= {key: settings[key] for key in ("given", "ignore_errors") if key in settings}
    if len(sample.bands) == 2:
        choices = Choices.of_pair(sample, joint.get("family", "gaussian"), joint.get("rotation", 0))
    else:
        keys = ("order", "kind", "pairs", "families", "criterion")
        choices = Choices(**{key: value for key, value in settings["vine"].items() if key in keys})
    plan = planner(settings["marginals"], settings.get("n0"), choices, joint=kind == "joint", **options)
    return plan(sample.without_outliers())


def configured_fit(sample: Sample, settings: Settings, kind: str = "fixed") -> CopulaFit:
    """Make the fit as it is saved: with its outliers named, and the result if they are kept."""
    return fit_both_ways(lambda part: plan_of(part, settings, kind).fit(), marked(sample))


def frees_more(sample: Sample, settings: Settings) -> bool:
    """Tell whether the joint fit frees more than the first. It does not if each marginal is a bare form."""
    fixed, joint = (attempt(partial(plan_of, sample, settings, kind), (InputError,)) for kind in KINDS)
    return not (
        fixed and joint and (fixed.free, fixed.tries_evolution) == (joint.free, joint.tries_evolution)
    )
