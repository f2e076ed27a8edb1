from copulf.pipeline.job import Job
from copulf.reporting.functions import own_functions
from copulf.reporting.relations import fitted_relations
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    sample = sample.without_errors() if job.settings.get("ignore_errors") else sample
    bands = own_functions(sample, job.settings.get("marginals"))
    job.write_json("functions", {"simulated": sample.simulated, "bands": bands})
    job.write_json(
        "relations", {"simulated": sample.simulated, "lines": fitted_relations(sample, job.settings)}
    )
