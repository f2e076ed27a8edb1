"""The verdicts that a sample's fits already hold, in one file."""

from copulf.core.errors import Result, as_dict
from copulf.pipeline.job import Job
from copulf.reporting.record import Record


def run(job: Job) -> None:
    (record,) = Record.gather(job.inputs)
    models: dict[str, Result] = {
        kind: each.saved["goodness"] | each.saved["model"].get("copula", {})
        for kind, each in record.fits.items()
    }
    result = {"simulated": record.sample.simulated, "models": models}
    if not record.is_pair:
        # A vine's file also has the first fit's test at its top level, and the other under `joint`.
        result |= as_dict(models["fixed"]) | {"joint": models.get("joint", record.saved["joint"])}
    job.write_json("goodness", result)
