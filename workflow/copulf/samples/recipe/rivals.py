"""What each band would read if a galaxy's counterpart were another source, or none, and how likely that is."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.joins import Join
from copulf.samples.recipe.photometry import reread
from copulf.samples.sample import DOUBTFUL_BELOW, RIVAL_ARRAYS, Band, Sample

# The first columns of a table of readings: the adopted row, no row, and nothing known. The candidates follow.
_ADOPTED, _NONE, _MISSED, _FIRST = range(4)
_MOST_RIVALS = 6
_LEAST_ODDS, _LEAST_PROBABILITY = 1e-3, 1e-4
_MOST_FIELD_ROWS = 20_000
# The density of unrelated sources at a value is taken from so many on either side of it, and so far, at least.
_NEIGHBOURS, _LEAST_DEX = 10, 0.03


@dataclass(frozen=True)
class _Choices:
    """Arrays are (galaxies, readings), and the adopted reading is the first."""

    odds: Floats
    bands: dict[str, dict[str, NDArray[Any]]]
    """This is each band's arrays, under their names in `Band`."""

    def picked(self, order: Ints) -> dict[str, dict[str, NDArray[Any]]]:
        return {
            name: {key: np.take_along_axis(array, order, 1) for key, array in arrays.items()}
            for name, arrays in self.bands.items()
        }

    def crossed(self, other: "_Choices") -> "_Choices":
        """Return the likeliest combinations of two catalogues' readings."""
        odds = (self.odds[:, :, None] * other.odds[:, None]).reshape(len(self.odds), -1)
        odds[odds < _LEAST_ODDS] = 0
        width = min(np.count_nonzero(odds, axis=1).max() - 1, _MOST_RIVALS)
        order = np.pad(1 + np.argsort(-odds[:, 1:], kind="stable")[:, :width], ((0, 0), (1, 0)))
        own, theirs = np.divmod(order, other.odds.shape[1])
        bands = self.picked(own) | other.picked(theirs)
        return _Choices(np.take_along_axis(odds, order, 1), bands)


def with_rivals(sample: Sample, settings: dict[str, Settings], galaxies: Galaxies) -> Sample:
    """A band is in doubt through the catalogue of its last column, since there is no other to fall back on."""
    if not (doubtful := [name for name, join in galaxies.joins.items() if join.matches]) or not len(sample):
        return sample
    choices = _Choices(np.ones((len(sample), 1)), {})
    homes = {name: galaxies.home(listed(own["column"])[-1]) for name, own in settings.items()}
    for catalogue in doubtful:
        # An expression may draw on any catalogue.
        names = sorted(name for name in homes.keys() - choices.bands if homes[name] in (catalogue, ""))
        if found := names and _choices(catalogue, {name: settings[name] for name in names}, galaxies):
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


def _candidates(join: Join, adopted: Ints) -> tuple[Ints, Floats]:
    """Return each galaxy's row under each reading, or −1, and the probability that the match gave it."""
    found, is_added = join.matches, join.places < 0
    rank = np.arange(len(found.i)) - np.searchsorted(found.i, found.i)
    kept = (rank < _MOST_RIVALS) & (found.probability > _LEAST_PROBABILITY)
    shape = len(found.missed) + 1, _FIRST + 1 + rank[kept].max(initial=0)
    rows, probability, at = np.full(shape, -1), np.zeros(shape), (found.i[kept], _FIRST + rank[kept])
    rows[at], probability[at] = join.rows[found.j[kept]], found.probability[kept]
    probability[:-1, _NONE], probability[:-1, _MISSED] = found.no_counterpart - found.missed, found.missed
    rows, probability = rows[join.places], probability[join.places]
    # A galaxy that a union added is sure of its row, or that it has none.
    rows[:, _ADOPTED], rows[is_added, _FIRST] = adopted, adopted[is_added]
    probability[is_added, np.where(adopted[is_added] < 0, _NONE, _FIRST)] = 1
    return rows, probability


def _choices(catalogue: str, settings: dict[str, Settings], galaxies: Galaxies) -> _Choices | None:
    def reading(name: str, rows: Ints, among: Any) -> Band:
        """Return a band of some galaxies, had they these rows of the catalogue, in the shape of the rows."""
        chosen = galaxies.take(np.broadcast_to(among, rows.shape).ravel())
        band = reread(settings[name], replace(chosen, rows=chosen.rows | {catalogue: rows.ravel()}))
        band = replace(band, err=np.zeros(rows.size) if band.err is None else band.err)
        return band.take(np.arange(rows.size).reshape(rows.shape))

    join = galaxies.joins[catalogue]
    rows, probability = _candidates(join, galaxies.rows[catalogue])
    read = {name: reading(name, rows, np.arange(len(galaxies))[:, None]) for name in settings}
    read = {name: band for name, band in read.items() if not _same([band], _NONE).all()}
    if not (bands := list(read.values())):
        return None
    is_as_none = _same(bands, _NONE)
    # Where an earlier column gives a band its value, this catalogue decides nothing.
    is_open = np.all([~band.detected[:, _NONE] for band in bands], axis=0)
    is_open &= np.any([~np.isnan(band.log_l[:, _ADOPTED]) for band in bands], axis=0)
    if not (usable := np.flatnonzero(is_open & ~is_as_none.all(axis=1))).size:
        return None
    # The match expected a counterpart's values to be those of an unrelated source, but for its `favour`.
    # So those sources, and the candidates, are read as one typical galaxy would read them.
    typical, found = usable[np.argsort(galaxies.place.z[usable])[len(usable) // 2]], join.matches
    some = slice(None, None, 1 + len(join.rows) // _MOST_FIELD_ROWS)
    field = {name: reading(name, join.rows[some], typical) for name in read}
    weights = found.unrelated[some] + 1 / len(join.rows[some])
    weights, favour = weights / weights.sum(), found.favour[np.searchsorted(join.rows, rows)]
    is_faint = ~np.any([band.detected for band in field.values()], axis=0)
    faint = np.average(is_faint, weights=weights * found.favour[some])

    # If no counterpart means a limit, so does one too faint to count. Such sources are left out altogether, which
    # is exact whatever the match believed of them, and the model says how often a galaxy has no other.
    means_limit = np.any([band.is_limit[:, [_NONE]] for band in bands], axis=0)
    fraction = np.where(means_limit, found.fraction, 1)
    of_none = np.where(means_limit, 1 - fraction * (1 - faint), 1)
    probability[:, [_NONE]] *= of_none / np.where(means_limit, 1 - fraction, 1)
    probability[:, _FIRST:] *= ~(is_as_none & means_limit)[:, _FIRST:]
    shared = np.where(is_as_none, of_none, fraction * favour)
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
        # This is the chance that an unrelated source reads as each candidate does, per dex for a detection.
        seen, at = field[name].detected, reading(name, rows, typical).log_l
        density = _density(field[name].log_l[seen], weights[seen], at)
        unseen = max(weights[~seen].sum(), 1 / len(weights))
        own = np.where(is_as_none | np.isnan(band.log_l), 1, np.where(band.detected, density, unseen))
        ln_prior = np.log(own) + np.log(shared) / len(read)
        values: tuple[Any, ...] = band.log_l, band.is_limit, band.err, ln_prior - ln_prior[:, [_ADOPTED]]
        arrays[name] = dict(zip(RIVAL_ARRAYS, values, strict=True))
    return _Choices(odds, arrays)


def _same(bands: list[Band], column: int) -> Bools:
    """Tell whether each reading is, in all these bands, the galaxy's reading in this column."""
    same = np.ones(bands[0].log_l.shape, bool)
    for band in bands:
        log_l, other = band.log_l, band.log_l[:, [column]]
        same &= (log_l == other) | (np.isnan(log_l) & np.isnan(other))
        same &= band.is_limit == band.is_limit[:, [column]]
    return same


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
