"""Goodness of fit by parametric bootstrap: counts in cells, observed against predicted, in any dimension."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from copulf.arrays import Floats
from copulf.errors import ConvergenceError, InputError
from copulf.fitting.estimation import refit
from copulf.fitting.preparation import SampleSource, as_fitted_sample, conditioned_on
from copulf.fitting.result import Fit
from copulf.models.model import Model
from copulf.predictions.mock import observe
from copulf.samples.sample import Sample

log = logging.getLogger(__name__)

REJECT_BELOW = 0.05
_MAX_FAILED = 0.05
_PREDICTION_GALAXIES = 20_000
# Of a correlation between depths and values.
_SIGNIFICANT = 3.0


@dataclass(frozen=True)
class Counts:
    """Along each band, cell 0 holds the upper limits and missing values, and the others lie between `edges`."""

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


def count_cells(
    sample: Sample, observe: Callable[[np.random.Generator], Sample], rng: np.random.Generator
) -> Counts:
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
    """The outcome of `goodness_of_fit`.

    Attributes
    ----------
    p_value : float
        The share of mocks that fit worse than the sample; never below 1/(replicates + 1).
    rejected : bool
        Whether it is 0.05 or less.
    counts : Counts
        The galaxies `observed` and `predicted` in each cell.
    replicates : ndarray
        Each mock's discrepancy; NaN where its fit did not converge.
    """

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


class ParametricBootstrap:
    def __init__(self, sample: SampleSource, fit: Fit[Model], seed: Sequence[int]):
        self._sample, self._fit, self._seed = as_fitted_sample(sample, fit), fit, seed
        self._template = conditioned_on(self._sample, _followed_band(self._sample))

    def _observe(self, model: Model, rng: np.random.Generator) -> Sample:
        return replace(observe(model, self._template, rng), selection=self._sample.selection)

    def replicates(self, numbers: Sequence[int]) -> list[float]:
        """Each has its own seed, so batching changes nothing. NaN where the refit did not converge."""
        found = []
        for done, number in enumerate(numbers, 1):
            rng = np.random.default_rng([*self._seed, 1, number])
            mock = self._observe(self._fit.model, rng)
            try:
                found.append(
                    count_cells(mock, partial(self._observe, refit(mock, self._fit).model), rng).discrepancy
                )
            except ConvergenceError:
                found.append(np.nan)
            if done % 25 == 0:
                log.info("%s: %d of %d replicates in this batch", mock.name, done, len(numbers))
        return found

    def judge(self, replicates: Sequence[float | None]) -> Goodness:
        rng = np.random.default_rng([*self._seed, 2])
        counts = count_cells(self._sample, partial(self._observe, self._fit.model), rng)
        return Goodness(counts, np.array(replicates, float))


def _followed_band(sample: Sample) -> str | None:
    """The one band that selects, if another's depths follow its values. Mocks must then keep those values."""
    if (
        len(selecting := sample.selecting_bands) != 1
        or not (band := sample.bands[selecting[0]]).selected.all()
    ):
        return None
    for other in sample.bands.values():
        if other is not band and other.depth is not None and (rows := np.isfinite(other.depth)).sum() > 3:
            # Depths and values both rise with distance, which is no sign that one follows the other.
            trends = np.column_stack([np.ones(rows.sum()), band.cut[rows], sample.z[rows]])
            columns = np.column_stack([band.log_l[rows], other.depth[rows]])
            excess = columns - trends @ np.linalg.lstsq(trends, columns)[0]
            if (
                excess.std(axis=0).min() > 0.01
                and abs(np.corrcoef(excess.T)[0, 1]) * rows.sum() ** 0.5 > _SIGNIFICANT
            ):
                return selecting[0]
    return None


def goodness_of_fit(sample: SampleSource, fit: Fit[Model], replicates: int = 199, seed: int = 0) -> Goodness:
    """Test whether a fitted model could have given its sample.

    Mocks are drawn from the fit under the sample's own selection, and each is fitted again with the same structure
    and families. The sample is ranked among them by how far its counts lie from the model's.

    Parameters
    ----------
    sample : Sample, str, Path, astropy.table.Table or pandas.DataFrame
        The fit's own. Bands with upper limits need their depths.
    fit : Fit
        Of any model.
    replicates : int, default 199
        The number of mocks.
    seed : int, default 0
        The source of chance.

    Returns
    -------
    Goodness

    Raises
    ------
    ConvergenceError
        If over 5% of the mocks cannot be fitted.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gumbel", [2.0]))
    >>> sample = copulf.mock_catalogue(truth, copulf.Survey(10, (0.01, 0.05), {"tir": 9.0}), n=1000)
    >>> copulf.goodness_of_fit(sample, copulf.fit_blf(sample, "z0", "frank"), replicates=19).rejected
    True
    """
    if replicates < 1:
        raise InputError(f"A p-value needs one or more replicates, not {replicates}.")
    bootstrap = ParametricBootstrap(sample, fit, [seed])
    return bootstrap.judge(bootstrap.replicates(range(replicates)))
