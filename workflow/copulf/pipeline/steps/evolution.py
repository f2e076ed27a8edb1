"""The test of one copula for all the samples that have the same bands."""

from typing import Any

from copulf.diagnostics.systematics import Bin, comparable, evolution_of
from copulf.models.copula.fitter import KINDS
from copulf.pipeline.job import Job
from copulf.reporting.record import Record, SavedFit


def gaussian_fits(record: Record) -> dict[str, SavedFit]:
    families = {kind: {copula.family for copula in own.fit.vine.copulas} for kind, own in record.fits.items()}
    return {kind: own for kind, own in record.fits.items() if families[kind] == {"gaussian"}}


def bin_of(record: Record, settings: dict[str, Any]) -> Bin:
    fits = gaussian_fits(record).items()
    p_values = {kind: own.row["p_value"] for kind, own in fits}
    return Bin(record.sample, settings, {kind: own.fit for kind, own in fits}, p_values)


def run(job: Job) -> None:
    bins = list(map(bin_of, Record.gather(job.inputs), job.settings["samples"]))
    groups = [evolution_of(group) for group in comparable(bins) or [[]]]
    first = {kind: groups[0].get(kind, groups[0]["fixed"]) for kind in KINDS}
    job.write_json("evolution", first | {"groups": groups})
