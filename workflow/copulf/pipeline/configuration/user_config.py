"""A config as the user wrote it: its files, read as YAML 1.2, and its paths."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from copulf.core.errors import InputError, raise_if_any
from copulf.core.settings import Settings, overlay

_PATH_KEYS = ("table", "file", "mirror")
_TAG = "tag:yaml.org,2002:"


def read_config(files: Sequence[Path], assignments: Sequence[str] = ()) -> Settings:
    """Return the config that `--configfile` and `--config` give."""
    config: Settings = {}
    for layer in [*map(_read_file, files), *map(_read_assignment, assignments)]:
        config = overlay(config, layer)
    return config


def _read_assignment(text: str) -> Settings:
    key, equals, value = text.partition("=")
    try:
        if equals:
            return {key: _load(value, f"--config {key}")}
    except YAMLError:
        return {key: value}
    raise InputError(f"--config takes KEY=VALUE, not '{text}'. For a file, use --configfile.")


def _read_file(path: Path) -> Settings:
    try:
        content = _load(path.read_text(encoding="utf-8"), f"The config {path}")
    except YAMLError as error:
        hint = "Indent with spaces, and quote a value that holds brackets or a colon, such as 'MAG_APER[0]'."
        raise InputError(f"The config {path} cannot be read: {error}\n{hint}") from None
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"The config {path} cannot be read: {error}") from None
    if not isinstance(content, dict):
        raise InputError(f"The config {path} should hold keys and values, such as `analysis: mine`.")
    return content


def _load(text: str, where: str) -> Any:
    yaml = YAML(typ="safe", pure=True)
    if (root := yaml.compose(text)) is None:
        return None
    problems: list[str] = []
    for node in _nodes(root, set()):
        if isinstance(node, MappingNode):
            problems += _lost_settings(node)
            for key, _ in node.value:
                # A key is a name, even 007 or 0.50.
                if isinstance(key, ScalarNode) and key.value != "<<":
                    key.tag = f"{_TAG}str"
        elif isinstance(node, ScalarNode) and _is_only_text(node):
            node.tag = f"{_TAG}str"
    raise_if_any(problems, f"{where} has problems")
    return yaml.constructor.construct_document(root)


def _nodes(node: Node, visited: set[int]) -> Iterator[Node]:
    if id(node) not in visited:
        visited.add(id(node))
        yield node
        for item in () if isinstance(node, ScalarNode) else node.value:
            for child in item if isinstance(node, MappingNode) else [item]:
                yield from _nodes(child, visited)


def _is_only_text(node: ScalarNode) -> bool:
    """YAML 1.2 has neither dates nor numbers such as 2024_01, but the library keeps both from 1.1."""
    kind = str(node.tag).removeprefix(_TAG)
    return kind == "timestamp" or (kind in ("int", "float") and "_" in node.value)


def _lost_settings(node: MappingNode) -> Iterator[str]:
    """Find a key given twice, or a value that a comma inside braces cut short."""
    lines: dict[str, int] = {}
    for key, value in node.value:
        line = key.start_mark.line + 1
        if str(key.value) in lines:
            yield f"line {line}: the key '{key.value}' is already on line {lines[key.value]}; rename or remove one"
        has_colon = ":" in key.end_mark.buffer[key.end_mark.pointer : value.end_mark.pointer]
        if node.flow_style and not (has_colon or value.value):
            yield (
                f"line {line}: '{key.value}' stands alone, since a comma inside {{ }} ends a value; "
                'quote the whole value, as in "flag in 1, 2", and write numbers with a point and no commas'
            )
        lines[str(key.value)] = line


def as_meant(config: Settings, files: Sequence[Path]) -> Settings:
    """Take each path from the folder of the file that holds it."""
    return _interpret(config, [(_folder_of(file), _read_file(file)) for file in files], "")


def _folder_of(file: Path) -> Path:
    """Keep it relative where possible, so that a project has the same settings wherever it is moved."""
    folder = file.absolute().parent
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def _interpret(value: Any, written: list[tuple[Path, Any]], key: str) -> Any:
    if isinstance(value, dict):
        mappings = [(folder, content) for folder, content in written if isinstance(content, dict)]
        return {
            str(name): _interpret(item, [(at, content.get(name)) for at, content in mappings], name)
            for name, item in value.items()
        }
    if isinstance(value, list):
        return [_interpret(item, [], "") for item in value]
    if isinstance(value, str) and (key in _PATH_KEYS or (key == "form" and ".py:" in value)):
        folders = [Path(), *(folder for folder, content in written if content == value)]
        return str(folders[-1] / Path(value).expanduser())
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)  # Which the schemas then refuse, as not a number.
    return value
