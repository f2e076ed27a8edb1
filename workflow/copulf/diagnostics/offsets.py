"""How far the curves that are quoted from a fit lie from its galaxies, in dex."""

from collections.abc import Iterator
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from copulf.core.arrays import LN10, Bools, Floats
from copulf.diagnostics.replicates import Twins
from copulf.fitting.counts import ExpectedCounts
from copulf.fitting.model import Model
from copulf.fitting.result import Fit
from copulf.models.function.model import FunctionModel
from copulf.models.line.model import RelationModel
from copulf.samples.patches import CountedSlabs
from copulf.samples.sample import Sample
from copulf.samples.survey import shells_of

_STEP_DEX, _FEWEST_IN_A_BIN = 0.25, 20
_LEVELS = np.array([0.16, 0.5, 0.84])
# Among many bins, chance gives offsets of about so many standard errors.
_BY_CHANCE = 2.0


def misfit_dex(twins: Twins, model: Model) -> float:
    """Return the largest offset of any function or percentile of the model, less what chance would explain."""
    functions = [band for band in model.bands if band != twins.sample.given]
    pairs = [(y, x) for y, x in permutations(model.bands, 2) if y in functions]
    if isinstance(model, FunctionModel):
        functions, pairs = [model.band], []
    elif isinstance(model, RelationModel):
        functions, pairs = [], [(model.y, model.x)]
    offsets = [offset for band in functions for offset in _of_function(twins, band)]
    offsets += [offset for y, x in pairs for offset in _of_percentiles(twins, y, x)]
    return max([0.0, *(float(abs(dex) - _BY_CHANCE * error) for dex, error in offsets)])


def _bins(values: Floats) -> Iterator[Bools]:
    """Mark the galaxies and twins in each bin that either of them fills."""
    steps = np.floor(values / _STEP_DEX)
    for step in np.unique(steps[np.isfinite(steps)]):
        inside = steps == step
        if max(inside[0].sum(), inside[1:].sum() / (len(values) - 1)) >= _FEWEST_IN_A_BIN:
            yield inside


def _of_function(twins: Twins, band: str) -> Iterator[tuple[float, float]]:
    """Yield the logarithm of the galaxies over the twins in each bin, and its error."""
    for inside in _bins(twins.values[band]):
        counts = inside @ twins.weights + 0.5
        observed, predicted = counts[0], counts[1:].mean()
        yield np.log10(observed / predicted), np.sqrt((1 + 1 / twins.count) / min(observed, predicted)) / LN10


def _of_percentiles(twins: Twins, y: str, x: str) -> Iterator[tuple[float, float]]:
    """Yield the galaxies' percentiles of y less the twins', in each bin of x and wherever both are detections."""
    for inside in _bins(np.where(twins.is_gap[y], np.nan, twins.values[x])):
        own, mocks = twins.values[y][0, inside[0]], twins.values[y][1:][inside[1:]]
        if min(len(own), len(mocks)) >= _FEWEST_IN_A_BIN:
            # The error of a percentile is half the distance between those one binomial error to either side.
            spread = np.sqrt(_LEVELS * (1 - _LEVELS) * (1 / len(own) + 1 / len(mocks)))
            levels = _LEVELS + np.outer([-1, 0, 1], spread)
            found = np.array([np.quantile(each, levels, method="nearest") for each in (own, mocks)])
            found = found[:, :, np.isfinite(found).all(axis=(0, 1))]
            yield from zip(found[0, 1] - found[1, 1], np.ptp(found, axis=1).mean(axis=0) / 2, strict=True)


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
    beyond_chance = np.abs(dex) - _BY_CHANCE * np.linalg.norm(shapes[:, :degree], axis=1)
    worst = int(beyond_chance.argmax())
    where = ("low", "middling", "high")[3 * worst // runs]
    words = f"{abs(dex[worst]):.2f} dex {'fewer' if dex[worst] > 0 else 'more'} galaxies at {where} z than the sample"
    return CountsTrend(float(p_value), max(float(beyond_chance[worst]), 0), words)
