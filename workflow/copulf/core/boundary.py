"""The public boundary, which lets nothing but copulf's own errors out.

Arguments are compared with the function's annotations. That names most mistakes, and catches those that would
otherwise pass in silence, such as `joint="no"`. What an argument of the right type still breaks is reported too.
"""

import inspect
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import wraps
from numbers import Real
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from copulf.core.errors import CopulfError, InputError

_FAILURES = (ArithmeticError, AssertionError, AttributeError, LookupError, OSError, TypeError, ValueError)


def guarded(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function, made to raise an InputError for whatever arguments it cannot use."""
    signature, name = inspect.signature(function), function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        try:
            for key, value in signature.bind(*arguments, **keywords).arguments.items():
                annotation = signature.parameters[key].annotation
                if value is not signature.parameters[key].default and not _fits(value, annotation):
                    raise InputError(f"{name}: `{key}` should be {_named(annotation)}, not {value!r:.80}")
            return function(*arguments, **keywords)
        except CopulfError:
            raise
        except _FAILURES as error:
            raise InputError(
                f"{name} cannot use what it was given ({type(error).__name__}: {error}). Compare the arguments "
                f"with help(copulf.{name}); if they are right, the fault is copulf's."
            ) from error

    return checked


def _fits(value: Any, annotation: Any) -> bool:
    """Tell whether a value is of the annotated type, where NumPy's numbers and arrays count as Python's."""
    kind, inner = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType):
        return any(_fits(value, each) for each in inner)
    if kind is Literal:
        return isinstance(value, str) and value in inner
    if kind in (bool, int, float):
        number = value.value if hasattr(value, "unit") else value
        number = number.item() if getattr(number, "ndim", None) == 0 else number
        # NaN is the one number that differs from itself.
        return isinstance(number, Real) and number == number and isinstance(number, bool) == (kind is bool)
    if kind in (Mapping, dict):
        return isinstance(value, Mapping) and all(_fits(each, inner[1]) for each in value.values())
    if kind in (Sequence, list, tuple):
        if not isinstance(value, Collection) or (
            kind is tuple and ... not in inner and len(value) != len(inner)
        ):
            return False
        return all(_fits(each, inner[0]) for each in value)
    if (
        kind in (Any, inspect.Parameter.empty)
        or not isinstance(kind, type)
        or getattr(kind, "_is_protocol", False)
    ):
        return True
    return isinstance(value, os.PathLike if kind is Path else kind)


def _named(annotation: Any) -> str:
    kind, inner = get_origin(annotation) or annotation, get_args(annotation)
    if kind in (Union, UnionType, Literal):
        return " or ".join(dict.fromkeys(map(repr if kind is Literal else _named, inner)))
    words = {str: "text", float: "a number", int: "a number", bool: "True or False", type(None): "None"}
    return words.get(kind) or f"a {getattr(kind, '__name__', kind)}"
