"""Whether a band's columns agree on which of them are corrected for Galactic extinction.

Where two list the same galaxies, a wrong claim makes their difference follow the extinction with a slope of ±1.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.recipe.band_columns import amounts
from copulf.samples.recipe.contradictions import is_confirmed
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.units import MAGNITUDE, Passband

_FEWEST_GALAXIES = 10
_SIGMAS = 4
_CLIPPINGS = 3


def check_extinction(name: str, settings: Settings, galaxies: Galaxies) -> Iterator[str]:
    """A mismatch goes into `galaxies.problems`. A claim that the data cannot test gets a note."""
    extinction, names = settings.get("extinction", {}), listed(settings["column"])
    if not extinction or len(names) < 2 or is_confirmed(settings, "extinction"):
        return
    unit, corrected = Passband.of(settings, 2).unit(settings["unit"]), listed(extinction.get("already_in"))
    dimming = extinction["per_ebv"] * amounts(galaxies, extinction["ebv"], "mag")
    magnitudes, tested = {}, set()
    for column in names:
        values, is_limit = galaxies.numbers_and_limits(column, unit.dex == MAGNITUDE)
        with np.errstate(all="ignore"):
            own = -2.5 * np.log10(unit.linear(np.where(is_limit, np.nan, values)))
        magnitudes[column] = own - dimming * (column not in corrected)
    for first, second in combinations(names, 2):
        slope, error, count = _trend(dimming, magnitudes[first] - magnitudes[second])
        if abs(slope) > max(0.5, _SIGMAS * error):
            too_dim, other = (first, second) if slope > 0 else (second, first)
            galaxies.problems.append(
                f"bands.{name}: for {count:,} galaxies, {first} less {second} follows the Galactic extinction with a "
                f"slope of {slope:.2f} ± {error:.2f}, so {too_dim} is not corrected or {other} is corrected twice; "
                "mend `extinction.already_in`, or add `confirm: extinction` to the band"
            )
        if _SIGMAS * error < 1:
            tested |= {first, second}
    if untested := [column for column in corrected if column not in tested]:
        yield (
            f"Too few galaxies have two {name} values to test that the extinction is already removed from "
            f"{' and '.join(untested)}."
        )


def _trend(x: Floats, y: Floats) -> tuple[float, float, int]:
    """A slope, its error and the points behind it. Wild points, such as the fragments of a galaxy, are clipped."""
    known = np.isfinite(x + y)
    x, y = x[known], y[known]
    if len(x) < _FEWEST_GALAXIES or np.ptp(x) == 0:
        return 0, np.inf, len(x)
    kept = np.ones(len(x), bool)
    for _ in range(_CLIPPINGS):
        if np.ptp(x[kept]) == 0:
            return 0, np.inf, len(x)
        centred = x - x[kept].mean()
        slope = centred[kept] @ y[kept] / (centred[kept] @ centred[kept])
        residual = y - y[kept].mean() - slope * centred
        # The sandwich estimate, since a few dusty sight lines carry the slope; but no less than the usual one.
        squares = centred[kept] ** 2
        variance = max(squares @ residual[kept] ** 2 / squares.sum(), np.mean(residual[kept] ** 2))
        error = np.sqrt(variance / squares.sum() * kept.sum() / (kept.sum() - 2))
        kept = np.abs(residual - np.median(residual)) <= 5 * np.median(np.abs(residual - np.median(residual)))
    return float(slope), float(error), len(x)
