"""How far the curves that are quoted from a fit lie from its galaxies, in dex."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from copulf.core.arrays import LN10, Bools, Floats
from copulf.diagnostics.replicates import Twins
from copulf.fitting.model import Model
from copulf.models.function.model import FunctionModel
from copulf.models.line.model import RelationModel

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
    for inside in _bins(twins.values[x]):
        own, mocks = twins.values[y][0, inside[0]], twins.values[y][1:][inside[1:]]
        if min(len(own), len(mocks)) >= _FEWEST_IN_A_BIN:
            # The error of a percentile is half the distance between those one binomial error to either side.
            spread = np.sqrt(_LEVELS * (1 - _LEVELS) * (1 / len(own) + 1 / len(mocks)))
            levels = _LEVELS + np.outer([-1, 0, 1], spread)
            found = np.array([np.quantile(each, levels, method="nearest") for each in (own, mocks)])
            found = found[:, :, np.isfinite(found).all(axis=(0, 1))]
            yield from zip(found[0, 1] - found[1, 1], np.ptp(found, axis=1).mean(axis=0) / 2, strict=True)
