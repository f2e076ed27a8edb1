"""One band's own luminosity or mass function. It has no floor, and needs no copula."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from copulf.copulas.ranks import Ranks
from copulf.core.arrays import LN10, Floats
from copulf.core.parameter import Parameter
from copulf.core.regions import Region
from copulf.fitting.conditionals import Values
from copulf.fitting.model import Model
from copulf.marginals.forms import SLOPES
from copulf.marginals.marginal import Marginal, check_values
from copulf.models.function.companion import Companion, Side
from copulf.models.function.integral import FunctionIntegral, side_of, tail_of
from copulf.models.function.tail import Tail
from copulf.samples.sample import Sample

_SLOPE_OF = {alpha: slope for slope, alpha in SLOPES.items()}


@dataclass(frozen=True)
class FunctionModel(Model):
    """The `model` of a `fit_function`. Its probabilities are densities, per Mpc³ if it `is_absolute`."""

    band: str
    marginal: Marginal
    """Only its form and its evolution count."""
    free: tuple[str, ...]
    """The marginal's parameters that are fitted."""
    companion: Companion | None = None
    """A second band that the selection depends on too."""
    is_absolute: bool = False
    _tails: dict[Side, Tail] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def bands(self) -> list[str]:
        return [self.band, *([self.companion.band] if self.companion else [])]

    def part_of(self, sample: Sample) -> Sample:
        return selected_part(sample, self.bands)

    @cached_property
    def signs(self) -> dict[str, int]:
        """Users see each α as a slope."""
        return {name: -1 if name in _SLOPE_OF else 1 for name in self.free}

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        declared, values = {each.name: each for each in self.marginal.declared}, self.marginal.values
        own = [declared[name].starting_at(values[name]) for name in self.free]
        shown = [
            replace(each, name=_SLOPE_OF[each.name], bounds=(-each.bounds[1], -each.bounds[0]))
            if each.name in _SLOPE_OF
            else each
            for each in own
        ]
        return (*shown, *(self.companion.parameters if self.companion else ()))

    @property
    def values(self) -> Floats:
        own = [sign * self.marginal.values[name] for name, sign in self.signs.items()]
        return np.array([*own, *(self.companion.values if self.companion else ())])

    def with_values(self, values: Floats) -> Self:
        own = {
            name: sign * float(value) for (name, sign), value in zip(self.signs.items(), values, strict=False)
        }
        companion = self.companion and replace(self.companion, values=tuple(map(float, values[len(own) :])))
        return replace(self, marginal=self.marginal.with_values(**own), companion=companion)

    @property
    def context(self) -> list[str]:
        return [] if self.marginal.z_ref is None else [f"at z = {self.marginal.z_ref:.3g}"]

    @property
    def z_ref(self) -> float:
        return self.marginal.z_ref or 0.0

    def denser(self, coefficients: Floats) -> Self:
        form = self.marginal.form.shifted(log_phi=float(coefficients[0]) / LN10)
        free = tuple(name for name in self.marginal.values if name in (*self.free, "log_phi_star"))
        return replace(self, marginal=replace(self.marginal, form=form), free=free, is_absolute=True)

    def at_reference(self, log_l: Floats, z: ArrayLike | None) -> Floats:
        """With the evolution taken out."""
        return log_l - self.marginal.q * self.marginal.dex(z)

    def tail(self, side: Side) -> Tail:
        if side not in self._tails:
            self._tails[side] = tail_of(self, side)
        return self._tails[side]

    def integral(self, region: Region, nodes: int) -> FunctionIntegral:
        return FunctionIntegral(self, region)

    def density(self, log_l: Values | ArrayLike, z: ArrayLike | None = None) -> Floats:  # type: ignore[override]
        """The function itself.

        Parameters
        ----------
        log_l : array_like
            Base-10 logarithms, in the band's units.
        z : array_like, optional
            Redshifts, if it evolves. By default the sample's median.

        Returns
        -------
        ndarray
            Per Mpc³ and dex; on an arbitrary scale unless the model `is_absolute`.
        """
        return super().density(log_l if isinstance(log_l, Mapping) else {self.band: log_l}, z=z)

    def check_values(self, values: Values) -> None:
        super().check_values(values)
        check_values({self.band: self.marginal}, {self.band: values.get(self.band, np.nan)})

    def draw_from(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        form, companion, size = self.marginal.form, self.companion, len(region.z)
        edge, falls = region.edges[self.band], rng.exponential(size=size)
        x = start = self.at_reference(edge, region.z)
        if self.band in region.above and companion and companion.band in region.edges:
            tail = self.tail(side_of(region, companion.band))
            x = tail.beyond(start, region.edges[companion.band], falls, rng)
        elif self.band in region.above:
            x = form.log_l_at(form.ln_cumulative(start) - falls)
        drawn = {self.band: edge + np.maximum(x - start, 0)}
        if companion:
            ln_above = np.zeros(size)
            if companion.band in region.above:
                ln_above = companion.ln_probability("above", x, region.above[companion.band])[0]
            drawn[companion.band] = companion.at_score(
                x, Ranks(ln_s=ln_above - rng.exponential(size=size)).score
            )
        return drawn | dict(region.at)

    def __str__(self) -> str:
        return f"{self.marginal.form.name} function of {self.band}"

    def to_dict(self) -> dict[str, Any]:
        marginal = {
            key: value for key, value in self.marginal.to_dict().items() if key in ("function", "evolution")
        }
        companion = self.companion and asdict(self.companion)
        own = {"band": self.band, "free": self.free, "companion": companion, "is_absolute": self.is_absolute}
        return {"model": {"kind": "function"} | own | marginal}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        own = saved["model"]
        companion = own["companion"] and Companion(
            own["companion"]["band"],
            *(tuple(own["companion"][key]) for key in ("x_range", "y_range", "values")),
        )
        return cls(
            own["band"],
            Marginal.from_dict(own | {"n0": 1.0}),
            tuple(own["free"]),
            companion,
            own["is_absolute"],
        )


def selected_part(sample: Sample, bands: list[str]) -> Sample:
    """The galaxies that the first of these bands selects, with no other bands than these."""
    part = sample.selected_in(bands[0])
    return replace(part, bands={name: part.bands[name] for name in bands})
