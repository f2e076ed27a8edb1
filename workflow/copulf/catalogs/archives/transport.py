"""What every request shares: a timeout, readable failures, bounded retries, and one request at a time to a host."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import requests
from filelock import SoftFileLease
from requests.adapters import HTTPAdapter

from copulf.catalogs.archives.plan import Source
from copulf.core.errors import CopulfError

log = logging.getLogger(__name__)
T = TypeVar("T")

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
        failures = 0
        while True:
            try:
                with self._turn():
                    return action()
            except (Outage, requests.RequestException) as error:
                failures += 1
                cause = str(error) if isinstance(error, Outage) else f"{type(error).__name__}: {error}"
                if failures > self.setting("retries"):
                    tries = "1 attempt" if failures == 1 else f"{failures} attempts"
                    raise ArchiveError(f"gave up after {tries}: {cause}") from None
                back_off = self.setting("retry_wait") * 2 ** (failures - 1)
                wait = min(max(back_off, getattr(error, "retry_after", 0)), LONGEST_WAIT)
                log.warning("%s: %s; trying again in %g s", self.name, cause, wait)
                time.sleep(wait)

    @contextmanager
    def named_errors(self) -> Iterator[None]:
        try:
            yield
        except ArchiveError as error:
            raise ArchiveError(f"Source '{self.name}' ({self.source['url']}): {error}") from None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """A lease needs no `flock`, which some cluster file systems lack, and lapses when its job is killed."""
        host = re.sub(r"[^\w.-]", "_", urlsplit(self.source["url"]).netloc.rpartition("@")[2])
        self.folder.mkdir(parents=True, exist_ok=True)
        with SoftFileLease(self.folder / f".{host}.lease", lease_duration=_LEASE_SECONDS):
            yield
