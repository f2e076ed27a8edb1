"""The likelihood, for any model, any selection and any number of bands.

    ln L = Σᵢ wᵢ ln pᵢ,   pᵢ = n(what was measured of galaxy i) / n(what would have selected it),

where n is the model's number density at the galaxy's redshift (Sandage, Tammann & Yahil 1979). Both are observations:
weighted sets of regions of true values. Errors spread a region into several, and so do rival matches. `counts` has
the further term that sets the density itself.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from copulf.core.arrays import Floats, ln_sum_and_shares
from copulf.core.errors import MissingInput
from copulf.core.regions import Observation, measurements, with_the_rest
from copulf.fitting.measurement_errors import ErrorRule, errors_are_slight, left_to_model, slight_nodes
from copulf.fitting.model import Model
from copulf.fitting.sky_noise import with_band_errors
from copulf.fitting.true_redshifts import DensityTrend, OverRedshifts, with_usual_errors
from copulf.fitting.weighted_sums import NEGLIGIBLE, WeightedSums
from copulf.samples.pooling import pooled
from copulf.samples.readings import readings_of
from copulf.samples.sample import Sample
from copulf.samples.survey import shells_of

# Points in one array operation: enough to hide Python's overhead, few enough to stay in the cache.
_BLOCK = 2**14
_PILOT_SIZE = 4000
_FEWEST_TO_POOL = 300
_FEWEST_FOR_A_TREND = 30


class Nodes(NamedTuple):
    """How finely the numerical integrals are taken."""

    errors: int = 3
    """The number of nodes along each measurement error."""
    limits: int = 32
    """The number along each upper limit or missing value that has no closed form."""
    slight: bool | None = None
    """Whether the errors take the rule for slight ones, once `suited_to` has decided that."""

    def suited_to(self, sample: Sample) -> "Nodes":
        """Decide on the rule. More than the usual nodes along the errors are always taken as asked."""
        if self.slight is not None:
            return self
        return self._replace(slight=self.errors <= _USUAL_NODES.errors and errors_are_slight(sample))


_USUAL_NODES = Nodes()


class Probability:
    """This is ln n of one observation for each galaxy. A row that is in several observations has their sum.

    Where the rows stand for pools or for rival readings, `by_galaxy` turns their results into the galaxies'.
    """

    def __init__(
        self,
        observations: Iterable[Observation],
        sample: Sample,
        model: Model,
        nodes: Nodes,
        by_galaxy: Callable[..., Sequence[Floats]] = lambda *results: results,
    ):
        blocks = [
            block
            for observation in with_the_rest(observations, sample.z)
            for part in with_band_errors(observation, sample)
            for block in _about_true_values(part, sample, model, nodes)
        ]
        self._blocks = [(block.ln_weights, model.integral(block.region, nodes.limits)) for block in blocks]
        self._by_row = WeightedSums(np.concatenate([np.arange(0), *(block.rows for block in blocks)]))
        self._by_galaxy = by_galaxy
        self.needs_nodes = any(integral.needs_nodes for _, integral in self._blocks)

    def value(self, model: Model) -> Floats:
        values = []
        for ln_weights, integral in self._blocks:
            value = integral.value(model)
            if ln_weights is not None:
                value = ln_sum_and_shares(value.reshape(ln_weights.shape) + ln_weights)[0]
            values.append(value)
        return self._by_galaxy(*self._by_row(_joined(values)))[0]

    def gradient(self, model: Model, count: int) -> tuple[Floats, Floats]:
        """Return the values, and their derivatives with a row for each of the model's `count` parameters."""
        by_block = []
        for ln_weights, integral in self._blocks:
            value, gradient = integral.gradient(model)
            if ln_weights is not None:
                value, shares = ln_sum_and_shares(value.reshape(ln_weights.shape) + ln_weights)
                gradient = _mean(gradient.reshape(count, *shares.shape), shares)
            by_block.append((value, gradient))
        values, gradients = self._by_galaxy(*self._by_row(*map(_joined, zip(*by_block, strict=True))))
        return values, gradients


def _mean(gradients: Floats, shares: Floats) -> Floats:
    """Average gradients that run as (parameters, terms, galaxies) over the terms, by their shares in the sum."""
    mean = np.einsum("pkn,kn->pn", gradients, shares)
    if np.isfinite(mean.sum()):
        return mean
    return np.einsum("pkn,kn->pn", np.where(shares > NEGLIGIBLE, gradients, 0), shares)


def _joined(parts: Sequence[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate(parts or [np.empty(0)], axis=-1)


def _about_true_values(
    event: Observation, sample: Sample, model: Model, nodes: Nodes
) -> Iterator[Observation]:
    count = len(left_to_model(event.part(slice(1)), sample, model)[1])
    along = slight_nodes(count) if nodes.slight else nodes.errors
    for whole in event.blocks(max(_BLOCK // (event.nodes * along**count), 16)):
        block, errors = left_to_model(whole, sample, model)
        if count and nodes.slight:
            yield ErrorRule.plain(block, errors).true_event(along)
        elif count:
            yield ErrorRule.placed(block, errors, model, nodes.limits // 2).true_event(nodes.errors)
        else:
            yield block


def _measured(sample: Sample) -> Iterator[Observation]:
    log_l = {name: band.log_l for name, band in sample.bands.items()}
    return measurements(sample.z, log_l, {name: band.is_limit for name, band in sample.bands.items()})


def probability_measured(
    sample: Sample, model: Model, nodes: Nodes, trend: DensityTrend | None = None
) -> Probability | OverRedshifts:
    """Prepare the numerator of each galaxy's p."""
    nodes = nodes.suited_to(sample)
    if sample.has_distance_errors:
        return OverRedshifts(sample, lambda exact: probability_measured(exact, model, nodes), trend)
    if readings := readings_of(sample):
        summed = WeightedSums(readings.owner, readings.ln_weights)
        return Probability(_measured(readings.sample), readings.sample, model, nodes, summed)
    return Probability(_measured(sample), sample, model, nodes)


def chance_of_selection(
    sample: Sample, model: Model, nodes: Nodes = _USUAL_NODES, trend: DensityTrend | None = None
) -> Probability | OverRedshifts:
    """Prepare the denominator of each galaxy's p. Galaxies are pooled where each one's own would be costly."""
    selection, nodes = sample.selection, nodes.suited_to(sample)
    if sample.has_distance_errors:
        return OverRedshifts(sample, lambda exact: chance_of_selection(exact, model, nodes), trend)
    if len(sample) > _FEWEST_TO_POOL and selection.reads_only_limits:
        noisy = {name for name, band in sample.bands.items() if band.has_errors}
        events = selection.events(sample.thinned(_FEWEST_TO_POOL))
        if model.pools_selection or any(
            each.nodes > 1 or noisy & each.region.edges.keys() for each in events
        ):
            pools, rows = pooled(sample)

            def by_galaxy(*results: Floats) -> list[Floats]:
                return [each.take(rows, axis=-1) for each in results]

            return Probability(selection.events(pools), pools, model, nodes, by_galaxy)
    return Probability(selection.events(sample), sample, model, nodes)


def _density_trend(sample: Sample, model: Model, nodes: Nodes) -> DensityTrend | None:
    """Return what gives a model the evolution in density that the counts ask for, if the redshifts need that."""
    if sample.z_err is None or not sample.z_err.any():
        return None
    is_counted = sample.area_deg2 is not None and bool(sample.selecting_bands) and not sample.given
    if not is_counted and sample.z_failures is not None and sample.z_failures.any():
        raise MissingInput(
            f"Where the failed redshifts of {sample.name} truly lie follows from its counts, so a fit needs its "
            "area_deg2 and its cuts, and cannot be `given` a band."
        )
    if not is_counted or len(np.unique(sample.z)) < _FEWEST_FOR_A_TREND:
        return None
    # A copula is absolute too, but its density comes from its marginals, and it refuses one from the counts.
    with suppress(MissingInput):
        if model.is_absolute and model.denser(np.zeros(len(model.density_terms(sample.z[:1])[0]))):
            return None
    # These galaxies may be any part of a table, so they answer only for the redshifts that they span.
    fields = tuple(replace(each, z_range=None) for each in sample.fields)
    shells = shells_of(replace(sample, z_range=None, fields=fields))
    template = with_usual_errors(shells.template)
    return DensityTrend(
        sample, shells, OverRedshifts(template, lambda exact: chance_of_selection(exact, model, nodes))
    )


def effective_weights(sample: Sample) -> Floats | None:
    """Return the weights, scaled to sum to the effective number of galaxies, as differences in ln L need."""
    if sample.weight is None or np.ptp(sample.weight) == 0:
        return None
    return sample.weight * sample.weight.sum() / (sample.weight**2).sum()


class Likelihood:
    """The likelihood of one sample, for every model of one layout. Any nodes suit the model that is given here."""

    def __init__(self, sample: Sample, model: Model, nodes: Nodes = _USUAL_NODES):
        self.sample, self.nodes, self._model = sample, nodes, model
        self.weights = effective_weights(sample)
        self.noisy_bands, nodes = (
            sum(band.has_errors for band in sample.bands.values()),
            nodes.suited_to(sample),
        )
        self.places_nodes = bool(self.noisy_bands) and not nodes.slight
        """Whether the average over the errors holds only near one model, and its accuracy needs checking."""
        with np.errstate(all="ignore"):
            trend = _density_trend(sample, model, nodes)
            self.numerator = probability_measured(sample, model, nodes, trend)
            self.selected = chance_of_selection(sample, model, nodes, trend)
        self._strays = model.strays(sample)
        self.sums_limits = self.numerator.needs_nodes or self.selected.needs_nodes

    @property
    def is_exact(self) -> bool:
        return not (self.places_nodes or self.sums_limits)

    def adapted(self, model: Model, nodes: Nodes | None = None) -> "Likelihood":
        """Return the likelihood ready for this model. If nothing would change, it is the same object."""
        nodes = nodes or self.nodes
        if model.layout == self._model.layout and (
            (self.is_exact and (nodes.errors == self.nodes.errors or not self.noisy_bands))
            or (model, nodes) == (self._model, self.nodes)
        ):
            return self
        return Likelihood(self.sample, model, nodes)

    @cached_property
    def pilot(self) -> "Likelihood | None":
        """The likelihood of a small part of a large sample, on which the long walk to the maximum is cheap."""
        size = max(_PILOT_SIZE, len(self.sample) // 50)
        return Likelihood(self.sample.thinned(size), self._model) if len(self.sample) >= 5 * size else None

    def terms(self, model: Model) -> Floats:
        """Return ln p of each galaxy."""
        terms = self.numerator.value(model) - self.selected.value(model)
        return self._with_strays(terms)[0] if self._strays else terms

    def _with_strays(self, terms: Floats) -> tuple[Floats, Floats]:
        """Return ln p where a galaxy may be one of the model's strays, and the probability that it is not."""
        assert self._strays
        share, ln_probability = self._strays
        ln_sum, shares = ln_sum_and_shares(
            np.array([np.log1p(-share) + terms, np.log(share) + ln_probability])
        )
        return ln_sum, shares[0]

    def total(self, model: Model) -> float:
        """Return ln L, which is −∞ where some galaxy is impossible."""
        with np.errstate(all="ignore"):
            terms = self.terms(model)
            total = float(terms.sum() if self.weights is None else terms @ self.weights)
        return total if np.isfinite(total) else -np.inf

    def gradient_per_galaxy(self, model: Model) -> tuple[Floats, Floats]:
        """Return ln p of each galaxy, and its derivatives with one row for each of the model's parameters."""
        count = len(model.values)
        terms, gradients = self.numerator.gradient(model, count)
        ln_selected, of_selected = self.selected.gradient(model, count)
        terms, gradients = terms - ln_selected, gradients - of_selected
        if self._strays:
            terms, is_ordinary = self._with_strays(terms)
            gradients *= is_ordinary
        return terms, gradients
