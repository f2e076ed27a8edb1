"""Narrowing the C- and D-vine structures down to a few, by fits made edge by edge.

The search starts with the strongest correlations in the first tree, as Dissmann et al. (2013) advise. It then tries
the neighbours of the best order, then those of the best whose neighbours are untried, and so on. That reaches all 24
structures of four bands and all 120 of five, and the likeliest 250 of more.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations, permutations

import numpy as np

from copulf.copulas.structure import KINDS, Edge, Structure
from copulf.copulas.vine import correlation_of, partial_correlation
from copulf.models.copula.model import CopulaModel
from copulf.models.copula.sequential_fits import SequentialFits
from copulf.models.copula.vine_choices import Choices
from copulf.samples.sample import Sample

FEWEST_FINALISTS = 3
_MOST_FINALISTS = 6
_MOST_STRUCTURES = 250
_MOST_GALAXIES = 1000
# One tree says too little: a pair of bands can be far from Gaussian through a third.
_FIRST_TREES = 2
# So many structures go on from those trees to each of the next two. Half as many go on to each later one.
_MOST_CONTINUED = 20
# A structure may be this far behind the best, in ln L a galaxy: with trees still to come, and at the end.
_EARLY_MARGIN, _FINAL_MARGIN = 0.05, 0.02


def promising_structures(sample: Sample, gaussian: CopulaModel, choices: Choices) -> list[Structure]:
    """Return the few structures that are worth a fit by the full likelihood."""
    bands, few = list(sample.bands), sample.thinned(_MOST_GALAXIES)
    if choices.order is not None:
        return [Structure(tuple(choices.order), choices.kind or "C")]

    def allowed(orders: Iterable[Sequence[str]], kind: str) -> list[Structure]:
        distinct = dict.fromkeys(_standard(tuple(order), kind, bands) for order in orders)
        return [each for each in distinct if each.joins(sample.selecting_bands)]

    if len(bands) == 3:
        # Each D-vine is also a C-vine here.
        return allowed((np.roll(bands, -turn).tolist() for turn in range(3)), choices.kind or "C")
    fits = SequentialFits(few, gaussian, choices, choices.penalty(len(sample)) * len(few) / len(sample), 0)
    untried = [
        each
        for kind in choices.kind or KINDS
        for each in allowed(_greedy_orders(gaussian, kind, sample.selecting_bands), kind)
    ]
    merits: dict[Structure, float] = {}
    explored: set[Structure] = set()
    while len(merits) < _MOST_STRUCTURES:
        new = [each for each in untried if each not in merits]
        merits |= {each: fits.fit(each, _FIRST_TREES).merit for each in new[: _MOST_STRUCTURES - len(merits)]}
        if not (unexplored := [each for each in merits if each not in explored]):
            break
        explored.add(best := max(unexplored, key=merits.__getitem__))
        untried = allowed(_one_move_from(best.order), best.kind)
    for trees in range(_FIRST_TREES + 1, len(bands)):
        leaders = _leaders(
            merits, _MOST_CONTINUED // 2 ** max(trees - _FIRST_TREES - 2, 0), _EARLY_MARGIN * len(few)
        )
        merits = {each: fits.fit(each, trees).merit for each in leaders}
    return _leaders(merits, _MOST_FINALISTS, _FINAL_MARGIN * len(few))


def _leaders(merits: dict[Structure, float], most: int, margin: float) -> list[Structure]:
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    close = [each for each in ranked[FEWEST_FINALISTS:most] if merits[each] > merits[ranked[0]] - margin]
    return ranked[:FEWEST_FINALISTS] + close


def _standard(order: tuple[str, ...], kind: str, bands: Sequence[str]) -> Structure:
    """A D-vine is the same backwards, and a C-vine with its last two bands exchanged: keep the order of `bands`."""
    twin = order[::-1] if kind == "D" else (*order[:-2], order[-1], order[-2])
    return Structure(min(order, twin, key=lambda each: list(map(bands.index, each))), kind)


def _one_move_from(order: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Yield each order that has one stretch reversed, or the band at one end of it moved to the other."""
    for first, last in combinations(range(len(order)), 2):
        stretch = order[first : last + 1]
        for changed in (stretch[::-1], stretch[1:] + stretch[:1], stretch[-1:] + stretch[:-1]):
            yield order[:first] + changed + order[last + 1 :]


def _greedy_orders(gaussian: CopulaModel, kind: str, selecting: Sequence[str]) -> Iterator[list[str]]:
    """Grow an order from each band, by the strongest correlations. Two bands that select go first."""
    bands = gaussian.bands
    correlation = correlation_of(gaussian.vine, bands)

    def strength(order: list[str], band: str) -> float:
        """Return twice the information in the Gaussian pairs that this band would join, if it came next."""
        as_root = [Edge(band, other, tuple(order)) for other in bands if other not in (band, *order)]
        edges = as_root if kind == "C" else [Edge(order[-1], band)]
        return -sum(np.log1p(-(partial_correlation(correlation, bands, edge) ** 2)) for edge in edges)

    for order in map(list, permutations(selecting) if len(selecting) == 2 else permutations(bands, 1)):
        while left := [band for band in bands if band not in order]:
            order.append(max(left, key=partial(strength, order)))
        yield order
