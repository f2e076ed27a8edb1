"""The vines that a user's settings leave open."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations, pairwise, permutations
from math import log
from typing import Any

import numpy as np

from copulf.arrays import Floats
from copulf.copulas.base import Copula
from copulf.copulas.families import candidates, family_named
from copulf.copulas.structure import KINDS, Edge, Structure
from copulf.copulas.vine import partial_correlation, transposed
from copulf.errors import InputError, suggestion
from copulf.samples.sample import Sample

Family = tuple[type[Copula], int]
"""With its rotation."""

Order = tuple[str, ...]
Strength = Callable[[Edge], float]

CRITERIA = ("aic", "bic")
# Of each kind, where sequential fits make a structure cheap to try.
_GREEDY_STARTS = 5


@dataclass(frozen=True)
class Choices:
    """Whatever is not stated here is selected."""

    order: Sequence[str] | None = None
    kind: str | None = None
    pairs: Mapping[str, str | Mapping[str, Any]] = field(default_factory=dict)
    """The family of each stated edge: its name, or a mapping with `family` and `rotation`."""
    families: Sequence[str] | None = None
    """The candidates for the other edges."""
    criterion: str = "aic"

    @classmethod
    def of_pair(cls, sample: Sample, family: str = "gaussian", rotation: int = 0) -> "Choices":
        return cls(
            list(sample.bands), pairs={",".join(sample.bands): {"family": family, "rotation": rotation}}
        )

    def check(self, sample: Sample) -> None:
        bands, selecting = list(sample.bands), sample.selecting_bands
        if self.criterion not in CRITERIA:
            raise InputError(
                f"criterion: '{self.criterion}' is not allowed; {suggestion(self.criterion, CRITERIA)}"
            )
        candidates(self.families)
        if self.order is None and self.pairs:
            raise InputError("`pairs` names the edges of one structure, so give the `order` too.")
        if self.order is not None and sorted(self.order) != sorted(bands):
            raise InputError(f"order: {list(self.order)} must name each of {', '.join(bands)} once.")
        self._stated(structure := Structure(tuple(self.order or bands), self.kind or "C"))
        if self.order is not None and not structure.joins(selecting):
            raise InputError(
                f"{sample.name} is selected on {' and '.join(selecting)}, so the first tree must join those two, "
                f"and in {structure} it does not. Change the order."
            )

    def cost(self, n_galaxies: int) -> float:
        """What a parameter must gain in ln L to be worth having."""
        return 1.0 if self.criterion == "aic" else log(n_galaxies) / 2

    def _stated(self, structure: Structure) -> dict[int, Family]:
        stated = {}
        for label, entry in self.pairs.items():
            index, reverse = structure.index_of(label)
            if index in stated:
                raise InputError(f"pairs: {structure.edges[index]} is given twice.")
            name, rotation = (
                (entry, 0) if isinstance(entry, str) else (entry.get("family", ""), entry.get("rotation", 0))
            )
            stated[index] = family_named(name, rotation), transposed(rotation) if reverse else rotation
        return stated

    def options(self, structure: Structure, index: int, tau: float) -> list[Family]:
        stated = self._stated(structure)
        return [stated[index]] if index in stated else candidates(self.families, tau)

    def structures(self, sample: Sample, correlation: Floats) -> list[Structure]:
        """All three in three dimensions; above that, the most promising greedy C- and D-vines."""
        bands, selecting = list(sample.bands), sample.selecting_bands
        if self.order is not None:
            return [Structure(tuple(self.order), self.kind or "C")]
        if len(bands) == 3:
            orders = [order for order in permutations(bands) if bands.index(order[1]) < bands.index(order[2])]
            every = [
                Structure((b, a, c), "D") if self.kind == "D" else Structure((a, b, c)) for a, b, c in orders
            ]
            return [structure for structure in every if structure.joins(selecting)]

        def strength(edge: Edge) -> float:
            """Twice the information in a Gaussian pair."""
            return float(-np.log1p(-(partial_correlation(correlation, bands, edge) ** 2)))

        joined = selecting if len(selecting) == 2 else []
        greedy = {"C": _greedy_roots, "D": _greedy_paths}
        most = _GREEDY_STARTS if is_plain(sample) else 1
        kinds = [self.kind] if self.kind else KINDS
        return [
            Structure(order, kind) for kind in kinds for order in greedy[kind](bands, strength, joined)[:most]
        ]


def is_plain(sample: Sample) -> bool:
    """Whether every galaxy is measured in full and exactly, with no selection."""
    exact = all(band.detected.all() and not band.has_errors for band in sample.bands.values())
    return exact and not any(True for _ in sample.selection.events(sample))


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
