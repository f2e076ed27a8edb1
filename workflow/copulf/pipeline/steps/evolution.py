"""The test of one copula for all the samples that have the same bands."""

from typing import Any

from copulf.diagnostics.systematics import Bin, comparable, evolution_of
from copulf.models.copula.fitter import KINDS
from copulf.pipeline.job import Job
from copulf.reporting.record import Record, SavedFit


def gaussian_fits(record: Record) -> dict[str, SavedFit]:
    return {
        k: own for k, own in record.fits.items() if {c.family for c in own.fit.vine.copulas} == {"gaussian"}
    }


def bin_of(record: Record, settings: dict[str, Any]) -> Bin:
    fits = gaussian_fits(record).items()
    return Bin(
        record.sample, settings, {k: own.fit for k, own in fits}, {k: own.row["p_value"] for k, own in fits}
    )


def run(job: Job) -> None:
    bins = list(map(bin_of, Record.gather(job.inputs), job.settings["samples"]))
    groups = [evolution_of(group) for group in comparable(bins) or [[]]]
    first = {kind: groups[0].get(kind, groups[0]["fixed"]) for kind in KINDS}
    job.write_json("evolution", first | {"groups": groups})
