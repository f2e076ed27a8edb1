"""The vines that a user's settings leave open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import log
from typing import Any

from copulf.copulas.base import Copula
from copulf.copulas.families import candidates, family_named
from copulf.copulas.structure import Structure
from copulf.copulas.vine import transposed
from copulf.core.errors import InputError, suggestion
from copulf.samples.sample import Sample

Family = tuple[type[Copula], int]
"""A family is named together with its rotation."""

Shortlists = list[list[Copula]]
"""Each edge has a list of the copulas that are worth a try."""

CRITERIA = ("aic", "bic")


@dataclass(frozen=True)
class Choices:
    """Whatever is not stated here is selected."""

    order: Sequence[str] | None = None
    kind: str | None = None
    pairs: Mapping[str, str | Mapping[str, Any]] = field(default_factory=dict)
    """Each stated edge has the name of its family, or a mapping with `family` and `rotation`."""
    families: Sequence[str] | None = None
    """The other edges choose among these."""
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

    def penalty(self, n_galaxies: int) -> float:
        """Return what a parameter must gain in ln L to be worth having."""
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
        """Return the families that an edge may have, if its Kendall's τ is about this."""
        stated = self._stated(structure)
        return [stated[index]] if index in stated else candidates(self.families, tau)

    def starts(self, structure: Structure, index: int, tau: float) -> list[Copula]:
        """Return a member of each family that the edge may have, with about this Kendall's τ."""
        options = self.options(structure, index, tau)
        return [start for family, rotation in options for start in family.starts(tau, rotation)]

    def is_open(self, structure: Structure) -> bool:
        """Tell whether any edge has a choice of family or rotation."""
        return any(len(self.options(structure, index, 0)) > 1 for index in range(len(structure.edges)))


def family_of(copula: Copula) -> Family:
    return type(copula), copula.rotation
