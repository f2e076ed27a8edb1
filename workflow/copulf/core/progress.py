"""Long work shows that it advances: on one line in a notebook or at a terminal, and now and then in a job's log."""

import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

log = logging.getLogger(__name__)

T = TypeVar("T")

_PATIENCE_SECONDS, _INTERVAL_SECONDS = 2.0, 0.5
_LOGGED_SECONDS = 8.0

# How far each loop that is under way has come, from the outermost in.
_under_way: dict[object, str] = {}
_is_logged = threading.Event()


def progress(items: Iterable[T], label: str) -> Iterator[T]:
    """Yield the items, unchanged. Quick work shows nothing."""
    is_shown = ("ipykernel" in sys.modules or sys.stderr.isatty()) and not _is_logged.is_set()
    total = f" of {len(items):,}" if isinstance(items, Sized) else ""
    start, line, key = time.monotonic(), "", object()
    due = start + _PATIENCE_SECONDS
    try:
        for done, item in enumerate(items):
            _under_way[key] = f"{label}: {done:,}{total} done"
            if is_shown and (now := time.monotonic()) >= due:
                due, line = now + _INTERVAL_SECONDS, f"{_under_way[key]}, {now - start:.0f} s"
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
            yield item
    finally:
        _under_way.pop(key, None)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def logged_progress(job: str) -> Iterator[None]:
    """Log the progress in whole lines, since jobs share a terminal."""
    start, finished = time.monotonic(), threading.Event()

    def report() -> None:
        while not finished.wait(_LOGGED_SECONDS):
            log.info(
                "%s",
                ". ".join([f"{job}: at work for {time.monotonic() - start:.0f} s", *_under_way.values()]),
            )

    _is_logged.set()
    (reporter := threading.Thread(target=report, daemon=True)).start()
    try:
        yield
    finally:
        finished.set()
        reporter.join()
        _is_logged.clear()
