"""One sample's figures, tables, methods and page: those that the rule has outputs for."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from copulf.figures import copula, galaxies, goodness, marginals, relations, style, vines
from copulf.pipeline.job import Job
from copulf.reporting.methods import Methods
from copulf.reporting.record import Record
from copulf.reporting.site import sample_page
from copulf.reporting.table_rows import write_sample_tables


def run(job: Job) -> None:
    (record,), settings = Record.gather(job.inputs), job.settings
    figures: dict[str, Callable[[Record], Figure]] = {
        "marginals": marginals.draw_marginals,
        "goodness": goodness.draw_goodness,
        "relation": partial(relations.draw_relations, with_lines="relations" in settings),
        "ratio": relations.draw_ratios,
        "sfr": relations.draw_sfr_function,
        "blf": copula.draw_blf,
        "surveyed": copula.draw_surveyed,
        "floor": copula.draw_floor,
        "posterior": lambda own: copula.draw_posterior(own, job.input("draws")),
        "trees": vines.draw_trees,
        "slices": vines.draw_slices,
        "sums": vines.draw_mass_functions,
        "prediction": lambda own: vines.draw_prediction(own, settings["vine"]["predict"]),
        "columns": lambda own: galaxies.draw_columns(own.whole, settings["compare_columns"]),
    }
    # A job of one figure has its name among the settings.
    outputs = {settings["figure"] if key == "figure" else key: own for key, own in job.outputs.items()}
    for name in filter(outputs.__contains__, figures):
        figure = galaxies.drawn_or_galaxies(partial(figures[name], record), record.name, [record.whole])
        style.save(figure, outputs[name])
    write_sample_tables(outputs, record)
    if "page" in outputs:
        job.output("page").write_text(sample_page(record, settings, job.read_results("quantities")), "utf-8")
        job.output("methods").write_text(Methods(record, settings).latex(), "utf-8")
