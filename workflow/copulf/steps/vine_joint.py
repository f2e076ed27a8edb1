from typing import Any

import numpy as np

from copulf.errors import attempt
from copulf.samples.storage import load_sample
from copulf.steps.job import Job
from copulf.vines.configured import configured_fit, described
from copulf.vines.observations import Observations
from copulf.vines.physical import physical_results

_DRAWS = 40


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))

    def joint() -> dict[str, Any]:
        fit = configured_fit(sample, job.settings, joint=True)
        draws = fit.draw_models(_DRAWS, np.random.default_rng(job.seed))
        observations, helium = Observations(sample, fit.given), job.settings["vine"]["helium"]
        return described(sample, fit) | physical_results(observations, fit.model, draws, helium)

    job.write_json("joint", attempt(joint))
