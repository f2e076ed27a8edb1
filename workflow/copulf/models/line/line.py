"""A line, straight or with one bend, and normal scatter about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_ndtr

from copulf.core.arrays import Floats, ln_normal_pdf
from copulf.core.parameter import Parameter, Role
from copulf.models.factored.factors import Side

# A corner would put a kink in the likelihood at every galaxy.
_BEND_WIDTH_DEX = 0.1
_SLOPES, _SCATTERS = (-30.0, 30.0), (0.002, 10.0)


@dataclass(frozen=True)
class Line:
    """y is normal about normalisation + slope × (x − pivot). A bend is rounded by the function ln(1 + eᵗ)."""

    pivot: float
    values: tuple[float, ...]
    """These are the slope, y at the pivot and the scatter; then, if it bends, where it does and the slope above."""
    bend_range: tuple[float, float] | None = None

    @property
    def parameters(self) -> list[Parameter]:
        found = [
            Parameter("slope", Role.SHAPE, _SLOPES),
            Parameter("normalisation", Role.SHAPE, (self.values[1] - 20, self.values[1] + 20)),
            Parameter("scatter", Role.SHAPE, _SCATTERS),
        ]
        if self.bend_range:
            found += [
                Parameter("bend", Role.KNEE, self.bend_range),
                Parameter("slope_above", Role.SHAPE, _SLOPES),
            ]
        return found

    def with_values(self, values: Sequence[Any], z: Floats | None = None) -> Self:
        return replace(self, values=tuple(values))

    @property
    def scatter(self) -> float:
        return self.values[2]

    def mean(self, x: Floats) -> Floats:
        slope, normalisation, _, *bent = self.values
        straight = normalisation + slope * (x - self.pivot)
        return straight + (bent[1] - slope) * self._past_bend(x) if bent else straight

    def _past_bend(self, x: Floats) -> Floats:
        """Return how much of the way from the pivot to x lies above the bend."""
        there, at_pivot = (
            np.logaddexp(0, (end - self.values[3]) / _BEND_WIDTH_DEX) for end in (x, self.pivot)
        )
        return _BEND_WIDTH_DEX * (there - at_pivot)

    def ln_probability(
        self, side: Side, x: Floats, y: Floats, error: Floats | float = 0.0
    ) -> tuple[Floats, list[Floats]]:
        """A normal error in y adds to the scatter in quadrature."""
        width = np.sqrt(self.scatter**2 + error**2)
        score = (y - self.mean(x)) / width
        if side == "at":
            value, by_mean = ln_normal_pdf(score) - np.log(width), score / width
            by_scatter = (by_mean * score - 1 / width) * (self.scatter / width)
        else:
            sign = 1 if side == "below" else -1
            value = log_ndtr(sign * score)
            by_mean = -sign / width * np.exp(np.maximum(ln_normal_pdf(score) - value, -600))
            by_scatter = by_mean * score * (self.scatter / width)
        if not self.bend_range:
            return value, [by_mean * (x - self.pivot), by_mean, by_scatter]
        slope, _, _, bend, above = self.values
        past = self._past_bend(x)
        by_bend = (above - slope) * (
            expit((self.pivot - bend) / _BEND_WIDTH_DEX) - expit((x - bend) / _BEND_WIDTH_DEX)
        )
        return value, [
            by_mean * (x - self.pivot - past),
            by_mean,
            by_scatter,
            by_mean * by_bend,
            by_mean * past,
        ]

    def at_score(self, x: Floats, score: Floats) -> Floats:
        return self.mean(x) + self.scatter * score
