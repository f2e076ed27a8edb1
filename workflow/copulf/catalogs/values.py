"""The arrays that users hand to the Python functions."""

from typing import Any

import numpy as np

from copulf.core.arrays import Floats


def as_floats(values: Any, unit: str | None = None) -> Floats:
    """Masked entries become NaN. Values that carry an astropy unit are converted to `unit`."""
    floats = np.asarray(values, float)
    if isinstance(mask := getattr(values, "mask", None), np.ndarray | np.bool_):
        floats = np.where(mask, np.nan, floats)
    if unit is None or (declared := getattr(values, "unit", None)) is None:
        return floats
    from copulf.catalogs.declared_units import converted  # Deferred: plain arrays need no astropy.

    return converted(floats, declared, unit, "An array")
