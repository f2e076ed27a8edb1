"""What a recipe reads. The Snakefile imports this, so it stays light."""

from collections.abc import Iterator
from typing import Any

from copulf.pipeline.configuration.user_config import Settings, merge


def listed(value: Any) -> list[Any]:
    """A setting that may be absent, one item or several."""
    return [] if value is None else value if isinstance(value, list) else [value]


def catalogues_of(recipe: Settings) -> dict[str, Settings]:
    """A `table`, `file` or `source` is short for a single catalogue."""
    if "catalogues" in recipe:
        return recipe["catalogues"]
    single: Settings = {key: recipe[key] for key in ("file", "source", "format", "hdu") if key in recipe}
    if "table" in recipe:
        single["file"] = recipe["table"]
    return {"catalogue": single} if single else {}


def variants_of(recipe: Settings) -> dict[str, Settings]:
    base = {key: value for key, value in recipe.items() if key != "variants"}
    return {label: merge(base, changes) for label, changes in recipe.get("variants", {}).items()}


def _origins(recipe: Settings) -> Iterator[Settings]:
    for each in [recipe, *variants_of(recipe).values()]:
        yield from catalogues_of(each).values()
        yield from each.get("footprints", {}).values()


def files_of(recipe: Settings) -> list[str]:
    return list(dict.fromkeys(origin["file"] for origin in _origins(recipe) if "file" in origin))


def sources_of(recipe: Settings) -> list[str]:
    return list(dict.fromkeys(origin["source"] for origin in _origins(recipe) if "source" in origin))
