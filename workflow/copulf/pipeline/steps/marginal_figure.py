"""The two figures that every sample has: its marginals, and where each of its models fails."""

from functools import partial

from copulf.figures.galaxies import drawn_or_galaxies
from copulf.figures.goodness import draw_goodness
from copulf.figures.marginals import draw_marginals
from copulf.figures.style import save
from copulf.pipeline.job import Job
from copulf.reporting.record import Record


def run(job: Job) -> None:
    (record,) = Record.gather(job.inputs)
    joint = record.fits.get("joint")
    fitted = {band: each.form for band, each in joint.fit.model.marginals.items()} if joint else None
    smooth = record.result("physical").get("functions") or None
    marginals = draw_marginals(record.result("marginals"), fitted, record.functions, record.sample, smooth)
    save(marginals, job.outputs["figure"])
    goodness = drawn_or_galaxies(partial(draw_goodness, record), record.name, [record.whole])
    save(goodness, job.outputs["goodness"])
