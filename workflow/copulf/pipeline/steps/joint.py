"""The copula or vine, fitted together with its marginals."""

from typing import Any

from copulf.core.errors import attempt, required
from copulf.fitting.preparation import as_fitted_sample
from copulf.models.copula.fitter import KINDS, configured_fit, plan_of
from copulf.models.loading import fit_from_dict
from copulf.pipeline.fit_description import tested
from copulf.pipeline.job import Job
from copulf.predictions.summed_masses import mass_functions
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, settings = load_sample(job.input("sample")), job.settings

    def joint_fit() -> dict[str, Any]:
        plans = [plan_of(sample, settings, kind) for kind in KINDS] if job.inputs["fixed"] else []
        freedoms = [(plan.free, plan.choices, plan.tries_evolution) for plan in plans]
        if plans and freedoms[0] == freedoms[1]:
            # Nothing more is free, so the first fit and its test serve.
            result = required(job.read_result("fixed"))
            fit = fit_from_dict(result)
        else:
            fit = configured_fit(sample, settings, "joint")
            fit, result = tested(as_fitted_sample(sample, fit), fit, job)
        if len(sample.bands) > 2:
            fitted, helium = as_fitted_sample(sample, fit), settings["vine"]["helium"]
            result["mass_functions"] = attempt(lambda: mass_functions(fitted, fit, helium))
        return result

    # Without it the first fit still stands, and the sample's page says why this one does not.
    job.write_json("joint", attempt(joint_fit))
