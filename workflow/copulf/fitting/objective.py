"""A likelihood as a function of one vector of free parameters: the copula's, then the marginals'."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from copulf.arrays import Floats
from copulf.fitting.optimise import Evaluation, Optimum, summarise
from copulf.marginals.marginal import Marginal
from copulf.models.floors import clearance
from copulf.models.free_marginals import FreeMarginals
from copulf.samples.sample import Sample


class Dependence(Protocol):
    """A pair copula or a vine."""

    @property
    def parameters(self) -> tuple[float, ...]: ...

    @property
    def parameter_names(self) -> tuple[str, ...]: ...

    @property
    def bounds(self) -> tuple[tuple[float, float], ...]: ...

    def with_parameters(self, values: Iterable[float]) -> Self: ...


class Placed(Protocol):
    def scores(self, copula: Any, by_marginals: bool, /) -> tuple[Floats, Floats]:
        """ln p of each galaxy, and its derivatives: by the copula's parameters, then by each marginal's."""


class Likelihood(Protocol):
    sample: Sample
    weights: Floats | None

    def at(self, marginals: Sequence[Marginal], /) -> Placed: ...

    def total(self, marginals: Sequence[Marginal], copula: Any, /) -> float: ...


@dataclass(frozen=True)
class Parametrisation:
    copula: Dependence
    free: FreeMarginals

    @property
    def names(self) -> list[str]:
        return [*self.copula.parameter_names, *self.free.names]

    @property
    def start(self) -> Floats:
        return np.array([*self.copula.parameters, *self.free.start])

    @cached_property
    def bounds(self) -> Floats:
        return np.array([*self.copula.bounds, *self.free.bounds])

    def at(self, x: Floats) -> tuple[dict[str, Marginal], Any]:
        """The marginals and the copula."""
        count = len(self.copula.parameters)
        return self.free.at(x[count:]), self.copula.with_parameters(x[:count])


@dataclass(frozen=True)
class Problem:
    """The objective of a fit: ln L, with any priors."""

    likelihood: Likelihood
    parameters: Parametrisation
    repulsion: float = 0.0
    """The weight of a term that keeps each free floor below the faintest galaxy; see `climb`."""

    def __call__(self, x: Floats) -> Evaluation | None:
        (marginals, copula), free = self.parameters.at(x), self.parameters.free
        placed = self.likelihood.at(list(marginals.values()))
        found = summarise(*placed.scores(copula, bool(free.names)), self.likelihood.weights)
        if found is None or not free.names:
            return found
        count = len(copula.parameters)
        jacobian = np.eye(len(x), len(found.gradient))
        jacobian[count:, count:] = free.jacobian(marginals)
        gradient, scatter = jacobian @ found.gradient, jacobian @ found.scatter @ jacobian.T
        ln_prior, pull, precision = self._prior(x[count:], marginals)
        gradient[count:] += pull
        scatter[count:, count:] += precision
        return Evaluation(found.value + ln_prior, gradient, scatter) if np.isfinite(ln_prior) else None

    def _prior(self, x: Floats, marginals: dict[str, Marginal]) -> tuple[float, Floats, Floats]:
        """All that is added to ln L, with its gradient and curvature by the marginals' parameters."""
        value, pull, precision = self.parameters.free.prior(x)
        if not self.repulsion:
            return value, pull, np.diag(precision)
        gap = clearance(self.parameters.free, marginals, self.likelihood.sample)
        return (
            value + self.repulsion * float(gap.ln_below.sum()),
            pull + self.repulsion * gap.gradient.sum(axis=1),
            np.diag(precision) + self.repulsion * gap.gradient @ gap.gradient.T,
        )

    def ln_prior(self, x: Floats) -> float:
        return self._prior(x[len(self.parameters.copula.parameters) :], self.parameters.at(x)[0])[0]

    def floor_pressure(self, optimum: Optimum) -> tuple[float, str]:
        """One over the squared distance, in standard errors, to the nearest floor; and the galaxy above it."""
        marginals, copula = self.parameters.at(optimum.x)
        gap, count = (
            clearance(self.parameters.free, marginals, self.likelihood.sample),
            len(copula.parameters),
        )
        pressures = np.diag(gap.gradient.T @ optimum.covariance[count:, count:] @ gap.gradient)
        # A function that holds under n0 galaxies has no floor, however uncertain its faint end.
        pressures = pressures * [not marginal.undetectable_fraction for marginal in marginals.values()]
        return float(pressures.max()), gap.galaxies[pressures.argmax()]

    def ln_posterior(self, x: Floats) -> float:
        """Without derivatives, and −∞ outside the bounds."""
        low, high = self.parameters.bounds.T
        if np.any((x < low) | (x > high)):
            return -np.inf
        with np.errstate(all="ignore"):
            marginals, copula = self.parameters.at(x)
            value = self.likelihood.total(list(marginals.values()), copula)
            value += self._prior(x[len(copula.parameters) :], marginals)[0]
        return value if np.isfinite(value) else -np.inf
