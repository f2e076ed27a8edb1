"""Files: strict JSON, checksums, and writes that are whole or absent."""

import errno
import hashlib
import json
import math
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from copulf.core.errors import InputError, Result, Skipped

_WORTH_REMEMBERING_BYTES = 2**20
# A file system's clock may tick this slowly, and hide a second change within one tick.
_SETTLED_SECONDS = 2


class WriteError(InputError, OSError):
    """A folder is read-only or full."""


def _unwritable(folder: Path, cause: OSError) -> WriteError:
    return WriteError(
        f"Nothing can be written in the folder {folder.absolute()}: {cause.strerror}. "
        "Use another folder, or make this one writable."
    )


def _plain(value: Any) -> Any:
    """Arrays become lists, and numbers that JSON lacks become null."""
    if hasattr(value, "tolist"):
        if value.dtype.kind == "f" and math.isfinite(value.sum()):
            return value.tolist()
        value = value.tolist()
    if isinstance(value, Skipped):
        value = value.to_dict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(_plain(content), indent=1) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text(encoding="utf-8"))


def read_result(path: Path) -> Result:
    """Return a step's JSON without its provenance, and with `Skipped` wherever a result was left out."""

    def typed(entry: dict[str, Any]) -> Result:
        entry.pop("provenance", None)
        return Skipped(entry.pop("skipped"), entry) if isinstance(entry.get("skipped"), str) else entry

    return json.loads(path.read_text(encoding="utf-8"), object_hook=typed)


def files_in(path: Path) -> list[Path]:
    """Return the file itself, or those of a folder, without the hidden ones."""
    if not path.is_dir():
        return [path]
    visible = (
        file for file in path.rglob("*") if not any(part[0] in "._" for part in file.relative_to(path).parts)
    )
    return sorted(filter(Path.is_file, visible))


def sha256(path: Path) -> str:
    if path.is_dir():
        listing = [(str(file.relative_to(path)), sha256(file)) for file in files_in(path)]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remembered_sha256(path: Path, memory: Path) -> str:
    """A large file is read again only if its inode has changed, which no edit or replacement can hide."""
    status = path.stat()
    if (
        path.is_dir()
        or status.st_size < _WORTH_REMEMBERING_BYTES
        or time.time() - status.st_ctime < _SETTLED_SECONDS
    ):
        return sha256(path)
    state = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path.absolute()!r}"
    record = memory / hashlib.sha256(state.encode()).hexdigest()
    with suppress(OSError):
        return record.read_text()
    checksum = sha256(path)
    with suppress(OSError), atomic(record) as partial:
        partial.write_text(checksum)
    return checksum


def require_writable(folder: Path) -> None:
    """Require that the folder can be written in or, if it does not exist yet, that it can be made."""
    existing = next(place for place in (folder, *folder.parents) if os.access(place, os.F_OK))
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise _unwritable(existing, error) from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which becomes `path` if the block succeeds."""
    partial = path.with_name(f".partial.{path.name}")
    require_writable(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.unlink(missing_ok=True)
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _unwritable(path.parent, error) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def spreadsheet_text(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text


MAX_ROWS = 20_000_000


def check_size(rows: int, where: object) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{where} has more than {MAX_ROWS:,} rows, which is the limit; select a part of it")
