"""One band of each galaxy, predicted from its other bands by the joint fit."""

from astropy.table import Table

from copulf.core.errors import attempt, required
from copulf.core.files import spreadsheet_text
from copulf.models.loading import fit_from_dict
from copulf.pipeline.job import Job
from copulf.predictions.ratios import predictions
from copulf.reporting.tables import write_ecsv
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, band = load_sample(job.input("sample")), job.settings["vine"]["predict"]

    def table() -> Table:
        found = predictions(sample, fit_from_dict(required(job.read_result("joint"))).model, band).round(4)
        columns: dict[str, object] = {"id": list(map(spreadsheet_text, sample.id.tolist()))}
        columns[f"log_l_{band}"] = sample.bands[band].log_l
        columns[f"{band}_is_limit"] = sample.bands[band].is_limit
        columns |= zip(("predicted_p16", "predicted_median", "predicted_p84"), found, strict=True)
        text = f"log {band} of each galaxy in {sample.name}, predicted from its other bands alone."
        return Table(columns, meta={"description": "SIMULATED DATA. " * sample.simulated + text})

    write_ecsv(job.output("predictions"), attempt(table), sample.simulated)
