"""Simulated samples under a real sample's own selection."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.core.errors import MissingInput
from copulf.core.regions import Observation, Region
from copulf.fitting.likelihood import Nodes, probability_measured
from copulf.fitting.measurement_errors import (
    Error,
    ErrorRule,
    bearing_on,
    errors_are_slight,
    errors_of,
    slight_nodes,
)
from copulf.fitting.model import Model
from copulf.samples.sample import Sample

_ERROR_NODES = 7
_BLOCK, _POINTS_AT_ONCE = 2**20, 2**15


def draw_selected(
    model: Model, template: Sample, rng: np.random.Generator
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """True and measured values of a new galaxy for each of the template's, selected as that one was."""
    errors, slight = errors_of(template), errors_are_slight(template)
    true = {band: np.empty(len(template)) for band in model.bands}
    deviates = rng.standard_normal((len(errors), len(template)))
    with_deviates = list(zip(errors, deviates, strict=True))
    certain = np.ones(len(template), bool)
    for whole in template.selection.events(template, rng):
        certain[whole.rows] = False
        bearing = np.flatnonzero([error.moves(whole) for error in errors])
        for event in whole.blocks(_BLOCK // (whole.nodes * _ERROR_NODES ** len(bearing))):
            region, deviates[bearing[:, None], event.rows] = _true_regions(model, event, errors, slight, rng)
            for band, values in model.draw_from(region, rng).items():
                true[band][event.rows] = values
    if certain.any():
        z = np.subtract(template.z, sum(error.redshift_offset(own) for error, own in with_deviates))
        for band, values in model.draw_from(Region(z[certain]), rng).items():
            true[band][certain] = values
    offsets = {band: sum(error.offset(band, own) for error, own in with_deviates) for band in true}
    return true, {band: true[band] + offsets[band] for band in true}


def _true_regions(
    model: Model, event: Observation, errors: list[Error], slight: bool, rng: np.random.Generator
) -> tuple[Region, Floats]:
    """One of each galaxy's regions, drawn by its part in the event, and the errors that lead to it.

    Errors that scatter a galaxy over its cut are the likelier among the selected: Eddington's bias.
    """
    size = len(event.rows)
    if not (bearing := bearing_on(event, errors)):
        chosen = _drawn_nodes(model, event, rng)
        return event.region.mapped(lambda array: array[chosen]), np.empty((0, size))
    with np.errstate(all="ignore"):
        rule = (
            ErrorRule.plain(event, bearing)
            if slight
            else ErrorRule.placed(event, bearing, model, Nodes().limits)
        )
    if event.nodes > 1:
        # The selection's own node first, for which a coarse average over the errors will do.
        chosen = _drawn_nodes(model, rule.true_event(2), rng) % (event.nodes * size)
        return _true_regions(
            model, Observation(event.rows, event.region.mapped(lambda x: x[chosen])), errors, slight, rng
        )
    count = slight_nodes(len(bearing)) if slight else _ERROR_NODES
    true = rule.true_event(count)
    chosen = _drawn_nodes(model, true, rng)
    deviates = rule.deviates(count)[0].reshape(len(bearing), -1)
    return true.region.mapped(lambda array: array[chosen]), deviates[:, chosen]


def _drawn_nodes(model: Model, event: Observation, rng: np.random.Generator) -> Ints:
    """For each galaxy, a point of the event's region."""
    size = len(event.rows)
    if event.ln_weights is None:
        return np.arange(size)
    distinct, kind = _distinct(event)
    with np.errstate(all="ignore"):
        ln_values = [
            model.integral(block.region, Nodes().limits).value(model).reshape(event.nodes, -1)
            for block in distinct.blocks(max(_POINTS_AT_ONCE // event.nodes, 16))
        ]
        ln_chances = event.ln_weights + np.hstack(ln_values)[:, kind]
    return np.argmax(ln_chances + rng.gumbel(size=ln_chances.shape), axis=0) * size + np.arange(size)


def _distinct(event: Observation) -> tuple[Observation, Ints]:
    """One of each set of twins, which share their regions; and each galaxy's place among those."""
    region = event.region
    arrays = [
        region.z,
        *region.at.values(),
        *region.below.values(),
        *region.above.values(),
        *region.blur.values(),
    ]
    rows = np.ascontiguousarray(np.vstack([array.reshape(event.nodes, -1) for array in arrays]).T)
    seen: dict[bytes, int] = {}
    first = [seen.setdefault(row.tobytes(), at) for at, row in enumerate(rows)]
    kept, kind = np.unique(first, return_inverse=True)
    return event.part(kept), kind


def draw_many_selected(
    model: Model, sample: Sample, count: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """True values for `count` of the sample's galaxies, repeated as their weights ask."""
    chances = None if sample.weight is None else sample.weight / sample.weight.sum()
    return draw_selected(model, sample.take(rng.choice(len(sample), count, p=chances)), rng)[0]


def censor(template: Sample, measured: Mapping[str, Floats]) -> Sample:
    """The template's galaxies with new values, each an upper limit if it is below the depth."""
    template = template.without_rivals()
    bands, cuts = {}, template.selection.cuts(template, measured)
    for name, band in template.bands.items():
        values = measured[name]
        # With no depth, only a galaxy that the model makes dark in this band goes undetected.
        faintest = values.min(where=np.isfinite(values), initial=np.inf)
        depth = np.full(len(values), np.nan) if band.depth is None else band.depth
        depth = np.fmin(np.where(np.isnan(depth), faintest, depth), cuts[name])
        missing = np.isnan(band.log_l)
        log_l = np.where(missing, np.nan, np.maximum(values, depth))
        bands[name] = replace(
            band,
            log_l=log_l,
            cut=cuts[name],
            is_limit=(values < depth) & ~missing,
            z_max=None,
            is_sky_limited=False,
        )
    return replace(template, bands=bands, extra={}, simulated=True)


def observe(model: Model, template: Sample, rng: np.random.Generator) -> Sample:
    """New galaxies from the model, with the template's redshifts, selection, depths, errors and missing values."""
    lacking = [
        f"log_l_{name}_depth"
        for name, band in template.bands.items()
        if band.depth is None and band.is_limit.any()
    ]
    if lacking:
        raise MissingInput(f"A mock sample needs each galaxy's detection limit: add {' and '.join(lacking)}.")
    return censor(template, draw_selected(model, template, rng)[1])


def with_doubts_settled(model: Model, sample: Sample, rng: np.random.Generator) -> Sample:
    """Each doubtful galaxy takes one of its readings, drawn by its probability under the model.

    The sample is then like a mock, which has no false matches.
    """
    if sample.rival_odds is None:
        return sample
    with np.errstate(all="ignore"):
        measured = probability_measured(sample, model, Nodes())
        if not (readings := measured.readings):
            return sample.without_rivals()
        shares = measured.shares(model)
    drawn = np.argmax(shares.cumsum(axis=0) > rng.random(shares.shape[1]), axis=0)
    rows = np.arange(len(sample))
    rows[readings.doubtful] = readings.rows[drawn, np.arange(len(drawn))]
    settled = readings.sample.take(rows)
    for name, band in settled.bands.items():
        # A survey that missed a galaxy did not select it.
        settled = settled.with_band(name, cut=np.where(np.isnan(band.log_l), np.nan, band.cut))
    return settled
