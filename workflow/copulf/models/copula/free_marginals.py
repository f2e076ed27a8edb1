"""Which parameters of the marginals a fit may move, and what holds their common scale."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from copulf.core.arrays import LN10, Floats
from copulf.core.parameter import Parameter, Role
from copulf.marginals.marginal import Marginal


@dataclass(frozen=True)
class Anchor:
    """n(>L) of one band at one luminosity. Held, because the scale of all the φ* together is nearly singular."""

    band: str
    log_l: float
    density: float
    origin: str
    """Either `measured`, in the sample's own volume, or `literature`."""
    relative_error: float | None = None

    def __str__(self) -> str:
        return f"n(log L_{self.band} > {self.log_l:.2f}) = {self.density:.3g} Mpc⁻³ ({self.origin})"

    @property
    def replaces(self) -> str:
        """The label of the parameter that follows from it."""
        return f"{self.band}.log_phi_star"


def declared_by(marginals: Mapping[str, Marginal]) -> dict[str, Parameter]:
    """Every parameter of these marginals, by its label."""
    owned = (replace(each, owner=band) for band, marginal in marginals.items() for each in marginal.declared)
    return {parameter.label: parameter for parameter in owned}


@dataclass(frozen=True)
class FreeMarginals:
    marginals: dict[str, Marginal]
    parameters: tuple[Parameter, ...] = ()
    """The free ones, band by band. With none, the marginals are fixed."""
    anchor: Anchor | None = None

    @property
    def labels(self) -> list[str]:
        return [parameter.label for parameter in self.parameters]

    @cached_property
    def values(self) -> Floats:
        return np.array([self.marginals[each.owner].values[each.name] for each in self.parameters])

    @property
    def fitted_bands(self) -> set[str]:
        return {parameter.owner for parameter in self.parameters}

    @property
    def rescaled_bands(self) -> set[str]:
        """Those whose φ* moves."""
        own = {parameter.owner for parameter in self.parameters if parameter.role is Role.DENSITY}
        return own | {self.anchor.band} if self.anchor else own

    def fixed(self) -> "FreeMarginals":
        return FreeMarginals(self.marginals)

    def with_values(self, values: Iterable[float]) -> "FreeMarginals":
        if not self.parameters:
            return self
        changes: dict[str, dict[str, float]] = {}
        for parameter, value in zip(self.parameters, values, strict=True):
            # A marginal that stays the same object keeps its table, and its galaxies their ranks.
            if value != self.marginals[parameter.owner].values[parameter.name]:
                changes.setdefault(parameter.owner, {})[parameter.name] = float(value)
        marginals = self.marginals | {
            band: self.marginals[band].with_values(**new) for band, new in changes.items()
        }
        if anchor := self.anchor:
            form = marginals[anchor.band].form.scaled_to(np.log(anchor.density), anchor.log_l)
            marginals[anchor.band] = replace(marginals[anchor.band], form=form)
        return replace(self, marginals=marginals)

    @cached_property
    def jacobians(self) -> dict[str, tuple[slice, Floats]]:
        """For each fitted band, where its free parameters lie, and how each (rows) moves those it declares."""
        found = {}
        for band, marginal in self.marginals.items():
            if own := [at for at, parameter in enumerate(self.parameters) if parameter.owner == band]:
                names = list(marginal.values)
                jacobian = np.eye(len(names))
                if self.anchor and self.anchor.band == band:
                    by_form = marginal.form.ln_cumulative_gradient(np.array([self.anchor.log_l]))[:, 0]
                    scaled = [parameter.role is Role.DENSITY for parameter in marginal.declared]
                    jacobian[: len(by_form)] -= np.outer(by_form, scaled) / LN10
                rows = [names.index(self.parameters[at].name) for at in own]
                found[band] = slice(own[0], own[-1] + 1), jacobian[rows]
        return found

    @property
    def response(self) -> Floats:
        """Of `values` to the steps of `with_values`. They differ only where the anchor scales a second φ* too."""
        response = np.eye(len(self.parameters))
        if self.anchor and self.anchor.band in self.jacobians:
            own, jacobian = self.jacobians[self.anchor.band]
            names = list(self.marginals[self.anchor.band].values)
            response[own, own] = jacobian[:, [names.index(each.name) for each in self.parameters[own]]].T
        return response

    def to_dict(self) -> dict[str, Any]:
        priors = {parameter.label: parameter.prior for parameter in self.parameters if parameter.prior}
        return {"names": self.labels, "anchor": self.anchor and asdict(self.anchor), "priors": priors}

    @classmethod
    def from_dict(cls, marginals: dict[str, Marginal], saved: dict[str, Any]) -> "FreeMarginals":
        declared = declared_by(marginals)
        priors = {label: (mean, sigma) for label, (mean, sigma) in saved["priors"].items()}
        parameters = tuple(replace(declared[label], prior=priors.get(label)) for label in saved["names"])
        return cls(marginals, parameters, saved["anchor"] and Anchor(**saved["anchor"]))
