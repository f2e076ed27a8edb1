"""From a recipe and its catalogues to a checked sample, with an account of every galaxy left out."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from textwrap import indent
from typing import Any

import numpy as np

from copulf.core.errors import InputError, noted, raise_if_any, some_of
from copulf.core.settings import Settings, as_settings
from copulf.samples.fields import has_volume, join_fields, mismatches
from copulf.samples.inputs import by_field, fields_of, listed, variants_of, whole_of
from copulf.samples.ledger import Ledger, diagnostics_of, findings, format_ledger
from copulf.samples.plausibility import repeated_galaxies
from copulf.samples.recipe.catalogues import Library
from copulf.samples.recipe.checks import recipe_problems
from copulf.samples.recipe.contradictions import mistyped_words
from copulf.samples.recipe.curves import has_limit
from copulf.samples.recipe.part import Part
from copulf.samples.sample import Sample
from copulf.samples.standard_columns import as_given, columns_of
from copulf.samples.validation import setting_problems

# With the first keys a band's limit differs from galaxy to galaxy, and the second have no bearing on it.
_LOCAL = {"area_curve", "selects_if", "covered_if", "min_snr", "extinction", "akari"}
_READING = {"column", "error", "noise", "scale", "divide_by", "sentinel", "limit_if", "limit", "confirm"}


def build_sample(
    recipe: Settings,
    sources: Mapping[str, Any] | None = None,
    definitions: Mapping[str, Settings] | None = None,
) -> Sample:
    """Turn catalogues into a checked sample.

    Parameters
    ----------
    recipe : dict
        A sample's settings, as they stand in a config file. With `redshift_bins` the result spans all the bins, and
        with `given` every fit to it is conditional on that band.
    sources : mapping of str to path, astropy.table.Table or pandas.DataFrame, optional
        The catalogue for each `source` that the recipe names.
    definitions : mapping of str to dict, optional
        The table of sources, which gives a source's columns their names and units.

    Returns
    -------
    Sample
        Its ``provenance["ledger"]`` counts the galaxies that each step left out.

    Raises
    ------
    InputError
        For mistakes in the recipe and the data, and wherever the two contradict each other.

    Examples
    --------
    >>> table = {"z": [0.02, 0.03], "w50": [100.0, 250.0], "mask": [0, 2]}
    >>> bands = {"width": {"column": "w50", "unit": "km/s"}}
    >>> import copulf
    >>> sample = copulf.build_sample({"source": "mine", "exclude": "mask & 2", "bands": bands}, {"mine": table})
    >>> sample.bands["width"].log_l.tolist()
    [2.0]
    """
    return as_given(Builder(sources, definitions).build(as_settings(recipe)))


def build_with_variants(recipe: Settings, *sources: Any) -> tuple[Sample, dict[str, Sample]]:
    builder = Builder(*sources)
    return builder.build(recipe), builder.variants(recipe)


class Builder:
    """This builds a sample and its variants, which share the reading of files and any matching that they can."""

    def __init__(self, sources: Mapping[str, Any] | None = None, definitions: Any = None):
        self._library = Library(sources or {}, definitions or {})
        self._parts: dict[str, Part] = {}

    def variants(self, recipe: Settings) -> dict[str, Sample]:
        return {label: self.build(changed, label) for label, changed in variants_of(recipe).items()}

    def dropped(self) -> Iterator[tuple[list[str], str, str, str]]:
        """Yield the ids that the last build dropped at each step, with the field, the step and the reason."""
        for field, part in self._parts.items():
            for step, reason, rows in part.ledger.dropped:
                yield part.names_of(rows()), field, step, reason

    def build(self, recipe: Settings, variant: str | None = None) -> Sample:
        name = recipe.get("name", "sample")
        where = f"The sample {name!r}{f' (variant {variant!r})' if variant else ''} has problems"
        raise_if_any(recipe_problems(recipe, bool(variant)), where)
        recipe, problems = whole_of(recipe), list[str]()
        with noted(problems):
            sample = replace(self._built(recipe), name=name)
            if not len(sample):
                account = indent(format_ledger(sample.provenance["ledger"]), "    ")
                fix = "Loosen the step that drops them, or take this sample or bin out of the config."
                raise InputError(f"the sample is empty; its ledger shows why:\n{account}\n    {fix}")
            if "given" in recipe and recipe["given"] not in sample.bands:
                raise InputError(f"`given` must name one of the bands, {some_of(sample.bands)}")
            columns_of(sample)
        raise_if_any([*mistyped_words(recipe, self._library.absent_words), *problems], where)
        record: Settings = {key: recipe[key] for key in ("given", "paper_rho") if key in recipe}
        record |= {"settings": recipe, "input_sha256": dict(self._library.checksums)}
        record["diagnostics"] = diagnostics_of(sample)
        if "table" not in recipe:  # An exported table has these notes already.
            sample = replace(sample, notes=(*sample.notes, *findings(sample, record["diagnostics"])))
        if recipe.get("outliers") == "keep":
            sample = replace(sample, is_outlier=np.zeros(len(sample), bool))
        return replace(sample, provenance=sample.provenance | record)

    def _built(self, recipe: Settings) -> Sample:
        recipes, self._parts = fields_of(recipe) or {"": recipe}, {}
        found: dict[str, list[str]] = {name: [] for name in recipes}
        for name, own in recipes.items():
            with noted(found[name]):
                self._parts[name] = Part(own, self._library, name, recipe.get("fields", {}).get(name))
        raise_if_any(by_field(found))
        parts = {name: part.sample for name, part in self._parts.items()}
        if "fields" not in recipe:
            return parts[""]
        raise_if_any(mismatches(parts))
        size = sum(map(len, parts.values()))
        sample = _one_sample(parts, recipes) if size else parts[name]
        raise_if_any([*setting_problems(sample), *repeated_galaxies(sample, listed(recipe.get("confirm")))])
        record = {
            key: [{"field": name, **entry} for name, part in parts.items() for entry in part.provenance[key]]
            for key in ("ledger", "matches")
        }
        record["ledger"].append({"field": "", **Ledger().record("all fields", size, size, "")})
        return replace(sample, provenance=sample.provenance | record)


def _one_sample(parts: Mapping[str, Sample], recipes: Mapping[str, Settings]) -> Sample:
    """An empty field was searched too. Only galaxies record limits, so it joins a field with the same ones."""
    members, notes, joined = {name: [name] for name in parts}, [], {}
    for note in dict.fromkeys(note for part in parts.values() for note in part.notes):
        owners = [name for name, part in parts.items() if note in part.notes]
        notes.append(note if len(owners) == len(parts) else f"{some_of(owners)}: {note}")
    for name in [name for name, part in parts.items() if not len(part) and has_volume(part)]:
        limits = _limits(recipes[name])
        if twins := [key for key in parts if limits and len(parts[key]) and _limits(recipes[key]) == limits]:
            members[min(twins, key=lambda key: len(members[key]))] += members.pop(name)
        else:
            why = "no other field has the same limits, so densities leave out its volume"
            notes.append(f"The field {name} holds no galaxy, and {why}.")
    for name, (_, *empty) in members.items():
        area = parts[name].area_deg2 and sum(parts[each].area_deg2 or 0 for each in members[name])
        joined[" + ".join(members[name])] = replace(parts[name], area_deg2=area)
        if empty:
            notes.append(f"There is no galaxy in {some_of(empty)}, whose area counts with that of {name}.")
    return replace(join_fields(joined), notes=tuple(notes))


def _limits(recipe: Settings) -> Settings | None:
    """Return all that sets a field's limits, unless they depend on its catalogue's columns."""
    if "table" in recipe:
        return None
    bands = {name: band for name, band in recipe["bands"].items() if has_limit(band)}
    for band in bands.values():
        texts = [band[key] for key in ("cut", "depth") if isinstance(band.get(key), str)]
        if band.keys() & _LOCAL or any("*" in text or not text.lstrip("+-.")[:1].isdigit() for text in texts):
            return None
    bands = {name: {key: band[key] for key in band.keys() - _READING} for name, band in bands.items()}
    return {"bands": bands, "z_range": list(recipe.get("z_range", ())), "rule": recipe.get("selection")}
