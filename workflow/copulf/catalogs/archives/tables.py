"""Stores the parts of a download as one table, with every column under the archive's own name."""

import warnings
from pathlib import Path

import numpy as np
from astropy import units
from astropy.table import Column, MaskedColumn, Table

from copulf.catalogs.archives.transport import ArchiveError, Connection
from copulf.catalogs.sources import row_count_problem

# astropy's own code for a missing integer, 999999, is also somebody's catalogue number.
_MISSING_INTEGER = np.iinfo(np.int64).min


def check_row_count(connection: Connection, count: int) -> None:
    if count == 0:
        raise ArchiveError("the table has no rows; check `id` and any `where`")
    if problem := row_count_problem(count, connection.source):
        raise ArchiveError(
            f"the table {problem}. The reply is incomplete, or the catalogue has changed: "
            f"if the archive lists {count:,} rows, set sources.{connection.name}.rows"
        )


def write_parts(parts: list[Table], path: Path) -> None:
    """Write one FITS table. Columns are joined one by one, since stacking the parts takes six times their memory."""
    parts = [part for part in parts if len(part)]
    if len({tuple((own.name, own.dtype.kind, own.unit) for own in part.itercols()) for part in parts}) > 1:
        raise ArchiveError(
            "the parts of the download differ in their columns; delete its .replies folder and run again"
        )
    whole = Table()
    for name in parts[0].colnames:
        pieces = [part.columns.pop(name) for part in parts]
        whole.add_column(_storable(np.ma.concatenate(pieces), pieces[0].unit), name=name, copy=False)
    # FITS frowns on names such as E(B-V), but keeps them.
    with warnings.catch_warnings(action="ignore"):
        whole.write(path, format="fits", overwrite=True)


def _storable(column: np.ma.MaskedArray, unit: units.UnitBase | None) -> Column:
    """Return ASCII text, floats or 64-bit integers, which FITS can hold with their blanks."""
    values, missing = np.asarray(column), np.ma.getmaskarray(column)
    if values.dtype.kind in "OU":
        values = np.array([str(value).encode("ascii", "replace") for value in values], "S")
    if values.dtype.kind == "S":
        return Column(np.where(missing, b"", values), copy=False)
    if isinstance(unit, units.CompositeUnit) and unit.scale != 1:
        # FITS has no unit such as 0.1 arcmin.
        values, unit = values * unit.scale, units.CompositeUnit(1, unit.bases, unit.powers)
    if values.dtype.kind == "f":
        return Column(np.where(missing, np.nan, values), unit=unit, copy=False)
    return MaskedColumn(values, mask=missing, unit=unit, dtype=np.int64, fill_value=_MISSING_INTEGER)
