from functools import partial
from typing import Any

from copulf.diagnostics.tested import bootstrap_of, tested_fits
from copulf.errors import MissingInput, attempt
from copulf.files import read_json
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    batches = [read_json(path) for path in job.inputs["batches"]]
    fits = tested_fits(*(job.read_json(name) for name in ("blf", "joint", "families")))

    def judge(name: str) -> dict[str, Any]:
        if reason := batches[0][name].get("skipped"):
            raise MissingInput(reason)
        replicates = [value for batch in batches for value in batch[name]["discrepancies"]]
        return bootstrap_of(sample, fits[name], job.seed).judge(replicates).to_dict()

    models = {name: attempt(partial(judge, name)) | fit.model.copula.to_dict() for name, fit in fits.items()}
    job.write_json("goodness", {"simulated": sample.simulated, "models": models})
