"""A sample's scaling relations, as the workflow saves them."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from copulf.core.errors import Result, attempt
from copulf.fitting.preparation import conditioned_on
from copulf.models.line.fit import fit_relation
from copulf.reporting.fit_description import described
from copulf.samples.sample import Sample


def fitted_relations(sample: Sample, settings: Mapping[str, Any], seed: list[int]) -> dict[str, Result]:
    """By a name such as `hi on mstar`."""
    sample = conditioned_on(sample, settings.get("given"))
    x = sample.given or next(iter([*sample.selecting_bands, *sample.bands]))
    wanted = settings.get("relations", [{"y": y, "x": x} for y in sample.bands if y != x])
    return {_name(**entry): attempt(partial(_saved, sample, entry, settings, seed)) for entry in wanted}


def _name(y: str, x: str, bend: bool = False, pivot: float | None = None) -> str:
    return f"{y} on {x}" + ", bent" * bend + ("" if pivot is None else f", at {pivot:g}")


def _saved(
    sample: Sample, entry: Mapping[str, Any], settings: Mapping[str, Any], seed: list[int]
) -> dict[str, Any]:
    fit = fit_relation(sample, **entry)
    quoted: dict[str, float] = {"pivot": fit.model.pivot}
    for name in (parameter.name for parameter in fit.model.line.parameters):
        quoted |= {name: fit.parameters[name], f"{name}_err": fit.errors[name]}
    return quoted | described(sample, fit, settings, seed)
