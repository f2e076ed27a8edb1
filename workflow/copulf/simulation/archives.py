"""Tables in the columns and units in which the archives serve them."""

from typing import Any

import numpy as np
from astropy.table import Table, vstack

from copulf.core.arrays import Floats
from copulf.simulation.observer import Positions

VIZIER = ("_RAJ2000", "_DEJ2000")
TAP = ("RAJ2000", "DEJ2000")
PLAIN = ("ra", "dec")


def catalogue(names: tuple[str, str], at: Positions, unit: str | None = None, /, **columns: Any) -> Table:
    """Make a table. `unit` goes to every column of floating-point numbers that does not come as (values, unit)."""
    table = Table(dict(zip(names, at, strict=True)), units=dict.fromkeys(names, "deg"))
    for name, given in columns.items():
        values, own = given if isinstance(given, tuple) else (given, unit)
        table[name] = np.broadcast_to(values, len(table))
        if table[name].dtype.kind == "f":
            table[name].unit = own
    return table


def stacked(*tables: Table) -> Table:
    return vstack(tables, join_type="exact")


def sexagesimal(at: Positions) -> dict[str, Any]:
    def parts(names: tuple[str, ...], value: Floats) -> dict[str, Any]:
        minutes, milliseconds = np.divmod(np.round(value * 3.6e6).astype(int), 60_000)
        return dict(zip(names, (*np.divmod(minutes, 60), milliseconds / 1000), strict=True))

    sign = {"DE-": np.where(at.dec < 0, "-", "+")}
    return parts(("RAh", "RAm", "RAs"), at.ra / 15) | sign | parts(("DEd", "DEm", "DEs"), np.abs(at.dec))
