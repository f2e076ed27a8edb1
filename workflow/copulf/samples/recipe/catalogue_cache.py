"""The tables and footprints that a recipe and its variants draw on, each read once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from astropy.table import Table

from copulf.catalogs.readers import as_table, read_catalogue
from copulf.catalogs.sources import footprint_of, map_columns, read_footprint, read_source
from copulf.core.errors import InputError, raise_if_any, suggestion
from copulf.core.files import sha256
from copulf.core.settings import Settings
from copulf.samples.inputs import catalogues_of, listed
from copulf.samples.recipe.galaxies import Catalogue


class Shelf:
    """`sources` maps a name to a path, a Table or a DataFrame; `definitions` is the table of sources."""

    def __init__(self, sources: Mapping[str, Any], definitions: Mapping[str, Settings]):
        self._sources, self._definitions = sources, definitions
        self._read: dict[Any, Any] = {}
        self.checksums: dict[str, str] = {}

    def open(self, recipe: Settings, where: str) -> tuple[dict[str, Catalogue], dict[str, Any]]:
        """The recipe's catalogues and footprints by name. Every unreadable one is reported at once."""
        ids, problems = _id_columns(recipe), []
        catalogues, footprints = {}, {}
        for name, origin in catalogues_of(recipe).items():
            try:
                catalogues[name] = Catalogue(self._load(origin, ids), origin.get("position"))
            except InputError as error:
                problems.append(str(error))
        for name, origin in recipe.get("footprints", {}).items():
            try:
                footprints[name] = self._load(origin, None)
            except InputError as error:
                problems.append(str(error))
        raise_if_any(list(dict.fromkeys(problems)), where)
        return catalogues, footprints

    def _load(self, origin: Settings, ids: tuple[str, ...] | None) -> Any:
        """A table whose `ids` columns stay text, or with no `ids` a footprint."""
        key = (origin.get("source"), origin.get("file"), origin.get("format"), origin.get("hdu"), ids)
        if key in self._read:
            return self._read[key]
        name = origin.get("source")
        if name and name not in self._sources:
            raise InputError(f"the source '{name}' was not supplied; {suggestion(name, self._sources)}")
        held = self._sources[name] if name else origin["file"]
        is_path = isinstance(held, str | Path)
        if ids is None:
            self._read[key] = read_footprint(Path(held)) if is_path else footprint_of(held)
        elif name:
            self._read[key] = self._source_table(name, held, ids, origin)
        else:
            self._read[key] = read_catalogue(held, origin.get("format"), ids, origin.get("hdu"))
        if is_path:
            self.checksums[name or str(held)] = sha256(Path(held))
        return self._read[key]

    def _source_table(self, name: str, held: Any, ids: tuple[str, ...], origin: Settings) -> Table:
        reading = {key: origin[key] for key in ("format", "hdu") if key in origin}
        definition = self._definitions.get(name, {}) | reading
        if isinstance(held, str | Path):
            table = read_source(name, definition, Path(held), ids)
        else:
            table = map_columns(name, definition, as_table(held, ids))
        return table if "file" in table.meta else Table(table, copy=False, meta={"file": f"source '{name}'"})


def _id_columns(recipe: Settings) -> tuple[str, ...]:
    joins = [catalogue.get("join", {}) for catalogue in catalogues_of(recipe).values()]
    references = [*listed(recipe.get("id", "id")), *(key for join in joins for key in listed(join.get("id")))]
    references += ["field"] * ("table" in recipe)
    return tuple(
        name for reference in references for name in (reference, reference.partition(".")[2]) if name
    )
