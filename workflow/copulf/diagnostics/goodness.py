"""Goodness of fit by parametric bootstrap: counts in cells, observed against predicted, in any dimension."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from copulf.arrays import Floats
from copulf.errors import ConvergenceError, InputError
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

Observe = Callable[[np.random.Generator], Sample]
"""Draws a mock of the sample from one model."""
Refit = Callable[[Sample], Observe]
"""Fits a mock as the real sample was fitted."""

REJECT_BELOW = 0.05
_MAX_FAILED = 0.05
_PREDICTION_GALAXIES = 20_000


@dataclass(frozen=True)
class Counts:
    """Along each band, cell 0 holds the upper limits and the others lie between `edges`."""

    edges: dict[str, Floats]
    observed: Floats
    predicted: Floats

    @property
    def residuals(self) -> Floats:
        """About unit normal, even for small counts (Freeman and Tukey)."""
        return np.sqrt(self.observed) + np.sqrt(self.observed + 1) - np.sqrt(4 * self.predicted + 1)

    @property
    def discrepancy(self) -> float:
        return float((self.residuals**2).sum())

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "residuals": self.residuals}


def count_cells(sample: Sample, observe: Observe, rng: np.random.Generator) -> Counts:
    """The prediction is the mean of several mocks. Replicates get the same noise, so the test stays exact."""
    mocks = [observe(rng) for _ in range(int(np.clip(_PREDICTION_GALAXIES // len(sample), 2, 8)))]
    cells = int(np.clip(round(1.6 * len(sample) ** (1 / (len(sample.bands) + 2))), 3, 24))
    edges = {}
    for name in sample.bands:
        detections = np.concatenate([mock.bands[name].log_l[mock.bands[name].detected] for mock in mocks])
        low, high = np.percentile(detections if detections.size else 0, [0.5, 99.5])
        edges[name] = np.linspace(low, high, cells + 1)
    predicted = np.mean([_histogram(mock, edges) for mock in mocks], axis=0)
    return Counts(edges, _histogram(sample, edges), predicted)


def _histogram(sample: Sample, edges: dict[str, Floats]) -> Floats:
    """Galaxies beyond the outer edges count in the outer cells."""
    cells = [
        np.where(band.detected, 1 + np.searchsorted(edges[name][1:-1], band.log_l), 0)
        for name, band in sample.bands.items()
    ]
    shape = [len(along) for along in edges.values()]
    weights = None if sample.weight is None else sample.weight / sample.weight.mean()
    return (
        np.bincount(np.ravel_multi_index(cells, shape), weights, np.prod(shape)).reshape(shape).astype(float)
    )


@dataclass(frozen=True)
class Goodness:
    counts: Counts
    replicates: Floats

    def __post_init__(self) -> None:
        if self.n_failed > _MAX_FAILED * len(self.replicates):
            raise ConvergenceError(
                f"{self.n_failed} of {len(self.replicates)} replicates did not converge, so there is no "
                "p-value. Hold the parameters that the data cannot determine, or give them priors."
            )

    @property
    def n_failed(self) -> int:
        return int(np.isnan(self.replicates).sum())

    @property
    def p_value(self) -> float:
        """Never below 1/(replicates + 1)."""
        worse = int((self.replicates >= self.counts.discrepancy).sum())
        return (1 + worse) / (1 + len(self.replicates) - self.n_failed)

    @property
    def rejected(self) -> bool:
        return self.p_value <= REJECT_BELOW

    def to_dict(self) -> dict[str, Any]:
        return {
            "p_value": self.p_value,
            "rejected": self.rejected,
            "discrepancy": self.counts.discrepancy,
            "median_replicate": np.nanmedian(self.replicates),
            "n_replicates": len(self.replicates),
            "n_failed": self.n_failed,
            "counts": self.counts.to_dict(),
        }


def p_value_text(saved: dict[str, Any]) -> str:
    """As `= 0.31`, or as a bound when no replicate was as bad as the sample."""
    is_bound = saved["p_value"] * (saved["n_replicates"] - saved["n_failed"] + 1) < 1.5
    return f"{'≤' if is_bound else '='} {saved['p_value']:.2g}"


@dataclass(frozen=True)
class ParametricBootstrap:
    sample: Sample
    observe: Observe
    refit: Refit
    seed: Sequence[int]

    def replicates(self, numbers: Sequence[int]) -> list[float]:
        """Each has its own seed, so batching changes nothing. NaN where the refit did not converge."""
        found = []
        for done, number in enumerate(numbers, 1):
            rng = np.random.default_rng([*self.seed, 1, number])
            mock = self.observe(rng)
            try:
                found.append(count_cells(mock, self.refit(mock), rng).discrepancy)
            except ConvergenceError:
                found.append(np.nan)
            if done % 25 == 0:
                log.info("%s: %d of %d replicates in this batch", mock.name, done, len(numbers))
        return found

    def judge(self, replicates: Sequence[float | None]) -> Goodness:
        counts = count_cells(self.sample, self.observe, np.random.default_rng([*self.seed, 2]))
        return Goodness(counts, np.array(replicates, float))

    def run(self, replicates: int) -> Goodness:
        if replicates < 1:
            raise InputError(f"A p-value needs one or more replicates, not {replicates}.")
        return self.judge(self.replicates(range(replicates)))
