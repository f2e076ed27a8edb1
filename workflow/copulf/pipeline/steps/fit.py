"""The copula or vine on the given marginals, with its intervals and comparisons."""

from copulf.diagnostics.sensitivity import other_readings, other_vines
from copulf.fitting.likelihood import Likelihood
from copulf.models.copula.fitter import configured_fit, plan_of
from copulf.models.copula.intervals import rho_intervals
from copulf.pipeline.fit_description import tested
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample, load_samples


def run(job: Job) -> None:
    whole = load_sample(job.input("sample"))
    plan, fit = plan_of(whole, job.settings), configured_fit(whole, job.settings)
    sample, variants = plan.sample, load_samples(job.input("variants"))
    fit, result = tested(sample, fit, job)
    if len(sample.bands) == 2:
        likelihood = Likelihood(sample, fit.model, fit.nodes)
        result["intervals"] = rho_intervals(likelihood, fit, job.settings["bootstrap"], job.seed)
        result |= other_readings(sample, fit, job.settings, variants)
    else:
        result["comparisons"] = other_vines(plan, fit, job.settings, variants)
    job.write_json("fixed", result)
