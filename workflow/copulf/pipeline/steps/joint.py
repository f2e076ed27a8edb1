"""The copula or vine, fitted together with its marginals."""

from copulf.core.errors import Skipped, attempt
from copulf.fitting.preparation import as_fitted_sample
from copulf.models.copula.fitter import configured_fit, plan_of
from copulf.models.copula.model import CopulaFit
from copulf.models.loading import load_fit
from copulf.pipeline.fit_description import described
from copulf.pipeline.job import Job
from copulf.predictions.summed_masses import mass_functions
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))

    def joint_fit() -> CopulaFit:
        if job.inputs["fixed"]:
            first, plan = plan_of(sample, job.settings), plan_of(sample, job.settings, "joint")
            if (first.free, first.choices, first.tries_evolution) == (
                plan.free,
                plan.choices,
                plan.tries_evolution,
            ):
                return load_fit(job.input("fixed"))
        return configured_fit(sample, job.settings, "joint")

    # Without it the first fit still stands, and the summary says why this one does not.
    if isinstance(fit := attempt(joint_fit), Skipped):
        job.write_json("joint", fit)
        return
    sample = as_fitted_sample(sample, fit)
    result = described(sample, fit, job.settings, job.seed)
    if len(sample.bands) > 2:
        result["mass_functions"] = attempt(
            lambda: mass_functions(sample, fit, job.settings["vine"]["helium"])
        )
    job.write_json("joint", result)
