"""Each selecting band's own function, as the workflow saves and tells it."""

from functools import partial
from typing import Any

from copulf.core.errors import Result, attempt
from copulf.diagnostics.function_checks import by_field, quoted, scatter_between
from copulf.fitting.outliers import fit_both_ways
from copulf.marginals.forms import SLOPES, Form
from copulf.marginals.literature import MarginalsSetting, UnfittedForm, stated_marginals
from copulf.models.copula.configured import Settings
from copulf.models.function.fit import fit_own_function
from copulf.reporting.fit_description import described
from copulf.samples.sample import Sample


def forms_to_fit(sample: Sample, marginals: MarginalsSetting | None) -> dict[str, dict[str, Any]]:
    """For each band with a cut: the form of its marginal, with what a partial one states; by default Schechter's."""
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
