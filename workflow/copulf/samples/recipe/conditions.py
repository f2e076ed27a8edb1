"""Conditions such as `q90 == 3`. They are matched against a few patterns, and never evaluated as code."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from astropy import units
from astropy.table import Table

from copulf.arrays import Bools, Floats
from copulf.catalogs import columns
from copulf.errors import InputError, suggestion
from copulf.samples.inputs import listed
from copulf.samples.recipe.galaxies import Galaxies

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FORMS = (
    "COLUMN < NUMBER (or <=, >, >=), COLUMN == VALUE (or !=), COLUMN in A, B (or not in), "
    "COLUMN starts with TEXT, COLUMN is missing (or present), CATALOGUE is matched (or unmatched), "
    "inside FOOTPRINT (or outside), within NUMBER deg of RA, DEC, or the name of a true/false column; "
    "list several conditions in place of `and` and `or`"
)


def all_hold(galaxies: Galaxies, conditions: str | list[str] | None) -> Bools:
    return np.all([np.ones(len(galaxies), bool), *(holds(galaxies, c) for c in listed(conditions))], axis=0)


def any_holds(galaxies: Galaxies, conditions: str | list[str] | None) -> Bools:
    return np.any([np.zeros(len(galaxies), bool), *(holds(galaxies, c) for c in listed(conditions))], axis=0)


def holds(galaxies: Galaxies, condition: str) -> Bools:
    """A blank cell meets only `!=`, `not in` and `is missing`."""
    text = condition.strip()
    for pattern, test in _PATTERNS.items():
        if (found := re.fullmatch(pattern, text)) and not re.search(r"\s(and|or|&+|\|+)\s", text):
            return test(galaxies, *found.groups())
    galaxies.problems.append(f"the condition '{condition}' is not understood; write {_FORMS}")
    return np.zeros(len(galaxies), bool)


def number_in(text: str | float) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _order(galaxies: Galaxies, column: str, sign: str, bound: str) -> Bools:
    number = number_in(bound)
    return _ORDERS[sign](galaxies.numbers(column), galaxies.numbers(bound) if number is None else number)


def _equality(galaxies: Galaxies, column: str, sign: str, value: str) -> Bools:
    return galaxies.read(column, False, _is_among, (value,)) ^ (sign == "!=")


def _membership(galaxies: Galaxies, column: str, negated: str | None, values: str) -> Bools:
    return galaxies.read(column, False, _is_among, tuple(values.strip("[]()").split(","))) ^ bool(negated)


def _plain(text: str) -> str:
    return " ".join(text.strip().strip("'\"").split()).casefold()


def _by_spelling(table: Table, column: str, test: Callable[[str], bool]) -> Bools:
    spellings, index = np.unique(columns.texts(table, column), return_inverse=True)
    return np.array([test(_plain(spelling)) for spelling in spellings.tolist()], bool)[index]


def _is_among(table: Table, column: str, values: tuple[str, ...]) -> Bools:
    """Numbers compare as numbers, null codes too; text compares without letter case or spacing."""
    words = set(map(_plain, values))
    numbers = {number for word in words if (number := number_in(word)) is not None}
    is_numeric = table[columns.find_column(table, column)].dtype.kind in "fiu"
    if len(words) == 1 and not (is_numeric and numbers):
        # A flag may be spelt one way in the config and another in the file.
        with suppress(InputError):
            (wanted,) = columns.booleans(Table({"flag": list(words)}), "flag")
            return (columns.booleans(table, column) == wanted) & (columns.texts(table, column) != "")
    if not is_numeric:
        return _by_spelling(table, column, lambda cell: cell in words or number_in(cell) in numbers)
    written = columns.numbers_as_written(table, column)[0]
    if not numbers and not np.isnan(written).all():
        raise InputError(
            f"{columns.file_of(table)}: column '{column}' holds numbers, so none is '{values[0]}'"
        )
    return np.isin(written, list(numbers))


def _starts(table: Table, column: str, start: str) -> Bools:
    return _by_spelling(table, column, lambda cell: cell.startswith(_plain(start)))


def _has_value(table: Table, column: str) -> Bools:
    try:
        return ~np.isnan(columns.numbers_and_limits(table, column)[0])
    except InputError:
        return columns.texts(table, column) != ""


def _in_footprint(galaxies: Galaxies, side: str, name: str) -> Bools:
    if name not in galaxies.footprints:
        known = suggestion(name, galaxies.footprints) if galaxies.footprints else "add it under `footprints:`"
        galaxies.problems.append(f"there is no footprint '{name}'; {known}")
        return np.zeros(len(galaxies), bool)
    ra, dec = galaxies.positions()
    result = np.isfinite(ra + dec)
    if result.any():
        inside = galaxies.footprints[name].contains_lonlat(ra[result] * units.deg, dec[result] * units.deg)
        result[result] = inside == (side == "inside")
    return result


def _near_centre(galaxies: Galaxies, radius: str, ra_column: str, dec_column: str) -> Bools:
    centre: list[Floats] = [galaxies.numbers(column, "deg") for column in (ra_column, dec_column)]
    ra, dec, ra0, dec0 = np.radians([*galaxies.positions(), *centre])
    cosine = np.sin(dec) * np.sin(dec0) + np.cos(dec) * np.cos(dec0) * np.cos(ra - ra0)
    return cosine >= np.cos(np.radians(float(radius)))


_PATTERNS: dict[str, Callable[..., Bools]] = {
    r"(inside|outside) (\w+)": _in_footprint,
    r"within (\d+\.?\d*) deg of ([^,]+), *([^,]+)": _near_centre,
    r"(\w+) is (un)?matched": lambda galaxies, name, un: galaxies.matched(name) ^ bool(un),
    r"(.+) is (missing|present)": lambda galaxies, column, state: (
        galaxies.read(column, False, _has_value) ^ (state == "missing")
    ),
    r"([^<>=!]+?) *(==?|!=) *([^=]+)": _equality,
    r"([^<>=!]+?) *([<>]=?) *([^<>=]+)": _order,
    r"(.+?) starts with (.+)": lambda galaxies, column, start: galaxies.read(column, False, _starts, start),
    r"(.+?) (not )?in (.+)": _membership,
    r"([^<>=!]+)": lambda galaxies, column: galaxies.read(column, False, columns.booleans),
}
