"""Simulated samples under a real sample's own selection."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from copulf.arrays import Floats
from copulf.errors import MissingInput
from copulf.fitting.likelihood import Nodes
from copulf.fitting.measurement_errors import Error, ErrorRule, bearing_on, errors_of
from copulf.models.model import Model
from copulf.samples.events import Event, Region
from copulf.samples.sample import Sample

_ERROR_NODES = 7
_BLOCK = 2**20


def draw_selected(
    model: Model, template: Sample, rng: np.random.Generator
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """True and measured values of a new galaxy for each of the template's, selected as that one was."""
    errors = errors_of(template)
    true = {band: np.empty(len(template)) for band in model.bands}
    deviates = rng.standard_normal((len(errors), len(template)))
    certain = np.ones(len(template), bool)
    for whole in template.selection.events(template):
        certain[whole.rows] = False
        bearing = [index for index, error in enumerate(errors) if error.keys() & whole.region.edges]
        for event in whole.blocks(_BLOCK // (whole.nodes * _ERROR_NODES ** len(bearing))):
            region, chosen = _true_regions(model, event, bearing_on(event, errors), rng)
            deviates[np.array(bearing, int)[:, None], event.rows] = chosen
            for band, values in model.draw_from(region, rng).items():
                true[band][event.rows] = values
    if certain.any():
        for band, values in model.draw_from(Region(template.z[certain]), rng).items():
            true[band][certain] = values
    noise = [
        {band: sigma * own for band, sigma in error.items()}
        for error, own in zip(errors, deviates, strict=True)
    ]
    return true, {band: sum((part[band] for part in noise if band in part), true[band]) for band in true}


def _true_regions(
    model: Model, event: Event, errors: list[Error], rng: np.random.Generator
) -> tuple[Region, Floats]:
    """One of each galaxy's nodes, drawn by its part in the event, and the errors at that node.

    Errors that scatter a galaxy over its cut are the likelier among the selected: Eddington's bias.
    """
    size, deviates = len(event.rows), np.empty((0, len(event.region.z)))
    with np.errstate(all="ignore"):
        if errors:
            rule = ErrorRule.placed(event, errors, model, Nodes().limits)
            event, deviates = (
                rule.true_event(_ERROR_NODES),
                rule.deviates(_ERROR_NODES)[0].reshape(len(errors), -1),
            )
        if event.ln_weights is None:
            return event.region, deviates
        ln_chances = event.ln_weights + model.integral(event.region, Nodes().limits).value(model).reshape(
            -1, size
        )
    chosen = np.argmax(ln_chances + rng.gumbel(size=ln_chances.shape), axis=0) * size + np.arange(size)
    return event.region.mapped(lambda array: array[chosen]), deviates[:, chosen]


def draw_many_selected(
    model: Model, sample: Sample, count: int, rng: np.random.Generator
) -> dict[str, Floats]:
    """True values for `count` of the sample's galaxies, repeated as their weights ask."""
    chances = None if sample.weight is None else sample.weight / sample.weight.sum()
    return draw_selected(model, sample.take(rng.choice(len(sample), count, p=chances)), rng)[0]


def censor(template: Sample, measured: Mapping[str, Floats]) -> Sample:
    """The template's galaxies with new values, each an upper limit if it is below the depth."""
    bands = {}
    for name, band in template.bands.items():
        values = measured[name]
        # With no depth, only a galaxy that the model makes dark in this band goes undetected.
        faintest = values.min(where=np.isfinite(values), initial=np.inf)
        depth = np.full(len(values), np.nan) if band.depth is None else band.depth
        depth = np.fmin(np.where(np.isnan(depth), faintest, depth), band.cut)
        missing = np.isnan(band.log_l)
        log_l = np.where(missing, np.nan, np.maximum(values, depth))
        bands[name] = replace(band, log_l=log_l, is_limit=(values < depth) & ~missing, z_max=None)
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
