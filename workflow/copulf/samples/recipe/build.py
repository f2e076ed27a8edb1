"""From a recipe and its catalogues to a checked sample, with an account of every galaxy left out."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from textwrap import indent
from typing import Any

import numpy as np
from numpy.typing import NDArray

from copulf.core.arrays import Floats
from copulf.core.cosmology import Cosmology
from copulf.core.errors import InputError, raise_if_any, some_of
from copulf.core.settings import Settings, as_settings
from copulf.samples.fields import mismatches, with_area, with_rule, within
from copulf.samples.inputs import bands_of, by_field, catalogues_of, curves_of, fields_of, listed, variants_of
from copulf.samples.ledger import Ledger, Test, diagnostics_of, findings, format_ledger
from copulf.samples.noise import with_noise_learnt
from copulf.samples.plausibility import doubts, repeated_galaxies
from copulf.samples.recipe.band_columns import amounts
from copulf.samples.recipe.catalogue_cache import CatalogueCache
from copulf.samples.recipe.checks import idle_position_errors, recipe_problems
from copulf.samples.recipe.column_rules import rules_of
from copulf.samples.recipe.conditions import all_hold, holds, where_tests
from copulf.samples.recipe.contradictions import (
    band_contradictions,
    check_extinction,
    refuse_codes,
    refuse_unexplained,
    unmet_conditions,
)
from copulf.samples.recipe.curves import finished, has_limit, unjudged, with_curves
from copulf.samples.recipe.fields import one_sample, rows_of_field
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.joins import Joined, join_catalogues
from copulf.samples.recipe.photometry import Measured, measure, with_estimated_depth
from copulf.samples.recipe.positions import find_errors, find_names, find_places, find_positions
from copulf.samples.recipe.redshifts import with_photometric_redshifts
from copulf.samples.recipe.rivals import with_rivals
from copulf.samples.sample import Band, Sample
from copulf.samples.selection import Cuts
from copulf.samples.soft_limits import Completeness
from copulf.samples.standard import columns_of, sample_from_table
from copulf.samples.validation import (
    sample_problems,
    selection_problems,
    setting_problems,
)

_SIMULATED = "Simulated data. Recovering its truth tests the pipeline, and confirms no published result."
_TRUTH = ("rho", "vine", "marginals", "n0")
_NO_CUT = "No band has a cut, so the galaxies are taken to have been selected on something else."


def build_sample(
    recipe: Settings,
    sources: Mapping[str, Any] | None = None,
    definitions: Mapping[str, Settings] | None = None,
) -> Sample:
    """Turn catalogues into a checked sample.

    Parameters
    ----------
    recipe : dict
        A sample's settings, as they stand in a config file.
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
        With every mistake in the recipe and the data, and wherever the two contradict each other.

    Examples
    --------
    >>> table = {"z": [0.02, 0.03], "w50": [100.0, 250.0], "mask": [0, 2]}
    >>> bands = {"width": {"column": "w50", "unit": "km/s"}}
    >>> import copulf
    >>> sample = copulf.build_sample({"source": "mine", "exclude": "mask & 2", "bands": bands}, {"mine": table})
    >>> sample.bands["width"].log_l.tolist()
    [2.0]
    """
    return _Builder(CatalogueCache(sources, definitions)).build(as_settings(recipe))


def build_with_variants(
    recipe: Settings,
    sources: Mapping[str, Any] | None = None,
    definitions: Mapping[str, Settings] | None = None,
) -> tuple[Sample, dict[str, Sample]]:
    builder = _Builder(CatalogueCache(sources, definitions))
    sample = builder.build(recipe)
    return sample, {label: builder.build(changed, label) for label, changed in variants_of(recipe).items()}


@dataclass(frozen=True)
class _Part:
    """A part is one field, or a sample that has none."""

    sample: Sample
    ledger: list[dict[str, Any]]
    matches: list[dict[str, Any]]
    problems: list[str]


class _Builder:
    def __init__(self, cache: CatalogueCache):
        self._cache = cache
        self._joined: dict[str, Joined] = {}
        self._absent_words: dict[tuple[str, str], str | None] = {}

    def build(self, recipe: Settings, variant: str | None = None) -> Sample:
        name = recipe.get("name", "sample")
        where = f"The sample {name!r}{f' (variant {variant!r})' if variant else ''} has problems"
        raise_if_any(
            recipe_problems(recipe) or ([] if variant else list(idle_position_errors(recipe))), where
        )
        built = self._fields(recipe, where) if "fields" in recipe else self._part(recipe, where)
        sample, problems = replace(built.sample, name=name), built.problems
        problems += [
            f"a condition looks for '{word}', but '{column}' holds {held}; correct it (a list is written "
            f"`{column} in A, B`, and conditions are joined by `and`), or add `confirm: text` to the sample"
            for (column, word), held in self._absent_words.items()
            if held
        ]
        if not len(sample) and not problems:
            account = indent(format_ledger(built.ledger), " " * 4)
            problems.append(
                f"the sample is empty; its ledger shows why:\n{account}\n"
                "    Loosen the step that drops them, or take this sample or bin out of the config."
            )
        raise_if_any(list(dict.fromkeys(problems)), where)
        columns_of(sample)
        diagnostics = diagnostics_of(sample)
        # An exported table has these notes already.
        notes = sample.notes if "table" in recipe else (*sample.notes, *findings(sample, diagnostics))
        record = {
            "settings": recipe,
            "input_sha256": dict(self._cache.checksums),
            "ledger": built.ledger,
            "matches": built.matches,
            "diagnostics": diagnostics,
        }
        if recipe.get("outliers") == "keep":
            sample = replace(sample, is_outlier=np.zeros(len(sample), bool))
        return replace(sample, notes=notes, provenance=sample.provenance | record)

    def _part(self, recipe: Settings, where: str, field: tuple[str, Settings] | None = None) -> _Part:
        recipe = self._cache.with_area_curve(recipe)
        joined = self._join(recipe, where)
        ledger = Ledger(list(joined.ledger.entries))
        everyone = replace(joined.galaxies, problems=list(joined.galaxies.problems))
        if "table" in recipe:
            sample, galaxies = _from_table(recipe, everyone, ledger, field)
        else:
            sample, galaxies = _from_catalogues(recipe, everyone, ledger)
        sample = with_photometric_redshifts(_described(sample, recipe, galaxies), recipe, galaxies)

        problems = galaxies.problems
        problems += unmet_conditions(recipe, everyone)
        if "selection" not in recipe and not _is_exported(recipe, galaxies):
            problems += selection_problems(sample)
        if len(sample):
            problems += sample_problems(sample, recipe.get("name", "sample"), galaxies.locate)
        if not problems and not _is_exported(recipe, galaxies):
            # An AKARI cut follows each galaxy's colour by design, and a note says how far that follows luminosity.
            is_akari = any("akari" in band for band in bands_of(recipe).values())
            problems += doubts(sample, listed(recipe.get("confirm")) + ["independent_cuts"] * is_akari)
        if not problems and (not _is_exported(recipe, galaxies) or "error_correlations" in recipe):
            sample = with_noise_learnt(sample)
        if "z_range" in recipe and not problems:
            sample = within(sample, recipe["z_range"])
        return _Part(sample, ledger.entries, joined.matches, problems)

    def _fields(self, recipe: Settings, where: str) -> _Part:
        recipes, parts, found = fields_of(recipe), {}, {}
        for name, own in recipes.items():
            try:
                parts[name] = self._part(own, where, (name, recipe["fields"][name]))
                found[name] = parts[name].problems
            except InputError as error:
                found[name] = [str(error).removeprefix(f"{where}:\n  - ")]
        raise_if_any(by_field(found), where)
        samples = {name: part.sample for name, part in parts.items()}
        raise_if_any(list(mismatches(samples)), where)
        size, total = sum(map(len, samples.values())), Ledger()
        total.record("all fields", size, size, "")
        ledger = [{"field": name, **entry} for name, part in parts.items() for entry in part.ledger]
        matches = [{"field": name, **match} for name, part in parts.items() for match in part.matches]
        sample = one_sample(samples, recipes) if size else next(iter(samples.values()))
        problems = [*setting_problems(sample), *repeated_galaxies(sample, listed(recipe.get("confirm")))]
        return _Part(sample, [*ledger, {"field": "", **total.entries[0]}], matches, problems)

    def _join(self, recipe: Settings, where: str) -> Joined:
        """Variants seldom change the catalogues, and then share the reading and the matching."""
        catalogues, origins = catalogues_of(recipe), curves_of(recipe)
        rules = rules_of(
            recipe, {name: self._cache.curve(own, (own["x"], own["y"])) for name, own in origins.items()}
        )
        if (
            key := json.dumps([catalogues, recipe.get("footprints"), origins, repr(rules)])
        ) not in self._joined:
            opened = self._cache.open(recipe, where)
            self._joined[key] = join_catalogues(catalogues, *opened, rules, self._absent_words)
        return self._joined[key]


def _is_exported(recipe: Settings, galaxies: Galaxies) -> bool:
    return "table" in recipe and all("copulf" in each.table.meta for each in galaxies.catalogues.values())


def _conditions(recipe: Settings, galaxies: Galaxies, z: Floats) -> list[Test]:
    tests = where_tests(galaxies, "where", recipe.get("where"))
    if "z_range" in recipe:
        low, high = recipe["z_range"]
        tests.append(("z_range", ~((z < low) | (z >= high)), f"not in {low:g} ≤ z < {high:g}"))
    return tests + [("exclude", ~holds(galaxies, c), f"meets `{c}`") for c in listed(recipe.get("exclude"))]


def _from_table(
    recipe: Settings, galaxies: Galaxies, ledger: Ledger, field: tuple[str, Settings] | None
) -> tuple[Sample, Galaxies]:
    """A galaxy below its cut is a mistake in a standard table, so it stays in to be reported."""
    (catalogue,) = galaxies.catalogues.values()
    bands = bands_of(recipe)
    signed = tuple(name for name, own in bands.items() if own.get("signed"))
    sample = catalogue.parse(sample_from_table, tuple(recipe.get("bands", ())), signed)
    if field and (rows := rows_of_field(*field, galaxies)) is not None:
        ledger.record("field", len(sample), int(rows.sum()), "in another field")
        parts = dict(zip([own.name for own in sample.fields], sample.by_field(), strict=False))
        sample, galaxies = parts[field[0]] if parts else sample.take(rows), galaxies.take(rows)
    kept = ledger.sift(sample, _conditions(recipe, galaxies, sample.z))
    sample, galaxies = sample.take(kept), galaxies.take(kept)
    if "selection" in recipe:
        sample = replace(sample, selection=with_rule(sample.selection, recipe["selection"]))
    for name, own in bands.items():
        sample = sample.with_band(
            name, **{key: own[key] for key in ("distance_power", "label") if key in own}
        )
    if not any(map(has_limit, bands.values())):
        return sample, galaxies
    sample = with_curves(sample, bands, galaxies)
    if isinstance(sample.selection, Completeness):
        kept = ledger.sift(sample, [("cuts", sample.passes_cuts, _why_cut(sample))])
        sample, galaxies = sample.take(kept), galaxies.take(kept)
    return finished(sample, galaxies), galaxies


def _from_catalogues(recipe: Settings, galaxies: Galaxies, ledger: Ledger) -> tuple[Sample, Galaxies]:
    place = find_places(recipe, galaxies)
    located = ("distance", ~np.isnan(place.distance), "no positive redshift or distance")
    kept = ledger.sift(galaxies, [located, *_conditions(recipe, galaxies, place.z)])
    galaxies, place = galaxies.take(kept), place.take(kept)
    for name, curve in curves_of(recipe).items():
        mistake = f"columns.{name}: {curve['at']} lies beyond the ends of the curve"
        fix = "extend it, or leave these out with `z_range` or `where`"
        galaxies.refuse(galaxies.blank(name) & ~galaxies.blank(curve["at"]), mistake, fix)

    measured = {name: measure(name, band, galaxies, place) for name, band in recipe["bands"].items()}
    readable = {name: result for name, result in measured.items() if result}
    sample = Sample(
        id=find_names(recipe, galaxies),
        z=place.z,
        bands={name: result.band for name, result in readable.items()},
        distance=place.distance if "distance" in recipe else None,
        extra={key: values for result in readable.values() for key, values in result.extra.items()},
        selection=recipe.get("selection", "either"),
    )
    settings = {name: recipe["bands"][name] for name in readable}
    sample = with_curves(sample, settings, galaxies, {name: own.conversion for name, own in readable.items()})
    kept = ledger.sift(sample, _band_tests(settings, sample, readable))
    # Judged on all the galaxies, since the cuts would tilt the comparison.
    notes = [note for name, own in settings.items() for note in check_extinction(name, own, galaxies)]
    galaxies, place = galaxies.take(kept), place.take(kept)
    sample = finished(sample.take(kept), galaxies)
    for name, own in settings.items():
        refuse_unexplained(sample, name, own, galaxies)
        if not own.get("signed"):
            refuse_codes(name, own, readable[name].conversion.unit, readable[name].written[kept], galaxies)
        galaxies.problems.extend(band_contradictions(name, own, readable[name].conversion.unit, sample))
    if galaxies.problems:
        # The bands' mistakes are already told in the recipe's own terms; ids and redshifts are still to check.
        blank = np.full(len(sample), np.nan)
        bands = {"": Band(np.zeros_like(blank), np.isinf(blank), blank)}
        return replace(sample, bands=bands, selection=Cuts.EITHER), galaxies
    return _with_caveats(with_rivals(sample, settings, galaxies, place), settings, galaxies, notes), galaxies


def _with_caveats(
    sample: Sample, settings: dict[str, Settings], galaxies: Galaxies, notes: list[str]
) -> Sample:
    bands = dict(sample.bands)
    for name, own in settings.items():
        notes += _blended(sample, name, own, galaxies)
        if guide := own.get("depth_follows"):
            bands[name] = with_estimated_depth(bands[name], bands[guide])
            notes.append(
                f"The {sample.symbol(name)} depth of a detected galaxy is estimated from the upper limits at similar "
                f"{sample.symbol(guide)}. Mock samples and the goodness of fit use it; the fit does not."
            )
    if not any(has_limit(own) or bands[name].quantity != "luminosity" for name, own in settings.items()):
        notes.append(_NO_CUT)
    return replace(sample, bands=bands, notes=tuple(notes))


def _blended(sample: Sample, name: str, settings: Settings, galaxies: Galaxies) -> Iterator[str]:
    for catalogue in dict.fromkeys(galaxies.home(column) or "" for column in listed(settings["column"])):
        if len(ids := sample.id[sample.bands[name].is_limit & galaxies.outmatched.get(catalogue, False)]):
            yield (
                f"Upper limits in {sample.symbol(name)} that may be blends: {len(ids):,} ({some_of(ids.tolist())}). "
                f"Each has a source of {catalogue} within the match radius that lies nearer to another galaxy, "
                "so its limit may be too low."
            )


def _band_tests(settings: dict[str, Settings], sample: Sample, measured: dict[str, Measured]) -> list[Test]:
    tests = []
    for name, own in settings.items():
        if "covered_if" in own:
            tests.append((f"{name}: coverage", measured[name].covered, f"never observed in {name}"))
        if own.get("if_missing") == "drop":
            has_value = ~np.isnan(sample.bands[name].log_l) | sample.bands[name].is_limit
            tests.append((f"{name}: missing", has_value, f"no measurement in {name}"))
    if any(map(has_limit, settings.values())):
        has_cut = np.any([band.selects for band in sample.bands.values()], axis=0)
        passes = (sample.passes_cuts & has_cut) | unjudged(sample)
        blank = np.any([np.isnan(band.log_l) & band.selects for band in sample.bands.values()], axis=0)
        if (blank & ~passes).any():
            tests.append(("cuts, no value", passes | ~blank, "lacks a value in a band that selects"))
        tests.append(("cuts", passes, _why_cut(sample)))
    return tests


def _why_cut(sample: Sample) -> str:
    if isinstance(sample.selection, Completeness):
        return "the completeness is 0"
    return "passes no cut" if sample.selection is Cuts.EITHER else "fails a cut"


def _described(sample: Sample, recipe: Settings, galaxies: Galaxies) -> Sample:
    """Add what the recipe says of the whole sample. An exported table keeps what it recorded otherwise."""
    if "area_deg2" in recipe:
        sample = with_area(sample, recipe["area_deg2"])
    cosmology = Cosmology(**recipe["cosmology"]) if "cosmology" in recipe else sample.cosmology
    changes: dict[str, Any] = {"cosmology": cosmology, **find_errors(recipe, galaxies, cosmology)}
    if sample.ra is None or "position" in recipe:
        changes |= find_positions(recipe, galaxies)
    changes["error_correlations"] = dict(sample.error_correlations)
    for key, amount in recipe.get("error_correlations", {}).items():
        if len(pair := [name for name in sample.bands if name in key.replace(" ", "").split(",")]) == 2:
            changes["error_correlations"].pop(",".join(pair[::-1]), None)
            changes["error_correlations"][",".join(pair)] = amounts(galaxies, amount, "")
        elif not galaxies.problems:
            galaxies.problems.append(f"error_correlations: '{key}' must name two of {some_of(sample.bands)}")
    if "weight" in recipe:
        known = len(galaxies.problems)
        weight = galaxies.numbers(recipe["weight"], "")
        changes["weight"] = weight if len(galaxies.problems) == known else None
    extra: dict[str, NDArray[Any]] = dict(sample.extra)
    extra |= {name: all_hold(galaxies, conditions) for name, conditions in recipe.get("flags", {}).items()}
    extra |= {name: galaxies.numbers(column) for name, column in recipe.get("carry", {}).items()}
    notes, provenance = [*listed(recipe.get("notes")), *sample.notes], dict(sample.provenance)
    pairs = (pair for name in galaxies.rows for pair in galaxies.catalogues[name].position_columns)
    provenance["chosen_columns"] = {
        "redshift": recipe.get("velocity", "the distance" if "distance" in recipe else "z"),
        "position": some_of(np.hstack(next(pairs, [()]))),
    }
    if "paper_rho" in recipe:
        provenance["paper_rho"] = recipe["paper_rho"]
    if (recipe.get("simulated") or "simulation" in recipe) and not sample.simulated:
        changes["simulated"] = True
        notes.insert(0, _SIMULATED)
    if simulation := recipe.get("simulation"):
        provenance["truth"] = {key: simulation[key] for key in _TRUTH if key in simulation}
    return replace(sample, **changes, extra=extra, notes=tuple(notes), provenance=provenance)
