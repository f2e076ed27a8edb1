"""The fits that need no marginals, as the workflow makes and saves them: functions, lines and the smooth model."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from copulf.core.errors import Result, attempt
from copulf.diagnostics.function_checks import by_field, quoted, scatter_between
from copulf.fitting.model import Model
from copulf.fitting.preparation import conditioned_on
from copulf.fitting.result import Fit
from copulf.marginals.forms import SLOPES, Form
from copulf.marginals.literature import UnfittedForm, stated_marginals
from copulf.models.copula.fitter import Settings
from copulf.models.function.fit import fit_function
from copulf.models.function.user_form import load_form
from copulf.models.line.fit import fit_relation
from copulf.models.smooth.averaging import SmoothFit
from copulf.models.smooth.fit import fit_smooth
from copulf.pipeline.fit_description import described
from copulf.samples.sample import Sample


def forms_to_fit(sample: Sample, settings: Settings) -> dict[str, dict[str, Any] | None]:
    """Return the form that is stated for each band that has a cut, or None to let the data choose."""
    stated = stated_marginals(settings.get("marginals"), list(sample.bands))
    forms = {band: _form(own) for band, own in stated.items()} | settings.get("forms", {})
    return {name: forms.get(name) for name, band in sample.bands.items() if band.selects.any()}


def _form(stated: Form | UnfittedForm) -> dict[str, Any]:
    held = stated.given if isinstance(stated, UnfittedForm) else {}
    shape = {name: value for name, value in held.items() if name not in ("log_phi_star", *SLOPES.values())}
    shape |= {slope: -held[alpha] for slope, alpha in SLOPES.items() if alpha in held}
    return {"form": stated.name, **shape}


def own_functions(sample: Sample, settings: Settings, seed: list[int]) -> dict[str, Result]:
    forms = forms_to_fit(sample, settings)
    return {
        band: attempt(partial(_own_function, sample, band, form, settings, seed))
        for band, form in forms.items()
    }


def _own_function(
    sample: Sample, band: str, form: dict[str, Any] | None, settings: Settings, seed: list[int]
) -> dict[str, Any]:
    is_users = bool(form and "start" in form)
    if form and is_users:
        fit = fit_function(sample, band, load_form(form["form"]), start=form["start"])
    else:
        fit = fit_function(sample, band, form, evolve=settings.get("evolve"))
    result = {"form": fit.model.function.form.name, **quoted(fit), **described(sample, fit, settings, seed)}
    if sample.fields and not is_users:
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
    fit = fit_relation(sample, **entry, evolve=settings.get("evolve"))
    return {"pivot": fit.model.pivot, **quoted(fit), **described(sample, fit, settings, seed)}


def smooth_fit(sample: Sample, settings: Settings) -> SmoothFit:
    """Fit all the bands of a sample together."""
    return fit_smooth(conditioned_on(sample, settings.get("given")), evolve=settings.get("evolve"))


def saved_smooth(
    sample: Sample, fit: Fit[Model], physical: dict[str, Any], settings: Settings, seed: list[int]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the contents of smooth.json and of physical.json.

    The verdict's counts in three or more bands are larger than the fit, so they go with the physical results.
    """
    saved = described(conditioned_on(sample, settings.get("given")), fit, settings, seed)
    saved["relations"] = physical["relations"]
    moved = {"counts": saved["goodness"].pop("counts")} if len(sample.bands) > 2 else {}
    return saved, physical | moved
