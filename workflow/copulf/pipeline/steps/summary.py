"""The summary of whatever was made. After a failure it is run with the `failures`, and with fewer files."""

from functools import partial

from copulf.core.errors import Skipped
from copulf.core.files import read_result
from copulf.figures.galaxies import drawn_or_galaxies
from copulf.figures.overview import draw_history, draw_overlay, draw_rho, draw_schematic
from copulf.figures.style import save
from copulf.pipeline.job import Job
from copulf.reporting.history import with_totals, write_history
from copulf.reporting.macros import macros
from copulf.reporting.methods import Bibliography, Methods
from copulf.reporting.record import Record
from copulf.reporting.site import overview_page
from copulf.reporting.table_rows import write_summary_tables


def run(job: Job) -> None:
    analysis, failures = job.settings["analysis"], job.settings.get("failures", {})
    records = Record.gather(job.inputs)
    samples = [record.whole for record in records]
    for name, draw in (("overlay", draw_overlay), ("rho", draw_rho), ("history", draw_history)):
        if name in job.outputs:
            save(drawn_or_galaxies(partial(draw, analysis, records), analysis, samples), job.outputs[name])
    save(draw_schematic(), job.outputs["schematic"])
    write_summary_tables(job.outputs, records, failures)
    write_history(job.outputs["history_table"], records)

    bibliography = Bibliography(job.settings["citations"])
    settings = {own["name"]: own for own in job.settings["samples"]}
    for record in records:
        # Writing a sample's methods is what cites its works.
        Methods(record, settings[record.name], bibliography)
    main = "history" if len(with_totals(records)) > 1 else "overlay"
    untested = Skipped("The evolution test waits for what failed.")
    page = overview_page(
        analysis,
        records,
        pages={path.parent.name: f"../{path.parent.name}/{path.name}" for path in job.inputs["pages"]},
        files=job.settings["files"],
        picture=(main, job.outputs[main][0]),
        evolution=job.read_result("evolution") if job.inputs["evolution"] else untested,
        across_bins=[read_result(path) for path in job.inputs["across_bins"]],
        failures=failures,
        quantities={path.parents[1].name: read_result(path) for path in job.inputs.get("quantities", ())},
    )
    for name, text in {"page": page, "numbers": macros(records), "references": bibliography.bibtex()}.items():
        job.output(name).write_text(text, encoding="utf-8")
    if not failures:
        sources = {record.name: record.sample.provenance["input_sha256"] for record in records}
        job.write_json("record", {"catalogue_sha256": sources})
