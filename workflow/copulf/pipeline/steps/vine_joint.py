from typing import Any

from copulf.errors import attempt
from copulf.pipeline.job import Job
from copulf.predictions.summed_masses import physical_results
from copulf.samples.storage import load_sample
from copulf.vines.configured import configured_fit, described
from copulf.vines.observations import Observations


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))

    def joint() -> dict[str, Any]:
        fit = configured_fit(sample, job.settings, joint=True)
        observations, helium = Observations(sample, fit.given), job.settings["vine"]["helium"]
        return described(sample, fit) | physical_results(observations, fit.model, fit.nudged_models(), helium)

    job.write_json("joint", attempt(joint))
