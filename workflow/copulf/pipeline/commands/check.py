"""`copulf check`: every mistake in the config and the data, before anything is fitted."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from copulf.catalogs.archives import plan
from copulf.core.errors import InputError, Skipped, attempt
from copulf.diagnostics.comparisons import compared_columns
from copulf.fitting.distance_errors import distance_errors, distance_powers
from copulf.models.copula.configured import plan_of
from copulf.models.function.shape import starting_function
from copulf.models.smooth.outliers import marked
from copulf.pipeline.configuration.analysis import Analysis
from copulf.pipeline.job import Job
from copulf.pipeline.sample_fits import forms_to_fit
from copulf.pipeline.steps.marginals import read_published
from copulf.reporting.outliers import named_outliers
from copulf.samples.inputs import sources_of
from copulf.samples.ledger import format_ledger, format_limits
from copulf.samples.recipe.build import build_with_variants
from copulf.samples.sample import Sample


def check(analysis: Analysis) -> Iterator[str]:
    """Yields each sound sample's ledger, and then raises for all the others together. Downloads nothing."""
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
    recipe = analysis.settings(name, "recipe", "simulation")
    sources = _sources(analysis, name, recipe)
    if absent := [source for source, at in sources.items() if isinstance(at, Path) and not at.exists()]:
        return (
            f"{name}: not checked, because {', '.join(absent)} must first be obtained. "
            f"Build the target results/{analysis.name}/{name}/sample.fits."
        )
    sample = marked(build_with_variants(recipe, sources, analysis.sources)[0])
    notes = [*sample.notes, *named_outliers(sample), *_prepare_as_the_jobs_do(analysis, sample)]
    limits = format_limits(sample)
    heading = (
        f"{name}{' (SIMULATED DATA)' * sample.simulated}: {len(sample):,} galaxies; upper limits: {limits}"
    )
    return "\n".join([heading, format_ledger(sample.provenance["ledger"]), *(f"Note: {n}" for n in notes)])


def _sources(analysis: Analysis, name: str, recipe: dict[str, Any]) -> dict[str, Any]:
    if "simulation" in recipe:
        from copulf.simulation.sky import simulate_sky  # Deferred: users' own samples never need it.

        return simulate_sky(
            recipe["simulation"], Job({}, {}, analysis.settings(name, "random")).seed
        ).catalogues
    return {key: _path_of(analysis, key) for key in sources_of(recipe)}


def _path_of(analysis: Analysis, name: str) -> Path:
    source = plan.source_named(name, analysis.sources)
    folder = Path(analysis.mirror or f"results/{analysis.name}/sources")
    return Path(source.get("file") or folder / plan.saved_as(name, source))


def _prepare_as_the_jobs_do(analysis: Analysis, sample: Sample) -> Iterator[str]:
    """Raises whatever a job would be stopped by, and yields what one would leave out."""
    settings = analysis.samples[sample.name]
    compared_columns(sample, settings.get("compare_columns", []))
    for entry in settings.get("published", {}).values():
        definition, path = analysis.sources[entry["source"]], _path_of(analysis, entry["source"])
        if path.exists() or "file" in definition:
            read_published(entry | {"definition": definition}, path, sample.cosmology.h0)
    if distance_errors(sample.thinned(10_000)):
        distance_powers(sample)
    for band, form in forms_to_fit(sample, settings.get("marginals")).items():
        if isinstance(start := attempt(partial(starting_function, sample, band, form)), Skipped):
            yield start.reason
    if analysis.shape(sample.name) not in ("pair", "vine"):
        return
    first = plan_of(sample, settings)
    for shape in settings.get("vine", {}).get("compare", {}).values():
        attempt(partial(first.with_vine, shape))
    if isinstance(joint := attempt(partial(plan_of, first.sample, settings, "joint")), Skipped):
        yield f"The joint fit will be left out. {joint.reason}"
