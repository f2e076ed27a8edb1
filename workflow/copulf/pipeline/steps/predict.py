from copulf.fitting.result import load_fit
from copulf.pipeline.job import Job
from copulf.predictions.ratios import predictions
from copulf.reporting.fit_tables import write_predictions
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, band = load_sample(job.input("sample")), job.settings["vine"]["predict"]
    percentiles = predictions(sample, load_fit(job.input("joint")).model, band)
    write_predictions(job.output("predictions"), sample, band, percentiles)
