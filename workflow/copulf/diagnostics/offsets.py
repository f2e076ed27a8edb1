"""How far the curves that are quoted from a fit lie from its galaxies, in dex, and errors that allow for that."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from copulf.core.arrays import LN10, Bools, Floats
from copulf.diagnostics.replicates import Twins
from copulf.fitting.counts import ExpectedCounts
from copulf.fitting.estimate import Intervals
from copulf.fitting.model import Model
from copulf.fitting.requirements import can_show_evolution
from copulf.fitting.result import Fit
from copulf.models.line.model import RelationModel
from copulf.samples.patches import CountedSlabs
from copulf.samples.sample import Sample
from copulf.samples.survey import shells_of

APPROXIMATE_DEX = 0.1
_STEP_DEX, _FEWEST_IN_A_BIN = 0.25, 20
_LEVELS = np.array([0.16, 0.5, 0.84])


Curve = list[tuple[float, float, float]]
"""For each bin of a curve, this holds its number, the galaxies' offset from the model and that offset's error."""


class Offsets(NamedTuple):
    """The galaxies' functions and percentiles less the model's, in many bins, and the errors of those, in dex."""

    dex: Floats
    errors: Floats
    largest: float
    """The largest offset that chance does not explain, in any one bin or along a parabola through a curve's bins."""

    @classmethod
    def of(cls, twins: Twins, model: Model) -> "Offsets":
        """Measure every curve that is quoted from the model, in each third of a wide range of redshift."""
        functions = [band for band in model.described if band != twins.sample.given]
        pairs = [
            (y, x)
            for y, x in permutations(twins.values, 2)
            if y in functions and x in (*functions, twins.sample.given)
        ]
        if isinstance(model, RelationModel):
            functions, pairs = [], [(model.y, model.x)]
        z, curves = twins.sample.z, []
        epochs = np.searchsorted(np.quantile(z, [1 / 3, 2 / 3]), z) * can_show_evolution(twins.sample)
        for rows in (epochs == epoch for epoch in np.unique(epochs)):
            curves += [_of_function(twins, band, rows) for band in functions]
            curves += [curve for y, x in pairs for curve in _of_percentiles(twins, y, x, rows)]
        _, dex, errors = np.reshape([each for curve in curves for each in curve], (-1, 3)).T
        trends = [_beyond_chance(*_parabola(curve), len(curves)) for curve in curves if len(curve) > 3]
        return cls(dex, errors, max([_beyond_chance(dex, errors, len(dex)), *trends]))

    @property
    def least_if_rejected(self) -> float:
        """The least that a rejected model is off: its rms offset beyond chance, and the smallest that could be seen."""
        excess = np.sum((self.dex / self.errors) ** 2 - 1) / np.sum(self.errors**-2.0).clip(1)
        return float(max(np.sqrt(max(excess, 0)), self.errors.min(initial=APPROXIMATE_DEX)))

    def allowed_for(self, fit: Fit[Model], misfit_dex: float) -> Fit[Model]:
        """Return the fit with errors that allow for the offsets.

        Each variance from counting is multiplied by the offsets' mean χ² (Birge 1932), unless structure has widened
        it as much already.
        """
        structure = [fit.structure_variances.get(label, 0.0) for label in fit.parameters]
        counting_share = 1 - structure / np.diag(fit.covariance).clip(1e-300)
        scales = np.sqrt(np.maximum(np.mean((self.dex / self.errors) ** 2) * counting_share, 1))

        def intervals() -> Intervals:
            rows = zip(fit.parameters.items(), scales.tolist(), strict=True)
            return {
                label: (value + scale * (ends[0] - value), value + scale * (ends[1] - value))
                for (label, value), scale in rows
                if (ends := fit.intervals.get(label))
            }

        covariance = fit.search_covariance * np.outer(scales, scales)
        return replace(fit, search_covariance=covariance, find_intervals=intervals, misfit_dex=misfit_dex)


def _beyond_chance(dex: Floats, errors: Floats, count: int) -> float:
    """Return the largest true offset, by the non-negative garrote d − (kσ)² / d (Gao 1998).

    Chance takes the worst of N independent offsets to about k = √(2 ln N) errors. Smaller ones so count for nothing,
    and plain ones keep nearly their whole size.
    """
    by_chance = 2 * np.log(count + 1) * errors**2
    return float(np.max((dex**2 - by_chance) / np.abs(dex).clip(1e-9), initial=0))


def _parabola(curve: Curve) -> tuple[Floats, Floats]:
    """Return the offsets along the parabola that fits them best, and its errors."""
    steps, dex, errors = np.transpose(curve)
    axes = np.linalg.qr(np.vander(steps - steps.mean(), 3) / errors[:, None])[0]
    return errors * (axes @ axes.T @ (dex / errors)), errors * np.linalg.norm(axes, axis=1)


def _bins(values: Floats, rows: Bools) -> Iterator[tuple[float, Bools]]:
    """Number each bin that some rows' galaxies or twins fill, and mark those that are in it."""
    steps = np.floor(values / _STEP_DEX)
    for step in np.unique(steps[np.isfinite(steps)]):
        inside = (steps == step) & rows
        if max(inside[0].sum(), inside[1:].sum() / (len(values) - 1)) >= _FEWEST_IN_A_BIN:
            yield step, inside


def _of_function(twins: Twins, band: str, rows: Bools) -> Curve:
    """Compare the numbers of galaxies and twins."""
    curve = []
    for step, inside in _bins(twins.values[band], rows):
        counts = inside @ twins.weights + 0.5
        observed, predicted = counts[0], counts[1:].mean()
        error = np.sqrt((1 + 1 / twins.count) / min(observed, predicted)) / LN10
        curve.append((step, np.log10(observed / predicted), error))
    return curve


def _of_percentiles(twins: Twins, y: str, x: str, rows: Bools) -> list[Curve]:
    """Compare the galaxies' and the twins' percentiles of y, in each bin of x and wherever both are detections."""
    curves: list[Curve] = [[] for _ in _LEVELS]
    for step, inside in _bins(np.where(twins.is_gap[y], np.nan, twins.values[x]), rows):
        own, mocks = twins.values[y][0, inside[0]], twins.values[y][1:][inside[1:]]
        if min(len(own), len(mocks)) >= _FEWEST_IN_A_BIN:
            # The error of a percentile is half the distance between those one binomial error to either side.
            spread = np.sqrt(_LEVELS * (1 - _LEVELS) * (1 / len(own) + 1 / len(mocks)))
            levels = _LEVELS[:, None] + np.outer(spread, [-1, 0, 1])
            found = np.stack([np.quantile(each, levels, method="nearest") for each in (own, mocks)], axis=1)
            for curve, both in zip(curves, found, strict=True):
                if np.isfinite(both).all() and (error := np.ptp(both, axis=1).mean() / 2):
                    curve.append((step, both[0, 1] - both[1, 1], error))
    return curves


class CountsTrend(NamedTuple):
    """How the number of galaxies departs from the model's, as a smooth function of redshift."""

    p_value: float = 1.0
    misfit_dex: float = 0.0
    words: str = ""


def counts_trend(sample: Sample, fit: Fit[Model]) -> CountsTrend:
    """Fit a polynomial to ln(observed / expected) in slabs, and test each of its terms but the constant.

    The errors hold counting, structure and the fit's own. A fit whose density is not from its counts is not tested.
    """
    if fit.cosmic_variance is None or not sample.area_deg2:
        return CountsTrend()
    expected = ExpectedCounts(shells_of(sample), fit.model)
    slabs = CountedSlabs(sample, expected.shells, counts := expected(fit.model))
    runs, terms = slabs.powers.shape
    if runs < 2 * terms:
        return CountsTrend()
    in_runs = counts[:, None] * (slabs.shares @ slabs.runs)
    by_fit = expected.gradient(fit.model) @ in_runs / in_runs.sum(axis=0)
    noise = (
        np.diag(slabs.counting) + slabs.in_runs(slabs.covariance) + by_fit.T @ fit.search_covariance @ by_fit
    )
    # These polynomials are orthogonal under the noise, so their coefficients are independent and have unit errors.
    white = np.linalg.inv(np.linalg.cholesky(noise))
    axes, triangle = np.linalg.qr(white @ slabs.powers)
    sigmas, shapes = (
        (axes.T @ white @ slabs.ln_ratio)[1:],
        (slabs.powers @ np.linalg.inv(triangle))[:, 1:] / LN10,
    )
    p_value = min(2 * ndtr(-np.abs(sigmas).max()) * len(sigmas), 1)
    degree = 1 + np.abs(sigmas).argmax()
    dex = shapes[:, :degree] @ sigmas[:degree]
    errors = np.linalg.norm(shapes[:, :degree], axis=1)
    worst = int((np.abs(dex) - 2 * errors).argmax())
    where = ("low", "middling", "high")[3 * worst // runs]
    words = f"{abs(dex[worst]):.2f} dex {'fewer' if dex[worst] > 0 else 'more'} galaxies at {where} z than the sample"
    return CountsTrend(float(p_value), _beyond_chance(dex, errors, len(sigmas)), words)
