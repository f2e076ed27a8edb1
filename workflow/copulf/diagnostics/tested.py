"""Goodness of fit for bivariate models."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from copulf.diagnostics.goodness import Goodness, Observe, ParametricBootstrap
from copulf.fitting.api import as_fitted_sample
from copulf.fitting.estimation import refit
from copulf.fitting.result import Fit
from copulf.predictions.mock import observe
from copulf.samples.sample import Sample


def bootstrap_of(sample: Sample, fit: Fit, seed: Sequence[int]) -> ParametricBootstrap:
    def mocks_of(fitted: Fit) -> Observe:
        return partial(observe, fitted.model, sample)

    return ParametricBootstrap(sample, mocks_of(fit), lambda mock: mocks_of(refit(mock, fit)), seed)


def goodness_of_fit(sample: Any, fit: Fit, replicates: int = 199, seed: int = 0) -> Goodness:
    """Refits mocks drawn from `fit` under the sample's own selection, and ranks the sample among them."""
    return bootstrap_of(as_fitted_sample(sample, fit), fit, [seed]).run(replicates)


def tested_fits(blf: dict[str, Any], joint: dict[str, Any], families: dict[str, Any]) -> dict[str, Fit]:
    """From saved results: the two default fits, and the joint fit of the best family if that is another."""
    saved = {"fixed": blf, "joint": joint, "best": families["joint"].get("best", {"skipped": ""})}
    fits = {name: Fit.from_dict(entry) for name, entry in saved.items() if "skipped" not in entry}
    kinds = {name: (fit.family, fit.model.copula.rotation) for name, fit in fits.items()}
    if kinds.get("best") == kinds.get("joint"):
        fits.pop("best", None)
    return fits
