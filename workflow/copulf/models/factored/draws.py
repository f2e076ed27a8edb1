"""Galaxies drawn from any region of a `FactoredModel`, by inverting the distribution of x and then that of y."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from copulf.core.arrays import Floats
from copulf.core.regions import Region
from copulf.models.factored.factors import Conditional
from copulf.models.factored.integral import integral_over

if TYPE_CHECKING:
    from copulf.models.factored.model import FactoredModel

# The search for x starts from at most so many dex, and halves that so many times before it interpolates.
_WIDEST_DEX, _HALVINGS = 10.0, 10


def draw_from(model: "FactoredModel", region: Region, rng: np.random.Generator) -> dict[str, Floats]:
    if len(parts := region.disjoint_parts()) > 1:
        ln_densities = np.array([integral_over(model, part).value(model) for part in parts])
        chosen = np.argmax(ln_densities + rng.gumbel(size=ln_densities.shape), axis=0)
        drawn = {band: np.empty(len(chosen)) for band in model.bands}
        for index, part in enumerate(parts):
            rows = chosen == index
            for band, values in draw_from(model, part.mapped(lambda x: x[rows]), rng).items():  # noqa: B023
                drawn[band][rows] = values
        return drawn
    model.check_region(region)
    drawn, (x, *others) = dict(region.at), model.bands
    if x not in drawn:
        drawn[x] = _draw_x(model, region, rng)
    if (conditional := model.factors_at(region.z)[1]) and others[0] not in drawn:
        drawn[others[0]] = _draw_y(
            conditional, drawn[x], region.above.get(others[0]), region.below.get(others[0]), rng
        )
    return drawn


def _draw_x(model: "FactoredModel", region: Region, rng: np.random.Generator) -> Floats:
    """Find by bisection the x above which a random share of the region's galaxies lie."""
    band, (first, last) = model.bands[0], model.x_extent

    def ln_above(x: Floats) -> Floats:
        return integral_over(model, replace(region, above={**region.above, band: x}, either=False)).value(
            model
        )

    low = np.maximum(region.above.get(band, first), np.full(len(region.z), first))
    high = np.clip(last, low, low + _WIDEST_DEX)
    high = np.minimum(high, region.below.get(band, np.inf))
    low = np.minimum(low, high)
    at_low, at_high = ln_above(low), np.full(len(low), -np.inf)
    target = at_low - rng.exponential(size=len(low))
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        at_middle = ln_above(middle)
        is_higher = at_middle > target
        low, at_low = np.where(is_higher, [middle, at_middle], [low, at_low])
        high, at_high = np.where(is_higher, [high, at_high], [middle, at_middle])
    return low + (high - low) * np.expm1(target - at_low) / np.expm1(at_high - at_low)


def _draw_y(
    conditional: Conditional, x: Floats, above: Floats | None, below: Floats | None, rng: np.random.Generator
) -> Floats:
    """Draw a normal score between those of the edges."""
    low, high = np.full(len(x), -np.inf), np.full(len(x), np.inf)
    if above is not None:
        low = -ndtri_exp(conditional.ln_probability("above", x, above)[0])
    if below is not None:
        high = ndtri_exp(conditional.ln_probability("below", x, below)[0])
    # The normal distribution function keeps its precision only in the lower tail, so the upper is mirrored.
    sign, share = np.where(low > 0, -1, 1), rng.random(len(x))
    ln_rank = np.logaddexp(log_ndtr(sign * low) + np.log1p(-share), log_ndtr(sign * high) + np.log(share))
    # A score that the far tail has lost to rounding must not put a galaxy outside its region.
    return np.clip(conditional.at_score(x, sign * ndtri_exp(ln_rank)), above, below)
