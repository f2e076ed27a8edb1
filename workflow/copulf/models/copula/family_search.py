"""Choosing the families of one structure by the full likelihood: change one edge, refit, and keep what is better."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.vine import Vine
from copulf.core.progress import progress
from copulf.fitting.likelihood import Likelihood, Nodes
from copulf.fitting.objective import Objective
from copulf.models.copula.model import CopulaModel
from copulf.models.copula.trial_fits import closest_member, trial_maximum
from copulf.models.copula.vine_choices import Choices, Family, Shortlists, family_of
from copulf.samples.sample import Sample

# A family stays on an edge's shortlist this far below the best in merit; less, once only small changes are to come.
SHORTLIST_MARGIN, NARROW_MARGIN = 3.0, 1.0
# A fit that was given up might yet have gained this much.
_SLACK = 1.0


@dataclass(frozen=True)
class _Trial:
    model: CopulaModel
    merit: float = -np.inf
    """The merit is ln L, less the penalty for the vine's parameters."""


class FamilySearch:
    """`best` is the best vine so far, and `shortlists` are its closest rivals on each edge."""

    def __init__(
        self, sample: Sample, choices: Choices, start: CopulaModel, shortlists: Shortlists, nodes: Nodes
    ):
        self._choices, self._penalty = choices, choices.penalty(len(sample))
        self._likelihood = Likelihood(sample, start, nodes)
        self._tried: dict[tuple[Family, ...], _Trial | None] = {}
        self._reached: dict[tuple[Family, ...], float] = {}
        self.unconverged: dict[str, float] = {}
        """It has the merit that each unfinished fit had reached."""
        self.best, self.shortlists = _Trial(start), shortlists
        self._refit()

    def try_vine(self, vine: Vine, margin: float = 0) -> _Trial | None:
        """Return its fit, or None if that is more than `margin` below the best. Each set of families is fitted once."""
        if (key := _families(vine)) not in self._tried:
            self._tried[key] = trial = self._fit(vine, margin)
            if trial and trial.merit > self.best.merit:
                self.best = trial
        return self._tried[key]

    def sweep(self, margin: float, every_family: bool = False) -> bool:
        """Try the shortlist, or every family, on each edge in turn. Return whether any edge changed."""
        before, shortlists, self.shortlists = self.best.model.vine, self.shortlists, []
        for index in range(len(before.copulas)):
            trials = [self.best, *self._rivals_of(index, None if every_family else shortlists[index], margin)]
            close = [trial for trial in trials if trial.merit >= self.best.merit - margin]
            self.shortlists.append([trial.model.vine.copulas[index] for trial in close])
        has_changed = _families(self.best.model.vine) != _families(before)
        if has_changed and not self._likelihood.is_exact:
            self._refit()
        return has_changed

    def _rivals_of(self, index: int, shortlist: list[Copula] | None, margin: float) -> Iterator[_Trial]:
        """Yield the fits with another family on this edge that come within the margin."""
        vine = self.best.model.vine
        own = vine.copulas[index]
        rivals = shortlist or self._choices.starts(vine.structure, index, own.tau)
        merits: dict[tuple[str, int], float] = {}
        # The wider families go first. Where they fall short, so would their special cases.
        for rival in progress(sorted(rivals, key=lambda rival: -len(rival.parameters)), "Families"):
            model, wider = self.best.model, [(name, rival.rotation) for name in rival.special_case_of]
            key = _families(model.vine.with_copula(index, rival))
            out_of_reach = self.best.merit - margin - self._penalty - _SLACK
            if family_of(rival) == family_of(own) or (
                wider and all(merits.get(each, np.inf) < out_of_reach for each in wider)
            ):
                continue
            is_near = shortlist or key in self._tried
            start = rival if is_near else closest_member(rival, model, index, self._likelihood.sample)
            if trial := self.try_vine(model.vine.with_copula(index, start), margin):
                yield trial
            merits[rival.family, rival.rotation] = self._reached[key]

    def _refit(self) -> None:
        """Move the nodes of the numerical integrals to suit the best vine, and fit it again on them."""
        # The nodes of measurement errors serve only near the vine that they were placed for.
        for _ in range(2 if self._likelihood.errors else 1):
            self._likelihood = self._likelihood.adapted(self.best.model)
            self.best = replace(self.best, merit=-np.inf)
            self.best = self._fit(self.best.model.vine) or self.best

    def _fit(self, vine: Vine, margin: float = 0) -> _Trial | None:
        """Fit every parameter. Return None unless the fit converges, to within `margin` of the best."""
        start = replace(self.best.model, vine=vine)
        objective = Objective(self._likelihood, start)
        penalty = self._penalty * len(vine.values)
        to_beat = self.best.merit - margin + penalty
        value, x = trial_maximum(objective, start.values, objective.bounds, to_beat)
        self._reached[_families(vine)] = value - penalty
        if x is None:
            self.unconverged[str(vine)] = value - penalty
        return None if x is None or value < to_beat else _Trial(start.with_values(x), value - penalty)


def _families(vine: Vine) -> tuple[Family, ...]:
    return tuple(map(family_of, vine.copulas))
