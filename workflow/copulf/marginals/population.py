"""What a pair's model and a vine's have in common: the marginals of one population of galaxies."""

from dataclasses import dataclass
from typing import Any

from copulf.marginals.marginal import Marginal


@dataclass(frozen=True)
class Population:
    marginals: dict[str, Marginal]

    @property
    def bands(self) -> list[str]:
        return list(self.marginals)

    @property
    def n0(self) -> float:
        return next(iter(self.marginals.values())).n0

    def to_dict(self) -> dict[str, Any]:
        return {"marginals": {band: marginal.to_dict() for band, marginal in self.marginals.items()}}


def saved_marginals(saved: dict[str, Any]) -> dict[str, Marginal]:
    return {band: Marginal.from_dict(entry) for band, entry in saved["marginals"].items()}
