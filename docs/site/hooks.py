"""What the manual needs to become a site: its two generated pages, the files outside docs/, and its equations.

The pages are written to be read in the repository, so their links are relative to it and their equations are
`math` blocks. The site gets a copy of every file that a link leads to, under repository/.
"""

import json
import os
import re
import runpy
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import yaml
from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
_LINK = re.compile(r'(?<=\]\()(?!\w+:)[^)#\s]+|(?<=<img src=")[^"]+')
_EQUATION = re.compile(r"^```math\n(.*?)^```$", flags=re.DOTALL | re.MULTILINE)
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    waiting = [*sorted(DOCS.glob("*.md")), ROOT / "README.md", ROOT / "CHANGELOG.md"]
    done = set()
    while waiting:
        if (path := waiting.pop()) in done or not path.is_file():
            continue
        done.add(path)
        if path.suffix == ".md":
            content = _page(path)
            waiting += [(path.parent / link).resolve() for link in _LINK.findall(path.read_text("utf-8"))]
        else:
            content = path.read_bytes()
        if known := files.get_file_from_path(_address(path)):
            files.remove(known)
        files.append(File.generated(config, _address(path), content=content))
    files.append(File.generated(config, "api.md", content=_python_reference()))
    files.append(File.generated(config, "keys.md", content=_key_reference()))
    return files


def _address(path: Path) -> str:
    """Return a file's place in the site. A browser shows source code only if it is named as text."""
    place = path.relative_to(DOCS) if path.is_relative_to(DOCS) else "repository" / path.relative_to(ROOT)
    return place.as_posix() + ("" if path.suffix in (".md", ".png") else ".txt")


def _page(path: Path) -> str:
    def in_site(link: re.Match[str]) -> str:
        return os.path.relpath(_address((path.parent / link[0]).resolve()), Path(_address(path)).parent)

    text = _LINK.sub(in_site, path.read_text("utf-8"))
    return _EQUATION.sub(lambda tex: f'<div class="equation">{convert(tex[1], display="block")}</div>', text)


def _python_reference() -> str:
    modules = runpy.run_path(str(ROOT / "workflow/copulf/__init__.py"))["_EXPORTS"]
    entries = [f"::: copulf.{modules[name]}.{name}" for name in sorted(modules, key=str.lower)]
    opening = "Each is used as `copulf.NAME`. [Work in Python](python.md) says which does what."
    return "\n\n".join(["# Python functions and classes", opening, *entries])


def _key_reference() -> str:
    lines = [
        "# Every config key",
        "\nThese are the schemas that a config is checked against. `NAME` stands for a name that you choose. "
        "[Configuration](repository/config/README.md) explains how the keys are used together.",
    ]
    for path in sorted((ROOT / "workflow/schemas").glob("*.schema.yaml")):
        schema = yaml.safe_load(path.read_text("utf-8"))
        lines += [f"\n## {path.name.split('.')[0]}\n", schema.get("description", ""), ""]
        lines += ["| Key | Values | Default | Meaning |", "|---|---|---|---|"]
        lines += _rows(schema, schema, "")
    return "\n".join(lines)


def _rows(node: dict[str, Any], schema: dict[str, Any], prefix: str) -> Iterator[str]:
    """Yield a table's row for each key below this node, however deep."""
    for key, child in node.get("properties", {}).items():
        child = _resolved(child, schema)
        default = f"`{json.dumps(child['default'])}`" if "default" in child else ""
        meaning = escape(child.get("description", ""), quote=False).replace("|", "&#124;")
        yield f"| `{prefix}{key}` | {_values(child, schema)} | {default} | {meaning} |"
        yield from _rows(child, schema, f"{prefix}{key}.")
    for keyword, step in ("additionalProperties", "NAME."), ("items", ""):
        if isinstance(node.get(keyword), dict):
            yield from _rows(_resolved(node[keyword], schema), schema, prefix + step)
    for choice in _choices(node):
        yield from _rows(_resolved(choice, schema), schema, prefix)


def _choices(node: dict[str, Any]) -> list[dict[str, Any]]:
    return [*node.get("anyOf", []), *([node["else"], node["if"] | node["then"]] if "else" in node else [])]


def _resolved(node: dict[str, Any] | bool, schema: dict[str, Any]) -> dict[str, Any]:
    if isinstance(node, bool):
        return {}
    if not node.get("$ref", "").startswith("#/$defs/"):
        return node
    return _resolved(schema["$defs"][node["$ref"].removeprefix("#/$defs/")], schema) | node


def _values(node: dict[str, Any], schema: dict[str, Any]) -> str:
    if "enum" in node or "const" in node:
        return ", ".join(
            f"`{json.dumps(value).strip(chr(34))}`" for value in node.get("enum", [node.get("const")])
        )
    if "type" not in node:
        choices = (_values(_resolved(choice, schema), schema) for choice in _choices(node))
        return " or ".join(dict.fromkeys(filter(None, choices)))
    kinds = node["type"] if isinstance(node["type"], list) else [node["type"]]
    words = " or ".join(
        {"object": "mapping", "array": "list", "string": "text"}.get(kind, kind) for kind in kinds
    )
    return ", ".join([words, *(f"{sign} {node[key]}" for key, sign in _BOUNDS.items() if key in node)])
