"""How a second band is spread at each value of a first, for a selection that depends on both.

It is a sinh-arcsinh distribution (Jones & Pewsey 2009), whose centre, width and skew are polynomials in the first
band. Line widths, for one, are skewed by inclination.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import log_ndtr

from copulf.core.arrays import Floats, ln_normal_pdf
from copulf.core.parameter import Parameter, Role

Side = Literal["at", "below", "above"]

# The degree of each polynomial, and the width of a prior that only keeps its coefficients finite.
_SHAPES = {"centre": (3, 3.0), "ln_width": (2, 1.0), "skew": (1, 1.0), "ln_tail": (0, 0.5)}
_TERMS = [(shape, power) for shape, (degree, _) in _SHAPES.items() for power in range(degree + 1)]


@dataclass(frozen=True)
class Companion:
    band: str
    x_range: tuple[float, float]
    """Of the first band in the sample. Beyond it the polynomials are held."""
    y_range: tuple[float, float]
    """Of this one."""
    values: tuple[float, ...]

    @classmethod
    def guessed(cls, band: str, x: Floats, y: Floats) -> "Companion":
        """A straight line with normal scatter, through values taken as they are."""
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

    def _powers(self, x: Floats) -> tuple[list[Floats], Floats]:
        """Of x scaled to ±1; and the derivative of that by x."""
        low, high = self.x_range
        u = np.clip(2 * (x - low) / (high - low) - 1, -1, 1)
        return [np.ones_like(u), u, u * u, u * u * u], np.where(np.abs(u) < 1, 2 / (high - low), 0.0)

    def _shapes(self, powers: list[Floats]) -> dict[str, Floats]:
        shapes = dict.fromkeys(_SHAPES, np.zeros(1))
        for (shape, power), value in zip(_TERMS, self.values, strict=True):
            shapes[shape] = shapes[shape] + value * powers[power]
        return shapes

    def ln_probability(self, side: Side, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """Of lying on this side of y, given x. With its derivatives by the parameters, in rows, and by x."""
        powers, u_by_x = self._powers(x)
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
        slopes = self._shapes([0 * u_by_x, *(power * powers[power - 1] * u_by_x for power in (1, 2, 3))])
        by_x = sum((by_shape[shape] * slopes[shape] for shape in _SHAPES), np.zeros(1))
        return value, np.array([by_shape[shape] * powers[power] for shape, power in _TERMS]), by_x

    def at_score(self, x: Floats, score: Floats) -> Floats:
        """The value that has this normal score, given x."""
        shapes = self._shapes(self._powers(x)[0])
        t = np.sinh((np.arcsinh(score) + shapes["skew"]) * np.exp(-shapes["ln_tail"]))
        return shapes["centre"] + np.exp(shapes["ln_width"]) * t
