from functools import partial
from typing import Any

from copulf.errors import attempt
from copulf.fitting.configured import KINDS, marginals_for
from copulf.fitting.families import rank_families
from copulf.fitting.likelihood import PairLikelihood
from copulf.pipeline.job import Job
from copulf.reporting.rankings import write_ranking
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = load_sample(job.input("sample"))
    likelihood = PairLikelihood(sample)

    def rank(kind: str) -> dict[str, Any]:
        ranking = rank_families(
            likelihood, marginals_for(sample, job.settings, kind), job.settings["families"]
        )
        return {"rows": ranking.rows(), "best": ranking.best.to_dict()}

    rankings = {kind: attempt(partial(rank, kind)) for kind in KINDS}
    job.write_json("families", rankings)
    write_ranking(job.outputs["table"], sample, rankings)
