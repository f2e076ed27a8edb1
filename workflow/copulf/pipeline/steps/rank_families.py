"""Every copula family, ranked and tested; or, for a stated vine, the one that a search selects."""

from functools import partial
from typing import Any

from copulf.core.errors import attempt
from copulf.diagnostics.goodness import goodness_of_fit
from copulf.fitting.outliers import fit_both_ways
from copulf.models.copula.fitter import KINDS, frees_more, plan_of
from copulf.models.copula.ranking import ranking_both_ways
from copulf.pipeline.fit_description import tested
from copulf.pipeline.job import Job
from copulf.reporting.names import parameter_name
from copulf.reporting.numbers import Row, Verdict
from copulf.reporting.record import estimates_of
from copulf.reporting.tables import write_table
from copulf.samples.sample import Sample
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, settings = load_sample(job.input("sample")), job.settings
    if len(sample.bands) > 2:
        job.write_json("families", attempt(partial(_selected_vine, job, sample)))
        return
    kinds = KINDS if frees_more(sample, settings) else KINDS[:1]
    rows: list[Row] = []
    rankings = {kind: attempt(partial(_ranked, job, sample, kind)) for kind in kinds}
    for kind, ranking in rankings.items():
        rows += ranking.pop("table") if ranking else [Row(ranking, marginals=kind)]
    job.write_json("families", {kind: rankings.get(kind, rankings["fixed"]) for kind in KINDS})
    write_table(job.outputs["table"], "families", rows, sample.simulated, f"The sample {sample.name}.")


def _selected_vine(job: Job, sample: Sample) -> dict[str, Any]:
    shape = {"families": job.settings["vine"].get("families")}
    fit = fit_both_ways(lambda part: plan_of(part, job.settings).with_vine(shape).fit(), sample)
    return tested(sample, fit, job)[1]


def _ranked(job: Job, sample: Sample, kind: str) -> dict[str, Any]:
    families, replicates = job.settings["families"], job.settings["goodness_replicates"]
    ranking = ranking_both_ways(lambda part: plan_of(part, job.settings, kind).ranking(families), sample)
    rows = ranking.rows()
    table = [Row(cells, marginals=kind) for cells in rows]
    for at, fit in enumerate(ranking.fits):
        test = goodness_of_fit(sample, fit, replicates, job.seed)
        values = estimates_of(test.fit, verdict := Verdict(test.to_dict())).items()
        printed = "; ".join(f"{parameter_name(p, sample)}: {x}" for p, x in values if not p.owner)
        rows[at] |= {"p_value": test.p_value, "verdict": test.verdict}
        table[at] = Row(rows[at], verdict, marginals=kind).shown(parameters=printed)
    return {"rows": rows, "best": tested(sample, ranking.best, job)[1], "table": table}
