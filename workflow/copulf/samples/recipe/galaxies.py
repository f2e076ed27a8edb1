"""Rows of several catalogues side by side, one galaxy to a row."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
from astropy import units
from astropy.table import MaskedColumn, Table
from numpy.typing import NDArray

from copulf.catalogs import columns
from copulf.catalogs.declared_units import converted, read_unit
from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import InputError, some_of, suggestion
from copulf.samples.inputs import listed
from copulf.samples.recipe.arithmetic import Operand
from copulf.samples.recipe.catalogue_cache import Catalogue, shallow_copy
from copulf.samples.recipe.column_rules import MAGNITUDE_CODES, ColumnRules

_ROWS_NAMED = 5
_SAME_PLACE_ARCSEC = 2
_NO_CELL = np.array((np.nan, False), [("value", float), ("marked", bool)])
_PLAIN_NAME = re.compile(r"(?![\d.]+$)[\w.]+(\[\d+\])?")


@dataclass(frozen=True, eq=False)
class Candidates:
    """This is what a join by probability found. The last three are as in `Matches`, and 0 for a row left out."""

    rows: Ints
    """These rows of the catalogue have the shape (galaxies, candidates), and are padded with −1."""
    probability: Floats
    none: Floats
    missed: Floats
    fraction: float
    unrelated: Floats
    favour: Floats

    def take(self, chosen: Bools | Ints) -> "Candidates":
        keys = "rows", "probability", "none", "missed"
        return replace(self, **{key: getattr(self, key)[chosen] for key in keys})

    def extended(self, rows: Ints) -> "Candidates":
        """Add galaxies that are each sure of their row, or with −1 that they have none."""
        first = np.arange(self.rows.shape[1]) == 0
        return replace(
            self,
            rows=np.vstack([self.rows, np.where(first, rows[:, None], -1)]),
            probability=np.vstack([self.probability, first & (rows[:, None] >= 0)]),
            none=np.append(self.none, rows < 0),
            missed=np.pad(self.missed, (0, len(rows))),
        )


@dataclass(frozen=True)
class Galaxies:
    """What cannot be read comes back blank and goes into `problems`, so that one pass finds every mistake."""

    catalogues: dict[str, Catalogue]
    rows: dict[str, Ints]
    """This is each galaxy's row in each catalogue, or −1."""
    footprints: dict[str, Any]
    problems: list[str]
    rules: ColumnRules
    compute: Callable[["Galaxies", str], Operand]
    """This evaluates an expression, which may stand wherever a column does."""
    absent_words: dict[tuple[str, str], str | None]
    """Each (column, word) that a condition names has what the column holds instead, or None once it is found."""
    trial_z: Floats | None = None
    """Expressions take these for the redshifts, to find what a limit would be elsewhere."""
    outmatched: dict[str, Bools] = field(default_factory=dict)
    """For each one-to-one match, these galaxies have a nearest row that is nearer to another galaxy."""
    candidates: dict[str, Candidates] = field(default_factory=dict)
    """Each join by probability has its own."""
    _computed: dict[str, tuple[Catalogue, Operand] | None] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(next(iter(self.rows.values())))

    def take(self, chosen: Bools | Ints) -> "Galaxies":
        return replace(
            self,
            rows={name: rows[chosen] for name, rows in self.rows.items()},
            outmatched={name: lost[chosen] for name, lost in self.outmatched.items()},
            candidates={name: each.take(chosen) for name, each in self.candidates.items()},
        )

    def whole(self, name: str) -> "Galaxies":
        """Return every row of one catalogue."""
        return replace(self.only(name), rows={name: np.arange(len(self.catalogues[name].table))})

    def only(self, name: str) -> "Galaxies":
        """Keep only the columns of one catalogue."""
        return replace(self, rows={name: self.rows.get(name, np.arange(0))}, outmatched={}, candidates={})

    def has(self, reference: str) -> bool:
        """Tell whether it names a column, in a catalogue or derived."""
        prefix, _, column = reference.partition(".")
        return (
            bool(self.holders(reference)) or prefix in self.holders(column) or bool(self._derived(reference))
        )

    def holders(self, column: str) -> list[str]:
        return [name for name in self.rows if columns.has_column(self.catalogues[name].table, column)]

    def find(self, reference: str) -> tuple[str, str]:
        """Return the catalogue and column that `CATALOGUE.COLUMN`, or a column's name alone, refers to."""
        prefix, _, column = reference.partition(".")
        if column and prefix in self.rows:
            return prefix, column
        holders = self.holders(reference)
        if len(holders) > 1:
            choices = " or ".join(f"'{name}.{reference}'" for name in holders)
            raise InputError(f"several catalogues have a column '{reference}'; write {choices}")
        if holders or len(self.rows) == 1:
            return next(iter(holders or self.rows)), reference
        known = [f"{name}.{own}" for name in self.rows for own in self.catalogues[name].table.colnames]
        raise InputError(f"no catalogue has a column '{reference}'; {suggestion(reference, known)}")

    def home(self, reference: str) -> str | None:
        """Return the catalogue that a column is in. An expression has none."""
        return None if self._expression(reference) else self.find(reference)[0]

    def _derived(self, reference: str) -> str | None:
        key = columns.column_key(reference)
        return next(
            (text for name, text in self.rules.derived.items() if columns.column_key(name) == key), None
        )

    def _expression(self, reference: str) -> str | None:
        is_column = self.has(reference) or _PLAIN_NAME.fullmatch(reference)
        return self._derived(reference) or (None if is_column else reference)

    def _source(self, reference: str) -> tuple[Catalogue, str, Ints]:
        """Return the table and column to read, and each galaxy's row there."""
        if (expression := self._expression(reference)) is None:
            name, column = self.find(reference)
            return self.catalogues[name], column, self.rows[name]
        if reference not in self._computed:
            self._computed[reference] = None
            result = self.compute(self, expression)
            values, blank = (np.full(len(self), each) for each in (result.values, result.blank))
            unit = read_unit(self.rules.units.get(reference, result.unit_beside(None)))
            table = Table(
                {reference: MaskedColumn(values, mask=blank, unit=unit)}, meta={"file": "the recipe"}
            )
            self._computed[reference] = Catalogue(table), result
        if (computed := self._computed[reference]) is None:
            raise InputError(f"columns.{reference} is defined by way of itself")
        return computed[0], reference, np.arange(len(self))

    def computed(self, reference: str) -> Operand | None:
        """Return the value of an expression or derived column, or None for a catalogue's own column."""
        self.kind(reference)
        return found[1] if (found := self._computed.get(reference)) else None

    def ask(self, reference: str, unknown: Any, reader: Callable[[Table, str], Any]) -> Any:
        """Return what describes a whole column. One that is absent is reported when its values are read."""
        try:
            catalogue, column, _ = self._source(reference)
            return catalogue.parse(reader, column)
        except InputError:
            return unknown

    def read(self, reference: str, blank: Any, reader: Callable[..., Any], *arguments: Any) -> NDArray[Any]:
        try:
            catalogue, column, rows = self._source(reference)
            return _gather(catalogue.parse(reader, column, *arguments), rows, blank)
        except InputError as error:
            self.problems.append(str(error))
            return np.full(len(self), blank)

    def kind(self, reference: str) -> str:
        return self.ask(reference, "U", columns.kind)

    def declared_unit(self, reference: str, wanted: str | None = None) -> Any:
        """Return the astropy unit that the file states, or None. That of an expression may depend on what is wanted."""
        return read_unit(self._stated_unit(reference, wanted))

    def _stated_unit(self, reference: str, wanted: str | None) -> Any:
        stated = self.ask(reference, None, _unit_as_written)
        if stated is None and wanted is not None and (computed := self.computed(reference)):
            return computed.unit_beside(read_unit(wanted) or units.one)
        return stated

    def _is(self, reference: str, named: str) -> bool:
        """Tell whether the recipe's `named` is this column, with or without its catalogue."""
        prefix, _, column = reference.partition(".")
        if prefix in self.rows and column:
            names = [reference, column]
        else:
            names = [reference, *(f"{name}.{reference}" for name in self.holders(reference))]
        return columns.column_key(named) in map(columns.column_key, names)

    def is_among(self, reference: str, names: Sequence[str]) -> bool:
        return any(self._is(reference, named) for named in names)

    def _without_codes(self, reference: str, values: Floats) -> Floats:
        codes = [each for named, each in self.rules.codes if self._is(reference, named)]
        if self.declared_unit(reference) in (units.mag, units.ABmag):
            codes.append(MAGNITUDE_CODES)
        for each in codes:
            values = np.where(each.among(values), np.nan, values)
        return values

    def numbers(self, references: str | list[str], unit: str | None = None) -> Floats:
        """Take each galaxy's number from the first column that has one, in `unit` if that is given."""
        values = np.full(len(self), np.nan)
        for reference in map(str, listed(references)):
            if self.trial_z is not None and self.is_among(reference, self.rules.redshifts):
                return self.trial_z
            own = self._without_codes(reference, self.read(reference, np.nan, columns.numbers))
            if unit is not None:
                try:
                    own = converted(own, self._stated_unit(reference, unit), unit, f"'{reference}'")
                except InputError as error:
                    self.problems.append(str(error))
            values = np.where(np.isnan(values), own, values)
        return values

    def numbers_and_limits(self, reference: str, is_magnitude: bool) -> tuple[Floats, Bools]:
        """Return `numbers`, and which of them were written as limits."""
        cells = self.read(reference, _NO_CELL, _cells, columns.numbers_and_limits, is_magnitude)
        values = np.where(np.isinf(cells["value"]), np.nan, cells["value"])
        return self._without_codes(reference, values), cells["marked"]

    def sentinels(self, reference: str) -> Floats:
        """Return the codes that a band names as its non-detections, and NaN elsewhere."""
        if not (codes := [code for named, code in self.rules.sentinels if self._is(reference, named)]):
            return np.full(len(self), np.nan)
        return np.where(np.isin(written := self.written(reference), codes), written, np.nan)

    def written(self, reference: str) -> Floats:
        """Return the numbers as the file has them, codes included."""
        return self.read(reference, _NO_CELL, _cells, columns.numbers_as_written, True)["value"]

    def blank(self, reference: str) -> Bools:
        """Return the galaxies with no value, for fallbacks, conditions and joins alike. A sentinel is a value."""
        blank = self.read(reference, True, columns.blanks)
        if self.kind(reference) in "fiu" or any(self._is(reference, named) for named, _ in self.rules.codes):
            blank = blank | np.isnan(self.numbers_and_limits(reference, True)[0])
        if self.is_among(reference, self.rules.ids):
            # Catalogues write −1 for no counterpart.
            blank = blank | (self.read(reference, "", columns.identifiers) == "-1")
        return blank & np.isnan(self.sentinels(reference))

    def identifiers(self, reference: str) -> NDArray[np.str_]:
        return np.where(self.blank(reference), "", self.read(reference, "", columns.identifiers))

    def matched(self, name: str) -> Bools:
        if name not in self.rows:
            self.problems.append(
                f"no catalogue joined so far is called '{name}'; {suggestion(name, self.rows)}"
            )
            return np.zeros(len(self), bool)
        return self.rows[name] >= 0

    def positions(self, preferred: Sequence[str] = ()) -> tuple[Floats, Floats]:
        """Take each galaxy's position from the first catalogue that has one."""
        return self.positions_and_origins(preferred)[:2]

    def positions_and_origins(self, preferred: Sequence[str]) -> tuple[Floats, Floats, dict[str, Bools]]:
        """Return `positions`, and the galaxies that each catalogue placed, if it placed any."""
        for name in preferred:
            self.matched(name)
        names = [name for name in dict.fromkeys([*preferred, *self.rows]) if name in self.rows]
        if not any(self.catalogues[name].position_columns for name in names):
            table = self.catalogues[names[0]].table
            self.problems.append(
                f"{columns.file_of(table)} has no position under a usual name; give its catalogue "
                f"`position: [RA, DEC]`, from {some_of(table.colnames, 80)}"
            )
        ra, dec = np.full((2, len(self)), np.nan)
        origins = {}
        for name in names:
            catalogue, unplaced = self.catalogues[name], np.isnan(ra + dec)
            if (unplaced.any() or name == names[0]) and catalogue.position_columns:
                own = [_gather(each, self.rows[name], np.nan) for each in self._angles(name)]
                ra, dec = np.where(unplaced, own, (ra, dec))
                if (placed := unplaced & ~np.isnan(ra + dec)).any():
                    origins[name] = placed
        return ra, dec, origins

    def angles(self, references: Sequence[str]) -> Sequence[Floats]:
        """Return RA and Dec in degrees, from two columns or expressions."""
        return [
            self.read(each, np.nan, columns.angle, axis)
            for each, axis in zip(references, ("RA", "Dec"), strict=True)
        ]

    def _angles(self, name: str) -> Sequence[Floats]:
        catalogue, whole = self.catalogues[name], self.whole(name)
        if catalogue.position:
            return whole.angles(catalogue.position)
        try:
            return catalogue.parse(_usual_positions, tuple(catalogue.position_columns))
        except InputError as error:
            self.problems.append(str(error))
            return list(np.full((2, len(whole)), np.nan))

    def listing(self) -> list[str]:
        """Return the first catalogue, and those that added galaxies to it."""
        names: list[str] = []
        seen = np.zeros(len(self), bool)
        for name, rows in self.rows.items():
            if not names or (~seen & (rows >= 0)).any():
                names.append(name)
                seen |= rows >= 0
        return names

    def locate(self, galaxy: int, prefer: str | None = None) -> str:
        """Return the file and line, in the preferred catalogue if the galaxy is there."""
        name = next(name for name in [*listed(prefer), *self.rows] if self.rows[name][galaxy] >= 0)
        table = self.catalogues[name].table
        return f"{columns.file_of(table)}, {columns.locate(table, int(self.rows[name][galaxy]))}"

    def refuse(self, wrong: Bools, mistake: str, fix: str, prefer: str | None = None) -> None:
        if len(found := np.flatnonzero(wrong)):
            located = (self.locate(galaxy, prefer).rpartition(", ") for galaxy in found[:_ROWS_NAMED])
            by_file = groupby(located, key=lambda place: place[0])
            places = "; ".join(", ".join([file, *(place[2] for place in group)]) for file, group in by_file)
            more = f" and {len(found) - _ROWS_NAMED:,} more" if len(found) > _ROWS_NAMED else ""
            self.problems.append(f"{mistake} ({places}{more}): {fix}")


def _usual_positions(table: Table, pairs: Sequence[tuple[Any, Any]]) -> tuple[Floats, Floats]:
    """Return the first of these pairs of columns, if the others say the same."""
    ra, dec = columns.positions(table, *pairs[0])
    for pair in pairs[1:]:
        with suppress(InputError):
            other_ra, other_dec = columns.positions(table, *pair)
            offsets = np.hypot((ra - other_ra) * np.cos(np.radians(dec)), dec - other_dec) * 3600
            if np.count_nonzero(offsets > _SAME_PLACE_ARCSEC) > np.count_nonzero(
                offsets <= _SAME_PLACE_ARCSEC
            ):
                break
    else:
        return ra, dec
    raise InputError(
        f"{columns.file_of(table)} has two positions that differ, {pairs[0]} and {pair}; "
        "name the one that is meant, as `position: [RA, DEC]`"
    )


def _gather(values: NDArray[Any], rows: Ints, blank: Any) -> NDArray[Any]:
    return np.append(values, blank)[rows]


def _unit_as_written(table: Table, column: str) -> Any:
    return table[columns.find_column(table, column)].unit


def _cells(table: Table, column: str, reader: Callable[..., Any], is_magnitude: bool) -> NDArray[Any]:
    if is_magnitude and columns.kind(table, column) not in "fiub":
        # Fainter than a magnitude is written with `>`.
        texts, table = columns.texts(table, column), shallow_copy(table)
        table[column] = np.strings.replace(texts, ">", "<")
    cells = np.full(len(table), _NO_CELL)
    cells["value"], cells["marked"] = reader(table, column)
    return cells
