"""One band of each galaxy, predicted from its other bands by the joint fit."""

from astropy.table import Table

from copulf.core.errors import Skipped, attempt, required
from copulf.core.files import spreadsheet_text
from copulf.models.loading import fit_from_dict
from copulf.pipeline.job import Job
from copulf.predictions.ratios import predictions
from copulf.reporting.numbers import SIMULATED_LABEL
from copulf.reporting.tables import write_no_table
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, band = load_sample(job.input("sample")), job.settings["vine"]["predict"]
    found = attempt(
        lambda: predictions(sample, fit_from_dict(required(job.read_result("joint"))).model, band)
    )
    if isinstance(found, Skipped):
        write_no_table(job.output("predictions"), found, sample.simulated)
        return
    columns = {
        "id": [spreadsheet_text(label) for label in sample.id.tolist()],
        f"log_l_{band}": sample.bands[band].log_l,
        f"{band}_is_limit": sample.bands[band].is_limit,
        **{
            f"predicted_{key}": row.round(4) for key, row in zip(("p16", "median", "p84"), found, strict=True)
        },
    }
    label = f"{SIMULATED_LABEL}. " * sample.simulated
    description = f"{label}log {band} of each galaxy in {sample.name}, predicted from its other bands alone."
    meta = {"description": description, "simulated": sample.simulated}
    Table(columns, meta=meta).write(job.output("predictions"), format="ascii.ecsv")
