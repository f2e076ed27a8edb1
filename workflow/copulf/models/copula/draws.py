"""Drawing the ranks of galaxies that lie above their cuts, however far out in the tail those are."""

from collections.abc import Mapping

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Conditionals, Vine
from copulf.core.arrays import Floats


def above_either(vine: Vine, cuts: Mapping[str, Ranks], rng: np.random.Generator) -> dict[str, Ranks]:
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


def above_both(vine: Vine, cuts: Mapping[str, Ranks], rng: np.random.Generator) -> dict[str, Ranks]:
    """By inversion, since rejection can take for ever in this corner."""
    index = vine.structure.spanning[frozenset(cuts)]
    edge, copula = vine.structure.edges[index], vine.copulas[index]
    u_cut, v_cut = cuts[edge.first], cuts[edge.second]
    exponentials = rng.exponential(size=(2, *u_cut.shape))
    target = copula.log_survival(u_cut, v_cut) - exponentials[0]
    low: Floats = target
    high = u_cut.ln_s
    for _ in range(30):
        middle = (low + high) / 2
        too_high = copula.log_survival(Ranks(ln_s=middle), v_cut) > target
        low, high = np.where(too_high, low, middle), np.where(too_high, middle, high)
    u = Ranks(ln_s=(low + high) / 2)
    v = copula.hinv1(u, Ranks(ln_s=copula.hfunc1(u, v_cut).ln_s - exponentials[1]))
    return vine.simulate(len(target), rng, {edge.first: u, edge.second: v})


def above_given(
    vine: Vine, points: Mapping[str, Ranks], band: str, rng: np.random.Generator
) -> dict[str, Ranks]:
    """Above one band's point, and at the other's."""
    held, size = {name: ranks for name, ranks in points.items() if name != band}, points[band].shape[0]
    level = Ranks(ln_s=Conditionals(vine, points)[band, frozenset(held)].ln_s - rng.exponential(size=size))
    return vine.simulate(
        size, rng, held | {band: Conditionals(vine, held).solve_for(band, frozenset(held), level)}
    )
