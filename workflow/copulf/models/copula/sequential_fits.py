"""Fitting a vine one edge at a time, from the first tree up (Aas et al. 2009).

An edge's fit depends only on the edges beneath it, so structures that have those in common share the fit. But such
fits allow only roughly for upper limits and selection, and not at all for measurement errors. They propose vines,
and the full likelihood then judges them.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from copulf.copulas.ranks import Ranks
from copulf.copulas.structure import Edge, Structure
from copulf.copulas.vine import Vine, correlation_of
from copulf.fitting.likelihood import effective_weights
from copulf.models.copula.model import CopulaModel
from copulf.models.copula.pair_fits import FittedPair, PairFitter, swapped
from copulf.models.copula.vine_choices import Choices, Shortlists
from copulf.samples.sample import Sample

_GIBBS_ROUNDS = 20

Pairs = dict[frozenset[str], FittedPair]
"""The edges of one structure that are fitted so far, each under its members."""


class Proposal(NamedTuple):
    structure: Structure
    shortlists: Shortlists
    """The best copula of each edge comes first."""
    merit: float
    """The merit is the vine's ln L, less the penalty for its parameters."""

    @property
    def vine(self) -> Vine:
        return Vine(self.structure, tuple(shortlist[0] for shortlist in self.shortlists))


class SequentialFits:
    """The fits to one sample, on the marginals of its Gaussian fit. `PairFitter` explains `penalty` and `margin`."""

    def __init__(
        self, sample: Sample, gaussian: CopulaModel, choices: Choices, penalty: float, margin: float
    ):
        self._ranks, self._choices = completed_ranks(sample, gaussian), choices
        weights = effective_weights(sample)
        self._fitter = PairFitter(
            np.ones(len(sample)) if weights is None else weights, choices.families, penalty, margin
        )
        # Of two selecting bands, only the one that selects more galaxies is allowed for.
        self._selecting = sample.given or max(
            sample.selecting_bands, key=lambda name: sample.bands[name].selected.sum(), default=None
        )
        # Fits are kept under the identity of their arguments, which stands for all the fits beneath them.
        self._edges: dict[frozenset[Ranks], FittedPair] = {}
        # A link serves as an edge too, unless that edge's family may be stated.
        self._links = {} if choices.pairs else self._edges

    def fit(self, structure: Structure, trees: float = np.inf, among: Shortlists | None = None) -> Proposal:
        """Families are chosen in the first so many `trees`, from `among` if given. The later trees are Gaussian."""
        pairs: Pairs = {}
        for index, edge in enumerate(structure.edges):
            ranks = {band: self._conditional(pairs, band, frozenset(edge.given)) for band in edge[:2]}
            is_chosen, key = len(edge.given) < trees, frozenset(ranks.values())
            if is_chosen and key in self._edges:
                pairs[edge.members] = self._edges[key]
                continue
            ranks, selecting = self._with_selecting_band(pairs, edge, ranks, trees)
            pairs[edge.members] = gaussian = self._fitter.gaussian(ranks, selecting)
            if is_chosen:
                tau = gaussian.shortlist[0].tau
                starts = among[index] if among else self._choices.starts(structure, index, tau)
                starts = starts if edge.first == next(iter(ranks)) else swapped(starts)
                pairs[edge.members] = self._edges[key] = self._fitter.best(ranks, starts, selecting)
        shortlists = [pairs[edge.members].shortlist_with_first(edge.first) for edge in structure.edges]
        return Proposal(structure, shortlists, sum(pair.merit for pair in pairs.values()))

    def _conditional(self, pairs: Pairs, band: str, given: frozenset[str]) -> Ranks:
        return pairs[given | {band}].given_the_other(band) if given else self._ranks[band]

    def _with_selecting_band(
        self, pairs: Pairs, edge: Edge, ranks: dict[str, Ranks], trees: float
    ) -> tuple[dict[str, Ranks], Ranks | None]:
        """Return the arguments for `PairFitter`. An edge that has the selecting band among its members is unbiased."""
        if self._selecting is None or self._selecting in edge.members:
            return ranks, None
        given = frozenset(edge.given)
        # The band that says more about the selecting one goes first, which leaves the smaller shift.
        first, second = sorted(ranks, key=lambda band: -self._link(pairs, band, given, 0).merit)
        selecting = self._link(pairs, first, given, trees).given_the_other(self._selecting)
        return {first: ranks[first], second: ranks[second]}, selecting

    def _link(self, pairs: Pairs, band: str, given: frozenset[str], trees: float) -> FittedPair:
        """Fit the copula of a band and the selecting band, given these others."""
        assert self._selecting is not None
        selecting = self._ranks[self._selecting]
        if given:
            (other,) = pairs[given | {band}].ranks.keys() - {band}
            selecting = self._link(pairs, other, given - {other}, trees).given_the_other(self._selecting)
        ranks = {band: self._conditional(pairs, band, given), self._selecting: selecting}
        if len(given) >= trees:
            return self._fitter.gaussian(ranks)
        if (key := frozenset(ranks.values())) not in self._links:
            self._links[key] = self._fitter.best(ranks, self._fitter.starts(ranks))
        return self._links[key]


def completed_ranks(sample: Sample, gaussian: CopulaModel) -> Mapping[str, Ranks]:
    """Return each galaxy's ranks, with limits and gaps drawn from the Gaussian fit (Geweke 1991)."""
    with np.errstate(invalid="ignore"):
        ranks = {
            name: gaussian.marginals[name].place(band.log_l, sample.z)[0]
            for name, band in sample.bands.items()
        }
    unknown = np.array([~band.detected for band in sample.bands.values()])
    if not unknown.any():
        return ranks
    missing = np.array([np.isnan(band.log_l) for band in sample.bands.values()])
    ceilings = np.where(missing, np.inf, [each.score for each in ranks.values()])
    scores = np.where(missing, 0, ceilings)
    precision = np.linalg.inv(correlation_of(gaussian.vine, list(ranks)))
    # The seed is fixed, so that a sample always gives the same vine.
    rng = np.random.default_rng(0)
    for _ in range(_GIBBS_ROUNDS):
        for band, rows in enumerate(unknown):
            sigma = precision[band, band] ** -0.5
            mean = scores[band, rows] - sigma**2 * precision[band] @ scores[:, rows]
            ln_level = log_ndtr((ceilings[band, rows] - mean) / sigma) - rng.exponential(size=len(mean))
            scores[band, rows] = mean + sigma * ndtri_exp(ln_level)
    return {name: Ranks(score=row) for name, row in zip(ranks, scores, strict=True)}
