"""Rows of several catalogues side by side, one galaxy to a row. An expression may stand wherever a column does."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from astropy import units as u
from numpy.typing import NDArray

from copulf.catalogs.columns import Catalogue, Column, column_key, number_or_none
from copulf.catalogs.declared_units import converted, read_unit
from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.cosmology import Cosmology
from copulf.core.errors import InputError, noted, raise_if_any, some_of, suggestion
from copulf.core.settings import Settings
from copulf.samples.inputs import listed
from copulf.samples.ledger import Test
from copulf.samples.recipe.arithmetic import LARGEST_EXACT_FLOAT, Curve, Operand
from copulf.samples.recipe.conditions import evaluate
from copulf.samples.validation import Check

if TYPE_CHECKING:
    from copulf.samples.recipe.joins import Join

Statement = tuple[str, str, Any]
"""This is a column as the recipe names it, an attribute of `Column`, and the value to set or add."""

_PLAIN_NAME = re.compile(r"(?![\d.]+$)[\w.]+(\[\d+\])?")
_PLACES = {"redshift", "velocity", "distance"}


@dataclass
class Names:
    """This is what a recipe's names mean, beside the catalogues' own columns."""

    origins: dict[str, Settings]
    statements: list[Statement]
    absent_words: dict[tuple[str, str], str | None]
    """Each (column, word) that a condition names has what the column holds instead, or None once it is found."""
    derived: dict[str, str]
    curves: dict[str, Curve] = field(default_factory=dict)
    """The expressions in `derived` call these by name."""
    footprints: dict[str, Any] = field(default_factory=dict)


class Place(NamedTuple):
    """These are the galaxies' redshifts, and their luminosity distances in Mpc, which are NaN where unknown."""

    z: Floats = np.empty(0)
    distance: Floats = np.empty(0)
    cosmology: Cosmology = Cosmology()
    is_as_catalogued: bool = False
    """This tells whether the distances are a column whose `kind` the recipe does not state."""
    is_trial: bool = False
    """Expressions then take these for the redshifts, to find what a value or limit would be elsewhere."""


class Source(NamedTuple):
    """A column, with each galaxy's row in it or −1. That of an expression has the result that it was made from."""

    column: Column
    rows: Ints
    computed: Operand | None = None

    def gathered(self, values: NDArray[Any], blank: Any = np.nan) -> NDArray[Any]:
        return np.append(values, blank)[self.rows]


@dataclass(frozen=True)
class Galaxies:
    catalogues: dict[str, Catalogue]
    rows: dict[str, Ints]
    """This is each galaxy's row in each catalogue, or −1."""
    names: Names
    joins: dict[str, "Join"] = field(default_factory=dict)
    place: Place = field(default_factory=Place)
    _computed: dict[str, Source] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(next(iter(self.rows.values())))

    def take(self, chosen: Bools | Ints) -> "Galaxies":
        rows, place = {name: own[chosen] for name, own in self.rows.items()}, self.place
        joins = {name: replace(join, places=join.places[chosen]) for name, join in self.joins.items()}
        if len(place.z):
            place = place._replace(z=place.z[chosen], distance=place.distance[chosen])
        return replace(self, rows=rows, joins=joins, place=place)

    def only(self, name: str, rows: Ints | None = None) -> "Galaxies":
        """Return these rows of one catalogue, or all of them."""
        rows = np.arange(len(self.catalogues[name])) if rows is None else rows
        return Galaxies(self.catalogues, {name: rows}, self.names)

    def at_redshifts(self, rows: Ints, most: int, z: Floats) -> "Galaxies":
        """Return a few of these galaxies, each of them at every one of the redshifts."""
        few, cosmology = rows[:: -(-len(rows) // most)], self.place.cosmology
        place = Place(
            trial := np.tile(z, len(few)), cosmology.luminosity_distance(trial), cosmology, False, True
        )
        return replace(self.take(few.repeat(len(z))), place=place)

    def with_statements(self) -> "Galaxies":
        """Tell the catalogues' columns what the recipe says of them. `units` and `blank` must name a column."""
        clashes = filter(self.names.derived.__contains__, self.column_names)
        problems = [f"columns.{name}: a catalogue has a column of that name; rename it" for name in clashes]
        for reference, key, value in self.names.statements:
            with noted(problems if key in ("unit", "blanks") else []):
                for name, column in () if self._expression(reference) else self._meanings(reference):
                    self.catalogues[name][column].state(key, value)
        raise_if_any(problems)
        return self

    @property
    def column_names(self) -> list[str]:
        return [name for own in self.rows for name in self.catalogues[own].table.colnames]

    def holders(self, column: str) -> list[str]:
        return [name for name in self.rows if column in self.catalogues[name]]

    def has(self, reference: str) -> bool:
        """Tell whether it names a column, in a catalogue or derived."""
        prefix, _, column = reference.partition(".")
        return bool(self.holders(reference) or prefix in self.holders(column) or self._derived(reference))

    def can_read(self, reference: str) -> bool:
        with suppress(InputError):
            return bool(self.holders(reference) or self[reference])
        return False

    def _derived(self, reference: str) -> str | None:
        """Return a derived column's expression. Letter case counts only where it tells two columns apart."""
        derived = self.names.derived
        if reference in derived or reference in self.column_names:
            return derived.get(reference)
        return {column_key(name): text for name, text in derived.items()}.get(column_key(reference))

    def _expression(self, reference: str) -> str | None:
        is_column = self.has(reference) or _PLAIN_NAME.fullmatch(reference)
        return self._derived(reference) or (None if is_column else reference)

    def _meanings(self, reference: str) -> list[tuple[str, str]]:
        """Return each catalogue and column that `CATALOGUE.COLUMN`, or a column's name alone, could refer to."""
        prefix, _, column = reference.partition(".")
        if column and prefix in self.rows:
            return [(prefix, column)]
        if (holders := self.holders(reference)) or len(self.rows) == 1:
            return [(name, reference) for name in holders or self.rows]
        known = [f"{name}.{own}" for name in self.rows for own in self.catalogues[name].table.colnames]
        raise InputError(f"no catalogue has a column '{reference}'; {suggestion(reference, known)}")

    def find(self, reference: str) -> tuple[str, str]:
        if len(meanings := self._meanings(reference)) > 1:
            choices = " or ".join(f"'{name}.{reference}'" for name, _ in meanings)
            raise InputError(f"several catalogues have a column '{reference}'; write {choices}")
        return meanings[0]

    def home(self, reference: str) -> str:
        """Return the catalogue that a column is in, which is "" for an expression."""
        return "" if self._expression(reference) else self.find(reference)[0]

    def __getitem__(self, reference: str) -> Source:
        if (expression := self._expression(reference)) is None:
            name, own = self.find(reference)
            return Source(self.catalogues[name][own], self.rows[name])
        if reference not in self._computed:
            result = evaluate(self, expression)
            cells = np.ma.array(np.full(len(self), result.values), mask=result.blank)
            (column := Column(cells, reference)).state("unit", result.unit_beside(None))
            for _, key, value in (each for each in self.names.statements if each[0] == reference):
                column.state(key, value)
            self._computed[reference] = Source(column, np.arange(len(self)), result)
        return self._computed[reference]

    def unit(self, reference: str, wanted: str | None = None) -> Any:
        """Return the unit as the file declares it, or None. That of an expression may depend on what is wanted."""
        column, _, computed = self[reference]
        if column.unit is None and computed and wanted is not None:
            return computed.unit_beside(read_unit(wanted) or u.one)
        return column.unit

    def numbers(self, amounts: Any, unit: str | None = None) -> Floats:
        """Return a setting that is a number, a column, or a list of columns to fall back on, in `unit` if given."""
        if (number := number_or_none(amounts)) is not None and not self.has(str(amounts)):
            return np.full(len(self), number)
        values = np.full(len(self), np.nan)
        for reference in map(str, listed(amounts)):
            source = self[reference]
            if self.place.is_trial and "redshift" in source.column.roles:
                return self.place.z
            own = source.gathered(source.column.numbers())
            if unit is not None:
                own = converted(own, self.unit(reference, unit), unit, str(source.column))
            values = np.where(np.isnan(values) & np.isfinite(own), own, values)
        return values

    def blank(self, reference: str) -> Bools:
        return self[reference].gathered(self[reference].column.blank, True)

    def ids(self, reference: str) -> NDArray[np.str_]:
        return np.where(self.blank(reference), "", self[reference].gathered(self[reference].column.ids, ""))

    def degrees(self, references: Sequence[Any]) -> Floats:
        """Return RA and Dec from two columns or expressions."""
        sources = zip(map(self.__getitem__, references), ("RA", "Dec"), strict=True)
        return np.array([source.gathered(source.column.degrees(axis)) for source, axis in sources])

    def operand(self, reference: str) -> Operand:
        """Return a column for arithmetic. Its codes stay among the values, for a comparison that asks for them."""
        column, _, computed = source = self[reference]
        if column.cells.dtype.kind == "b":
            return Operand(source.gathered(column.cells, False), self.blank(reference))
        if computed and (computed.factor or computed.span) and column.unit == computed.unit_beside(None):
            return computed
        real, written, span = self.numbers([reference]), source.gathered(column.written), None
        values, is_sentinel = np.where(np.isnan(real), written, real), np.isin(written, column.sentinels)
        blank = np.isnan(real) & ~is_sentinel
        if (np.abs(real) >= LARGEST_EXACT_FLOAT).any() and column.cells.dtype.kind != "f":
            digits = np.where(blank, "0", source.gathered(column.texts, ""))
            with suppress(ValueError, OverflowError):
                values = digits.astype(np.int64 if (real < 0).any() else np.uint64)
        elif np.isfinite(values[blank]).any():
            # The whole catalogue decides, so that a condition means the same in every bin.
            known = column.values[np.isfinite(column.values)]
            is_positive = {*_PLACES, "error", "flux"} & {*column.roles}
            span = (0 if is_positive else known.min(initial=np.inf), known.max(initial=-np.inf))
        own = Operand(values, blank, read_unit(column.unit), is_sentinel=is_sentinel, span=span)
        measured = None if _PLACES & {*column.roles} else computed.measured if computed else own
        return replace(own, measured=measured)

    def holds(self, conditions: str | list[str] | None, joined: Any = np.logical_and) -> Bools:
        """Return the galaxies that meet all the conditions, or with `np.logical_or` any."""
        met = np.full(len(self), joined.identity, bool)
        for condition in listed(conditions):
            met = joined(met, evaluate(self, condition, is_condition=True).values)
        return met

    def where_tests(self, step: str, conditions: str | list[str] | None) -> list[Test]:
        """Return the ledger's tests, in which rows that fail for want of a value are counted apart."""
        tests = []
        for condition in listed(conditions):
            result = evaluate(self, condition, is_condition=True)
            if (lacking := ~result.values & result.is_undecided).any():
                tests.append((f"{step}, no value", ~lacking, f"lacks a value for `{condition}`"))
            tests.append((step, result.values, f"fails `{condition}`"))
        return tests

    def matched(self, name: str) -> Bools:
        if name not in self.rows:
            raise InputError(f"no catalogue joined so far is called '{name}'; {suggestion(name, self.rows)}")
        return self.rows[name] >= 0

    def position_columns(self, name: str) -> list[Any]:
        """Return every pair of a catalogue's columns that could be its position, the likeliest first."""
        stated = self.names.origins[name].get("position")
        return [stated] if stated else self.catalogues[name].position_columns

    def positions(self, preferred: Sequence[str] = ()) -> tuple[Floats, NDArray[np.str_]]:
        """Return each galaxy's RA and Dec from the first catalogue that has them, and that catalogue's name."""
        for name in preferred:
            self.matched(name)
        if not (names := list(filter(self.position_columns, dict.fromkeys([*preferred, *self.rows])))):
            files, fix = (
                some_of(self.catalogues[name].file for name in self.rows),
                "give `position: [RA, DEC]`",
            )
            raise InputError(
                f"{files} has no position under a usual name; {fix} from {some_of(self.column_names, 80)}"
            )
        found, origins = np.full((2, len(self)), np.nan), np.full(len(self), "")
        for name in (name for name in names if (origins == "").any()):
            stated = self.names.origins[name].get("position")
            whole = self.only(name).degrees(stated) if stated else self.catalogues[name].positions
            # Several rows at exactly (0, 0) are rows with no position.
            whole = np.where((is_zero := (whole == 0).all(axis=0)) & (is_zero.sum() > 1), np.nan, whole)
            own = np.column_stack([whole, [np.nan] * 2])[:, self.rows[name]]
            placed = (origins == "") & ~np.isnan(own).any(axis=0)
            found, origins = np.where(placed, own, found), np.where(placed, name, origins)
        return found, origins

    def locate(self, galaxy: int, prefer: str = "") -> str:
        """Return the file and line, in the preferred catalogue if the galaxy is there."""
        name = next(name for name in filter(None, [prefer, *self.rows]) if self.rows[name][galaxy] >= 0)
        return f"{self.catalogues[name].file}, {self.catalogues[name].locate(int(self.rows[name][galaxy]))}"

    def refuse(self, wrong: Bools, mistake: str, fix: str) -> None:
        raise_if_any(self.mistakes([(wrong, mistake, fix)]))

    def mistakes(self, checks: Iterable[Check], columns: str | list[str] | None = None) -> Iterator[str]:
        """Tell each mistake that some galaxies show, with their lines in the catalogue of the first of `columns`."""
        for wrong, mistake, fix in checks:
            if len(found := np.flatnonzero(wrong)):
                home = self.home(listed(columns)[0]) if columns else ""
                located = (self.locate(galaxy, home).rpartition(", ") for galaxy in found[:5])
                by_file = groupby(located, key=lambda place: place[0])
                places = "; ".join(", ".join([file, *(own[2] for own in group)]) for file, group in by_file)
                more = f" and {len(found) - 5:,} more" if len(found) > 5 else ""
                yield f"{mistake} ({places}{more}): {fix}"
