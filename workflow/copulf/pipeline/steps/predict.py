from copulf.core.errors import Skipped, attempt, required
from copulf.models.loading import fit_from_dict
from copulf.pipeline.job import Job
from copulf.predictions.ratios import predictions
from copulf.reporting.fit_tables import write_predictions
from copulf.reporting.tables import write_no_table
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, band = load_sample(job.input("sample")), job.settings["vine"]["predict"]
    found = attempt(
        lambda: predictions(sample, fit_from_dict(required(job.read_result("joint"))).model, band)
    )
    if isinstance(found, Skipped):
        write_no_table(job.output("predictions"), found, sample.simulated)
    else:
        write_predictions(job.output("predictions"), sample, band, found)
