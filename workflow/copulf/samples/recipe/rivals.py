"""What each band would read if a galaxy's counterpart were another source, or none, and how likely that is."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.recipe.galaxies import Candidates, Galaxies
from copulf.samples.recipe.photometry import reread
from copulf.samples.recipe.positions import Place
from copulf.samples.sample import DOUBTFUL_BELOW, RIVAL_ARRAYS, Band, Sample

# The first columns of a table of readings: the adopted row, no row, and nothing known. The candidates follow.
_ADOPTED, _NONE, _MISSED = range(3)
_MOST_RIVALS = 6
_LEAST_ODDS = 1e-3
_MOST_FIELD_ROWS = 20_000
# The density of unrelated sources at a value is taken from so many on either side of it, and so far, at least.
_NEIGHBOURS, _LEAST_DEX = 10, 0.03


@dataclass(frozen=True)
class _Choices:
    """Arrays are (galaxies, readings), and the adopted reading is the first."""

    odds: Floats
    bands: dict[str, dict[str, NDArray[Any]]]
    """This is each band's arrays, under their names in `Band`."""

    def picked(self, order: Ints) -> "_Choices":
        bands = {
            name: {key: np.take_along_axis(array, order, 1) for key, array in arrays.items()}
            for name, arrays in self.bands.items()
        }
        return _Choices(np.take_along_axis(self.odds, order, 1), bands)

    def crossed(self, other: "_Choices") -> "_Choices":
        """Return the likeliest combinations of two catalogues' readings."""
        odds = (self.odds[:, :, None] * other.odds[:, None]).reshape(len(self.odds), -1)
        odds[odds < _LEAST_ODDS] = 0
        width = min(np.count_nonzero(odds, axis=1).max() - 1, _MOST_RIVALS)
        order = np.pad(1 + np.argsort(-odds[:, 1:], kind="stable")[:, :width], ((0, 0), (1, 0)))
        own, theirs = np.divmod(order, other.odds.shape[1])
        return _Choices(
            np.take_along_axis(odds, order, 1), self.picked(own).bands | other.picked(theirs).bands
        )


def with_rivals(sample: Sample, settings: dict[str, Settings], galaxies: Galaxies, place: Place) -> Sample:
    """A band is in doubt through the catalogue of its last column, since there is no other to fall back on."""
    if not galaxies.candidates or not len(sample):
        return sample
    choices = _Choices(np.ones((len(sample), 1)), {})
    homes = {name: galaxies.home(listed(own["column"])[-1]) for name, own in settings.items()}
    for catalogue, candidates in galaxies.candidates.items():
        # An expression may draw on any catalogue.
        bands = {
            name: settings[name] for name in homes.keys() - choices.bands if homes[name] in (catalogue, None)
        }
        if found := bands and _choices(catalogue, candidates, dict(sorted(bands.items())), galaxies, place):
            choices = choices.crossed(found)
    extra = sample.extra | {"doubtful_match": 1 / choices.odds.sum(axis=1) < DOUBTFUL_BELOW}
    if choices.odds.shape[1] == 1:
        return replace(sample, extra=extra)
    for name, arrays in choices.bands.items():
        rivals = {key: array[:, 1:] for key, array in arrays.items()}
        if sample.bands[name].err is None:
            del rivals["rival_err"]
        sample = sample.with_band(name, **rivals)
    return replace(sample, rival_odds=choices.odds[:, 1:], extra=extra)


def _read(
    catalogue: str, rows: Ints, among: Ints, settings: dict[str, Settings], galaxies: Galaxies, place: Place
) -> dict[str, Band]:
    """Return the bands of some galaxies, had they these rows of the catalogue."""
    chosen = galaxies.take(among)
    chosen = replace(chosen, rows=chosen.rows | {catalogue: rows})
    return {name: reread(name, own, chosen, place.take(among)) for name, own in settings.items()}


def _choices(
    catalogue: str, candidates: Candidates, settings: dict[str, Settings], galaxies: Galaxies, place: Place
) -> _Choices | None:
    size = len(galaxies)
    rows = np.column_stack([galaxies.rows[catalogue], np.full((size, 2), -1), candidates.rows])
    read = _read(
        catalogue, rows.ravel(), np.repeat(np.arange(size), rows.shape[1]), settings, galaxies, place
    )
    read = {name: _shaped(band, rows.shape) for name, band in read.items()}
    read = {name: band for name, band in read.items() if not _same([band], _NONE).all()}
    if not (bands := list(read.values())):
        return None
    is_as_none = _same(bands, _NONE)
    # Where an earlier column gives a band its value, this catalogue decides nothing.
    is_open = np.all([~band.detected[:, _NONE] for band in bands], axis=0)
    is_open &= np.any([~np.isnan(band.log_l[:, _ADOPTED]) for band in bands], axis=0)
    if not (usable := np.flatnonzero(is_open & ~is_as_none.all(axis=1))).size:
        return None
    typical = usable[np.argsort(place.z[usable])[len(usable) // 2]]
    field = _Field(
        catalogue, candidates, rows, typical, {name: settings[name] for name in read}, galaxies, place
    )

    # If no counterpart means a limit, so does one too faint to count. Such sources are left out altogether, which
    # is exact whatever the match believed of them, and the model says how often a galaxy has no other.
    means_limit = np.any([band.is_limit[:, [_NONE]] for band in bands], axis=0)
    fraction = np.where(means_limit, candidates.fraction, 1)
    of_none = np.where(means_limit, 1 - fraction * (1 - field.faint), 1)
    none = (candidates.none - candidates.missed)[:, None] * of_none / np.where(means_limit, 1 - fraction, 1)
    probability = np.column_stack([np.zeros(size), none, candidates.missed, candidates.probability])
    probability[:, _MISSED + 1 :] *= ~(is_as_none & means_limit)[:, _MISSED + 1 :]
    shared = np.where(is_as_none, of_none, fraction * candidates.favour[rows])
    shared[:, _MISSED] = 1
    for band in bands:
        band.log_l[:, _MISSED], band.is_limit[:, _MISSED] = np.nan, False
    for column in (_ADOPTED, _NONE, _MISSED):
        twins = _same(bands, column) & (np.arange(rows.shape[1]) > column)
        probability[:, column] += (probability * twins).sum(axis=1)
        probability[twins] = 0
    odds = probability / np.maximum(probability[:, [_ADOPTED]], _LEAST_ODDS**2) * is_open[:, None]
    odds[:, _ADOPTED] = 1

    arrays = {}
    for name, band in read.items():
        own = np.where(is_as_none | np.isnan(band.log_l), 1, field.chance(name, band.detected))
        ln_prior = np.log(own) + np.log(shared) / len(read)
        values: tuple[Any, ...] = band.log_l, band.is_limit, band.err, ln_prior - ln_prior[:, [_ADOPTED]]
        arrays[name] = dict(zip(RIVAL_ARRAYS, values, strict=True))
    return _Choices(odds, arrays)


def _shaped(band: Band, shape: tuple[int, ...]) -> Band:
    err = np.zeros(shape) if band.err is None else band.err.reshape(shape)
    return Band(band.log_l.reshape(shape), band.is_limit.reshape(shape), band.cut.reshape(shape), err)


def _same(bands: list[Band], column: int) -> Bools:
    """Tell whether each reading is, in all these bands, the galaxy's reading in this column."""
    same = np.ones(bands[0].log_l.shape, bool)
    for band in bands:
        log_l, other = band.log_l, band.log_l[:, [column]]
        same &= (log_l == other) | (np.isnan(log_l) & np.isnan(other))
        same &= band.is_limit == band.is_limit[:, [column]]
    return same


class _Field:
    """This reads the catalogue's unrelated sources and some candidates' `rows` as one typical galaxy would.

    The match expected a counterpart's values to be those of an unrelated source, but for its `favour`.
    """

    def __init__(
        self,
        catalogue: str,
        candidates: Candidates,
        rows: Ints,
        typical: np.intp,
        settings: dict[str, Settings],
        galaxies: Galaxies,
        place: Place,
    ):
        matched = np.flatnonzero(candidates.favour)
        field = matched[:: 1 + len(matched) // _MOST_FIELD_ROWS]
        both = np.append(field, rows)
        seen = _read(catalogue, both, np.full(len(both), typical), settings, galaxies, place)
        self._bands = {name: band.take(slice(len(field))) for name, band in seen.items()}
        self._values = {name: band.log_l[len(field) :].reshape(rows.shape) for name, band in seen.items()}
        weights = candidates.unrelated[field] + 1 / len(field)
        self._weights = weights / weights.sum()
        is_faint = ~np.any([band.detected for band in self._bands.values()], axis=0)
        self.faint = float(np.average(is_faint, weights=weights * candidates.favour[field]))
        """This is the share of counterparts that the match expected to be detected in no band."""

    def chance(self, name: str, is_detected: Bools) -> Floats:
        """Return the chance that an unrelated source reads as each candidate does, per dex for a detection."""
        band, weights = self._bands[name], self._weights
        density = _density(band.log_l[band.detected], weights[band.detected], self._values[name])
        return np.where(is_detected, density, max(weights[~band.detected].sum(), 1 / len(weights)))


def _density(values: Floats, weights: Floats, at: Floats) -> Floats:
    """Return a density per dex, from the span of the nearest values in rank. Claimed sources have no weight."""
    if len(values) < 2:
        return np.ones(at.shape)
    order = np.argsort(values)
    values, cumulative = values[order], np.cumsum(weights[order])
    # The weights' own mean is nearly that of one unrelated source.
    count = cumulative[-1] / np.average(weights, weights=weights)
    half = cumulative[-1] * min(max(_NEIGHBOURS, np.sqrt(count)) / count, 0.5)
    at = np.where(np.isnan(at), values[0], at)
    middle = np.interp(at, values, cumulative)
    # Near either end the window narrows, so that it stays centred on a steep slope.
    half = np.clip(np.minimum(middle, cumulative[-1] - middle), half / _NEIGHBOURS, half)
    low, high = np.interp([middle - half, middle + half], cumulative, values)
    # Rounded values need some width.
    low = np.minimum(low, np.clip(at - _LEAST_DEX, values[0], None))
    low, high = np.minimum(low, at), np.maximum(high, at + _LEAST_DEX)
    inside = np.interp(high, values, cumulative) - np.interp(low, values, cumulative)
    return np.maximum(inside, half) / (high - low)
