"""How a second band is spread at each value of a first, for a selection that depends on both.

It is a sinh-arcsinh distribution (Jones & Pewsey 2009), whose centre, width and skew are polynomials in the first
band. Line widths, for one, are skewed by inclination.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import log_ndtr

from copulf.core.arrays import Floats, ln_normal_pdf
from copulf.core.parameter import Parameter, Role
from copulf.models.factored.factors import Side

# Each polynomial has a degree, and the width of a prior that only keeps its coefficients finite.
_SHAPES = {"centre": (3, 3.0), "ln_width": (2, 1.0), "skew": (1, 1.0), "ln_tail": (0, 0.5)}
_TERMS = [(shape, power) for shape, (degree, _) in _SHAPES.items() for power in range(degree + 1)]


@dataclass(frozen=True)
class Companion:
    """y = centre + width × sinh((asinh(s) + skew) / tail), where s is a standard normal score."""

    band: str
    x_range: tuple[float, float]
    """The sample's range in the first band. Beyond it the polynomials are held."""
    y_range: tuple[float, float]
    values: tuple[float, ...]
    drift: tuple[float, float] | None = None
    """The q and z_ref of a fit from an older file, in which `x_range` moved with the knee."""

    @classmethod
    def guessed(cls, band: str, x: Floats, y: Floats) -> "Companion":
        """Start from a straight line with normal scatter, through values taken as they are."""
        x_range = float(x.min()), float(x.max())
        line = np.polynomial.Polynomial.fit(x, y, 1, domain=x_range)
        start = {("centre", 0): line.coef[0], ("centre", 1): line.coef[1]}
        start["ln_width", 0] = np.log(max(float(np.std(y - line(x))), 0.05))
        return cls(
            band,
            x_range,
            (float(y.min()), float(y.max())),
            tuple(float(start.get(term, 0)) for term in _TERMS),
        )

    @property
    def parameters(self) -> list[Parameter]:
        found = []
        for (shape, power), value in zip(_TERMS, self.values, strict=True):
            is_flat = (shape, power) in (("centre", 0), ("ln_width", 0))
            prior = None if is_flat else (0.0, _SHAPES[shape][1])
            found.append(
                Parameter(f"{shape}{power}", Role.COEFFICIENT, prior=prior, owner=self.band).starting_at(
                    value
                )
            )
        return found

    def with_values(self, values: Sequence[Any], z: Floats | None = None) -> Self:
        shift: Any = 0.0
        if self.drift and z is not None:
            shift = self.drift[0] * np.log10((1 + z) / (1 + self.drift[1]))
        return replace(self, values=tuple(values), x_range=(self.x_range[0] + shift, self.x_range[1] + shift))

    def _powers(self, x: Floats) -> list[Floats]:
        """Return the powers of x, once it is scaled to ±1."""
        low, high = self.x_range
        u = np.clip(2 * (x - low) / (high - low) - 1, -1, 1)
        return [np.ones_like(u), u, u * u, u * u * u]

    def _shapes(self, powers: list[Floats]) -> dict[str, Floats]:
        shapes = dict.fromkeys(_SHAPES, np.zeros(1))
        for (shape, power), value in zip(_TERMS, self.values, strict=True):
            shapes[shape] = shapes[shape] + value * powers[power]
        return shapes

    def ln_probability(self, side: Side, x: Floats, y: Floats) -> tuple[Floats, list[Floats]]:
        powers = self._powers(x)
        shapes = self._shapes(powers)
        width, tail = np.exp(shapes["ln_width"]), np.exp(shapes["ln_tail"])
        t = (y - shapes["centre"]) / width
        stretched, root = tail * np.arcsinh(t), np.hypot(1, t)
        angle = np.clip(stretched - shapes["skew"], -8, 8)
        score, cosh = np.sinh(angle), np.cosh(angle)
        if side == "at":
            value = ln_normal_pdf(score) + np.log(tail * cosh / (width * root))
            by_angle = score / cosh - score * cosh
            by_t = by_angle * tail / root - t / root**2
        else:
            sign = 1 if side == "below" else -1
            value = log_ndtr(sign * score)
            by_angle = sign * np.exp(ln_normal_pdf(score) - value) * cosh
            by_t = by_angle * tail / root
        by_shape = {
            "centre": -by_t / width,
            "ln_width": -by_t * t - (side == "at"),
            "skew": -by_angle,
            "ln_tail": by_angle * stretched + (side == "at"),
        }
        return value, [by_shape[shape] * powers[power] for shape, power in _TERMS]

    def at_score(self, x: Floats, score: Floats) -> Floats:
        shapes = self._shapes(self._powers(x))
        t = np.sinh((np.arcsinh(score) + shapes["skew"]) * np.exp(-shapes["ln_tail"]))
        return shapes["centre"] + np.exp(shapes["ln_width"]) * t
