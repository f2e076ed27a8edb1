"""A converged vine fit, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from copulf.copulas.vine import Vine
from copulf.fitting.estimate import Estimate, read_saved
from copulf.vines.model import VineModel


@dataclass(frozen=True, eq=False, repr=False)
class VineFit(Estimate):
    """A pair's parameters are named EDGE.PARAMETER, as in `hi,h2|mstar.rho`."""

    given: str | None = None
    """The band that the likelihood is conditional on."""
    ranking: tuple[dict[str, Any], ...] = ()
    """The best vine of each structure that was tried, best first."""

    @property
    def vine(self) -> Vine:
        return cast(Vine, self.parametrisation.copula)

    @property
    def model(self) -> VineModel:
        return VineModel(self.free.marginals, self.vine)

    def nudged_models(self) -> list[VineModel]:
        return [VineModel(*parts) for parts in self.nudged()]

    def __repr__(self) -> str:
        return f"<{self.vine}: {self}>"

    def summary(self) -> dict[str, Any]:
        return {
            "description": str(self.vine),
            "log_likelihood": self.log_likelihood,
            "aic": self.aic,
            "bic": self.bic,
        }

    def to_dict(self) -> dict[str, Any]:
        own = {"given": self.given, "ranking": self.ranking, "model": self.model.to_dict()}
        return super().to_dict() | self.summary() | own

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "VineFit":
        model = VineModel.from_dict(saved["model"])
        own = {"given": saved["given"], "ranking": tuple(saved["ranking"])}
        return cls.from_saved(saved, model.marginals, model.copula, **own)


def load_vine(path: str | Path) -> VineFit:
    """Read what `VineFit.save` wrote, or one of the workflow's vine fits."""
    return VineFit.from_dict(read_saved(path, "given", "a vine fit; give a vine.json or a saved VineFit"))
