"""Simulated samples under a real sample's own selection."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from copulf.arrays import Floats
from copulf.errors import MissingInput
from copulf.fitting.likelihood import error_nodes, errors_of, has_errors
from copulf.models.copula_model import BivariateModel
from copulf.samples.sample import Sample

_ERROR_NODES = 7


def require_depths(sample: Sample, purpose: str) -> None:
    lacking = [
        f"log_l_{name}_depth" for name, b in sample.bands.items() if b.depth is None and b.is_limit.any()
    ]
    if lacking:
        raise MissingInput(f"{purpose} needs each galaxy's detection limit: add {' and '.join(lacking)}.")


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


def observe(model: BivariateModel, template: Sample, rng: np.random.Generator) -> Sample:
    """New galaxies from the model, at the template's redshifts and with its cuts, depths and errors."""
    require_depths(template, "A mock sample")
    noise = _noise_of_selected(model, template, rng)
    cuts = {name: band.cut - noise[name] for name, band in template.bands.items()}
    true = model.draw(cuts, template.z, rng, template.selection)
    return censor(template, {name: true[name] + noise[name] for name in true})


def _noise_of_selected(
    model: BivariateModel, template: Sample, rng: np.random.Generator
) -> dict[str, Floats]:
    """Errors that scatter a galaxy over its cut are the likelier among the selected: Eddington's bias."""
    (first, one), (second, two) = template.bands.items()
    size = len(template)
    noise = {first: np.zeros(size), second: np.zeros(size)}
    if not (has_errors(one) or has_errors(two)):
        return noise
    sigmas = [errors_of(one), errors_of(two)]
    rules = [error_nodes(_ERROR_NODES if has_errors(band) else 1) for band in (one, two)]
    best = np.full(size, -np.inf)
    for node1, ln_weight1 in zip(*rules[0], strict=True):
        for node2, ln_weight2 in zip(*rules[1], strict=True):
            trial = {first: node1 * sigmas[0], second: node2 * sigmas[1]}
            cuts = {name: band.cut - trial[name] for name, band in template.bands.items()}
            ln_chance = ln_weight1 + ln_weight2 + model.ln_selected(cuts, template.z, template.selection)
            draw = ln_chance + rng.gumbel(size=size)
            noise = {name: np.where(draw > best, trial[name], noise[name]) for name in noise}
            best = np.maximum(best, draw)
    return noise
