"""Drawing the ranks of galaxies in any region, however far out in the tail it lies.

Cuts are met by inverting a distribution function, and whatever they leave open by rejection (Devroye 1986).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Conditionals, Vine
from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import MissingInput

_TRIES_A_ROUND, _MOST_ROUNDS = 20_000, 200


class RankRegion(NamedTuple):
    """A `Region` of so many galaxies, with its edges as ranks."""

    size: int
    at: Mapping[str, Ranks]
    below: Mapping[str, Ranks]
    above: Mapping[str, Ranks]
    either: bool

    def take(self, rows: Ints) -> "RankRegion":
        at, below, above = (
            {band: each[rows] for band, each in side.items()} for side in (self.at, self.below, self.above)
        )
        return RankRegion(len(rows), at, below, above, self.either)

    def holds(self, drawn: Mapping[str, Ranks]) -> Bools:
        above = [drawn[band].ln_s <= edge.ln_s for band, edge in self.above.items()]
        below = [drawn[band].ln_s > edge.ln_s for band, edge in self.below.items()]
        return np.all([*([np.any(above, axis=0)] if self.either and above else above), *below], axis=0)


def draw_within(vine: Vine, region: RankRegion, rng: np.random.Generator) -> dict[str, Ranks]:
    """Draw one galaxy in each region."""
    drawn, is_exact = _draw_around(vine, region, rng)
    if is_exact:
        return drawn
    ln_s, pending = (
        {band: np.array(each.ln_s) for band, each in drawn.items()},
        np.flatnonzero(~region.holds(drawn)),
    )
    for _ in range(_MOST_ROUNDS):
        if not pending.size:
            return {band: Ranks(ln_s=values) for band, values in ln_s.items()}
        rows = np.repeat(pending, 1 + _TRIES_A_ROUND // pending.size)
        drawn = _draw_around(vine, tried := region.take(rows), rng)[0]
        inside = tried.holds(drawn)
        for band, values in ln_s.items():
            values[rows[inside]] = drawn[band].ln_s[inside]
        pending = np.setdiff1d(pending, rows[inside])
    raise MissingInput(
        f"The {vine} has too few galaxies within these limits on {' and '.join({**region.above, **region.below})} "
        "to draw them. Widen the limits."
    )


def _draw_around(vine: Vine, region: RankRegion, rng: np.random.Generator) -> tuple[dict[str, Ranks], bool]:
    """Draw from a region that holds this one and needs no rejection. Tell whether the two are the same."""
    at, above, is_open = region.at, region.above, not region.below
    if above and not at and (region.either or len(above) == 1):
        return _above_either(vine, above, rng), is_open
    if len(above) == 2 and not at and vine.structure.joins(above):
        return _above_both(vine, above, rng), is_open
    rarest = min(above, key=lambda band: above[band].ln_s.sum(), default=None)
    if rarest and not at:
        return _above_either(vine, {rarest: above[rarest]}, rng), False
    if (
        rarest
        and (len(above) == 1 or not region.either)
        and vine.structure.joins(at)
        and vine.structure.joins([*at, rarest])
    ):
        return _above_given(vine, {**at, rarest: above[rarest]}, rarest, rng), is_open and len(above) == 1
    return vine.simulate(region.size, rng, at), is_open and not above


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


def _above_both(vine: Vine, cuts: Mapping[str, Ranks], rng: np.random.Generator) -> dict[str, Ranks]:
    """Draw above two cuts by inversion, since rejection can take for ever in this corner."""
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


def _above_given(
    vine: Vine, points: Mapping[str, Ranks], band: str, rng: np.random.Generator
) -> dict[str, Ranks]:
    """Draw above one band's point, and at those of the others."""
    held, size = {name: ranks for name, ranks in points.items() if name != band}, points[band].shape[0]
    level = Ranks(ln_s=Conditionals(vine, points)[band, frozenset(held)].ln_s - rng.exponential(size=size))
    return vine.simulate(
        size, rng, held | {band: Conditionals(vine, held).solve_for(band, frozenset(held), level)}
    )
