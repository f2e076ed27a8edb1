"""A flexible distribution of one band, for a fit that has to allow for it but does not report it.

Its logarithm is a parabola, which alone gives a normal distribution or a power law, plus a few cosines.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copulf.core.arrays import Floats, ln_sum_and_shares
from copulf.core.parameter import Parameter, Role

_WAVES = 6
# Of the normal priors, in ln φ: the parabola's two terms, then the cosines.
_PRIOR_WIDTHS = (20.0, 10.0, *(3 / wave for wave in range(1, _WAVES + 1)))
# In half spans from the middle: where it starts to fade whatever its parameters, how fast, and where sums end.
_FADES_FROM, _FADE_WIDTH, _END = 1.3, 0.08, 1.8
_CELLS = 256


@dataclass(frozen=True)
class Population:
    span: tuple[float, float]
    """Within which it is flexible."""
    values: tuple[float, ...]
    margin: float = 0.0
    """How many dex more it must reach either way, to hold the galaxies that errors carry into the span."""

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
        return [
            Parameter(f"population{index}", Role.COEFFICIENT, (-20 * width, 20 * width), (0.0, width))
            for index, width in enumerate(_PRIOR_WIDTHS)
        ]

    def terms(self, x: Floats) -> Floats:
        """In rows: the part of ln φ that is fixed, then what each parameter multiplies."""
        half = (self.span[1] - self.span[0]) / 2
        u = (x - self.span[0]) / half - 1
        fade = -((np.maximum(np.abs(u) - _FADES_FROM - self.margin / half, 0) / _FADE_WIDTH) ** 2) / 2
        waves = np.polynomial.chebyshev.chebvander(np.sin(np.pi / 2 * np.clip(u, -1, 1)), _WAVES).T[1:]
        return np.vstack([fade, u, u * u, waves])

    @property
    def grid(self) -> Floats:
        """The edges of the cells that sums run over."""
        return np.mean(self.span) + (_END * np.ptp(self.span) / 2 + self.margin) * np.linspace(
            -1, 1, _CELLS + 1
        )

    @cached_property
    def _total(self) -> tuple[Floats, Floats]:
        """The logarithm of the integral, and its derivatives."""
        grid = self.grid
        terms = self.terms((grid[1:] + grid[:-1]) / 2)
        ln_sum, shares = ln_sum_and_shares(terms[0] + self.values @ terms[1:])
        return ln_sum + np.log(grid[1] - grid[0]), terms[1:] @ shares

    def ln_density(self, terms: Floats) -> Floats:
        return terms[0] + self.values @ terms[1:] - self._total[0]

    def gradient(self, terms: Floats) -> Floats:
        return terms[1:] - self._total[1][:, None]
