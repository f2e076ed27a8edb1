"""One field of a recipe, or a sample that has none, built step by step from its catalogues or its standard table."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from copulf.core.arrays import Bools
from copulf.core.cosmology import MAX_REDSHIFT, Cosmology
from copulf.core.errors import InputError, noted, raise_if_any, some_of
from copulf.core.settings import Settings
from copulf.samples.fields import with_area, with_rule, within
from copulf.samples.inputs import bands_of, curves_of, listed
from copulf.samples.ledger import Test
from copulf.samples.noise import with_noise_learnt
from copulf.samples.plausibility import doubts
from copulf.samples.recipe import contradictions, curves, places
from copulf.samples.recipe.catalogues import Library
from copulf.samples.recipe.galaxies import Galaxies
from copulf.samples.recipe.photometry import Measured, measure, with_estimated_depth
from copulf.samples.recipe.redshifts import with_redshift_errors
from copulf.samples.recipe.rivals import with_rivals
from copulf.samples.sample import Sample
from copulf.samples.selection import Cuts
from copulf.samples.soft_limits import Completeness
from copulf.samples.standard_columns import as_given, field_names, sample_from
from copulf.samples.validation import sample_problems, selection_problems

_SIMULATED = "Simulated data. Recovering its truth tests the pipeline, and confirms no published result."
_NO_CUT = "No band has a cut, so the galaxies are taken to have been selected on something else."
_TRUTH = ("rho", "vine", "marginals", "n0")


class Part:
    """Its `sample` and its `galaxies` always hold the same rows. `changes` are a field's own keys."""

    sample: Sample

    def __init__(self, recipe: Settings, library: Library, field: str, changes: Settings):
        self.recipe = recipe = library.with_area_curve(recipe)
        everyone, self.ledger = library.joined(recipe)
        self.galaxies, self.bands, self.problems = everyone, bands_of(recipe), list[str]()
        if "table" in recipe:
            self._read_table(field, changes)
        else:
            self._read_catalogues()
        self.problems += contradictions.unmet_conditions(recipe, everyone)
        with noted(self.problems):
            self._describe()
        is_exported = "table" in recipe and "copulf" in everyone.catalogues["catalogue"].table.meta
        if "selection" not in recipe and not is_exported:
            self.problems += selection_problems(self.sample)
        if len(self.sample):
            self.problems += sample_problems(self.sample, self.galaxies.locate)
        raise_if_any(self.problems)
        if not is_exported:
            # An AKARI cut follows each galaxy's colour by design, and a note says how far that follows luminosity.
            by_design = ["independent_cuts" for band in self.bands.values() if "akari" in band]
            raise_if_any(doubts(self.sample, listed(recipe.get("confirm")) + by_design))
        if not is_exported or "error_correlations" in recipe:
            self.sample = with_noise_learnt(self.sample)
        if "z_range" in recipe:
            self.sample = within(self.sample, recipe["z_range"])

    def names_of(self, rows: Galaxies | Sample) -> list[str]:
        """Return the ids of some dropped rows. Before the joins, those lack the other catalogues' columns."""
        if isinstance(rows, Sample):
            return rows.id.tolist()
        stated = self.recipe.get("id")
        return places.find_names(stated and list(filter(rows.can_read, listed(stated))), rows).tolist()

    def _sift(self, tests: list[Test]) -> Bools:
        kept = self.ledger.sift(self.sample, tests)
        self.sample, self.galaxies = self.sample.take(kept), self.galaxies.take(kept)
        return kept

    def _conditions(self, z: np.ndarray) -> Iterator[Test]:
        yield from self.galaxies.where_tests("where", self.recipe.get("where"))
        if "z_range" in self.recipe:
            low, high = self.recipe["z_range"]
            yield "z_range", ~((z < low) | (z >= high)), f"not in {low:g} ≤ z < {high:g}"
        for condition in listed(self.recipe.get("exclude")):
            yield "exclude", ~self.galaxies.holds(condition), f"meets `{condition}`"

    def _read_table(self, field: str, changes: Settings) -> None:
        """A galaxy below its cut is a mistake in a standard table, so it stays in to be reported."""
        table = self.galaxies.catalogues["catalogue"]
        signed = [name for name, own in self.bands.items() if own.get("signed")]
        self.sample = whole = sample_from(table, self.recipe.get("bands"), signed)
        if field and "field" in table:
            if (rows := (names := field_names(table)) == field).any():
                self.ledger.record("field", len(whole), int(rows.sum()), "in another field")
                own = dict(zip([each.name for each in whole.fields], whole.by_field(), strict=False))
                self.sample, self.galaxies = own[field] if own else whole.take(rows), self.galaxies.take(rows)
            elif not changes.keys() & {"table", "where", "exclude"}:
                raise InputError(f"no row has the field '{field}'; the table has {some_of(np.unique(names))}")
        self._sift(list(self._conditions(self.sample.z)))
        if "selection" in self.recipe:
            self.sample = with_rule(self.sample, self.recipe["selection"])
        for name, band in self.bands.items():
            stated = {key: band[key] for key in ("distance_power", "label") if key in band}
            self.sample = self.sample.with_band(name, **stated)
        if any(map(curves.has_limit, self.bands.values())):
            self.sample = curves.with_curves(self.sample, self.bands)
            if isinstance(self.sample.selection, Completeness):
                self._sift([("cuts", self.sample.passes_cuts, "the completeness is 0")])
            self.sample = curves.finished(self.sample, self.galaxies)
        if "given" not in self.recipe:
            self.sample = as_given(self.sample)

    def _read_catalogues(self) -> None:
        recipe, place = self.recipe, places.find_places(self.recipe, self.galaxies)
        located = ("distance", ~np.isnan(place.distance), "no positive redshift or distance")
        tests = [located, *self._conditions(place.z)]
        self.galaxies = galaxies = self.ledger.kept(replace(self.galaxies, place=place), tests)
        mistake = f"the redshift is over {MAX_REDSHIFT:g}"
        fix = "give cz as `velocity`, or name a code under `blank`"
        galaxies.refuse(galaxies.place.z > MAX_REDSHIFT, mistake, fix)
        for name, curve in curves_of(recipe).items():
            mistake = f"columns.{name}: {curve['at']} lies beyond the ends of the curve"
            fix = "extend it, or leave these out with `z_range` or `where`"
            galaxies.refuse(galaxies.blank(name) & ~galaxies.blank(curve["at"]), mistake, fix)
        measured, notes = dict[str, Measured](), list[str]()
        for name, band in self.bands.items():
            with noted(self.problems, f"bands.{name}: "):
                found, covered = measure(name, band, galaxies), galaxies.holds(band.get("covered_if"))
                checks = [(wrong & covered, mistake, fix) for wrong, mistake, fix in found.mistakes]
                raise_if_any(galaxies.mistakes(checks, band["column"]))
                # This is judged on all the galaxies, since the cuts would tilt the comparison.
                notes += contradictions.check_extinction(name, band, found.conversion.unit, galaxies)
                measured[name] = found
        self.bands = {name: self.bands[name] for name in measured}
        sample = Sample(
            id=places.find_names(recipe.get("id"), galaxies),
            z=galaxies.place.z,
            bands={name: own.band for name, own in measured.items()},
            distance=galaxies.place.distance if "distance" in recipe else None,
            extra={key: values for own in measured.values() for key, values in own.extra.items()},
            selection=recipe.get("selection", "either"),
        )
        conversions = {name: own.conversion for name, own in measured.items()}
        self.sample = curves.with_curves(sample, self.bands, conversions)
        kept = self._sift(list(self._band_tests(measured)))
        self.sample = sample = curves.finished(self.sample, self.galaxies)
        for name, own in measured.items():
            unit, written = own.conversion.unit, own.written[kept]
            wrong = contradictions.band_problems(sample, name, self.bands[name], unit, written, self.galaxies)
            self.problems += [f"bands.{name}: {problem}" for problem in wrong]
            if count := np.sum(own.lacks_reddening & kept):
                who = f"Galaxies with no E(B−V), whose {sample.symbol(name)} limits use the median of the others"
                notes.append(f"{who}: {count:,}.")
        if self.problems:
            # The bands' mistakes are told in the recipe's own terms, and ids and redshifts are still to check.
            self.sample = replace(sample, bands={}, selection=Cuts.EITHER)
            return
        self.sample = replace(
            with_rivals(sample, self.bands, self.galaxies), notes=(*notes, *self._caveats())
        )
        for name, band in self.bands.items():
            if "depth_follows" in band:
                self.sample = with_estimated_depth(self.sample, name, band["depth_follows"])

    def _band_tests(self, measured: dict[str, Measured]) -> Iterator[Test]:
        sample, bands = self.sample, self.sample.bands.values()
        for name, band in sample.bands.items():
            if conditions := self.bands[name].get("covered_if"):
                tests = self.galaxies.where_tests(f"{name}: coverage", conditions)
                yield from (test for test in tests if test[0].endswith("no value"))
                yield f"{name}: coverage", self.galaxies.holds(conditions), f"never observed in {name}"
            if self.bands[name].get("if_missing") == "drop":
                yield f"{name}: missing", ~np.isnan(band.log_l) | band.is_limit, f"no measurement in {name}"
        if not any(map(curves.has_limit, self.bands.values())):
            return
        passes = sample.passes_cuts & np.any([band.selects for band in bands], axis=0) | curves.unjudged(
            sample
        )
        for what, lacking in (
            ("a value", [np.isnan(band.log_l) & band.selects for band in bands]),
            ("its cut", [own.lacks_cut & ~passes for own in measured.values()]),
        ):
            if (fails := np.any(lacking, axis=0) & ~passes).any():
                yield "cuts, no value", ~fails, f"lacks {what} in a band that selects"
        why = "passes no cut" if sample.selection is Cuts.EITHER else "fails a cut"
        yield "cuts", passes, "the completeness is 0" if isinstance(sample.selection, Completeness) else why

    def _caveats(self) -> Iterator[str]:
        sample, joins = self.sample, self.galaxies.joins
        for name, band in self.bands.items():
            for home in sorted(joins.keys() & map(self.galaxies.home, listed(band["column"]))):
                if len(ids := sample.id[sample.bands[name].is_limit & joins[home].is_outmatched]):
                    yield (
                        f"Upper limits in {sample.symbol(name)} that may be blends: {len(ids):,} ({some_of(ids)}). "
                        f"Each has a source of {home} within the match radius that lies nearer to another galaxy, "
                        "so its limit may be too low."
                    )
        is_light = all(band.quantity == "luminosity" for band in sample.bands.values())
        if is_light and not any(map(curves.has_limit, self.bands.values())):
            yield _NO_CUT

    def _describe(self) -> None:
        """Add what the recipe says of the whole sample. An exported table keeps what it recorded otherwise."""
        recipe, galaxies = self.recipe, self.galaxies
        sample = places.with_positions(self.sample, recipe, galaxies)
        if "area_deg2" in recipe:
            sample = with_area(sample, recipe["area_deg2"])
        if "cosmology" in recipe:
            sample = replace(sample, cosmology=Cosmology(**recipe["cosmology"]))
        if "distance_error" in recipe:
            sample = replace(sample, distance_err=places.distance_errors(recipe, galaxies, sample.cosmology))
        if "weight" in recipe:
            sample = replace(sample, weight=galaxies.numbers(recipe["weight"], ""))
        # The arrays and the record below are this part's own, so they may be changed in place.
        for key, amount in recipe.get("error_correlations", {}).items() if sample.bands else ():
            if len(pair := [name for name in sample.bands if name in key.replace(" ", "").split(",")]) != 2:
                raise InputError(f"error_correlations: '{key}' must name two of {some_of(sample.bands)}")
            sample.error_correlations.pop(",".join(pair[::-1]), None)
            sample.error_correlations[",".join(pair)] = galaxies.numbers(amount, "")
        added = [*recipe.get("flags", ()), *recipe.get("carry", ())] + [*sample.extra] * (
            "table" not in recipe
        )
        if twice := [name for name in added if added.count(name) > 1]:
            raise InputError(
                f"there would be two columns called '{twice[0]}'; rename one in `flags` or `carry`"
            )
        sample.extra.update({name: galaxies.holds(own) for name, own in recipe.get("flags", {}).items()})
        sample.extra.update({name: galaxies.numbers(own) for name, own in recipe.get("carry", {}).items()})
        sample.provenance["ledger"] = self.ledger.entries
        sample.provenance["matches"] = [join.summary for join in galaxies.joins.values()]
        if simulation := recipe.get("simulation"):
            sample.provenance["truth"] = {key: simulation[key] for key in _TRUTH if key in simulation}
        sample = replace(sample, notes=(*listed(recipe.get("notes")), *sample.notes))
        if (recipe.get("simulated") or simulation) and not sample.simulated:
            sample = replace(sample, simulated=True, notes=(_SIMULATED, *sample.notes))
        self.sample = with_redshift_errors(sample, recipe, galaxies)
