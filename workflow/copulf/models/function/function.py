"""An analytic form as the density of a model, with its parameters as users see them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.parameter import Parameter, Role
from copulf.marginals.forms import SLOPES, Form
from copulf.models.factored.factors import KNEE

SECOND_KNEE = "log_l_star2"
SLOPE_OF = {alpha: slope for slope, alpha in SLOPES.items()}


@dataclass(frozen=True)
class Function:
    """Each α of the form is shown as a slope, which is minus it."""

    form: Form
    one_knee: bool = False
    """Whether the two terms of a double Schechter function share their knee."""

    @cached_property
    def _signs(self) -> dict[str, int]:
        """The form's names for the parameters, each with the sign that it is shown with."""
        return {
            each.name: -1 if each.role is Role.FAINT_SLOPE else 1
            for each in self.form.declared
            if not (self.one_knee and each.name == SECOND_KNEE)
        }

    @property
    def parameters(self) -> list[Parameter]:
        values = self.form.values
        own = [each.starting_at(values[each.name]) for each in self.form.declared if each.name in self._signs]
        return [
            replace(each, name=SLOPE_OF[each.name], bounds=(-each.bounds[1], -each.bounds[0]))
            if each.role is Role.FAINT_SLOPE
            else each
            for each in own
        ]

    @property
    def values(self) -> tuple[float, ...]:
        values = self.form.values
        return tuple(sign * values[name] for name, sign in self._signs.items())

    def with_values(self, values: Sequence[Any], z: Floats | None = None) -> Self:
        own = {name: sign * value for (name, sign), value in zip(self._signs.items(), values, strict=True)}
        if self.one_knee:
            own[SECOND_KNEE] = own[KNEE]
        return replace(self, form=self.form.with_values(own, z))

    def terms(self, x: Floats) -> Floats:
        return x

    def ln_density(self, terms: Floats) -> Floats:
        return self.form.ln_phi(terms)

    def gradient(self, terms: Floats) -> Floats:
        return np.array(self.as_shown(self.form.ln_phi_gradient(terms)))

    def as_shown(self, by_form: Floats) -> list[Floats]:
        """Turn derivatives by the form's parameters into those by this function's."""
        rows = dict(zip(self.form.values, by_form, strict=True))
        if self.one_knee:
            rows[KNEE] = rows[KNEE] + rows[SECOND_KNEE]
        return [sign * rows[name] for name, sign in self._signs.items()]
