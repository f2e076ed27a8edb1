from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample
from copulf.vines.configured import comparisons, configured_fit, described


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    fit = configured_fit(sample, job.settings)
    job.write_json("vine", described(sample, fit) | {"comparisons": comparisons(sample, job.settings, fit)})
