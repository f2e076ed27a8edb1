"""Joint luminosity and mass functions of galaxies, with copulas."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Exports load on first use, so that `import copulf` is instant and a job imports only what it runs.
_EXPORTS = {
    "ConvergenceError": "errors",
    "CopulaModel": "models.copula_model",
    "Cosmology": "cosmology",
    "Fit": "fitting.result",
    "InputError": "errors",
    "RelationModel": "models.relation_model",
    "SNAKEFILE": "paths",
    "Sample": "samples.sample",
    "SmoothModel": "models.smooth_model",
    "Survey": "predictions.survey",
    "build_sample": "samples.recipe.build",
    "c_minus": "marginals.c_minus",
    "compare_families": "fitting.api",
    "cross_match": "catalogs.crossmatch",
    "evolution_test": "diagnostics.evolution",
    "fit_across_bins": "diagnostics.across_bins",
    "fit_blf": "fitting.api",
    "fit_function": "fitting.api",
    "fit_relation": "fitting.relations",
    "fit_smooth": "fitting.smooth_fit",
    "fit_vine": "fitting.api",
    "flux_limit": "samples.flux_limit",
    "function_table": "predictions.functions",
    "goodness_of_fit": "diagnostics.goodness",
    "load_fit": "fitting.loading",
    "luminosity_density_table": "predictions.sums",
    "make_copula": "copulas.families",
    "make_model": "models.construction",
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
_SYNONYMS = {"load_vine": "load_fit", "vine_goodness": "goodness_of_fit"}
__all__ = [*_EXPORTS, *_SYNONYMS]


def __getattr__(name: str) -> Any:
    name = _SYNONYMS.get(name, name)
    if name not in _EXPORTS:
        raise AttributeError(f"module 'copulf' has no attribute {name!r}")
    return getattr(import_module(f"copulf.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
