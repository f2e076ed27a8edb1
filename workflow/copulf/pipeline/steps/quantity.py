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
    rows = [row for curve in quantity.curves for row in curve.rows(next(iter(quantity.held), quantity.shown))]
    title = quantity.settings.get("label", name)
    subject, note = f"{title}, in {record.name}. {quantity.definition}", " ".join(quantity.notes)
    simulated = record.sample.simulated
    write_table(job.outputs["table"], "quantity", rows, simulated, subject, quantity.columns, note=note)
    figure = drawn_or_galaxies(partial(draw_quantity, quantity), record.name, [record.whole])
    save(figure, job.outputs["figure"])
    job.write_json("page", {"sample": record.name, "name": name, "title": title, **quantity.for_page()})
