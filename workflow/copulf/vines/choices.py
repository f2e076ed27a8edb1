"""The vines that a user's settings leave open."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, pairwise, permutations
from math import log
from typing import Any

import numpy as np

from copulf.arrays import Floats
from copulf.copulas.base import Copula
from copulf.copulas.families import candidates, family_named
from copulf.errors import InputError, suggestion
from copulf.vines.observations import Observations
from copulf.vines.structure import KINDS, Edge, Structure
from copulf.vines.vine import partial_correlation, transposed

Family = tuple[type[Copula], int]
"""With its rotation."""

CRITERIA = ("aic", "bic")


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

    def check(self, bands: Sequence[str]) -> None:
        if self.criterion not in CRITERIA:
            raise InputError(
                f"criterion: '{self.criterion}' is not allowed; {suggestion(self.criterion, CRITERIA)}"
            )
        if isinstance(self.families, str) or not candidates(self.families):
            raise InputError(f"families must be a list of one or more names, not {self.families!r}.")
        if self.order is None and self.pairs:
            raise InputError("`pairs` names the edges of one structure, so give the `order` too.")
        if self.order is not None and sorted(self.order) != sorted(bands):
            raise InputError(f"order: {list(self.order)} must name each of {', '.join(bands)} once.")
        self._stated(Structure(tuple(self.order or bands), self.kind or "C"))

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
                (entry, 0) if isinstance(entry, str) else (entry["family"], entry.get("rotation", 0))
            )
            stated[index] = family_named(name, rotation), transposed(rotation) if reverse else rotation
        return stated

    def options(self, structure: Structure, index: int, tau: float) -> list[Family]:
        stated = self._stated(structure)
        return [stated[index]] if index in stated else candidates(self.families, tau)

    def structures(self, observations: Observations, correlation: Floats) -> list[Structure]:
        """All three in three dimensions; above that, the greedy C-vine and the greedy D-vine."""
        bands = observations.bands
        if self.order is not None:
            return [Structure(tuple(self.order), self.kind or "C")]
        if len(bands) == 3:
            orders = [order for order in permutations(bands) if bands.index(order[1]) < bands.index(order[2])]
            every = [
                Structure((b, a, c), "D") if self.kind == "D" else Structure((a, b, c)) for a, b, c in orders
            ]
            return [structure for structure in every if observations.allows(structure)]

        def strength(edge: Edge) -> float:
            """Twice the information in a Gaussian pair."""
            return float(-np.log1p(-(partial_correlation(correlation, bands, edge) ** 2)))

        joined = observations.selecting if len(observations.selecting) == 2 else []
        greedy = {"C": _greedy_roots, "D": _greedy_path}
        kinds = [self.kind] if self.kind else KINDS
        return [Structure(tuple(greedy[kind](bands, strength, joined)), kind) for kind in kinds]


def _greedy_roots(
    bands: Sequence[str], strength: Callable[[Edge], float], joined: Sequence[str]
) -> list[str]:
    """Each tree's root is the band most strongly tied to those left, given the earlier roots."""
    order: list[str] = []

    def ties(root: str) -> float:
        return sum(strength(Edge(root, band, tuple(order))) for band in bands if band not in (root, *order))

    while left := [band for band in bands if band not in order]:
        order.append(max(joined if joined and not order else left, key=ties))
    return order


def _greedy_path(bands: Sequence[str], strength: Callable[[Edge], float], joined: Sequence[str]) -> list[str]:
    """Grow a path at whichever end has the strongest link, from each starting pair in turn."""
    links = {pair: strength(Edge(*pair)) for pair in permutations(bands, 2)}

    def weight(path: list[str]) -> float:
        return sum(links[pair] for pair in pairwise(path))

    def grown(path: list[str]) -> list[str]:
        while left := [band for band in bands if band not in path]:
            path = max((longer for band in left for longer in ([*path, band], [band, *path])), key=weight)
        return path

    return max((grown(list(pair)) for pair in combinations(joined or bands, 2)), key=weight)
