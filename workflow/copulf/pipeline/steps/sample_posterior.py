"""Draws from the posterior of the joint fit."""

from astropy.table import Table

from copulf.core.errors import MissingInput, attempt, required
from copulf.fitting.posterior import sample_posterior
from copulf.models.loading import fit_from_dict
from copulf.pipeline.job import Job
from copulf.reporting.tables import write_ecsv
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))

    def draws() -> Table:
        fit = fit_from_dict(required(job.read_result("joint")))
        found = sample_posterior(sample, fit, job.seed, job.settings["posterior_max_steps"])
        meta = {"n0": fit.n0, "n_steps": found.n_steps, "autocorrelation_steps": found.autocorrelation_steps}
        return Table(found.samples, names=found.names, meta=meta | {"provenance": job.provenance()})

    write_ecsv(job.output("draws"), attempt(draws, (MissingInput,)), sample.simulated)
