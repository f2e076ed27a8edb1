"""The galaxies that the rest of a sample cannot explain. They depend on the sample alone, and on no fitted model.

We look along each band towards its bright end, and above the regression of each band on each other. The longest tail
that galaxies have in such a direction is a power law, which is exponential in the logarithm, and most tails bend more
steeply. So the outermost galaxies lie u scale lengths beyond a threshold with the density

    p(u) = −(1 − f) dS/du + f / max(u),   where log₂ S = −(1 − b) u − b u².

The second term is a broad component of strays (Banfield & Raftery 1993). We sum over the scale length, the bend b and
the share f, and an outlier is a galaxy that is then probably a stray.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations, product

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints, ln_sum_and_shares
from copulf.core.errors import InputError, raise_if_any, some_of, suggestion
from copulf.fitting.measurement_errors import whole_errors
from copulf.fitting.requirements import UNITS
from copulf.samples.redshifts import may_be_far_nearer
from copulf.samples.sample import Band, Sample

_CHOICES = ("set_aside", "keep")
_FEWEST_GALAXIES, _ENOUGH_FOR_A_LINE = 50, 2000
# A tail is so many galaxies, but at most an eighth of the sample. A short one follows a steep fall, and a long one
# shows a group that no gap parts from the rest. Two populations can lengthen a tail about a regression, so it is short.
_SHORT, _LONG, _SHORTEST = 50, 400, 25
_BENDS = np.array([0, 0.1, 0.3])[:, None, None]
# These are the prior odds of one stray at a bright end, and above a regression. Those of k strays
# fall as this power of k.
_ODDS_BRIGHT, _ODDS_ACROSS, _RARITY = 0.03, 0.003, 1.6
# At a sharp edge the scale length would be zero, so it is at least this many standard deviations of the sample.
_LEAST_SCALE = 0.08
# An outlier is at least this likely to be a stray.
_SURE = 0.7
_ERRORS_ALLOWED = 3
# In dex from the median. No galaxy is so far out, but a value in other units is.
_ABSURD = 8


def marked(sample: Sample, outliers: str = "set_aside") -> Sample:
    """Return the sample with its outliers found once, for every fit that follows."""
    if outliers not in _CHOICES:
        raise InputError(f"outliers: {outliers!r} is not allowed; {suggestion(outliers, _CHOICES)}")
    found = np.zeros(len(sample), bool) if outliers == "keep" else find_outliers(sample)
    return replace(sample, is_outlier=found)


def find_outliers(sample: Sample) -> Bools:
    """Return those that the sample is marked with, or else those too bright in one band or out of place in two."""
    if sample.is_outlier is not None:
        return sample.is_outlier
    found, bands = np.zeros(len(sample), bool), sample.bands
    allowances = {name: _allowance(sample, name) for name in bands}
    # A fit already explains a galaxy that looks too bright, if its redshift is declared to be perhaps far too high.
    is_explained = may_be_far_nearer(sample)
    for (name, band), tail in product(bands.items(), (_SHORT, _LONG)[: 1 + (len(sample) > 8 * _SHORT)]):
        is_exempt = band.is_limit | is_explained
        found[_strays(band.log_l - allowances[name], is_exempt, tail, _ODDS_BRIGHT, band)] = True
    for name, other in permutations(bands, 2):
        residuals = _residuals(bands[name], bands[other], allowances[name], allowances[other])
        # Those that are already known would lend their neighbours here some of their guilt.
        found[_strays(residuals, bands[name].is_limit | found, _SHORT, _ODDS_ACROSS)] = True
    if found.any():
        raise_if_any(list(_unit_problems(sample, found)), f"{sample.name} has values that no galaxy can have")
    return found


def _strays(values: Floats, is_exempt: Bools, tail: int, odds: float, band: Band | None = None) -> Ints:
    """Return the rows of the strays among the highest values, which may be those of a `band` with cuts."""
    few, stride = _few(values), _stride(values)
    if (size := len(few) * stride) < _FEWEST_GALAXIES:
        return np.empty(0, np.intp)
    threshold = few[-1 - max(min(size // 8, tail), _SHORTEST) // stride]
    rows = np.flatnonzero(values > threshold)
    if len(rows := rows[~is_exempt[rows]]) < _SHORTEST / 2:
        return rows[:0]
    # Rounded values start half a step above the threshold.
    threshold = (threshold + values[rows].min()) / 2
    excess = values[rows] - threshold
    if band:
        # A galaxy that only just passes its own cut could have been no fainter.
        passed = np.where(band.cut[rows] <= band.log_l[rows], band.cut[rows], threshold)
        excess = np.maximum(values[rows] - np.maximum(passed, threshold), 1e-9)
    # More than a few are a population. A far stray spreads the broad component thin, so the rest are then tried again.
    is_stray, most = np.zeros(len(rows), bool), min(np.sqrt(size) / 3, len(rows) / 5)
    while (~is_stray).sum() > _SHORTEST / 2:
        more = _chances(excess[~is_stray], _LEAST_SCALE * _spread(few), odds, most) > _SURE
        if not 0 < more.sum() <= most - is_stray.sum():
            break
        is_stray[~is_stray] = more
    return rows[is_stray]


def _chances(excess: Floats, least_scale: float, odds: float, most: float) -> Floats:
    """Return each galaxy's probability of being a stray. Arrays run as (shares, bends, scales, galaxies)."""
    size, counts = len(excess), most ** np.linspace(0, 1, 4)
    scales = np.minimum(excess, 3 * np.sort(excess)[size // 2]).mean() * np.exp(
        np.linspace(-5, 5, 7) / size**0.5 - 0.2
    )
    scales, shares = (
        np.maximum(scales, least_scale)[:, None],
        np.append(0, counts)[:, None, None, None] / size,
    )
    u, broad = excess / scales, shares / excess.max()
    hazard = np.log(2) * (1 - _BENDS + 2 * _BENDS * u) / scales
    density = (1 - shares) * (hazard * np.exp2(-np.minimum(u * (1 - _BENDS + _BENDS * u), 900))) + broad
    ln_prior = np.log(np.append(1, odds / counts**_RARITY))[:, None, None]
    posterior = ln_sum_and_shares(np.log(density).sum(axis=-1) + ln_prior, (0, 1, 2))[1]
    return np.tensordot(posterior, broad / density, 3)


def _stride(values: Floats) -> int:
    return min(1 + len(values) // 4096, 10)


def _few(values: Floats) -> Floats:
    """Return enough of the known values to show their distribution, in rising order."""
    few = np.sort(values[:: _stride(values)])
    return few[: np.searchsorted(few, np.inf)]


def _spread(ordered: Floats) -> float:
    """Return a standard deviation that no outlier moves."""
    return float(ordered[-1 - len(ordered) // 10] - ordered[len(ordered) // 10]) / 2.56


def _residuals(band: Band, other: Band, allowance: Floats | float, others: Floats | float) -> Floats:
    """Return how far a band lies above its regression on another, whose limits count at face value."""
    step = 1 + len(band.log_l) // _ENOUGH_FOR_A_LINE
    few = np.array([band.log_l[::step], other.log_l[::step]])
    few = few[:, ~band.is_limit[::step] & np.isfinite(few.sum(axis=0))]
    if (size := few.shape[1]) < _SHORTEST:
        return band.log_l + np.nan
    # Clipping the ends keeps any stray from tilting the line.
    few = few.clip(*np.sort(few)[:, [1 + size // 50, -2 - size // 50]].T[..., None])
    offsets = few[1] - few[1].mean()
    slope = offsets @ few[0] / (offsets @ offsets + 1e-12)
    return -slope * other.log_l + band.log_l - np.hypot(allowance, slope * others)


def _allowance(sample: Sample, name: str) -> Floats | float:
    """Return how far out in a band each galaxy may be, for having a larger error than most."""
    if not sample.has_errors:
        return 0.0
    variances = whole_errors(sample, name) ** 2
    return _ERRORS_ALLOWED * np.sqrt(np.maximum(variances - np.median(variances), 0))


def _unit_problems(sample: Sample, found: Bools) -> Iterator[str]:
    for name, band in sample.bands.items():
        offset = band.log_l - np.nanmedian(band.log_l)
        for word, absurd in (("bright", offset > _ABSURD), ("faint", offset < -_ABSURD)):
            if rows := np.flatnonzero(found & band.detected & absurd).tolist():
                galaxies = some_of(f"{sample.id[row]} ({band.log_l[row]:.4g})" for row in rows)
                yield f"log_l_{name} is impossibly {word} for {galaxies}. Correct these rows. {UNITS}"
