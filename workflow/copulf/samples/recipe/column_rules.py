"""What a recipe says of its columns, wherever they are used: which are derived, and which values are blank."""

from dataclasses import dataclass, field

import numpy as np

from copulf.core.arrays import Bools, Floats
from copulf.core.settings import Settings
from copulf.samples.inputs import catalogues_of, listed
from copulf.samples.recipe.units import is_magnitude


@dataclass(frozen=True)
class Codes:
    """The numbers that stand for no value: those listed, and any at or beyond a bound."""

    listed: tuple[float, ...] = ()
    low: float = -np.inf
    high: float = np.inf

    def among(self, values: Floats) -> Bools:
        return np.isin(values, self.listed) | (values <= self.low) | (values >= self.high)


MAGNITUDE_CODES = Codes(low=-90, high=90)
_REDSHIFT_CODES = Codes((0, 99, 99.9, 99.99, 99.999, 999, 9999), low=-1)
_VELOCITY_CODES = Codes((0, -1))
_DISTANCE_CODES = Codes(low=0)
_ERROR_CODES = Codes(low=-np.finfo(float).tiny)


@dataclass(frozen=True)
class ColumnRules:
    """Each is keyed by a column as the recipe names it."""

    derived: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    codes: list[tuple[str, Codes]] = field(default_factory=list)
    sentinels: list[tuple[str, float]] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    stated: list[str] = field(default_factory=list)
    """The columns named under `units` and `blank`, which must exist."""


def rules_of(recipe: Settings) -> ColumnRules:
    distance = recipe.get("distance")
    roles = [
        (recipe.get("redshift", "z"), _REDSHIFT_CODES),
        (recipe.get("velocity"), _VELOCITY_CODES),
        (distance["column"] if isinstance(distance, dict) else distance, _DISTANCE_CODES),
    ]
    if "table" in recipe:
        roles = []
    roles += [(column, Codes(tuple(listed(codes)))) for column, codes in recipe.get("blank", {}).items()]
    sentinels = []
    for band in () if "table" in recipe else recipe["bands"].values():
        roles += [(band.get(key), _ERROR_CODES) for key in ("error", "noise")]
        roles += [(band["column"], MAGNITUDE_CODES)] * is_magnitude(band["unit"])
        sentinels += [
            (column, code) for column in listed(band["column"]) for code in listed(band.get("sentinel"))
        ]
    join_ids = (catalogue.get("join", {}).get("id") for catalogue in catalogues_of(recipe).values())
    return ColumnRules(
        derived={name: str(expression) for name, expression in recipe.get("columns", {}).items()},
        units=recipe.get("units", {}),
        codes=[(column, codes) for columns, codes in roles for column in listed(columns)],
        sentinels=sentinels,
        ids=[column for columns in (recipe.get("id", "id"), *join_ids) for column in listed(columns)],
        stated=[*recipe.get("units", {}), *recipe.get("blank", {})],
    )
