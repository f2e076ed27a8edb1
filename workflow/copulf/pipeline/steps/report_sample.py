"""One sample's figures, tables, methods and page: those that the rule has outputs for."""

from collections.abc import Callable
from functools import partial

from astropy.table import Table
from matplotlib.figure import Figure

from copulf.core.files import read_result
from copulf.figures.copula import draw_blf, draw_floor, draw_posterior, draw_surveyed
from copulf.figures.galaxies import draw_columns, drawn_or_galaxies
from copulf.figures.goodness import draw_goodness
from copulf.figures.marginals import draw_marginals
from copulf.figures.relations import draw_ratios, draw_relations, draw_sfr_function
from copulf.figures.style import save
from copulf.figures.vines import draw_mass_functions, draw_prediction, draw_slices, draw_trees
from copulf.pipeline.job import Job
from copulf.reporting.methods import Bibliography, Methods
from copulf.reporting.record import Record
from copulf.reporting.site import sample_page
from copulf.reporting.table_rows import write_sample_tables


def run(job: Job) -> None:
    (record,), settings = Record.gather(job.inputs), job.settings
    figures: dict[str, Callable[[Record], Figure]] = {
        "marginals": draw_marginals,
        "goodness": draw_goodness,
        "relation": partial(draw_relations, with_lines="relations" in settings),
        "blf": draw_blf,
        "surveyed": draw_surveyed,
        "floor": draw_floor,
        "ratio": draw_ratios,
        "sfr": draw_sfr_function,
        "trees": draw_trees,
        "slices": draw_slices,
        "sums": draw_mass_functions,
        "prediction": lambda own: draw_prediction(own, settings["vine"]["predict"]),
        "columns": lambda own: draw_columns(own.whole, settings["compare_columns"]),
        "posterior": lambda own: draw_posterior(own, Table.read(job.input("draws"), format="ascii.ecsv")),
    }
    # A job of one figure has its name among the settings.
    outputs = {settings["figure"] if key == "figure" else key: own for key, own in job.outputs.items()}
    for name in filter(outputs.__contains__, figures):
        save(drawn_or_galaxies(partial(figures[name], record), record.name, [record.whole]), outputs[name])
    write_sample_tables(outputs, record)
    if "page" in outputs:
        methods = Methods(record, settings, Bibliography(settings["citations"]))
        quantities = [read_result(path) for path in job.inputs.get("quantities", ())]
        job.output("page").write_text(sample_page(record, methods, settings, quantities), encoding="utf-8")
        job.output("methods").write_text(methods.latex(), encoding="utf-8")
