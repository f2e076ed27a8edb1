"""Goodness of fit for vines."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from copulf.diagnostics.goodness import Goodness, Observe, ParametricBootstrap
from copulf.fitting.api import as_fitted_sample
from copulf.samples.sample import Sample
from copulf.vines.fit import refit
from copulf.vines.mock import observe
from copulf.vines.observations import Observations
from copulf.vines.result import VineFit


def bootstrap_of(sample: Sample, fit: VineFit, seed: Sequence[int]) -> ParametricBootstrap:
    def mocks_of(fitted: VineFit) -> Observe:
        return partial(observe, fitted.model, Observations(sample, fit.given))

    return ParametricBootstrap(sample, mocks_of(fit), lambda mock: mocks_of(refit(mock, fit)), seed)


def vine_goodness(sample: Any, fit: VineFit, replicates: int = 199, seed: int = 0) -> Goodness:
    """Refits mocks drawn under the sample's own selection, keeping the structure and families."""
    return bootstrap_of(as_fitted_sample(sample, fit), fit, [seed]).run(replicates)
