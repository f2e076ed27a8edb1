"""The config's schemas: one for each stage, holding that stage's keys and their defaults."""

import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from copulf.core.errors import InputError, suggestion
from copulf.core.paths import WORKFLOW_ROOT

_TYPE_NAMES = {"object": "a mapping", "array": "a list", "string": "text", "integer": "a whole number"}


def read_yaml(path: Path) -> dict[str, Any]:
    """Read one of our own files, on which YAML 1.1 and 1.2 agree.

    Every job loads some, so the parser is the fast one.
    """
    return yaml.load(path.read_bytes(), yaml.CSafeLoader)


@cache
def schema(name: str) -> dict[str, Any]:
    return read_yaml(WORKFLOW_ROOT / "workflow" / "schemas" / f"{name}.schema.yaml")


def stage_names() -> list[str]:
    """Return the schemas whose keys are a sample's settings."""
    files = sorted((WORKFLOW_ROOT / "workflow" / "schemas").glob("*.schema.yaml"))
    return [name for file in files if schema(name := file.name.split(".")[0]).get("stage")]


@cache
def sample_keys() -> list[str]:
    return [key for stage in stage_names() for key in schema(stage)["properties"]]


def defaults(definition: dict[str, Any]) -> dict[str, Any]:
    """Return the `default` of each key, with those of nested keys gathered into mappings."""
    found = {}
    for key, entry in definition.get("properties", {}).items():
        if "default" in entry:
            found[key] = entry["default"]
        elif nested := defaults(entry):
            found[key] = nested
    return found


def problems(content: Any, definition: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for error in Draft202012Validator(definition).iter_errors(content):
        yield from _explain(error, prefix)


def _explain(error: ValidationError, prefix: str) -> Iterator[str]:
    where = ".".join(filter(None, [prefix, *map(str, error.absolute_path)])) or "top level"
    definition: Any = error.schema
    expected: Any = error.validator_value
    instance: Any = error.instance
    if error.context:
        yield from _explain_alternatives(error, prefix, where)
    elif error.validator == "additionalProperties":
        known = definition.get("properties", {})
        for key in instance:
            if key in definition.get("moved", {}):
                yield f"{where}: '{key}' has moved; write it as the sample's `{definition['moved'][key]}`"
            elif key not in known:
                yield f"{where}: unknown key '{key}'; {suggestion(key, known)}"
    elif error.validator == "enum":
        yield f"{where}: {instance!r} is not allowed; {suggestion(instance, map(str, expected))}"
    elif error.validator == "type":
        names = [expected] if isinstance(expected, str) else expected
        wanted = " or ".join(_TYPE_NAMES.get(name, f"a {name}") for name in names)
        yield f"{where}: {instance!r} should be {wanted}"
    else:
        yield f"{where}: {definition.get('message', error.message)}"


def _explain_alternatives(error: ValidationError, prefix: str, where: str) -> Iterator[str]:
    """Explain by the alternative that came closest, among those of the value's own type."""
    branches: dict[Any, list[ValidationError]] = {}
    for cause in error.context or []:
        branches.setdefault(cause.relative_schema_path[0], []).append(cause)
    of_same_type = [
        causes
        for causes in branches.values()
        if not any(cause.validator == "type" and not cause.relative_path for cause in causes)
    ]
    definition: Any = error.schema
    if "message" in definition:
        yield f"{where}: {definition['message']}"
    else:
        for cause in min(of_same_type or branches.values(), key=len):
            yield from _explain(cause, prefix)


Settings = dict[str, Any]
_CHANGES = ("fields", "variants")


def merge(base: Settings, changes: Settings) -> Settings:
    """Mappings merge key by key, null removes a key, and anything else replaces."""
    merged = dict(base)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and key in _CHANGES:
            # Their own nulls have yet to remove a key. A field left blank stays, to be refused.
            known = base[key] if isinstance(base.get(key), dict) else {}
            merged[key] = {
                name: own
                for name, own in overlay(known, value).items()
                if own is not None or (key == "fields" and name not in known)
            }
        elif isinstance(value, dict):
            merged[key] = merge(base[key] if isinstance(base.get(key), dict) else {}, value)
        else:
            merged[key] = value
    return merged


def overlay(base: Any, layer: Any) -> Any:
    """Unlike `merge` it keeps nulls, which have yet to remove a default."""
    if not (isinstance(base, dict) and isinstance(layer, dict)):
        return layer
    return base | {key: overlay(base.get(key), value) for key, value in layer.items()}


def as_settings(given: Any) -> Settings:
    """Return a dictionary from Python as a config file would hold it, with no paths, tuples or NumPy numbers."""

    def plain(value: Any) -> Any:
        if hasattr(value, "to_string"):  # An astropy unit or quantity is written as a config has it.
            return value.to_string()
        return value.tolist() if hasattr(value, "tolist") else os.fspath(value)

    try:
        return json.loads(json.dumps({**given}, default=plain))
    except (TypeError, ValueError, NotImplementedError) as error:
        raise InputError(f"Give settings as text, plain numbers, lists and dictionaries: {error}") from None
