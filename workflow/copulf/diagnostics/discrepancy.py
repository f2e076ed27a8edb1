"""How far a sample lies from its fit, as one number that many kinds of fault can raise."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from copulf.core.arrays import Floats, Ints
from copulf.diagnostics.cells import Cells, Misfit
from copulf.diagnostics.replicates import Twins

# Replicates that only set the scales, and are never ranked.
_SCALING_REPLICATES = 400
# Ranks among few twins are noisy. This share of a trend's variance, over their number, is kept whatever a refit takes.
_RANK_NOISE = 3.0
# Added to the trends' correlations, so that the little by which two of them differ is not magnified.
_RIDGE = 0.15
_BOXES_AT_ONCE = 2**17


class Discrepancy:
    """It adds three statistics in quadrature, each in standard deviations above its mean among replicates."""

    def __init__(self, twins: Twins, rng: np.random.Generator):
        self._twins, self._rng, self.cells = twins, rng, Cells(twins)
        named = _trends(twins)
        self._trend_names = list(named)
        trends = twins.centred(np.stack([*named.values()], axis=-1).reshape(-1, len(named)))
        self._residuals = twins.residuals(self.cells.indicators()), twins.residuals(trends)
        counts, sums = self._summed(self._drawn(_SCALING_REPLICATES))
        squares = sum(np.einsum("rb,rb->b", boxes, boxes) for boxes in self._in_boxes(counts))
        self._box_variance = np.asarray(squares) / len(counts)
        self._cell_variance = np.mean(self._in_cells(counts) ** 2, axis=0)
        unfitted = np.mean(trends**2, axis=0) * (twins.weights**2).sum()
        covariance = sums.T @ sums / len(sums)
        self._trend_variance = np.diag(covariance) + _RANK_NOISE / twins.count * unfitted + 1e-9
        self._trend_precision = np.linalg.inv(covariance + _RIDGE * np.diag(self._trend_variance))
        statistics = self._statistics(counts, sums)
        self._mean, self._spread = statistics.mean(axis=0), statistics.std(axis=0) + 1e-9
        self._own = self._summed(np.zeros((1, twins.groups), np.intp))

    def of_sample(self) -> float:
        return float(self._combined(*self._own)[0])

    def of_replicates(self, count: int) -> Floats:
        return self._combined(*self._summed(self._drawn(count)))

    def worst_misfit(self) -> Misfit:
        return self.cells.worst(_sigmas(self.cells.in_boxes(self._own[0]), self._box_variance)[0])

    def worst_trend(self) -> tuple[str, float]:
        """Return the plainest trend in words, and its significance."""
        sigmas = self._own[1][0] / np.sqrt(self._trend_variance)
        worst = int(np.abs(sigmas).argmax())
        return f"{'more' if sigmas[worst] < 0 else 'less'} {self._trend_names[worst]}", float(
            abs(sigmas[worst])
        )

    def _drawn(self, count: int) -> Ints:
        return self._rng.integers(self._twins.shape[0], size=(count, self._twins.groups))

    def _summed(self, sets: Ints) -> list[Floats]:
        chosen = self._twins.chosen(sets)
        return [residuals(*chosen) for residuals in self._residuals]

    def _in_boxes(self, counts: Floats) -> Iterator[Floats]:
        """Sum over the boxes for a few replicates at a time, which stay in the cache."""
        step = max(_BOXES_AT_ONCE // self.cells.n_boxes, 1)
        return (self.cells.in_boxes(counts[start : start + step]) for start in range(0, len(counts), step))

    def _in_cells(self, counts: Floats) -> Floats:
        return np.hstack([table.sum(axis=1).reshape(len(counts), -1) for table in self.cells.tables(counts)])

    def _statistics(self, counts: Floats, sums: Floats) -> Floats:
        """Measure a fault in one place, one that is scattered over many, and one that is slight but steady."""
        worst = [_sigmas(np.abs(boxes), self._box_variance).max(axis=1) for boxes in self._in_boxes(counts)]
        cells = _sigmas(self._in_cells(counts), self._cell_variance)
        trends = (sums @ self._trend_precision * sums).sum(axis=1)
        # These powers make each about normal.
        return np.column_stack(
            [np.log(np.concatenate(worst) + 0.1), np.cbrt((cells**2).sum(axis=1)), np.cbrt(trends)]
        )

    def _combined(self, counts: Floats, sums: Floats) -> Floats:
        sigmas = (self._statistics(counts, sums) - self._mean) / self._spread
        return np.linalg.norm(np.maximum(sigmas, 0), axis=1) + np.minimum(sigmas.max(axis=1), 0)


def _sigmas(excess: Floats, variance: Floats) -> Floats:
    """Return d / √(v + |d| / 3), after Bernstein's inequality, which allows for the long tail of a small count."""
    scale = np.abs(excess)
    scale += 3 * (variance + 0.1)
    scale *= 1 / 3
    return np.divide(excess, np.sqrt(scale, out=scale), out=scale)


def _trends(twins: Twins) -> dict[str, Floats]:
    """Return low powers of each galaxy's normal scores among its twins, by what the model has more or less of."""
    scores = {twins.sample.symbol(name): _normal_scores(values) for name, values in twins.values.items()}
    spreads = {name: score**2 - 1 for name, score in scores.items()}
    steady = dict(scores)
    steady |= {f"scatter in {name}": spread for name, spread in spreads.items()}
    shapes = {}
    for one, other in combinations(scores, 2):
        steady[f"correlation of {one} with {other}"] = scores[one] * scores[other]
        shapes[f"scatter in {one} at high {other}"] = spreads[one] * scores[other]
        shapes[f"scatter in {other} at high {one}"] = spreads[other] * scores[one]
        shapes[f"overlap of the extremes of {one} and {other}"] = spreads[one] * spreads[other]
    epoch = 2 * _ranks(twins.sample.z) - 1
    return (
        steady | shapes | {f"{name} at high z, against low z,": each * epoch for name, each in steady.items()}
    )


def _normal_scores(values: Floats) -> Floats:
    """Score each value among its twins. A given band is the same in all of those, so it is ranked among galaxies."""
    is_given = (values == values[0]).all()
    return np.broadcast_to(ndtri(_ranks(values[0] if is_given else values)), values.shape)


def _ranks(values: Floats) -> Floats:
    """Rank along the first axis, between 0 and 1. Ties share their mean."""
    if values.ndim == 1:
        ordered = np.sort(values)
        return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / (2 * len(values))
    return 0.5 + np.array([(row > values).sum(axis=0) - (row < values).sum(axis=0) for row in values]) / (
        2 * len(values)
    )
