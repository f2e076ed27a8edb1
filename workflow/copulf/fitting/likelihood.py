"""The likelihood, for any model, any selection and any number of bands.

Each galaxy's p is the probability of what was measured of it, over the probability that it was selected. Both are
the model's integral over an event, averaged over the measurement errors where there are any. A galaxy whose
counterpart is in doubt has a weighted sum of such integrals as its numerator.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from copulf.core.arrays import Floats, Ints, ln_sum_and_shares
from copulf.core.regions import Observation, measurements, with_the_rest
from copulf.fitting.measurement_errors import (
    Error,
    ErrorRule,
    bearing_on,
    errors_are_slight,
    errors_of,
    left_to_model,
    slight_nodes,
)
from copulf.fitting.model import Integral, Model
from copulf.samples.pooling import pooled
from copulf.samples.readings import Readings, readings_of
from copulf.samples.sample import Sample
from copulf.samples.selection import Cuts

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
    slight: bool = False
    """Whether the errors take the rule for slight ones. `suited_to` decides that."""

    def suited_to(self, sample: Sample) -> "Nodes":
        """More than the usual nodes along the errors are always taken as asked."""
        return self._replace(slight=self.errors <= _USUAL_NODES.errors and errors_are_slight(sample))


_USUAL_NODES = Nodes()


class _Block(NamedTuple):
    rows: Ints | slice
    ln_weights: Floats | None
    integral: Integral


class Probability:
    """The logarithm of each galaxy's probability for its event, which is 0 for a galaxy in none."""

    def __init__(
        self, events: Iterable[Observation], errors: list[Error], model: Model, nodes: Nodes, size: int
    ):
        self._size = size
        self._blocks = []
        self.events: list[Observation] = []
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

    def doubtful_sums(self, most: int) -> Iterator[tuple[Ints, list[Observation], Ints]]:
        """In batches: some galaxies, the weighted events of their readings, and which of them each row of those is."""
        return iter(())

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


def _about_true_values(
    event: Observation, errors: list[Error], model: Model, nodes: Nodes
) -> Iterator[Observation]:
    event, errors = left_to_model(event, errors, model)
    count = sum(error.moves(event) for error in errors)
    along = slight_nodes(count) if nodes.slight else nodes.errors
    for block in event.blocks(max(_BLOCK // (event.nodes * along**count), 16)):
        if count and nodes.slight:
            yield ErrorRule.plain(block, bearing_on(block, errors)).true_event(along)
        elif count:
            rule = ErrorRule.placed(block, bearing_on(block, errors), model, nodes.limits // 2)
            yield rule.true_event(nodes.errors)
        else:
            yield block


class PooledProbability(Probability):
    """Its events are about pools of galaxies, and its results about each galaxy."""

    def __init__(self, sample: Sample, model: Model, nodes: Nodes):
        few, self._pool = pooled(sample)
        super().__init__(
            with_the_rest(few.selection.events(few), few.z), errors_of(few), model, nodes, len(few)
        )

    def by_event_row(self, weights: Floats) -> Floats:
        return np.bincount(self._pool, weights).astype(float)

    def value(self, model: Model) -> Floats:
        return super().value(model)[self._pool]

    def gradient(self, model: Model, count: int) -> tuple[Floats, Floats]:
        values, gradients = super().gradient(model, count)
        return values[self._pool], gradients.take(self._pool, axis=1)


class DoubtfulProbability(Probability):
    """Its events are about every reading of each galaxy, and its results about their weighted sum."""

    def __init__(self, size: int, readings: Readings, model: Model, nodes: Nodes):
        self._galaxies, self.readings, every = size, readings, readings.sample
        super().__init__(_measured(every), errors_of(every), model, nodes, len(every))

    def by_event_row(self, weights: Floats) -> Floats:
        """0 for the readings of a doubtful galaxy, which count only as a sum; see `doubtful_sums`."""
        weights = np.pad(weights, (0, self._size - self._galaxies))
        weights[self.readings.doubtful] = 0
        return weights

    def doubtful_sums(self, most: int) -> Iterator[tuple[Ints, list[Observation], Ints]]:
        rows, ln_weights = self.readings.rows, self.readings.ln_weights
        for start in range(0, rows.shape[1], most):
            part = slice(start, start + most)
            place, column = np.nonzero(np.isfinite(ln_weights[:, part]))
            owner, ln_weight = np.full(self._size, -1), np.zeros(self._size)
            own = rows[:, part][place, column]
            owner[own], ln_weight[own] = column, ln_weights[:, part][place, column]
            events = [event.part(owner[event.rows] >= 0) for event in self.events]
            events = [event.weighted(ln_weight[event.rows]) for event in events if len(event.rows)]
            yield self.readings.doubtful[part], events, owner[np.concatenate([each.rows for each in events])]

    def _summed(self, values: Floats) -> tuple[Floats, Floats]:
        terms = values[self.readings.rows] + self.readings.ln_weights
        # A rival may lie where the model has nothing.
        sums, shares = ln_sum_and_shares(np.where(np.isnan(terms), -np.inf, terms))
        values[self.readings.doubtful] = sums
        return values[: self._galaxies], shares

    def shares(self, model: Model) -> Floats:
        """The probability of each of `readings.rows` under this model."""
        return self._summed(super().value(model))[1]

    def value(self, model: Model) -> Floats:
        return self._summed(super().value(model))[0]

    def gradient(self, model: Model, count: int) -> tuple[Floats, Floats]:
        values, gradients = super().gradient(model, count)
        values, shares = self._summed(values)
        place, column = np.nonzero(shares > 1e-12)
        sums = np.zeros((shares.shape[1], count))
        np.add.at(sums, column, (gradients[:, self.readings.rows[place, column]] * shares[place, column]).T)
        gradients[:, self.readings.doubtful] = sums.T
        return values, gradients[:, : self._galaxies]


def _measured(sample: Sample) -> Iterator[Observation]:
    # A band that is given has to be where its selection has it.
    log_l = {
        name: band.log_l if name == sample.given else band.likeliest_log_l
        for name, band in sample.bands.items()
    }
    is_limit = {name: band.is_limit for name, band in sample.bands.items()}
    return with_the_rest(measurements(sample.z, log_l, is_limit), sample.z)


def probability_measured(sample: Sample, model: Model, nodes: Nodes) -> Probability:
    nodes = nodes.suited_to(sample)
    if readings := readings_of(sample):
        return DoubtfulProbability(len(sample), readings, model, nodes)
    return Probability(_measured(sample), errors_of(sample), model, nodes, len(sample))


def chance_of_selection(sample: Sample, model: Model, nodes: Nodes = _USUAL_NODES) -> Probability:
    """Galaxies are pooled where each one's chance would take many nodes."""
    selection, nodes = sample.selection, nodes.suited_to(sample)
    if isinstance(selection, Cuts):
        sample = replace(sample, bands={name: band.at_its_cut() for name, band in sample.bands.items()})
    if len(sample) > _FEWEST_TO_POOL and selection.reads_only_limits:
        few = sample.thinned(_FEWEST_TO_POOL)
        errors = errors_of(few)
        if any(
            event.nodes > 1 or any(error.moves(event) for error in errors) for event in selection.events(few)
        ):
            return PooledProbability(sample, model, nodes)
    return Probability(
        with_the_rest(selection.events(sample), sample.z), errors_of(sample), model, nodes, len(sample)
    )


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
        self.places_nodes = bool(self.errors) and not nodes.suited_to(sample).slight
        """Whether the average over the errors holds only near one model, and its accuracy needs checking."""
        with np.errstate(all="ignore"):
            self.numerator = probability_measured(sample, model, nodes)
            self.selected = chance_of_selection(sample, model, nodes)
        self.sums_limits = self.numerator.needs_nodes or self.selected.needs_nodes

    @property
    def is_exact(self) -> bool:
        return not (self.places_nodes or self.sums_limits)

    def adapted(self, model: Model, nodes: Nodes | None = None) -> "Likelihood":
        """Ready for this model. Where nothing would change it is the same object, and keeps its work."""
        nodes = nodes or self.nodes
        if model.layout == self._model.layout and (
            (self.is_exact and (nodes.errors == self.nodes.errors or not self.errors))
            or (model, nodes) == (self._model, self.nodes)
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
        return self.numerator.value(model) - self.selected.value(model)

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
        ln_selected, of_selected = self.selected.gradient(model, count)
        terms -= ln_selected
        gradients -= of_selected
        return terms, gradients
