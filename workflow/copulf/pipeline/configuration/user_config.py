"""A config as the user wrote it: its files, its paths and YAML's traps."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from copulf.errors import InputError, raise_if_any

Settings = dict[str, Any]

_PATH_KEYS = ("table", "file", "mirror")
# YAML 1.1 takes 1e-3 for text.
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def merge(base: Settings, changes: Settings) -> Settings:
    """Mappings merge key by key, null removes a key, and anything else replaces."""
    merged = dict(base)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = merge(base[key] if isinstance(base.get(key), dict) else {}, value)
        else:
            merged[key] = value
    return merged


def read_config(files: Sequence[Path], assignments: Sequence[str] = ()) -> Settings:
    """What Snakemake makes of `--configfile` and `--config`."""
    config: Settings = {}
    for layer in [*map(_read_file, files), *map(_read_assignment, assignments)]:
        config = _overlay(config, layer)
    return config


def _overlay(base: Any, layer: Any) -> Any:
    """Unlike `merge` it keeps nulls, which have yet to remove a default."""
    if not (isinstance(base, dict) and isinstance(layer, dict)):
        return layer
    return base | {key: _overlay(base.get(key), value) for key, value in layer.items()}


def _read_assignment(text: str) -> Settings:
    key, equals, value = text.partition("=")
    try:
        if equals:
            return {key: yaml.safe_load(value)}
    except yaml.YAMLError:
        return {key: value}
    raise InputError(f"--config takes KEY=VALUE, not '{text}'. For a file, use --configfile.")


def _read_file(path: Path) -> Settings:
    try:
        text = path.read_bytes()
        content = yaml.safe_load(text)
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"The config {path} cannot be read: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"The config {path} should hold keys and values, such as `analysis: mine`.")
    raise_if_any(list(_lost_settings(yaml.compose(text), set())), f"The config {path} has problems")
    return content


def _lost_settings(node: yaml.Node | None, visited: set[int]) -> Iterator[str]:
    """YAML silently keeps the last of two equal keys, and inside braces ends a value at its first comma."""
    if id(node) in visited or not isinstance(node, yaml.MappingNode):
        return
    visited.add(id(node))
    lines: dict[str, int] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if str(key.value) in lines:
            yield f"line {line}: the key '{key.value}' is already on line {lines[key.value]}; rename or remove one"
        if (
            node.flow_style
            and ":" not in key.end_mark.buffer[key.end_mark.pointer : value.end_mark.pointer]
            and not value.value
        ):
            yield (
                f"line {line}: '{key.value}' stands alone, since a comma inside {{ }} ends a value; "
                'quote the whole value, as in "flag in 1, 2", and write numbers with a point and no commas'
            )
        lines[str(key.value)] = line
        yield from _lost_settings(value, visited)


def as_meant(config: Settings, files: Sequence[Path]) -> Settings:
    """With numbers for exponents, text for keys, and each path resolved against the file that holds it."""
    return _interpret(config, [(file.absolute().parent, _read_file(file)) for file in files], "")


def _interpret(value: Any, written: list[tuple[Path, Any]], key: str) -> Any:
    if isinstance(value, dict):
        mappings = [(folder, content) for folder, content in written if isinstance(content, dict)]
        return {
            str(name): _interpret(item, [(at, content.get(name)) for at, content in mappings], name)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_interpret(item, [], "") for item in value]
    if isinstance(value, str) and key in _PATH_KEYS:
        folders = [Path.cwd(), *(folder for folder, content in written if content == value)]
        return str((folders[-1] / Path(value).expanduser()).resolve())
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # Which the schemas then refuse, as not a number.
    return float(value) if isinstance(value, str) and _EXPONENT.fullmatch(value) else value
