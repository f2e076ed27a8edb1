"""One band against another: the observed medians, upper limits included, beside the model's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from copulf.copulas.ranks import even_levels
from copulf.core.arrays import Bools, Floats, Ints
from copulf.models.copula.model import CopulaModel
from copulf.samples.sample import Sample

_BIN_DEX = 0.5
_FEWEST_IN_BIN = 15
_MODEL_GALAXIES = 300
_DRAWS_A_GALAXY = 101


def censored_median(values: Floats, is_limit: Bools, weights: Floats | None = None) -> tuple[float, float]:
    """Return the Kaplan-Meier median of values with upper limits and its error, or NaN if the limits hide it."""
    weights = np.ones(len(values)) if weights is None else weights * weights.sum() / (weights**2).sum()
    order = np.lexsort((is_limit, -values))
    values, detected, weights = values[order], ~is_limit[order], weights[order]
    at_risk = np.cumsum(weights[::-1])[::-1]
    below = np.cumprod(1 - (weights / at_risk)[detected])
    if not below.size or below[-1] > 0.5:
        return np.nan, np.nan
    # Greenwood's variance at the median, carried to the values through the curve's own slope.
    sigma = 0.5 * np.sqrt((weights / at_risk**2)[detected][: np.argmax(below <= 0.5) + 1].sum())
    middle = (below + np.append(1, below[:-1])) / 2
    levels = np.clip([0.5 + 2 * sigma, 0.5, 0.5 - 2 * sigma], middle[-1], middle[0])
    high, median, low = np.interp(-levels, -middle, values[detected])
    return float(median), float(sigma * (high - low) / max(levels[0] - levels[2], 1e-9))


def observed_medians(sample: Sample, name: str, given: str) -> Iterator[tuple[Ints, dict[str, Any]]]:
    """Yield the galaxies in each bin of the band `given`, and their median of log(name / given).

    Where `given` selects, only the galaxies that it puts in the sample count: for them the other band is free.
    """
    known, other = sample.bands[given], sample.bands[name]
    usable = (known.selected if known.selected.any() else known.detected) & ~np.isnan(other.log_l)
    bins = np.floor(known.log_l / _BIN_DEX)
    for index in np.unique(bins[usable]):
        rows = np.flatnonzero(usable & (bins == index))
        if len(rows) < _FEWEST_IN_BIN:
            continue
        weights = None if sample.weight is None else sample.weight[rows]
        observed, error = censored_median(
            other.log_l[rows] - known.log_l[rows], other.is_limit[rows], weights
        )
        middle = float(np.median(known.log_l[rows]))
        yield rows, {"log_l": middle, "n": len(rows), "observed": observed, "observed_err": error}


def median_ratios(sample: Sample, model: CopulaModel, name: str, given: str) -> list[dict[str, Any]]:
    """Return the observed medians, beside those that the model's survey sees."""
    found = []
    for rows, seen in observed_medians(sample, name, given):
        predicted = _model_median(sample.take(rows[:: 1 + len(rows) // _MODEL_GALAXIES]), model, name, given)
        found.append(seen | {"model": predicted})
    return found


def _model_median(sample: Sample, model: CopulaModel, name: str, given: str) -> float:
    """Return the median over galaxies with these values of `given`, each of which counts as much as its own weight."""
    log_l = sample.bands[given].log_l
    levels = even_levels([band for band in model.bands if band != given], (len(sample), _DRAWS_A_GALAXY))
    points = model.vine.inverse_rosenblatt(levels, model.ranks({given: log_l[:, None]}, sample.z[:, None]))
    drawn = {band: values.T for band, values in model.log_l(points, sample.z[:, None]).items()} | {
        given: log_l
    }
    chances = sample.selection.probability(sample, drawn)
    shares = (
        chances / np.maximum(chances.sum(axis=0), 1e-300) * (1 if sample.weight is None else sample.weight)
    )
    if not shares.any():
        return np.nan
    return float(np.quantile(drawn[name] - log_l, 0.5, weights=shares, method="inverted_cdf"))
