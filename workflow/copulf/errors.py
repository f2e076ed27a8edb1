"""The errors that users are meant to read, and the wording they share."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Any


class CopulfError(Exception):
    """A failure whose message says what to do; it is shown without a traceback."""


class InputError(CopulfError, ValueError):
    """The config or the data are wrong."""


class MissingInput(InputError):
    """One output needs more than the sample has. The workflow leaves it out and says why."""


class ConvergenceError(CopulfError, RuntimeError):
    """A fit found no maximum, so there is no result."""


def attempt(
    compute: Callable[[], dict[str, Any]],
    tolerated: tuple[type[CopulfError], ...] = (MissingInput, ConvergenceError),
) -> dict[str, Any]:
    """A result that others do not depend on or, under the key `skipped`, why there is none."""
    try:
        return compute()
    except tolerated as error:
        return {"skipped": str(error)}


def raise_if_any(problems: Sequence[str], where: str) -> None:
    """Report every problem in one message."""
    if problems:
        raise InputError(f"{where}:\n" + "\n".join(f"  - {problem}" for problem in problems))


def some_of(items: Iterable[object], most: int = 5) -> str:
    listed = list(items)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(map(str, listed[:most])) + more


def suggestion(word: object, valid: Iterable[str]) -> str:
    """The nearest valid word, or all of them when none is near."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(str(word).lower(), by_lower_case, n=1)
    if nearest:
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    return f"choose from {some_of(by_lower_case.values(), 40)}"
