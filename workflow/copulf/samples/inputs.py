"""What a recipe reads, and whether it fits its schema. The Snakefile imports this, so it stays light."""

from collections.abc import Iterable, Iterator
from typing import Any

from copulf.core.settings import Settings, merge, problems, schema

ORIGINS = ("table", "file", "source", "catalogues")
_OF_THE_WHOLE_SAMPLE = ("fields", "variants", "redshift_bins", "cosmology", "outliers", "paper_rho")


def listed(value: Any) -> list[Any]:
    """Return a setting that may be absent, one item or several."""
    return [] if value is None else value if isinstance(value, list) else [value]


def catalogues_of(recipe: Settings) -> dict[str, Settings]:
    """A `table`, `file` or `source` is short for a single catalogue."""
    if "catalogues" in recipe:
        return recipe["catalogues"]
    single: Settings = {
        key: recipe[key] for key in ("file", "source", "format", "hdu", "position") if key in recipe
    }
    if "table" in recipe:
        single["file"] = recipe["table"]
    return {"catalogue": single} if single else {}


def bands_of(recipe: Settings) -> dict[str, Settings]:
    """A standard table may only list its bands, and they then have no settings."""
    return recipe["bands"] if isinstance(recipe.get("bands"), dict) else {}


def curves_of(recipe: Settings) -> dict[str, Settings]:
    return {name: own for name, own in recipe.get("columns", {}).items() if isinstance(own, dict)}


def _changed(recipe: Settings, changes: Settings, *without: str) -> Settings:
    """A new origin takes the place of one of another kind."""
    replaced = [key for key in ORIGINS if key not in changes] if any(map(changes.get, ORIGINS)) else []
    base = {key: value for key, value in recipe.items() if key not in (*without, *replaced)}
    if isinstance(base.get("bands"), list) and isinstance(changes.get("bands"), dict):
        base["bands"] = {str(name): {} for name in base["bands"]}
    return merge(base, changes)


def variants_of(recipe: Settings) -> dict[str, Settings]:
    return {label: _changed(recipe, own, "variants") for label, own in recipe.get("variants", {}).items()}


def fields_of(recipe: Settings) -> dict[str, Settings]:
    """Return each field's whole recipe. A `fields` that is malformed gives none, and is left to the schema."""
    fields = recipe.get("fields")
    if not isinstance(fields, dict) or not all(isinstance(own, dict) for own in fields.values()):
        return {}
    return {name: _changed(recipe, own, "fields", "variants") for name, own in fields.items()}


def bin_suffix(low: float, high: float) -> str:
    return f"_z{low:.10g}-{high:.10g}"


def _with_failures_in(recipe: Settings, z_range: list[float]) -> Settings:
    """Say that failed redshifts land anywhere in this range, so that they still do when it is cut into bins."""
    changed = dict(recipe)
    if not isinstance(share := recipe.get("redshift_failures"), dict | None):
        changed["redshift_failures"] = {"share": share, "z_range": z_range}
    for key in filter(recipe.get, ("fields", "variants")):
        changed[key] = {name: own and _with_failures_in(own, z_range) for name, own in recipe[key].items()}
    return changed


def in_bin(recipe: Settings, low: float, high: float) -> Settings:
    """A field keeps what the bin has of its own range, which may be nothing."""

    def narrowed(changes: Settings) -> Settings:
        fields = {
            name: own | {"z_range": [min(max(z, low), high) for z in own["z_range"] or (low, high)]}
            for name, own in (changes.get("fields") or {}).items()
            if own and "z_range" in own
        }
        return changes | {"fields": changes["fields"] | fields} if fields else changes

    variants = {label: narrowed(own) for label, own in recipe.get("variants", {}).items()}
    return narrowed(recipe) | {"z_range": [low, high]} | ({"variants": variants} if variants else {})


def whole_of(recipe: Settings) -> Settings:
    """Return the recipe of the sample that spans all the `redshift_bins`, if there are any."""
    if not (edges := recipe.get("redshift_bins")):
        return recipe
    ends = [edges[0], edges[-1]]
    return in_bin(_with_failures_in(merge(recipe, {"redshift_bins": None}), ends), *ends)


def _origins(recipe: Settings) -> Iterator[Settings]:
    for variant in [recipe, *variants_of(recipe).values()]:
        for each in fields_of(variant).values() or [variant]:
            yield from catalogues_of(each).values()
            yield from each.get("footprints", {}).values()
            yield from curves_of(each).values()
            yield from (band["area_curve"] for band in bands_of(each).values() if "area_curve" in band)


def files_of(recipe: Settings) -> list[str]:
    return list(dict.fromkeys(origin["file"] for origin in _origins(recipe) if "file" in origin))


def sources_of(recipe: Settings) -> list[str]:
    return list(dict.fromkeys(origin["source"] for origin in _origins(recipe) if "source" in origin))


def only_keys(keys: Iterable[str]) -> Settings:
    return {"properties": dict.fromkeys(keys, True), "additionalProperties": False}


def key_problems(recipe: Settings, prefix: str = "") -> Iterator[str]:
    """With `fields`, only each field's recipe need be whole."""
    definition = schema("recipe")
    if not (fields := fields_of(recipe)):
        yield from problems(recipe, definition, prefix)
        return
    yield from problems(
        {key: recipe[key] for key in ("fields", "variants") if key in recipe}, definition, prefix
    )
    found = {}
    for name, field in fields.items():
        found[name] = list(problems(field, definition))
        changes = recipe["fields"][name]
        found[name] += problems(changes, only_keys(definition["properties"]))
        found[name] += [
            f"{key}: this belongs to the whole sample" for key in _OF_THE_WHOLE_SAMPLE if key in changes
        ]
    for problem in by_field(found, "fields.{}."):
        yield f"{prefix}.{problem}".removeprefix(".").replace(".top level", "")


def by_field(found: dict[str, list[str]], heading: str = "fields.{}: ") -> list[str]:
    """Tell once what every field has, and anything else under its field's name."""
    shared = set.intersection(*map(set, found.values()))
    told = (
        own if own in shared else heading.format(name) + own for name, each in found.items() for own in each
    )
    return list(dict.fromkeys(told))
