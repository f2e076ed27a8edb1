"""Pairing the rows of a recipe's catalogues, by id or by position."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copulf.catalogs import columns
from copulf.catalogs.crossmatch import chance_match_rate, cross_match, has_neighbour, nearest
from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.ledger import Ledger
from copulf.samples.recipe.catalogue_cache import Catalogue
from copulf.samples.recipe.column_rules import ColumnRules
from copulf.samples.recipe.conditions import compute, where_tests
from copulf.samples.recipe.contradictions import is_confirmed
from copulf.samples.recipe.galaxies import Galaxies

# Spaces and leading zeros, as between NGC 0055 and NGC55. A space that parts two numbers counts.
_PADDING = re.compile(r"(?<!\d)\s+|\s+(?!\d)|(?<![\d.])0+(?=\d)")
# The share of the shorter list below which a join has failed.
_FEWEST_MATCHED = 0.02


@dataclass(frozen=True)
class Joined:
    galaxies: Galaxies
    ledger: Ledger
    matches: list[dict[str, Any]]


def join_catalogues(
    settings: dict[str, Settings],
    catalogues: dict[str, Catalogue],
    footprints: dict[str, Any],
    rules: ColumnRules,
    absent_words: dict[tuple[str, str], str | None],
) -> Joined:
    ledger, matches = Ledger(), []
    problems: list[str] = []
    first, *later = settings
    parts = {}
    no_rows = dict.fromkeys(catalogues, np.arange(0))
    empty = _with_rules(Galaxies(catalogues, no_rows, footprints, problems, rules, compute, absent_words))
    # The first catalogue goes last, so that the galaxies' own account runs unbroken from there.
    for name in [*later, first]:
        part = empty.whole(name)
        if name == first:
            ledger.record(f"read {name}", len(part), len(part), "")
        tests = where_tests(part, f"{name}: where", settings[name].get("where"))
        parts[name] = part.take(ledger.sift(part, tests))

    galaxies = parts[first]
    for name in later:
        join, other = settings[name]["join"], parts[name]
        if "id" not in join:
            galaxies = _placed(galaxies, f"join {name}", ledger)
            other = _placed(other, f"{name}: position", ledger)
        if "within_arcsec" in join and "position_error" in settings[name]:
            from copulf.samples.recipe.candidates import (
                by_probability,
            )  # Deferred: SciPy's trees are slow to import.

            partner, summary, found = by_probability(galaxies, other, settings)
            galaxies = replace(galaxies, candidates=galaxies.candidates | ({name: found} if found else {}))
        else:
            partner, summary = (_by_id if "id" in join else _by_position)(galaxies, other, join)
        counts = {"n_galaxies": len(galaxies), "n_rows": len(other), "n_matched": int((partner >= 0).sum())}
        matches.append({"catalogue": name, **counts, **summary})
        if not problems and not is_confirmed(join, "few_matches"):
            _refuse_few_matches(galaxies, other, join, matches[-1])
        if summary["by"] == "position":
            lost = _outmatched(galaxies, other, partner, join)
            galaxies = replace(galaxies, outmatched=galaxies.outmatched | {name: lost})
        galaxies = _extend(
            galaxies, other, partner, join.get("keep", "all"), ledger, summary.get("n_doubtful")
        )
    if problems:
        # Rows that could not be paired would show mistakes that are none. The columns can still be checked.
        galaxies = galaxies.take(np.arange(0))
    return Joined(galaxies, ledger, matches)


def _with_rules(galaxies: Galaxies) -> Galaxies:
    """Apply the units and blanks that the recipe states, once the columns that it speaks of are found."""
    rules, catalogues = galaxies.rules, dict(galaxies.catalogues)
    for name in filter(galaxies.holders, rules.derived):
        galaxies.problems.append(f"columns.{name}: a catalogue has a column of that name; choose another")
    for reference in [*rules.units, *rules.blanks]:
        galaxies.read(reference, True, columns.blanks)
    for reference, codes in () if galaxies.problems else rules.blanks.items():
        if codes and (home := galaxies.home(reference)):
            catalogues[home] = catalogues[home].with_blanks(galaxies.find(reference)[1], codes)
    for reference, unit in () if galaxies.problems else rules.units.items():
        if home := galaxies.home(reference):
            catalogues[home] = catalogues[home].with_unit(galaxies.find(reference)[1], unit)
    return replace(galaxies, catalogues=catalogues)


def _refuse_few_matches(galaxies: Galaxies, other: Galaxies, join: Settings, match: dict[str, Any]) -> None:
    """Unmatched, the galaxies would pass for non-detections."""
    n_matched, by_chance = match["n_matched"], match.get("chance_rate", 0) * len(galaxies)
    is_chance = by_chance >= 10 and n_matched < by_chance + 3 * np.sqrt(by_chance)
    if not len(galaxies) or not (is_chance or n_matched <= _FEWEST_MATCHED * min(len(galaxies), len(other))):
        return
    if "id" in join:
        own, theirs = (max(ids.tolist(), default="") for ids in _ids(galaxies, other, join))
        cause = f"ids such as '{own}' and '{theirs}' may be of different kinds: write them alike, or join by position"
    else:
        # One list may cover far more sky than the other.
        own, theirs = galaxies.positions(listed(join.get("to"))), other.positions()
        shared = min(_in_same_cells(own, theirs), _in_same_cells(theirs, own))
        if not is_chance and n_matched > _FEWEST_MATCHED * shared:
            return
        cause = (
            "check that both positions are in degrees and of one equinox, and that the radius is large enough"
        )
    chance = f", and {by_chance:,.0f} would by chance" if by_chance >= 1 else ""
    galaxies.problems.append(
        f"catalogues.{match['catalogue']}: only {n_matched:,} of {len(galaxies):,} galaxies match one of its "
        f"{len(other):,} rows{chance}; {cause}. If so few are right, add `confirm: few_matches` to its `join`"
    )


def _in_same_cells(own: tuple[Floats, Floats], other: tuple[Floats, Floats]) -> int:
    """Return how many positions share a cell of 0.1° with one of the other list."""
    own_cells, other_cells = (np.floor(10 * ra) + 3600 * np.floor(10 * dec) for ra, dec in (own, other))
    return int(np.isin(own_cells, other_cells).sum())


def _placed(galaxies: Galaxies, step: str, ledger: Ledger) -> Galaxies:
    """A galaxy with no position would match nothing, and so pass for a non-detection."""
    placed = ~np.isnan(np.add(*galaxies.positions()))
    if placed.all() or galaxies.problems:
        return galaxies
    return galaxies.take(ledger.sift(galaxies, [(step, placed, "no position")]))


def _extend(
    galaxies: Galaxies, other: Galaxies, partner: Ints, keep: str, ledger: Ledger, n_doubtful: int | None
) -> Galaxies:
    ((name, own_rows),) = other.rows.items()
    rows = galaxies.rows | {name: np.append(own_rows, -1)[partner]}
    joined, found, step = replace(galaxies, rows=rows), partner >= 0, f"join {name}"
    n_lost = np.count_nonzero(galaxies.outmatched.get(name, ()))
    lost = f"; {n_lost} lost theirs to a nearer galaxy" if n_lost else ""
    lost += f"; {n_doubtful} in doubt" if n_doubtful else ""
    if keep == "union":
        alone = np.delete(own_rows, partner[found])
        absent = np.full(len(alone), -1)
        rows = {key: np.append(values, alone if key == name else absent) for key, values in rows.items()}
        outmatched = {key: np.pad(values, (0, len(alone))) for key, values in galaxies.outmatched.items()}
        candidates = {
            key: each.extended(rows[key][len(found) :]) for key, each in galaxies.candidates.items()
        }
        joined = replace(galaxies, rows=rows, outmatched=outmatched, candidates=candidates)
        ledger.record(step, len(galaxies) + len(other), len(joined), f"in both lists, and counted once{lost}")
    elif keep == "matched":
        joined = joined.take(ledger.sift(galaxies, [(step, found, f"no counterpart in {name}{lost}")]))
    else:
        ledger.record(
            step, len(galaxies), len(joined), f"{found.sum()} matched among {len(other)} rows{lost}"
        )
    return joined


def _outmatched(galaxies: Galaxies, other: Galaxies, partner: Ints, join: Settings) -> Bools:
    lost = partner < 0
    ra, dec = galaxies.positions(listed(join.get("to")))
    lost[partner < 0] = has_neighbour(ra[lost], dec[lost], *other.positions(), join["within_arcsec"])
    return lost


def _by_position(galaxies: Galaxies, other: Galaxies, join: Settings) -> tuple[Ints, dict[str, Any]]:
    positions = (*galaxies.positions(listed(join.get("to"))), *other.positions())
    if "nearest_arcsec" in join:
        return nearest(*positions, join["nearest_arcsec"]), {
            "by": "nearest",
            "radius_arcsec": join["nearest_arcsec"],
        }
    radius = join["within_arcsec"]
    i, j, separation = cross_match(*positions, radius)
    partner = np.full(len(galaxies), -1)
    partner[i] = j
    return partner, {
        "by": "position",
        "radius_arcsec": radius,
        "median_separation_arcsec": float(np.median(separation)) if len(i) else None,
        "chance_rate": float(chance_match_rate(*positions, radius)),
    }


def _ids(galaxies: Galaxies, other: Galaxies, join: Settings) -> tuple[NDArray[np.str_], NDArray[np.str_]]:
    own, theirs = join["id"] if isinstance(join["id"], list) else [join["id"]] * 2
    wanted = np.full(len(galaxies), "")
    for reference in [f"{name}.{own}" for name in galaxies.holders(own)] or [own]:
        wanted = np.where(wanted == "", galaxies.identifiers(reference), wanted)
    return _comparable(wanted), _comparable(other.identifiers(theirs))


def _by_id(galaxies: Galaxies, other: Galaxies, join: Settings) -> tuple[Ints, dict[str, Any]]:
    wanted, offered = _ids(galaxies, other, join)
    theirs = listed(join["id"])[-1]
    row_of = dict(zip(offered.tolist(), range(len(offered)), strict=True)) | {"": -1}
    if len(row_of) <= np.count_nonzero(offered):
        _, group, count = np.unique(offered, return_inverse=True, return_counts=True)
        other.refuse(
            (count[group] > 1) & (offered != ""), f"duplicate ids in '{theirs}'", "list each galaxy once"
        )
    partner = np.array([row_of.get(key, -1) for key in wanted.tolist()], np.intp)
    _refuse_near_misses(
        galaxies, np.where(partner < 0, wanted, ""), np.delete(offered, partner[partner >= 0])
    )
    return partner, {"by": "id"}


def _refuse_near_misses(galaxies: Galaxies, wanted: NDArray[np.str_], offered: NDArray[np.str_]) -> None:
    """Refuse ids that are left over but nearly agree, since such a galaxy would pass for a non-detection."""
    rows = np.flatnonzero((wanted != "") & ~np.strings.isdigit(wanted))
    spellings = {_PADDING.sub("", name.casefold()): name for name in offered.tolist()} if len(rows) else {}
    if not spellings:
        return
    alike = {row: spellings.get(_PADDING.sub("", wanted[row].casefold())) for row in rows.tolist()}
    if missed := [row for row, name in alike.items() if name]:
        galaxies.refuse(
            np.isin(np.arange(len(galaxies)), missed),
            f"ids differ only in letter case, spaces or zeros, as '{wanted[missed[0]]}' and '{alike[missed[0]]}' do",
            "write them alike, or join by position",
        )


def _comparable(ids: NDArray[np.str_]) -> NDArray[np.str_]:
    """One file's 007 is another's 7, once a program has read it as a number."""
    if not np.strings.startswith(ids, "0").any():
        return ids
    trimmed = np.strings.lstrip(ids, "0")
    return np.where(np.strings.isdigit(ids), np.where(trimmed == "", "0", trimmed), ids)
