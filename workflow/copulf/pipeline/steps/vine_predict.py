from copulf.pipeline.job import Job
from copulf.predictions.summed_masses import predictions
from copulf.reporting.vine_tables import write_predictions
from copulf.samples.storage import load_sample
from copulf.vines.configured import predicted_band
from copulf.vines.result import load_vine


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    band = predicted_band(sample, job.settings)
    percentiles = predictions(sample, load_vine(job.input("joint")).model, band)
    write_predictions(job.output("predictions"), sample, band, percentiles)
