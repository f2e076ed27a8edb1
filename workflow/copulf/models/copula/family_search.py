"""Choosing the families of one structure by the full likelihood: change one edge, refit, and keep what is better."""

from dataclasses import replace
from math import inf, log
from typing import Any

from copulf.copulas.vine import Vine
from copulf.core.progress import progress
from copulf.fitting.likelihood import Likelihood, Nodes
from copulf.fitting.objective import Objective
from copulf.models.copula.model import CopulaModel
from copulf.models.copula.trial_fits import closest_member, trial_maximum
from copulf.models.copula.vine_choices import Choices, Family, Shortlists, family_of
from copulf.samples.sample import Sample


class FamilySearch:
    """`best` is the best model so far, and `shortlists` are its closest rivals on each edge.

    Its `merit` is its ln L, less the penalty for the vine's parameters.
    """

    def __init__(
        self, sample: Sample, choices: Choices, start: CopulaModel, shortlists: Shortlists, nodes: Nodes
    ):
        self._choices, self._penalty = choices, choices.penalty(len(sample))
        self._likelihood = Likelihood(sample, start, nodes)
        self._tried: dict[tuple[Family, ...], tuple[Vine | None, float]] = {}
        self.unconverged: dict[str, float] = {}
        """It has the merit that each unfinished fit had reached."""
        self.best, self.merit, self.shortlists = start, -inf, list(shortlists)
        self._refit()

    def sweep(self, margin: float, every_family: bool = False) -> bool:
        """Try the shortlist, or every family, on each edge in turn. Return whether any edge changed."""
        before, sample = self.best.vine, self._likelihood.sample
        for index, own in enumerate(before.copulas):
            rivals = self.shortlists[index]
            if every_family:
                rivals = self._choices.starts(before.structure, index, own.tau)
            merits = {self.best.vine.copulas[index]: self.merit}
            for rival in progress(rivals, "Families"):
                if family_of(rival) == family_of(own):
                    continue
                vine = self.best.vine.with_copula(index, rival)
                if _families(vine) not in self._tried:
                    start = closest_member(rival, self.best, index, sample) if every_family else rival
                    self.try_vine(vine.with_copula(index, start), margin)
                fitted, merit = self._tried[_families(vine)]
                if fitted:
                    merits[fitted.copulas[index]] = merit
            self.shortlists[index] = [each for each, merit in merits.items() if merit >= self.merit - margin]
        has_changed = _families(self.best.vine) != _families(before)
        if has_changed and not self._likelihood.is_exact:
            self._refit()
        return has_changed

    def try_vine(self, vine: Vine, margin: float = 0) -> None:
        """Fit every parameter, unless the vine falls `margin` behind. Keep it if it is the best so far."""
        start, penalty = replace(self.best, vine=vine), self._penalty * len(vine.values)
        objective = Objective(self._likelihood, start)
        value, x = trial_maximum(objective, start.values, objective.bounds, self.merit - margin + penalty)
        fitted, merit = None if x is None else start.with_values(x), value - penalty
        self._tried[_families(vine)] = fitted.vine if fitted else None, merit
        if fitted is None:
            self.unconverged[str(vine)] = merit
        elif merit > self.merit:
            self.best, self.merit = fitted, merit

    def summary(self) -> dict[str, Any]:
        """Describe the best vine as `Fit.summary` would."""
        values, size = self.best.values, len(self._likelihood.sample)
        ln_prior = Objective(self._likelihood, self.best).ln_prior(values)
        ln_l = float(self.merit + self._penalty * len(self.best.vine.values) - ln_prior)
        criteria = {"aic": 2 * len(values) - 2 * ln_l, "bic": log(size) * len(values) - 2 * ln_l}
        return {"description": str(self.best), "log_likelihood": ln_l, **criteria}

    def _refit(self) -> None:
        """Move the nodes of the numerical integrals to suit the best vine, and fit it again on them."""
        # The nodes of measurement errors serve only near the vine that they were placed for.
        for _ in range(2 if self._likelihood.noisy_bands else 1):
            self._likelihood, self.merit = self._likelihood.adapted(self.best), -inf
            self.try_vine(self.best.vine)


def _families(vine: Vine) -> tuple[Family, ...]:
    return tuple(map(family_of, vine.copulas))
