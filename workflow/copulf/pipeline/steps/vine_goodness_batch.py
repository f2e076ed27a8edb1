from functools import partial
from typing import Any

from copulf.errors import attempt
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample
from copulf.vines.goodness import bootstrap_of
from copulf.vines.result import VineFit


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    numbers = range(job.settings["batch"], job.settings["goodness_replicates"], job.settings["batches"])

    def batch(name: str) -> dict[str, Any]:
        if "skipped" in (saved := job.read_json(name)):
            return {"skipped": saved["skipped"]}
        return {"discrepancies": bootstrap_of(sample, VineFit.from_dict(saved), job.seed).replicates(numbers)}

    job.write_json("batch", {name: attempt(partial(batch, name)) for name in ("vine", "joint")})
