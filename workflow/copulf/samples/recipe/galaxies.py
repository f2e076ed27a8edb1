"""Rows of several catalogues side by side, one galaxy to a row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
from astropy.table import Table
from numpy.typing import NDArray

from copulf.arrays import Bools, Floats, Ints
from copulf.catalogs import columns
from copulf.errors import InputError, some_of, suggestion
from copulf.samples.inputs import listed

_USUAL_POSITIONS = (
    ("ra", "dec"),
    ("RAJ2000", "DEJ2000"),
    ("_RAJ2000", "_DEJ2000"),
    ("RAdeg", "DEdeg"),
    ("RA_ICRS", "DE_ICRS"),
    ("ALPHA_J2000", "DELTA_J2000"),
    (("RAh", "RAm", "RAs"), ("DE-", "DEd", "DEm", "DEs")),
)
_ROWS_NAMED = 5


@dataclass
class Catalogue:
    table: Table
    position: Sequence[str] | None = None
    _parsed: dict[Any, Any] = field(default_factory=dict)

    def parse(self, reader: Callable[..., Any], *arguments: Any) -> Any:
        """Once for the whole table, whose messages can then name the file's lines."""
        if (key := (reader, *arguments)) not in self._parsed:
            self._parsed[key] = reader(self.table, *arguments)
        return self._parsed[key]

    @property
    def position_columns(self) -> Sequence[Any] | None:
        usual = (pair for pair in _USUAL_POSITIONS if columns.has_column(self.table, np.ravel(pair[0])[0]))
        return self.position or next(usual, None)


@dataclass(frozen=True)
class Galaxies:
    """What cannot be read comes back blank and goes into `problems`, so that one pass finds every mistake."""

    catalogues: dict[str, Catalogue]
    rows: dict[str, Ints]
    """Each galaxy's row in each catalogue, or −1."""
    footprints: dict[str, Any]
    problems: list[str]
    outmatched: dict[str, Bools] = field(default_factory=dict)
    """For each one-to-one match, the galaxies whose nearest row in that catalogue is nearer to another."""

    def __len__(self) -> int:
        return len(next(iter(self.rows.values())))

    def take(self, chosen: Bools | Ints) -> "Galaxies":
        return replace(
            self,
            rows={name: rows[chosen] for name, rows in self.rows.items()},
            outmatched={name: lost[chosen] for name, lost in self.outmatched.items()},
        )

    def holders(self, column: str) -> list[str]:
        return [name for name in self.rows if columns.has_column(self.catalogues[name].table, column)]

    def find(self, reference: str) -> tuple[str, str]:
        """The catalogue and column that `CATALOGUE.COLUMN`, or a column's name alone, refers to."""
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

    def read(self, reference: str, blank: Any, reader: Callable[..., Any], *arguments: Any) -> NDArray[Any]:
        try:
            name, column = self.find(reference)
            return self._gather(name, self.catalogues[name].parse(reader, column, *arguments), blank)
        except InputError as error:
            self.problems.append(str(error))
            return np.full(len(self), blank)

    def _gather(self, name: str, values: NDArray[Any], blank: Any) -> NDArray[Any]:
        return np.append(values, blank)[self.rows[name]]

    def numbers(self, references: str | list[str], unit: str | None = None) -> Floats:
        """From the first column that has a value."""
        reader = (columns.numbers,) if unit is None else (columns.numbers_in, unit)
        values = np.full(len(self), np.nan)
        for reference in listed(references):
            values = np.where(np.isnan(values), self.read(reference, np.nan, *reader), values)
        return values

    def declared_unit(self, reference: str) -> Any:
        """The astropy unit that the file states, or None."""
        try:
            name, column = self.find(reference)
            table = self.catalogues[name].table
            return table[columns.find_column(table, column)].unit
        except InputError:
            return None

    def matched(self, name: str) -> Bools:
        if name not in self.rows:
            self.problems.append(
                f"no catalogue joined so far is called '{name}'; {suggestion(name, self.rows)}"
            )
            return np.zeros(len(self), bool)
        return self.rows[name] >= 0

    def positions(self, preferred: Sequence[str] = ()) -> tuple[Floats, Floats]:
        """Each galaxy's, from the first catalogue that has one."""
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
        for name in names:
            catalogue, unplaced = self.catalogues[name], np.isnan(ra + dec)
            if (unplaced.any() or name == names[0]) and catalogue.position_columns:
                try:
                    angles = catalogue.parse(columns.positions, *catalogue.position_columns)
                except InputError as error:
                    self.problems.append(str(error))
                    continue
                ra, dec = np.where(unplaced, [self._gather(name, each, np.nan) for each in angles], (ra, dec))
        return ra, dec

    def listing(self) -> list[str]:
        """The first catalogue, and those that added galaxies to it."""
        names: list[str] = []
        seen = np.zeros(len(self), bool)
        for name, rows in self.rows.items():
            if not names or (~seen & (rows >= 0)).any():
                names.append(name)
                seen |= rows >= 0
        return names

    def locate(self, galaxy: int, prefer: str | None = None) -> str:
        """The file and line, in the preferred catalogue if the galaxy is there."""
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
