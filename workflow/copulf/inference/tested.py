"""Goodness of fit for bivariate models."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from copulf.inference.fit import refit
from copulf.inference.goodness import Goodness, Observe, count_cells, replicate_discrepancies
from copulf.inference.mock import observe
from copulf.inference.result import Fit
from copulf.samples.table import Sample


def replicates_of(sample: Sample, fit: Fit, seed: Sequence[int], numbers: Iterable[int]) -> list[float]:
    def refitted(mock: Sample) -> Observe:
        return partial(observe, refit(mock, fit).model, sample)

    return replicate_discrepancies(partial(observe, fit.model, sample), refitted, seed, numbers)


def judged_by(sample: Sample, fit: Fit, seed: Sequence[int], replicates: Sequence[float | None]) -> Goodness:
    # A stream that no replicate's number can reach.
    rng = np.random.default_rng([*seed, 2**32 - 1])
    return Goodness(
        count_cells(sample, partial(observe, fit.model, sample), rng), np.array(replicates, float)
    )


def goodness_of_fit(sample: Sample, fit: Fit, replicates: int = 199, seed: int = 0) -> Goodness:
    """Refits mocks drawn from `fit` under the sample's own selection, and ranks the sample among them."""
    return judged_by(sample, fit, [seed], replicates_of(sample, fit, [seed], range(replicates)))


def tested_fits(blf: dict[str, Any], joint: dict[str, Any], families: dict[str, Any]) -> dict[str, Fit]:
    """From saved results: the two default fits, and the joint fit of the best family if that is another."""
    saved = {"fixed": blf, "joint": joint, "best": families["joint"].get("best", {"skipped": ""})}
    fits = {name: Fit.from_dict(entry) for name, entry in saved.items() if "skipped" not in entry}
    kinds = {name: (fit.family, fit.model.copula.rotation) for name, fit in fits.items()}
    if kinds.get("best") == kinds.get("joint"):
        fits.pop("best", None)
    return fits
