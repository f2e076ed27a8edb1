"""A recipe's fields: their rows in a shared table, those that hold no galaxy, and their notes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Bools
from copulf.core.errors import some_of
from copulf.core.settings import Settings
from copulf.samples.fields import has_volume, join_fields
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.sample import Sample
from copulf.samples.standard import field_names

_LIMITS = ("cut", "completeness", "depth")
_LOCAL = ("area_curve", "selects_if", "covered_if", "min_snr", "extinction", "akari")
_READING = ("column", "error", "noise", "scale", "divide_by", "sentinel", "limit_if", "limit", "confirm")


def rows_of_field(name: str, changes: Settings, galaxies: Galaxies) -> Bools | None:
    """Return those that a standard table's `field` column gives this field. None where the column does not decide."""
    (catalogue,) = galaxies.catalogues.values()
    if not galaxies.holders("field"):
        return None
    names = catalogue.parse(field_names)
    if (rows := names == name).any():
        return rows
    if not changes.keys() & {"table", "where", "exclude"}:
        galaxies.problems.append(f"no row has the field '{name}'; the table has {some_of(np.unique(names))}")
    return None


def one_sample(parts: Mapping[str, Sample], recipes: Mapping[str, Settings]) -> Sample:
    """An empty field was searched too. Only galaxies record limits, so it joins a field with the same ones."""
    members = {name: [name] for name in parts}
    notes = _notes(parts)
    for name in [name for name, part in parts.items() if not len(part) and has_volume(part)]:
        limits = _limits(recipes[name])
        twins = [key for key, part in parts.items() if len(part) and _limits(recipes[key]) == limits]
        if limits and twins:
            members[min(twins, key=lambda key: len(members[key]))] += members.pop(name)
        else:
            notes.append(
                f"The field {name} holds no galaxy, and no other field has the same limits, so densities "
                "leave out its volume."
            )
    joined = {}
    for name, names in members.items():
        area = parts[name].area_deg2 and sum(parts[each].area_deg2 or 0 for each in names)
        joined[" + ".join(names)] = replace(parts[name], area_deg2=area)
        if names[1:]:
            notes.append(
                f"There is no galaxy in {some_of(names[1:])}, whose area counts with that of {name}."
            )
    return replace(join_fields(joined), notes=tuple(notes))


def _limits(recipe: Settings) -> Settings | None:
    """Return all that sets a field's limits, unless they depend on its catalogue's columns."""
    if "table" in recipe:
        return None
    bands = {}
    for name, band in recipe["bands"].items():
        if band.keys() & {"area_curve", *_LIMITS[:2]}:
            if band.keys() & {*_LOCAL} or any(_is_column(band.get(key)) for key in _LIMITS):
                return None
            bands[name] = {key: value for key, value in band.items() if key not in _READING}
    return {"bands": bands, "z_range": list(recipe.get("z_range", ())), "rule": recipe.get("selection")}


def _is_column(amount: object) -> bool:
    return isinstance(amount, str) and ("*" in amount or not amount.lstrip("+-.")[:1].isdigit())


def _notes(parts: Mapping[str, Sample]) -> list[str]:
    """A note that is not every field's says whose it is."""
    owners: dict[str, list[str]] = {}
    for name, part in parts.items():
        for note in dict.fromkeys(part.notes):
            owners.setdefault(note, []).append(name)
    return [note if len(own) == len(parts) else f"{some_of(own)}: {note}" for note, own in owners.items()]
