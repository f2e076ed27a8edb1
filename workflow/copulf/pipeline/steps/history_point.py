"""One sample's point in the history of star formation."""

from copulf.core.errors import attempt, required
from copulf.models.loading import fit_from_dict
from copulf.pipeline.job import Job
from copulf.predictions.history import history_point
from copulf.samples.storage import load_sample, load_samples


def run(job: Job) -> None:
    sample, variants = load_sample(job.input("sample")), load_samples(job.input("variants"))
    if job.settings.get("ignore_errors"):
        variants = {label: variant.without_errors() for label, variant in variants.items()}
    smooth, calibration = job.read_result("smooth"), job.settings["sfr_per_luminosity"]
    point = attempt(lambda: history_point(sample, fit_from_dict(required(smooth)), calibration, variants))
    job.write_json("history", point and point | {"simulated": sample.simulated})
