"""The test of one copula for all the samples that have the same bands."""

from copulf.diagnostics.systematics import Bin, comparable, evolution_of
from copulf.models.copula.fitter import KINDS
from copulf.pipeline.job import Job
from copulf.reporting.record import Record


def run(job: Job) -> None:
    bins = []
    for record, settings in zip(Record.gather(job.inputs), job.settings["samples"], strict=True):
        fits = {kind: each.fit for kind, each in record.fits.items()}
        gaussian = {k: fit for k, fit in fits.items() if {c.family for c in fit.vine.copulas} == {"gaussian"}}
        p_values = {kind: record.fits[kind].saved["p_value"] for kind in gaussian}
        bins.append(Bin(record.sample, settings, gaussian, p_values))
    groups = [evolution_of(group) for group in comparable(bins) or [[]]]
    first = {kind: groups[0].get(kind, groups[0]["fixed"]) for kind in KINDS}
    job.write_json("evolution", first | {"groups": groups})
