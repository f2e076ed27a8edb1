"""A sample's smooth fits, as the workflow makes and saves them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from copulf.core.errors import MissingInput, Result, Skipped, as_dict, attempt
from copulf.fitting.preparation import conditioned_on
from copulf.models.smooth.fit import SmoothFit, abrupt_band, fit_smooth
from copulf.reporting.fit_description import described
from copulf.samples.pairs import pair_of
from copulf.samples.sample import Sample

SmoothFits = dict[str, SmoothFit | Skipped]
"""By the second band of each."""


def smooth_fits(sample: Sample, settings: Mapping[str, Any]) -> SmoothFits:
    """Of two bands, one fit. Of more, one for each band against the one that is given, or that selects."""
    sample = conditioned_on(sample, settings.get("given"))
    first = next(iter(sample.bands))
    if len(sample.bands) > 2:
        chosen = sample.given or next(iter(sample.selecting_bands), None) or abrupt_band(sample)
        first = chosen or first

    def fitted(band: str) -> SmoothFit:
        return fit_smooth(pair_of(sample, (first, band)), ignore_errors=bool(settings.get("ignore_errors")))

    return {band: attempt(partial(fitted, band)) for band in sample.bands if band != first}


def saved_smooth(
    sample: Sample,
    fits: SmoothFits,
    relations: Mapping[str, Result],
    settings: Mapping[str, Any],
    seed: list[int],
) -> Result:
    """The first fit; and where there are several, each of them under `bands`. Each has its own `relations`."""
    if not fits:
        raise MissingInput(f"{sample.name} has one band, and a smooth fit needs two.")
    chosen = conditioned_on(sample, settings.get("given"))
    saved: dict[str, Result] = {
        band: fit
        if isinstance(fit, Skipped)
        else described(pair_of(chosen, tuple(fit.model.bands)), fit, settings, seed)
        | {"relations": {name: own for name, own in relations.items() if name in fit.model.bands}}
        for band, fit in fits.items()
    }
    first = next(filter(None, saved.values()), next(iter(saved.values())))
    return first if len(saved) == 1 else as_dict(first) | {"bands": saved}
