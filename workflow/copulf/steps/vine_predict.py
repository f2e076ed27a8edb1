from copulf.samples.storage import load_sample
from copulf.steps.job import Job
from copulf.vines.configured import predicted_band
from copulf.vines.physical import predictions
from copulf.vines.result import load_vine
from copulf.vines.tabulation import write_predictions


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    band = predicted_band(sample, job.settings)
    percentiles = predictions(sample, load_vine(job.input("joint")).model, band)
    write_predictions(job.output("predictions"), sample, band, percentiles)
