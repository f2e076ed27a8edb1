"""From a source as it arrived to the columns that recipes use: one name and one unit each, with nulls masked."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from astropy import units
from astropy.table import Column, MaskedColumn, Table

from copulf.catalogs.columns import column_of, has_column, numbers, numbers_as_written, positions, texts
from copulf.catalogs.declared_units import converted, read_unit
from copulf.catalogs.readers import read_catalogue
from copulf.core.arrays import Floats
from copulf.core.errors import InputError, raise_if_any

if TYPE_CHECKING:
    from mocpy import MOC

# Astropy knows that a dex is 2.5 magnitudes.
_PUBLISHED_VALUES, _PUBLISHED_DENSITIES = (units.Lsun, units.Msun), (units.Mpc**-3 / units.dex, units.Mpc**-3)


def read_source(name: str, settings: dict[str, Any], path: Path, ids: Sequence[str] = ()) -> Table:
    columns = settings.get("columns", {}).values()
    text = [own for column in columns if column.get("text") for own in column.get("names", [])]
    table = read_catalogue(path, settings.get("format"), text if columns else ids, settings.get("hdu"))
    if problem := row_count_problem(len(table), settings):
        raise InputError(f"Source '{name}' ({path}) {problem}; if that is right, change sources.{name}.rows.")
    return map_columns(name, settings, table)


def read_published_function(name: str, settings: dict[str, Any], path: Path) -> Table:
    """Read a source of published points, with each declared unit converted to solar units, Mpc⁻³ and dex⁻¹."""
    table = Table(read_source(name, settings, path), copy=False)
    for column in [
        own for own in table.colnames if own.lower().startswith(("luminosity", "log_l", "phi", "log_phi"))
    ]:
        if (unit := read_unit(table[column].unit)) in (None, units.dex):
            continue
        # A logarithm's column often carries the unit of what it is the logarithm of.
        linear = unit.physical_unit if isinstance(unit, units.DexUnit) else unit
        kinds = _PUBLISHED_DENSITIES if "phi" in column.lower() else _PUBLISHED_VALUES
        size = next((abs(linear.to(own)) for own in kinds if linear.is_equivalent(own)), None)
        if size is None:
            raise InputError(
                f"{table.meta['file']}: the column '{column}' is declared in the unit '{table[column].unit}', which "
                "is neither a luminosity, a mass, nor a density per Mpc³ and dex or magnitude; convert it"
            )
        values = numbers(table, column)
        table[column] = values + np.log10(size) if column.lower().startswith("log") else values * size
    return table


def read_footprint(path: Path) -> "MOC":
    from mocpy import MOC

    try:
        footprint = MOC.load(path, format="fits")
    except OSError as error:
        raise InputError(f"{path} is not a coverage map (a MOC in FITS): {error}") from None
    if footprint.empty():
        raise InputError(f"The coverage map {path} is empty.")
    return footprint


def footprint_of(table: Table) -> "MOC":
    """Read the `UNIQ` column in which FITS holds a coverage map: 4 ** (order + 1) plus the cell's number."""
    from mocpy import MOC

    uniq = np.asarray(table["UNIQ"], dtype=np.int64)
    firsts = 4 ** np.arange(1, 31)
    order = np.searchsorted(firsts, uniq, side="right") - 1
    return MOC.from_healpix_cells(
        (uniq - firsts[order]).astype(np.uint64), order.astype(np.uint8), order.max()
    )


def row_count_problem(count: int, settings: dict[str, Any]) -> str | None:
    expected = settings.get("rows", count)
    least, most = expected if isinstance(expected, list) else (expected, expected)
    if least <= count <= most:
        return None
    return f"has {count:,} rows, not {least:,}" + (f" to {most:,}" if most != least else "")


def map_columns(name: str, settings: dict[str, Any], table: Table) -> Table:
    """Return the source's `columns`, from a table in the archive's own names. Every mismatch is reported at once."""
    if "columns" not in settings:
        return table
    definitions = settings["columns"]
    mapped, problems = {}, []
    for key, definition in definitions.items():
        try:
            mapped[key] = (
                _column(table, definition) if "names" in definition else _angle(table, definitions, key)
            )
        except InputError as error:
            problems.append(f"sources.{name}.columns.{key}: {error}")
    if problems:
        problems.append(f"the columns that arrived are: {', '.join(table.colnames)}")
    raise_if_any(problems, f"Source '{name}' does not match its settings, which you can mend in your config")
    return Table(mapped, meta={"file": table.meta.get("file", f"Source '{name}'")}, copy=False)


def _column(table: Table, definition: dict[str, Any]) -> MaskedColumn:
    name = _find(table, definition["names"])
    column, nulls = column_of(table, name), definition.get("nulls", [])
    if definition.get("text"):
        distinct, index = np.unique(texts(table, name), return_inverse=True)
        text = np.array([" ".join(value.split()) for value in distinct], dtype=str)[index]
        return MaskedColumn(text, mask=np.isin(text, ["", *map(str, nulls)]))

    written, is_limit = numbers_as_written(table, name)
    if is_limit.any():
        raise InputError(f"'{name}' holds upper limits written with <, not plain numbers")
    missing = ~np.isfinite(written) | np.isin(written, nulls)
    values = _in_unit(written, column, definition["unit"]) if "unit" in definition else written
    missing |= (values <= definition.get("above", -np.inf)) | (values >= definition.get("below", np.inf))
    values[missing] = np.nan
    if column.dtype.kind in "iu" and values is written:
        # Floats cannot hold every catalogue number.
        values = np.asarray(column, dtype=np.uint64 if column.dtype.kind == "u" else np.int64)
    return MaskedColumn(values, mask=missing, unit=definition.get("unit", column.unit))


def _angle(table: Table, definitions: dict[str, Any], key: str) -> MaskedColumn:
    parts = {axis: definitions.get(axis, {}).get("sexagesimal") for axis in ("ra", "dec")}
    if key not in parts or not all(parts.values()):
        raise InputError("`sexagesimal` is for `ra` and `dec`, and both must have it")
    degrees = dict(zip(parts, positions(table, **parts), strict=True))[key]
    return MaskedColumn(degrees, mask=np.isnan(degrees), unit="deg")


def _find(table: Table, names: Sequence[str]) -> str:
    """Return the first name that arrived, or else the first that did but for case and underscores."""
    for name in names:
        if name in table.colnames or (name.endswith("]") and has_column(table, name)):
            return name
    for name in names:
        alike = [arrived for arrived in table.colnames if _bare(arrived) == _bare(name)]
        if len(alike) > 1:
            raise InputError(f"'{name}' could be any of {', '.join(alike)}; give the exact name")
        if alike:
            return alike[0]
    raise InputError(f"no column is called {' or '.join(map(repr, names))}")


def _bare(name: str) -> str:
    return name.replace("_", "").lower()


def _in_unit(values: Floats, column: Column, unit: str) -> Floats:
    """A column that states no unit is taken to be in the configured one."""
    if isinstance(read_unit(unit), units.UnrecognizedUnit):
        raise InputError(f"'{unit}' is not a unit")
    try:
        return converted(values, column.unit, unit, column.name)
    except InputError:
        raise InputError(
            f"'{column.name}' arrived in {column.unit}, which cannot be converted to {unit}; if that label is "
            "wrong, set `unit: null` here and state the true one under the sample's `units`"
        ) from None
