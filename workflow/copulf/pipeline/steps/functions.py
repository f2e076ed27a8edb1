"""What needs no `marginals`: each selecting band's function, the lines, and the smooth fit with its results."""

import json
from functools import partial
from typing import Any

from copulf.core.errors import Skipped, attempt, required
from copulf.diagnostics.function_checks import by_field, quoted, scatter_between
from copulf.fitting.preparation import conditioned_on
from copulf.marginals.forms import SLOPES, Form
from copulf.marginals.literature import UnfittedForm, stated_marginals
from copulf.models.function.fit import fit_function
from copulf.models.function.user_form import load_form
from copulf.models.line.fit import fit_relation
from copulf.models.smooth.fit import fit_smooth
from copulf.pipeline.fit_description import tested
from copulf.pipeline.job import Job
from copulf.predictions.coverage import Coverage
from copulf.predictions.grid import write_grid, write_no_grid
from copulf.predictions.physical_results import physical_results
from copulf.samples.sample import Sample
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, settings = load_sample(job.input("sample")), job.settings
    sample = sample.without_errors() if settings.get("ignore_errors") else sample
    forms = forms_to_fit(sample, settings)
    functions = {band: attempt(partial(_function, job, sample, band, form)) for band, form in forms.items()}
    job.write_json("functions", {"simulated": sample.simulated, "bands": functions})

    given = conditioned_on(sample, settings.get("given"))
    x = given.given or next(iter([*sample.selecting_bands, *sample.bands]))
    wanted = settings.get("relations", [{"y": y, "x": x} for y in sample.bands if y != x])
    lines = {_line_name(**entry): attempt(partial(_line, job, given, entry)) for entry in wanted}
    job.write_json("relations", {"simulated": sample.simulated, "lines": lines})
    if "smooth" in job.outputs:
        _write_smooth(job, sample, given)


def forms_to_fit(sample: Sample, settings: dict[str, Any]) -> dict[str, dict[str, Any] | None]:
    """Return the form that is stated for each band that has a cut, or None to let the data choose."""
    stated = stated_marginals(settings.get("marginals"), list(sample.bands))
    forms = {band: _form(own) for band, own in stated.items()} | settings.get("forms", {})
    return {name: forms.get(name) for name, band in sample.bands.items() if band.selects.any()}


def _form(stated: Form | UnfittedForm) -> dict[str, Any]:
    held = stated.given if isinstance(stated, UnfittedForm) else {}
    shape = {name: value for name, value in held.items() if name not in ("log_phi_star", *SLOPES.values())}
    shape |= {slope: -held[alpha] for slope, alpha in SLOPES.items() if alpha in held}
    return {"form": stated.name, **shape}


def _function(job: Job, sample: Sample, band: str, form: dict[str, Any] | None) -> dict[str, Any]:
    fields = {}
    if form and "start" in form:
        fit = fit_function(sample, band, load_form(form["form"]), start=form["start"])
    else:
        fit = fit_function(sample, band, form, evolve=job.settings.get("evolve"))
        fields = by_field(sample.without_outliers(), fit, form) if sample.fields else {}
    fit, saved = tested(sample, fit, job)
    result = {"form": fit.model.function.form.name, **quoted(fit), **saved}
    return result | ({"fields": fields, "scatter_between_fields": scatter_between(fields)} if fields else {})


def _line_name(y: str, x: str, bend: bool = False, pivot: float | None = None) -> str:
    return f"{y} on {x}" + ", bent" * bend + ("" if pivot is None else f", at {pivot:g}")


def _line(job: Job, sample: Sample, entry: dict[str, Any]) -> dict[str, Any]:
    fit, saved = tested(sample, fit_relation(sample, **entry, evolve=job.settings.get("evolve")), job)
    return {"pivot": fit.model.pivot, **quoted(fit), **saved}


def _write_smooth(job: Job, sample: Sample, given: Sample) -> None:
    made = attempt(lambda: tested(given, fit_smooth(given, evolve=job.settings.get("evolve")), job))
    coverage = attempt(lambda: Coverage(sample, required(made)[0], None))
    physical = physical_results(sample, coverage, job.settings.get("sfr_per_luminosity") or {})
    smooth: Any = made and made[1] | {"relations": physical["relations"]}
    # The verdict's counts in three or more bands are larger than the fit, so they go with the physical results.
    if smooth and len(sample.bands) > 2:
        physical["counts"] = smooth["goodness"].pop("counts")
    job.write_json("physical", physical)
    job.write_json("smooth", smooth)
    # A smooth fit has thousands of numbers, so they are written with no spaces and to eight figures.
    path = job.output("smooth")
    content = json.loads(path.read_bytes(), parse_float=lambda text: float(f"{float(text):.8g}"))
    path.write_text(json.dumps(content, separators=(",", ":")) + "\n", "utf-8")
    if isinstance(grid := attempt(lambda: write_grid(job.output("grid"), required(coverage))), Skipped):
        write_no_grid(job.output("grid"), grid.reason)
