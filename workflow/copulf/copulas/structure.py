"""Which pairs a C- or D-vine joins, and on what each pair is conditioned."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from copulf.core.errors import InputError, MissingInput, suggestion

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
