"""What needs no `marginals`: each selecting band's function, the lines, and the smooth fit with its results."""

import json
from pathlib import Path

from copulf.core.errors import Result, Skipped, attempt, required
from copulf.pipeline.job import Job
from copulf.pipeline.sample_fits import fitted_relations, own_functions, saved_smooth, smooth_fit
from copulf.predictions.coverage import Coverage
from copulf.predictions.grid import write_grid, write_no_grid
from copulf.predictions.physical_results import physical_results
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, settings = load_sample(job.input("sample")), job.settings
    sample = sample.without_errors() if settings.get("ignore_errors") else sample
    label = {"simulated": sample.simulated}
    job.write_json("functions", label | {"bands": own_functions(sample, settings, job.seed)})
    job.write_json("relations", label | {"lines": fitted_relations(sample, settings, job.seed)})
    if "smooth" not in job.outputs:
        return
    coverage = attempt(lambda: Coverage(sample, smooth_fit(sample, settings), None))
    physical = physical_results(sample, coverage, settings.get("sfr_per_luminosity") or {})
    smooth: Result
    if isinstance(coverage, Skipped):
        smooth = coverage
    else:
        smooth, physical = saved_smooth(sample, coverage.fit, physical, settings, job.seed)
    job.write_json("smooth", smooth)
    _compact(job.output("smooth"))
    job.write_json("physical", physical)
    if isinstance(grid := attempt(lambda: write_grid(job.output("grid"), required(coverage))), Skipped):
        write_no_grid(job.output("grid"), grid.reason)


def _compact(path: Path) -> None:
    """A smooth fit has thousands of numbers, so write them with no spaces and to eight figures."""
    content = json.loads(path.read_text("utf-8"), parse_float=lambda text: float(f"{float(text):.8g}"))
    path.write_text(json.dumps(content, separators=(",", ":")) + "\n", "utf-8")
