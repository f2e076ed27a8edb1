"""Plain files, pinned by their checksums."""

import logging
import shutil
from pathlib import Path

import requests

from copulf.catalogs.archives.plan import saved_as
from copulf.catalogs.archives.transport import Connection, Outage
from copulf.core.errors import InputError
from copulf.core.files import sha256

log = logging.getLogger(__name__)


def obtain(connection: Connection, mirror: Path | None, path: Path) -> None:
    if mirror:
        shutil.copyfile(in_mirror(connection, mirror), path)
        return
    with connection.named_errors():
        connection.attempt(lambda: _download(connection, path))
    log.info("%s: downloaded %s bytes", connection.name, f"{path.stat().st_size:,}")


def in_mirror(connection: Connection, mirror: Path) -> Path:
    path = mirror / saved_as(connection.name, connection.source)
    if not path.is_file():
        raise InputError(
            f"Source '{connection.name}' is not in the mirror: {path} is missing. "
            f"Save {connection.source['url']} there, or run without `mirror`."
        )
    if problem := _checksum_problem(connection, path):
        raise InputError(f"Source '{connection.name}' ({path}): {problem}")
    return path


def open_stream(connection: Connection) -> requests.Response:
    return connection.prepare(requests.Session()).get(connection.source["url"], stream=True)


def _download(connection: Connection, path: Path) -> None:
    with open_stream(connection) as response, path.open("wb") as file:
        file.writelines(response.iter_content(1 << 20))
    if problem := _checksum_problem(connection, path):
        raise Outage(problem)


def _checksum_problem(connection: Connection, path: Path) -> str | None:
    found, pinned = sha256(path), connection.source["sha256"]
    if found == pinned:
        return None
    return (
        f"checksum mismatch: the file's SHA-256 is {found}, not {pinned}. It is damaged or is another file; "
        f"to accept it, set sources.{connection.name}.sha256"
    )
