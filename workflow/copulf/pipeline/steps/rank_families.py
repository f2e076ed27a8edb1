"""Every copula family, ranked; or, for a stated vine, the one that a search selects."""

from functools import partial
from typing import Any

from copulf.core.errors import attempt
from copulf.fitting.outliers import fit_both_ways
from copulf.models.copula.fitter import KINDS, frees_more, plan_of
from copulf.models.copula.ranking import ranking_both_ways
from copulf.models.smooth.outliers import marked
from copulf.pipeline.fit_description import described
from copulf.pipeline.job import Job
from copulf.reporting.table_rows import write_ranking
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample = marked(load_sample(job.input("sample")))

    def selected_vine() -> dict[str, Any]:
        shape = {"families": job.settings["vine"].get("families")}
        fit = fit_both_ways(lambda part: plan_of(part, job.settings).with_vine(shape).fit(), sample)
        return described(sample, fit, job.settings, job.seed)

    def ranked(kind: str) -> dict[str, Any]:
        ranking = ranking_both_ways(
            lambda part: plan_of(part, job.settings, kind).ranking(job.settings["families"]), sample
        )
        return {
            "rows": ranking.rows(),
            "best": described(sample, ranking.best, job.settings, job.seed),
        }

    if len(sample.bands) > 2:
        job.write_json("families", attempt(selected_vine))
        return
    kinds = KINDS if frees_more(sample, job.settings) else KINDS[:1]
    rankings = {kind: attempt(partial(ranked, kind)) for kind in kinds}
    job.write_json("families", {kind: rankings.get(kind, rankings["fixed"]) for kind in KINDS})
    write_ranking(job.outputs["table"], sample, rankings)
