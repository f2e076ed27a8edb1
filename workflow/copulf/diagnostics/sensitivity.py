"""The fit of one sample, repeated under other assumptions."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from copulf.core.errors import CopulfError, Result, Skipped, attempt
from copulf.diagnostics.comparisons import as_in_the_paper, detections_only
from copulf.fitting.likelihood import Likelihood
from copulf.models.copula.fitter import CopulaFitter, Settings, plan_of
from copulf.models.copula.free_marginals import FreeMarginals
from copulf.models.copula.model import CopulaFit, CopulaModel
from copulf.models.copula.restarts import fit_from, fit_gaussian
from copulf.samples.sample import Sample
from copulf.samples.selection import Cuts


def brief(fit: Callable[[], CopulaFit], **context: Any) -> Result:
    """Return the dependence with its context, or why that fit cannot be made."""
    if isinstance(found := attempt(fit, (CopulfError,), **context), Skipped):
        return found
    keys = ("rho", "rho_err") if "rho" in found.parameters else ("parameters", "errors")
    floors = {band: marginal.floor for band, marginal in found.model.marginals.items()}
    return {key: getattr(found, key) for key in (*keys, "n0", "n_galaxies", "log_likelihood")} | {
        "log_l_floors": floors
    }


def other_readings(
    sample: Sample, fit: CopulaFit, settings: Settings, variants: Mapping[str, Sample]
) -> dict[str, Any]:
    """Refit a pair of bands under other selections, likelihoods and floors."""

    def on_same_marginals(change: Callable[[Sample], Sample]) -> Result:
        return brief(lambda: fit_gaussian(change(sample), FreeMarginals(fit.model.marginals))[0])

    def at_n0(n0: float) -> Result:
        return brief(lambda: fit if n0 == fit.n0 else plan_of(sample, {**settings, "n0": n0}).fit(), n0=n0)

    def of_variant(variant: Sample) -> Result:
        return brief(lambda: plan_of(variant, {**settings, "n0": fit.n0}).fit())

    selecting = [name for name, band in sample.bands.items() if band.selected.any()]
    parts = selecting if len(selecting) == 2 and sample.selection is Cuts.EITHER else []
    is_complete = len(detections_only(sample)) == len(sample)
    return {
        "selected_in": {name: on_same_marginals(partial(Sample.selected_in, name=name)) for name in parts},
        "paper_likelihood": on_same_marginals(as_in_the_paper),
        "limits_ignored": brief(lambda: fit) if is_complete else on_same_marginals(detections_only),
        "n0_scan": [at_n0(n0) for n0 in sorted({*settings["n0_scan"], fit.n0})],
        "variants": {label: of_variant(variant) for label, variant in variants.items()},
    }


def other_vines(
    plan: CopulaFitter, fit: CopulaFit, settings: Settings, variants: Mapping[str, Sample]
) -> dict[str, Result]:
    """Fit the `compare` vines; and the fit's own vine on each variant, and on the detections alone."""

    def compared(shape: Settings) -> dict[str, Any]:
        return plan.with_vine(shape).fit().to_dict()

    def refitted(sample: Sample, start: CopulaModel) -> dict[str, Any]:
        return fit_from(Likelihood(sample, start), start).to_dict()

    def of_variant(variant: Sample) -> dict[str, Any]:
        own = plan_of(variant, {**settings, "n0": fit.n0})
        return refitted(own.sample, CopulaModel(own.free, fit.vine))

    fits = {name: partial(compared, shape) for name, shape in settings["vine"]["compare"].items()}
    fits |= {f"variant, {label}": partial(of_variant, variant) for label, variant in variants.items()}
    if any(band.is_limit.any() for band in plan.sample.bands.values()):
        detected = replace(detections_only(plan.sample), name=f"{plan.sample.name}, detections only")
        fits["detections only"] = partial(refitted, detected, fit.model)
    return {name: attempt(make, (CopulfError,)) for name, make in fits.items()}
