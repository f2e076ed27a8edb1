"""Every copula family, ranked and tested; or, for a stated vine, the one that a search selects."""

from functools import partial
from typing import Any

from copulf.core.errors import attempt
from copulf.diagnostics.goodness import goodness_of_fit
from copulf.fitting.outliers import fit_both_ways
from copulf.models.copula.fitter import KINDS, frees_more, plan_of
from copulf.models.copula.ranking import ranking_both_ways
from copulf.pipeline.fit_description import described
from copulf.pipeline.job import Job
from copulf.reporting.names import parameter_name
from copulf.reporting.numbers import Row, Verdict, number
from copulf.reporting.record import cells_of, estimates_of
from copulf.reporting.tables import write_table
from copulf.samples.storage import load_sample


def run(job: Job) -> None:
    sample, settings, rows = load_sample(job.input("sample")), job.settings, []

    def selected_vine() -> dict[str, Any]:
        shape = {"families": settings["vine"].get("families")}
        return described(
            sample, fit_both_ways(lambda part: plan_of(part, settings).with_vine(shape).fit(), sample), job
        )

    def ranked(kind: str) -> dict[str, Any]:
        ranking = ranking_both_ways(
            lambda part: plan_of(part, settings, kind).ranking(settings["families"]), sample
        )
        saved = ranking.rows()
        for cells, fit in zip(saved, ranking.fits, strict=False):
            verdict = Verdict(
                goodness_of_fit(sample, fit, settings["goodness_replicates"], job.seed).to_dict()
            )
            cells |= {key: verdict.saved[key] for key in ("p_value", "verdict")}
            own = (
                f"{parameter_name(p, sample)}: {x}"
                for p, x in estimates_of(fit, verdict).items()
                if not p.owner
            )
            printed = {"parameters": "; ".join(own), "tau": number(cells["tau"], ".3f") + verdict.mark}
            rows.append(Row(cells | {"marginals": kind}, verdict, printed))
        rows.extend(Row(cells | {"marginals": kind}) for cells in saved[len(ranking.fits) :])
        return {"rows": saved, "best": described(sample, ranking.best, job)}

    if len(sample.bands) > 2:
        job.write_json("families", attempt(selected_vine))
        return
    kinds = KINDS if frees_more(sample, settings) else KINDS[:1]
    rankings = {kind: attempt(partial(ranked, kind)) for kind in kinds}
    job.write_json("families", {kind: rankings.get(kind, rankings["fixed"]) for kind in KINDS})
    rows += [
        Row(cells_of(ranking) | {"marginals": kind}) for kind, ranking in rankings.items() if not ranking
    ]
    write_table(job.outputs["table"], "families", rows, sample.simulated, f"The sample {sample.name}.")
