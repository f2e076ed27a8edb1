from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample
from copulf.vines.configured import configured_fit, described


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    fit = configured_fit(sample, job.settings, shape={"families": job.settings["vine"].get("families")})
    job.write_json("selected", described(sample, fit))
