from copulf.inference.configured import marginals_for
from copulf.inference.fit import fit_gaussian
from copulf.inference.intervals import rho_intervals
from copulf.inference.likelihood import PairLikelihood
from copulf.inference.medians import median_ratios
from copulf.inference.sensitivity import other_readings
from copulf.samples.storage import load_sample, load_samples
from copulf.steps.job import Job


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
