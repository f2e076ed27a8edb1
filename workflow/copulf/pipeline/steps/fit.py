from copulf.diagnostics.medians import median_ratios
from copulf.diagnostics.sensitivity import other_readings
from copulf.fitting.configured import marginals_for
from copulf.fitting.estimation import fit_gaussian
from copulf.fitting.intervals import rho_intervals
from copulf.fitting.likelihood import PairLikelihood
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample, load_samples


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    likelihood = PairLikelihood(sample)
    fit = fit_gaussian(likelihood, marginals_for(sample, job.settings, "fixed"))
    checks = {
        "intervals": rho_intervals(likelihood, fit, job.settings["bootstrap"], job.seed),
        "median_ratios": {band: median_ratios(sample, fit.model, band) for band in sample.bands},
        **other_readings(sample, fit, job.settings, load_samples(job.input("variants"))),
    }
    job.write_json("blf", fit.to_dict() | checks)
