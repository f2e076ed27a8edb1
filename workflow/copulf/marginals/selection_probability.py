"""The probability that a galaxy is selected, in the forms that the binned estimators need."""

from dataclasses import replace

import numpy as np

from copulf.core.arrays import Bools, Floats
from copulf.core.errors import MissingInput
from copulf.core.regions import Columns
from copulf.samples.sample import Sample

_PROBED_GALAXIES = 500
_FAR_ABOVE_DEX = 10.0
_HALVINGS = 14


def deciding_bands(sample: Sample, name: str) -> list[str]:
    """Return the bands whose values decide whether a galaxy counts towards this band's function."""
    return sample.selecting_bands if sample.selection.couples_bands(sample) else [name]


def members(sample: Sample, name: str) -> Bools:
    """Mark the galaxies that count towards a band's function. Where bands are coupled, it needs no cut of its own."""
    band = sample.bands[name]
    coupled = sample.selection.couples_bands(sample) and name in sample.selecting_bands
    return band.detected if coupled and band.detected.all() else band.selected


def lost_to_another_cut(sample: Sample, name: str) -> bool:
    """Say whether galaxies that are bright in this band can be too faint in another to be seen at any distance."""
    return any(sample.bands[other].selects.any() for other in deciding_bands(sample, name) if other != name)


def chance(sample: Sample, alone: str | None, log_l: Columns) -> Floats:
    """Return the probability that galaxies with these values are selected: by one band `alone`, or else at all."""
    values = {name: log_l.get(name, np.full(1, np.nan)) for name in sample.bands}
    if alone is None:
        return sample.selection.probability(sample, values)
    no_cut = np.full(len(sample), np.nan)
    bands = {
        name: band if name == alone else replace(band, cut=no_cut) for name, band in sample.bands.items()
    }
    above = values[alone] >= sample.bands[alone].cut
    return sample.selection.probability(replace(sample, bands=bands), values) * above


def is_sharp(sample: Sample, alone: str | None) -> bool:
    """Say whether to be above fixed cuts is to be selected for certain, which allows exact and faster sums."""
    names = [alone] if alone else sample.selecting_bands
    rows = np.arange(0, len(sample), -(-len(sample) // _PROBED_GALAXIES))
    if sample.field_index is not None:
        rows = np.union1d(rows, np.unique(sample.field_index, return_index=True)[1])
    few = sample.take(rows)
    if any(not np.array_equal(few.bands[name].level, few.bands[name].cut, equal_nan=True) for name in names):
        return False
    offsets = np.vstack([np.zeros(len(names)), _FAR_ABOVE_DEX * np.eye(len(names))]).T[..., None]
    found = chance(
        few, alone, {name: few.bands[name].cut + own for name, own in zip(names, offsets, strict=True)}
    )
    return bool(((found == 1) | ~np.any([few.bands[name].selects for name in names], axis=0)).all())


def thresholds(sample: Sample, name: str, copies: int) -> Floats:
    """Return sharp cuts that stand for a completeness curve, as (copies, galaxies).

    A curve acts as a cut drawn at random. Given that a galaxy was seen, that cut has the curve's own
    distribution below the galaxy's value, whatever the luminosity function. These are its quantiles.
    """
    band = sample.bands[name]
    # An even sequence along the luminosities, so that no seed and no order of the rows matters.
    phase = np.empty(len(sample))
    phase[np.lexsort([band.cut, band.log_l])] = (0.5 + np.arange(len(sample)) * (5**0.5 - 1) / 2) % 1
    own = chance(sample, name, {name: band.log_l})
    wanted = own * (np.arange(copies)[:, None] + phase) / copies
    low = np.broadcast_to(band.cut, wanted.shape).copy()
    for halving in range(1, _HALVINGS + 1):
        middle = low + (band.log_l - band.cut) / 2**halving
        found = chance(sample, name, {name: middle})
        if (found > own + 1e-9).any():
            raise MissingInput("needs a completeness that never falls towards brighter galaxies")
        np.copyto(low, middle, where=found < wanted)
    return low
