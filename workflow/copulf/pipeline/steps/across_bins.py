"""One fit to all the redshift bins of a sample, and its test of evolution."""

from dataclasses import replace
from typing import Any

from copulf.core.errors import ConvergenceError, InputError, attempt
from copulf.diagnostics.across_bins import fit_across_bins
from copulf.pipeline.job import Job
from copulf.samples.sample import Sample
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    bins = [_as_tested(load_sample(path), job.settings) for path in job.inputs["sample"]]
    context = {"sample": job.settings["name"], "simulated": any(each.simulated for each in bins)}
    failures = InputError, ConvergenceError
    found = attempt(lambda: context | fit_across_bins(bins).to_dict(), failures, **context)
    job.write_json("across_bins", found)


def _as_tested(sample: Sample, settings: dict[str, Any]) -> Sample:
    """Of more than two bands, keep those that trace star formation and any that the sample was chosen on."""
    needed = {*(settings.get("sfr_per_luminosity") or ()), *sample.selecting_bands, sample.given}
    bands = {name: band for name, band in sample.bands.items() if name in needed or len(sample.bands) == 2}
    pairs = {key: own for key, own in sample.error_correlations.items() if {*key.split(",")} <= {*bands}}
    sample = replace(sample, bands=bands, error_correlations=pairs)
    return sample.without_errors() if settings.get("ignore_errors") else sample
