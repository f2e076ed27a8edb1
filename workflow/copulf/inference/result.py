"""A converged fit, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from copulf.arrays import Floats
from copulf.errors import InputError
from copulf.files import atomic, read_json, write_json
from copulf.inference.free import Anchor, FreeMarginals
from copulf.inference.model import BivariateModel
from copulf.inference.problem import Parametrisation

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Fit:
    model: BivariateModel
    free: FreeMarginals
    """At the fitted values."""
    covariance: Floats
    """Of `parameters`, in order."""
    undetermined: tuple[str, ...]
    """Parameters on a bound of their range, or with errors that span it. Their `errors` are NaN."""
    log_likelihood: float
    n_galaxies: int
    error_nodes: int = 1
    """Quadrature nodes in each band for measurement errors; 1 where there are none."""
    simulated: bool = False

    @property
    def parametrisation(self) -> Parametrisation:
        return Parametrisation(self.model.copula, self.free)

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip(self.parametrisation.names, self.parametrisation.start.tolist(), strict=True))

    @property
    def errors(self) -> dict[str, float]:
        sigmas = zip(self.parametrisation.names, np.sqrt(np.diag(self.covariance)).tolist(), strict=True)
        return {name: np.nan if name in self.undetermined else sigma for name, sigma in sigmas}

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

    @property
    def n0(self) -> float:
        return self.model.n0

    @property
    def anchor(self) -> Anchor | None:
        return self.free.anchor

    @property
    def aic(self) -> float:
        return 2 * len(self.covariance) - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return float(len(self.covariance) * np.log(self.n_galaxies) - 2 * self.log_likelihood)

    @property
    def marginal_errors(self) -> dict[str, float]:
        """Of every marginal parameter that moves, the φ* that follows from the anchor included."""
        count = len(self.model.copula.parameters)
        jacobian = self.free.jacobian(self.model.marginals)
        sigmas = np.sqrt(np.diag(jacobian.T @ self.covariance[count:, count:] @ jacobian))
        found = zip(self.free.all_parameters, sigmas.tolist(), jacobian.any(axis=0), strict=True)
        return {name: np.nan if name in self.undetermined else sigma for name, sigma, moves in found if moves}

    def draw_models(self, count: int, rng: np.random.Generator) -> list[BivariateModel]:
        """From the normal approximation to the likelihood, for uncertainty bands."""
        space = self.parametrisation
        draws = rng.multivariate_normal(space.start, self.covariance, count, method="eigh")
        return [space.model_at(x) for x in np.clip(draws, *space.bounds.T)]

    def __repr__(self) -> str:
        values = [
            f"{name} = {value:.4g}" + (" (undetermined)" if np.isnan(error) else f" ± {error:.2g}")
            for (name, value), error in zip(self.parameters.items(), self.errors.values(), strict=True)
        ]
        context = [
            f"n0 = {self.n0:g} Mpc^-3",
            f"{self.n_galaxies} galaxies",
            f"ln L = {self.log_likelihood:.2f}",
        ]
        context += [f"anchor {self.anchor}"] * bool(self.anchor) + ["simulated data"] * self.simulated
        return f"<{self.family} fit: {', '.join(values)}; {', '.join(context)}>"

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "simulated": self.simulated,
            **({"rho": self.rho, "rho_err": self.rho_err} if "rho" in self.parameters else {}),
            "n0": self.n0,
            "n_galaxies": self.n_galaxies,
            "log_likelihood": self.log_likelihood,
            "aic": self.aic,
            "bic": self.bic,
            "tau": self.tau,
            "parameters": self.parameters,
            "errors": self.errors | self.marginal_errors,
            "undetermined": self.undetermined,
            "covariance": self.covariance,
            "error_nodes": self.error_nodes,
            "free": self.free.to_dict(),
            "model": self.model.to_dict(),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Fit":
        model = BivariateModel.from_dict(saved["model"])
        return cls(
            model,
            FreeMarginals.from_dict(model.marginals, saved["free"]),
            np.array(saved["covariance"], float),
            tuple(saved["undetermined"]),
            *(saved[key] for key in ("log_likelihood", "n_galaxies", "error_nodes", "simulated")),
        )

    def save(self, path: str | Path) -> None:
        with atomic(Path(path)) as partial:
            write_json(partial, self.to_dict())


def load_fit(path: str | Path) -> Fit:
    """Read what `Fit.save` wrote, or the workflow's blf.json or joint.json."""
    try:
        saved = read_json(Path(path))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a fit: {error}") from None
    if "skipped" in saved:
        raise InputError(f"{path} holds no fit: {saved['skipped']}")
    if "free" not in saved or "covariance" not in saved:
        raise InputError(f"{path} is not a bivariate fit; give a blf.json, a joint.json or a saved Fit.")
    if saved["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer copulf (format {saved['format_version']}); upgrade.")
    return Fit.from_dict(saved)
