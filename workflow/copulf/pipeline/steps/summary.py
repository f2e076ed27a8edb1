"""The summary of whatever was made. After a failure it is run with the `failures`, and with fewer files."""

from functools import partial

from copulf.figures.galaxies import drawn_or_galaxies
from copulf.figures.overview import draw_history, draw_overlay, draw_rho, draw_schematic
from copulf.figures.style import save
from copulf.pipeline.job import Job
from copulf.reporting.history import History
from copulf.reporting.macros import macros
from copulf.reporting.methods import Methods, bibtex
from copulf.reporting.record import Record
from copulf.reporting.site import overview_page
from copulf.reporting.table_rows import write_summary_tables


def run(job: Job) -> None:
    analysis, records, settings = job.settings["analysis"], Record.gather(job.inputs), job.settings
    galaxies = [record.whole for record in records]
    for name, draw in (("overlay", draw_overlay), ("rho", draw_rho), ("history", draw_history)):
        if name in job.outputs:
            figure = drawn_or_galaxies(partial(draw, analysis, records), analysis, galaxies)
            save(figure, job.outputs[name])
    save(draw_schematic(), job.outputs["schematic"])
    write_summary_tables(job.outputs, records, settings.get("failures", {}))

    main = "history" if len(History(records).totals) > 1 else "overlay"
    saved = {role: job.read_results(role) for role in ("evolution", "across_bins", "quantities")}
    pages = [path.parent.name for path in job.inputs["pages"]]
    samples = {own["name"]: own | {"citations": settings["citations"]} for own in settings["samples"]}
    page = overview_page(records, settings, (main, job.outputs[main][0]), pages=pages, **saved)
    references = bibtex(Methods(record, samples[record.name]) for record in records)
    for name, text in {"page": page, "numbers": macros(records), "references": references}.items():
        job.output(name).write_text(text, "utf-8")
    if "record" in job.outputs:
        sources = {record.name: record.sample.provenance["input_sha256"] for record in records}
        job.write_json("record", {"catalogue_sha256": sources})
