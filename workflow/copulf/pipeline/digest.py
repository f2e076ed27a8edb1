"""Digests of a step's code and of the files that it reads, so that a change to either reruns it."""

import ast
import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from copulf.core.files import remembered_sha256
from copulf.core.paths import PACKAGE

_CHECKSUMS = Path(".snakemake", "copulf", "checksums")


def _source_file(module: str) -> Path | None:
    # A fit imports `notebook` only to show itself, which no step asks of it.
    if module.startswith("copulf.notebook"):
        return None
    package, *parts = module.split(".")
    path = PACKAGE.joinpath(*parts).with_suffix(".py")
    return path if package == "copulf" and parts and path.is_file() else None


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Expressions are most of a tree, and hold no imports."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)


@cache
def _parse(path: Path) -> tuple[str, frozenset[Path]]:
    """Return the syntax tree, which ignores comments and layout, and the library files that it imports."""
    tree = ast.parse(path.read_bytes())
    modules = []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return ast.dump(tree), frozenset(filter(None, map(_source_file, modules)))


@cache
def code_digest(step: str) -> str:
    reached, pending = set(), {PACKAGE / "pipeline" / "steps" / f"{step}.py"}
    while pending:
        reached.add(path := pending.pop())
        pending |= _parse(path)[1] - reached
    return hashlib.sha256("".join(_parse(path)[0] for path in sorted(reached)).encode()).hexdigest()[:16]


def content_digests(paths: Iterable[str | Path]) -> list[str]:
    """Return the SHA-256 of each file, and of any CDS ReadMe beside it, which may say what its columns are."""
    files = [file for path in map(Path, paths) for file in (path, path.with_name("ReadMe"))]
    return [remembered_sha256(file, _CHECKSUMS) for file in files if os.access(file, os.R_OK)]
