"""The quantiles of one band under a copula model, given values or upper limits of others."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Conditionals
from copulf.copulas.vine_integral import VineIntegral
from copulf.core.arrays import Floats
from copulf.core.errors import ConvergenceError, InputError
from copulf.core.regions import Region, measurements
from copulf.fitting.conditionals import NODES, Evidence

if TYPE_CHECKING:
    from copulf.models.copula.model import CopulaModel

_LEAST_NUMERICAL_LEVEL = 1e-3


def conditional_quantiles(model: "CopulaModel", band: str, evidence: Evidence) -> Floats:
    """Solve in ranks, where an edge of the vine often has a closed form, and a band that is dark stays finite."""
    levels, marginal = Ranks.from_uniform(evidence.asked), model.marginals[band]
    with np.errstate(all="ignore"):
        found = marginal.quantile(levels, evidence.z)
        for each in measurements(evidence.z, evidence.values, evidence.is_limit):
            found[each.rows] = marginal.quantile(
                _ranks_at(model, band, levels[each.rows], each.region), each.region.z
            )
    return np.where(np.isfinite(evidence.ln_density()), found, np.nan)


def _ranks_at(model: "CopulaModel", band: str, levels: Ranks, region: Region) -> Ranks:
    vine, marginals = model.vine, model.marginals
    points = {name: marginals[name].place(edge, region.z)[0] for name, edge in region.edges.items()}
    edge = vine.structure.spanning.get(frozenset([band, *points]))
    if not region.below and edge is not None and band in vine.structure.edges[edge].pair:
        return Conditionals(vine, points).solve_for(band, frozenset(points), levels)
    if np.minimum(levels.ln_u, levels.ln_s).min() < np.log(_LEAST_NUMERICAL_LEVEL) - 1e-9:
        raise InputError("This quantile needs an integral, so the probability must be from 0.001 to 0.999.")

    def ln_vine_part(below: dict[str, Ranks]) -> Floats:
        bounded = replace(region, below={**region.below, **dict.fromkeys(below, region.z)})
        return VineIntegral(vine, bounded, points | below, NODES).value(vine, points | below)

    # In ranks, which unlike values stay finite where the band is dark.
    if len(points) > 1:
        ln_evidence = ln_vine_part({})
    else:
        ln_evidence = sum((points[name].ln_u for name in region.below), np.zeros(1))

    def miss(score: Floats) -> Floats:
        level = Ranks(ln_u=np.minimum(ln_vine_part({band: Ranks(score=score)}) - ln_evidence, -1e-300))
        return np.nan_to_num(np.clip(level.score, -4, 4) - levels.score)

    return Ranks(score=_solve(miss, len(region.z)))


def _solve(rising: Callable[[Floats], Floats], size: int) -> Floats:
    """The roots of an increasing and nearly linear function of the score, by the Illinois method."""
    old, new = np.full(size, -9.0), np.full(size, 12.0)
    at_old, at_new = np.full(size, -8.0), np.full(size, 8.0)
    for _ in range(60):
        score = new - np.nan_to_num(at_new * (new - old) / (at_new - at_old))
        miss = rising(score)
        crossed = (miss > 0) != (at_new > 0)
        old, at_old = np.where(crossed, new, old), np.where(crossed, at_new, at_old / 2)
        new, at_new = score, miss
        if ((np.abs(miss) < 1e-5) | (np.abs(new - old) < 1e-6)).all():
            return score
    raise ConvergenceError("The conditional quantile did not converge; is a given value far off the scale?")
