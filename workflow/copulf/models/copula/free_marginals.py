"""Which parameters of the marginals a fit may move, and what holds their common scale."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from copulf.core.arrays import LN10, Floats
from copulf.core.parameter import Parameter, Role
from copulf.marginals.marginal import Marginal


@dataclass(frozen=True)
class Anchor:
    """n(>L) of one band at one luminosity. A fit holds it, because the data barely set the scale of all the φ*."""

    band: str
    log_l: float
    density: float
    origin: str
    """It is either `measured`, in the sample's own volume, or `literature`."""
    relative_error: float | None = None
    """A measured one has this error from counting."""

    def __str__(self) -> str:
        return f"n(log L_{self.band} > {self.log_l:.2f}) = {self.density:.3g} Mpc⁻³ ({self.origin})"

    @property
    def replaces(self) -> str:
        """The parameter with this label follows from the anchor."""
        return f"{self.band}.log_phi_star"


def declared_by(marginals: Mapping[str, Marginal]) -> dict[str, Parameter]:
    """Return every parameter of these marginals, by its label."""
    owned = (replace(each, owner=band) for band, marginal in marginals.items() for each in marginal.declared)
    return {parameter.label: parameter for parameter in owned}


@dataclass(frozen=True)
class FreeMarginals:
    marginals: dict[str, Marginal]
    parameters: tuple[Parameter, ...] = ()
    """These are the free ones, band by band. With none, the marginals are fixed."""
    anchor: Anchor | None = None

    @property
    def n0(self) -> float:
        return next(iter(self.marginals.values())).n0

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
        """These bands' φ* moves."""
        own = {parameter.owner for parameter in self.parameters if parameter.role is Role.DENSITY}
        return own | {self.anchor.band} if self.anchor else own

    def evolving(self, bands: Collection[str], z_ref: float) -> "FreeMarginals":
        """Free the evolution of these bands' L* too, starting from none."""
        marginals = {band: replace(marginal, z_ref=z_ref) for band, marginal in self.marginals.items()}
        own = {parameter.label: parameter for parameter in self.parameters}
        parameters = (
            own.get(label, each)
            for label, each in declared_by(marginals).items()
            if label in own or (each.owner in bands and each.role is Role.LUMINOSITY_EVOLUTION)
        )
        return replace(self, marginals=marginals, parameters=tuple(parameters))

    def denser(self, dex: float) -> "FreeMarginals":
        """Raise every φ*, the anchor and n0 alike, which leaves each galaxy's ranks as they were."""
        n0, anchor = (
            self.n0 * 10**dex,
            self.anchor and replace(self.anchor, density=self.anchor.density * 10**dex),
        )
        marginals = {
            band: replace(m, form=m.form.shifted(0, dex), n0=n0) for band, m in self.marginals.items()
        }
        return replace(self, marginals=marginals, anchor=anchor)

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
        """Give the place of each band's free parameters, and how each (in rows) moves those that it declares."""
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
        """`values` follow the steps of `with_values` one for one, unless the anchor scales a second φ* too."""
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
