"""A line that shows long work advancing, in a notebook or at a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")

_PATIENCE_SECONDS, _INTERVAL_SECONDS = 2.0, 0.5


def progress(items: Iterable[T], label: str) -> Iterator[T]:
    """The items, unchanged. Quick work and a job's log show nothing."""
    if not ("ipykernel" in sys.modules or sys.stderr.isatty()):
        yield from items
        return
    total = f" of {len(items):,}" if isinstance(items, Sized) else ""
    start, line = time.monotonic(), ""
    due = start + _PATIENCE_SECONDS
    try:
        for done, item in enumerate(items):
            if (now := time.monotonic()) >= due:
                due, line = now + _INTERVAL_SECONDS, f"{label}: {done:,}{total} done, {now - start:.0f} s"
                print(f"\r{line}", end="", file=sys.stderr, flush=True)
            yield item
    finally:
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)
