"""Making a copula or vine fit, after deciding what the user left open: the floor, and whether the marginals evolve."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from copulf.copulas.structure import Structure
from copulf.core.errors import ConvergenceError, InputError, attempt
from copulf.fitting.estimation import rough_fit
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.requirements import can_show_evolution, is_demanded, require_enough_galaxies
from copulf.marginals.literature import MarginalsSetting
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit
from copulf.models.copula.ranking import Ranking, rank_families
from copulf.models.copula.restarts import fit_family, fit_gaussian
from copulf.models.copula.starting_values import prepare
from copulf.models.copula.vine_choices import Choices, Family
from copulf.models.copula.vine_search import select_vine
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

USUAL_N0 = 0.1
_RAISED_N0 = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4)
# A higher floor density matters if it gains so much in ln L, and moves a marginal by so many standard errors.
_GAIN, _SIGMAS = 2.0, 0.5


@dataclass(frozen=True)
class CopulaFitter:
    """A fit that is ready to be made. Whatever would refuse it has been raised."""

    sample: Sample
    """This is the sample as the likelihood sees it."""
    free: FreeMarginals
    choices: Choices
    """Two bands have one stated edge."""
    prepared: Callable[..., tuple[Sample, FreeMarginals]] = field(compare=False)
    """It prepares the same sample and marginals again, with another `n0` or `evolve`."""
    is_n0_stated: bool
    tries_evolution: bool
    """It is true if the data are to decide whether the fitted marginals evolve."""

    def __post_init__(self) -> None:
        self.choices.check(self.sample)
        fewest = sum(min(len(family.parameter_names) for family, _ in edge) for edge in self._options)
        require_enough_galaxies(self.sample, fewest + len(self.free.parameters))

    @classmethod
    def of(
        cls,
        sample: Sample,
        marginals: MarginalsSetting,
        n0: float | None,
        joint: bool,
        choices: Choices,
        **options: Any,
    ) -> "CopulaFitter":
        """Take the arguments of `fit_blf`."""
        n0, is_stated, evolve = USUAL_N0 if n0 is None else n0, n0 is not None, options.pop("evolve", None)
        sample, free = prepare(sample, marginals, n0, joint, evolve=bool(evolve), **options)
        prepared = partial(prepare, sample, marginals, n0=n0, joint=joint, evolve=bool(evolve), **options)
        tries_evolution = evolve is None and bool(free.parameters) and can_show_evolution(sample)
        return cls(sample, free, choices, prepared, is_stated, tries_evolution)

    @property
    def _options(self) -> list[list[Family]]:
        """Each edge may have one of these families."""
        structure = Structure(tuple(self.choices.order or self.sample.bands), self.choices.kind or "C")
        return [self.choices.options(structure, index, 0.5) for index in range(len(structure.edges))]

    def with_vine(self, shape: Mapping[str, Any]) -> "CopulaFitter":
        """`shape` takes the place of the order, kind, pairs and families."""
        return replace(self, choices=Choices(**shape, criterion=self.choices.criterion))

    def fit(self) -> CopulaFit:
        settled, pinned = self._settled
        if len(self.sample.bands) > 2:
            return _with_pinned(select_vine(settled.sample, settled.free, settled.choices), pinned)
        (((family, rotation),),) = self._options
        gaussian, likelihood = settled._gaussian
        return _with_pinned(fit_family(likelihood, gaussian, family, rotation, settled.free), pinned)

    def gaussian_fit(self) -> CopulaFit:
        settled, pinned = self._settled
        return _with_pinned(settled._gaussian[0], pinned)

    def ranking(self, families: Sequence[str] | None) -> Ranking:
        """Rank these families for a sample of two bands."""
        settled, pinned = self._settled
        ranking = rank_families(*settled._gaussian, settled.free, families)
        return replace(ranking, fits=[_with_pinned(fit, pinned) for fit in ranking.fits])

    @cached_property
    def _gaussian(self) -> tuple[CopulaFit, Likelihood]:
        return fit_gaussian(self.sample, self.free)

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
        here, first = (
            self,
            attempt(lambda: self._gaussian[0], () if self.is_n0_stated else (ConvergenceError,)),
        )
        if first and not _meets_a_floor(first, self.sample):
            return self, set()
        n0 = next(iter(self.free.marginals.values())).n0
        for raised in (each for each in _RAISED_N0 if each > 2 * n0):
            try:
                higher = replace(self, free=self.prepared(n0=raised)[1])
                is_fitted = first or here is not self
                moved = (
                    _moved_bands(here._gaussian[0], higher._gaussian[0])
                    if is_fitted
                    else self.free.fitted_bands
                )
            except (ConvergenceError, InputError):
                break
            if not moved or self.is_n0_stated:
                return here, moved
            log.info(
                "%s: the floor shapes %s, so n0 is raised to %g.",
                self.sample.name,
                " and ".join(moved),
                raised,
            )
            here = higher
        return here, set()


def _meets_a_floor(fit: CopulaFit, sample: Sample) -> bool:
    """Tell whether a fitted function ends at the faintest galaxy, or where fainter ones would have been selected."""
    bands, marginals = sample.bands, fit.model.marginals
    return fit.floor_limited_by is not None or any(
        (marginals[name].ln_survival(bands[name].cut, sample.z) == 0).any()
        for name in fit.model.free.fitted_bands
    )


def _moved_bands(fit: CopulaFit, higher: CopulaFit) -> set[str]:
    if higher.log_posterior < fit.log_posterior + _GAIN:
        return set()
    sigmas = np.minimum(np.sqrt(np.diag(fit.covariance)), np.sqrt(np.diag(higher.covariance)))
    moved = np.abs(higher.model.values - fit.model.values) > _SIGMAS * sigmas
    return {each.owner for each, far in zip(fit.model.parameters, moved, strict=True) if far} & set(
        fit.model.bands
    )


def _with_pinned(fit: CopulaFit, bands: set[str]) -> CopulaFit:
    pinned = tuple(parameter.label for parameter in fit.model.free.parameters if parameter.owner in bands)
    return replace(fit.with_undetermined(set(pinned)), pinned=pinned) if pinned else fit
