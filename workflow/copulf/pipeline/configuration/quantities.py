"""The `quantities` of a config: what is wrong with them, found before anything is fitted."""

from collections.abc import Iterator, Sequence

from copulf.core.errors import InputError, suggestion
from copulf.core.settings import Settings
from copulf.predictions.expressions import Expression
from copulf.samples.inputs import listed


def with_open_values(layer: Settings) -> Settings:
    """Write `at: {mstar: null}` as an empty list, since merging takes a null for a key to remove."""
    quantities = layer.get("quantities")
    if not isinstance(quantities, dict):
        return layer
    opened: Settings = {
        name: own | {"at": {key: [] if values is None else values for key, values in own["at"].items()}}
        for name, own in quantities.items()
        if isinstance(own, dict) and isinstance(own.get("at"), dict)
    }
    return layer | {"quantities": quantities | opened}


def quantity_problems(
    settings: Settings, bands: Sequence[str], z_range: Sequence[float] | None
) -> Iterator[str]:
    """With no `bands` or `z_range`, which only a sample's table may know, those checks are left out."""
    for name, quantity in settings.get("quantities", {}).items():
        try:
            if bands:
                _check_expressions(quantity, bands)
        except InputError as error:
            yield f"quantities.{name}: {error}"
        if len({len(listed(values)) for values in quantity.get("at", {}).values()} - {0, 1}) > 1:
            yield f"quantities.{name}.at: give each the same number of values, or one value for all rows"
        for z in listed(quantity.get("z")) if z_range else ():
            if z_range and not z_range[0] <= z <= z_range[1]:
                yield f"quantities.{name}.z: {z:g} is outside the sample, which covers {z_range[0]:g} to {z_range[1]:g}"


def _check_expressions(quantity: Settings, bands: Sequence[str]) -> None:
    held = [Expression(text, bands).text for text in quantity.get("at", {})]
    if "show" in quantity and "of" not in quantity:
        raise InputError("`show` has no effect without `of`. Remove it")
    if "published" in quantity:
        curve = Expression(quantity["published"]["curve"], bands)
        if loose := set(curve.bands) - {*held, quantity.get("function")}:
            raise InputError(
                f"the published curve needs values of {', '.join(sorted(loose))}; add them to `at`"
            )
    if band := quantity.get("function"):
        if band not in bands:
            raise InputError(f"'{band}' is not one of the sample's bands; {suggestion(band, bands)}")
        if set(held) - {band}:
            raise InputError(f"a function's `at` may have only values of its own band, '{band}'")
    for text in listed(quantity.get("of", quantity.get("correlate"))):
        asked = Expression(text, bands)
        if set(asked.bands) <= set(held):
            raise InputError(f"'{text}' has only one value at given {' and '.join(held)}; hold another band")
        if asked.is_condition and quantity.get("show", "mean") != "mean":
            raise InputError(f"'{text}' is a condition, which has only a `mean`")
