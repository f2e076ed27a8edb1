"""A converged bivariate fit."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from copulf.fitting.estimate import Estimate, read_saved
from copulf.models.copula_model import BivariateModel


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Estimate):
    error_nodes: int = 1
    """Quadrature nodes in each band for measurement errors; 1 where there are none."""

    @cached_property
    def model(self) -> BivariateModel:
        copula: Any = self.parametrisation.copula
        return BivariateModel(self.free.marginals, copula)

    @property
    def family(self) -> str:
        return self.model.copula.family

    @property
    def rho(self) -> float:
        return self._of_rho(self.parameters)

    @property
    def rho_err(self) -> float:
        return self._of_rho(self.errors)

    def _of_rho(self, values: dict[str, float]) -> float:
        if "rho" not in values:
            raise AttributeError(f"The {self.family} copula has no ρ; use `parameters`, `errors` or `tau`.")
        return values["rho"]

    @property
    def tau(self) -> float:
        return self.model.copula.tau

    def nudged_models(self) -> list[BivariateModel]:
        return [BivariateModel(*parts) for parts in self.nudged()]

    def __repr__(self) -> str:
        return f"<{self.family} fit: {self}>"

    def to_dict(self) -> dict[str, Any]:
        return {
            **({"rho": self.rho, "rho_err": self.rho_err} if "rho" in self.parameters else {}),
            "tau": self.tau,
            **super().to_dict(),
            "error_nodes": self.error_nodes,
            "model": self.model.to_dict(),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Fit":
        model = BivariateModel.from_dict(saved["model"])
        return cls.from_saved(saved, model.marginals, model.copula, error_nodes=saved["error_nodes"])


def load_fit(path: str | Path) -> Fit:
    """Read what `Fit.save` wrote, or the workflow's blf.json or joint.json."""
    return Fit.from_dict(read_saved(path, "error_nodes", "a bivariate fit, such as blf.json or joint.json"))
