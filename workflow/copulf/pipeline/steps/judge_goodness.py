from dataclasses import replace
from functools import partial
from typing import Any

from copulf.diagnostics.goodness import ParametricBootstrap
from copulf.errors import Result, as_dict, attempt, required
from copulf.figures.goodness import draw_goodness
from copulf.figures.style import drawn_or_explained, save
from copulf.files import read_result
from copulf.pipeline.job import Job
from copulf.reporting.record import Record, SavedFit


def run(job: Job) -> None:
    (record,) = Record.gather(job.inputs)
    sample, batches = record.sample, [required(read_result(path)) for path in job.inputs["batches"]]

    def judge(tested: SavedFit) -> dict[str, Any]:
        replicates = [value for batch in batches for value in required(batch[tested.kind])["discrepancies"]]
        found = ParametricBootstrap(sample, tested.fit, job.seed).judge(replicates)
        return found.to_dict() | tested.saved["model"].get("copula", {})

    tests = {each: attempt(partial(judge, each)) for each in record.distinct_fits}
    models: dict[str, Result] = {kind: tests[each] for kind, each in record.fits.items()}
    result = {"simulated": sample.simulated, "models": models}
    if not record.is_pair:
        # A vine's file also has the first fit's test at its top level, and the other under `joint`.
        result |= as_dict(models["fixed"]) | {"joint": models.get("joint", record.saved["joint"])}
    job.write_json("goodness", result)
    judged = replace(record, saved=record.saved | {"goodness": result})
    save(
        drawn_or_explained(partial(draw_goodness, judged), sample.name, sample.simulated),
        job.outputs["figure"],
    )
