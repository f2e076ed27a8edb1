"""Where a model fails: observed against predicted counts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.arrays import Floats
from copulf.diagnostics.goodness import p_value_text
from copulf.figures.style import BLACK, axis_label, explain_absence, new_figure
from copulf.samples.sample import Sample

_MODELS = {"fixed": "given marginals", "joint": "joint fit", "best": "joint fit"}
_COLOUR_RANGE = 5


def draw_goodness(sample: Sample, models: dict[str, dict[str, Any]]) -> Figure:
    tested = {name: model for name, model in models.items() if "skipped" not in model}
    if not tested:
        return explain_absence(sample.name, sample.simulated, models["fixed"]["skipped"])
    title = f"{sample.name}: observed over predicted counts"
    margins = {"wspace": 0.3, "right": 1 - 0.08 / len(tested)}
    figure, panels = new_figure(title, sample.simulated, len(tested), gridspec_kw=margins)
    for axes, (name, model) in zip(panels, tested.items(), strict=True):
        mesh = draw_counts(axes, sample, model["counts"])
        family = model["family"] + (f" {model['rotation']}°" if model["rotation"] else "")
        verdict = ", rejected" if model["rejected"] else ""
        axes.set_title(f"{family}, {_MODELS[name]}: p {p_value_text(model)}{verdict}", size=9)
    figure.colorbar(mesh, ax=list(panels), fraction=0.1 / len(tested), pad=0.02, label=r"excess ($\sigma$)")
    return figure


def _with_limit_cell(edges: list[float]) -> Floats:
    return np.array([2 * edges[0] - edges[1], *edges])


def draw_counts(axes: Axes, sample: Sample, counts: dict[str, Any]) -> Any:
    x, y = (_with_limit_cell(edges) for edges in counts["edges"].values())
    observed, predicted, residuals = (np.array(counts[key]) for key in ("observed", "predicted", "residuals"))
    mesh = axes.pcolormesh(x, y, residuals.T, cmap="RdBu_r", vmin=-_COLOUR_RANGE, vmax=_COLOUR_RANGE)
    if len(x) <= 16:
        for i, j in np.argwhere(observed + predicted >= 1):
            colour = "white" if abs(residuals[i, j]) > 3.2 else BLACK
            text = f"{observed[i, j]:.0f}\n{predicted[i, j]:.0f}"
            middle = (x[i] + x[i + 1]) / 2, (y[j] + y[j + 1]) / 2
            axes.text(*middle, text, ha="center", va="center", size=min(8, 75 / len(x)), color=colour)
    for axis, line, edges, (name, band) in zip(
        (axes.xaxis, axes.yaxis), (axes.axvline, axes.axhline), (x, y), sample.bands.items(), strict=True
    ):
        line(edges[1], color=BLACK, linewidth=0.8)
        ticks = [tick for tick in axis.get_ticklocs() if (edges[1] + edges[2]) / 2 <= tick <= edges[-1]]
        axis.set_ticks([(edges[0] + edges[1]) / 2, *ticks], ["limit", *(f"{tick:g}" for tick in ticks)])
        axis.set_label_text(axis_label(name, band.quantity))
    return mesh
