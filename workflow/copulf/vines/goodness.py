"""Goodness of fit for vines."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from copulf.inference.goodness import Goodness, Observe, count_cells, replicate_discrepancies
from copulf.samples.table import Sample
from copulf.vines.fit import refit
from copulf.vines.mock import observe
from copulf.vines.observations import Observations
from copulf.vines.result import VineFit


def _mocks_of(sample: Sample, fit: VineFit) -> Observe:
    return partial(observe, fit.model, Observations(sample, fit.given))


def replicates_of(sample: Sample, fit: VineFit, seed: Sequence[int], numbers: Iterable[int]) -> list[float]:
    return replicate_discrepancies(
        _mocks_of(sample, fit), lambda mock: _mocks_of(sample, refit(mock, fit)), seed, numbers
    )


def judged_by(
    sample: Sample, fit: VineFit, seed: Sequence[int], replicates: Sequence[float | None]
) -> Goodness:
    # A stream that no replicate's number can reach.
    rng = np.random.default_rng([*seed, 2**32 - 1])
    return Goodness(count_cells(sample, _mocks_of(sample, fit), rng), np.array(replicates, float))


def vine_goodness(sample: Sample, fit: VineFit, replicates: int = 199, seed: int = 0) -> Goodness:
    """Refits mocks drawn under the sample's own selection, keeping the structure and families."""
    return judged_by(sample, fit, [seed], replicates_of(sample, fit, [seed], range(replicates)))
