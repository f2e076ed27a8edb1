"""Choosing a vine's structure and families. Every vine that is ranked is fitted by the full likelihood."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from copulf.arrays import Floats
from copulf.copulas.base import Copula
from copulf.copulas.ranks import Ranks
from copulf.copulas.structure import Edge
from copulf.copulas.vine import Conditionals, Vine, correlation_of, gaussian_vine, transposed
from copulf.errors import ConvergenceError
from copulf.fitting.copula_fits import fit_from, fit_gaussian
from copulf.fitting.early_stopping import race
from copulf.fitting.estimation import rough_fit
from copulf.fitting.likelihood import Likelihood, Nodes
from copulf.fitting.objective import Objective
from copulf.fitting.optimise import Evaluation, summarise
from copulf.fitting.result import CopulaFit
from copulf.fitting.vine_candidates import Choices, Family, is_plain
from copulf.models.copula_model import CopulaModel
from copulf.models.free_marginals import FreeMarginals
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

_SEARCH_NODES = Nodes(limits=16)
_PILOT_SIZE = 2000
# How far below the best, in penalised ln L, a family stays on an edge's shortlist.
_SEQUENTIAL_MARGIN, _SWEEP_MARGIN = 1.0, 3.0
_MAX_SWEEPS = 4

Shortlists = list[list[Copula]]
"""For each edge, the copulas worth a try."""


@dataclass(frozen=True)
class _Trial:
    vine: Vine
    free: FreeMarginals
    merit: float = -np.inf
    """ln L less the cost of the parameters."""

    @property
    def model(self) -> CopulaModel:
        return CopulaModel(self.free, self.vine)


class _Search:
    """Among the vines of one structure."""

    def __init__(self, sample: Sample, choices: Choices, start: _Trial):
        self._choices, self._cost = choices, choices.cost(len(sample))
        self._likelihood = Likelihood(sample, start.model, _SEARCH_NODES)
        self._repulsion = 0.0
        self._unfinished: dict[str, float] = {}
        self._tried: dict[tuple[Family, ...], _Trial | None] = {}
        self.best = replace(start, merit=-np.inf)

    def _fit(self, vine: Vine, margin: float = 0) -> _Trial | None:
        start = CopulaModel(self.best.free, vine)
        objective = Objective(self._likelihood, start, self._repulsion)
        cost = self._cost * len(vine.values)
        target = self.best.merit - margin + cost
        value, x = race(objective, start.values, objective.bounds, target)
        if x is None and value > target and start.free.parameters and not self._repulsion:
            # It has run a floor into a galaxy, so from here on every trial is kept from doing so.
            self._repulsion = 1.0
            self._tried.clear()
            self.settle()
            return self._fit(vine, margin)
        if x is None:
            self._unfinished[str(vine)] = value - cost
        if x is None or value < target:
            return None
        fitted = start.with_values(x)
        return _Trial(fitted.vine, fitted.free, value - cost)

    def stalled_ahead_of(self, merit: float) -> list[str]:
        """The vines that got further than this, but did not converge."""
        return [vine for vine, reached in self._unfinished.items() if reached > merit + _SEQUENTIAL_MARGIN]

    def settle(self) -> None:
        """Move the nodes to the best vine, and fit it again on them."""
        self._likelihood = self._likelihood.adapted(self.best.model)
        self.best = replace(self.best, merit=-np.inf)
        self.best = self._fit(self.best.vine) or self.best

    def _try(self, vine: Vine) -> _Trial | None:
        """Each set of families is fitted once."""
        if (key := _families(vine)) not in self._tried:
            self._tried[key] = trial = self._fit(vine, _SWEEP_MARGIN)
            if trial and trial.merit > self.best.merit:
                self.best = trial
        return self._tried[key]

    def _starts(self, index: int) -> list[Copula]:
        vine = self.best.vine
        tau = vine.copulas[index].tau
        options = self._choices.options(vine.structure, index, tau)
        return [start for family, rotation in options for start in family.starts(tau, rotation)]

    def sweep(self, shortlists: Shortlists | None = None) -> Shortlists:
        """Try other families on each edge in turn, all parameters free, and keep each one that is better."""
        kept = []
        for index in range(len(self.best.vine.copulas)):
            trials, fitted = [self.best], _family(self.best.vine.copulas[index])
            for copula in self._starts(index) if shortlists is None else shortlists[index]:
                if _family(copula) != fitted and (
                    trial := self._try(self.best.vine.with_copula(index, copula))
                ):
                    trials.append(trial)
            kept.append([t.vine.copulas[index] for t in trials if t.merit >= self.best.merit - _SWEEP_MARGIN])
        return kept

    def improve(self, shortlists: Shortlists) -> None:
        """Sweep until nothing changes."""
        for _ in range(_MAX_SWEEPS):
            before = _families(self.best.vine)
            shortlists = self.sweep(shortlists)
            if _families(self.best.vine) == before:
                break
            if not self._likelihood.is_exact:
                self.settle()

    def fit_in_sequence(
        self, points: dict[str, Ranks], first_tree: dict[frozenset[str], tuple[Edge, list[Copula]]]
    ) -> Shortlists:
        """Edge by edge, which is consistent only without limits or selection. `first_tree` is a shared cache."""
        vine, kept = self.best.vine, []
        known = Conditionals(vine, points)
        for index, edge in enumerate(vine.structure.edges):
            seen, best = first_tree.get(edge.members, (edge, []))
            if seen != edge:
                best = [replace(copula, rotation=transposed(copula.rotation)) for copula in best]
            kept.append(best or _best_pairs(self._starts(index), *known.arguments(edge), self._cost))
            if not edge.given:
                first_tree[edge.members] = edge, kept[-1]
            known.vine = vine = vine.with_copula(index, kept[-1][0])
        self.best = replace(self.best, vine=vine)
        return kept


def _best_pairs(starts: Sequence[Copula], u: Ranks, v: Ranks, cost: float) -> list[Copula]:
    @cache
    def evaluate(copula: Copula) -> Evaluation | None:
        return summarise(*copula.slopes("log_pdf", u, v)[:2])

    def objective(start: Copula, x: Floats) -> Evaluation | None:
        return evaluate(start.with_parameters(x))

    merits = {starts[0]: -np.inf}
    for start in sorted(starts, key=lambda copula: -found.value if (found := evaluate(copula)) else np.inf):
        price = cost * len(start.parameters)
        target = max(merits.values()) - _SEQUENTIAL_MARGIN + price
        value, x = race(partial(objective, start), start.parameters, start.bounds, target)
        if x is not None:
            merits[start.with_parameters(x)] = value - price
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    return [copula for copula in ranked if merits[copula] >= merits[ranked[0]] - _SEQUENTIAL_MARGIN]


def _family(copula: Copula) -> Family:
    return type(copula), copula.rotation


def _families(vine: Vine) -> tuple[Family, ...]:
    return tuple(map(_family, vine.copulas))


def _allowed_start(gaussian: Vine, choices: Choices) -> tuple[Vine, bool]:
    """The Gaussian vine with each edge moved to an allowed family, and whether any edge has a choice."""
    vine, is_open = gaussian, False
    for index, copula in enumerate(gaussian.copulas):
        options = choices.options(vine.structure, index, copula.tau)
        is_open |= len(options) > 1
        if _family(copula) not in options:
            family, rotation = options[0]
            vine = vine.with_copula(index, family.starts(copula.tau, rotation)[0])
    return vine, is_open


def _shortlisted_on_pilot(sample: Sample, choices: Choices, start: _Trial) -> tuple[_Search, Shortlists]:
    pilot = sample.thinned(_PILOT_SIZE)
    search = _Search(pilot, choices, start)
    # The first sweep judges each edge beside Gaussian neighbours, so the second also tries everything.
    for _ in range(2):
        search.settle()
        shortlists = search.sweep()
    if pilot is sample:
        return search, shortlists
    # The pilot's own marginals could put a floor above a galaxy that it did not see.
    return _Search(sample, choices, _Trial(search.best.vine, start.free)), shortlists


def _finalists(sample: Sample, free: FreeMarginals, choices: Choices) -> tuple[list[_Trial], list[str]]:
    """The best vine of each structure, and any better ones that did not converge."""
    gaussian, bands = fit_gaussian(sample, free, rough=True)[0].model, list(sample.bands)
    in_sequence = is_plain(sample) and not free.parameters
    points = gaussian.ranks({name: band.log_l for name, band in sample.bands.items()}) if in_sequence else {}
    correlation = correlation_of(gaussian.vine, bands)
    first_tree: dict[frozenset[str], tuple[Edge, list[Copula]]] = {}
    stated, searches = [], []
    for structure in choices.structures(sample, correlation):
        vine, is_open = _allowed_start(gaussian_vine(structure, correlation, bands), choices)
        start = _Trial(vine, gaussian.free)
        if not is_open:
            stated.append(start)
            continue
        log.info("%s: choosing the families of %s", sample.name, structure)
        if in_sequence:
            search = _Search(sample, choices, start)
            shortlists = search.fit_in_sequence(points, first_tree)
        else:
            search, shortlists = _shortlisted_on_pilot(sample, choices, start)
        search.settle()
        searches.append((search, shortlists))
    for search, shortlists in searches:
        if search.best.merit >= max(other.best.merit for other, _ in searches) - _SWEEP_MARGIN:
            search.improve(shortlists)
    finalists = stated + [search.best for search, _ in searches]
    merit = max(trial.merit for trial in finalists)
    return finalists, [vine for search, _ in searches for vine in search.stalled_ahead_of(merit)]


def select_vine(sample: Sample, free: FreeMarginals, choices: Choices) -> CopulaFit:
    """The best vine that the choices allow. Its `ranking` has the best of each structure."""
    finalists, stalled = _finalists(sample, free, choices)
    fits, failures = [], []
    for trial in finalists:
        try:
            likelihood = Likelihood(sample, trial.model)
            fits.append(
                rough_fit(likelihood, trial.model)
                if len(finalists) > 1
                else fit_from(likelihood, trial.model, free)
            )
        except ConvergenceError as error:
            failures.append({"description": str(trial.vine), "note": str(error)})
    if not fits:
        raise ConvergenceError(" ".join(failure["note"] for failure in failures))
    fits.sort(key=lambda fit: getattr(fit, choices.criterion))
    failures += [{"description": vine, "note": "Fitted better, but did not converge."} for vine in stalled]
    for failure in failures:
        log.warning("%s: %s is left out. %s", sample.name, *failure.values())
    if len(finalists) > 1:
        fits[0] = fit_from(Likelihood(sample, fits[0].model), fits[0].model, free)
    return replace(fits[0], ranking=(*(fit.summary() for fit in fits), *failures))
