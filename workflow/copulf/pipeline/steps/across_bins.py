"""One fit to all the redshift bins of a sample, and its test of evolution."""

from copulf.core.errors import ConvergenceError, InputError, attempt
from copulf.diagnostics.across_bins import fit_across_bins
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    bins = list(map(load_sample, job.inputs["sample"]))
    if job.settings.get("ignore_errors"):
        bins = [each.without_errors() for each in bins]
    context = {"sample": job.settings["name"], "simulated": any(each.simulated for each in bins)}
    job.write_json(
        "across_bins",
        attempt(lambda: context | fit_across_bins(bins).to_dict(), (InputError, ConvergenceError), **context),
    )
