"""The formats that store typed columns: FITS, VOTable, HDF5 and Parquet."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from astropy.io import fits
from astropy.table import Column, MaskedColumn, Table
from astropy.table.meta import get_header_from_yaml

from copulf.core.errors import InputError, some_of
from copulf.core.files import check_size

Hdu = int | str | None


def chosen_table(names: Mapping[int, str], hdu: Hdu, path: Path) -> int:
    """Return the number of the table that `hdu` means, among a file's tables by number and name."""
    if not names:
        raise InputError(f"{path} holds no table")
    wanted = str(hdu).strip("/").casefold()
    matches = [at for at, name in names.items() if hdu is None or wanted in (str(at), name.casefold())]
    if len(matches) == 1:
        return matches[0]
    choices = some_of((f"{at} ({name})" if name else at for at, name in names.items()), 40)
    problem = f"holds {len(matches)} tables that could be meant" if matches else f"has no table '{hdu}'"
    raise InputError(f"{path} {problem}; set `hdu` to the number or name of one of these: {choices}")


def read_fits(file: BinaryIO, path: Path, hdu: Hdu) -> Table:
    with fits.open(file, memmap=False, character_as_bytes=True) as units:
        kinds = fits.BinTableHDU | fits.TableHDU
        names = {at: unit.name for at, unit in enumerate(units) if isinstance(unit, kinds)}
        unit = units[chosen_table(names, hdu, path)]
        check_size(unit.header["NAXIS2"], path)
        blanks = _blanks_that_astropy_misses(unit)
        table = Table.read(unit)
    for name, blank in blanks.items():
        if name in table.colnames and blank.any():
            table[name] = MaskedColumn(table[name], mask=blank.reshape(table[name].shape), copy=False)
    return table


def _blanks_that_astropy_misses(unit: fits.BinTableHDU | fits.TableHDU) -> dict[str, Any]:
    """It reads them as 0 in an ASCII table and as false in a logical column, and scales them if integers."""
    stored, blanks = unit.data.view(np.ndarray), {}
    for column in unit.columns:
        cells = stored[column.name]
        if isinstance(unit, fits.TableHDU):
            blanks[column.name] = np.isin(
                np.strings.strip(cells), [b"", (column.null or "").strip().encode()]
            )
            unit.data.field(column.name)  # Converts the text now, since Table.read fails on its TNULL.
            column.null = None
        elif column.format.format == "L":
            blanks[column.name] = cells == 0
        elif column.null is not None and (column.bscale or column.bzero):
            values = unit.data[column.name]
            # Astropy itself writes an unsigned column's TNULL with the offset applied.
            if not (values.dtype.kind == "u" and (values == column.null).any()):
                blanks[column.name] = cells == column.null
    return blanks


def read_votable(file: BinaryIO, path: Path, hdu: Hdu) -> Table:
    from astropy.io import votable

    tables = dict(enumerate(votable.parse(file, verify="ignore").iter_tables(), 1))
    names = {at: table.name or "" for at, table in tables.items()}
    table = tables[chosen_table(names, hdu, path)].to_table(use_names_over_ids=True)
    for column in table.itercols():
        # The VOTable parser makes up a unit for any word that it does not know, even `Msun`.
        column.unit = column.unit and str(column.unit)
    return table


def read_hdf5(file: BinaryIO, path: Path, hdu: Hdu) -> Table:
    """A table is a dataset of records, or a group with a dataset for each column."""
    import h5py

    def is_column(item: Any) -> bool:
        is_array = isinstance(item, h5py.Dataset) and item.ndim > 0 and not item.dtype.names
        return is_array and not item.name.endswith("__table_column_meta__")

    def is_table(item: Any) -> bool:
        if isinstance(item, h5py.Group):
            return any(map(is_column, item.values()))
        return bool(item.dtype.names)

    with h5py.File(file) as root:
        inside = ["/"]
        root.visit(inside.append)
        places = dict(enumerate((place for place in inside if is_table(root[place])), 1))
        place = places[chosen_table({at: place.strip("/") for at, place in places.items()}, hdu, path)]
        if isinstance(root[place], h5py.Dataset):
            check_size(root[place].size, path)
            return Table.read(root, path=place, format="hdf5")
        arrays = {name: item for name, item in root[place].items() if is_column(item)}
        check_size(max(map(len, arrays.values())), path)
        columns = [Column(item[()], name, unit=_unit_in(item.attrs)) for name, item in arrays.items()]
        return Table(columns, copy=False)


def read_parquet(file: BinaryIO, path: Path) -> Table:
    """Astropy's own reader turns integers with a null among them into floats, and fails on null text."""
    from pyarrow.parquet import ParquetFile

    from copulf.catalogs.arrow import as_column

    parquet = ParquetFile(file)
    check_size(parquet.metadata.num_rows, path)
    stored = parquet.read()
    table = Table([as_column(stored[name], name) for name in stored.column_names], copy=False)
    for index in (stored.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] and index["name"] not in table.colnames:
            table[index["name"]] = np.arange(index["start"], index["stop"], index["step"])

    units = {field.name: _unit_in(field.metadata or {}) for field in stored.schema}
    metadata = parquet.metadata.metadata or {}
    if description := metadata.get(b"table_meta_yaml"):
        header = get_header_from_yaml(description.decode().split("\n"))
        units |= {column["name"]: column.get("unit") for column in header["datatype"]}
        table.meta.update(header.get("meta", {}))
    if description := metadata.get(b"IVOA.VOTable-Parquet.content"):
        fields = read_votable(io.BytesIO(description), path, 1).itercols()
        units |= {name: field.unit for name, field in zip(stored.column_names, fields, strict=True)}
    for name in stored.column_names:
        table[name].unit = units[name]
    return table


def _unit_in(attributes: Mapping[Any, Any]) -> str | None:
    def text(value: Any) -> str:
        return value.decode() if isinstance(value, bytes) else str(value)

    return next((text(attributes[key]) for key in attributes if text(key).lower() in ("unit", "units")), None)
