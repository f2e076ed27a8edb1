"""Draws from the posterior of the joint fit."""

from astropy.table import Table

from copulf.core.errors import Skipped
from copulf.fitting.posterior import sample_posterior
from copulf.models.loading import fit_from_dict
from copulf.pipeline.job import Job
from copulf.reporting.tables import write_no_table
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, joint = load_sample(job.input("sample")), job.read_result("joint")
    if isinstance(joint, Skipped):
        write_no_table(job.output("draws"), joint, sample.simulated)
        return
    fit = fit_from_dict(joint)
    posterior = sample_posterior(sample, fit, job.seed, job.settings["posterior_max_steps"])
    meta = {
        "simulated": sample.simulated,
        "n0": fit.n0,
        "n_steps": posterior.n_steps,
        "autocorrelation_steps": posterior.autocorrelation_steps,
        "provenance": job.provenance(),
    }
    Table(posterior.samples, names=posterior.names, meta=meta).write(job.output("draws"), format="ascii.ecsv")
