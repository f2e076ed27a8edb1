"""The tables, footprints and curves that a recipe draws on, and what it says of their columns."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from copulf.catalogs.columns import Catalogue
from copulf.catalogs.declared_units import read_unit
from copulf.catalogs.readers import as_table, read_catalogue
from copulf.catalogs.sources import map_columns, read_footprint, read_source
from copulf.core.errors import InputError, noted, raise_if_any, suggestion
from copulf.core.files import sha256
from copulf.core.settings import Settings, merge
from copulf.samples.inputs import bands_of, catalogues_of, curves_of, listed
from copulf.samples.ledger import Ledger
from copulf.samples.recipe.arithmetic import Curve, Operand
from copulf.samples.recipe.galaxies import Galaxies, Names, Statement
from copulf.samples.recipe.joins import join_catalogues
from copulf.samples.recipe.units import is_logarithm, is_magnitude

_TERM = re.compile(r"(?<![\w.])[A-Za-z_][\w.]*")


@dataclass
class Library:
    """This reads each file once, for a recipe and all its fields and variants."""

    sources: Mapping[str, Any]
    """Each name has a path, a Table or a DataFrame."""
    definitions: Mapping[str, Settings]
    checksums: dict[str, str] = field(default_factory=dict)
    absent_words: dict[tuple[str, str], str | None] = field(default_factory=dict)
    _read: dict[Any, Any] = field(default_factory=dict)

    def joined(self, recipe: Settings) -> tuple[Galaxies, Ledger]:
        """Return the recipe's catalogues side by side. Variants seldom change them, and then share the matching."""
        reading = [catalogues_of(recipe), list(_statements(recipe)), recipe.get("columns", {})]
        if (key := json.dumps([*reading, recipe.get("footprints")])) not in self._read:
            self._read[key] = join_catalogues(self._open(recipe))
        galaxies, ledger = self._read[key]
        return galaxies, Ledger([*ledger.entries], [*ledger.dropped])

    def _open(self, recipe: Settings) -> Galaxies:
        """Return the catalogues with no galaxy yet. Every unreadable file is reported."""
        derived = {name: str(expression) for name, expression in recipe.get("columns", {}).items()}
        names = Names(catalogues_of(recipe), list(_statements(recipe)), self.absent_words, derived)
        ids = [reference for reference, key, value in names.statements if (key, value) == ("roles", "id")]
        text = (*ids, *(reference.partition(".")[2] for reference in ids), *["field"] * ("table" in recipe))
        catalogues = {}
        problems: list[str] = []
        for name, origin in names.origins.items():
            with noted(problems):
                catalogues[name] = Catalogue(self._load(origin, text))
        for name, origin in recipe.get("footprints", {}).items():
            with noted(problems):
                names.footprints[name] = self._load(origin, None)
        for at, (name, origin) in enumerate(curves_of(recipe).items()):
            with noted(problems):
                names.curves[f"curve_{at}"] = self._curve(origin, (origin["x"], origin["y"]))
                names.derived[name] = f"curve_{at}({origin['at']})"
        raise_if_any(problems)
        return Galaxies(catalogues, dict.fromkeys(catalogues, np.arange(0)), names).with_statements()

    def with_area_curve(self, recipe: Settings) -> Settings:
        """Restate an `area_curve` as its widest area, and the share of that in which each value would be found."""
        for name, band in bands_of(recipe).items():
            if origin := band.get("area_curve"):
                curve = self._curve(origin, origin["columns"], (band["unit"], "deg2"))
                if (areas := curve.y.values).min() < 0 or not areas.any():
                    raise InputError(f"bands.{name}: the areas of `area_curve` must be positive")
                points = np.column_stack([curve.x.values, areas / areas.max()]).tolist()
                bands = {name: {"completeness": points}}
                return merge(recipe, {"area_deg2": float(areas.max()), "bands": bands})
        return recipe

    def _curve(self, origin: Settings, names: Sequence[str], units: Sequence[Any] = (None, None)) -> Curve:
        """Return two columns as a curve, in these units or their own. Points that share an x are averaged."""
        table = Catalogue(self._load(origin, ()))
        x, y = (table[name].numbers(unit) for name, unit in zip(names, units, strict=True))
        known = np.isfinite(x + y)
        x, point, repeats = np.unique(x[known], return_inverse=True, return_counts=True)
        if len(x) < 2:
            raise InputError(f"{table.file} has under two points in {' and '.join(names)}")
        x_unit, y_unit = (read_unit(table[name].unit) for name in names)
        return Curve(Operand(x, unit=x_unit), Operand(np.bincount(point, y[known]) / repeats, unit=y_unit))

    def _load(self, origin: Settings, text: tuple[str, ...] | None) -> Any:
        """Return a table whose `text` columns are never taken for numbers, or with None a footprint."""
        name, reading = origin.get("source"), {key: origin[key] for key in ("format", "hdu") if key in origin}
        if (key := (name, origin.get("file"), *reading.items(), text)) in self._read:
            return self._read[key]
        if name and name not in self.sources:
            raise InputError(f"the source '{name}' was not supplied; {suggestion(name, self.sources)}")
        held = self.sources[name] if name else origin["file"]
        definition, is_path = self.definitions.get(name or "", {}) | reading, isinstance(held, str | Path)
        if text is None:
            found = read_footprint(held)
        elif not name:
            found = read_catalogue(held, text=text, **reading)
        elif is_path:
            found = read_source(name, definition, Path(held), text)
        elif reading:
            raise InputError(f"the source '{name}' is a table already, so `format` and `hdu` have no effect")
        else:
            found = map_columns(name, definition, as_table(held))
            found.meta = {"file": f"source '{name}'", **found.meta}
        if is_path:
            self.checksums[name or str(held)] = sha256(Path(held))
        return self._read.setdefault(key, found)


def _statements(recipe: Settings) -> Iterator[Statement]:
    """Yield what the recipe says of its columns, which then holds wherever they are used."""
    for column, unit in recipe.get("units", {}).items():
        yield column, "unit", unit
    for column, codes in recipe.get("blank", {}).items():
        yield from ((column, "blanks", code) for code in listed(codes))
    joined = [own.get("join", {}).get("id") for own in catalogues_of(recipe).values()]
    roles = [("id", columns) for columns in (recipe.get("id", "id"), *joined)]
    if "table" not in recipe:
        distance = recipe.get("distance")
        roles += [("distance", distance["column"] if isinstance(distance, dict) else distance)]
        roles += [("redshift", recipe.get("redshift", "z")), ("velocity", recipe.get("velocity"))]
        for band in recipe["bands"].values():
            roles += [("error", band.get("error")), ("error", band.get("noise"))]
            if is_magnitude(band["unit"]):
                roles.append(("magnitude", band["column"]))
            elif not (band.get("signed") or is_logarithm(band["unit"])):
                roles.append(("flux", band["column"]))
            for column, code in product(listed(band["column"]), listed(band.get("sentinel"))):
                # In an expression, a code as large as 99 is no number in any of its columns.
                terms = _TERM.findall(str(recipe.get("columns", {}).get(column, column))) * (abs(code) >= 90)
                yield from ((each, "sentinels", code) for each in (column, *terms))
    yield from ((str(column), "roles", role) for role, columns in roles for column in listed(columns))
