"""`copulf check`: every mistake in the config and the data, before anything is fitted."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from copulf.catalogs.archives import plan
from copulf.errors import InputError, MissingInput, attempt
from copulf.fitting.configured import marginals_for
from copulf.fitting.distance_errors import distance_errors, distance_powers
from copulf.pipeline.configuration.analysis import Analysis
from copulf.pipeline.job import Job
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
            problems.append(str(error))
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
    sample, _ = build_with_variants(recipe, sources, analysis.sources)
    _check_marginals(sample, analysis.samples[name])
    if distance_errors(sample.thinned(10_000)):
        distance_powers(sample)
    limits = format_limits(sample)
    heading = (
        f"{name}{' (SIMULATED DATA)' * sample.simulated}: {len(sample):,} galaxies; upper limits: {limits}"
    )
    return "\n".join(
        [heading, format_ledger(sample.provenance["ledger"]), *(f"Note: {n}" for n in sample.notes)]
    )


def _sources(analysis: Analysis, name: str, recipe: dict[str, Any]) -> dict[str, Any]:
    if "simulation" in recipe:
        from copulf.simulation.sky import simulate_sky  # Deferred: users' own samples never need it.

        return simulate_sky(
            recipe["simulation"], Job({}, {}, analysis.settings(name, "random")).seed
        ).catalogues
    found = {}
    for key in sources_of(recipe):
        source = plan.source_named(key, analysis.sources)
        folder = Path(analysis.mirror or f"results/{analysis.name}/sources")
        found[key] = Path(source.get("file") or folder / plan.saved_as(key, source))
    return found


def _check_marginals(sample: Sample, settings: dict[str, Any]) -> None:
    if len(sample.bands) > 1:
        marginals_for(sample, settings, "fixed")
    if len(sample.bands) == 2:
        attempt(lambda: marginals_for(sample, settings, "joint").to_dict(), (MissingInput,))
