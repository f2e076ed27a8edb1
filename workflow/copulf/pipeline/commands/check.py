"""`copulf check`: every mistake in the config and the data, before anything is fitted."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from copulf.catalogs.archives import plan
from copulf.core.arrays import Floats
from copulf.core.errors import InputError, Skipped, attempt, raise_if_any, some_of
from copulf.core.seeds import sample_seed
from copulf.diagnostics.comparisons import compared_columns
from copulf.fitting.preparation import conditioned_on
from copulf.fitting.requirements import check_measurements
from copulf.models.copula.fitter import plan_of
from copulf.models.function.shape import starting_function
from copulf.models.function.user_form import UserForm, load_form
from copulf.models.smooth.outliers import marked
from copulf.pipeline.configuration.analysis import Analysis
from copulf.pipeline.configuration.quantities import quantity_problems
from copulf.pipeline.steps.functions import forms_to_fit
from copulf.pipeline.steps.marginals import read_published
from copulf.reporting.caveats import named_outliers
from copulf.samples.inputs import fields_of, listed, sources_of
from copulf.samples.ledger import format_ledger, format_limits
from copulf.samples.noise import describe_noise
from copulf.samples.recipe.build import build_with_variants
from copulf.samples.redshifts import distance_powers
from copulf.samples.sample import Sample


def check(analysis: Analysis) -> Iterator[str]:
    """Yield what was understood of each sound sample, and then raise for all the others. Nothing is downloaded."""
    plan.check_plan(analysis.sources)
    problems = []
    for name in analysis.samples:
        try:
            yield _check_sample(analysis, name)
        except InputError as error:
            problems.append(str(error) if name in str(error) else f"{name}: {error}")
    if problems:
        raise InputError("\n".join(problems))


def _check_sample(analysis: Analysis, name: str) -> str:
    recipe = analysis.settings(name, "recipe", "simulation", "model")
    sources = _sources(analysis, name, recipe)
    if absent := [source for source, at in sources.items() if isinstance(at, Path) and not at.exists()]:
        return (
            f"{name}: not checked, because {', '.join(absent)} must first be obtained. "
            f"Build the target results/{analysis.name}/{name}/sample.fits."
        )
    sample = marked(build_with_variants(recipe, sources, analysis.sources)[0])
    notes = [*sample.notes, *describe_noise(sample), *named_outliers(sample)]
    notes += _prepare_as_the_jobs_do(analysis, sample)
    heading = f"{name}{' (SIMULATED DATA)' * sample.simulated}: {len(sample):,} galaxies"
    heading += f"; upper limits: {format_limits(sample)}"
    ledger = format_ledger(sample.provenance["ledger"])
    return "\n".join([heading, ledger, *_format_understood(sample, recipe), *(f"Note: {n}" for n in notes)])


def _format_understood(sample: Sample, recipe: dict[str, Any]) -> Iterator[str]:
    """Show each quantity's range and the columns that it came from, since no list of guards is complete."""
    rows = [("quantity", "lowest", "median", "highest", "from")]
    for label, values, keys in _quantities(sample):
        if values is not None and not np.isnan(values).all():
            stated = [_setting(field, keys) for field in fields_of(recipe).values() or [recipe]]
            chosen = sample.provenance.get("chosen_columns", {}).get(keys[-1], "")
            origin = some_of(dict.fromkeys(filter(None, stated)), 3) or chosen
            low, median, high = (f"{each:.4g}" for each in np.nanquantile(values, [0, 0.5, 1]))
            rows.append((label, low, median, high, origin or "the table" * ("table" in recipe)))
    width = max(len(row[0]) for row in rows)
    for label, low, median, high, origin in rows:
        yield f"{label:<{width}} {low:>9} {median:>9} {high:>9}  {origin}".rstrip()


def _quantities(sample: Sample) -> Iterator[tuple[str, Floats | None, tuple[str, ...]]]:
    """Yield a label, the values, and the keys under which a recipe says where they are."""
    yield "redshift", sample.z, ("redshift",)
    yield "redshift error", sample.z_err, ("redshift_error",)
    yield "distance (Mpc)", sample.distance, ("distance",)
    yield "distance error (Mpc)", sample.distance_err, ("distance_error",)
    yield "RA (deg)", sample.ra, ("position",)
    yield "Dec (deg)", sample.dec, ("position",)
    for name, band in sample.bands.items():
        unit = {"luminosity": "Lsun", "mass": "Msun"}.get(band.quantity, band.unit) or "no unit"
        unit, step = (unit, unit) if band.is_signed else (f"log {unit}", "dex")
        yield f"{name} ({unit})", np.where(band.detected, band.log_l, np.nan), ("bands", name, "column")
        yield f"{name} upper limits", np.where(band.is_limit, band.log_l, np.nan), ("bands", name, "depth")
        yield f"{name} cut", band.cut, ("bands", name, "cut")
        yield f"{name} error ({step})", band.err, ("bands", name, "error")
    yield "weight", sample.weight, ("weight",)


def _setting(settings: Any, keys: tuple[str, ...]) -> str:
    for key in keys:
        owner, settings = settings, settings.get(key) if isinstance(settings, dict) else None
    if settings is None:
        return ""
    text = ", ".join(map(str, listed(settings)))
    return f"{text}, in {owner['unit']}" if keys[-1] == "column" else text


def _sources(analysis: Analysis, name: str, recipe: dict[str, Any]) -> dict[str, Any]:
    if "simulation" in recipe:
        from copulf.simulation.sky import simulate_sky  # Deferred: users' own samples never need it.

        seed = sample_seed(analysis.samples[name]["seed"], name)
        return simulate_sky(recipe["simulation"], seed).catalogues
    return {key: _path_of(analysis, key) for key in sources_of(recipe)}


def _path_of(analysis: Analysis, name: str) -> Path:
    source = plan.source_named(name, analysis.sources)
    folder = Path(analysis.mirror or f"results/{analysis.name}/sources")
    return Path(source.get("file") or folder / plan.saved_as(name, source))


def _prepare_as_the_jobs_do(analysis: Analysis, sample: Sample) -> Iterator[str]:
    """Raise whatever a job would be stopped by, and yield what one would leave out."""
    settings = analysis.samples[sample.name]
    check_measurements(conditioned_on(sample, settings.get("given")))
    z_range = sample.z_range or (sample.z.min(), sample.z.max())
    raise_if_any(quantity_problems(settings, list(sample.bands), z_range), f"{sample.name} has problems")
    compared_columns(sample, settings.get("compare_columns", []))
    for entry in settings.get("published", {}).values():
        definition, path = analysis.sources[entry["source"]], _path_of(analysis, entry["source"])
        if path.exists() or "file" in definition:
            read_published(entry | {"definition": definition}, path, sample.cosmology.h0)
    if sample.has_distance_errors:
        distance_powers(sample)
    for band, form in forms_to_fit(sample, settings).items():
        if form and "start" in form:
            rows = sample.bands[band].selected
            UserForm.started(
                load_form(form["form"]), form["start"], sample.bands[band].log_l[rows], sample.z[rows]
            )
        elif isinstance(start := attempt(partial(starting_function, sample, band, form)), Skipped):
            yield start.reason
    if analysis.shape(sample.name) not in ("pair", "vine"):
        return
    first = plan_of(sample, settings)
    for shape in settings.get("vine", {}).get("compare", {}).values():
        attempt(partial(first.with_vine, shape))
    if isinstance(joint := attempt(partial(plan_of, first.sample, settings, "joint")), Skipped):
        yield f"The joint fit will be left out. {joint.reason}"
