"""Choosing a vine's structure and families, by steps that cost ever more and are spent on ever fewer vines.

1. A Gaussian vine, which is the same in every structure, gives the marginals to start from.
2. Fits made edge by edge propose a few structures, and their families (`proposals`).
3. In the best of those, the full likelihood tries every family on each edge in turn.
4. Ever larger parts of a large sample thin out the structures and families that are left (Jamieson & Talwalkar 2016).
5. The best vine is fitted in full.
"""

import logging
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.vine import Conditionals, Vine, family_label
from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError
from copulf.core.progress import progress
from copulf.fitting.estimation import FIRST_NODES
from copulf.fitting.likelihood import Likelihood, Nodes
from copulf.fitting.objective import Objective
from copulf.fitting.optimise import Evaluation
from copulf.models.copula.choices import Choices
from copulf.models.copula.floors import thinned_above_floors
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit, CopulaModel
from copulf.models.copula.proposals import proposals
from copulf.models.copula.restarts import fit_from, leading_band
from copulf.models.copula.trial_fits import MARGIN, trial_maximum
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

# Every family is tried on a part of a large sample that has about so many galaxies. Each later part is larger.
_PILOT_SIZE, _GROWTH = 1000, 8
# These nodes give ln L to about 1e-5 a galaxy, and the error is much the same for rival vines.
_PILOT_NODES, _PART_NODES = Nodes(errors=2, limits=8), Nodes(limits=8)
# A structure might still gain this, in ln L a galaxy, when every family is tried; more, if its rivals gained much.
_LIKELY_GAIN = 0.02
# On the whole sample only small changes are still to come, so a rival must be this close.
_NARROW_MARGIN = 1.0
_FINALISTS, _MOST_SWEEPS, _MATCHED_GALAXIES = 3, 4, 200


class _Contender:
    """It has the `best` model of one structure so far, and `shortlists` of the closest rivals on each edge.

    Its `merit` is its ln L, less the penalty for the vine's parameters.
    """

    def __init__(self, start: CopulaModel, shortlists: list[list[Copula]], choices: Choices):
        self.best, self.shortlists, self._choices = start, list(shortlists), choices

    def move_to(self, sample: Sample, nodes: Nodes) -> None:
        """Fit the best vine to these galaxies, with the nodes of the numerical integrals placed to suit it."""
        self._penalty, self.likelihood = (
            self._choices.penalty(len(sample)),
            Likelihood(sample, self.best, nodes),
        )
        self._tried: dict[str, tuple[Vine | None, float]] = {}
        # The nodes of measurement errors serve only near the vine that they were placed for.
        for _ in range(2 if self.likelihood.places_nodes else 1):
            self.likelihood, self.merit = self.likelihood.adapted(self.best), -inf
            self.try_vine(self.best.vine)

    def try_vine(self, vine: Vine, margin: float = 0) -> None:
        """Fit every parameter, unless the vine falls `margin` behind. Keep it if it is the best so far."""
        start, penalty = replace(self.best, vine=vine), self._penalty * len(vine.values)
        objective = Objective(self.likelihood, start)
        value, x = trial_maximum(objective, start.values, objective.bounds, self.merit + penalty, margin)
        fitted, merit = None if x is None else start.with_values(x), value - penalty
        self._tried[str(vine)] = fitted.vine if fitted else None, merit
        if fitted and merit > self.merit:
            self.best, self.merit = fitted, merit

    def sweep(self, margin: float, every_family: bool = False) -> bool:
        """Try the shortlist, or every family, on each edge in turn. Return whether any edge changed."""
        before = str(self.best)
        for index, own in enumerate(self.best.vine.copulas):
            merits = {self.best.vine.copulas[index]: self.merit}
            for rival in progress(
                self._matches(index) if every_family else self.shortlists[index], "Families"
            ):
                if family_label(rival) == family_label(own):
                    continue
                if str(vine := self.best.vine.with_copula(index, rival)) not in self._tried:
                    self.try_vine(vine, margin)
                fitted, merit = self._tried[str(vine)]
                if fitted:
                    merits[fitted.copulas[index]] = merit
            ranked = sorted(merits, key=merits.__getitem__, reverse=True)
            self.shortlists[index] = [each for each in ranked if merits[each] >= self.merit - margin]
        return str(self.best) != before

    def _matches(self, index: int) -> list[Copula]:
        """Return the member of each family whose ln c is closest to that of an edge at the galaxies, closest first.

        A survey sees only a tail, in which copulas of equal τ can differ by hundreds in ln L. Limits count at face
        value, and gaps as the median.
        """
        sample, vine = self.likelihood.sample, self.best.vine
        few, own = sample.thinned(_MATCHED_GALAXIES), vine.copulas[index]
        middles = {name: float(np.nanmedian(band.log_l)) for name, band in sample.bands.items()}
        values = {name: np.nan_to_num(band.log_l, nan=middles[name]) for name, band in few.bands.items()}
        u, v = Conditionals(vine, self.best.ranks(values, few.z)).arguments(vine.structure.edges[index])
        wanted = own.log_pdf(u, v)

        def closeness(start: Copula, x: Floats) -> Evaluation | None:
            ln_pdf, gradients, _ = start.with_parameters(x).slopes("log_pdf", u, v)
            miss = wanted - ln_pdf
            found = Evaluation(-float(miss @ miss) / 2, gradients @ miss, gradients @ gradients.T)
            return found if np.isfinite(found.value + found.scatter.sum()) else None

        matches = {}
        for start in self._choices.starts(vine.structure, index, own.tau):
            value, x = trial_maximum(partial(closeness, start), start.parameters, start.bounds, 0, inf)
            matches[start if x is None else start.with_parameters(x)] = value
        return sorted(matches, key=matches.__getitem__, reverse=True)

    def summary(self, fit: CopulaFit) -> dict[str, object]:
        """Describe the best vine as the winner's fit describes its own."""
        ln_prior = Objective(self.likelihood, self.best).ln_prior(values := self.best.values)
        ln_l = float(self.merit + self._penalty * len(self.best.vine.values) - ln_prior)
        return replace(fit, model=self.best, log_likelihood=ln_l, search_covariance=np.diag(values)).summary()


def select_vine(sample: Sample, gaussian: CopulaModel, free: FreeMarginals, choices: Choices) -> CopulaFit:
    """Fit the best vine that the choices allow. Its `ranking` has the best of each structure that lasted step 4."""
    log.info("%s: choosing the vine", sample.name)
    parts = [sample]
    while len(parts[0]) > 2 * _PILOT_SIZE:
        parts.insert(
            0, thinned_above_floors(sample, max(len(parts[0]) // _GROWTH, _PILOT_SIZE), gaussian.free)
        )
    pilot = parts[0]
    proposed = proposals(pilot, gaussian, choices, choices.penalty(len(sample)) * len(pilot) / len(sample))
    contenders = [
        _Contender(replace(gaussian, vine=each.vine), each.shortlists, choices) for each in proposed
    ]
    # Fits made edge by edge are fair if there are no selection, limits, gaps, errors or free marginals.
    is_exact = all(band.detected.all() and not band.has_errors for band in sample.bands.values())
    if not is_exact or free.parameters or leading_band(sample):
        for each in progress(contenders, "Trial vines"):
            vine, each.best = each.best.vine, choices.like(gaussian, each.best.vine.structure)
            each.move_to(pilot, _PILOT_NODES)
            each.try_vine(vine)
        _try_every_family(contenders)
        contenders = contenders if pilot is sample else _survivors(contenders)
    for part in parts[1:] or parts:
        for each in contenders:
            each.move_to(part, FIRST_NODES if part is pilot else _PART_NODES)
        for each in progress(_within(inf, contenders)[:_FINALISTS], "Vine structures"):
            for _ in range(_MOST_SWEEPS if each in _within(MARGIN, contenders) else 0):
                if not each.sweep(_NARROW_MARGIN if part is sample else MARGIN):
                    break
        contenders = _within(inf, contenders) if part is sample else _survivors(contenders)
    return _best_fit(contenders, free)


def _try_every_family(contenders: list[_Contender]) -> None:
    """Try every family on every edge of the structures that could yet win."""
    largest_gain = 0.0
    for each in _within(inf, contenders)[:_FINALISTS]:
        before, pilot = each.merit, each.likelihood.sample
        if each in _within(MARGIN + _LIKELY_GAIN * len(pilot) + 2 * largest_gain, contenders):
            if each.sweep(MARGIN, every_family=True) and not each.likelihood.is_exact:
                each.move_to(pilot, _PILOT_NODES)
            largest_gain = max(largest_gain, each.merit - before)


def _within(margin: float, contenders: list[_Contender]) -> list[_Contender]:
    """Return those whose merit is this close to the best, with the best first."""
    ranked = sorted(contenders, key=lambda each: -each.merit)
    return [each for each in ranked if each.merit >= ranked[0].merit - margin]


def _survivors(contenders: list[_Contender]) -> list[_Contender]:
    """Keep those that could be ahead on more galaxies: within two standard errors of the best (Vuong 1989)."""
    ranked = _within(inf, contenders)
    weights = 1 if ranked[0].likelihood.weights is None else ranked[0].likelihood.weights
    with np.errstate(all="ignore"):
        terms = np.array([each.likelihood.terms(each.best) * weights for each in ranked])
        errors = np.fmax((terms - terms[0]).std(axis=1) * terms.shape[1] ** 0.5, MARGIN)
    return [
        each for each, error in zip(ranked, errors, strict=True) if each.merit >= ranked[0].merit - 2 * error
    ]


def _best_fit(ranked: list[_Contender], free: FreeMarginals) -> CopulaFit:
    """Fit the best vine that converges. Its ranking also names any that were better, but could not be fitted."""
    failures = {}
    for place, contender in enumerate(ranked, 1):
        try:
            fit = fit_from(
                Likelihood(contender.likelihood.sample, contender.best, FIRST_NODES), contender.best, free
            )
        except ConvergenceError as error:
            failures[str(contender.best)] = str(error)
            continue
        for vine, note in failures.items():
            log.warning("%s: %s is left out. %s", contender.likelihood.sample.name, vine, note)
        others = [each.summary(fit) for each in ranked[place:] if each.merit > -inf]
        notes = [{"description": vine, "note": note} for vine, note in failures.items()]
        return replace(fit, ranking=(fit.summary(), *others, *notes))
    raise ConvergenceError(" ".join(failures.values()))
