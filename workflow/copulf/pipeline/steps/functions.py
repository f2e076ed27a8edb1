"""What needs no `marginals`: each selecting band's function, the lines, the smooth fits and their results."""

from copulf.core.errors import Skipped, attempt
from copulf.pipeline.job import Job
from copulf.pipeline.sample_fits import fitted_relations, own_functions, saved_smooth, smooth_fits
from copulf.predictions.coverage import Coverage
from copulf.predictions.grid import write_grid, write_no_grid
from copulf.predictions.physical_results import lone_fit, physical_results
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    sample = sample.without_errors() if job.settings.get("ignore_errors") else sample
    bands = own_functions(sample, job.settings, job.seed)
    job.write_json("functions", {"simulated": sample.simulated, "bands": bands})
    job.write_json(
        "relations",
        {"simulated": sample.simulated, "lines": fitted_relations(sample, job.settings, job.seed)},
    )
    if "smooth" not in job.outputs:
        return
    fits = smooth_fits(sample, job.settings)
    covered = {
        band: fit if isinstance(fit, Skipped) else Coverage(sample, fit, None) for band, fit in fits.items()
    }
    physical = physical_results(sample, covered, job.settings["sfr_per_luminosity"])
    saved = attempt(lambda: saved_smooth(sample, fits, physical["relations"], job.settings, job.seed))
    job.write_json("smooth", saved)
    job.write_json("physical", physical)
    if "grid" in job.outputs:
        written = attempt(lambda: write_grid(job.output("grid"), lone_fit(sample, covered)))
        if isinstance(written, Skipped):
            write_no_grid(job.output("grid"), written.reason)
