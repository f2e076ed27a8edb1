"""Stores the parts of a download as one table, with every column under the archive's own name."""

import warnings
from pathlib import Path

import numpy as np
from astropy import units
from astropy.io import fits
from astropy.table import Column, MaskedColumn, Table

from copulf.catalogs.archives.transport import ArchiveError, Connection
from copulf.catalogs.sources import row_count_problem

# astropy's own code for a missing integer, 999999, is also somebody's catalogue number.
_MISSING_INTEGER = np.iinfo(np.int64).min
_FITS_BLOCK = 2880


def check_row_count(connection: Connection, count: int) -> None:
    if count == 0:
        raise ArchiveError("the table has no rows; check `id` and any `where`")
    if problem := row_count_problem(count, connection.source):
        raise ArchiveError(
            f"the table {problem}. The reply is incomplete, or the catalogue has changed: "
            f"if the archive lists {count:,} rows, set sources.{connection.name}.rows"
        )


def write_parts(parts: list[Table], path: Path) -> None:
    """Write one FITS table a part at a time, since stacking the parts takes six times their memory."""
    parts = [part for part in parts if len(part)]
    for part in parts:
        for name in part.colnames:
            part.replace_column(name, _storable(part[name]), copy=False)
    layouts = [
        [(column.name, column.dtype.kind, column.unit) for column in part.itercols()] for part in parts
    ]
    if any(layout != layouts[0] for layout in layouts):
        raise ArchiveError(
            "the parts of the download differ in their columns; delete its .replies folder and run again"
        )

    template = Table()
    for name, kind, unit in layouts[0]:
        dtype, shape = np.result_type(*(part[name].dtype for part in parts)), (1, *parts[0][name].shape[1:])
        null = _MISSING_INTEGER if kind == "i" else None
        template[name] = MaskedColumn(np.zeros(shape, dtype), unit=unit, fill_value=null)
    # FITS frowns on names such as E(B-V), but keeps them.
    with warnings.catch_warnings(action="ignore"):
        header = fits.table_to_hdu(template).header
    header["NAXIS2"] = sum(map(len, parts))
    with path.open("wb") as file:
        file.write((fits.PrimaryHDU().header.tostring() + header.tostring()).encode())
        for part in parts:
            part.as_array().astype(template.dtype.newbyteorder(">")).tofile(file)
        file.write(bytes(-file.tell() % _FITS_BLOCK))


def _storable(column: Column) -> Column:
    """Return bytes, floats or 64-bit integers, holding FITS's code for a missing value."""
    values, missing, unit = np.asarray(column), np.ma.getmaskarray(column), column.unit
    if values.dtype.kind in "OU":
        values = np.array([str(value).encode("ascii", "replace") for value in values], "S")
    if values.dtype.kind == "S":
        return Column(np.where(missing, b"", values), copy=False)
    if isinstance(unit, units.CompositeUnit) and unit.scale != 1:
        # FITS has no unit such as 0.1 arcmin.
        values, unit = values * unit.scale, units.CompositeUnit(1, unit.bases, unit.powers)
    if values.dtype.kind == "f":
        return Column(np.where(missing, np.nan, values), unit=unit, copy=False)
    return Column(np.where(missing, _MISSING_INTEGER, values.astype(np.int64)), unit=unit, copy=False)
