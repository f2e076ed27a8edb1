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
    "Sample": "samples.table",
    "Survey": "inference.survey",
    "c_minus": "marginals.c_minus",
    "compare_families": "inference.api",
    "cross_match": "catalogs.crossmatch",
    "evolution_test": "inference.evolution",
    "fit_blf": "inference.api",
    "fit_vine": "vines.api",
    "flux_limit": "samples.limits",
    "goodness_of_fit": "inference.tested",
    "load_fit": "inference.result",
    "load_vine": "vines.result",
    "make_copula": "copulas.families",
    "make_vine": "vines.vine",
    "mock_catalogue": "inference.survey",
    "predict_counts": "inference.survey",
    "read_sample": "samples.standard",
    "sample_posterior": "inference.posterior",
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
