"""A table's columns as numbers, flags, ids and positions. A value is read rightly or refused by name."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
from astropy.table import Column, Table
from numpy.typing import NDArray

from copulf.catalogs.declared_units import converted
from copulf.core.arrays import Bools, Floats
from copulf.core.errors import InputError, some_of

Texts = NDArray[np.str_]

MAX_TEXT_LENGTH = 200

_BLANKS = ("", "nan", "null", "none", "na", "n/a", "#n/a", "<na>", "-", "--", "---", "...", "…", "–", "—")
_TRUE = ("true", "t", "yes", "y", "1", "1.0", "<")
_FALSE = ("false", "f", "no", "n", "0", "0.0", "=")
# -99, -999, -99.9, -9999.99 and so on. Positive ones can be real: 99 Mpc is a distance.
_NULL_CODES = np.array([tail - 10.0**nines for nines in range(2, 10) for tail in (1, 0.1, 0.01, 1e-3, 1e-4)])
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_SEXAGESIMAL = re.compile(r"([-+]?)\s*(\d+)([:hd°\s])\s*(\d+\.?\d*)(?:[:m'′\s]\s*(\d+\.?\d*))?[ms'′\"″]*")
_ELEMENT = re.compile(r"(.+?)\s*\[\s*(\d+)\s*\]")
_ROWS_NAMED = 5


def file_of(table: Table) -> str:
    return table.meta.get("file", "The table")


def locate(table: Table, row: int) -> str:
    """Return a row as its owner sees it: the line of a text file, or else the row counted from 1."""
    lines = getattr(table, "line_numbers", None)
    return f"line {lines[row]}" if lines is not None and len(lines) == len(table) else f"row {row + 1}"


def column_key(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


def has_column(table: Table, name: str) -> bool:
    return column_key(_split_element(table, name)[0]) in map(column_key, table.colnames)


def column_of(table: Table, name: str) -> Column:
    """Return one value for each row. `MAG_APER[0]` is the first element of the vector column MAG_APER."""
    column, element = table[find_column(table, name)], _split_element(table, name)[1]
    if element is None and column.ndim == 1:
        return column
    if element is not None and column.ndim == 2 and element < column.shape[1]:
        return column[:, element]
    if column.ndim == 2:
        size, own = column.shape[1], column.name
        fix = f"holds {size} values in each row; name one, from {own}[0] to {own}[{size - 1}]"
    else:
        fix = "is no vector with the same length in every row, so it has no such element"
    raise InputError(f"{file_of(table)}, '{name}': the column {fix}")


def find_column(table: Table, name: str) -> str:
    """Return the table's own spelling of a name, whatever the letter case. For an element, the vector's name."""
    name = _split_element(table, name)[0]
    if name in table.colnames:
        return name
    matches = [own for own in table.colnames if column_key(own) == column_key(name)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"{file_of(table)}: column '{name}' could be {' or '.join(matches)}; rename one")
    by_key = {column_key(own): own for own in table.colnames}
    nearest = [f" (the nearest is '{by_key[key]}')" for key in get_close_matches(column_key(name), by_key, 1)]
    raise InputError(
        f"{file_of(table)} has no column '{name}'{''.join(nearest)}; "
        f"its columns are {some_of(table.colnames, 80)}"
    )


def kind(table: Table, name: str) -> str:
    """Return NumPy's letter for the column's type."""
    return _values(table, name)[0].dtype.kind


def texts(table: Table, name: str) -> Texts:
    """Return the cells without surrounding spaces, and empty where masked."""
    values, masked = _values(table, name)
    if values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8", "replace")
    elif values.dtype.kind == "O":
        decoded = (
            value.decode("utf-8", "replace") if isinstance(value, bytes) else value for value in values
        )
        values = np.array([str(value)[: MAX_TEXT_LENGTH + 1] for value in decoded], object)
        if too_long := [row for row, value in enumerate(values) if len(value) > MAX_TEXT_LENGTH]:
            raise InputError(
                f"{file_of(table)}, column '{name}', {locate(table, too_long[0])}: the value is longer than "
                f"{MAX_TEXT_LENGTH} characters, which is the limit; shorten it"
            )
    cells = np.where(masked, "", np.strings.strip(values.astype(str, copy=False)))
    points = cells.view(np.uint32)
    points[points == ord("\N{NO-BREAK SPACE}")] = ord(" ")
    return cells


def identifiers(table: Table, name: str) -> Texts:
    """Return ids as text, empty where missing. Leading zeros stay; 1.0, as a column with gaps stores it, is 1."""
    values, masked = _values(table, name)
    if values.dtype.kind == "f":
        inexact = ~masked & (np.abs(values) > 2.0 ** (np.finfo(values.dtype).nmant + 1))
        _refuse(table, name, inexact, "has lost digits as a floating-point number; store ids as text")
    labels = texts(table, name)
    if labels.view(np.uint32).max(initial=0) > 127:
        # An accent can be stored in two ways, and the same name must join with itself.
        labels = np.array([unicodedata.normalize("NFC", label) for label in labels.tolist()])
    short = np.flatnonzero(np.strings.str_len(labels) <= max(map(len, _BLANKS)))
    labels[short[np.isin(np.strings.lower(labels[short]), _BLANKS)]] = ""
    if np.strings.endswith(labels, ".0").any():
        whole, _, fraction = np.strings.partition(labels, ".")
        if ((labels == "") | np.strings.isdigit(whole) & np.isin(fraction, ("", "0"))).all():
            labels = whole
    return labels.astype(f"U{np.strings.str_len(labels).max(initial=1)}")


def numbers(table: Table, name: str) -> Floats:
    """Return numbers, with NaN for what is masked, blank, or a null code such as -99."""
    values, is_limit = numbers_and_limits(table, name)
    _refuse(table, name, is_limit, "is an upper limit, which this column cannot hold; give a plain number")
    return values


def numbers_in(table: Table, name: str, unit: str) -> Floats:
    """Return `numbers` in `unit`. A unit that the column declares is converted or refused."""
    declared = getattr(table[find_column(table, name)], "unit", None)
    return converted(numbers(table, name), declared, unit, f"{file_of(table)}: column '{name}'")


def numbers_and_limits(table: Table, name: str) -> tuple[Floats, Bools]:
    """Return `numbers`, and whether each was written with `<`."""
    floats, is_limit = numbers_as_written(table, name)
    negative = np.flatnonzero(floats < -98)
    for code in _NULL_CODES:
        floats[negative[np.abs(floats[negative] / code - 1) < 1e-7]] = np.nan
    floats[np.isfinite(floats) & (floats <= -1e20)] = np.nan
    return floats, is_limit


def numbers_as_written(table: Table, name: str) -> tuple[Floats, Bools]:
    """Return `numbers_and_limits` with the null codes kept, for comparing with a catalogue's own codes."""
    values, masked = _values(table, name)
    if values.dtype.kind in "iu" or (values.dtype.kind == "f" and values.dtype.itemsize >= 8):
        return np.where(masked, np.nan, values.astype(float)), np.zeros(len(values), bool)
    # Single precision goes through text as well, or a stored 0.7 would fall below a cut at 0.7.
    return _parse_numbers(table, name)


def blanks(table: Table, name: str) -> Bools:
    """Return the cells with no value, in a column of any type: masked, empty, a word such as NULL, or a null code."""
    if _values(table, name)[0].dtype.kind in "iuf":
        return ~np.isfinite(numbers(table, name))
    cells = texts(table, name)
    blank = np.strings.str_len(cells) <= max(map(len, _BLANKS))
    blank[blank] = np.isin(np.strings.lower(cells[blank]), _BLANKS)
    negative = np.flatnonzero(np.strings.startswith(cells, "-9"))
    codes = Table({name: [number_or_none(cell) or 0.0 for cell in cells[negative].tolist()]})
    blank[negative] = np.isnan(numbers(codes, name))
    return blank | (cells == "inf")


def booleans(table: Table, name: str, ignore: Bools | None = None) -> Bools:
    """Blank is false in a column that never spells false out. The rows in `ignore` may hold anything."""
    values, masked = _values(table, name)
    if values.dtype.kind == "b" and not masked.any():
        return values.astype(bool)
    spellings, spelling = np.unique(texts(table, name), return_inverse=True)
    true, false, blank = (np.isin(np.strings.lower(spellings), w)[spelling] for w in (_TRUE, _FALSE, _BLANKS))
    unclear = ~(true | false | (blank & ~false.any()))
    if ignore is not None:
        unclear &= ~ignore
    _refuse(table, name, unclear, "is neither true nor false; write true or false, yes or no, or 1 or 0")
    return true


def positions(table: Table, ra: str | Sequence[str], dec: str | Sequence[str]) -> tuple[Floats, Floats]:
    """Return degrees, NaN where missing. Each is one column, decimal or sexagesimal, or the columns of its parts.

    The parts are hours, minutes and seconds for RA; a sign (optional), degrees, minutes and seconds for Dec.
    """
    return angle(table, ra, "RA"), angle(table, dec, "Dec")


def _split_element(table: Table, name: str) -> tuple[str, int | None]:
    """A column's own name may end in brackets, as those of Spitzer's bands do."""
    found = _ELEMENT.fullmatch(name)
    if not found or column_key(name) in map(column_key, table.colnames):
        return name, None
    return found[1], int(found[2])


def _values(table: Table, name: str) -> tuple[NDArray, Bools]:
    column = column_of(table, name)
    values = np.asarray(column)
    return values, np.broadcast_to(getattr(column, "mask", False), values.shape)


def _refuse(table: Table, name: str, wrong: Bools, complaint: str) -> None:
    if len(rows := np.flatnonzero(wrong)):
        shown = rows[:_ROWS_NAMED]
        cells = zip(shown, texts(table[shown], name).tolist(), strict=True)
        places = ", ".join(f"{locate(table, row)} ({cell[:40]!r})" for row, cell in cells)
        more = f" and {len(rows) - len(shown):,} more" if len(rows) > len(shown) else ""
        raise InputError(f"{file_of(table)}, column '{name}', {places}{more}: the value {complaint}")


def _parse_numbers(table: Table, name: str) -> tuple[Floats, Bools]:
    cells = texts(table, name).tolist()
    is_limit = np.array([cell.startswith(("<", "≤")) and cell != "<NA>" for cell in cells], bool)
    cells = ["nan" if cell.lower() in _BLANKS else cell.lstrip("<≤= ").replace("−", "-") for cell in cells]
    if with_comma := [cell for cell in cells if "," in cell]:
        if all(map(_THOUSANDS.fullmatch, with_comma)) or any("." in cell for cell in cells):
            wrong = np.array(["," in cell for cell in cells])
            complaint = "has a comma that could mark decimals or thousands; use a point, and no grouping"
            _refuse(table, name, wrong, complaint)
        cells = [cell.replace(",", ".") for cell in cells]
    floats = [number_or_none(cell) for cell in cells]
    wrong = np.array([value is None for value in floats], bool)
    fix = "write a plain number, leave a missing one blank, or name its mark under `blank`"
    _refuse(table, name, wrong, f"is not a number; {fix}")
    return np.array(floats, float), is_limit


def number_or_none(cell: str) -> float | None:
    try:
        # Python would read 1_2 as 12; Fortran writes 1.5D+10.
        return None if "_" in cell else float(cell.replace("D", "e"))
    except ValueError:
        return None


def angle(table: Table, columns: str | Sequence[str], axis: str) -> Floats:
    """Return one axis of `positions`, which is "RA" or "Dec"."""
    is_ra = axis == "RA"
    names = [columns] if isinstance(columns, str) else list(columns)
    if len(names) > 1:
        parts = [texts(table, name) for name in names]
        cells = [" ".join(row).strip() for row in zip(*parts, strict=True)]
        degrees = _sexagesimal(table, names[-3:][0], cells, is_ra)
    elif _is_sexagesimal(table, names[0]):
        degrees = _sexagesimal(table, names[0], texts(table, names[0]).tolist(), is_ra)
    else:
        degrees = numbers_in(table, names[0], "deg")
    limit = 360 if is_ra else 90
    _refuse(table, names[-3:][0], np.abs(degrees) > limit, f"is beyond {limit}°, so it is no {axis}")
    return degrees % 360 if is_ra else degrees


def _is_sexagesimal(table: Table, name: str) -> bool:
    if _values(table, name)[0].dtype.kind in "iuf":
        return False
    return any(_SEXAGESIMAL.fullmatch(_plain_angle(cell)) for cell in texts(table, name).tolist())


def _plain_angle(cell: str) -> str:
    return cell.replace("−", "-").replace(",", ".")


def _sexagesimal(table: Table, name: str, cells: list[str], is_ra: bool) -> Floats:
    """Astropy's parser of angles takes a minute for a million."""

    def degrees(cell: str) -> float:
        if not (found := _SEXAGESIMAL.fullmatch(_plain_angle(cell))):
            return np.nan if cell.lower() in _BLANKS else np.inf
        sign, whole, mark, minutes, seconds = found.groups("0")
        if float(minutes) > 60 or float(seconds) > 60:
            return np.inf
        size = (float(whole) + float(minutes) / 60 + float(seconds) / 3600) * (-1 if sign == "-" else 1)
        return size * (15 if is_ra and mark not in "d°" else 1)

    angles = np.array([degrees(cell) for cell in cells], float)
    complaint = "is not an angle such as 12:34:56.7; write the whole column that way, or in decimal degrees"
    _refuse(table, name, np.isinf(angles), complaint)
    return angles
