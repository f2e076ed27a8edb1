from functools import partial
from typing import Any

from copulf.errors import attempt
from copulf.files import read_json
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample
from copulf.vines.goodness import bootstrap_of
from copulf.vines.result import load_vine


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    batches = [read_json(path) for path in job.inputs["batches"]]

    def judge(name: str) -> dict[str, Any]:
        if "skipped" in batches[0][name]:
            return batches[0][name]
        replicates = [value for batch in batches for value in batch[name]["discrepancies"]]
        return bootstrap_of(sample, load_vine(job.input(name)), job.seed).judge(replicates).to_dict()

    vine, joint = (attempt(partial(judge, name)) for name in ("vine", "joint"))
    job.write_json("goodness", {"simulated": sample.simulated, **vine, "joint": joint})
