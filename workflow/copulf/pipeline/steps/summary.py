from copulf.figures.redshift import draw_rho, draw_sfr_density
from copulf.figures.schematic import draw_schematic
from copulf.figures.style import save
from copulf.pipeline.job import Job
from copulf.reporting.page import summary_page
from copulf.reporting.record import Record
from copulf.reporting.summary_tables import write_summary_tables


def run(job: Job) -> None:
    analysis = job.settings["analysis"]
    records = Record.gather(job.inputs["samples"], job.inputs["results"])
    job.output("page").write_text(
        summary_page(analysis, records, job.read_json("evolution")), encoding="utf-8"
    )
    sources = {record.name: record.sample.provenance["input_sha256"] for record in records}
    job.write_json("record", {"catalogue_sha256": sources})
    write_summary_tables(job.outputs, records)
    save(draw_rho(analysis, records), job.outputs["rho"])
    save(draw_sfr_density(analysis, records), job.outputs["sfr_density"])
    save(draw_schematic(), job.outputs["schematic"])
