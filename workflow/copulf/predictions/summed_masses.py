"""The mass function of a sum of bands, such as all cold gas or all baryons."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from copulf.copulas.ranks import Ranks, even_levels
from copulf.core.arrays import LN10, Floats
from copulf.core.errors import MissingInput
from copulf.core.uncertainty import with_band
from copulf.models.copula.model import CopulaFit, CopulaModel
from copulf.samples.sample import Sample

_SUM_BIN_DEX, _SOFT_DEX = 0.2, 0.1
# Summed functions follow each band down to e⁻¹⁴ of all galaxies.
_DEEPEST_LN_S = -14.0


def _log_sum(values: Mapping[str, Floats], factors: Mapping[str, float]) -> Floats:
    return (
        np.logaddexp.reduce([LN10 * values[band] + np.log(factor) for band, factor in factors.items()]) / LN10
    )


def _weighted_galaxies(model: CopulaModel, size: int = 24_000) -> tuple[dict[str, Floats], Floats]:
    """Galaxies and their number densities. Each band in turn is spread evenly in ln S, to fill its massive end."""
    parts = []
    for band in model.bands:
        levels = even_levels(model.bands, size)
        parts.append(
            model.vine.inverse_rosenblatt(levels, {band: Ranks(ln_s=_DEEPEST_LN_S * levels[band].u)})
        )
    ln_s = np.array([np.concatenate([part[band].ln_s for part in parts]) for band in model.bands])
    oversampling = (np.exp(-np.maximum(ln_s, _DEEPEST_LN_S)) * (ln_s >= _DEEPEST_LN_S)).sum(
        axis=0
    ) / -_DEEPEST_LN_S
    values = model.log_l({band: Ranks(ln_s=row) for band, row in zip(model.bands, ln_s, strict=True)})
    return values, model.n0 / (size * oversampling)


def summed_functions(
    model: CopulaModel, sums: Sequence[Mapping[str, float]], edges: Floats, above: Mapping[str, float]
) -> Floats:
    """Mpc⁻³ dex⁻¹ in bins of log Σ factor × band, of the galaxies `above` some values, as (sums, bins)."""
    values, densities = _weighted_galaxies(model)
    inside = np.prod([_soft_step(values[band] - lowest) for band, lowest in above.items()], axis=0)
    weights = densities * inside
    cumulative = [weights @ _soft_step(_log_sum(values, factors)[:, None] - edges) for factors in sums]
    return -np.diff(cumulative) / np.diff(edges)


def _soft_step(dex: Floats) -> Floats:
    """Counts made with it have derivatives by the parameters, which the uncertainty bands need."""
    return np.clip(dex / _SOFT_DEX + 0.5, 0, 1)


def mass_functions(sample: Sample, fit: CopulaFit, helium: Mapping[str, float]) -> dict[str, Any]:
    """Of the galaxies that reach the sample's range in the reference band, since it says nothing of the rest."""
    bands, reference = sample.bands, sample.reference_band
    if not helium.keys() <= bands.keys():
        raise MissingInput("The cold-gas and baryonic mass functions need bands named hi and h2, and mstar.")
    sums = {"cold_gas": dict(helium)} | ({"baryonic": {"mstar": 1.0, **helium}} if "mstar" in bands else {})
    ranges = np.array([bands[band].detected_range for band in sums.get("baryonic", helium)])
    edges = _SUM_BIN_DEX * np.arange(ranges.min() // _SUM_BIN_DEX, ranges.max() // _SUM_BIN_DEX + 3)
    above = {reference: bands[reference].detected_range[0]}
    found = with_band(
        partial(summed_functions, sums=list(sums.values()), edges=edges, above=above),
        fit.model,
        fit.nudged_models,
        positive=True,
    )
    functions = {
        name: {"factors": factors, **{end: found[end][at] for end in found}}
        for at, (name, factors) in enumerate(sums.items())
    }
    return {"log_m": (edges[1:] + edges[:-1]) / 2, "surveyed_above": above, "functions": functions}
