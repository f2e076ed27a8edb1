"""One band's fitted function, field by field and beside the marginal of a joint fit."""

from functools import partial
from typing import Any

import numpy as np

from copulf.core.arrays import LN10, Floats
from copulf.core.errors import Skipped, attempt
from copulf.core.uncertainty import poisson_fraction, standard_error
from copulf.fitting.counts import ExpectedCounts
from copulf.fitting.result import Fit
from copulf.marginals.marginal import Marginal
from copulf.models.function.fit import fit_own_function
from copulf.models.function.model import FunctionModel
from copulf.models.function.shape import FunctionFit
from copulf.samples.sample import Sample
from copulf.samples.survey import shells_of

# A marginal disagrees when it is off by this many errors, and also by enough to matter.
_SIGNIFICANT, _MATERIAL_DEX = 3.0, 0.1
_PERCENTILES = (1, 5, 16, 84, 95, 99)


def quoted(fit: Fit[Any]) -> dict[str, float]:
    """Return the function's own parameters, each followed by its error."""
    own = [parameter.label for parameter in fit.model.parameters if not parameter.owner]
    return {
        key: value
        for name in own
        for key, value in [(name, fit.parameters[name]), (f"{name}_err", fit.errors[name])]
    }


def by_field(sample: Sample, fit: FunctionFit, form: Any) -> dict[str, dict[str, Any]]:
    """Fit each field alone, and find its `overdensity`: its galaxies over those that the common function gives."""
    model, form, found = fit.model, form or fit.model.function.form.name, {}
    terms = [model.parameter_of(term).label for term in model.evolution.coefficients]
    for field, own in zip(sample.fields, sample.by_field(), strict=False):
        part = model.part_of(own)
        weights = np.ones(len(part)) if part.weight is None else part.weight
        counted: dict[str, Any] = {"n_galaxies": len(part)}
        if model.is_absolute and len(part):
            ratio = float(weights.sum() / ExpectedCounts(shells_of(part), model)(model).sum())
            counted |= {"overdensity": ratio, "overdensity_err": ratio * poisson_fraction(weights)}
        alone = attempt(partial(fit_own_function, own, model.band, form, terms, model.z_ref))
        found[field.name] = counted | (
            {"no_fit": alone.reason} if isinstance(alone, Skipped) else quoted(alone)
        )
    return found


def scatter_between(fields: dict[str, dict[str, Any]]) -> dict[str, float]:
    """Return the standard deviation of each number that two or more fields determine."""
    names = dict.fromkeys(
        key.removesuffix("_err") for entry in fields.values() for key in entry if key.endswith("_err")
    )
    values = {
        name: [entry[name] for entry in fields.values() if np.isfinite(entry.get(f"{name}_err", np.nan))]
        for name in names
    }
    return {name: float(np.std(found, ddof=1)) for name, found in values.items() if len(found) > 1}


def worst_departure(sample: Sample, fit: FunctionFit, marginal: Marginal) -> dict[str, Any]:
    """Find where another function's shape is furthest from the fitted one's. Both are scaled alike at the median."""
    part = fit.model.part_of(sample)
    z = float(np.median(part.z))
    log_l = np.percentile(part.bands[fit.model.band].log_l, [50, *_PERCENTILES])

    def shape(ln_phi: Floats) -> Floats:
        return (ln_phi[1:] - ln_phi[0]) / LN10

    def own_shape(model: FunctionModel) -> Floats:
        return shape(np.log(model.density(log_l, z)))

    dex = shape(marginal.ln_pdf(log_l, z)) - own_shape(fit.model)
    sigmas = standard_error(own_shape, fit.model, fit.nudged_models)
    excess = np.abs(dex) / np.maximum(_SIGNIFICANT * sigmas, _MATERIAL_DEX)
    at = int(excess.argmax())
    return {"log_l": log_l[1 + at], "dex": dex[at], "dex_err": sigmas[at], "disagrees": bool(excess[at] > 1)}
