"""What a recipe says of its columns, wherever they are used: which are derived, and which values are blank."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from copulf.core.arrays import Bools, Floats
from copulf.core.settings import Settings
from copulf.samples.inputs import catalogues_of, listed
from copulf.samples.recipe.arithmetic import Curve
from copulf.samples.recipe.units import is_logarithm, is_magnitude


@dataclass(frozen=True)
class Codes:
    """These numbers stand for no value: those listed, and any at or beyond a bound."""

    listed: tuple[float, ...] = ()
    low: float = -np.inf
    high: float = np.inf

    def among(self, values: Floats) -> Bools:
        return np.isin(values, self.listed) | (values <= self.low) | (values >= self.high)


MAGNITUDE_CODES = Codes(low=-90, high=90)
_REDSHIFT_CODES = Codes(
    (0, 99, 99.9, 999, 9999, *(float(f"{whole}.{'9' * n}") for whole in (9, 99, 999) for n in range(2, 8))),
    low=-1,
)
_VELOCITY_CODES = Codes((0, -1))
_DISTANCE_CODES = Codes(low=0)
_ERROR_CODES = Codes(low=-np.finfo(float).tiny)


@dataclass(frozen=True)
class ColumnRules:
    """Each rule names a column as the recipe does."""

    derived: dict[str, str]
    curves: dict[str, Curve]
    """The expressions in `derived` call these by name."""
    units: dict[str, str]
    blanks: dict[str, list[Any]]
    """This is the columns under `blank`, with the cells to mask in the table itself, where `codes` would not serve."""
    codes: list[tuple[str, Codes]]
    sentinels: list[tuple[str, float]]
    ids: list[str]
    redshifts: list[str]
    places: list[str]
    """These are the redshifts, velocities and distances."""
    positive: list[str]
    """These are positive but for noise, so a test of their sign asks for their codes."""


def rules_of(recipe: Settings, curves: Mapping[str, Curve]) -> ColumnRules:
    """`curves` has those of the recipe's `columns` that are read from a file."""
    is_table, distance = "table" in recipe, recipe.get("distance")
    redshifts = listed(recipe.get("redshift", "z"))
    roles = [
        (redshifts, _REDSHIFT_CODES),
        (listed(recipe.get("velocity")), _VELOCITY_CODES),
        (listed(distance["column"] if isinstance(distance, dict) else distance), _DISTANCE_CODES),
    ] * (not is_table)
    places = [column for columns, _ in roles for column in columns]
    sentinels, positive, blanks = [], list(places), {}
    for band in () if is_table else recipe["bands"].values():
        own = listed(band["column"])
        errors = [str(each) for key in ("error", "noise") for each in listed(band.get(key))]
        roles += [(errors, _ERROR_CODES), (own * is_magnitude(band["unit"]), MAGNITUDE_CODES)]
        positive += errors + own * (not band.get("signed") and not is_logarithm(band["unit"]))
        sentinels += [(column, code) for column in own for code in listed(band.get("sentinel"))]
    for column, codes in recipe.get("blank", {}).items():
        blanks[column] = [code for code in listed(codes) if is_table or isinstance(code, str)]
        if numbers := tuple(code for code in listed(codes) if not isinstance(code, str)):
            roles.append(([column], Codes(numbers)))
    derived = {name: str(expression) for name, expression in recipe.get("columns", {}).items()}
    derived |= {name: f"curve_{at}({recipe['columns'][name]['at']})" for at, name in enumerate(curves)}
    join_ids = (catalogue.get("join", {}).get("id") for catalogue in catalogues_of(recipe).values())
    return ColumnRules(
        derived=derived,
        curves={f"curve_{at}": curve for at, curve in enumerate(curves.values())},
        units=recipe.get("units", {}),
        blanks=blanks,
        codes=[(column, codes) for columns, codes in roles for column in columns],
        sentinels=sentinels,
        ids=[column for columns in (recipe.get("id", "id"), *join_ids) for column in listed(columns)],
        redshifts=redshifts,
        places=places,
        positive=positive,
    )
