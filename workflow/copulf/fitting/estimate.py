"""A model's fitted parameters with their errors, which is the numerical part of a `Fit`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.parameter import Role
from copulf.core.uncertainty import NUDGE, standard_error
from copulf.fitting.model import Model
from copulf.marginals.forms import SLOPES

M = TypeVar("M", bound=Model, covariant=True)

Intervals = dict[str, tuple[float, float]]


class ByLabel(dict[str, float]):
    """Values or errors by label. A faint end answers both as `slope` and as `alpha`, which is minus the slope."""

    def __init__(self, items: Iterable[tuple[str, float]], sign: int):
        super().__init__(items)
        self._sign = sign

    def __missing__(self, label: str) -> float:
        owner, dot, name = label.rpartition(".")
        for one, other in SLOPES.items():
            twin = owner + dot + (other if name == one else one)
            if name in (one, other) and twin in self:
                return self._sign * self[twin]
        raise KeyError(label)


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Generic[M]):
    """`Fit` describes its attributes."""

    model: M
    search_covariance: Floats
    """The covariance of the arguments of `model.with_values`."""
    undetermined: tuple[str, ...]
    find_intervals: Callable[[], Intervals] = field(default=dict, kw_only=True)
    """It gives any intervals that are better than the errors, and is called only on demand."""
    structure_variances: dict[str, float] = field(default_factory=dict, kw_only=True)
    """The part of each quoted parameter's variance that is from large-scale structure."""

    @cached_property
    def intervals(self) -> Intervals:
        rows = zip(self.model.parameters, self.parameters.values(), self.errors.values(), strict=True)
        return {
            each.label: (value - error, value + error)
            for each, value, error in rows
            if each.role is not Role.COEFFICIENT and error > 0
        } | self.find_intervals()

    @property
    def parameters(self) -> dict[str, float]:
        labels = (parameter.label for parameter in self.model.parameters)
        return ByLabel(zip(labels, self.model.values.tolist(), strict=True), sign=-1)

    @cached_property
    def covariance(self) -> Floats:
        return self.model.response @ self.search_covariance @ self.model.response.T

    @property
    def errors(self) -> dict[str, float]:
        sigmas = zip(self.parameters, np.sqrt(np.diag(self.covariance)).tolist(), strict=True)
        return ByLabel(
            ((label, np.nan if label in self.undetermined else sigma) for label, sigma in sigmas), 1
        )

    @property
    def structure_errors(self) -> dict[str, float]:
        quoted = (each.label for each in self.model.parameters if each.role is not Role.COEFFICIENT)
        return ByLabel(((label, self.structure_variances.get(label, 0.0) ** 0.5) for label in quoted), 1)

    @property
    def counting_errors(self) -> dict[str, float]:
        errors, parts = self.errors, self.structure_errors.items()
        return ByLabel(((label, abs(errors[label] ** 2 - part**2) ** 0.5) for label, part in parts), 1)

    @property
    def implied_errors(self) -> dict[str, float]:
        """The errors of what follows from the parameters, such as an anchored φ*. They are NaN if undetermined."""
        if not (implied := self.model.implied):
            return {}

        def values(model: Model) -> Floats:
            return np.array([*model.implied.values()])

        sigmas = standard_error(values, self.model, self.nudged_models)
        loose = np.isin(list(self.parameters), self.undetermined)
        moved = values(self.model.with_values(self.model.values + 1e-4 * loose)) - values(self.model)
        sigmas[np.abs(moved) > 1e-9] = np.nan
        return dict(zip(implied, sigmas.tolist(), strict=True))

    @cached_property
    def nudged_models(self) -> list[M]:
        """One small step along each axis of the covariance, for `uncertainty.with_band`."""
        variances, axes = np.linalg.eigh(self.search_covariance)
        x, (low, high) = self.model.values, np.transpose([each.bounds for each in self.model.parameters])
        found = []
        for step in (NUDGE * axes * np.sqrt(np.maximum(variances, 0))).T:
            outside = np.any((x + step < low - 1e-9) | (x + step > high + 1e-9))
            found.append(self.model.with_values(np.clip(x + (-step if outside else step), low, high)))
        return found

    def errors_of(self, gradient: Floats) -> Floats:
        """Return the standard errors of some quantities, from their derivatives with a row for each parameter."""
        variances = (np.tensordot(self.search_covariance, gradient, 1) * gradient).sum(axis=0)
        return np.sqrt(np.maximum(variances, 0))

    def widened_by_structure(self, covariance: Floats) -> Self:
        """Return the fit with this added to its `search_covariance`, as the part from large-scale structure."""
        added = (self.model.response @ covariance * self.model.response).sum(axis=1).clip(0)
        variances = {
            each.label: self.structure_variances.get(each.label, 0.0) + variance
            for each, variance in zip(self.model.parameters, added.tolist(), strict=True)
            if each.role is not Role.COEFFICIENT
        }
        return replace(
            self, search_covariance=self.search_covariance + covariance, structure_variances=variances
        )

    def with_undetermined(self, labels: set[str]) -> Self:
        """Return the fit with these parameters undetermined too."""
        loose = labels.union(self.undetermined)
        return replace(self, undetermined=tuple(label for label in self.parameters if label in loose))
