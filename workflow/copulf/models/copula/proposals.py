"""Proposing vines by fits that are made one edge at a time, from the first tree up (Aas et al. 2009).

An edge's fit depends only on the edges beneath it, so structures that have those in common share the fit. But such
fits allow only roughly for upper limits and selection, and not at all for measurement errors. They propose vines, and
the full likelihood then judges them.
"""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from copulf.copulas.base import Copula
from copulf.copulas.families import candidates
from copulf.copulas.gaussian import Gaussian
from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import KINDS, Structure, Vine, correlation_of
from copulf.core.arrays import Floats
from copulf.fitting.likelihood import effective_weights
from copulf.fitting.optimise import Evaluation, summarise
from copulf.models.copula.choices import Choices
from copulf.models.copula.model import CopulaModel
from copulf.models.copula.restarts import leading_band
from copulf.models.copula.trial_fits import MARGIN, trial_maximum
from copulf.samples.sample import Sample

_GIBBS_ROUNDS = 20
# So many vines of each kind are grown by one more band, and so many whole ones are proposed.
_BEAM, _PROPOSALS = 12, 6
_CORRELATIONS = np.tanh(np.linspace(-3.5, 3.5, 701))


class Proposal(NamedTuple):
    structure: Structure
    shortlists: list[list[Copula]]
    """The best copula of each edge comes first."""
    merit: float
    """The merit is the vine's ln L, less the penalty for its parameters."""

    @property
    def vine(self) -> Vine:
        return Vine(self.structure, tuple(shortlist[0] for shortlist in self.shortlists))


def proposals(sample: Sample, gaussian: CopulaModel, choices: Choices, penalty: float) -> list[Proposal]:
    """Return the few vines that are worth a fit by the full likelihood. A parameter must gain `penalty` in ln L.

    The structures grow by one band at a time, and only the best go on: a beam search. Those of different bands are
    compared by how far each beats the Gaussian vine of its own bands. That tries all 24 structures of four bands.
    """
    ranks, bands = completed_ranks(sample, gaussian), gaussian.bands
    fit = cache(_SequentialFits(sample, ranks, choices, penalty).fit)
    if choices.order is not None:
        return [fit(choices.structure(bands))]
    fit_gaussian = _SequentialFits(sample, ranks, Choices(families=["gaussian"]), penalty).fit

    def shortfall(structure: Structure) -> float:
        return fit_gaussian(Structure(tuple(sorted(structure.order)))).merit - fit(structure).merit

    whole: list[Proposal] = []
    # Of three bands, each D-vine is also a C-vine.
    for kind in choices.kind or (KINDS if len(bands) > 3 else "C"):
        beam = [Structure((band,), kind) for band in bands]
        for _ in bands[1:]:
            beam = sorted(beam, key=shortfall)[:_BEAM] if len(beam) > _BEAM else beam
            beam = list(dict.fromkeys(longer for each in beam for longer in _grown(each, sample)))
        whole += map(fit, beam)
    return sorted(whole, key=lambda each: -each.merit)[:_PROPOSALS]


def _grown(structure: Structure, sample: Sample) -> Iterator[Structure]:
    """Yield each structure that has one more band, and whose first tree can still join the selecting bands."""
    bands, selecting, kind = list(sample.bands), sample.selecting_bands, structure.kind
    for order in _twins(structure.order, kind):
        for band in (band for band in bands if band not in order):
            twins = _twins((*order, band), kind)
            to_come = [each for each in selecting if each not in twins[0]]
            if any(Structure((*twin, *to_come), kind).joins(selecting) for twin in twins):
                yield Structure(min(twins, key=lambda twin: list(map(bands.index, twin))), kind)


def _twins(order: tuple[str, ...], kind: str) -> list[tuple[str, ...]]:
    """A D-vine is the same backwards, and a C-vine with its last two bands exchanged."""
    return [order, order[::-1] if kind == "D" else order[:-2] + order[-2:][::-1]]


class _Pair(NamedTuple):
    shortlist: list[Copula]
    merit: float


class _SequentialFits:
    """To fit the copula of ranks u and v is to fit the distribution of v given u.

    Selection on a third band shifts that distribution. So that band's rank given u is joined to the rank of v given u
    by a second copula, the shift, which is fitted along with the pair. It is no part of the vine.
    """

    def __init__(self, sample: Sample, ranks: Mapping[str, Ranks], choices: Choices, penalty: float):
        self._ranks, self._choices, self._penalty = ranks, choices, penalty
        self._weights = np.ones(len(sample)) if (weights := effective_weights(sample)) is None else weights
        self._selecting = leading_band(sample)
        # Results are kept under the identity of their arguments, which stands for all the fits beneath them.
        self._edges: dict[tuple[Ranks, Ranks], _Pair] = {}
        self._linked = cache(lambda u, v: self._fit_freely(u, v).hfunc1(u, v))
        self._second_given_first = cache(lambda u, v: self._edges[u, v].shortlist[0].hfunc1(u, v))

    def fit(self, structure: Structure) -> Proposal:
        @cache
        def rank(band: str, given: frozenset[str]) -> Ranks:
            if not given:
                return self._ranks[band]
            (other,) = structure.edges[structure.spanning[given | {band}]].pair - {band}
            return self._second_given_first(rank(other, given - {other}), rank(band, given - {other}))

        def rank_of_selecting(band: str, given: frozenset[str]) -> Ranks:
            """The vine may have no edges that give this rank, so other copulas are fitted for it."""
            if not given:
                return self._ranks[band]
            last = next(each for each in sorted(given) if structure.joins(given - {each}))
            return self._linked(rank(last, given - {last}), rank_of_selecting(band, given - {last}))

        pairs = []
        for index, edge in enumerate(structure.edges):
            u, v = (rank(band, frozenset(edge.given)) for band in edge[:2])
            if (u, v) not in self._edges:
                starts = self._choices.starts(structure, index, self._gaussian(u, v).tau)
                if self._selecting is None or self._selecting in edge.members:
                    pair = self._fit_pair(u, v, starts)
                else:
                    selecting = rank_of_selecting(self._selecting, frozenset(edge.given))
                    pair = self._fit_selected(u, v, starts, selecting)
                self._edges[u, v], self._edges[v, u] = pair, _Pair(_swapped(pair.shortlist), pair.merit)
            pairs.append(self._edges[u, v])
        return Proposal(structure, [pair.shortlist for pair in pairs], sum(pair.merit for pair in pairs))

    def _gaussian(self, u: Ranks, v: Ranks) -> Gaussian:
        """Fit a Gaussian copula. Its ln L needs only three sums, so every ρ can be tried."""
        weights, rho = self._weights, _CORRELATIONS
        squares, products = weights @ (u.score**2 + v.score**2), weights @ (u.score * v.score)
        deviance = weights.sum() * np.log1p(-(rho**2)) + rho * (rho * squares - 2 * products) / (1 - rho**2)
        return Gaussian((rho[deviance.argmin()],))

    def _fit_freely(self, u: Ranks, v: Ranks) -> Copula:
        return self._fit_pair(u, v, candidates(self._choices.families, self._gaussian(u, v).tau)).shortlist[0]

    def _fit_selected(self, u: Ranks, v: Ranks, starts: list[Copula], selecting: Ranks) -> _Pair:
        """Fit an edge that lacks the selecting band, whose rank given the edge's other members is `selecting`."""
        # The band that says more about the selecting one goes first, which leaves the smaller shift.
        if abs(self._gaussian(v, selecting).rho) > abs(self._gaussian(u, selecting).rho):
            shortlist, merit = self._fit_selected(v, u, _swapped(starts), selecting)
            return _Pair(_swapped(shortlist), merit)
        selecting = self._linked(u, selecting)
        shift: Copula = self._gaussian(self._gaussian(u, v).hfunc1(u, v), selecting)
        best = self._fit_pair(u, v, starts, (shift, selecting)).shortlist[0]
        # A shift of the wrong family would leave its mark on the pair, so choose that too, and fit again.
        shift = self._fit_freely(best.hfunc1(u, v), selecting)
        shortlist = self._fit_pair(u, v, starts, (shift, selecting)).shortlist
        ln_l = float(self._weights @ shortlist[0].log_pdf(u, v))
        return _Pair(shortlist, ln_l - self._penalty * len(shortlist[0].parameters))

    def _fit_pair(
        self, u: Ranks, v: Ranks, starts: list[Copula], shift: tuple[Copula, Ranks] | None = None
    ) -> _Pair:
        """Fit the family of each start, and keep those that come within the margin of the best."""
        of_shift, shift_bounds = (shift[0].parameters, shift[0].bounds) if shift else ((), ())

        @cache
        def evaluate(copula: Copula, *of_shift: float) -> Evaluation | None:
            with np.errstate(all="ignore"):
                terms, gradients, _ = (pair := copula.at(u, v)).density()
                if shift:
                    h, own = pair.hfunc(given_u=True), shift[0].with_parameters(of_shift)
                    ln_pdf, by_own, by_score = own.slopes("log_pdf", h.ranks, shift[1], by_score=True)
                    assert by_score is not None
                    by_pair = gradients + by_score[0] * h.by_parameter
                    terms, gradients = terms + ln_pdf, np.vstack([by_pair, by_own])
                return summarise(terms, gradients, self._weights)

        def objective(start: Copula, x: Floats) -> Evaluation | None:
            count = len(start.parameters)
            return evaluate(start.with_parameters(x[:count]), *x[count:])

        merits = {starts[0]: -np.inf}
        # The likeliest go first, so that the others can be given up early.
        first = {start: evaluate(start, *of_shift) for start in starts}
        for start in sorted(starts, key=lambda each: -at.value if (at := first[each]) else np.inf):
            count, bounds = len(start.parameters), start.bounds + shift_bounds
            to_beat = max(merits.values()) + self._penalty * count
            value, x = trial_maximum(partial(objective, start), start.parameters + of_shift, bounds, to_beat)
            if x is not None:
                merits[start.with_parameters(x[:count])] = value - self._penalty * count
        ranked = sorted(merits, key=merits.__getitem__, reverse=True)
        best = merits[ranked[0]]
        return _Pair([copula for copula in ranked if merits[copula] >= best - MARGIN], best)


def _swapped(copulas: list[Copula]) -> list[Copula]:
    """Return the same copulas, for arguments in the other order."""
    return [copula.transposed for copula in copulas]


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
