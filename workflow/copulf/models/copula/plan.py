"""A copula or vine fit that is ready to be made, and the floor at which to make it."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from copulf.copulas.structure import Structure
from copulf.core.errors import ConvergenceError, InputError
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.requirements import require_enough_galaxies
from copulf.marginals.literature import MarginalsSetting
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit
from copulf.models.copula.ranking import Ranking, rank_families
from copulf.models.copula.restarts import fit_family, fit_gaussian
from copulf.models.copula.starting_values import prepare
from copulf.models.copula.vine_candidates import Choices, Family
from copulf.models.copula.vine_search import select_vine
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

USUAL_N0 = 0.1
_RAISED_N0 = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1e3, 3e3, 1e4)
# A higher floor density matters if it gains so much in ln L, and moves a marginal by so many standard errors.
_GAIN, _SIGMAS = 2.0, 0.5


@dataclass(frozen=True)
class Plan:
    """Whatever would refuse the fit has been raised."""

    sample: Sample
    """As the likelihood sees it."""
    free: FreeMarginals
    choices: Choices
    """Of two bands, one stated edge."""
    prepared_at: Callable[[float], tuple[Sample, FreeMarginals]] = field(compare=False)
    """The same sample and marginals at any n0."""
    is_n0_stated: bool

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
    ) -> "Plan":
        """The arguments are those of `fit_blf`."""
        sample, free = prepare(sample, marginals, USUAL_N0 if n0 is None else n0, joint, **options)
        return cls(
            sample, free, choices, partial(prepare, sample, marginals, joint=joint, **options), n0 is not None
        )

    @property
    def _options(self) -> list[list[Family]]:
        """The families that each edge may have."""
        structure = Structure(tuple(self.choices.order or self.sample.bands), self.choices.kind or "C")
        return [self.choices.options(structure, index, 0.5) for index in range(len(structure.edges))]

    def with_vine(self, shape: Mapping[str, Any]) -> "Plan":
        """`shape` takes the place of the order, kind, pairs and families."""
        return replace(self, choices=Choices(**shape, criterion=self.choices.criterion))

    def fit(self) -> CopulaFit:
        if len(self.sample.bands) > 2 and not self.free.parameters:
            return select_vine(self.sample, self.free, self.choices)
        plan, pinned = self._above_the_floor
        if len(self.sample.bands) > 2:
            return _with_pinned(select_vine(plan.sample, plan.free, plan.choices), pinned)
        (((family, rotation),),) = self._options
        gaussian, likelihood = plan._gaussian
        return _with_pinned(fit_family(likelihood, gaussian, family, rotation, plan.free), pinned)

    def gaussian_fit(self) -> CopulaFit:
        plan, pinned = self._above_the_floor
        return _with_pinned(plan._gaussian[0], pinned)

    def ranking(self, families: Sequence[str] | None) -> Ranking:
        """Of two bands."""
        plan, pinned = self._above_the_floor
        ranking = rank_families(*plan._gaussian, plan.free, families)
        return replace(ranking, fits=[_with_pinned(fit, pinned) for fit in ranking.fits])

    @cached_property
    def _gaussian(self) -> tuple[CopulaFit, Likelihood]:
        return fit_gaussian(self.sample, self.free)

    @cached_property
    def _above_the_floor(self) -> tuple["Plan", set[str]]:
        """The plan at an n0 that does not shape its fitted marginals; or, at a stated one, the bands that it shapes."""
        plan, n0 = self, next(iter(self.free.marginals.values())).n0
        for raised in (each for each in _RAISED_N0 if each > 2 * n0 and self.free.parameters):
            try:
                fit: CopulaFit | None = plan._gaussian[0]
            except ConvergenceError:
                if self.is_n0_stated or plan is not self:
                    raise
                fit = None
            if fit and plan is self and not _meets_a_floor(fit, self.sample):
                break
            try:
                higher = replace(self, free=self.prepared_at(raised)[1])
                moved = _moved_bands(fit, higher._gaussian[0]) if fit else self.free.fitted_bands
            except (ConvergenceError, InputError):
                break
            if not moved or self.is_n0_stated:
                return plan, moved
            log.info(
                "%s: the floor shapes %s, so n0 is raised to %g.",
                self.sample.name,
                " and ".join(moved),
                raised,
            )
            plan = higher
        return plan, set()


def _meets_a_floor(fit: CopulaFit, sample: Sample) -> bool:
    """Whether a fitted function ends at the faintest galaxy, or where fainter ones would have been selected."""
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
