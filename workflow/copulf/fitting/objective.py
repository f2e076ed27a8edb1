"""What a fit maximises, as a function of one vector: ln L, with any priors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from copulf.core.arrays import Floats
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.model import Model
from copulf.fitting.optimise import TOLERANCE, Evaluation, Optimum, maximise, summarise


@dataclass(frozen=True)
class Objective:
    likelihood: Likelihood
    model: Model
    """At the start. Its parameters set the bounds and the priors."""
    repulsion: float = 0.0
    """The weight of a term that keeps each free floor below the faintest galaxy; see `floor_search`."""
    tolerance: float = TOLERANCE

    @cached_property
    def bounds(self) -> Floats:
        return np.array([parameter.bounds for parameter in self.model.parameters])

    def maximum(
        self, start: Floats | None = None, held: np.ndarray | None = None, curvature: bool = True
    ) -> Optimum:
        start = self.model.values if start is None else start
        return maximise(self, start, self.bounds, held, curvature, self.tolerance)

    @cached_property
    def _seen(self) -> dict[bytes, Evaluation | None]:
        """One search often starts where another has ended."""
        return {}

    def __call__(self, x: Floats) -> Evaluation | None:
        if (key := x.tobytes()) not in self._seen:
            self._seen[key] = self._evaluated(x)
        return self._seen[key]

    def _evaluated(self, x: Floats) -> Evaluation | None:
        model = self.model.with_values(x)
        found = summarise(*self.likelihood.gradient_per_galaxy(model), self.likelihood.weights)
        if found is None:
            return None
        prior = self._prior(model)
        if not np.isfinite(prior.value):
            return None
        return Evaluation(
            found.value + prior.value, found.gradient + prior.gradient, found.scatter + prior.scatter
        )

    def _prior(self, model: Model) -> Evaluation:
        """All that is added to ln L, with its gradient and curvature."""
        value, gradient, precision = model.prior()
        if self.repulsion and (gap := model.clearance(self.likelihood.sample)):
            value += self.repulsion * float(gap.ln_below.sum())
            gradient += self.repulsion * gap.gradient.sum(axis=1)
            precision += self.repulsion * gap.gradient @ gap.gradient.T
        return Evaluation(value, gradient, precision)

    def ln_prior(self, x: Floats) -> float:
        return self._prior(self.model.with_values(x)).value

    def ln_posterior(self, x: Floats) -> float:
        """Without derivatives, and −∞ outside the bounds."""
        if seen := self._seen.get(x.tobytes()):
            return seen.value
        low, high = self.bounds.T
        if np.any((x < low) | (x > high)):
            return -np.inf
        with np.errstate(all="ignore"):
            model = self.model.with_values(x)
            value = self.likelihood.total(model) + self._prior(model).value
        return value if np.isfinite(value) else -np.inf

    def floor_pressure(self, optimum: Optimum) -> tuple[float, str | None]:
        """One over the squared distance, in standard errors, to the nearest floor; and the galaxy above it."""
        if (gap := self.model.with_values(optimum.x).clearance(self.likelihood.sample)) is None:
            return 0.0, None
        pressures = np.diag(gap.gradient.T @ optimum.covariance @ gap.gradient) * gap.is_wall
        return float(pressures.max()), gap.galaxies[pressures.argmax()]
