"""One sample's points in the history of star formation."""

from copulf.core.errors import Skipped, as_dict, attempt, required
from copulf.models.loading import fit_from_dict
from copulf.pipeline.job import Job
from copulf.predictions.history import history_points
from copulf.samples.storage import load_sample, load_samples


def run(job: Job) -> None:
    sample, variants = load_sample(job.input("sample")), load_samples(job.input("variants"))
    if job.settings.get("ignore_errors"):
        variants = {label: variant.without_errors() for label, variant in variants.items()}
    smooth, calibration = job.read_result("smooth"), job.settings["sfr_per_luminosity"]
    options = {key: job.settings.get(key) for key in ("bins", "evolve")}
    points = attempt(
        lambda: history_points(sample, fit_from_dict(required(smooth)), calibration, variants, **options)
    )
    if isinstance(points, Skipped):
        job.write_json("history", points)
    else:
        # A sample of one point has it at the top of the file, and any other has each under its name.
        saved = as_dict(points[sample.name]) if sample.name in points else {"bins": points}
        job.write_json("history", saved | {"simulated": sample.simulated})
