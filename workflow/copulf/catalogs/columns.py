"""A table's columns as numbers, flags, ids and positions. A value is read rightly or refused by name."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
from astropy import units
from astropy.table import Table
from numpy.typing import NDArray

from copulf.catalogs.declared_units import converted, read_unit
from copulf.core.arrays import Bools, Floats
from copulf.core.errors import InputError, some_of

Texts = NDArray[np.str_]

MAX_TEXT_LENGTH = 200
FLAGS = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "<"), True)
FLAGS |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "="), False)

_BLANKS = ("", "nan", "null", "none", "na", "n/a", "#n/a", "<na>", "-", "--", "---", "...", "…", "–", "—")
# -99, -999, -99.9, -9999.99 and so on. Positive ones can be real: 99 Mpc is a distance.
_NULL_CODES = [tail - 10.0**nines for nines in range(2, 10) for tail in (1, 0.1, 0.01, 1e-3, 1e-4)]
_NINES = [99, 99.9, 999, 9999, *(float(f"{whole}.{'9' * n}") for whole in (9, 99, 999) for n in range(2, 8))]
# These are the further codes for no value, by what a column is used as.
_CODES: dict[str, Callable[[Floats], Bools]] = {
    "redshift": lambda z: (z <= -1) | np.isin(z, [0, *_NINES]),
    "velocity": lambda cz: np.isin(cz, (0, -1)),
    "distance": lambda distance: distance <= 0,
    "magnitude": lambda magnitude: np.abs(magnitude) >= 90,
    "error": lambda error: error < 0,
}
_POSITIONS = (
    ("ra", "dec"),
    ("RAJ2000", "DEJ2000"),
    ("_RAJ2000", "_DEJ2000"),
    ("RAdeg", "DEdeg"),
    ("RA_ICRS", "DE_ICRS"),
    ("ALPHA_J2000", "DELTA_J2000"),
    (("RAh", "RAm", "RAs"), ("DE-", "DEd", "DEm", "DEs")),
)
_SAME_PLACE_ARCSEC = 2
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")
_SEXAGESIMAL = re.compile(r"([-+]?)\s*(\d+)([:hd°\s])\s*(\d+[.,]?\d*)(?:[:m'′\s]\s*(\d+[.,]?\d*))?[ms'′\"″]*")
_ELEMENT = re.compile(r"(.+?)\s*\[\s*(\d+)\s*\]")


def column_key(name: str) -> str:
    return re.sub(r"[\s_]+", "_", name.strip().casefold())


def number_or_none(cell: Any) -> float | None:
    try:
        # Python would read 1_2 as 12; Fortran writes 1.5D+10.
        return None if "_" in str(cell) else float(str(cell).replace("D", "e"))
    except ValueError:
        return None


class Catalogue:
    """A table whose columns are found whatever their letter case, and are each read once."""

    def __init__(self, table: Table):
        self.table, self.file = table, table.meta.get("file", "The table")
        self.names = {column_key(name): name for name in table.colnames}
        self.position_columns = [pair for pair in _POSITIONS if np.ravel(pair[0])[0] in self]
        self._columns: dict[tuple[str, int | None], Column] = {}

    def __len__(self) -> int:
        return len(self.table)

    def __contains__(self, name: str) -> bool:
        return column_key(self._split(name)[0]) in self.names

    def __getitem__(self, name: str) -> "Column":
        """Return one value for each row. `MAG_APER[0]` is the first element of the vector column MAG_APER."""
        own, element = key = self.spelling(name), self._split(name)[1]
        cells, size = self.table[own], self.table[own].shape[-1]
        if cells.ndim == 2 and (element is None or element >= size):
            fix = f"name one, from {own}[0] to {own}[{size - 1}]"
            raise InputError(f"{self.file}, '{name}': the column holds {size} values in each row; {fix}")
        if cells.ndim != (1 if element is None else 2):
            raise InputError(f"{self.file}, '{name}': the column is no vector with one length in every row")
        if key not in self._columns:
            self._columns[key] = Column(cells if element is None else cells[:, element], name, self)
        return self._columns[key]

    def spelling(self, name: str) -> str:
        """Return the table's own spelling of a name. For an element, that is the vector's name."""
        name, known = self._split(name)[0], self.table.colnames
        matches = [name] if name in known else [own for own in known if column_key(own) == column_key(name)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise InputError(f"{self.file}: column '{name}' could be {' or '.join(matches)}; rename one")
        close = get_close_matches(column_key(name), self.names, 1)
        nearest = f" (the nearest is '{self.names[close[0]]}')" if close else ""
        raise InputError(f"{self.file} has no column '{name}'{nearest}; its columns are {some_of(known, 80)}")

    def _split(self, name: str) -> tuple[str, int | None]:
        """Part a vector's name from its element. A column's own name may end in brackets, as Spitzer's do."""
        found = _ELEMENT.fullmatch(name)
        return (found[1], int(found[2])) if found and column_key(name) not in self.names else (name, None)

    def locate(self, row: int) -> str:
        """Return a row as its owner sees it: the line of a text file, or else the row counted from 1."""
        lines = getattr(self.table, "line_numbers", None)
        return f"line {lines[row]}" if lines is not None and len(lines) == len(self) else f"row {row + 1}"

    def degrees(self, names: str | Sequence[str], axis: str) -> Floats:
        """Return the "RA" or "Dec" of one column, or of its parts: a sign if any, then three numbers."""
        if isinstance(names, str):
            return self[names].degrees(axis)
        cells = [" ".join(row).strip() for row in zip(*(self[name].texts for name in names), strict=True)]
        return Column(np.array(cells, str), names[-3], self).degrees(axis)

    @cached_property
    def positions(self) -> Floats:
        """These are the RA and Dec under the usual names. Where several pairs could be meant, they must agree."""
        first, *others = self.position_columns
        ra, dec = map(self.degrees, first, ("RA", "Dec"))
        for pair in others:
            offsets = np.zeros(0)
            with suppress(InputError):
                other_ra, other_dec = map(self.degrees, pair, ("RA", "Dec"))
                offsets = np.hypot((ra - other_ra) * np.cos(np.radians(dec)), dec - other_dec) * 3600
            if np.sum(offsets > _SAME_PLACE_ARCSEC) > np.sum(offsets <= _SAME_PLACE_ARCSEC):
                fix = "name the one that is meant, as `position: [RA, DEC]`"
                raise InputError(f"{self.file} has two positions that differ, {first} and {pair}; {fix}")
        return np.array([ra, dec])


class Column:
    """One value for each row. What a recipe says of the column is set before any value is read."""

    def __init__(self, cells: Any, name: str, catalogue: Catalogue | None = None):
        self.name, self._catalogue = name, catalogue
        self.cells, self._masked = np.asarray(cells), np.ma.getmaskarray(cells)
        self.is_numeric = self.cells.dtype.kind in "iuf"
        self.roles: list[str] = []
        """What it is used as, such as a redshift or an id, decides which codes are blank."""
        self.blanks: list[str | float] = []
        self.sentinels: list[float] = []
        """These mark a non-detection. They are not blank, but are no numbers to calculate with."""
        self.state("unit", getattr(cells, "unit", None))

    def state(self, key: str, value: Any) -> None:
        """Set the `unit`, or add to the `roles`, `blanks` or `sentinels`."""
        if key == "unit":
            self.unit, self._in_magnitudes = value, read_unit(value) in (units.mag, units.ABmag)
        else:
            getattr(self, key).append(value)

    @property
    def _coded_roles(self) -> set[str]:
        return _CODES.keys() & [*self.roles, "magnitude" * self._in_magnitudes]

    def __str__(self) -> str:
        where = "" if self._catalogue is None else f"{self._catalogue.file}, "
        return f"{where}column '{self.name}'"

    def refuse(self, wrong: Bools, complaint: str) -> None:
        if len(rows := np.flatnonzero(wrong)):
            locate = (lambda row: f"row {row + 1}") if self._catalogue is None else self._catalogue.locate
            places = some_of(rows, shown=lambda row: f"{locate(row)} ({str(self.cells[row])[:40]!r})")
            raise InputError(f"{self}, {places}: the value {complaint}")

    @cached_property
    def texts(self) -> Texts:
        """These are the cells without surrounding spaces, and empty where they are masked."""
        cells = self.cells
        if cells.dtype.kind == "S":
            cells = np.strings.decode(cells, "utf-8", "replace")
        elif cells.dtype.kind in "OT":
            words = [own.decode("utf-8", "replace") if isinstance(own, bytes) else str(own) for own in cells]
            complaint = f"is longer than {MAX_TEXT_LENGTH} characters, which is the limit; shorten it"
            self.refuse(np.array([len(word) > MAX_TEXT_LENGTH for word in words], bool), complaint)
            cells = np.array(words, str)
        cells = np.where(self._masked, "", np.strings.strip(cells.astype(str, copy=False)))
        points = cells.view(np.uint32)
        points[points == ord("\N{NO-BREAK SPACE}")] = ord(" ")
        return cells

    @cached_property
    def _present(self) -> Texts:
        """These are the `texts`, but empty where they are a word for no value."""
        is_blank = np.strings.str_len(self.texts) <= max(map(len, _BLANKS))
        is_blank[is_blank] = np.isin(np.strings.lower(self.texts[is_blank]), _BLANKS)
        is_named = np.isin(self.texts, [code.strip() for code in self.blanks if isinstance(code, str)])
        # Asterisks are an overflow, which must not pass for a non-detection.
        is_overflow = is_named & np.strings.startswith(self.texts, "**")
        return np.where(is_overflow, "inf", np.where(is_named | is_blank, "", self.texts))

    @cached_property
    def written(self) -> Floats:
        """These are the numbers as the file has them, codes included, but without a `<` or `>`."""
        if self.cells.dtype.kind in "iufb":
            # Single precision goes through text, or a stored 0.7 would fall below a cut at 0.7.
            is_single = self.cells.dtype.kind == "f" and self.cells.itemsize < 8
            floats = (self.cells.astype(str) if is_single else self.cells).astype(float)
            return np.where(self._masked, np.nan, floats)
        cells = [(cell or "nan").lstrip("<≤>= ").replace("−", "-") for cell in self._present.tolist()]
        if with_comma := [cell for cell in cells if "," in cell]:
            if all(map(_THOUSANDS.fullmatch, with_comma)) or any("." in cell for cell in cells):
                complaint = "has a comma that could mark decimals or thousands; use a point, and no grouping"
                self.refuse(np.isin(cells, with_comma), complaint)
            cells = [cell.replace(",", ".") for cell in cells]
        parsed = list(map(number_or_none, cells))
        fix = "write a plain number, leave a missing one blank, or name its mark under `blank`"
        self.refuse(np.array([value is None for value in parsed], bool), f"is not a number; {fix}")
        return np.array(parsed, float)

    @cached_property
    def values(self) -> Floats:
        """These are the numbers, with NaN for every code and sentinel."""
        named = [code for code in map(number_or_none, self.blanks) if code is not None]
        is_code = _is_null_code(self.written) | np.isin(self.written, [*named, *self.sentinels])
        for role in self._coded_roles:
            is_code |= _CODES[role](self.written)
        return np.where(is_code, np.nan, self.written)

    def marked(self, *signs: str) -> Bools:
        """Return the cells that are written as limits, with one of these signs."""
        if self.is_numeric:
            return np.zeros(len(self.cells), bool)
        return np.isin(self._present.astype("U1"), signs)

    def limits(self) -> Bools:
        """Return the cells that are written as upper limits. For a magnitude, `>` makes one too."""
        if "magnitude" not in self._coded_roles:
            self.refuse(self.marked(">"), "is not a number or an upper limit; lower limits cannot be fitted")
        return self.marked("<", "≤", ">")

    def numbers(self, unit: str | None = None) -> Floats:
        """Return the `values`, none of which may be a limit. A declared unit is converted to `unit`, or refused."""
        self.refuse(self.limits(), "is an upper limit, which this column cannot hold; give a plain number")
        return self.values if unit is None else converted(self.values, self.unit, unit, str(self))

    @cached_property
    def blank(self) -> Bools:
        """These cells have no value, whatever their type: they are masked, empty, a word such as NULL, or a code."""
        if self.is_numeric or self.sentinels or self._coded_roles:
            blank = ~np.isfinite(self.values) & ~np.isin(self.written, self.sentinels)
        else:
            blank = np.isin(self._present, ["", "inf", *map(str, self.blanks)])
            coded = np.flatnonzero(np.strings.startswith(self.texts, "-9"))
            blank[coded] = _is_null_code(np.array(list(map(number_or_none, self.texts[coded])), float))
        # Catalogues write an id of −1 for no counterpart.
        return blank | (self.ids == "-1") if "id" in self.roles else blank

    @cached_property
    def ids(self) -> Texts:
        """These are ids as text, or empty. Leading zeros stay, and 1.0, as a column with gaps stores it, is 1."""
        if self.cells.dtype.kind == "f":
            inexact = ~self._masked & (np.abs(self.cells) > 2.0 ** (np.finfo(self.cells.dtype).nmant + 1))
            self.refuse(inexact, "has lost digits as a floating-point number; store ids as text")
        labels = self._present
        if labels.view(np.uint32).max(initial=0) > 127:
            # An accent can be stored in two ways, and the same name must join with itself.
            labels = np.array([unicodedata.normalize("NFC", label) for label in labels.tolist()])
        if np.strings.endswith(labels, ".0").any():
            whole, _, fraction = np.strings.partition(labels, ".")
            is_whole = np.strings.isdigit(np.strings.lstrip(whole, "-")) & np.isin(fraction, ("", "0"))
            if (is_whole | (labels == "")).all():
                labels = whole
        return labels.astype(f"U{np.strings.str_len(labels).max(initial=1)}")

    def flags(self, ignore: Bools | bool = False) -> Bools:
        """Return true or false. Blank is false if false is never spelt out, and rows to `ignore` may hold anything."""
        if self.cells.dtype.kind == "b" and not self._masked.any():
            return self.cells
        words, word = np.unique(self._present, return_inverse=True)
        meanings = np.array([FLAGS.get(each.lower(), -1) for each in words.tolist()], int)
        is_unclear = (meanings < 0) & ~((words == "") & (0 not in meanings))
        complaint = "is neither true nor false; write true or false, yes or no, or 1 or 0"
        self.refuse(is_unclear[word] & np.logical_not(ignore), complaint)
        return (meanings == 1)[word]

    def degrees(self, axis: str) -> Floats:
        """Return an "RA" or a "Dec", which is decimal or sexagesimal, with NaN where it is missing."""
        cells = [] if self.is_numeric else np.strings.replace(self.texts, "−", "-").tolist()
        if any(map(_SEXAGESIMAL.fullmatch, cells)):
            degrees = np.array([_sexagesimal(cell, axis) for cell in cells])
            complaint = "is not an angle such as 12:34:56.7; write the whole column so, or in decimal degrees"
            self.refuse(np.isnan(degrees) & ~self.blank, complaint)
        else:
            degrees = self.numbers("deg")
        limit = 360 if axis == "RA" else 90
        self.refuse(np.abs(degrees) > limit, f"is beyond {limit}°, so it is no {axis}")
        return degrees % 360 if axis == "RA" else degrees


def _is_null_code(values: Floats) -> Bools:
    is_code, negative = np.isfinite(values) & (values <= -1e20), np.flatnonzero(values < -98)
    for code in _NULL_CODES:
        is_code[negative] |= np.abs(values[negative] / code - 1) < 1e-7
    return is_code


def _sexagesimal(cell: str, axis: str) -> float:
    """Return degrees, or NaN for what is no angle. Astropy's parser takes a minute for a million."""
    if not (found := _SEXAGESIMAL.fullmatch(cell.replace(",", "."))):
        return np.nan
    sign, whole, mark, minutes, seconds = found.groups("0")
    if float(minutes) > 60 or float(seconds) > 60:
        return np.nan
    size = (float(whole) + float(minutes) / 60 + float(seconds) / 3600) * (-1 if sign == "-" else 1)
    return size * (15 if axis == "RA" and mark not in "d°" else 1)
