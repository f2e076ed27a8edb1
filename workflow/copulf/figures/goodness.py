"""Where a model fails: observed against predicted counts."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.arrays import Floats
from copulf.copulas.vine import family_label
from copulf.diagnostics.goodness import Counts, p_value_text
from copulf.errors import required
from copulf.figures.style import BLACK, axis_label, pair_panels
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_COLOUR_RANGE = 5


def draw_goodness(record: Record) -> Figure:
    sample, bands = record.sample, list(record.sample.bands)
    tested = [each for each in record.distinct_fits if record.tests[each.kind]] or record.distinct_fits
    columns = len(tested) if record.is_pair else 3
    margins = {"wspace": 0.3, "right": 1 - 0.08 / columns}
    title = f"{sample.name}: observed over predicted counts"
    figure, rows, pairs = pair_panels(bands, title, sample.simulated, len(tested), gridspec_kw=margins)
    for panels, each in zip(rows, tested, strict=True):
        test = required(record.tests[each.kind])
        family = f"{family_label(each.fit.model.copula)}, " if record.is_pair else ""
        label = family + each.label.removeprefix("best family, ")
        for axes, pair in zip(panels, pairs, strict=True):
            others = tuple(at for at, band in enumerate(bands) if band not in pair)
            sums = [np.sum(test["counts"][key], axis=others) for key in ("observed", "predicted")]
            mesh = _draw_counts(
                axes, sample, Counts({band: test["counts"]["edges"][band] for band in pair}, *sums)
            )
            axes.set_title(f"{label}: p {p_value_text(test)}" + ", rejected" * test["rejected"], size=9)
    bar: Any = {"fraction": 0.1 / columns, "pad": 0.02, "aspect": 20 * len(figure.axes) / columns}
    figure.colorbar(mesh, ax=list(rows.flat), label=r"excess ($\sigma$)", **bar)
    return figure


def _with_limit_cell(edges: Floats) -> Floats:
    return np.array([2 * edges[0] - edges[1], *edges])


def _draw_counts(axes: Axes, sample: Sample, counts: Counts) -> Any:
    x, y = map(_with_limit_cell, counts.edges.values())
    observed, predicted, residuals = counts.observed, counts.predicted, counts.residuals
    mesh = axes.pcolormesh(x, y, residuals.T, cmap="RdBu_r", vmin=-_COLOUR_RANGE, vmax=_COLOUR_RANGE)
    if len(x) <= 16:
        for i, j in np.argwhere(observed + predicted >= 1):
            colour = "white" if abs(residuals[i, j]) > 3.2 else BLACK
            text = f"{observed[i, j]:.0f}\n{predicted[i, j]:.0f}"
            middle = (x[i] + x[i + 1]) / 2, (y[j] + y[j + 1]) / 2
            axes.text(*middle, text, ha="center", va="center", size=min(8, 75 / len(x)), color=colour)
    for axis, line, edges, name in zip(
        (axes.xaxis, axes.yaxis), (axes.axvline, axes.axhline), (x, y), counts.edges, strict=True
    ):
        line(edges[1], color=BLACK, linewidth=0.8)
        ticks = [tick for tick in axis.get_ticklocs() if (edges[1] + edges[2]) / 2 <= tick <= edges[-1]]
        axis.set_ticks([(edges[0] + edges[1]) / 2, *ticks], ["limit", *(f"{tick:g}" for tick in ticks)])
        axis.set_label_text(axis_label(name, sample.bands[name]))
    return mesh
