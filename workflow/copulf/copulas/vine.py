"""A vine copula: one pair copula on each edge of a structure (Bedford & Cooke 2002; Aas et al. 2009)."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from copulf.copulas.base import Copula
from copulf.copulas.families import copula_from_dict
from copulf.copulas.gaussian import Gaussian
from copulf.copulas.ranks import Ranks
from copulf.core.arrays import Floats
from copulf.core.errors import InputError, MissingInput, suggestion
from copulf.core.parameter import Parameter, Role

KINDS = ("C", "D")


class Edge(NamedTuple):
    first: str
    second: str
    given: tuple[str, ...] = ()

    @property
    def pair(self) -> frozenset[str]:
        return frozenset((self.first, self.second))

    @property
    def members(self) -> frozenset[str]:
        return self.pair.union(self.given)

    def __str__(self) -> str:
        return f"{self.first},{self.second}" + ("|" + ",".join(self.given) if self.given else "")


@dataclass(frozen=True)
class Structure:
    """In a C-vine `order` lists the roots of the trees; in a D-vine it is the path of the first tree."""

    order: tuple[str, ...]
    kind: str = "C"

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(f"A vine's kind is C or D, not {self.kind!r}.")
        if len(set(self.order)) != len(self.order) or not self.order:
            raise InputError(f"A vine's order names each band once, which {list(self.order)} does not.")

    @cached_property
    def edges(self) -> tuple[Edge, ...]:
        """The edges are listed tree by tree."""
        order = self.order
        places = [(tree, end) for tree in range(len(order) - 1) for end in range(tree + 1, len(order))]
        if self.kind == "C":
            return tuple(Edge(order[tree], order[end], order[:tree]) for tree, end in places)
        return tuple(Edge(order[end - tree - 1], order[end], order[end - tree : end]) for tree, end in places)

    @cached_property
    def spanning(self) -> dict[frozenset[str], int]:
        """It maps the members of each edge to the edge's index."""
        return {edge.members: index for index, edge in enumerate(self.edges)}

    def joins(self, bands: Collection[str]) -> bool:
        """Tell whether these bands have a vine of their own within this one."""
        return len(bands) < 2 or frozenset(bands) in self.spanning

    def index_of(self, label: str) -> tuple[int, bool]:
        """Find the edge that a label such as `hi,h2` names, and whether it has the two the other way round."""
        pair, bar, given = ("".join(part.split()) for part in label.partition("|"))
        for index, edge in enumerate(self.edges):
            forms = [f"{edge.first},{edge.second}", f"{edge.second},{edge.first}"]
            if pair in forms and (not bar or set(given.split(",")) == set(edge.given)):
                return index, pair != forms[0]
        raise InputError(f"'{label}' is not a pair of {self}; {suggestion(label, map(str, self.edges))}")

    def drawing_order(self, known: Collection[str] = ()) -> Sequence[str]:
        """Return an order in which each band can be drawn given those before it, starting with the known ones."""
        if not self.joins(known):
            raise MissingInput(
                f"{self} cannot be drawn given {' and '.join(known)}: no edge joins exactly those bands."
            )
        left, backwards = frozenset(self.order), []
        while len(left) > 1:
            edge = self.edges[self.spanning[left]]
            backwards.append(edge.first if edge.second in known and edge.first not in known else edge.second)
            left -= {backwards[-1]}
        return [*left, *reversed(backwards)]

    def __str__(self) -> str:
        return f"the {self.kind}-vine {', '.join(self.order)}"


Conditional = tuple[str, frozenset[str]]
"""It names a band, and the bands that it is conditioned on."""


@dataclass(frozen=True)
class Vine:
    """Points are mappings from band to Ranks, which broadcast against each other."""

    structure: Structure
    copulas: tuple[Copula, ...]
    """There is one for each of the structure's edges."""

    @property
    def pairs(self) -> dict[Edge, Copula]:
        return dict(zip(self.structure.edges, self.copulas, strict=True))

    @property
    def values(self) -> tuple[float, ...]:
        return tuple(value for copula in self.copulas for value in copula.parameters)

    @property
    def declared(self) -> list[Parameter]:
        """Parameters are labelled as in `hi,h2|mstar.rho`. The edge of a lone pair needs no naming."""
        return [
            Parameter(name, Role.DEPENDENCE, bounds, owner=str(edge) if len(self.copulas) > 1 else "")
            for edge, copula in self.pairs.items()
            for name, bounds in zip(copula.parameter_names, copula.bounds, strict=True)
        ]

    @cached_property
    def slices(self) -> list[slice]:
        """Each edge's parameters lie at these places in `values`."""
        ends = np.cumsum([0, *(len(copula.parameters) for copula in self.copulas)]).tolist()
        return list(map(slice, ends[:-1], ends[1:]))

    def with_values(self, values: Iterable[float]) -> Self:
        flat = list(values)
        copulas = zip(self.copulas, self.slices, strict=True)
        return replace(self, copulas=tuple(copula.with_parameters(flat[own]) for copula, own in copulas))

    def with_copula(self, index: int, copula: Copula) -> Self:
        return replace(self, copulas=(*self.copulas[:index], copula, *self.copulas[index + 1 :]))

    def log_pdf(self, points: Mapping[str, Ranks]) -> Floats:
        known = Conditionals(self, points)
        return np.asarray(sum(copula.log_pdf(*known.arguments(edge)) for edge, copula in self.pairs.items()))

    def rosenblatt(self, points: Mapping[str, Ranks]) -> dict[str, Ranks]:
        """Return each band's rank given those before it, which are independent under the vine (Rosenblatt 1952)."""
        known, order = Conditionals(self, points), self.structure.order
        return {band: known[band, frozenset(order[:place])] for place, band in enumerate(order)}

    def inverse_rosenblatt(
        self, levels: Mapping[str, Ranks], given: Mapping[str, Ranks] | None = None
    ) -> dict[str, Ranks]:
        """Turn independent ranks into the vine's. `given` fixes one band, or all the members of an edge."""
        known = Conditionals(self, given or {})
        order = self.structure.drawing_order(list(given or ()))
        for place in range(len(given or ()), len(order)):
            known.solve_for(order[place], frozenset(order[:place]), levels[order[place]])
        return {band: known[band, frozenset()] for band in self.structure.order}

    def simulate(
        self, n: int, rng: np.random.Generator, given: Mapping[str, Ranks] | None = None
    ) -> dict[str, Ranks]:
        unknown = [band for band in self.structure.order if band not in (given or ())]
        return self.inverse_rosenblatt({band: Ranks(score=rng.standard_normal(n)) for band in unknown}, given)

    def __str__(self) -> str:
        if len(self.copulas) < 2:
            return f"{family_label(self.copulas[0])} copula" if self.copulas else self.structure.order[0]
        pairs = "; ".join(f"{edge} {family_label(copula)}" for edge, copula in self.pairs.items())
        return f"{self.structure.kind}-vine ({pairs})"

    def to_dict(self) -> dict[str, Any]:
        pairs = {str(edge): copula.to_dict() | {"tau": copula.tau} for edge, copula in self.pairs.items()}
        return {"kind": self.structure.kind, "order": self.structure.order, "pairs": pairs}


class Conditionals(dict[Conditional, Ranks]):
    """It holds the rank of a band given others, each worked out once from the edge that yields it."""

    def __init__(self, vine: Vine, points: Mapping[str, Ranks]):
        super().__init__({(band, frozenset()): ranks for band, ranks in points.items()})
        self.vine = vine

    def arguments(self, edge: Edge) -> tuple[Ranks, Ranks]:
        return self[edge.first, frozenset(edge.given)], self[edge.second, frozenset(edge.given)]

    def solve_for(self, band: str, given: frozenset[str], level: Ranks) -> Ranks:
        """Find the band's own rank, when its rank given those others is `level`. It must end the edge of them all."""
        self[band, given] = level
        while given:
            index = self.vine.structure.spanning[given | {band}]
            edge, copula = self.vine.structure.edges[index], self.vine.copulas[index]
            given = frozenset(edge.given)
            if band == edge.second:
                level = copula.hinv1(self[edge.first, given], level)
            else:
                level = copula.hinv2(level, self[edge.second, given])
            self[band, given] = level
        return level

    def __missing__(self, key: Conditional) -> Ranks:
        band, given = key
        if not given:
            raise InputError(f"The vine needs a value of {band}.")
        index = self.vine.structure.spanning[given | {band}]
        self[key] = self._hfunc(key, index, band == self.vine.structure.edges[index].second)
        return self[key]

    def _hfunc(self, key: Conditional, index: int, given_first: bool) -> Ranks:
        copula, edge = self.vine.copulas[index], self.vine.structure.edges[index]
        return (copula.hfunc1 if given_first else copula.hfunc2)(*self.arguments(edge))


def family_label(copula: Copula) -> str:
    return copula.family + (f" {copula.rotation}°" if copula.rotation else "")


def make_vine(order: Sequence[str], pairs: Mapping[str, Copula | Mapping[str, Any]], kind: str = "C") -> Vine:
    """Build a vine of three or more bands from stated copulas.

    Parameters
    ----------
    order : sequence of str
        The roots of a C-vine's trees, or the path of a D-vine's first tree.
    pairs : mapping of str to Copula or mapping
        For each edge, named as in "hi,h2", a copula or its `family`, `parameters` and `rotation`.
    kind : {"C", "D"}, default "C"

    Returns
    -------
    Vine

    Raises
    ------
    InputError
        Unless each edge has one copula.

    Examples
    --------
    >>> import copulf
    >>> pair = copulf.make_copula("frank", [5.0])
    >>> print(copulf.make_vine(["a", "b", "c"], {"a,b": pair, "a,c": pair, "b,c": pair}))
    C-vine (a,b frank; a,c frank; b,c|a frank)
    """
    structure = Structure(tuple(order), kind)
    copulas = {}
    for label, entry in pairs.items():
        index, reverse = structure.index_of(label)
        copula = entry if isinstance(entry, Copula) else copula_from_dict(entry)
        copulas[index] = copula.transposed if reverse else copula
    if len(copulas) != len(structure.edges) or len(pairs) != len(copulas):
        raise InputError(f"Give one copula for each of {'; '.join(map(str, structure.edges))}.")
    return Vine(structure, tuple(copulas[index] for index in sorted(copulas)))


def gaussian_vine(structure: Structure, correlation: Floats, bands: Sequence[str]) -> Vine:
    """Return the Gaussian copula with this correlation matrix, in any structure. Each ρ is a partial correlation."""
    copulas = []
    for edge in structure.edges:
        rows = [bands.index(band) for band in (edge.first, edge.second, *edge.given)]
        precision = np.linalg.inv(correlation[np.ix_(rows, rows)])
        copulas.append(Gaussian.nearest([-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])]))
    return Vine(structure, tuple(copulas))


def restructured(gaussian: Vine, structure: Structure) -> Vine:
    """Return the same Gaussian copula as a vine of this structure."""
    if structure == gaussian.structure:
        return gaussian
    return gaussian_vine(structure, correlation_of(gaussian, structure.order), structure.order)


def correlation_of(gaussian: Vine, bands: Sequence[str]) -> Floats:
    """With Gaussian pairs the inverse Rosenblatt transform is linear in the scores: a Cholesky factor."""
    units = {band: Ranks(score=row) for band, row in zip(bands, np.eye(len(bands)), strict=True)}
    points = gaussian.inverse_rosenblatt(units)
    factor = np.array([points[band].score for band in bands])
    return factor @ factor.T
