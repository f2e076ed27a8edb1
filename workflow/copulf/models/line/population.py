"""A flexible distribution of one band, for a fit that has to allow for it but does not report it.

Its logarithm is a parabola, which alone gives a normal distribution or a power law, plus a few cosines.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from copulf.core.arrays import LN10, Floats
from copulf.core.parameter import Parameter, Role

_WAVES = 6
# These are the widths of the normal priors, in ln φ: the parabola's two terms, then the cosines.
_PRIOR_WIDTHS = (20.0, 10.0, *(3 / wave for wave in range(1, _WAVES + 1)))
# In half spans from the middle, these say where it always starts to fade, how fast, and where sums end.
_FADES_FROM, _FADE_WIDTH, _END = 1.3, 0.08, 1.8
_UNIT_GRID = np.linspace(-1, 1, 257)
_SHAPE = [
    Parameter(f"population{index}", Role.COEFFICIENT, (-20 * width, 20 * width), (0.0, width))
    for index, width in enumerate(_PRIOR_WIDTHS)
]
_LEVEL = Parameter("population_level", Role.COEFFICIENT)


@dataclass(frozen=True)
class Population:
    """ln φ = a u + b u² + Σₖ cₖ cos(kπ (1 − u) / 2), where u runs from −1 to 1 across the span."""

    span: tuple[float, float]
    shape: tuple[float, ...]
    margin: float = 0.0
    """How many dex more it must reach either way, to hold the galaxies that errors carry into the span."""
    level: float | None = None
    """What the counts add to log φ to make it a density per Mpc³. None leaves its scale arbitrary."""

    @classmethod
    def normal(
        cls, span: tuple[float, float], mean: float, sigma: float, margin: float = 0.0
    ) -> "Population":
        middle, half = (span[0] + span[1]) / 2, (span[1] - span[0]) / 2
        return cls(
            span, ((mean - middle) * half / sigma**2, -((half / sigma) ** 2) / 2, *[0.0] * _WAVES), margin
        )

    @property
    def parameters(self) -> list[Parameter]:
        return [*_SHAPE, *([] if self.level is None else [_LEVEL.starting_at(self.level)])]

    @property
    def values(self) -> tuple[float, ...]:
        return self.shape if self.level is None else (*self.shape, self.level)

    def with_values(self, values: Sequence[Any], z: Floats | None = None) -> Self:
        return replace(
            self, shape=tuple(values[: len(_SHAPE)]), level=None if self.level is None else values[-1]
        )

    def terms(self, x: Floats) -> Floats:
        """Return in rows the part of ln φ that is fixed, then what each parameter multiplies."""
        half = (self.span[1] - self.span[0]) / 2
        u = (x - self.span[0]) / half - 1
        fade = -((np.maximum(np.abs(u) - _FADES_FROM - self.margin / half, 0) / _FADE_WIDTH) ** 2) / 2
        waves = np.polynomial.chebyshev.chebvander(np.sin(np.pi / 2 * np.clip(u, -1, 1)), _WAVES).T[1:]
        return np.vstack([fade, u, u * u, waves])

    @property
    def grid(self) -> Floats:
        """The edges of the cells that sums run over."""
        low, high = self.span
        reach = _END * (high - low) / 2 + self.margin
        return (low + high) / 2 + reach * _UNIT_GRID

    def ln_density(self, terms: Floats) -> Floats:
        ln_level = 0.0 if self.level is None else LN10 * self.level
        # A coefficient that evolves has a value for each galaxy.
        shape = np.array(np.broadcast_arrays(*self.shape))
        return terms[0] + ln_level + np.einsum("p...,p...->...", shape, terms[1:])

    def gradient(self, terms: Floats) -> Floats:
        return terms[1:] if self.level is None else np.vstack([terms[1:], np.full(terms.shape[1], LN10)])
