"""ρ under other floors, zero points, calibrations and cuts."""

from copulf.diagnostics.systematics import Bin, systematics
from copulf.pipeline.job import Job
from copulf.reporting.table_rows import write_systematics
from copulf.samples.storage import load_sample, load_samples


def run(job: Job) -> None:
    samples = [load_sample(path) for path in job.inputs["sample"]]
    variants = {s.name: load_samples(path) for s, path in zip(samples, job.inputs["variants"], strict=True)}
    rows = systematics(list(map(Bin, samples, job.settings["samples"])), variants)
    job.write_json("systematics", {"rows": rows})
    write_systematics(job.outputs["table"], rows, any(sample.simulated for sample in samples))
