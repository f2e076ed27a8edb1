"""The table and the figure of one quantity that the config names, and what the sample's page says of it."""

from functools import partial

from copulf.figures.galaxies import drawn_or_galaxies
from copulf.figures.quantities import draw_quantity
from copulf.figures.style import save
from copulf.pipeline.job import Job
from copulf.reporting.quantities import Quantity
from copulf.reporting.record import Record
from copulf.reporting.tables import write_table


def run(job: Job) -> None:
    (record,) = Record.gather(job.inputs)
    quantity, name = Quantity(record, job.settings["quantity"]), job.settings["quantity_name"]
    rows = [row for table in quantity.tables for row in quantity.rows(table)]
    title = quantity.settings.get("label", name)
    subject = f"{title}, in {record.name}. {quantity.definition}"
    meta = {"note": " ".join(quantity.notes)}
    write_table(
        job.outputs["table"], "quantity", rows, record.sample.simulated, subject, meta, quantity.columns
    )
    save(
        drawn_or_galaxies(partial(draw_quantity, quantity), record.name, [record.whole]),
        job.outputs["figure"],
    )
    job.write_json("page", {"name": name, "title": title, **quantity.for_page()})
