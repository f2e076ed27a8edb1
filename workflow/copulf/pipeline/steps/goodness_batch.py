from functools import partial

from copulf.diagnostics.goodness import ParametricBootstrap
from copulf.errors import attempt
from copulf.pipeline.job import Job
from copulf.reporting.record import Record, SavedFit


def run(job: Job) -> None:
    (record,) = Record.gather(job.inputs)
    numbers = range(job.settings["batch"], job.settings["goodness_replicates"], job.settings["batches"])

    def batch(tested: SavedFit) -> dict[str, list[float]]:
        return {"discrepancies": ParametricBootstrap(record.sample, tested.fit, job.seed).replicates(numbers)}

    job.write_json("batch", {each.kind: attempt(partial(batch, each)) for each in record.distinct_fits})
