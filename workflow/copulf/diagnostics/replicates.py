"""Replicates of a fitted sample, with no refits.

We simulate the survey several times from the fit, keeping each galaxy's redshift, cuts, depths and errors. Its mock
copies are its twins. If the model is right the galaxy is like any of them, so a replicate takes one from each such set.

A refit would change a sum Σ f over a replicate's galaxies by ⟨f sᵀ⟩ C Σ s, to first order, where s is a galaxy's
score and C is the covariance of the fit (Durbin 1973). That is subtracted, so that no replicate has to be fitted.
"""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.diagnostics.gaps import mocks_of
from copulf.fitting.likelihood import Nodes, effective_weights, probability_measured
from copulf.fitting.measurement_errors import errors_are_slight
from copulf.fitting.model import Model
from copulf.fitting.result import Fit
from copulf.samples.sample import Sample

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOCK_GALAXIES = 40_000
_FEWEST_TWINS, _MOST_TWINS = 4, 60
# Galaxies are dealt into so many groups, each of which takes one set. The test stays exact, and a replicate cheap.
_MOST_GROUPS = 1000
# The scores only say how a refit would respond, so coarse integrals will do.
_NODES = Nodes(limits=12)
_ON_BOUND = 1e-6
# Blocks of this size reuse their memory, where larger ones would fetch it from the system each time.
_SCORES_AT_ONCE = 2**21


class Twins:
    """Arrays run as (sets, galaxies), or through that in order. Set 0 is the sample itself."""

    def __init__(self, sample: Sample, fit: Fit[Model], rng: np.random.Generator):
        self.sample, size = sample, len(sample)
        self.count = int(np.clip(_MOCK_GALAXIES // size, _FEWEST_TWINS, _MOST_TWINS))
        self.shape, self.groups = (self.count + 1, size), min(size, _MOST_GROUPS)
        weights = effective_weights(sample)
        self.weights = np.ones(size) if weights is None else weights
        mock = mocks_of(fit.model, sample, self.count, rng)
        self.values = {
            name: np.concatenate([_detections(sample, name), _detections(mock, name)]).reshape(self.shape)
            for name in sample.bands
        }
        """These are −∞ where there is no detection."""
        self.is_gap = {
            name: np.isnan(np.append(sample.bands[name].log_l, mock.bands[name].log_l)).reshape(self.shape)
            for name in sample.bands
        }
        self._fit = fit
        scored = [sample, mock]
        if errors_are_slight(sample):
            scored = [each.without_errors() for each in scored]
        self._scores = self.centred(_scores(scored, fit.model))

    def centred(self, columns: Floats) -> Floats:
        """Subtract the mean of each galaxy and its twins. That takes the chance of selection out of the scores."""
        sets = columns.reshape(*self.shape, -1)
        sets -= sets.mean(axis=0)
        return sets.reshape(columns.shape)

    @cached_property
    def _row_weights(self) -> Floats:
        return np.tile(self.weights, self.count + 1)

    @cached_property
    def _weighted_scores(self) -> Floats:
        return self._scores if np.ptp(self.weights) == 0 else self._scores * self._row_weights[:, None]

    @cached_property
    def _newton(self) -> tuple[Floats, Floats]:
        """The gradient of the prior, and the covariance of a refit. A parameter on a bound stays there."""
        model, share = self._fit.model, len(self.sample) / self._fit.n_galaxies
        _, gradient, curvature = model.prior()
        low, high = np.transpose([parameter.bounds for parameter in model.parameters])
        margin = np.minimum(model.values - low, high - model.values)
        information = self._scores.T @ self._weighted_scores / self.count + share * curvature
        information += np.diag((high - low) ** -2.0)
        scale = (margin > _ON_BOUND) / np.sqrt(np.diag(information))
        scales = np.outer(scale, scale)
        return share * gradient, np.linalg.pinv(information * scales, 1e-10, hermitian=True) * scales

    def residuals(self, columns: "Floats | csr_array") -> "Residuals":
        """Prepare the residuals of sums of these functions of a galaxy, given as (sets × galaxies, functions)."""
        pull, covariance = self._newton
        response = covariance @ (columns.T @ self._weighted_scores).T / self.count
        mean = columns.T @ self._row_weights / self.count
        return Residuals(
            self._grouping @ columns, (self.count + 1) / self.count, mean + pull @ response, response
        )

    @cached_property
    def _grouping(self) -> "csr_array":
        """Weighted sums over each group of each set."""
        from scipy.sparse import csr_array  # Deferred: it is slow to import.

        sets, size = self.shape
        rows = (self.groups * np.arange(sets)[:, None] + np.arange(size) % self.groups).ravel()
        return csr_array((self._row_weights, (rows, np.arange(len(rows)))))

    @cached_property
    def _group_scores(self) -> Floats:
        return self._grouping @ self._scores

    def chosen(self, sets: Ints) -> "tuple[csr_array, Floats]":
        """Return what `Residuals` needs of some replicates, given the set from which each takes each group."""
        from scipy.sparse import csr_array

        count, size = sets.shape
        rows = (sets * size + np.arange(size)).ravel()
        shape = count, len(self._group_scores)
        choice = csr_array((np.ones(sets.size), rows, size * np.arange(count + 1)), shape=shape)
        return choice, choice @ self._group_scores


class Residuals:
    """Sums over a replicate, less what its own fit would predict for them."""

    def __init__(self, columns: "Floats | csr_array", gain: float, expected: Floats, response: Floats):
        self._columns, self._expected, self._response = columns, expected, response
        # A galaxy is part of its own set's mean, which hides that share of its residual.
        self._gain = gain

    def __call__(self, choice: "csr_array", scores: Floats) -> Floats:
        return self._gain * (choice @ self._columns - scores @ self._response) - self._expected


def _detections(sample: Sample, name: str) -> Floats:
    band = sample.bands[name]
    return np.where(band.detected, band.log_l, -np.inf)


def _scores(samples: list[Sample], model: Model) -> Floats:
    """Return the gradient of ln p of what was measured, as (galaxies, parameters)."""
    count, done = len(model.values), 0
    scores, step = np.empty((sum(map(len, samples)), count)), _SCORES_AT_ONCE // max(count, 1)
    for block in (each.take(slice(at, at + step)) for each in samples for at in range(0, len(each), step)):
        with np.errstate(all="ignore"):
            gradients = probability_measured(block, model, _NODES).gradient(model, count)[1]
        gradients[:, ~np.isfinite(gradients.sum(axis=0))] = 0
        scores[done : done + len(block)] = gradients.T
        done += len(block)
    return scores
