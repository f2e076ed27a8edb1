"""The raw catalogues of one sample's simulated sky."""

from copulf.pipeline.job import Job
from copulf.simulation.sky import simulate_sky
from copulf.simulation.storage import save_sky


def run(job: Job) -> None:
    save_sky(simulate_sky(job.settings["simulation"], job.seed).catalogues, job.output("catalogues"))
