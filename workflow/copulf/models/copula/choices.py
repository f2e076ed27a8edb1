"""The copulas and vines that a user's settings leave open. Two bands are a vine with one stated edge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import log
from typing import Any

from copulf.copulas.base import Copula
from copulf.copulas.families import candidates, family_named
from copulf.copulas.vine import Structure, restructured
from copulf.core.errors import InputError, suggestion
from copulf.models.copula.model import CopulaModel
from copulf.samples.sample import Sample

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
            list(sample.bands), "C", {",".join(sample.bands): {"family": family, "rotation": rotation}}
        )

    def options(self, sample: Sample) -> list[list[Copula]]:
        """Check the choices against a sample, and return a member of each family that each edge may have."""
        bands, selecting = list(sample.bands), sample.selecting_bands
        if self.criterion not in CRITERIA:
            raise InputError(
                f"criterion: '{self.criterion}' is not allowed; {suggestion(self.criterion, CRITERIA)}"
            )
        candidates(self.families, 0)
        if self.order is None and self.pairs:
            raise InputError("`pairs` names the edges of one structure, so give the `order` too.")
        if self.order is not None and sorted(self.order) != sorted(bands):
            raise InputError(f"order: {list(self.order)} must name each of {', '.join(bands)} once.")
        structure = self.structure(bands)
        options = [self.starts(structure, index, 0) for index in range(len(structure.edges))]
        if self.order is not None and not structure.joins(selecting):
            raise InputError(
                f"{sample.name} is selected on {' and '.join(selecting)}, so the first tree must join those two, "
                f"and in {structure} it does not. Change the order."
            )
        return options

    def structure(self, bands: Sequence[str]) -> Structure:
        return Structure(tuple(self.order or bands), self.kind or "C")

    def penalty(self, n_galaxies: int) -> float:
        """Return what a parameter must gain in ln L to be worth having."""
        return 1.0 if self.criterion == "aic" else log(n_galaxies) / 2

    def starts(self, structure: Structure, index: int, tau: float) -> list[Copula]:
        """Return a member of each family that an edge may have, with about this Kendall's τ."""
        stated = []
        for label, entry in self.pairs.items():
            at, reverse = structure.index_of(label)
            if at == index:
                own: Mapping[str, Any] = {"family": entry} if isinstance(entry, str) else entry
                rotation = own.get("rotation", 0)
                start = family_named(own.get("family", ""), rotation).start(tau, rotation)
                stated.append(start.transposed if reverse else start)
        if len(stated) > 1:
            raise InputError(f"pairs: {structure.edges[index]} is given twice.")
        return stated or candidates(self.families, tau)

    def like(self, gaussian: CopulaModel, structure: Structure) -> CopulaModel:
        """Put a Gaussian model in this structure. An edge that may not be Gaussian takes another family of equal τ."""
        vine = restructured(gaussian.vine, structure)
        for index, copula in enumerate(vine.copulas):
            starts = self.starts(structure, index, copula.tau)
            if all(start.family != "gaussian" for start in starts):
                vine = vine.with_copula(index, starts[0])
        return replace(gaussian, vine=vine)
