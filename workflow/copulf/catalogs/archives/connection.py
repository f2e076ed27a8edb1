"""What every request shares: a timeout, readable failures, bounded retries, and one request at a time to a host.

Raw replies are kept, so that a download can resume and be replayed offline.
"""

import hashlib
import json
import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import requests
from filelock import SoftFileLease
from requests.adapters import HTTPAdapter

from copulf.catalogs.archives.plan import Source
from copulf.catalogs.sources import row_count_problem
from copulf.core.errors import CopulfError
from copulf.core.files import atomic, read_json, write_json

log = logging.getLogger(__name__)
T = TypeVar("T")

FORMAT_VERSION = 1
DEFAULTS = {"timeout": 600, "retries": 4, "retry_wait": 5}
LONGEST_WAIT = 600
_LEASE_SECONDS = 10


class ArchiveError(CopulfError):
    """A service did not give what was asked for, and asking again would not help."""


class Outage(ArchiveError):
    """This failure may pass."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Reply(NamedTuple):
    query: str
    raw: bytes
    content: Any
    rows: int


def excerpt(raw: bytes) -> str:
    """Return the readable start of a reply."""
    text = re.sub(r"<[^>]*>", " ", raw[:20_000].decode(errors="replace"))
    return "".join(filter(str.isprintable, " ".join(text.split())))[:300]


class _Adapter(HTTPAdapter):
    """Several of the clients' calls have no timeout, and each reads an HTTP error in its own way."""

    def __init__(self, timeout: float) -> None:
        super().__init__()
        self._timeout = timeout

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:  # type: ignore[override]
        allowed = os.environ.get("COPULF_ALLOWED_HOSTS")
        if allowed is not None and (host := urlsplit(str(request.url)).hostname) not in allowed.split(","):
            raise ArchiveError(f"{host} is not among COPULF_ALLOWED_HOSTS ({allowed})")
        options["timeout"] = self._timeout
        response = super().send(request, **options)
        if response.ok:
            return response
        status = response.status_code
        message = f"HTTP {status} {response.reason}: {excerpt(response.content)}"
        if status in (408, 429) or status >= 500:
            asked = response.headers.get("Retry-After", "")
            raise Outage(message, float(asked) if asked.isdecimal() else 0)
        if status == 403:
            message += " (a service may ban an address that sends several jobs at once)"
        raise ArchiveError(message)


@dataclass(frozen=True)
class Connection:
    name: str
    source: Source
    folder: Path
    """The jobs that share a host meet in this folder."""
    mirror: Path | None = None

    @classmethod
    def of(cls, name: str, settings: dict[str, Any]) -> "Connection":
        """Make one from a job's settings, which hold the `sources`, their `folder` and any `mirror`."""
        mirror = settings["mirror"] and Path(settings["mirror"])
        return cls(name, settings["sources"][name], Path(settings["folder"]), mirror)

    @property
    def replies(self) -> Path:
        return (self.mirror or self.folder) / f"{self.name}.replies"

    def setting(self, key: str) -> Any:
        return self.source.get(key, DEFAULTS[key])

    def prepare(self, session: requests.Session) -> requests.Session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, _Adapter(self.setting("timeout")))
        # astroquery's debugging hook makes several copies of every reply, whatever the log level.
        session.hooks["response"].clear()
        return session

    def attempt(self, action: Callable[[], T]) -> T:
        """Run `action`, which asks for something and checks it, until it succeeds or the retries run out."""
        host = re.sub(r"[^\w.-]", "_", urlsplit(self.source["url"]).netloc.rpartition("@")[2])
        self.folder.mkdir(parents=True, exist_ok=True)
        for failures in range(self.setting("retries") + 1):
            try:
                # A lease needs no `flock`, which some cluster file systems lack, and lapses when its job is killed.
                with SoftFileLease(self.folder / f".{host}.lease", lease_duration=_LEASE_SECONDS):
                    return action()
            except (Outage, TimeoutError, requests.RequestException) as error:
                cause = str(error) if isinstance(error, Outage) else f"{type(error).__name__}: {error}"
                wait = max(self.setting("retry_wait") * 2**failures, getattr(error, "retry_after", 0))
            if failures < self.setting("retries"):
                log.warning("%s: %s; trying again in %g s", self.name, cause, wait := min(wait, LONGEST_WAIT))
                time.sleep(wait)
        raise ArchiveError(f"gave up after {failures + 1} attempt{'s' * (failures > 0)}: {cause}")

    @contextmanager
    def named_errors(self) -> Iterator[None]:
        try:
            yield
        except ArchiveError as error:
            raise ArchiveError(f"Source '{self.name}' ({self.source['url']}): {error}") from None

    def check_row_count(self, count: int) -> None:
        if count == 0:
            raise ArchiveError("the table has no rows; check `id` and any `where`")
        if problem := row_count_problem(count, self.source):
            raise ArchiveError(
                f"the table {problem}. The reply is incomplete, or the catalogue has changed: "
                f"if the archive lists {count:,} rows, set sources.{self.name}.rows"
            )

    def part(
        self, request: Source, ask: Callable[[], list[Reply]], parse: Any, label: str = "part 1 of 1"
    ) -> list[Any]:
        """Return the content of one part of a download. `ask` returns only replies that it has checked."""
        request = {key: self.source[key] for key in ("service", "url", "id")} | request
        record = self.replies / f"{_digest(json.dumps(request, sort_keys=True).encode())[:16]}.json"
        if (kept := _kept(record)) is not None:
            log.info("%s: %s was kept from before", self.name, label)
            return list(map(parse, kept))
        if self.mirror:
            raise ArchiveError(
                f"the mirror has no intact reply to {json.dumps(request)} ({record}). "
                "A mirror is the `sources` folder of an earlier run that made the same requests."
            )
        replies, date = self.attempt(ask), datetime.now(UTC).isoformat(timespec="seconds")
        listing = [{"query": each.query, "rows": each.rows, "sha256": _digest(each.raw)} for each in replies]
        # The record takes its name last, so a part without one was never finished.
        with atomic(record) as partial:
            for number, reply in enumerate(replies):
                record.with_suffix(f".{number}.raw").write_bytes(reply.raw)
            content = {"request": request, "date": date, "replies": listing}
            write_json(partial, {"format_version": FORMAT_VERSION, **content})
        rows, size = sum(reply.rows for reply in replies), sum(len(reply.raw) for reply in replies)
        log.info("%s: %s arrived, %s rows, %.1f MB", self.name, label, f"{rows:,}", size / 1e6)
        return [reply.content for reply in replies]


def _digest(raw: bytes) -> str:
    return hashlib.sha256(raw).hexdigest()


def _kept(record: Path) -> list[bytes] | None:
    """Return None if the part is absent or damaged."""
    try:
        content = read_json(record)
        if content["format_version"] != FORMAT_VERSION:
            raise ArchiveError(f"{record} has format {content['format_version']}; upgrade copulf to read it")
        checksums = [reply["sha256"] for reply in content["replies"]]
        raws = [record.with_suffix(f".{number}.raw").read_bytes() for number in range(len(checksums))]
    except (FileNotFoundError, ValueError, KeyError):
        return None
    return raws if list(map(_digest, raws)) == checksums else None
