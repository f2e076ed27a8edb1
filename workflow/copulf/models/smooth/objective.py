"""The likelihood's events, set out for Newton's method on the smooth model's many parameters.

Galaxies whose events all but coincide count as one event at their mean, so a step's cost hardly grows with the sample.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Self

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.core.regions import Observation, Region
from copulf.fitting.likelihood import Likelihood
from copulf.models.smooth.integral import Masses, Rectangles
from copulf.models.smooth.model import SmoothModel

_BLOCK = 2**13
_EPOCHS = 12
# A sample that is conditioned on a band says nothing of its distribution, which errors in that band need. It is
# taken to be like the sample's own, with the weight of this many galaxies.
_GIVEN_BAND_GALAXIES = 20
# Or of this share of them if there are errors, lest the fit make use of what their quadrature misses.
_GIVEN_BAND_SHARE = 0.2


class SmoothObjective:
    """Σ count × ln(mass of an event), over events with a count for each row. The positive counts come first."""

    coarser: "SmoothObjective | None" = None
    """Of the same galaxies. Its Hessian will do for a search, and is far cheaper."""

    def __init__(self, terms: Iterable[tuple[Observation, Floats]], model: SmoothModel, steps: float = 2):
        """Events are merged within cells of 1/`steps` of the distance between nodes."""
        merged = [_merged(event, counts, model, steps) for event, counts in terms if counts.any()]
        self._blocks = [
            (Rectangles.of_events(model.grid, events), np.concatenate(counts))
            for events, counts in _batches(merged)
        ]

    @classmethod
    def of(cls, likelihood: Likelihood, model: SmoothModel, steps: float = 2, most: float = np.inf) -> Self:
        """ln L, as if of at `most` so many galaxies, with one more imagined in the sample: a stray.

        So the share of strays is never fitted as zero, and fades as the sample grows.
        """
        sample, selected = likelihood.sample, likelihood.selected
        weights = np.ones(len(sample)) if likelihood.weights is None else likelihood.weights
        weights = weights * min(most / weights.sum(), 1)
        unconditional = 0.0
        if sample.given:
            least = _GIVEN_BAND_SHARE * sample.has_errors
            unconditional = float(np.clip(_GIVEN_BAND_GALAXIES / weights.sum(), least, 0.5))
        counts = -selected.by_event_row(weights) * (1 + 1 / weights.sum())
        terms = (
            *counted(likelihood.numerator.events, likelihood.numerator.by_event_row(weights)),
            *counted(selected.events, counts, 1 - unconditional),
        )
        objective = cls(terms, model, steps)
        for rows, events, owner in likelihood.numerator.doubtful_sums(_BLOCK // 8):
            each = Rectangles.of_events(model.grid, events)
            objective._blocks.append((replace(each, owner=owner[each.owner], size=len(rows)), weights[rows]))
        return objective

    def value_and_gradient(self, model: SmoothModel) -> tuple[float, Floats]:
        value, gradient = 0.0, np.zeros(len(model.values))
        for rectangles, counts in self._blocks:
            masses = Masses(rectangles, model)
            value += float(counts @ np.log(masses.sums))
            gradient += masses.total_gradient(counts)
        return value, gradient

    def derivatives(self, model: SmoothModel) -> tuple[float, Floats, Floats]:
        """The value, its gradient, and minus its Hessian."""
        if self.coarser:
            return *self.value_and_gradient(model), self.coarser.derivatives(model)[2]
        size = len(model.values)
        value, gradient, information = 0.0, np.zeros(size), np.zeros((size, size))
        for rectangles, counts in self._blocks:
            masses = Masses(rectangles, model)
            each = masses.gradient()
            value += float(counts @ np.log(masses.sums))
            gradient += counts @ each
            each *= np.sqrt(np.abs(counts))[:, None]
            measured, selected = np.split(each, [np.count_nonzero(counts > 0)])
            information += measured.T @ measured - selected.T @ selected - masses.curvature(counts)
        return value, gradient, information


def counted(
    events: Iterable[Observation], counts: Floats, share: float = 1
) -> Iterator[tuple[Observation, Floats]]:
    """Each event with this share of its galaxies' counts. The rest go to the event of being anything at all."""
    rest = counts.copy()
    for event in events:
        rest[event.rows] -= share * counts[event.rows]
        yield event, share * counts[event.rows]
    yield Observation(np.zeros(1, np.intp), Region(np.zeros(1))), rest.sum(keepdims=True)


def _merged(
    event: Observation, counts: Floats, model: SmoothModel, steps: float
) -> tuple[Observation, Floats]:
    grid, size = model.grid, len(event.rows)
    epoch = grid.epoch(event.region.z)
    places = [epoch * _EPOCHS / max(np.ptp(epoch), 1e-3)]
    for band, axis, q in zip(grid.bands, grid.axes, model.evolution, strict=True):
        if band in event.region.edges:
            places.append(
                steps * np.interp(event.region.edges[band] - q * epoch, axis.nodes, np.arange(len(axis)))
            )
    if event.ln_weights is not None:
        places.append(np.maximum(event.ln_weights, -30).ravel() * steps)
    cells = np.floor(places).astype(np.int64).reshape(-1, size)
    # Different cells give one key by a chance of about 1e-19.
    keys = np.random.default_rng(0).integers(2**63, size=len(cells)) @ cells
    group: Ints = np.unique(keys, return_inverse=True)[1]
    totals = np.asarray(np.bincount(group, counts), float)
    kept = np.flatnonzero(totals)

    def mean(array: Floats) -> Floats:
        sums = [np.bincount(group, counts * node)[kept] for node in array.reshape(-1, size)]
        return np.array(sums) / totals[kept]

    ln_weights = None if event.ln_weights is None else np.log(mean(np.exp(event.ln_weights)) + 1e-300)
    region = event.region.mapped(lambda array: mean(array).ravel())
    return replace(event, rows=np.arange(len(kept)), region=region, ln_weights=ln_weights), totals[kept]


def _batches(terms: list[tuple[Observation, Floats]]) -> Iterator[tuple[list[Observation], list[Floats]]]:
    """Small events together, and large ones in parts."""
    parts = [
        (part, counts[part.rows])
        for event, counts in terms
        for part in event.blocks(max(_BLOCK // event.nodes, 1))
    ]
    batch = np.cumsum([len(part.region.z) for part, _ in parts]) // _BLOCK
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(batch)) + 1, len(parts)]):
        yield [part for part, _ in parts[start:stop]], [counts for _, counts in parts[start:stop]]
