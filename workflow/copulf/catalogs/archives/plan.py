"""Where each source is kept, and which of its settings make it the request that it is."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import urlsplit

from copulf.core.errors import InputError, raise_if_any, suggestion

Source = dict[str, Any]

_REQUEST_KEYS = ("service", "url", "id", "where", "split", "around", "cone", "order")
# These keys have an effect only with these services.
_OWN_KEYS = {
    "file": ("sha256", "saved_as", "format", "hdu"),
    "tap": ("id", "where", "split"),
    "vizier": ("id",),
    "xmatch": ("id", "around", "chunk_rows"),
    "mast": ("id", "cone"),
    "moc": ("id", "order", "sky_fraction"),
}
_OF_A_LOCAL_FILE = {"file", "format", "hdu", "rows", "columns", "citation"}


def is_download(source: Source) -> bool:
    return "file" not in source and source["service"] == "file"


def is_query(source: Source) -> bool:
    return "file" not in source and source["service"] != "file"


def saved_as(name: str, source: Source) -> str:
    """Return the path inside the folder of sources, which is laid out as a mirror is."""
    if is_query(source):
        return f"{name}.fits"
    last_part = re.sub(r"[^\w.+-]", "_", PurePosixPath(urlsplit(source["url"]).path).name)
    return source.get("saved_as", f"{name}/{last_part.lstrip('.') or name}")


def source_named(name: str, sources: dict[str, Source]) -> Source:
    if name not in sources:
        raise InputError(f"There is no source '{name}'; {suggestion(name, sources)}")
    return sources[name]


def parents(name: str, sources: dict[str, Source]) -> dict[str, Source]:
    """Return the sources whose positions this one's request sends."""
    around = sources[name].get("around", {}) if is_query(sources[name]) else {}
    return {parent: sources[parent] for parent in around}


def with_parents(names: list[str], sources: dict[str, Source]) -> dict[str, Source]:
    """These sources, after those that they need."""
    named = {name: source_named(name, sources) for name in names}
    return {key: source for name in named for key, source in parents(name, sources).items()} | named


def request_of(name: str, sources: dict[str, Source]) -> dict[str, Any]:
    """Return the settings that change what the service is asked."""
    positions = {
        parent: [source.get("columns", {}).get(axis) for axis in ("ra", "dec")]
        for parent, source in parents(name, sources).items()
    }
    return {key: sources[name][key] for key in _REQUEST_KEYS if key in sources[name]} | positions


def _idle_keys(source: Source) -> Iterator[str]:
    """Yield the keys that have no effect. A local `file` stands in for the download, whose keys may stay."""
    service = source.get("service", "file")
    idle = {key for keys in _OWN_KEYS.values() for key in keys} - {*_OWN_KEYS[service]}
    idle |= {"moc": {"rows", "columns"}, "xmatch": {"rows"}}.get(service, set())
    if "file" in source:
        idle = idle - {"format", "hdu", "rows"} if "service" in source else {*source} - _OF_A_LOCAL_FILE
    yield from sorted(idle & source.keys())
    for name, column in source.get("columns", {}).items():
        if column.get("text") or "sexagesimal" in column:
            used = {"names", "text", "nulls"} if "names" in column else {"sexagesimal"}
            # An angle is always in degrees, and may say so.
            unused = [key for key in column if key not in used and (key, column[key]) != ("unit", "deg")]
            yield from (f"columns.{name}.{key}" for key in unused)


def check_plan(sources: dict[str, Source]) -> None:
    """Refuse the problems that the schema of a single source cannot see."""
    problems = []
    owners: dict[str, str] = {}
    for name, source in sources.items():
        if not re.fullmatch(r"\w[\w+-]{0,99}", str(name)) or not isinstance(name, str):
            problems.append(f"{name!r} becomes a file's name: use a word of letters, digits and _ + -")
        for parent in source.get("around", {}):
            if parent not in sources:
                problems.append(
                    f"{name}.around: there is no source '{parent}'; {suggestion(parent, sources)}"
                )
            elif "around" in sources[parent]:
                problems.append(f"{name}.around: '{parent}' is itself a match; name a catalogue")
        problems += [f"{name}.{key} has no effect on this source; remove it" for key in _idle_keys(source)]
        if "split" in source and source["split"]["from"] >= source["split"]["to"]:
            problems.append(f"{name}.split: `from` must be below `to`")
        if "file" not in source and (owner := owners.setdefault(saved_as(name, source), name)) != name:
            problems.append(f"{name} and {owner} would be saved as the same file; change `saved_as`")
    raise_if_any(problems, "The config's sources have problems")
