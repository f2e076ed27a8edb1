"""The quantiles of one band under a copula model, given values or upper limits of others."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Conditionals
from copulf.copulas.vine_integral import VineIntegral
from copulf.core.arrays import Floats, Ints
from copulf.core.errors import InputError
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

    from scipy.optimize.elementwise import find_root  # Deferred: it is slow to import.

    def ln_vine_part(rows: Ints, below: dict[str, Ranks]) -> Floats:
        own, part = {name: ranks[rows] for name, ranks in points.items()} | below, region.take(rows)
        bounded = replace(part, below={**part.below, **dict.fromkeys(below, part.z)})
        return VineIntegral(vine, bounded, own, NODES).value(vine, own)

    everyone = np.arange(len(region.z))
    if len(points) > 1:
        ln_evidence = ln_vine_part(everyone, {})
    else:
        ln_evidence = sum((points[name].ln_u for name in region.below), np.zeros(len(everyone)))

    def miss(score: Floats, rows: Ints) -> Floats:
        """In normal scores a distribution function is nearly a straight line, so the search is short."""
        ln_level = ln_vine_part(rows, {band: Ranks(score=score)}) - ln_evidence[rows]
        level = Ranks(ln_u=np.minimum(ln_level, -1e-300))
        return np.clip(level.score, -4, 4) - levels.score[rows]

    root = find_root(miss, (-9.0, 12.0), args=(everyone,), tolerances={"xatol": 1e-6, "fatol": 1e-5})
    return Ranks(score=root.x)
