"""The fits that need no marginals, as the workflow makes and saves them: functions, lines and the smooth model."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from copulf.core.errors import MissingInput, Result, Skipped, as_dict, attempt
from copulf.diagnostics.function_checks import by_field, quoted, scatter_between
from copulf.fitting.outliers import fit_both_ways
from copulf.fitting.preparation import conditioned_on
from copulf.fitting.requirements import abrupt_bands
from copulf.marginals.forms import SLOPES, Form
from copulf.marginals.literature import MarginalsSetting, UnfittedForm, stated_marginals
from copulf.models.copula.configured import Settings
from copulf.models.function.fit import fit_own_function
from copulf.models.line.fit import fit_relation
from copulf.models.smooth.averaging import SmoothFit
from copulf.models.smooth.fit import fit_smooth
from copulf.pipeline.fit_description import described
from copulf.samples.pairs import pair_of
from copulf.samples.sample import Sample


def forms_to_fit(sample: Sample, marginals: MarginalsSetting | None) -> dict[str, dict[str, Any]]:
    """Return the form to fit to each band that has a cut: that of its stated marginal, or else Schechter's."""
    stated = stated_marginals(marginals, list(sample.bands))
    return {name: _form(stated.get(name)) for name, band in sample.bands.items() if band.selects.any()}


def _form(stated: Form | UnfittedForm | None) -> dict[str, Any]:
    held = stated.given if isinstance(stated, UnfittedForm) else {}
    shape = {name: value for name, value in held.items() if name not in ("log_phi_star", *SLOPES.values())}
    shape |= {slope: -held[alpha] for slope, alpha in SLOPES.items() if alpha in held}
    return {"form": stated.name if stated else "schechter", **shape}


def own_functions(sample: Sample, settings: Settings, seed: list[int]) -> dict[str, Result]:
    forms = forms_to_fit(sample, settings.get("marginals"))
    return {
        band: attempt(partial(_own_function, sample, band, form, settings, seed))
        for band, form in forms.items()
    }


def _own_function(
    sample: Sample, band: str, form: dict[str, Any], settings: Settings, seed: list[int]
) -> dict[str, Any]:
    fit = fit_both_ways(lambda part: fit_own_function(part, band, form, None), sample)
    result = {"form": form["form"], **quoted(fit), **described(sample, fit, settings, seed)}
    if sample.fields:
        fields = by_field(sample.without_outliers(), fit, form)
        result |= {"fields": fields, "scatter_between_fields": scatter_between(fields)}
    return result


def fitted_relations(sample: Sample, settings: Mapping[str, Any], seed: list[int]) -> dict[str, Result]:
    """Fit each straight line, and return it under a name such as `hi on mstar`."""
    sample = conditioned_on(sample, settings.get("given"))
    x = sample.given or next(iter([*sample.selecting_bands, *sample.bands]))
    wanted = settings.get("relations", [{"y": y, "x": x} for y in sample.bands if y != x])
    return {
        _line_name(**entry): attempt(partial(_saved_line, sample, entry, settings, seed)) for entry in wanted
    }


def _line_name(y: str, x: str, bend: bool = False, pivot: float | None = None) -> str:
    return f"{y} on {x}" + ", bent" * bend + ("" if pivot is None else f", at {pivot:g}")


def _saved_line(
    sample: Sample, entry: Mapping[str, Any], settings: Mapping[str, Any], seed: list[int]
) -> dict[str, Any]:
    fit = fit_relation(sample, **entry)
    quoted: dict[str, float] = {"pivot": fit.model.pivot}
    for name in (parameter.name for parameter in fit.model.line.parameters):
        quoted |= {name: fit.parameters[name], f"{name}_err": fit.errors[name]}
    return quoted | described(sample, fit, settings, seed)


SmoothFits = dict[str, SmoothFit | Skipped]
"""Each fit is kept under the name of its second band."""


def smooth_fits(sample: Sample, settings: Mapping[str, Any]) -> SmoothFits:
    """Fit two bands together. With more, fit each against the one that is given, or that selects."""
    sample = conditioned_on(sample, settings.get("given"))
    first = next(iter(sample.bands))
    if len(sample.bands) > 2:
        chosen = (
            sample.given or next(iter(sample.selecting_bands), None) or next(iter(abrupt_bands(sample)), None)
        )
        first = chosen or first

    def fitted(band: str) -> SmoothFit:
        return fit_smooth(pair_of(sample, (first, band)), ignore_errors=bool(settings.get("ignore_errors")))

    return {band: attempt(partial(fitted, band)) for band in sample.bands if band != first}


def saved_smooth(
    sample: Sample,
    fits: SmoothFits,
    relations: Mapping[str, Result],
    settings: Mapping[str, Any],
    seed: list[int],
) -> Result:
    """Return the first fit with its `relations`, and where there are several, each of them under `bands`."""
    if not fits:
        raise MissingInput(f"{sample.name} has one band, and a smooth fit needs two.")
    chosen = conditioned_on(sample, settings.get("given"))
    saved: dict[str, Result] = {
        band: fit
        if isinstance(fit, Skipped)
        else described(pair_of(chosen, tuple(fit.model.bands)), fit, settings, seed)
        | {"relations": {name: own for name, own in relations.items() if name in fit.model.bands}}
        for band, fit in fits.items()
    }
    first = next(filter(None, saved.values()), next(iter(saved.values())))
    return first if len(saved) == 1 else as_dict(first) | {"bands": saved}
