"""What every converged fit has, of a pair or of a vine: parameters, their covariance, and a file."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from copulf.arrays import Floats
from copulf.errors import InputError
from copulf.files import atomic, read_json, write_json
from copulf.fitting.objective import Parametrisation, Problem
from copulf.fitting.optimise import Optimum
from copulf.marginals.marginal import Marginal
from copulf.models.free_marginals import Anchor, FreeMarginals
from copulf.predictions.uncertainty import NUDGE

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    parametrisation: Parametrisation
    """At the fitted values."""
    covariance: Floats
    """Of `parameters`, in order."""
    undetermined: tuple[str, ...]
    """Parameters on a bound of their range, or with errors that span it. Their `errors` are NaN."""
    log_likelihood: float
    n_galaxies: int
    simulated: bool
    floor_limited_by: str | None
    """The galaxy that a free floor would have risen to meet, had the fit not been kept from it."""

    @classmethod
    def from_optimum(cls, problem: Problem, optimum: Optimum, **more: Any) -> Self:
        likelihood, space = problem.likelihood, problem.parameters
        marginals, copula = space.at(optimum.x)
        return cls(
            Parametrisation(copula, replace(space.free, marginals=marginals)),
            optimum.covariance if likelihood.weights is None else optimum.robust_covariance,
            tuple(name for name, flag in zip(space.names, optimum.undetermined, strict=True) if flag),
            optimum.value - problem.ln_prior(optimum.x),
            len(likelihood.sample),
            likelihood.sample.simulated,
            problem.floor_pressure(optimum)[1] if problem.repulsion else None,
            **more,
        )

    @classmethod
    def from_saved(
        cls, saved: dict[str, Any], marginals: dict[str, Marginal], copula: Any, **more: Any
    ) -> Self:
        return cls(
            Parametrisation(copula, FreeMarginals.from_dict(marginals, saved["free"])),
            np.array(saved["covariance"], float),
            tuple(saved["undetermined"]),
            saved["log_likelihood"],
            saved["n_galaxies"],
            saved["simulated"],
            saved["floor_limited_by"],
            **more,
        )

    @property
    def free(self) -> FreeMarginals:
        return self.parametrisation.free

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip(self.parametrisation.names, self.parametrisation.start.tolist(), strict=True))

    @property
    def errors(self) -> dict[str, float]:
        sigmas = zip(self.parametrisation.names, np.sqrt(np.diag(self.covariance)).tolist(), strict=True)
        return {name: np.nan if name in self.undetermined else sigma for name, sigma in sigmas}

    @property
    def marginal_errors(self) -> dict[str, float]:
        """Of every marginal parameter that moves, the φ* that follows from the anchor included."""
        count = len(self.parametrisation.copula.parameters)
        jacobian = self.free.jacobian(self.free.marginals)
        sigmas = np.sqrt(np.diag(jacobian.T @ self.covariance[count:, count:] @ jacobian))
        found = zip(self.free.all_parameters, sigmas.tolist(), np.abs(jacobian).sum(axis=0), strict=True)
        return {name: np.nan if name in self.undetermined else sigma for name, sigma, moves in found if moves}

    @property
    def n0(self) -> float:
        return next(iter(self.free.marginals.values())).n0

    @property
    def anchor(self) -> Anchor | None:
        return self.free.anchor

    @property
    def log_posterior(self) -> float:
        return self.log_likelihood + self.free.prior(np.array(self.free.start))[0]

    @property
    def repulsion(self) -> float:
        """Of the `Problem` that this fit maximises."""
        return float(self.floor_limited_by is not None)

    @property
    def aic(self) -> float:
        return 2 * len(self.covariance) - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return float(len(self.covariance) * np.log(self.n_galaxies) - 2 * self.log_likelihood)

    def nudged(self) -> list[tuple[dict[str, Marginal], Any]]:
        """Marginals and copula one small step along each axis of the covariance, for `bands.with_band`."""
        space = self.parametrisation
        variances, axes = np.linalg.eigh(self.covariance)
        low, high = space.bounds.T
        found = []
        for step in (NUDGE * axes * np.sqrt(np.maximum(variances, 0))).T:
            outside = np.any((space.start + step < low - 1e-9) | (space.start + step > high + 1e-9))
            found.append(space.at(np.clip(space.start + (-step if outside else step), low, high)))
        return found

    def __str__(self) -> str:
        values = [
            f"{name} = {value:.4g}" + (" (undetermined)" if np.isnan(error) else f" ± {error:.2g}")
            for (name, value), error in zip(self.parameters.items(), self.errors.values(), strict=True)
        ]
        context = [
            f"n0 = {self.n0:g} Mpc⁻³",
            f"{self.n_galaxies} galaxies",
            f"ln L = {self.log_likelihood:.2f}",
        ]
        context += [f"anchor {self.anchor}"] * bool(self.anchor) + ["simulated data"] * self.simulated
        context += [f"floor set by the galaxy {self.floor_limited_by}"] * bool(self.floor_limited_by)
        return f"{', '.join(values)}; {', '.join(context)}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "simulated": self.simulated,
            "n0": self.n0,
            "n_galaxies": self.n_galaxies,
            "log_likelihood": self.log_likelihood,
            "aic": self.aic,
            "bic": self.bic,
            "parameters": self.parameters,
            "errors": self.errors | self.marginal_errors,
            "undetermined": self.undetermined,
            "floor_limited_by": self.floor_limited_by,
            "covariance": self.covariance,
            "free": self.free.to_dict(),
        }

    def save(self, path: str | Path) -> None:
        with atomic(Path(path)) as partial:
            write_json(partial, self.to_dict())


def read_saved(path: str | Path, own_key: str, expected: str) -> dict[str, Any]:
    """The content of a saved fit. Only the kind that is `expected` has `own_key`."""
    try:
        saved = read_json(Path(path))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a fit: {error}") from None
    if "skipped" in saved:
        raise InputError(f"{path} holds no fit: {saved['skipped']}")
    if "format_version" in saved and saved["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer copulf (format {saved['format_version']}); upgrade.")
    if own_key not in saved:
        raise InputError(f"{path} is not {expected}.")
    return saved
