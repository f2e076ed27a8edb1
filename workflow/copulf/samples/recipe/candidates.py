"""A join by probability: each galaxy's adopted counterpart, and the others that it might have."""

from typing import Any

import numpy as np

from copulf.catalogs.counterparts import Matches, Search, Sources, find_counterparts
from copulf.catalogs.crossmatch import chance_match_rate, cross_match
from copulf.core.arrays import Floats, Ints
from copulf.core.errors import CopulfError
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.recipe.band_columns import amounts
from copulf.samples.recipe.galaxies import Candidates, Galaxies
from copulf.samples.sample import DOUBTFUL_BELOW

_MOST_CANDIDATES = 6
_LEAST_PROBABILITY = 1e-4
_LEAST_ACCEPTED = 0.8


def by_probability(
    galaxies: Galaxies, other: Galaxies, settings: dict[str, Settings]
) -> tuple[Ints, dict[str, Any], Candidates | None]:
    """Return each galaxy's partner in `other` or −1, a summary, and the candidates if the columns could be read."""
    ((name, own_rows),) = other.rows.items()
    join, partner = settings[name]["join"], np.full(len(galaxies), -1)
    summary = {"by": "probability", "radius_arcsec": join["within_arcsec"]}
    brightness = other.numbers(join["brightness"]) if "brightness" in join else None
    first = Sources(*_placed(galaxies, listed(join.get("to")), settings))
    second = Sources(*_placed(other, [], settings), brightness)
    if galaxies.problems:
        return partner, summary, None
    search = Search(join["within_arcsec"], join.get("missed", 0), join.get("density_within_arcsec"))
    try:
        found = find_counterparts(first, second, search)
    except CopulfError as error:
        galaxies.problems.append(f"catalogues.{name}: {error}")
        return partner, summary, None
    # However wrong the errors are, the pairs beyond chance within the radius are real.
    places = (first.ra, first.dec, second.ra, second.dec, join["within_arcsec"])
    offsets, accepted = cross_match(*places)[2], found.probability.sum()
    real = len(offsets) - chance_match_rate(*places) * len(galaxies)
    if accepted < _LEAST_ACCEPTED * real - 3 * np.sqrt(len(offsets)) and "confirm" not in join:
        galaxies.problems.append(
            f"catalogues.{name}: {real:,.0f} more galaxies have a source within the radius than chance would give, "
            f"typically {np.median(offsets):.2g}″ away, but `position_error` allows only {accepted:,.0f} of them; "
            "check that it is in arcsec, or state its unit under `units`. If it is right, add `confirm: few_matches`"
        )
    adopted = found.adopted
    partner[found.i[adopted]] = found.j[adopted]
    probability = found.no_counterpart.copy()
    probability[found.i[adopted]] = found.probability[adopted]
    summary |= {
        "median_separation_arcsec": float(np.median(found.arcsec[adopted])) if len(adopted) else None,
        "n_doubtful": int((probability < DOUBTFUL_BELOW).sum()),
        "expected_false": float((1 - found.probability[adopted]).sum()),
        "counterpart_fraction": found.fraction,
        "density_per_deg2": found.density_per_deg2,
    }
    return partner, summary, _candidates(found, own_rows, len(galaxies.catalogues[name].table))


def _placed(
    galaxies: Galaxies, preferred: list[str], settings: dict[str, Settings]
) -> tuple[Floats, Floats, Floats, Floats]:
    """Return positions, each with the error and the diameter that its own catalogue gives."""
    ra, dec, origin = galaxies.positions_and_origins(preferred)
    error, diameter = np.full((2, len(galaxies)), np.nan)
    for name, is_here in origin.items():
        own, part = settings[name], galaxies.take(is_here).only(name)
        if "position_error" not in own:
            galaxies.problems.append(
                f"catalogues.{name} gives positions to a join by probability, so it needs `position_error` too"
            )
            continue
        known = len(galaxies.problems)
        error[is_here] = amounts(part, own["position_error"], "arcsec")
        if len(galaxies.problems) == known:
            mistake = f"catalogues.{name}: `position_error` is blank or negative"
            part.refuse(~(error[is_here] >= 0), mistake, "fill it in, or leave these rows out with `where`")
        if "diameter" in own:
            diameter[is_here] = amounts(part, own["diameter"], "arcsec")
    return ra, dec, error, diameter


def _candidates(found: Matches, own_rows: Ints, table_size: int) -> Candidates:
    rank = np.arange(len(found.i)) - np.searchsorted(found.i, found.i)
    kept = (rank < _MOST_CANDIDATES) & (found.probability > _LEAST_PROBABILITY)
    shape = len(found.no_counterpart), rank[kept].max(initial=0) + 1
    rows, probability, at = np.full(shape, -1), np.zeros(shape), (found.i[kept], rank[kept])
    rows[at], probability[at] = own_rows[found.j[kept]], found.probability[kept]
    unrelated, favour = np.zeros((2, table_size))
    unrelated[own_rows], favour[own_rows] = found.unrelated, found.favour
    return Candidates(
        rows, probability, found.no_counterpart, found.missed, found.fraction, unrelated, favour
    )
