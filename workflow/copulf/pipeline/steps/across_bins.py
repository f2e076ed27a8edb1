from copulf.diagnostics.across_bins import fit_across_bins
from copulf.errors import attempt
from copulf.files import read_result
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    bins = list(map(load_sample, job.inputs["sample"]))
    if job.settings.get("ignore_errors"):
        bins = [each.without_errors() for each in bins]
    # A fit that was not made, or could not be tested, has not passed.
    goodness = [(read_result(path) or {}).get("p_value") or 0 for path in job.inputs["smooth"]]
    context = {"sample": job.settings["name"], "simulated": any(each.simulated for each in bins)}
    job.write_json(
        "across_bins", attempt(lambda: context | fit_across_bins(bins, goodness).to_dict(), **context)
    )
