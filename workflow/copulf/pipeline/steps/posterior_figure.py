from astropy.table import Table

from copulf.figures.posterior import draw_corner
from copulf.figures.style import save
from copulf.pipeline.job import Job


def run(job: Job) -> None:
    draws = Table.read(job.input("draws"), format="ascii.ecsv")
    title = f"{job.settings['name']}: posterior of the joint fit, n0 = {draws.meta['n0']:g}"
    save(draw_corner(dict(draws.columns), title, draws.meta["simulated"]), job.outputs["figure"])
