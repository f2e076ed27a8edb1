"""Drawing the ranks of galaxies in any region, however far out in the tail it lies.

Cuts are met by inverting a distribution function, and whatever they leave open by rejection (Devroye 1986).
"""

from collections.abc import Mapping

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Conditionals, Vine
from copulf.core.arrays import Bools
from copulf.core.errors import MissingInput
from copulf.core.regions import Region

_TRIES_A_ROUND, _MOST_ROUNDS = 20_000, 200


def draw_within(vine: Vine, region: Region, rng: np.random.Generator) -> dict[str, Ranks]:
    """Draw one galaxy in each region, whose edges are given as ln s: the logarithm of the share that is brighter."""
    drawn, is_exact = _draw_around(vine, region, rng)
    if is_exact:
        return drawn
    ln_s = {band: np.array(each.ln_s) for band, each in drawn.items()}
    pending = np.flatnonzero(~_holds(region, drawn))
    for _ in range(_MOST_ROUNDS):
        if not pending.size:
            return {band: Ranks(ln_s=values) for band, values in ln_s.items()}
        rows = np.repeat(pending, 1 + _TRIES_A_ROUND // pending.size)
        drawn = _draw_around(vine, tried := region.take(rows), rng)[0]
        inside = _holds(tried, drawn)
        for band, values in ln_s.items():
            values[rows[inside]] = drawn[band].ln_s[inside]
        pending = np.setdiff1d(pending, rows[inside])
    raise MissingInput(
        f"The {vine} has too few galaxies within these limits on {' and '.join({**region.above, **region.below})} "
        "to draw them. Widen the limits."
    )


def _holds(region: Region, drawn: Mapping[str, Ranks]) -> Bools:
    above = [drawn[band].ln_s <= edge for band, edge in region.above.items()]
    below = [drawn[band].ln_s > edge for band, edge in region.below.items()]
    return np.all([*([np.any(above, axis=0)] if region.either and above else above), *below], axis=0)


def _draw_around(vine: Vine, region: Region, rng: np.random.Generator) -> tuple[dict[str, Ranks], bool]:
    """Draw from a region that holds this one and needs no rejection. Tell whether the two are the same."""
    at, above = (
        {band: Ranks(ln_s=edge) for band, edge in side.items()} for side in (region.at, region.above)
    )
    joins, is_either = vine.structure.joins, region.either and len(above) > 1
    if not at and (is_either or len(above) == 1):
        return _above_either(vine, above, rng), not region.below
    if not at and len(above) == 2 and joins(above):
        at = _first_above_both(vine, above, rng)
        above = {band: cut for band, cut in above.items() if band not in at}
    rarest = min(above, key=lambda band: above[band].ln_s.sum(), default=None)
    if rarest and not is_either and joins(at) and joins([*at, rarest]):
        chance = Conditionals(vine, at | {rarest: above.pop(rarest)})[rarest, frozenset(at)]
        level = Ranks(ln_s=chance.ln_s - rng.exponential(size=len(region.z)))
        at[rarest] = Conditionals(vine, at).solve_for(rarest, frozenset(at), level)
    return vine.simulate(len(region.z), rng, at), not (above or region.below)


def _above_either(vine: Vine, cuts: Mapping[str, Ranks], rng: np.random.Generator) -> dict[str, Ranks]:
    """Draw from one band's bright end, in proportion; a galaxy that k bands could give is kept once in k."""
    bands, size = vine.structure.order, next(iter(cuts.values())).shape[0]
    ln_above = np.array([cuts[band].ln_s if band in cuts else np.full(size, -np.inf) for band in bands])
    ln_s = np.empty_like(ln_above)
    pending = np.arange(size)
    while pending.size:
        leader = np.argmax(ln_above[:, pending] + rng.gumbel(size=(len(bands), pending.size)), axis=0)
        for index in np.unique(leader):
            rows = pending[leader == index]
            led = Ranks(ln_s=ln_above[index, rows] - rng.exponential(size=rows.size))
            drawn = vine.simulate(rows.size, rng, {bands[index]: led})
            ln_s[:, rows] = [drawn[band].ln_s for band in bands]
        passed = np.maximum((ln_s[:, pending] < ln_above[:, pending]).sum(axis=0), 1)
        pending = pending[rng.random(pending.size) < 1 - 1 / passed]
    return {band: Ranks(ln_s=row) for band, row in zip(bands, ln_s, strict=True)}


def _first_above_both(vine: Vine, cuts: Mapping[str, Ranks], rng: np.random.Generator) -> dict[str, Ranks]:
    """Draw the first band of galaxies above two cuts by bisection, since rejection can take for ever there."""
    index = vine.structure.spanning[frozenset(cuts)]
    edge, copula = vine.structure.edges[index], vine.copulas[index]
    u_cut, v_cut = cuts[edge.first], cuts[edge.second]
    target = copula.log_survival(u_cut, v_cut) - rng.exponential(size=u_cut.shape)
    low, high = target, u_cut.ln_s
    for _ in range(30):
        middle = (low + high) / 2
        too_high = copula.log_survival(Ranks(ln_s=middle), v_cut) > target
        low, high = np.where(too_high, low, middle), np.where(too_high, middle, high)
    return {edge.first: Ranks(ln_s=(low + high) / 2)}
