"""The smooth model of fits of format 2, which files still hold. It answers questions, and is never fitted.

Its density is a sum of products of quadratic B-splines, one for each node of each of two bands. The logarithms of
their heights are a cubic spline over the nodes, and each band's values scale as (1 + z)^q.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.core.parameter import Parameter, Role
from copulf.core.regions import Region
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.model import Integral, Model, Strays
from copulf.samples.sample import Sample

# Further nodes lie on each side, at these multiples of the inner ones' span. Only strays reach them.
_OUTER = np.array([0.015, 0.03, 0.2, 0.6, 1.5, 3])


class _Axis:
    """One band's B-splines."""

    def __init__(self, inner: Floats):
        from scipy.interpolate import BSpline  # Deferred: it is slow to import.

        span = np.ptp(inner)
        nodes = np.concatenate([inner[0] - span * _OUTER[::-1], inner, inner[-1] + span * _OUTER])
        borders = (nodes[1:] + nodes[:-1]) / 2
        knots = np.pad(borders, 1, "reflect", reflect_type="odd")
        knots = np.pad(knots, 1, "reflect", reflect_type="odd")
        self.ends, self._splines = borders[[0, -1]], BSpline(knots, np.eye(len(nodes)), 2)
        self._integrals = self._splines.antiderivative()
        self.even = np.pad(1 / np.gradient(inner) / len(inner), len(_OUTER))
        profile = (1 + ((nodes - (inner[0] + inner[-1]) / 2) / (0.7 * span)) ** 2) ** -2.0
        profile[[0, 1, -2, -1]] *= 1e-3
        self.strays = profile / (profile @ self.between(*self.ends))

    def at(self, values: Floats) -> Floats:
        return self._splines(np.clip(values, *self.ends))

    def between(self, low: Floats, high: Floats) -> Floats:
        masses = self._integrals(np.clip(high, *self.ends)) - self._integrals(np.clip(low, *self.ends))
        # Rounding must not lend a far tail some of the bulk.
        return masses * (masses > 1e-14)


@dataclass(frozen=True, eq=False)
class StoredSpline(Model):
    saved: dict[str, Any]
    """The model as its file has it."""
    vector: Floats
    """The cubic spline's coefficients, each band's q, and ln of a factor that carries the error of counting."""
    axes: tuple[_Axis, ...]
    conditioned_on: str | None
    is_strays: bool = False

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        own = saved["model"]
        axes = tuple(_Axis(np.array(inner)) for inner in own["grid"]["nodes"].values())
        values = [*saved["parameters"].values(), 0][: own["grid"]["splines"] ** 2 + 3]
        return cls(own, np.array(values, float), axes, saved.get("given"))

    def to_dict(self) -> dict[str, Any]:
        return {"model": self.saved}

    def covariance_from(self, saved: dict[str, Any]) -> Floats:
        covariance = np.array(saved["search_covariance"], float)
        if len(covariance) < len(self.vector):
            covariance = np.pad(covariance, (0, 1))
            covariance[-1, -1] = self.is_absolute and self.saved["normalisation"]["counting_error"] ** 2
        return covariance

    @property
    def bands(self) -> list[str]:
        return list(self.saved["grid"]["nodes"])

    @property
    def z_ref(self) -> float:
        return self.saved["grid"]["z_ref"]

    @property
    def given(self) -> str | None:
        return self.conditioned_on

    @property
    def is_absolute(self) -> bool:
        return bool(self.saved["normalisation"] and self.saved["normalisation"]["is_absolute"])

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        size, bounds = self.saved["grid"]["splines"], (-1e9, 1e9)
        surface = [Parameter(f"c{i}_{j}", Role.COEFFICIENT, bounds) for i, j in np.ndindex(size, size)]
        evolution = [Parameter("q", Role.LUMINOSITY_EVOLUTION, bounds, owner=band) for band in self.bands]
        return (*surface, *evolution, Parameter("counting", Role.COEFFICIENT, bounds))

    @property
    def values(self) -> Floats:
        return self.vector

    def with_values(self, values: Floats) -> Self:
        return replace(self, vector=values)

    @property
    def evolution(self) -> Floats:
        return self.vector[-3:-1]

    def part_of(self, sample: Sample) -> Sample:
        """Where other bands select too, it was fitted to the galaxies that its first band selects."""
        part = sample if set(sample.selecting_bands) <= set(self.bands) else sample.selected_in(self.bands[0])
        return replace(part, bands={band: part.bands[band] for band in self.bands})

    @cached_property
    def heights(self) -> Floats:
        first, second = self.axes
        scale = self.saved["normalisation"] or {"intercept": 0, "gradient": np.zeros(len(self.vector) - 1)}
        ln_scale = scale["intercept"] + self.vector @ np.append(scale["gradient"], 1)
        if self.is_strays:
            return np.exp(ln_scale) * np.outer(first.strays, second.strays)
        size = self.saved["grid"]["splines"]
        distance = np.abs(np.linspace(1, size - 2, np.count_nonzero(first.even))[:, None] - np.arange(size))
        cubic = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
        surface = np.pad(cubic @ self.vector[:-3].reshape(size, size) @ cubic.T, len(_OUTER))
        return np.outer(first.even, second.even) * np.exp(ln_scale + np.clip(surface, -300, 300))

    def strays(self, sample: Sample) -> Strays | None:
        if self.is_strays:
            return None
        model = replace(self, is_strays=True)
        likelihood = Likelihood(sample, model)
        with np.errstate(all="ignore"):
            odds = np.exp(likelihood.selected.value(self) - likelihood.selected.value(model))
            return Strays(1 / (1 + odds), likelihood.terms(model))

    def shifts(self, z: Floats) -> Floats:
        return np.outer(self.evolution, np.log10((1 + z) / (1 + self.z_ref)))

    def kernels(self, region: Region) -> list[Floats]:
        """Return each band's B-splines at its value in the region, or summed over its range."""
        return [
            axis.at(region.at[band] - shift)
            if band in region.at
            else axis.between(region.above.get(band, -np.inf) - shift, region.below.get(band, np.inf) - shift)
            for band, axis, shift in zip(self.bands, self.axes, self.shifts(region.z), strict=True)
        ]

    def integral(self, region: Region, nodes: int) -> Integral:
        return _SplineIntegral(region)

    def draw_from(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        parts = region.disjoint_parts()
        with np.errstate(divide="ignore"):
            ln_masses = np.array([self.integral(part, 0).value(self) for part in parts])
        chosen = np.argmax(ln_masses + rng.gumbel(size=ln_masses.shape), axis=0)
        drawn = {band: np.empty(len(chosen)) for band in self.bands}
        for index, part in enumerate(parts):
            part = part.take(chosen == index)
            for band in self.bands:
                if band not in part.at:
                    part = replace(part, at={**part.at, band: self._drawn(part, band, rng)})
                drawn[band][chosen == index] = part.at[band]
        return drawn

    def _drawn(self, region: Region, band: str, rng: np.random.Generator) -> Floats:
        """Invert the band's distribution function within the region."""
        from scipy.optimize.elementwise import find_root  # Deferred: it is slow to import.

        index, kernels = self.bands.index(band), self.kernels(region)
        axis, shift = self.axes[index], self.shifts(region.z)[index]
        heights = kernels[1 - index] @ (self.heights if index else self.heights.T)
        low = np.maximum(region.above.get(band, -np.inf) - shift, axis.ends[0])
        wanted = rng.random(len(low)) * (heights * kernels[index]).sum(axis=1)

        def miss(high: Floats, rows: Ints) -> Floats:
            return (heights[rows] * axis.between(low[rows], high)).sum(axis=1) - wanted[rows]

        rows = np.arange(len(low))
        return shift + find_root(miss, (low, axis.ends[1]), args=(rows,), tolerances={"xatol": 1e-4}).x

    def __str__(self) -> str:
        return f"smooth model of {' and '.join(self.bands)}"


class _SplineIntegral(Integral):
    """It keeps its kernels for as long as the evolution stays the same."""

    def __init__(self, region: Region):
        self._parts, self._evolution = region.disjoint_parts(), np.full(2, np.nan)

    def value(self, model: StoredSpline, /) -> Floats:
        if (model.evolution != self._evolution).any():
            self._evolution, self._kernels = model.evolution, list(map(model.kernels, self._parts))
        return np.log(sum((first @ model.heights * second).sum(axis=1) for first, second in self._kernels))
