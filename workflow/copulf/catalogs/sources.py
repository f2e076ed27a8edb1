"""From a source as it arrived to the columns that recipes use: one name and one unit each, with nulls masked."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from astropy import units
from astropy.table import MaskedColumn, Table

from copulf.catalogs.columns import Catalogue, Column
from copulf.catalogs.declared_units import converted, read_unit
from copulf.catalogs.readers import read_catalogue
from copulf.core.errors import InputError, noted, raise_if_any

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


def read_published_function(name: str, settings: dict[str, Any], path: Path) -> Catalogue:
    """Read a source of published points, with each declared unit converted to solar units, Mpc⁻³ and dex⁻¹."""
    points = Catalogue(read_source(name, settings, path))
    for key in [key for key in points.names if key.startswith(("luminosity", "log_l", "phi", "log_phi"))]:
        if (unit := read_unit((column := points[key]).unit)) in (None, units.dex):
            continue
        # A logarithm's column often carries the unit of what it is the logarithm of.
        linear = unit.physical_unit if isinstance(unit, units.DexUnit) else unit
        kinds = _PUBLISHED_DENSITIES if "phi" in key else _PUBLISHED_VALUES
        if not (size := next((abs(linear.to(own)) for own in kinds if linear.is_equivalent(own)), None)):
            raise InputError(
                f"{column} is declared in the unit '{column.unit}', which is neither a luminosity, a mass, nor a "
                "density per Mpc³ and dex or magnitude; convert it"
            )
        column.values = column.values + np.log10(size) if key.startswith("log") else column.values * size
    return points


def read_footprint(source: str | Path | Table) -> "MOC":
    """Read a coverage map from FITS, or from the `UNIQ` column of its table: 4 ** (order + 1) plus a cell's number."""
    from mocpy import MOC

    if isinstance(source, Table):
        uniq, firsts = np.asarray(source["UNIQ"], dtype=np.int64), 4 ** np.arange(1, 31)
        order = np.searchsorted(firsts, uniq, side="right") - 1
        return MOC.from_healpix_cells((uniq - firsts[order]).astype("u8"), order.astype("u1"), order.max())
    try:
        footprint = MOC.load(Path(source), format="fits")
    except OSError as error:
        raise InputError(f"{source} is not a coverage map (a MOC in FITS): {error}") from None
    if footprint.empty():
        raise InputError(f"The coverage map {source} is empty.")
    return footprint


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
    arrived, mapped = Catalogue(table), {}
    problems: list[str] = []
    for key, definition in settings["columns"].items():
        with noted(problems, f"sources.{name}.columns.{key}: "):
            if "names" in definition:
                mapped[key] = _mapped(_first_of(definition["names"], arrived), definition)
            elif axis := {"ra": "RA", "dec": "Dec"}.get(key):
                degrees = arrived.degrees(definition["sexagesimal"], axis)
                mapped[key] = MaskedColumn(degrees, mask=np.isnan(degrees), unit="deg")
            else:
                raise InputError("`sexagesimal` is for `ra` and `dec`")
    if problems:
        problems.append(f"the columns that arrived are: {', '.join(table.colnames)}")
    raise_if_any(problems, f"Source '{name}' does not match its settings, which you can mend in your config")
    return Table(mapped, meta={"file": table.meta.get("file", f"Source '{name}'")}, copy=False)


def _first_of(names: Sequence[str], arrived: Catalogue) -> Column:
    """Return the first name that arrived, or else the first that did but for case and underscores."""
    known = arrived.table.colnames
    for name in names:
        if name in known or (name.endswith("]") and name in arrived):
            return arrived[name]
    for name in names:
        alike = [own for own in known if own.replace("_", "").lower() == name.replace("_", "").lower()]
        if len(alike) > 1:
            raise InputError(f"'{name}' could be any of {', '.join(alike)}; give the exact name")
        if alike:
            return arrived[alike[0]]
    raise InputError(f"no column is called {' or '.join(map(repr, names))}")


def _mapped(column: Column, definition: dict[str, Any]) -> MaskedColumn:
    nulls, unit = definition.get("nulls", []), definition.get("unit")
    if definition.get("text"):
        distinct, index = np.unique(column.texts, return_inverse=True)
        text = np.array([" ".join(value.split()) for value in distinct], dtype=str)[index]
        return MaskedColumn(text, mask=np.isin(text, ["", *map(str, nulls)]))
    column.blanks = [null for null in nulls if isinstance(null, str)]
    column.refuse(column.limits(), "is an upper limit, and no plain number")
    if isinstance(read_unit(unit), units.UnrecognizedUnit):
        raise InputError(f"'{unit}' is not a unit")
    # The usual codes stay, so that a recipe's own rules see them. With no declared unit it is in the configured one.
    values, codes = column.written, [null for null in nulls if not isinstance(null, str)]
    if unit is not None:
        fix = "if that is wrong, set `unit: null` here and state the true one under the sample's `units`"
        values = converted(values, column.unit, unit, str(column), fix)
    missing = ~np.isfinite(values) | np.isin(column.written, codes)
    missing |= (values <= definition.get("above", -np.inf)) | (values >= definition.get("below", np.inf))
    if (kind := column.cells.dtype.kind) in "iu" and values is column.written:
        values = column.cells.astype(f"{kind}8")  # Floats cannot hold every catalogue number.
    return MaskedColumn(values, mask=missing, unit=column.unit if unit is None else unit)
