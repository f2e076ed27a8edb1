"""The raw catalogues of one sample's simulated sky."""

from copulf.simulation.sky import simulate_sky
from copulf.simulation.storage import save_sky
from copulf.steps.job import Job


def run(job: Job) -> None:
    save_sky(simulate_sky(job.settings["simulation"], job.seed).catalogues, job.output("catalogues"))
