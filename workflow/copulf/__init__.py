"""Joint luminosity and mass functions of galaxies, with copulas."""

from importlib import import_module
from types import FunctionType
from typing import Any

__version__ = "0.3.0"

# Exports load on first use, so that `import copulf` is instant and a job imports only what it runs.
_EXPORTS = {
    "ConvergenceError": "core.errors",
    "CopulaModel": "models.copula.model",
    "Cosmology": "core.cosmology",
    "Fit": "fitting.result",
    "InputError": "core.errors",
    "RelationModel": "models.line.model",
    "SNAKEFILE": "core.paths",
    "Sample": "samples.sample",
    "SmoothModel": "models.smooth.model",
    "Survey": "samples.survey",
    "build_sample": "samples.recipe.build",
    "c_minus": "marginals.c_minus",
    "compare_families": "models.copula.fit",
    "correlation_table": "predictions.relations",
    "cross_match": "catalogs.crossmatch",
    "evolution_test": "diagnostics.evolution",
    "fit_across_bins": "diagnostics.across_bins",
    "fit_blf": "models.copula.fit",
    "fit_function": "models.function.fit",
    "fit_relation": "models.line.fit",
    "fit_smooth": "models.smooth.fit",
    "fit_vine": "models.copula.fit",
    "flux_limit": "samples.flux_limit",
    "function_table": "predictions.functions",
    "goodness_of_fit": "diagnostics.goodness",
    "load_fit": "models.loading",
    "luminosity_density_table": "predictions.sums",
    "make_copula": "copulas.families",
    "make_model": "models.copula.model",
    "make_vine": "copulas.vine",
    "match_probabilities": "catalogs.counterparts",
    "mock_catalogue": "predictions.survey",
    "overlap_table": "predictions.functions",
    "predict_counts": "predictions.survey",
    "read_sample": "samples.standard",
    "relation_table": "predictions.relations",
    "sample_posterior": "fitting.posterior",
    "sfr_table": "predictions.sums",
    "write_sample": "samples.standard",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'copulf' has no attribute {name!r}")
    export = getattr(import_module(f"copulf.{_EXPORTS[name]}"), name)
    if isinstance(export, FunctionType):
        export = import_module("copulf.core.boundary").guarded(export)
        export.__module__ = __name__  # So that pickle finds this one, and not the function inside it.
    globals()[name] = export
    return export


def __dir__() -> list[str]:
    return __all__
