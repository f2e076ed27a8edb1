"""The figures and tables of one sample's fits: those that the rule has outputs for."""

from collections.abc import Callable
from functools import partial

from matplotlib.figure import Figure

from copulf.figures.blf import draw_blf, draw_surveyed
from copulf.figures.floor import draw_floor
from copulf.figures.galaxies import drawn_or_galaxies
from copulf.figures.physical import draw_mass_functions, draw_prediction, draw_sfr_function
from copulf.figures.ratios import draw_ratios
from copulf.figures.smooth import draw_smooth_relations
from copulf.figures.style import save
from copulf.figures.vine_model import draw_slices, draw_trees
from copulf.pipeline.job import Job
from copulf.reporting.fit_tables import write_models, write_parameters
from copulf.reporting.record import Record
from copulf.reporting.smooth_tables import write_smooth_tables


def run(job: Job) -> None:
    (record,) = Record.gather(job.inputs)
    figures: dict[str, Callable[[Record], Figure]] = {
        "relation": draw_smooth_relations,
        "blf": draw_blf,
        "surveyed": draw_surveyed,
        "floor": draw_floor,
        "ratio": draw_ratios,
        "sfr": draw_sfr_function,
        "trees": draw_trees,
        "slices": draw_slices,
        "sums": draw_mass_functions,
        "prediction": lambda record: draw_prediction(record, job.settings["vine"]["predict"]),
    }
    # A job of one figure has its name among the settings.
    outputs = {
        job.settings.get(key, key) if key == "figure" else key: own for key, own in job.outputs.items()
    }
    for name in filter(outputs.__contains__, figures):
        figure = drawn_or_galaxies(partial(figures[name], record), record.name, [record.whole])
        save(figure, outputs[name])
    write_smooth_tables(outputs, record)
    if "parameters" in outputs:
        write_parameters(outputs["parameters"], record)
        write_models(outputs["models"], record)
