"""Pairing the rows of a recipe's catalogues: by id, by position, or by the probability of each pair."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from copulf.catalogs.crossmatch import chance_match_rate, cross_match, nearest
from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import CopulfError, InputError
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.ledger import Ledger
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.sample import DOUBTFUL_BELOW

# Spaces and leading zeros, as between NGC 0055 and NGC55. A space that parts two numbers counts.
_PADDING = re.compile(r"(?<!\d)\s+|\s+(?!\d)|(?<![\d.])0+(?=\d)")
# A join has failed below this share of the shorter list, or if its errors allow under that share of the real pairs.
_FEWEST_MATCHED, _LEAST_ACCEPTED = 0.02, 0.8


@dataclass(eq=False)
class Join:
    """This is what one join found, among the galaxies and the `rows` of its catalogue that took part."""

    rows: Ints
    places: Ints
    """This is the place that each of today's galaxies had among those, or −1."""
    summary: dict[str, Any]
    lost: Bools
    """In a one-to-one match, these had a nearest row that is nearer to another galaxy."""
    matches: Any = None
    """A join by probability keeps its `Matches`."""

    @property
    def is_outmatched(self) -> Bools:
        return np.append(self.lost, False)[self.places]


def join_catalogues(opened: Galaxies) -> tuple[Galaxies, Ledger]:
    (first, *later), ledger, parts = opened.catalogues, Ledger(), {}
    # The first catalogue goes last, so that the galaxies' own account runs unbroken from there.
    for name in [*later, first]:
        part, conditions = opened.only(name), opened.names.origins[name].get("where")
        if name == first:
            ledger.record(f"read {name}", len(part), len(part), "")
        parts[name] = ledger.kept(part, part.where_tests(f"{name}: where", conditions))
    galaxies = parts[first]
    for name in later:
        settings, other = opened.names.origins[name]["join"], parts[name]
        if "id" not in settings:
            galaxies = _placed(galaxies, f"join {name}", ledger)
            other = _placed(other, f"{name}: position", ledger)
        summary = {"catalogue": name, "n_galaxies": len(galaxies), "n_rows": len(other)}
        join = Join(other.rows[name], np.arange(len(galaxies)), summary, np.zeros(len(galaxies), bool))
        try:
            partner = (_by_id if "id" in settings else _by_position)(galaxies, other, settings, join)
        except CopulfError as error:
            raise InputError(f"catalogues.{name}: {error}") from None
        rows = galaxies.rows | {name: np.append(join.rows, -1)[partner]}
        galaxies = replace(galaxies, rows=rows, joins=galaxies.joins | {name: join})
        galaxies = _kept(galaxies, name, settings.get("keep", "all"), ledger)
    return galaxies, ledger


def _placed(galaxies: Galaxies, step: str, ledger: Ledger) -> Galaxies:
    """Leave out the galaxies with no position, which would match nothing and so pass for non-detections."""
    placed = galaxies.positions()[1] != ""
    return galaxies if placed.all() else ledger.kept(galaxies, [(step, placed, "no position")])


def _kept(galaxies: Galaxies, name: str, keep: str, ledger: Ledger) -> Galaxies:
    join, found, step, size = galaxies.joins[name], galaxies.matched(name), f"join {name}", len(galaxies)
    join.summary["n_matched"] = int(found.sum())
    counts = {"lost theirs to a nearer galaxy": join.lost.sum(), "in doubt": join.summary.get("n_doubtful")}
    remarks = "".join(f"; {count} {what}" for what, count in counts.items() if count)
    if keep == "matched":
        return ledger.kept(galaxies, [(step, found, f"no counterpart in {name}{remarks}")])
    if keep == "all":
        ledger.record(step, size, size, f"{found.sum()} matched among {len(join.rows)} rows{remarks}")
        return galaxies
    alone = np.setdiff1d(join.rows, galaxies.rows[name])
    ledger.record(step, size + len(join.rows), size + len(alone), f"in both lists, and counted once{remarks}")
    absent = np.full(len(alone), -1)
    rows = {key: np.append(own, alone if key == name else absent) for key, own in galaxies.rows.items()}
    joins = {key: replace(own, places=np.append(own.places, absent)) for key, own in galaxies.joins.items()}
    return replace(galaxies, rows=rows, joins=joins)


def _refuse_few(partner: Ints, size: int, cause: str, by_chance: float = 0, shared: float = np.inf) -> None:
    """Refuse a join that matches next to nothing, or only by chance: the galaxies would pass for non-detections.

    `size` is that of the other list, and `shared` is how many of either lie on sky that both cover.
    """
    count = (partner >= 0).sum()
    is_chance = by_chance >= 10 and count < by_chance + 3 * np.sqrt(by_chance)
    if len(partner) and (is_chance or count <= _FEWEST_MATCHED * min(len(partner), size, shared)):
        chance = f", and {by_chance:,.0f} would by chance" if by_chance >= 1 else ""
        raise InputError(
            f"only {count:,} of {len(partner):,} galaxies match one of its {size:,} rows{chance}; {cause}. "
            "If so few are right, add `confirm: few_matches` to its `join`"
        )


def _by_position(galaxies: Galaxies, other: Galaxies, settings: Settings, join: Join) -> Ints:
    """Return each galaxy's partner in `other`, or −1, and add to the `join` what was learnt. So does `_by_id`."""
    own, theirs = galaxies.positions(listed(settings.get("to")))[0], other.positions()[0]
    radius = join.summary["radius_arcsec"] = settings.get("within_arcsec") or settings["nearest_arcsec"]
    search, by_chance = (own[0], own[1], theirs[0], theirs[1], radius), 0.0
    if "nearest_arcsec" in settings:
        partner, join.summary["by"] = nearest(*search), "nearest"
    else:
        (i, j, arcsec), rate = cross_match(*search), float(chance_match_rate(*search))
        if "position_error" in galaxies.names.origins[join.summary["catalogue"]]:
            i, j, arcsec = _by_probability(galaxies, other, settings, join, arcsec, rate)
        else:
            join.lost, by_chance = nearest(*search) >= 0, rate * len(galaxies)
            join.lost[i] = False
            join.summary |= {"by": "position", "chance_rate": rate}
        (partner := np.full(len(galaxies), -1))[i] = j
        join.summary["median_separation_arcsec"] = float(np.median(arcsec)) if len(i) else None
    if "confirm" not in settings:
        # One list may cover far more sky than the other, so those that share a cell of 0.1° are counted.
        cells = [np.floor(10 * ra) + 3600 * np.floor(10 * dec) for ra, dec in (own, theirs)]
        shared = min(np.isin(*cells).sum(), np.isin(*cells[::-1]).sum())
        cause = "check that the positions are in degrees, of one equinox, and that the radius is large enough"
        _refuse_few(partner, len(other), cause, by_chance, shared)
    return partner


def _by_probability(
    galaxies: Galaxies, other: Galaxies, settings: Settings, join: Join, offsets: Floats, chance_rate: float
) -> tuple[Ints, Ints, Floats]:
    """Return the adopted pairs as `cross_match` does. `offsets` are those of its own pairs."""
    from copulf.catalogs import counterparts  # Deferred: SciPy's trees are slow to import.

    brightness = other.numbers(settings["brightness"]) if "brightness" in settings else None
    first = counterparts.Sources(*_with_errors(galaxies, listed(settings.get("to"))))
    second = counterparts.Sources(*_with_errors(other, []), brightness)
    options = {key: settings[key] for key in ("missed", "density_within_arcsec") if key in settings}
    join.matches = found = counterparts.find_counterparts(first, second, settings["within_arcsec"], **options)
    # However wrong the errors are, the pairs beyond chance within the radius are real.
    real, accepted = len(offsets) - chance_rate * len(galaxies), found.probability.sum()
    if accepted < _LEAST_ACCEPTED * real - 3 * np.sqrt(len(offsets)) and "confirm" not in settings:
        raise InputError(
            f"{real:,.0f} more galaxies have a source within the radius than chance would give, typically "
            f"{np.median(offsets):.2g}″ away, but `position_error` allows only {accepted:,.0f} of them; check that it "
            "is in arcsec, or state its unit under `units`. If it is right, add `confirm: few_matches`"
        )
    pairs, probability = found.adopted, found.no_counterpart.copy()
    probability[found.i[pairs]] = found.probability[pairs]
    join.summary |= {"by": "probability", "n_doubtful": int((probability < DOUBTFUL_BELOW).sum())}
    join.summary["expected_false"] = float((1 - found.probability[pairs]).sum())
    join.summary |= {"counterpart_fraction": found.fraction, "density_per_deg2": found.density_per_deg2}
    return found.i[pairs], found.j[pairs], found.arcsec[pairs]


def _with_errors(galaxies: Galaxies, preferred: list[str]) -> tuple[Floats, Floats, Floats, Floats]:
    """Return positions, each with the error and the diameter that its own catalogue gives."""
    (ra, dec), origins = galaxies.positions(preferred)
    error, diameter = np.full((2, len(galaxies)), np.nan)
    for name in np.unique(origins).tolist():
        stated, here = galaxies.names.origins[name], origins == name
        if "position_error" not in stated:
            raise InputError(
                f"catalogues.{name} gives positions to a join by probability; add its `position_error`"
            )
        part = galaxies.only(name, galaxies.rows[name][here])
        error[here] = part.numbers(stated["position_error"], "arcsec")
        diameter[here] = part.numbers(stated.get("diameter", np.nan), "arcsec")
        fix = "fill it in, or leave these rows out with `where`"
        part.refuse(~(error[here] >= 0), "`position_error` is blank or negative", fix)
    return ra, dec, error, diameter


def _by_id(galaxies: Galaxies, other: Galaxies, settings: Settings, join: Join) -> Ints:
    (own, theirs), join.summary["by"] = (listed(settings["id"]) * 2)[:2], "id"
    wanted, fix = np.full(len(galaxies), ""), "write them alike, or join by position"
    for reference in [f"{holder}.{own}" for holder in galaxies.holders(own)] or [own]:
        wanted = np.where(wanted == "", galaxies.ids(reference), wanted)
    wanted, offered = _comparable(wanted), _comparable(other.ids(theirs))
    row_of = dict(zip(offered.tolist(), range(len(offered)), strict=True)) | {"": -1}
    if len(row_of) <= np.count_nonzero(offered):
        _, group, count = np.unique(offered, return_inverse=True, return_counts=True)
        other.refuse((count[group] > 1) & (offered != ""), f"duplicate ids in '{theirs}'", "list each once")
    partner = np.array([row_of.get(key, -1) for key in wanted.tolist()], np.intp)
    # A galaxy whose id is left over, but nearly agrees with another, would pass for a non-detection.
    if len(unpaired := wanted[(partner < 0) & (wanted != "") & ~np.strings.isdigit(wanted)].tolist()):
        spare = {_PADDING.sub("", key.casefold()): key for key in np.setdiff1d(offered, wanted).tolist()}
        alike = {key: spare[bare] for key in unpaired if (bare := _PADDING.sub("", key.casefold())) in spare}
        for one, another in alike.items():
            mistake = f"ids differ only in letter case, spaces or zeros, as '{one}' and '{another}' do"
            galaxies.refuse(np.isin(wanted, list(alike)), mistake, fix)
    if "confirm" not in settings:
        examples = " and ".join(repr(max(ids.tolist(), default="")) for ids in (wanted, offered))
        _refuse_few(partner, len(other), f"ids such as {examples} may be of different kinds: {fix}")
    return partner


def _comparable(ids: Any) -> Any:
    """Drop the zeros that lead a number, since one file's 007 is another's 7."""
    if not np.strings.startswith(ids, "0").any():
        return ids
    trimmed = np.strings.lstrip(ids, "0")
    return np.where(np.strings.isdigit(ids), np.where(trimmed == "", "0", trimmed), ids)
