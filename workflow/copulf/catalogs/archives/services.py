"""Obtains a source, from its service or a mirror, and takes a quick look at one."""

import logging
import shutil
import warnings
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import requests
from astropy import units
from astropy.table import Column, MaskedColumn, Table

from copulf.catalogs.archives.connection import ArchiveError, Connection, Outage
from copulf.catalogs.archives.plan import Source, saved_as
from copulf.catalogs.sources import map_columns, read_source
from copulf.core.errors import CopulfError, InputError, noted
from copulf.core.files import sha256

log = logging.getLogger(__name__)

_CHECK_LIMITS = {"timeout": 60, "retries": 1}
# astropy's own code for a missing integer, 999999, is also somebody's catalogue number.
_MISSING_INTEGER = np.iinfo(np.int64).min


def obtain(connection: Connection, path: Path, parents: dict[str, Table] | None = None) -> None:
    """Write a pinned file to `path` as it is, and anything else as FITS. Parts that were kept are not asked for."""
    with connection.named_errors():
        if (service := connection.source["service"]) == "moc":
            _client(connection).fetch(connection)[0].save(path, format="fits")
        elif service != "file":
            write_parts(_client(connection).fetch(connection, parents), path)
        elif connection.mirror:
            shutil.copyfile(_in_mirror(connection, connection.mirror), path)
        else:
            connection.attempt(lambda: _download(connection, path))
            log.info("%s: downloaded %s bytes", connection.name, f"{path.stat().st_size:,}")


def _client(connection: Connection) -> Any:
    """Import a service's module only when it is used, because each is slow to import."""
    service = connection.source["service"]
    return import_module(f"{__package__}.{service if service in ('tap', 'xmatch') else 'single_requests'}")


def _stream(connection: Connection) -> requests.Response:
    return connection.prepare(requests.Session()).get(connection.source["url"], stream=True)


def _download(connection: Connection, path: Path) -> None:
    with _stream(connection) as response, path.open("wb") as file:
        file.writelines(response.iter_content(1 << 20))
    if problem := _checksum_problem(connection, path):
        raise Outage(problem)


def _in_mirror(connection: Connection, mirror: Path) -> Path:
    if not (path := mirror / saved_as(connection.name, connection.source)).is_file():
        fix = f"Save {connection.source['url']} there, or run without `mirror`."
        raise InputError(f"Source '{connection.name}' is not in the mirror: {path} is missing. {fix}")
    if problem := _checksum_problem(connection, path):
        raise InputError(f"Source '{connection.name}' ({path}): {problem}")
    return path


def _checksum_problem(connection: Connection, path: Path) -> str | None:
    if (found := sha256(path)) == (pinned := connection.source["sha256"]):
        return None
    fix = f"It is damaged or is another file; to accept it, set sources.{connection.name}.sha256"
    return f"checksum mismatch: the file's SHA-256 is {found}, not {pinned}. {fix}"


def write_parts(parts: list[Table], path: Path) -> None:
    """Write one FITS table. Columns are joined one by one, since stacking the parts takes six times their memory."""
    parts, whole = [part for part in parts if len(part)], Table()
    if len({tuple((own.name, own.dtype.kind, own.unit) for own in part.itercols()) for part in parts}) > 1:
        raise ArchiveError("the parts of the download differ in their columns; delete its .replies folder")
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


def read_positions(name: str, source: Source, path: Path) -> Table:
    """Read only `ra` and `dec`, so that a problem with another column does not hold up a match."""
    columns = {axis: {"names": [axis], "unit": "deg"} for axis in ("ra", "dec")} | source.get("columns", {})
    return read_source(name, source | {"columns": {axis: columns[axis] for axis in ("ra", "dec")}}, path)


def mismatches(connection: Connection) -> list[str]:
    """Return what a quick look shows to be wrong with a source."""
    limits = {key: min(connection.setting(key), most) for key, most in _CHECK_LIMITS.items()}
    name, source, mirror, found = connection.name, connection.source, connection.mirror, list[str]()
    try:
        if "file" in source:
            read_source(name, source, Path(source["file"]))
        elif not mirror:
            with connection.named_errors():
                _look(replace(connection, source=source | limits), found)
        elif source["service"] == "file":
            read_source(name, source, _in_mirror(connection, mirror))
        elif not any(connection.replies.glob("*.json")):
            found.append(f"Source '{name}' is not in the mirror: {connection.replies} holds no replies.")
    except CopulfError as error:
        found.append(str(error))
    return found


def _look(connection: Connection, found: list[str]) -> None:
    if connection.source["service"] == "file":
        return connection.attempt(lambda: _stream(connection).close())
    content, count = connection.attempt(lambda: _client(connection).probe(connection))
    with noted(found):
        map_columns(connection.name, connection.source, content)
    if count is not None:
        connection.check_row_count(count)
