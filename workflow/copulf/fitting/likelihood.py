"""The likelihood, for any model, any selection and any number of bands.

Each galaxy's p is the probability of what was measured of it, over the probability that it was selected. Both are
the model's integral over an event, averaged over the measurement errors where there are any.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from copulf.arrays import Floats, Ints, ln_sum_and_shares
from copulf.fitting.measurement_errors import Error, ErrorRule, bearing_on, errors_of, left_to_model
from copulf.models.model import Integral, Model
from copulf.samples.events import Event, measurements
from copulf.samples.pooling import pooled
from copulf.samples.sample import Sample

# Points in one array operation: enough to hide Python's overhead, few enough to stay in the cache.
_BLOCK = 2**14
_PILOT_SIZE = 4000
_FEWEST_TO_POOL = 300


class Nodes(NamedTuple):
    """How finely the numerical integrals are taken."""

    errors: int = 3
    """Along each measurement error."""
    limits: int = 32
    """Along each upper limit or missing value that has no closed form."""


_USUAL_NODES = Nodes()


class _Block(NamedTuple):
    rows: Ints | slice
    ln_weights: Floats | None
    integral: Integral


class Probability:
    """The logarithm of each galaxy's probability for its event, which is 0 for a galaxy in none."""

    def __init__(self, events: Iterable[Event], errors: list[Error], model: Model, nodes: Nodes, size: int):
        self._size = size
        self._blocks = []
        self.events: list[Event] = []
        """About true values, in blocks."""
        for event in events:
            for block in _about_true_values(event, errors, model, nodes):
                self.events.append(block)
                first, last = block.rows[0], block.rows[-1]
                rows = slice(first, last + 1) if last - first + 1 == len(block.rows) else block.rows
                self._blocks.append(
                    _Block(rows, block.ln_weights, model.integral(block.region, nodes.limits))
                )

    def by_event_row(self, weights: Floats) -> Floats:
        """The galaxies' weights, summed for each row that the events speak of."""
        return weights

    def __bool__(self) -> bool:
        return bool(self._blocks)

    @property
    def needs_nodes(self) -> bool:
        return any(block.integral.needs_nodes for block in self._blocks)

    def value(self, model: Model) -> Floats:
        values = np.zeros(self._size)
        for rows, ln_weights, integral in self._blocks:
            value = integral.value(model)
            if ln_weights is not None:
                value = ln_sum_and_shares(value.reshape(ln_weights.shape) + ln_weights)[0]
            values[rows] = value
        return values

    def gradient(self, model: Model, count: int) -> tuple[Floats, Floats]:
        """The values, and their derivatives: one row for each of the model's `count` parameters."""
        both = np.zeros((1 + count, self._size))
        for rows, ln_weights, integral in self._blocks:
            value, gradient = integral.gradient(model)
            if ln_weights is not None:
                value, shares = ln_sum_and_shares(value.reshape(ln_weights.shape) + ln_weights)
                gradient = np.einsum("pkn,kn->pn", gradient.reshape(count, *shares.shape), shares)
            # Indexing one row at a time is several times faster than indexing them all.
            for whole, part in zip(both, [value, *gradient], strict=True):
                whole[rows] = part
        return both[0], both[1:]


def _about_true_values(event: Event, errors: list[Error], model: Model, nodes: Nodes) -> Iterator[Event]:
    event, errors = left_to_model(event, errors, model)
    count = sum(error.moves(event) for error in errors)
    for block in event.blocks(max(_BLOCK // (event.nodes * nodes.errors**count), 16)):
        if count:
            rule = ErrorRule.placed(block, bearing_on(block, errors), model, nodes.limits // 2)
            yield rule.true_event(nodes.errors)
        else:
            yield block


class PooledProbability(Probability):
    """Its events are about pools of galaxies, and its results about each galaxy."""

    def __init__(self, sample: Sample, model: Model, nodes: Nodes):
        few, self._pool = pooled(sample)
        super().__init__(few.selection.events(few), errors_of(few), model, nodes, len(few))

    def by_event_row(self, weights: Floats) -> Floats:
        return np.bincount(self._pool, weights).astype(float)

    def value(self, model: Model) -> Floats:
        return super().value(model)[self._pool]

    def gradient(self, model: Model, count: int) -> tuple[Floats, Floats]:
        values, gradients = super().gradient(model, count)
        return values[self._pool], gradients.take(self._pool, axis=1)


def probability_measured(sample: Sample, model: Model, nodes: Nodes) -> Probability:
    log_l = {name: band.log_l for name, band in sample.bands.items()}
    measured = measurements(sample.z, log_l, {name: band.is_limit for name, band in sample.bands.items()})
    return Probability(measured, errors_of(sample), model, nodes, len(sample))


def chance_of_selection(sample: Sample, model: Model, nodes: Nodes = _USUAL_NODES) -> Probability:
    """Galaxies are pooled where each one's chance would take many nodes."""
    selection = sample.selection
    if len(sample) > _FEWEST_TO_POOL and selection.reads_only_limits:
        few = sample.thinned(_FEWEST_TO_POOL)
        errors = errors_of(few)
        if any(
            event.nodes > 1 or any(error.moves(event) for error in errors) for event in selection.events(few)
        ):
            return PooledProbability(sample, model, nodes)
    return Probability(selection.events(sample), errors_of(sample), model, nodes, len(sample))


def effective_weights(sample: Sample) -> Floats | None:
    """Scaled to sum to the effective number of galaxies, so that differences in ln L keep their meaning."""
    if sample.weight is None or np.ptp(sample.weight) == 0:
        return None
    return sample.weight * sample.weight.sum() / (sample.weight**2).sum()


class Likelihood:
    """Of one sample, for every model of one layout. Any nodes are placed to suit the model that is given here."""

    def __init__(self, sample: Sample, model: Model, nodes: Nodes = _USUAL_NODES):
        self.sample, self.nodes, self._model = sample, nodes, model
        self.weights = effective_weights(sample)
        self.errors = errors_of(sample)
        with np.errstate(all="ignore"):
            self.numerator = probability_measured(sample, model, nodes)
            self.selected = chance_of_selection(sample, model, nodes)
        self.sums_limits = self.numerator.needs_nodes or self.selected.needs_nodes

    @property
    def is_exact(self) -> bool:
        return not (self.errors or self.sums_limits)

    def adapted(self, model: Model, nodes: Nodes | None = None) -> "Likelihood":
        """Ready for this model. Where nothing would change it is the same object, and keeps its work."""
        nodes = nodes or self.nodes
        if model.layout == self._model.layout and (
            self.is_exact or (model, nodes) == (self._model, self.nodes)
        ):
            return self
        return Likelihood(self.sample, model, nodes)

    @cached_property
    def pilot(self) -> "Likelihood | None":
        """Of a small part of a large sample, on which the long walk to the maximum is cheap."""
        size = max(_PILOT_SIZE, len(self.sample) // 50)
        return Likelihood(self.sample.thinned(size), self._model) if len(self.sample) >= 5 * size else None

    def terms(self, model: Model) -> Floats:
        """ln p of each galaxy."""
        terms = self.numerator.value(model)
        return terms - self.selected.value(model) if self.selected else terms

    def total(self, model: Model) -> float:
        """−∞ where some galaxy is impossible."""
        with np.errstate(all="ignore"):
            terms = self.terms(model)
            total = float(terms.sum() if self.weights is None else terms @ self.weights)
        return total if np.isfinite(total) else -np.inf

    def gradient_per_galaxy(self, model: Model) -> tuple[Floats, Floats]:
        """ln p of each galaxy, and its derivatives: one row for each of the model's parameters."""
        count = len(model.values)
        terms, gradients = self.numerator.gradient(model, count)
        if self.selected:
            ln_selected, of_selected = self.selected.gradient(model, count)
            terms -= ln_selected
            gradients -= of_selected
        return terms, gradients
