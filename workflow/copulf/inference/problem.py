"""A likelihood as a function of one vector of free parameters: the copula's, then the marginals'."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copulf.arrays import Floats
from copulf.copulas.base import Copula
from copulf.inference.free import FreeMarginals
from copulf.inference.likelihood import PairLikelihood
from copulf.inference.model import BivariateModel
from copulf.inference.optimise import Evaluation, summarise


@dataclass(frozen=True)
class Parametrisation:
    copula: Copula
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

    def model_at(self, x: Floats) -> BivariateModel:
        count = len(self.copula.parameters)
        return BivariateModel(self.free.at(x[count:]), self.copula.with_parameters(x[:count]))


@dataclass(frozen=True)
class Problem:
    """The objective of a fit: ln L, with any priors."""

    likelihood: PairLikelihood
    parameters: Parametrisation

    def __call__(self, x: Floats) -> Evaluation | None:
        model, free = self.parameters.model_at(x), self.parameters.free
        placed = self.likelihood.at(list(model.marginals.values()))
        found = summarise(*placed.scores(model.copula, bool(free.names)), self.likelihood.weights)
        if found is None or not free.names:
            return found
        count = len(model.copula.parameters)
        jacobian = np.eye(len(x), len(found.gradient))
        jacobian[count:, count:] = free.jacobian(model.marginals)
        gradient, scatter = jacobian @ found.gradient, jacobian @ found.scatter @ jacobian.T
        if not free.priors:
            return Evaluation(found.value, gradient, scatter)
        ln_prior, pull, precision = free.prior(x[count:])
        gradient[count:] += pull
        scatter[count:, count:] += np.diag(precision)
        return Evaluation(found.value + ln_prior, gradient, scatter)

    def ln_prior(self, x: Floats) -> float:
        return self.parameters.free.prior(x[len(self.parameters.copula.parameters) :])[0]

    def ln_posterior(self, x: Floats) -> float:
        """Without derivatives, and −∞ outside the bounds."""
        low, high = self.parameters.bounds.T
        if np.any((x < low) | (x > high)):
            return -np.inf
        model = self.parameters.model_at(x)
        with np.errstate(all="ignore"):
            value = self.likelihood.total(list(model.marginals.values()), model.copula) + self.ln_prior(x)
        return value if np.isfinite(value) else -np.inf
