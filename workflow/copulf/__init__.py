"""Joint luminosity and mass functions of galaxies, with copulas."""

from importlib import import_module
from typing import Any

# Exports load on first use, so that `import copulf` is instant and a job imports only what it runs.
_EXPORTS = {
    "ConvergenceError": "errors",
    "InputError": "errors",
    "Sample": "samples.table",
    "c_minus": "marginals.c_minus",
    "cross_match": "catalogs.crossmatch",
    "fit_blf": "inference.api",
    "read_sample": "samples.standard",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'copulf' has no attribute {name!r}")
    return getattr(import_module(f"copulf.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
