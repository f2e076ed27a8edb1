"""Profile likelihoods, which say what the curvature at the peak cannot.

The profile of a parameter θ is ln Lₚ(θ) = max ln L(θ, ψ) over the other parameters ψ. Its 68% interval ends where
ln Lₚ has fallen by ½ (Wilks 1938). The two ends differ if the likelihood is skewed, and one may not exist: as its L*
falls, a Saunders function turns log-normal, and ln L can stay level for several dex.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, InputError, MissingInput, suggestion
from copulf.core.parameter import Role
from copulf.fitting.estimate import ByLabel
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.model import Model
from copulf.fitting.objective import Objective
from copulf.fitting.optimise import Optimum
from copulf.fitting.result import Fit

_MOST_STEPS = 40
# A knee that is known to better than this, in dex, lies well inside the data.
_SUSPECT_ERROR = 0.2
# Four standard errors away ln L should have fallen by 8; on a plateau it is still inside the 95% interval.
_PROBE_SIGMAS, _PLATEAU_DROP = 4, 2.0
_TIED = 0.9


class Profile:
    """The profile of the parameter at `index`, about a peak with this covariance."""

    def __init__(self, objective: Objective, peak: Floats, covariance: Floats, index: int):
        self._objective, self._index, self._held = objective, index, np.arange(len(peak)) == index
        self._found: dict[float, Optimum] = {}
        self._peak, self._height = peak, objective.ln_posterior(peak)
        self.sigma = float(np.sqrt(covariance[index, index]))
        self.ridge = covariance[index] / self.sigma**2 if self.sigma else 1.0 * self._held
        """How far each parameter moves near the peak, when this one moves by 1."""

    def at(self, value: float) -> Optimum:
        """Return the best that the others can do at this value, starting from the nearest point that is known."""
        if value not in self._found:
            known = [self._peak, *(each.x for each in self._found.values())]
            near = min(known, key=lambda x: abs(x[self._index] - value))
            step = value - near[self._index]
            # The others start near their best along the ridge, unless that makes a galaxy impossible.
            start = max(near + step * self.ridge, near + step * self._held, key=self._objective.ln_posterior)
            self._found[value] = self._objective.maximum(start, self._held, curvature=False)
        return self._found[value]

    def drop(self, value: float) -> float:
        """Return how far ln Lₚ lies below the peak."""
        return self._height - self.at(value).value

    def walk(self, step: float, growth: float = 1.0) -> Iterator[float]:
        """Yield values ever further from the peak, up to the parameter's bound."""
        value, bounds = self._peak[self._index], self._objective.bounds[self._index]
        for count in range(_MOST_STEPS):
            if value == (value := float(np.clip(value + step * growth**count, *bounds))):
                return
            yield value

    def end(self, side: int) -> float:
        """Return the lower (−1) or upper (+1) end of the 68% interval, which is infinite if there is none."""
        from scipy.optimize import brentq  # Deferred: it is slow to import.

        def miss(value: float) -> float:
            """The root of twice the drop is nearly a straight line, so the search is short."""
            return -1.0 if value == best else float(np.sqrt(2 * max(self.drop(value), 0))) - 1

        inside = best = self._peak[self._index]
        width = np.ptp(self._objective.bounds[self._index])
        step = min(self.sigma or np.inf, width / 16)
        for value in self.walk(side * 1.1 * step, growth=1.4):
            if miss(value) > 0:
                return float(brentq(miss, inside, value, xtol=1e-3 * step))
            inside = value
        return side * np.inf


def profile_interval(likelihood: Likelihood, fit: Fit[Model], label: str) -> tuple[float, float]:
    """Return the 68% profile interval of any parameter of a fit, given the likelihood of the fit's own sample.

    An end is ±∞ if the data do not limit the parameter on that side within its range. A `slope` may be asked for
    where the model has an `alpha`. A density that was set by counting galaxies includes the Poisson error. The
    interval leaves out large-scale structure, which `widened_interval` adds.
    """
    # A faint end has two names, and under the other one both its value and this number change sign.
    numbers = ByLabel(((each, at + 1) for at, each in enumerate(fit.parameters)), sign=-1)
    try:
        number = int(numbers[label])
    except KeyError:
        raise InputError(
            f"The {fit.model} has no parameter '{label}'; {suggestion(label, numbers)}"
        ) from None
    objective = Objective(likelihood.adapted(fit.model, fit.nodes), fit.model, tolerance=1e-4)
    role = fit.model.parameters[abs(number) - 1].role
    if role is Role.DENSITY_EVOLUTION and objective.is_blind_to(role):
        raise MissingInput(f"{label} is set by the counts in redshift, so it has only its standard error.")
    objective = objective.with_counts() if role is Role.DENSITY else objective
    profile = Profile(objective, fit.model.values, fit.search_covariance, abs(number) - 1)
    low, high = profile.end(-1), profile.end(1)
    return (low, high) if number > 0 else (-high, -low)


def widened_interval(ends: ArrayLike, value: float, variance: float) -> tuple[float, float]:
    """Add a variance to each side of an interval about a value, in quadrature."""
    low, high = np.sqrt(np.subtract(ends, value) ** 2 + max(variance, 0))
    return float(value - low), float(value + high)


def on_plateaus(objective: Objective, optimum: Optimum) -> set[str]:
    """Name each knee whose profile levels off just past a well-curved peak, and the parameters that move with it."""
    parameters, sigmas = objective.model.parameters, np.sqrt(np.diag(optimum.covariance))
    found = set()
    for index in np.flatnonzero((sigmas > _SUSPECT_ERROR) & ~optimum.undetermined).tolist():
        if parameters[index].role is not Role.KNEE:
            continue
        profile = Profile(objective, optimum.x, optimum.covariance, index)
        tied = np.flatnonzero(np.abs(profile.ridge) * profile.sigma > _TIED * sigmas)
        for side in (-1, 1):
            with suppress(ConvergenceError):
                if profile.drop(next(profile.walk(side * _PROBE_SIGMAS * profile.sigma))) < _PLATEAU_DROP:
                    found |= {parameters[at].label for at in tied}
                    break
    return found
