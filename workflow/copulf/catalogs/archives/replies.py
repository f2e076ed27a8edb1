"""The raw replies of one source, kept so that a download can resume and be replayed offline."""

import hashlib
import json
import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Generic, TypeVar

from copulf.catalogs.archives.transport import ArchiveError, Connection
from copulf.core.files import atomic, read_json, write_json

log = logging.getLogger(__name__)
T = TypeVar("T")

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Reply(Generic[T]):
    query: str
    raw: bytes
    content: T
    rows: int


@dataclass(frozen=True)
class Replies:
    connection: Connection
    mirror: Path | None = None

    @property
    def folder(self) -> Path:
        return (self.mirror or self.connection.folder) / f"{self.connection.name}.replies"

    def part(
        self,
        request: dict[str, Any],
        ask: Callable[[], list[Reply[T]]],
        parse: Callable[[bytes], T],
        label: str = "part 1 of 1",
    ) -> list[T]:
        """Return the content of one part of a download. `ask` returns only replies that it has checked."""
        source = self.connection.source
        request = {key: source[key] for key in ("service", "url", "id")} | request
        record = self.folder / f"{_digest(json.dumps(request, sort_keys=True).encode())[:16]}.json"
        kept = _kept(record)
        if kept is not None:
            log.info("%s: %s was kept from before", self.connection.name, label)
            return [parse(raw) for raw in kept]
        if self.mirror:
            raise ArchiveError(
                f"the mirror has no intact reply to {json.dumps(request)} ({record}). "
                "A mirror is the `sources` folder of an earlier run that made the same requests."
            )
        replies = self.connection.attempt(ask)
        _keep(record, request, replies)
        rows, size = sum(reply.rows for reply in replies), sum(len(reply.raw) for reply in replies)
        log.info("%s: %s arrived, %s rows, %.1f MB", self.connection.name, label, f"{rows:,}", size / 1e6)
        return [reply.content for reply in replies]

    def forget(self) -> None:
        shutil.rmtree(self.folder)


def _digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def _raw_path(record: Path, number: int) -> Path:
    return record.with_suffix(f".{number}.raw")


def _keep(record: Path, request: dict[str, Any], replies: list[Reply[T]]) -> None:
    """The record is written last, so a part without one was never finished."""
    record.parent.mkdir(parents=True, exist_ok=True)
    for number, reply in enumerate(replies):
        _raw_path(record, number).write_bytes(reply.raw)
    content = {
        "format_version": FORMAT_VERSION,
        "request": request,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "replies": [
            {"query": reply.query, "rows": reply.rows, "sha256": _digest(reply.raw)} for reply in replies
        ],
    }
    with atomic(record) as partial:
        write_json(partial, content)


def _kept(record: Path) -> list[bytes] | None:
    """Return None if the part is absent or damaged."""
    try:
        content = read_json(record)
        if content["format_version"] != FORMAT_VERSION:
            raise ArchiveError(f"{record} has format {content['format_version']}; upgrade copulf to read it")
        checksums = [reply["sha256"] for reply in content["replies"]]
        raws = [_raw_path(record, number).read_bytes() for number in range(len(checksums))]
    except (FileNotFoundError, ValueError, KeyError):
        return None
    return raws if list(map(_digest, raws)) == checksums else None
