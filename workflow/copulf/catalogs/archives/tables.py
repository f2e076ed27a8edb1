"""Joins the parts of a download, and stores them with every column under the archive's own name."""

import warnings
from pathlib import Path

import numpy as np
from astropy import units
from astropy.table import MaskedColumn, Table, vstack

from copulf.catalogs.archives.transport import ArchiveError, Connection
from copulf.catalogs.sources import row_count_problem


def check_row_count(connection: Connection, count: int) -> None:
    if count == 0:
        raise ArchiveError("the table has no rows; check `id` and any `where`")
    if problem := row_count_problem(count, connection.source):
        raise ArchiveError(
            f"the table {problem}. The reply is incomplete, or the catalogue has changed: "
            f"if the archive lists {count:,} rows, set sources.{connection.name}.rows"
        )


def joined(parts: list[Table]) -> Table:
    try:
        return vstack(parts, join_type="exact", metadata_conflicts="silent")
    except ValueError as error:
        raise ArchiveError(
            f"the parts of the download have different columns ({error}); delete its .replies folder and run again"
        ) from None


def write_table(table: Table, path: Path) -> None:
    stored = Table({name: _storable(table[name]) for name in table.colnames}, copy=False)
    # FITS frowns on names such as E(B-V), but keeps them.
    with warnings.catch_warnings(action="ignore"):
        stored.write(path, format="fits")


def _storable(column: MaskedColumn) -> MaskedColumn:
    values, missing, unit = np.asarray(column), np.ma.getmaskarray(column), column.unit
    if values.dtype.kind in "OUS":
        if values.dtype.kind != "S":
            values = np.array([str(value).encode("ascii", "replace") for value in values], "S")
        return MaskedColumn(np.where(missing, b"", values))
    if isinstance(unit, units.CompositeUnit) and unit.scale != 1:
        # FITS has no unit such as 0.1 arcmin.
        values, unit = values * unit.scale, units.CompositeUnit(1, unit.bases, unit.powers)
    if values.dtype.kind == "f":
        return MaskedColumn(values, mask=missing, unit=unit, copy=False)
    # astropy's own code for a missing integer, 999999, is also somebody's catalogue number.
    return MaskedColumn(values, mask=missing, unit=unit, dtype=np.int64, fill_value=np.iinfo(np.int64).min)
