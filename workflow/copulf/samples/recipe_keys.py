"""A recipe against its schema. The Snakefile imports this, so it stays light."""

from collections.abc import Iterable, Iterator

from copulf.core.settings import Settings, problems, schema
from copulf.samples.inputs import fields_of

_OF_THE_WHOLE_SAMPLE = ("fields", "variants", "redshift_bins", "cosmology", "outliers", "paper_rho")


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
    """What every field has is told once; anything else under its field's name."""
    shared = set.intersection(*map(set, found.values()))
    told = (
        own if own in shared else heading.format(name) + own for name, each in found.items() for own in each
    )
    return list(dict.fromkeys(told))
