"""What errors and structure cost, on ALFALFA's galaxies. Each fit has a `plain_` twin that goes without."""

from dataclasses import replace
from pathlib import Path

import copulf
from copulf.core.settings import merge
from support.public import ANALYSIS

_COLUMNS = {"flux_error": "sigflux", "distance_error": "sigDist", "w50_error": "sigW"}
_IN_FLUX = {"bands": {"hi": {"error": "flux_error"}}}
_IN_ALL = merge(
    _IN_FLUX,
    {"distance_error": "distance_error", "bands": {"w50": {"error": "w50_error", "distance_power": 0}}},
)


def _alfalfa(data, errors):
    """The shipped sample, with some of the catalogue's errors."""
    columns = {name: {"names": [own]} for name, own in _COLUMNS.items()}
    source = merge(ANALYSIS.sources["alfalfa"], {"columns": columns})
    path = Path(str(data["folder"]), "catalogs", source["saved_as"])
    recipe = merge(ANALYSIS.settings("alfalfa", "recipe"), errors)
    return copulf.build_sample(recipe, {"alfalfa": path}, {"alfalfa": source})


def _work(fit, *arguments):
    """The two sides fit different things, so there are no answers to compare."""

    def work():
        fit(*arguments)
        return []

    return work


def function(data):
    return _work(copulf.fit_function, _alfalfa(data, _IN_FLUX), "hi")


def function_in_all(data):
    return _work(copulf.fit_function, _alfalfa(data, _IN_ALL), "hi")


def plain_function(data):
    return _work(copulf.fit_function, _alfalfa(data, {}), "hi")


def smooth(data):
    return _work(copulf.fit_smooth, _alfalfa(data, _IN_FLUX))


def plain_smooth(data):
    return _work(copulf.fit_smooth, _alfalfa(data, {}))


plain_function_in_all, structure = plain_function, plain_smooth


def plain_structure(data):
    """A sample that is labelled simulated, and has no positions, is taken to have no structure."""
    sample = replace(_alfalfa(data, {}), ra=None, dec=None, simulated=True)
    return _work(copulf.fit_smooth, sample)
