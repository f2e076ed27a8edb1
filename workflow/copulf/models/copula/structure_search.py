"""Narrowing the C- and D-vine structures down to a few, by fits made edge by edge.

Three bands have 3 structures, four have 24 and five have 120, and all of those are tried. Six have 720, so from there
on the search starts from the strongest correlations, and rearranges the best orders for a limited time.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise, permutations

import numpy as np

from copulf.copulas.structure import KINDS, Edge, Structure
from copulf.copulas.vine import correlation_of, partial_correlation
from copulf.models.copula.model import CopulaModel
from copulf.models.copula.sequential_fits import SequentialFits
from copulf.models.copula.vine_candidates import Choices
from copulf.samples.sample import Sample

Order = tuple[str, ...]
Strength = Callable[[Edge], float]

FEWEST_FINALISTS = 3
_MOST_FINALISTS = 6
_MOST_BANDS_TO_TRY_ALL = 5
_MOST_STRUCTURES = 250
_MOST_GALAXIES = 1000
# One tree says too little: a pair of bands can be far from Gaussian through a third.
_FIRST_TREES = 2
# How many structures go on from those trees to each of the next two. Half as many go on to each later one.
_MOST_CONTINUED = 20
# How far behind the best a structure may be, in ln L a galaxy: with trees still to come, and at the end.
_EARLY_MARGIN, _FINAL_MARGIN = 0.05, 0.02


def promising_structures(sample: Sample, gaussian: CopulaModel, choices: Choices) -> list[Structure]:
    """The few that are worth a fit by the full likelihood."""
    bands, selecting = list(sample.bands), sample.selecting_bands
    if choices.order is not None:
        return [Structure(tuple(choices.order), choices.kind or "C")]
    if len(bands) == 3:
        # Each D-vine is also a C-vine here.
        return _allowed(_every_structure(bands, [choices.kind or "C"]), selecting)

    kinds, few = [choices.kind] if choices.kind else KINDS, sample.thinned(_MOST_GALAXIES)
    fits = SequentialFits(few, gaussian, choices, choices.penalty(len(sample)) * len(few) / len(sample), 0)

    def merits_of(structures: Iterable[Structure], trees: int = _FIRST_TREES) -> dict[Structure, float]:
        return {structure: fits.fit(structure, trees).merit for structure in _allowed(structures, selecting)}

    if len(bands) <= _MOST_BANDS_TO_TRY_ALL:
        merits = merits_of(_every_structure(bands, kinds))
    else:
        merits = _rearranged(_greedy_structures(gaussian, kinds, selecting), merits_of)
    for trees in range(_FIRST_TREES + 1, len(bands)):
        most = _MOST_CONTINUED // 2 ** max(trees - _FIRST_TREES - 2, 0)
        merits = merits_of(_leaders(merits, most, _EARLY_MARGIN * len(few)), trees)
    return _leaders(merits, _MOST_FINALISTS, _FINAL_MARGIN * len(few))


def _leaders(merits: dict[Structure, float], most: int, margin: float) -> list[Structure]:
    ranked = sorted(merits, key=merits.__getitem__, reverse=True)
    close = [each for each in ranked[FEWEST_FINALISTS:most] if merits[each] > merits[ranked[0]] - margin]
    return ranked[:FEWEST_FINALISTS] + close


def _allowed(structures: Iterable[Structure], selecting: Sequence[str]) -> list[Structure]:
    return [structure for structure in structures if structure.joins(selecting)]


def _every_structure(bands: Sequence[str], kinds: Sequence[str]) -> list[Structure]:
    return _distinct(((order, kind) for kind in kinds for order in permutations(bands)), bands)


def _distinct(orders_and_kinds: Iterable[tuple[Order, str]], bands: Sequence[str]) -> list[Structure]:
    """A D-vine is the same backwards, and a C-vine with its last two bands exchanged: keep the order of `bands`."""
    structures = []
    for order, kind in orders_and_kinds:
        twin = order[::-1] if kind == "D" else (*order[:-2], order[-1], order[-2])
        structures.append(Structure(min(order, twin, key=lambda each: list(map(bands.index, each))), kind))
    return list(dict.fromkeys(structures))


def _rearranged(
    starts: list[Structure], merits_of: Callable[[Iterable[Structure]], dict[Structure, float]]
) -> dict[Structure, float]:
    """Try the neighbours of the best structure, then those of the best whose neighbours are untried, and so on."""
    merits, explored = merits_of(starts), set[Structure]()
    while (room := _MOST_STRUCTURES - len(merits)) > 0 and len(explored) < len(merits):
        best = max((each for each in merits if each not in explored), key=merits.__getitem__)
        explored.add(best)
        neighbours = _distinct(
            ((order, best.kind) for order in _one_move_from(best.order)), sorted(best.order)
        )
        merits |= merits_of([each for each in neighbours if each not in merits][:room])
    return merits


def _one_move_from(order: Order) -> Iterator[Order]:
    """With one stretch reversed, or the band at one of its ends moved to the other."""
    for first, last in combinations(range(len(order)), 2):
        stretch = order[first : last + 1]
        for changed in (stretch[::-1], stretch[1:] + stretch[:1], stretch[-1:] + stretch[:-1]):
            yield order[:first] + changed + order[last + 1 :]


def _greedy_structures(
    gaussian: CopulaModel, kinds: Sequence[str], selecting: Sequence[str]
) -> list[Structure]:
    """Those that put the strongest correlations in the earliest trees, as Dissmann et al. (2013) advise."""
    bands = gaussian.bands
    correlation = correlation_of(gaussian.vine, bands)

    def strength(edge: Edge) -> float:
        """Twice the information in a Gaussian pair."""
        return float(-np.log1p(-(partial_correlation(correlation, bands, edge) ** 2)))

    joined = selecting if len(selecting) == 2 else []
    greedy = {"C": _greedy_roots, "D": _greedy_paths}
    orders = [
        (order, kind) for kind in kinds for order in greedy[kind](bands, strength, joined)[: len(bands)]
    ]
    return _distinct(orders, sorted(bands))


def _greedy_roots(bands: Sequence[str], strength: Strength, joined: Sequence[str]) -> list[Order]:
    """From each first root, the strongest first. Each later root is the most tied to the bands left."""

    def ties(earlier: Order, root: str) -> float:
        return sum(strength(Edge(root, band, earlier)) for band in bands if band not in (root, *earlier))

    def grown(order: Order) -> Order:
        while left := [band for band in bands if band not in order]:
            order += (max(left, key=partial(ties, order)),)
        return order

    return [grown((root,)) for root in sorted(joined or bands, key=partial(ties, ()), reverse=True)]


def _greedy_paths(bands: Sequence[str], strength: Strength, joined: Sequence[str]) -> list[Order]:
    """From each starting pair, the strongest path first. A path grows at the end with the stronger link."""
    links = {pair: strength(Edge(*pair)) for pair in permutations(bands, 2)}

    def weight(path: Order) -> float:
        return sum(links[pair] for pair in pairwise(path))

    def grown(path: Order) -> Order:
        while left := [band for band in bands if band not in path]:
            path = max((longer for band in left for longer in ((*path, band), (band, *path))), key=weight)
        return min(path, path[::-1])

    return sorted(dict.fromkeys(map(grown, combinations(joined or bands, 2))), key=weight, reverse=True)
