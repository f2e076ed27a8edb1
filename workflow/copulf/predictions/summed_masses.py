"""What a vine says about galaxies: ratios such as gas fractions, summed mass functions, and predictions."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import count
from typing import Any

import numpy as np

from copulf.arrays import LN10, Floats
from copulf.copulas.ranks import Ranks
from copulf.diagnostics.medians import censored_median, disagrees
from copulf.errors import MissingInput, attempt
from copulf.predictions.physical_results import detected_range
from copulf.predictions.star_formation import ONE_SIGMA
from copulf.predictions.uncertainty import with_band
from copulf.samples.sample import Sample
from copulf.vines.mock import draw_many_selected
from copulf.vines.model import VineModel
from copulf.vines.observations import Observations

_BIN_DEX, _FEWEST_IN_BIN = 0.5, 15
_RATIO_GALAXIES = 1600
_SUM_BIN_DEX, _SOFT_DEX = 0.2, 0.1
# Summed functions follow each band down to e⁻¹⁴ of all galaxies.
_DEEPEST_LN_S = -14.0


def _even_levels(bands: Sequence[str], size: int) -> dict[str, Ranks]:
    """Independent ranks that fill the cube far more evenly than random ones (Halton's sequence)."""
    primes = (number for number in count(2) if all(number % factor for factor in range(2, number)))
    return {
        band: Ranks.from_uniform(_digits_reversed(base, size))
        for band, base in zip(bands, primes, strict=False)
    }


@cache
def _digits_reversed(base: int, size: int) -> Floats:
    places = float(base) ** np.arange(np.log(size) // np.log(base) + 2)
    return np.arange(1, size + 1)[:, None] // places % base @ (1 / (base * places))


def ratio_quantiles(model: VineModel, reference: str, log_l: Floats) -> Floats:
    """Of log(band / reference), as (each other band; 16th, 50th and 84th percentile; log_l)."""
    others = [band for band in model.bands if band != reference]
    given = model.ranks({reference: log_l[:, None]})
    values = model.values(model.copula.inverse_rosenblatt(_even_levels(others, _RATIO_GALAXIES), given))
    # The mean of a few percent of the galaxies, unlike a single one, moves smoothly with the parameters.
    window = np.arange(-_RATIO_GALAXIES // 40, _RATIO_GALAXIES // 40)
    places = np.round(ONE_SIGMA * _RATIO_GALAXIES).astype(int)[:, None] + window
    return np.array([np.sort(values[band])[:, places].mean(axis=-1).T - log_l for band in others])


def median_ratios(observations: Observations, model: VineModel) -> dict[str, list[dict[str, Any]]]:
    """Observed medians of log(band / reference), limits included, beside the model's under the same selection."""
    sample, reference = observations.sample, observations.reference
    known = sample.bands[reference]
    template, true = draw_many_selected(model, observations, 40_000, np.random.default_rng(0))
    bins, true_bins = (np.floor(log_l / _BIN_DEX) for log_l in (known.log_l, true[reference]))
    # A galaxy whose reference value is hidden has no ratio, in the model as in the sample.
    depth = template.bands[reference].depth
    seen = np.ones(len(template), bool) if depth is None else ~(true[reference] < depth)
    found: dict[str, list[dict[str, Any]]] = {name: [] for name in sample.bands if name != reference}
    for name, band in ((name, sample.bands[name]) for name in found):
        usable = known.detected & ~np.isnan(band.log_l)
        modelled = seen & ~np.isnan(template.bands[name].log_l)
        for index in np.unique(bins[usable]):
            rows, drawn = usable & (bins == index), modelled & (true_bins == index)
            if rows.sum() < _FEWEST_IN_BIN or not drawn.any():
                continue
            weights = None if sample.weight is None else sample.weight[rows]
            observed, error = censored_median(
                band.log_l[rows] - known.log_l[rows], band.is_limit[rows], weights
            )
            predicted = float(np.quantile(true[name][drawn] - true[reference][drawn], 0.5, method="nearest"))
            found[name].append(
                {
                    "log_l": float(np.median(known.log_l[rows])),
                    "n": int(rows.sum()),
                    "observed": observed,
                    "observed_err": error,
                    "model": predicted,
                    "disagrees": disagrees(observed, error, predicted),
                }
            )
    return found


def _log_sum(values: Mapping[str, Floats], factors: Mapping[str, float]) -> Floats:
    return (
        np.logaddexp.reduce([LN10 * values[band] + np.log(factor) for band, factor in factors.items()]) / LN10
    )


def _weighted_galaxies(model: VineModel, size: int = 24_000) -> tuple[dict[str, Floats], Floats]:
    """Galaxies and their number densities. Each band in turn is spread evenly in ln S, to fill its massive end."""
    parts = []
    for band in model.bands:
        levels = _even_levels(model.bands, size)
        parts.append(
            model.copula.inverse_rosenblatt(levels, {band: Ranks(ln_s=_DEEPEST_LN_S * levels[band].u)})
        )
    ln_s = np.array([np.concatenate([part[band].ln_s for part in parts]) for band in model.bands])
    oversampling = (np.exp(-np.maximum(ln_s, _DEEPEST_LN_S)) * (ln_s >= _DEEPEST_LN_S)).sum(
        axis=0
    ) / -_DEEPEST_LN_S
    values = model.values({band: Ranks(ln_s=row) for band, row in zip(model.bands, ln_s, strict=True)})
    return values, model.n0 / (size * oversampling)


def summed_functions(
    model: VineModel, sums: Sequence[Mapping[str, float]], edges: Floats, above: Mapping[str, float]
) -> Floats:
    """Mpc⁻³ dex⁻¹ in bins of log Σ factor × band, as (each sum; all galaxies, those `above`; bins)."""
    values, densities = _weighted_galaxies(model)
    inside = np.prod([_soft_step(values[band] - lowest) for band, lowest in above.items()], axis=0)
    weights = np.array([densities, densities * inside])
    cumulative = [weights @ _soft_step(_log_sum(values, factors)[:, None] - edges) for factors in sums]
    return -np.diff(cumulative) / np.diff(edges)


def _soft_step(dex: Floats) -> Floats:
    """Counts made with it have derivatives by the parameters, which the uncertainty bands need."""
    return np.clip(dex / _SOFT_DEX + 0.5, 0, 1)


def _mass_functions(
    observations: Observations, model: VineModel, nudged: Sequence[VineModel], helium: Mapping[str, float]
) -> dict[str, Any]:
    """Of the galaxies that reach the sample's range in the reference band; the rest are an extrapolation."""
    bands, reference = observations.sample.bands, observations.reference
    if not helium.keys() <= bands.keys():
        raise MissingInput("The cold-gas and baryonic mass functions need bands named hi and h2, and mstar.")
    sums = {"cold_gas": dict(helium)} | ({"baryonic": {"mstar": 1.0, **helium}} if "mstar" in bands else {})
    ranges = np.array([detected_range(bands[band]) for band in sums.get("baryonic", helium)])
    edges = _SUM_BIN_DEX * np.arange(ranges.min() // _SUM_BIN_DEX, ranges.max() // _SUM_BIN_DEX + 3)
    above = {reference: detected_range(bands[reference])[0]}
    found = with_band(
        partial(summed_functions, sums=list(sums.values()), edges=edges, above=above),
        model,
        nudged,
        positive=True,
    )
    functions = {
        name: {
            "factors": factors,
            **{end: found[end][at, 1] for end in found},
            "extrapolated": found["best"][at, 0],
        }
        for at, (name, factors) in enumerate(sums.items())
    }
    return {"log_m": (edges[1:] + edges[:-1]) / 2, "surveyed_above": above, "functions": functions}


def predictions(sample: Sample, model: VineModel, band: str) -> Floats:
    """The 16th, 50th and 84th percentile, in rows, of each galaxy's `band` given its other values and limits."""
    others = {name: other for name, other in sample.bands.items() if name != band}
    given, is_limit = (
        {name: getattr(other, key) for name, other in others.items()} for key in ("log_l", "is_limit")
    )
    return np.array([model.conditional_quantile(band, level, given, is_limit) for level in ONE_SIGMA])


def physical_results(
    observations: Observations, model: VineModel, nudged: Sequence[VineModel], helium: Mapping[str, float]
) -> dict[str, Any]:
    reference = observations.reference
    log_l = np.linspace(*detected_range(observations.sample.bands[reference]), 25)
    found = with_band(partial(ratio_quantiles, reference=reference, log_l=log_l), model, nudged)
    ratios = {
        band: {"log_l": log_l}
        | {
            key: {end: found[end][at, row] for end in found}
            for row, key in enumerate(("p16", "median", "p84"))
        }
        for at, band in enumerate(band for band in model.bands if band != reference)
    }
    return {
        "ratios": ratios,
        "mass_functions": attempt(partial(_mass_functions, observations, model, nudged, helium)),
    }
