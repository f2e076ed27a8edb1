"""Which parameters of the marginals a fit may move, and what holds their common scale."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from copulf.arrays import LN10, Floats
from copulf.marginals.marginal import Marginal

_RANGES = {
    "alpha": (-2.0, 3.0),
    "beta": (1.5, 10.0),
    "sigma": (0.02, 3.0),
    "q": (-15.0, 15.0),
    "p": (-15.0, 15.0),
}
_REACH_DEX = 4.0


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


@dataclass(frozen=True)
class FreeMarginals:
    """Parameters are named BAND.PARAMETER. With no names, the marginals are fixed."""

    marginals: dict[str, Marginal]
    names: tuple[str, ...] = ()
    anchor: Anchor | None = None
    priors: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The mean and standard deviation of each normal prior."""

    @property
    def all_parameters(self) -> dict[str, float]:
        marginals = self.marginals.items()
        return {f"{band}.{key}": value for band, m in marginals for key, value in m.parameters.items()}

    @property
    def start(self) -> list[float]:
        values = self.all_parameters
        return [values[name] for name in self.names]

    @property
    def bounds(self) -> list[tuple[float, float]]:
        bounds = []
        for name, value in zip(self.names, self.start, strict=True):
            low, high = _RANGES.get(
                name.rpartition(".")[2].rstrip("2"), (value - _REACH_DEX, value + _REACH_DEX)
            )
            bounds.append((min(low, value), max(high, value)))
        return bounds

    def fixed(self) -> "FreeMarginals":
        return FreeMarginals(self.marginals)

    def at(self, x: Floats) -> dict[str, Marginal]:
        changes: dict[str, dict[str, float]] = {}
        for name, value in zip(self.names, x, strict=True):
            band, _, key = name.rpartition(".")
            changes.setdefault(band, {})[key] = float(value)
        marginals = self.marginals | {
            b: self.marginals[b].with_parameters(**new) for b, new in changes.items()
        }
        if anchor := self.anchor:
            marginal = marginals[anchor.band]
            shift = (np.log(anchor.density) - marginal.form.ln_cumulative(np.array(anchor.log_l))) / LN10
            marginals[anchor.band] = replace(marginal, form=marginal.form.shifted(log_phi=float(shift)))
        return marginals

    def jacobian(self, marginals: dict[str, Marginal]) -> Floats:
        """The derivative of each of `all_parameters` (columns) by each free one (rows), through the anchor."""
        everything = list(self.all_parameters)
        jacobian = np.eye(len(everything))
        if anchor := self.anchor:
            form = marginals[anchor.band].form
            own = [everything.index(f"{anchor.band}.{key}") for key in form.parameters]
            scales = [index for index in own if everything[index].rstrip("2").endswith("log_phi_star")]
            jacobian[np.ix_(own, scales)] -= form.ln_cumulative_gradient(np.array([anchor.log_l])) / LN10
        return jacobian[[everything.index(name) for name in self.names]]

    def prior(self, x: Floats) -> tuple[float, Floats, Floats]:
        """Its logarithm, its gradient, and its precision for each parameter."""
        mean, sigma = np.reshape([self.priors.get(name, (0, np.inf)) for name in self.names], (-1, 2)).T
        pull = (x - mean) / sigma
        return float(-0.5 * pull @ pull), -pull / sigma, sigma**-2.0

    def to_dict(self) -> dict[str, Any]:
        return {"names": self.names, "anchor": self.anchor and asdict(self.anchor), "priors": self.priors}

    @classmethod
    def from_dict(cls, marginals: dict[str, Marginal], saved: dict[str, Any]) -> "FreeMarginals":
        priors = {name: (mean, sigma) for name, (mean, sigma) in saved["priors"].items()}
        return cls(marginals, tuple(saved["names"]), saved["anchor"] and Anchor(**saved["anchor"]), priors)
