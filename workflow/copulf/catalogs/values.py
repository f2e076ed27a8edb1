"""The arrays that users hand to the Python functions."""

from typing import Any

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.errors import InputError


def as_floats(values: Any, unit: str | None = None) -> Floats:
    """Masked entries become NaN. Values that carry an astropy unit are converted to `unit`."""
    try:
        floats = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"An array holds something other than numbers: {error}") from None
    if isinstance(mask := getattr(values, "mask", None), np.ndarray | np.bool_):
        floats = np.where(mask, np.nan, floats)
    if unit is None or (declared := getattr(values, "unit", None)) is None:
        return floats
    from copulf.catalogs.declared_units import converted  # Deferred: plain arrays need no astropy.

    return converted(floats, declared, unit, "An array")


def as_degrees(values: Any, axis: str) -> Floats:
    """Read one axis of some positions. Text is read as a catalogue's is, so it may be sexagesimal."""
    try:
        return as_floats(values, "deg")
    except InputError:
        if hasattr(values, "unit") and getattr(values, "dtype", np.dtype(float)).kind in "fiu":
            raise
    from copulf.catalogs.columns import Column  # Deferred: plain arrays need no astropy.

    return Column(np.ma.array(values, object, ndmin=1), axis).degrees(axis)
