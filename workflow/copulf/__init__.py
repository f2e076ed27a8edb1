"""Joint luminosity and mass functions of galaxies, with copulas."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Exports load on first use, so that `import copulf` is instant and a job imports only what it runs.
_EXPORTS = {
    "ConvergenceError": "errors",
    "Cosmology": "cosmology",
    "InputError": "errors",
    "SNAKEFILE": "paths",
    "Sample": "samples.sample",
    "Survey": "predictions.survey",
    "build_sample": "samples.recipe.build",
    "c_minus": "marginals.c_minus",
    "compare_families": "fitting.api",
    "cross_match": "catalogs.crossmatch",
    "evolution_test": "diagnostics.evolution",
    "fit_blf": "fitting.api",
    "fit_vine": "vines.api",
    "flux_limit": "samples.flux_limit",
    "goodness_of_fit": "diagnostics.tested",
    "load_fit": "fitting.result",
    "load_vine": "vines.result",
    "make_copula": "copulas.families",
    "make_vine": "copulas.vine",
    "mock_catalogue": "predictions.survey",
    "predict_counts": "predictions.survey",
    "read_sample": "samples.standard",
    "sample_posterior": "fitting.posterior",
    "vine_goodness": "vines.goodness",
    "write_sample": "samples.standard",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'copulf' has no attribute {name!r}")
    return getattr(import_module(f"copulf.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
