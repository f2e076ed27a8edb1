from copulf.diagnostics.systematics import Bin, evolution_of
from copulf.files import read_json
from copulf.fitting.configured import KINDS
from copulf.fitting.result import Fit
from copulf.pipeline.job import Job
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    bins = []
    for index, settings in enumerate(job.settings["samples"]):
        saved = {kind: read_json(job.inputs[kind][index]) for kind in KINDS}
        fits = {kind: Fit.from_dict(entry) for kind, entry in saved.items() if "skipped" not in entry}
        gaussian = {kind: fit for kind, fit in fits.items() if fit.family == "gaussian"}
        bins.append(Bin(load_sample(job.inputs["samples"][index]), settings, gaussian))
    job.write_json("evolution", {kind: evolution_of(bins, kind) for kind in KINDS})
