"""One band's own luminosity or mass function. It has no floor, and needs no copula."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput
from copulf.core.regions import Region
from copulf.fitting.conditionals import Values
from copulf.marginals.forms import form_from_dict
from copulf.marginals.marginal import Marginal, check_values
from copulf.models.factored.factors import KNEE, LEVEL, Evolution, Side, Term, with_tuples
from copulf.models.factored.model import FactoredModel
from copulf.models.function.companion import Companion
from copulf.models.function.function import SLOPE_OF, Function
from copulf.models.function.user_form import UserForm
from copulf.samples.sample import Sample

_STEP_DEX = 0.02
_MOST_COLUMNS = 128
# A user's own form is tabulated so far from the middle of the galaxies.
_USER_GRID = np.arange(-8, 6, 0.01)
# A companion's tables reach so far past the sample's own range. Lower cuts count as if they were at that edge.
_MARGIN_DEX, _BRIGHT_MARGIN_DEX = 0.5, 1.5


@dataclass(frozen=True)
class FunctionModel(FactoredModel):
    """The `model` of a `fit_function`. Its densities are per Mpc³ if it `is_absolute`."""

    band: str
    function: Function
    held: tuple[str, ...] = (LEVEL,)
    """The function's parameters that are not fitted. The density is one of them until the counts have set it."""
    companion: Companion | None = None
    """A second band that the selection depends on too."""
    is_absolute: bool = False
    evolution: Evolution = field(default_factory=Evolution)

    level = LEVEL

    @property
    def bands(self) -> list[str]:
        return [self.band, *([self.companion.band] if self.companion else [])]

    @property
    def described(self) -> list[str]:
        return [self.band]

    @property
    def factors(self) -> tuple[Function, Companion | None]:
        return self.function, self.companion

    def with_factors(self, density: Function, conditional: Companion | None, evolution: Evolution) -> Self:
        return replace(self, function=density, companion=conditional, evolution=evolution)

    @property
    def _has_own_law(self) -> bool:
        """Whether a factor follows the redshift by itself, and not through the `evolution`."""
        return isinstance(self.function.form, UserForm) or bool(self.companion and self.companion.drift)

    @property
    def evolves(self) -> bool:
        return self._has_own_law or super().evolves

    @property
    def changes_shape(self) -> bool:
        return self._has_own_law or super().changes_shape

    @property
    def marginal(self) -> Marginal:
        """The form at `z_ref`, with only the first powers of the evolution in L* and φ*."""
        q, p = (self.evolution.coefficients.get(Term(label, 1), 0.0) for label in (KNEE, LEVEL))
        return Marginal(self.function.form, 1.0, self.z_ref if self.evolves else None, q, p)

    def at_reference(self, log_l: Floats, z: ArrayLike | None) -> Floats:
        """Take the evolution of the knee out of some values."""
        return log_l if z is None else log_l - self.evolution.change(KNEE, z)

    @cached_property
    def grid(self) -> tuple[Floats, Floats]:
        if not self.companion:
            return self.function.form.log_l_star + _USER_GRID, np.arange(2.0)
        (low, high), (first, last) = self.companion.x_range, self.companion.y_range
        columns = min(int((last - first + 2 * _MARGIN_DEX) / _STEP_DEX), _MOST_COLUMNS)
        return (
            np.arange(low - _MARGIN_DEX, high + _BRIGHT_MARGIN_DEX + _STEP_DEX, _STEP_DEX),
            np.linspace(first - _MARGIN_DEX, last + _MARGIN_DEX, columns),
        )

    @property
    def x_extent(self) -> tuple[float, float]:
        return -np.inf, self.grid[0][-1] if self.companion else np.inf

    @property
    def sliding(self) -> str | None:
        return None if self.companion else KNEE

    def summed(
        self, factors: Any, sign: int, side: Side | None, with_gradient: bool
    ) -> Callable[..., Floats]:
        """Where the companion may be anything, a built-in form's own n(>L) serves, which is exact at any L."""
        if side or isinstance(self.function.form, UserForm):
            return super().summed(factors, sign, side, with_gradient)
        function, count = factors[0], len(self.companion.values) if self.companion else 0

        def above(x: Floats, y: Floats) -> Floats:
            rows = [function.form.ln_cumulative(x)]
            if with_gradient:
                rows += [
                    *function.as_shown(function.form.ln_cumulative_gradient(x)),
                    *[np.zeros(len(x))] * count,
                ]
            return np.array(rows)

        return above

    def check_region(self, region: Region) -> None:
        if self.band not in region.at and self.band not in region.above:
            raise MissingInput(
                f"The function of {self.band} says nothing of galaxies too faint for its sample, so it needs a value "
                f"of {self.band}, or one to lie above."
            )

    def denser(self, coefficients: Floats) -> Self:
        held = tuple(label for label in self.held if label != LEVEL)
        return replace(self, held=held, is_absolute=True).scaled(coefficients)

    def part_of(self, sample: Sample) -> Sample:
        return selected_part(sample, self.bands)

    def density(self, log_l: Values | ArrayLike, z: ArrayLike | None = None) -> Floats:  # type: ignore[override]
        """The function itself.

        Parameters
        ----------
        log_l : array_like, or mapping of str to array_like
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

    def __str__(self) -> str:
        return f"{self.function.form.name} function of {self.band}"

    def to_dict(self) -> dict[str, Any]:
        own = {"kind": "function", "band": self.band, "held": self.held, "is_absolute": self.is_absolute}
        function = {"function": self.function.form.to_dict(), "one_knee": self.function.one_knee}
        parts = {
            "companion": self.companion and asdict(self.companion),
            "evolution": self.evolution.to_dict(),
        }
        return {"model": own | function | parts}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        own = with_tuples(saved["model"])
        read = UserForm.from_dict if own["function"]["form"] == UserForm.name else form_from_dict
        function = Function(read(own["function"]), own.get("one_knee", False))
        companion = own["companion"] and Companion(**with_tuples(own["companion"]))
        if "held" not in own:
            # Older files name the free parameters, and their companion moves with the knee.
            own["held"] = tuple(
                SLOPE_OF.get(name, name) for name in function.form.values if name not in own["free"]
            )
            if companion and (old := own["evolution"]):
                companion = replace(companion, drift=(old["q"], old["z_ref"]))
        evolution = Evolution.from_dict(own["evolution"])
        return cls(own["band"], function, own["held"], companion, own["is_absolute"], evolution)


def selected_part(sample: Sample, bands: list[str]) -> Sample:
    """Return the galaxies that the first of these bands selects, with no other bands than these."""
    part = sample.selected_in(bands[0])
    return replace(part, bands={name: part.bands[name] for name in bands})
