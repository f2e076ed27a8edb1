from copulf.diagnostics.medians import median_ratios
from copulf.errors import ConvergenceError, MissingInput
from copulf.fitting.configured import joint_fit
from copulf.pipeline.job import Job
from copulf.predictions.grid import write_grid, write_no_grid
from copulf.predictions.physical_results import physical_results
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    try:
        fit = joint_fit(sample, job.settings)
    except (ConvergenceError, MissingInput) as error:
        # The fit with the given marginals still stands, and the summary says why this one does not.
        for name in ("joint", "physical"):
            job.write_json(name, {"skipped": str(error)})
        write_no_grid(job.output("grid"), str(error))
        return
    medians = {band: median_ratios(sample, fit.model, band) for band in sample.bands}
    job.write_json("joint", fit.to_dict() | {"median_ratios": medians})
    physical = physical_results(sample, fit, job.settings["sfr_per_luminosity"])
    job.write_json("physical", {"simulated": sample.simulated, **physical})
    write_grid(job.output("grid"), sample, fit)
