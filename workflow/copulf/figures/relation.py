"""A scaling relation over its galaxies."""

import numpy as np
from matplotlib.axes import Axes

from copulf.core.uncertainty import with_band
from copulf.figures.points import draw_galaxies
from copulf.figures.style import BLACK
from copulf.fitting.result import Fit
from copulf.models.line.model import RelationModel
from copulf.samples.sample import Sample


def draw_relation(axes: Axes, sample: Sample | None, fit: Fit[RelationModel]) -> None:
    """Only as far as x was detected. The line is that of all galaxies, so under a cut in y it lies below those seen."""
    model = fit.model
    if sample is not None:
        draw_galaxies(axes, sample, (model.x, model.y))
    x = np.linspace(*model.x_range, 200)
    line = with_band(lambda each: each.mean(x), model, fit.nudged_models)
    axes.fill_between(x, line["low"], line["high"], color=BLACK, alpha=0.25, linewidth=0, zorder=3)
    axes.plot(x, line["best"], color=BLACK, label="relation, with its 68% band")
    for sign, label in ((1, "intrinsic scatter"), (-1, "")):
        axes.plot(x, line["best"] + sign * fit.scatter, "--", color=BLACK, linewidth=0.7, label=label)
    axes.legend(loc="upper left")
