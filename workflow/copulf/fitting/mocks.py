"""Simulated samples under a real sample's own selection."""

from dataclasses import replace

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.core.errors import MissingInput
from copulf.core.regions import Columns, Observation, Region
from copulf.fitting.likelihood import Nodes, chance_of_selection, probability_measured
from copulf.fitting.measurement_errors import (
    Error,
    ErrorRule,
    bearing_on,
    errors_are_slight,
    errors_of,
    slight_nodes,
)
from copulf.fitting.model import Model
from copulf.fitting.sky_noise import noise_at, on_nodes
from copulf.fitting.true_redshifts import TrueRedshifts
from copulf.fitting.weighted_sums import WeightedSums
from copulf.samples.noise import Noise
from copulf.samples.readings import readings_of
from copulf.samples.sample import Sample

_ERROR_NODES = 7
_BLOCK, _POINTS_AT_ONCE = 2**20, 2**15


def draw_selected(
    model: Model, template: Sample, rng: np.random.Generator
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Return true and measured values of a new galaxy for each of the template's, selected as that one was."""
    return _drawn(model, template, rng)[:2]


def _drawn(
    model: Model, template: Sample, rng: np.random.Generator
) -> tuple[dict[str, Floats], dict[str, Floats], dict[str, Floats]]:
    """Return also the measured fluxes of the bands with sky noise. One that is not positive has a log L of −∞."""
    if template.has_distance_errors:
        return _drawn_at_true_redshifts(model, template, rng)
    slight, size = errors_are_slight(template), len(template)
    skies = {
        name: band for name, band in template.bands.items() if band.has_errors and band.sky_share is not None
    }
    noises = {name: Noise.of(band) for name, band in skies.items()}
    steps = {name: np.full(size, np.nan) for name in skies}
    errors = errors_of(
        replace(template, bands=template.bands | {n: replace(b, err=None) for n, b in skies.items()})
    )
    true = {band: np.empty(size) for band in model.bands}
    deviates = rng.standard_normal((len(errors), size))
    with_deviates = list(zip(errors, deviates, strict=True))
    certain = np.ones(size, bool)
    for whole in template.selection.events(template, rng):
        certain[whole.rows] = False
        bearing = np.flatnonzero([error.moves(whole) for error in errors])
        noisy = [name for name in skies if name in whole.region.edges]
        for block in whole.blocks(_BLOCK // (whole.nodes * _ERROR_NODES ** (len(bearing) + len(noisy)))):
            # Errors that scatter a galaxy over its cut are the likelier among the selected: Eddington's bias.
            event = measured = _one_node(model, block, errors, slight, rng)
            for name in noisy:
                event = on_nodes(event, name, noise_at(event, name, skies[name]))
            event = _one_node(model, event, errors, slight, rng)
            for name in noisy:
                noise = noise_at(measured, name, skies[name])
                seen, own = (noise.score(10 ** each.region.edges[name]) for each in (measured, event))
                steps[name][event.rows] = seen - own
                noises[name].sky[event.rows], noises[name].photon[event.rows] = noise.sky, noise.photon
            region, deviates[bearing[:, None], event.rows] = _true_regions(model, event, errors, slight, rng)
            for band, values in model.draw_from(region, rng).items():
                true[band][event.rows] = values
    if certain.any():
        for band, values in model.draw_from(Region(template.z[certain]), rng).items():
            true[band][certain] = values
    log_l = {band: true[band] + sum(error.offset(band, own) for error, own in with_deviates) for band in true}
    fluxes = {}
    for name, noise in noises.items():
        # Noise that had no part in the selection is drawn only now.
        free = rng.standard_normal(size) - noise.lag(flux := 10 ** log_l[name])
        fluxes[name] = noise.flux(noise.score(flux) + np.where(np.isnan(steps[name]), free, steps[name]))
    with np.errstate(divide="ignore"):
        return true, log_l | {name: np.log10(np.maximum(flux, 0)) for name, flux in fluxes.items()}, fluxes


def _drawn_at_true_redshifts(
    model: Model, template: Sample, rng: np.random.Generator
) -> tuple[dict[str, Floats], dict[str, Floats], dict[str, Floats]]:
    """Draw a true redshift by the galaxies that it would bring in, and a galaxy there. Move that to the listed one."""
    nodes = TrueRedshifts.of(template)
    with np.errstate(all="ignore"):
        nodes = nodes.take(
            nodes.summed.drawn(chance_of_selection(nodes.galaxies(template), model).value(model), rng)
        )
    (true, log_l, fluxes), shifts = _drawn(model, nodes.galaxies(template), rng), nodes.shifts(template)
    log_l = {name: values - shifts.get(name, 0) for name, values in log_l.items()}
    return true, log_l, {name: flux / 10 ** shifts[name] for name, flux in fluxes.items()}


def _rule(model: Model, event: Observation, errors: list[Error], slight: bool) -> ErrorRule | None:
    if not (bearing := bearing_on(event, errors)):
        return None
    with np.errstate(all="ignore"):
        return (
            ErrorRule.plain(event, bearing)
            if slight
            else ErrorRule.placed(event, bearing, model, Nodes().limits)
        )


def _one_node(
    model: Model, event: Observation, errors: list[Error], slight: bool, rng: np.random.Generator
) -> Observation:
    """Draw one of each galaxy's regions by its part in the event. A coarse average over the errors will do for that."""
    if event.nodes == 1:
        return event
    rule = _rule(model, event, errors, slight)
    chosen = _drawn_nodes(model, rule.true_event(2) if rule else event, rng) % len(event.region.z)
    return Observation(event.rows, event.region.take(chosen))


def _true_regions(
    model: Model, event: Observation, errors: list[Error], slight: bool, rng: np.random.Generator
) -> tuple[Region, Floats]:
    """Draw each galaxy's errors, given its one region. Return the region of its true values, and their deviates."""
    if not (rule := _rule(model, event, errors, slight)):
        return event.region, np.empty((0, len(event.rows)))
    count = slight_nodes(len(rule.errors)) if slight else _ERROR_NODES
    true = rule.true_event(count)
    chosen = _drawn_nodes(model, true, rng)
    return true.region.take(chosen), rule.deviates(count)[0].reshape(len(rule.errors), -1)[:, chosen]


def _drawn_nodes(model: Model, event: Observation, rng: np.random.Generator) -> Ints:
    """Draw for each galaxy a point of the event's region."""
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
    """Return one of each set of twins, which share their regions, and each galaxy's place among those."""
    region = event.region
    arrays = (
        region.z,
        *region.at.values(),
        *region.below.values(),
        *region.above.values(),
        *region.blur.values(),
    )
    # A sum of random multiples of their bits tells the regions apart, and is far faster to sort than they are.
    bits = np.concatenate(arrays, dtype=float).reshape(-1, len(event.rows)).view(np.uint64)
    multiples = np.random.default_rng(0).integers(2**63, size=len(bits), dtype=np.uint64)
    _, kept, kind = np.unique(
        (2 * multiples + 1) @ (bits ^ bits >> 32), return_index=True, return_inverse=True
    )
    return event.part(kept), kind


def draw_many_selected(
    model: Model, sample: Sample, count: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """Draw true values for `count` of the sample's galaxies, repeated as their weights ask."""
    chances = None if sample.weight is None else sample.weight / sample.weight.sum()
    return draw_selected(model, sample.take(rng.choice(len(sample), count, p=chances)), rng)[0]


def censor(template: Sample, measured: Columns, fluxes: Columns | None = None) -> Sample:
    """Return the template's galaxies with new values, each an upper limit if it is below the depth.

    Their errors are those of the new values. A band with forced photometry takes that from `fluxes`.
    """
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
        is_limit, forced = (values < depth) & ~missing, None
        if band.sky_share is not None:
            # The sky follows a cut that follows another band.
            band = replace(band, log_l=band.log_l + np.nan_to_num(cuts[name] - band.cut))
        if fluxes and band.forced is not None:
            forced = np.where(is_limit, fluxes[name] / 10**log_l, np.nan)
        bands[name] = replace(
            band.at_value(log_l), cut=cuts[name], is_limit=is_limit, forced=forced, z_max=None
        )
    return replace(template, bands=bands, extra={}, simulated=True)


def observe(model: Model, template: Sample, rng: np.random.Generator) -> Sample:
    """Draw new galaxies from the model, with the template's redshifts, selection, depths, errors and missing values."""
    lacking = [
        f"log_l_{name}_depth"
        for name, band in template.bands.items()
        if band.depth is None and band.is_limit.any()
    ]
    if lacking:
        raise MissingInput(f"A mock sample needs each galaxy's detection limit: add {' and '.join(lacking)}.")
    return censor(template, *_drawn(model, template, rng)[1:])


def with_doubts_settled(model: Model, sample: Sample, rng: np.random.Generator) -> Sample:
    """Give each doubtful galaxy one of its readings, drawn by its probability under the model.

    The sample is then like a mock, which has no false matches.
    """
    if not (readings := readings_of(sample)):
        return sample.without_rivals()
    with np.errstate(all="ignore"):
        # A distance moves every reading of a galaxy alike, and so has little say between them.
        measured = probability_measured(readings.sample.without_distance_errors(), model, Nodes())
        rows = WeightedSums(readings.owner, readings.ln_weights).drawn(measured.value(model), rng)
    settled = replace(sample.without_rivals(), bands=readings.sample.take(rows).bands, extra={})
    for name, band in settled.bands.items():
        # A survey that missed a galaxy did not select it.
        settled = settled.with_band(name, cut=np.where(np.isnan(band.log_l), np.nan, band.cut))
    return settled
