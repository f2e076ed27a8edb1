"""Sends a source to its service's client. Each client is imported only when used, because each is slow to import."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from astropy.table import Table

from copulf.catalogs.archives import pinned
from copulf.catalogs.archives.plan import Source
from copulf.catalogs.archives.replies import Replies
from copulf.catalogs.archives.tables import check_row_count, write_parts
from copulf.catalogs.archives.transport import ArchiveError, Connection
from copulf.catalogs.sources import map_columns, read_source
from copulf.core.errors import CopulfError, InputError

_CHECK_LIMITS = {"timeout": 60, "retries": 1}


def obtain(replies: Replies, path: Path, parents: dict[str, Table]) -> None:
    """Write the source to `path` as FITS, asking only for the parts that were not kept."""
    connection = replies.connection
    client, service = _client(connection), connection.source["service"]
    with connection.named_errors():
        if service == "moc":
            client.fetch(replies).save(path, format="fits")
        else:
            write_parts(
                client.fetch(replies, parents) if service == "xmatch" else client.fetch(replies), path
            )


def read_positions(name: str, source: Source, path: Path) -> Table:
    """Read only `ra` and `dec`, so that a problem with another column does not hold up a match."""
    columns = {
        axis: source.get("columns", {}).get(axis, {"names": [axis], "unit": "deg"}) for axis in ("ra", "dec")
    }
    return read_source(name, source | {"columns": columns}, path)


def mismatches(connection: Connection, mirror: Path | None) -> list[str]:
    """Return what a quick look shows to be wrong with a source."""
    limits = {key: min(connection.setting(key), most) for key, most in _CHECK_LIMITS.items()}
    connection = Connection(connection.name, connection.source | limits, connection.folder)
    found: list[str] = []
    try:
        if "file" in connection.source or mirror:
            _check_local(connection, mirror)
        else:
            with connection.named_errors():
                _check_remote(connection, found)
    except CopulfError as error:
        found.append(str(error))
    return found


def _check_local(connection: Connection, mirror: Path | None) -> None:
    name, source = connection.name, connection.source
    if "file" in source:
        if not Path(source["file"]).is_file():
            raise InputError(f"Source '{name}': {source['file']} is missing.")
        read_source(name, source, Path(source["file"]))
    elif mirror and source["service"] == "file":
        read_source(name, source, pinned.in_mirror(connection, mirror))
    elif not any((folder := Replies(connection, mirror).folder).glob("*.json")):
        raise InputError(f"Source '{name}' is not in the mirror: {folder} holds no replies.")


def _check_remote(connection: Connection, found: list[str]) -> None:
    service = connection.source["service"]
    if service == "file":
        connection.attempt(lambda: pinned.open_stream(connection).close())
    elif service == "moc":
        connection.attempt(lambda: _client(connection).ask(connection))
    else:
        table, count = connection.attempt(lambda: _client(connection).probe(connection))
        try:
            map_columns(connection.name, connection.source, table)
        except InputError as error:
            found.append(str(error))
        if count is not None:
            check_row_count(connection, count)
        elif service == "vizier" and not len(table):
            raise ArchiveError("the table has no rows; check `id`")


def _client(connection: Connection) -> ModuleType:
    return import_module(f"copulf.catalogs.archives.{connection.source['service']}")
