from functools import partial
from typing import Any

from copulf.diagnostics.tested import bootstrap_of, tested_fits
from copulf.errors import attempt
from copulf.fitting.result import Fit
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    numbers = range(job.settings["batch"], job.settings["goodness_replicates"], job.settings["batches"])

    def batch(fit: Fit) -> dict[str, Any]:
        return {"discrepancies": bootstrap_of(sample, fit, job.seed).replicates(numbers)}

    fits = tested_fits(*(job.read_json(name) for name in ("blf", "joint", "families")))
    job.write_json("batch", {name: attempt(partial(batch, fit)) for name, fit in fits.items()})
