"""What errors and structure cost, on ALFALFA's galaxies. Each fit has a `plain_` twin that goes without."""

from dataclasses import replace
from pathlib import Path

import copulf
from copulf.core.settings import merge
from support.public import ANALYSIS


def _alfalfa(data):
    """The shipped sample, with the catalogue's errors in flux."""
    source = merge(ANALYSIS.sources["alfalfa"], {"columns": {"flux_error": {"names": ["sigflux"]}}})
    recipe = merge(ANALYSIS.settings("alfalfa", "recipe"), {"bands": {"hi": {"error": "flux_error"}}})
    path = Path(str(data["folder"]), "catalogs", source["saved_as"])
    return copulf.build_sample(recipe, {"alfalfa": path}, {"alfalfa": source})


def _work(fit, *arguments):
    """The two sides fit different things, so there are no answers to compare."""

    def work():
        fit(*arguments)
        return []

    return work


def function(data):
    return _work(copulf.fit_function, _alfalfa(data), "hi")


def plain_function(data):
    return _work(copulf.fit_function, _alfalfa(data).without_errors(), "hi")


def smooth(data):
    return _work(copulf.fit_smooth, _alfalfa(data))


def plain_smooth(data):
    return _work(copulf.fit_smooth, _alfalfa(data).without_errors())


structure = plain_smooth


def plain_structure(data):
    """A sample that is labelled simulated, and has no positions, is taken to have no structure."""
    sample = replace(_alfalfa(data).without_errors(), ra=None, dec=None, simulated=True)
    return _work(copulf.fit_smooth, sample)
