"""The tables, footprints and curves that a recipe and its variants draw on, each read once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import MaskedColumn, Table

from copulf.catalogs import columns
from copulf.catalogs.declared_units import read_unit
from copulf.catalogs.readers import as_table, read_catalogue
from copulf.catalogs.sources import footprint_of, map_columns, read_footprint, read_source
from copulf.core.errors import InputError, raise_if_any, suggestion
from copulf.core.files import sha256
from copulf.core.settings import Settings, merge
from copulf.samples.inputs import bands_of, catalogues_of, listed
from copulf.samples.recipe.arithmetic import Curve, Operand

_USUAL_POSITIONS = (
    ("ra", "dec"),
    ("RAJ2000", "DEJ2000"),
    ("_RAJ2000", "_DEJ2000"),
    ("RAdeg", "DEdeg"),
    ("RA_ICRS", "DE_ICRS"),
    ("ALPHA_J2000", "DELTA_J2000"),
    (("RAh", "RAm", "RAs"), ("DE-", "DEd", "DEm", "DEs")),
)


@dataclass
class Catalogue:
    table: Table
    position: Sequence[str] | None = None
    _parsed: dict[Any, Any] = field(default_factory=dict)

    def parse(self, reader: Callable[..., Any], *arguments: Any) -> Any:
        """Read once for the whole table, so that messages can name the file's lines."""
        if (key := (reader, *arguments)) not in self._parsed:
            self._parsed[key] = reader(self.table, *arguments)
        return self._parsed[key]

    def with_unit(self, column: str, unit: str) -> "Catalogue":
        table = shallow_copy(self.table)
        table[columns.find_column(table, column)].unit = read_unit(unit)
        return Catalogue(table, self.position)

    def with_blanks(self, column: str, codes: Sequence[str | float]) -> "Catalogue":
        """Mask the cells that hold these codes. Asterisks are an overflow, which must not pass for a non-detection."""
        table, name = shallow_copy(self.table), columns.find_column(self.table, column)
        cells = columns.texts(table, name)
        masked = np.isin(cells, [code.strip() for code in codes if isinstance(code, str)])
        if numbers := [code for code in codes if not isinstance(code, str)]:
            masked |= np.isin(columns.numbers_as_written(table, name)[0], numbers)
        if (overflows := masked & np.strings.startswith(cells, "**")).any():
            table[name] = MaskedColumn(np.where(overflows, "inf", cells), unit=table[name].unit)
        table[name] = MaskedColumn(table[name], mask=masked & ~overflows)
        return Catalogue(table, self.position)

    @property
    def position_columns(self) -> list[Any]:
        """Return every pair of columns that could be meant, the likeliest first."""
        usual = [pair for pair in _USUAL_POSITIONS if columns.has_column(self.table, np.ravel(pair[0])[0])]
        return [self.position] if self.position else usual


class CatalogueCache:
    """`sources` maps a name to a path, a Table or a DataFrame; `definitions` is the table of sources."""

    def __init__(self, sources: Mapping[str, Any] | None, definitions: Mapping[str, Settings] | None):
        if not all(isinstance(each, Mapping | None) for each in (sources, definitions)):
            raise InputError("`sources` and `definitions` are dictionaries, as in {'mine': table}")
        self._sources, self._definitions = sources or {}, definitions or {}
        self._read: dict[Any, Any] = {}
        self.checksums: dict[str, str] = {}

    def open(self, recipe: Settings, where: str) -> tuple[dict[str, Catalogue], dict[str, Any]]:
        """Return the recipe's catalogues and footprints by name. Every unreadable one is reported at once."""
        ids, problems = _id_columns(recipe), []
        catalogues, footprints = {}, {}
        for name, origin in catalogues_of(recipe).items():
            try:
                catalogues[name] = Catalogue(self._load(origin, ids), origin.get("position"))
            except InputError as error:
                problems.append(str(error))
        for name, origin in recipe.get("footprints", {}).items():
            try:
                footprints[name] = self._load(origin, None)
            except InputError as error:
                problems.append(str(error))
        raise_if_any(list(dict.fromkeys(problems)), where)
        return catalogues, footprints

    def curve(self, origin: Settings, names: Sequence[str], wanted: Sequence[str] | None = None) -> Curve:
        """Return two columns as a curve, in the `wanted` units or their own. Points that share an x are averaged."""
        table = self._load(origin, ())
        if wanted:
            x, y = (columns.numbers_in(table, *each) for each in zip(names, wanted, strict=True))
        else:
            x, y = (columns.numbers(table, name) for name in names)
        known = np.isfinite(x + y)
        x, point, repeats = np.unique(x[known], return_inverse=True, return_counts=True)
        if len(x) < 2:
            raise InputError(f"{columns.file_of(table)} has under two points in {' and '.join(names)}")
        x_unit, y_unit = wanted or [columns.column_of(table, name).unit for name in names]
        y = np.bincount(point, y[known]) / repeats
        return Curve(Operand(x, unit=read_unit(x_unit)), Operand(y, unit=read_unit(y_unit)))

    def with_area_curve(self, recipe: Settings) -> Settings:
        """Restate an `area_curve` as its widest area, and the share of that in which each value would be found."""
        for name, band in bands_of(recipe).items():
            if origin := band.get("area_curve"):
                curve = self.curve(origin, origin["columns"], (band["unit"], "deg2"))
                values, areas = curve.x.values, curve.y.values
                if areas.min() < 0 or not areas.any():
                    raise InputError(
                        f"bands.{name}: the second column of `area_curve` must hold areas in deg²"
                    )
                points = np.column_stack([values, areas / areas.max()]).tolist()
                return merge(
                    recipe, {"area_deg2": float(areas.max()), "bands": {name: {"completeness": points}}}
                )
        return recipe

    def _load(self, origin: Settings, ids: tuple[str, ...] | None) -> Any:
        """Return a table whose `ids` columns stay text, or with no `ids` a footprint."""
        key = (origin.get("source"), origin.get("file"), origin.get("format"), origin.get("hdu"), ids)
        if key in self._read:
            return self._read[key]
        name = origin.get("source")
        if name and name not in self._sources:
            raise InputError(f"the source '{name}' was not supplied; {suggestion(name, self._sources)}")
        held = self._sources[name] if name else origin["file"]
        is_path = isinstance(held, str | Path)
        if ids is None:
            self._read[key] = read_footprint(Path(held)) if is_path else footprint_of(held)
        elif name:
            self._read[key] = self._source_table(name, held, ids, origin)
        else:
            self._read[key] = read_catalogue(held, origin.get("format"), ids, origin.get("hdu"))
        if is_path:
            self.checksums[name or str(held)] = sha256(Path(held))
        return self._read[key]

    def _source_table(self, name: str, held: Any, ids: tuple[str, ...], origin: Settings) -> Table:
        reading = {key: origin[key] for key in ("format", "hdu") if key in origin}
        definition = self._definitions.get(name, {}) | reading
        if isinstance(held, str | Path):
            table = read_source(name, definition, Path(held), ids)
        elif reading:
            raise InputError(f"the source '{name}' is a table already, so `format` and `hdu` have no effect")
        else:
            table = map_columns(name, definition, as_table(held, ids))
        return table if "file" in table.meta else Table(table, copy=False, meta={"file": f"source '{name}'"})


def _id_columns(recipe: Settings) -> tuple[str, ...]:
    joins = [catalogue.get("join", {}) for catalogue in catalogues_of(recipe).values()]
    references = [*listed(recipe.get("id", "id")), *(key for join in joins for key in listed(join.get("id")))]
    references += ["field"] * ("table" in recipe)
    return tuple(
        name for reference in references for name in (reference, reference.partition(".")[2]) if name
    )


def shallow_copy(table: Table) -> Table:
    copy = table.copy(copy_data=False)
    copy.line_numbers = getattr(table, "line_numbers", None)
    return copy
