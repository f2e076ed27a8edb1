"""Where the smooth model lives: the nodes of two bands, and the splines over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from copulf.core.arrays import Floats
from copulf.models.smooth.grid_axis import GridAxis

# Further nodes on each side, in units of the inner ones' span. Only stray galaxies lie there.
_OUTER = np.array([0.015, 0.03, 0.2, 0.6, 1.5, 3])
INNER = slice(len(_OUTER), -len(_OUTER))


@dataclass(frozen=True, eq=False)
class SmoothGrid:
    inner: dict[str, Floats]
    """Each band's nodes at `z_ref`. The splines' knots are evenly spaced among them, not in dex."""
    splines: int
    """Along each band."""
    z_ref: float

    @property
    def bands(self) -> list[str]:
        return list(self.inner)

    @cached_property
    def axes(self) -> list[GridAxis]:
        return [
            GridAxis(np.concatenate([x[0] - np.ptp(x) * _OUTER[::-1], x, x[-1] + np.ptp(x) * _OUTER]))
            for x in self.inner.values()
        ]

    @cached_property
    def basis(self) -> Floats:
        """Cubic B-splines, as (nodes, splines). It serves both bands, and is zero at the outer nodes."""
        place = np.linspace(1, self.splines - 2, len(self.axes[0]) - 2 * len(_OUTER))
        distance = np.abs(place[:, None] - np.arange(self.splines))
        splines = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
        return np.pad(splines, [(len(_OUTER),) * 2, (0, 0)])

    @cached_property
    def basis_products(self) -> Floats:
        """Of every pair of splines, as (nodes, splines²)."""
        return (self.basis[:, :, None] * self.basis[:, None]).reshape(len(self.basis), -1)

    @cached_property
    def summed_bases(self) -> list[Floats]:
        """Each axis's `operator` times the basis, as (rows, splines, nodes)."""
        return [axis.operator[:, None] * self.basis.T for axis in self.axes]

    @cached_property
    def flat(self) -> Floats:
        """The density at the nodes where the spline is zero: even in the knots' coordinates, with unit mass."""
        first, second = (np.pad(1 / np.gradient(x) / len(x), len(_OUTER)) for x in self.inner.values())
        return np.outer(first, second)

    @cached_property
    def strays(self) -> Floats:
        """The density of galaxies that are unlike all the others: broad, with long tails and unit mass."""
        profiles = []
        for x, axis in zip(self.inner.values(), self.axes, strict=True):
            profile = (1 + ((axis.nodes - (x[0] + x[-1]) / 2) / (0.7 * np.ptp(x))) ** 2) ** -2.0
            profile[[0, 1, -2, -1]] *= 1e-3
            profiles.append(profile / (profile @ axis.quadrature))
        return np.outer(*profiles)

    def epoch(self, z: Floats) -> Floats:
        """log (1 + z), from `z_ref`."""
        return np.log10((1 + z) / (1 + self.z_ref))

    def tabulated(self, density: Floats) -> Floats:
        """Both axes' operators applied to a density at the nodes."""
        return self.axes[0].operator @ density @ self.axes[1].operator.T

    def to_dict(self) -> dict[str, Any]:
        return {"nodes": self.inner, "splines": self.splines, "z_ref": self.z_ref}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        nodes = {band: np.array(values, float) for band, values in saved["nodes"].items()}
        return cls(nodes, saved["splines"], saved["z_ref"])
