"""The errors that users are meant to read, and the wording they share."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, Literal, TypeVar


class CopulfError(Exception):
    """This failure has a message that says what to do, so it is shown without a traceback."""


class InputError(CopulfError, ValueError):
    """The config or the data are wrong. Each argument is one problem."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))


class MissingInput(InputError):
    """One output needs more than the sample has. The workflow leaves it out and says why."""


class ConvergenceError(CopulfError, RuntimeError):
    """A fit found no maximum, so there is no result."""


@dataclass(frozen=True)
class Skipped:
    """This stands for a result that could not be made. It is false, and files hold its reason under `skipped`."""

    reason: str
    context: Mapping[str, Any] = field(default_factory=dict)
    """This is what is known all the same, such as the n0 that was tried."""

    def __bool__(self) -> Literal[False]:
        return False

    def to_dict(self) -> dict[str, Any]:
        return {**self.context, "skipped": self.reason}


Result = dict[str, Any] | Skipped
T = TypeVar("T")


def attempt(
    compute: Callable[[], T],
    tolerated: tuple[type[CopulfError], ...] = (MissingInput, ConvergenceError),
    **context: Any,
) -> T | Skipped:
    """Return a result that others do not depend on, or why there is none."""
    try:
        return compute()
    except tolerated as error:
        return Skipped(str(error), context)


def required(result: T | Skipped) -> T:
    """Whatever needs a result that was left out is left out for the same reason."""
    if isinstance(result, Skipped):
        raise MissingInput(result.reason)
    return result


def as_dict(result: Result) -> dict[str, Any]:
    return result.to_dict() if isinstance(result, Skipped) else result


def raise_if_any(problems: Iterable[str], where: str = "") -> None:
    """Report every problem once, in one message. With no heading they stay apart, for an outer `noted` to gather."""
    if found := list(dict.fromkeys(problems)):
        raise InputError("\n  - ".join([f"{where}:", *found])) if where else InputError(*found)


@contextmanager
def noted(problems: list[str], prefix: str = "") -> Iterator[None]:
    """Add what the block refuses to `problems` and go on, so that one pass finds many mistakes."""
    try:
        yield
    except InputError as error:
        problems += [f"{prefix}{problem}" for problem in error.args]


def some_of(items: Iterable[Any], most: int = 5, shown: Callable[[Any], str] = str) -> str:
    listed = list(items)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(shown, listed[:most])) + more


def suggestion(word: object, valid: Iterable[str]) -> str:
    """Return the nearest valid word, or all of them when none is near."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(str(word).lower(), by_lower_case, n=1)
    if nearest:
        return f"did you mean '{by_lower_case[nearest[0]]}'?"
    return f"choose from {some_of(by_lower_case.values(), 40)}"
