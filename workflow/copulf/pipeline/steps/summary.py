"""The summary of whatever was made. After a failure it is run with the `failures`, and with fewer files."""

from functools import partial

from copulf.core.errors import Skipped
from copulf.core.files import read_result
from copulf.figures.galaxies import drawn_or_galaxies
from copulf.figures.history import draw_history
from copulf.figures.redshift import draw_rho
from copulf.figures.schematic import draw_schematic
from copulf.figures.style import save
from copulf.pipeline.job import Job
from copulf.reporting.history import history_rows, history_sentences, write_history
from copulf.reporting.methods import Methods
from copulf.reporting.page import Answer, summary_page
from copulf.reporting.quoted import macros
from copulf.reporting.record import Record
from copulf.reporting.references import bibtex
from copulf.reporting.summary_tables import write_summary_tables


def run(job: Job) -> None:
    analysis, failures = job.settings["analysis"], job.settings.get("failures", {})
    records = Record.gather(job.inputs)
    untested = Skipped("The evolution test waits for what failed.")
    evolution = job.read_result("evolution") if job.inputs["evolution"] else untested
    samples = [record.whole for record in records]
    for name, draw in (("rho", draw_rho), ("history_figure", draw_history)):
        if name in job.outputs:
            save(drawn_or_galaxies(partial(draw, analysis, records), analysis, samples), job.outputs[name])
    save(draw_schematic(), job.outputs["schematic"])
    history = Answer(
        history_sentences(records, [read_result(path) for path in job.inputs["across_bins"]]),
        job.outputs["history_figure"][0] if len(history_rows(records)) > 1 else None,
    )
    methods = Methods(records, job.settings["catalogues"], job.settings["binned"])
    pictures = {path.parents[1].name: path for path in job.inputs["pictures"]}
    texts = {
        "page": summary_page(analysis, records, evolution, failures, methods, pictures, history),
        "numbers": macros(records),
        "references": bibtex(methods.citations),
    }
    for name, text in texts.items():
        job.output(name).write_text(text, encoding="utf-8")
    write_summary_tables(job.outputs, records, failures)
    write_history(job.outputs["history"], records)
    if not failures:
        sources = {record.name: record.sample.provenance["input_sha256"] for record in records}
        job.write_json("record", {"catalogue_sha256": sources})
