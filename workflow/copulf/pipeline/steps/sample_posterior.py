from astropy.table import Table

from copulf.fitting.posterior import sample_posterior
from copulf.fitting.result import load_fit
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, fit = load_sample(job.input("sample")), load_fit(job.input("joint"))
    posterior = sample_posterior(sample, fit, job.seed, job.settings["posterior_max_steps"])
    meta = {
        "simulated": sample.simulated,
        "n0": fit.n0,
        "n_steps": posterior.n_steps,
        "autocorrelation_steps": posterior.autocorrelation_steps,
        "provenance": job.provenance(),
    }
    Table(posterior.samples, names=posterior.names, meta=meta).write(job.output("draws"), format="ascii.ecsv")
