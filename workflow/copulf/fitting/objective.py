"""What a fit maximises, as a function of one vector: ln L, with the model's priors."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, cast, runtime_checkable

import numpy as np

from copulf.core.arrays import Bools, Floats
from copulf.core.errors import ConvergenceError, MissingInput
from copulf.core.parameter import Role
from copulf.fitting.counts import ExpectedCounts
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.model import Model
from copulf.fitting.optimise import TOLERANCE, Evaluation, Optimum, maximise, summarise
from copulf.samples.sample import Sample
from copulf.samples.survey import shells_of

_HEAVIER_BARRIERS = (30.0, 5.0)
# A likelihood that has less information than this along an axis does not depend on it.
_NO_INFORMATION = 1e-9


@runtime_checkable
class HasBarrier(Protocol):
    """A model whose parameters can make a galaxy impossible has one more prior, which depends on the sample."""

    def barrier(self, sample: Sample) -> Evaluation | None:
        """Return a ln prior that falls to −∞ as any galaxy becomes impossible, or None where it is flat."""


@dataclass(frozen=True)
class Objective:
    """The logarithm of the posterior of one sample. Call it with parameter values to get an `Evaluation`."""

    likelihood: Likelihood
    model: Model
    """The model at the start, whose parameters set the bounds and the priors."""
    tolerance: float = TOLERANCE
    barrier_weight: float = 1.0
    counts: ExpectedCounts | None = None
    """If it is given, the Poisson probability of the number of galaxies is included."""

    @cached_property
    def _has_barrier(self) -> bool:
        return bool(self.barrier_weight) and isinstance(self.model, HasBarrier)

    @cached_property
    def bounds(self) -> Floats:
        return np.array([parameter.bounds for parameter in self.model.parameters])

    def maximum(
        self,
        start: Floats | None = None,
        held: Bools | None = None,
        curvature: bool = True,
        tolerance: float | None = None,
    ) -> Optimum:
        """Find the nearest maximum.

        A search that jams against a barrier is led along it, by making it heavy and then lighter again (Fiacco &
        McCormick 1968).
        """
        start, tolerance = self.model.values if start is None else start, tolerance or self.tolerance
        try:
            return maximise(self, start, self.bounds, held, curvature, tolerance)
        except ConvergenceError:
            if not self._has_barrier:
                raise
        for weight in _HEAVIER_BARRIERS:
            start = maximise(replace(self, barrier_weight=weight), start, self.bounds, held, False, 1e-2).x
        return maximise(self, start, self.bounds, held, curvature, tolerance)

    @cached_property
    def _seen(self) -> dict[bytes, Evaluation | None]:
        """Evaluations are kept, since one search often starts where another has ended."""
        return {}

    def __call__(self, x: Floats) -> Evaluation | None:
        if (key := x.tobytes()) not in self._seen:
            self._seen[key] = self._evaluated(self.model.with_values(x))
        return self._seen[key]

    def _evaluated(self, model: Model) -> Evaluation | None:
        if not np.isfinite((prior := self._prior(model)).value):
            return None
        found = summarise(*self.likelihood.gradient_per_galaxy(model), self.likelihood.weights)
        return found and found.plus(prior)

    def _barrier(self, model: Model) -> Evaluation | None:
        return cast(HasBarrier, model).barrier(self.likelihood.sample) if self._has_barrier else None

    def _prior(self, model: Model) -> Evaluation:
        """Return all that is added to the galaxies' ln p."""
        total, sample = model.prior(), self.likelihood.sample
        if barrier := self._barrier(model):
            total = total.plus(barrier, self.barrier_weight)
        return total.plus(_ln_poisson(self.counts, model, sample)) if self.counts else total

    def ln_prior(self, x: Floats) -> float:
        with np.errstate(all="ignore"):
            return self._prior(self.model.with_values(x)).value

    def ln_posterior(self, x: Floats) -> float:
        """Return the value without its derivatives. It is −∞ outside the bounds."""
        if seen := self._seen.get(x.tobytes()):
            return seen.value
        low, high = self.bounds.T
        if np.any((x < low) | (x > high)):
            return -np.inf
        with np.errstate(all="ignore"):
            model = self.model.with_values(x)
            value = self.likelihood.total(model) + self._prior(model).value
        return value if np.isfinite(value) else -np.inf

    def with_counts(self) -> "Objective":
        """Include the number of galaxies, if the model has a density that nothing else sets."""
        if not self.is_blind_to(Role.DENSITY):
            return self
        return replace(self, counts=ExpectedCounts(shells_of(self.likelihood.sample), self.model))

    def is_blind_to(self, role: Role) -> bool:
        """Tell whether some mixture of the parameters with this role leaves the value unchanged."""
        own = np.array([parameter.role is role for parameter in self.model.parameters])
        if not own.any():
            return False
        with np.errstate(all="ignore"):
            if (here := self(self.model.values)) is None:
                raise MissingInput(
                    f"Some of {self.likelihood.sample.name} is impossible under the {self.model}."
                )
        return bool(np.linalg.eigvalsh(here.scatter[own][:, own])[0] < _NO_INFORMATION)


def _ln_poisson(expected: ExpectedCounts, model: Model, sample: Sample) -> Evaluation:
    """Return N (ln r − r), where N is the effective number of galaxies and r is the expected count over the true."""
    weights = np.ones(len(sample)) if sample.weight is None else sample.weight
    counts, number = expected(model), weights.sum() ** 2 / (weights @ weights)
    ratio, by_parameter = counts.sum() / weights.sum(), expected.gradient(model) @ counts / counts.sum()
    return Evaluation(
        number * (np.log(ratio) - ratio),
        number * (1 - ratio) * by_parameter,
        number * ratio * np.outer(by_parameter, by_parameter),
    )
