"""One sample's points in the history of star formation."""

from copulf.core.errors import Result, as_dict, attempt, required
from copulf.models.loading import fit_from_dict
from copulf.pipeline.job import Job
from copulf.predictions.history import history_points
from copulf.samples.storage import load_sample, load_samples


def run(job: Job) -> None:
    sample, settings = load_sample(job.input("sample")), job.settings
    variants = {label: own.without_outliers() for label, own in load_samples(job.input("variants")).items()}
    if settings.get("ignore_errors"):
        variants = {label: variant.without_errors() for label, variant in variants.items()}

    rates = settings["sfr_per_luminosity"]

    def history() -> Result:
        fit, bins = fit_from_dict(required(job.read_result("smooth"))), settings.get("bins")
        points = history_points(sample, fit, rates, variants, bins, settings.get("evolve"))
        # A sample of one point has it at the top of the file, and any other has each under its name.
        saved = as_dict(points[sample.name]) if sample.name in points else {"bins": points}
        return saved | {"simulated": sample.simulated}

    job.write_json("history", attempt(history))
