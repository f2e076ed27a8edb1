"""A fit as the workflow saves it: with its verdict, its caveats, and its medians beside the observed ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from copulf.diagnostics.goodness import goodness_of_fit
from copulf.diagnostics.medians import median_ratios
from copulf.fitting.preparation import as_fitted_sample
from copulf.fitting.result import Fit
from copulf.models.copula.model import CopulaModel
from copulf.pipeline.job import Job
from copulf.predictions.ratios import compared_ratios
from copulf.reporting.names import parameter_name
from copulf.samples.sample import Sample


def tested(sample: Sample, fit: Fit[Any], job: Job) -> tuple[Fit[Any], dict[str, Any]]:
    """Test any fit against its own sample. Return the fit to quote, whose errors allow for a misfit, and its file.

    The job has the settings of the stages `goodness` and `model`.
    """
    test = goodness_of_fit(sample, fit, job.settings["goodness_replicates"], job.seed)
    fit, caveats = test.fit, []
    result: dict[str, Any] = fit.to_dict() | {"p_value": test.p_value, "goodness": test.to_dict()}
    if fit.given and not job.settings.get("given"):
        caveats.append(
            f"No selection is stated, but the sample lacks galaxies of low {fit.given}, so it was inferred to be "
            "chosen on that band. If it was, state it as the given band; if not, state the cuts."
        )
    if isinstance(fit.model, CopulaModel):
        sample, result["median_ratios"] = as_fitted_sample(sample, fit), {}
        caveats += [*_selection_caveats(sample, fit), *_parameter_caveats(sample, fit)]
        for key, ratio in compared_ratios(sample).items():
            rows = median_ratios(sample, fit.model, ratio.band, ratio.given)
            signed = [row | {name: ratio.sign * row[name] for name in ("observed", "model")} for row in rows]
            result["median_ratios"][key] = signed
    return fit, result | {"caveats": caveats}


def _selection_caveats(sample: Sample, fit: Fit[Any]) -> Iterator[str]:
    forms = [marginal.form for marginal in fit.model.marginals.values()]
    is_plain = all(form.name == "log_normal" and np.isclose(10**form.log_phi_star, fit.n0) for form in forms)
    if fit.given:
        given = sample.symbol(fit.given)
        yield f"The fit takes the sample as chosen on {given} alone, and that band's own function as given."
    elif is_plain and not fit.anchor:
        yield "The marginals are plain distributions scaled to n0, so their densities per Mpc³ are not measured."
    elif not sample.selecting_bands:
        yield (
            f"No band has a cut, so the fit takes the sample as a fair draw from all {fit.n0:g} galaxies per "
            "Mpc³. If it was chosen on one band, state that as the given band."
        )
    chosen = [fit.given] if fit.given else sample.selecting_bands
    if fit.model.free.parameters and len(chosen) == 1:
        lowest = sample.bands[chosen[0]].detected_range[0]
        if (unseen := -np.expm1(fit.model.marginals[chosen[0]].ln_survival(lowest))) > 0.1:
            yield (
                f"{unseen:.0%} of the n0 galaxies have log {sample.symbol(chosen[0])} below {lowest:.1f}, where "
                "the sample has none. The fitted marginals and dependence extrapolate to them, so quote only results "
                "above that."
            )


def _parameter_caveats(sample: Sample, fit: Fit[Any]) -> Iterator[str]:
    names = {parameter.label: parameter_name(parameter, sample) for parameter in fit.model.parameters}
    if pinned := "; ".join(names[label] for label in fit.pinned):
        yield f"The floor at n0 = {fit.n0:g} sets {pinned}, so they are not measured. Raise n0, or leave it out."
    if loose := "; ".join(names[label] for label in fit.undetermined if label not in fit.pinned):
        yield f"The data do not determine {loose}."
    if fit.floor_limited_by:
        yield (
            f"A fitted floor is set by one galaxy, {fit.floor_limited_by}, and with it that band's faint end. The "
            "sample may be incomplete there: see whether leaving out its faintest or nearest galaxies changes the fit."
        )
    for band, marginal in fit.model.marginals.items():
        if (share := marginal.undetectable_fraction) > 0.005 and f"{band}.alpha" not in fit.undetermined:
            yield f"{sample.symbol(band)} has no floor: {share:.0%} of the n0 galaxies are too faint to detect in it."
    if rivals := [entry for entry in fit.ranking[1:] if "aic" in entry and entry["aic"] - fit.aic < 4]:
        yield f"The structure is not settled: {rivals[0]['description']} is within 4 in AIC."
    if failed := [entry for entry in fit.ranking if "aic" not in entry]:
        yield f"The selected vine may not be the best: {len(failed)} of its rivals did not converge."
