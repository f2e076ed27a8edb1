"""Where each model fails: observed against predicted counts."""

import textwrap
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from copulf.arrays import Floats
from copulf.diagnostics.cells import Counts
from copulf.diagnostics.goodness import p_value_text
from copulf.errors import MissingInput
from copulf.figures.style import BLACK, axis_label, new_figure, plain
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_COLOUR_RANGE = 5
_COLUMNS = 3
_MOST_PAIRS = 3


def draw_goodness(record: Record) -> Figure:
    sample = record.sample
    panels = [(label, test, bands) for label, test in record.tests.items() for bands in _shown(test)]
    if not panels:
        raise MissingInput("No model was fitted, so there is none to judge.")
    columns = 2 if len(panels) == 4 else min(len(panels), _COLUMNS)
    rows = -(-len(panels) // columns)
    margins = {"wspace": 0.3, "hspace": 0.45, "right": 1 - 0.1 / columns, "top": 1 - 0.21 / rows}
    title = f"{sample.name}: observed over predicted counts"
    figure, grid = new_figure(title, sample.simulated, columns, rows, 1.1, gridspec_kw=margins)
    for axes, (label, test, bands) in zip(grid, panels, strict=False):
        saved, worst = test["counts"], test["worst"]
        others = tuple(at for at, band in enumerate(saved["edges"]) if band not in bands)
        sums = [np.sum(saved[key], axis=others) for key in ("observed", "predicted")]
        counts = Counts({band: saved["edges"][band] for band in bands}, *sums)
        mesh = _draw_counts(axes, sample, counts)
        verdict = f"{label}: p {p_value_text(test)}" + ", rejected" * test["rejected"]
        axes.set_title(plain(verdict), size=9, pad=30)
        if test["rejected"] and worst["cells"].keys() <= set(bands):
            _mark_worst(axes, counts, worst)
    for unused in grid[len(panels) :]:
        unused.remove()
    bar: Any = {"fraction": 0.1 / columns, "pad": 0.02, "aspect": 20 * rows}
    figure.colorbar(mesh, ax=figure.axes, label=r"observed excess ($\sigma$)", **bar)
    return figure


def _shown(test: dict[str, Any]) -> list[tuple[str, ...]]:
    """A lone band, or some pairs, among them one with the worst misfit."""
    bands = list(test["counts"]["edges"])
    pairs = list(combinations(bands, min(len(bands), 2)))
    return sorted(pairs, key=lambda pair: not test["worst"]["cells"].keys() <= set(pair))[:_MOST_PAIRS]


def _mesh_edges(counts: Counts) -> list[Floats]:
    """With a cell for the limits. A lone band gets one row."""
    along = [np.array([2 * edges[0] - edges[1], *edges]) for edges in counts.edges.values()]
    return [*along, np.array([0.0, 1.0])][:2]


def _draw_counts(axes: Axes, sample: Sample, counts: Counts) -> Any:
    x, y = _mesh_edges(counts)
    observed, predicted, residuals = (
        each.reshape(len(x) - 1, -1) for each in (counts.observed, counts.predicted, counts.residuals)
    )
    mesh = axes.pcolormesh(x, y, residuals.T, cmap="RdBu_r", vmin=-_COLOUR_RANGE, vmax=_COLOUR_RANGE)
    size = min(8, 75 / max(len(x), len(y)), 190 / len(x) / len(f"{observed.max():.0f}"))
    for i, j in np.argwhere(observed + predicted >= 1):
        colour = "white" if abs(residuals[i, j]) > 3.2 else BLACK
        text = f"{observed[i, j]:.0f}\n{predicted[i, j]:.0f}"
        middle = (x[i] + x[i + 1]) / 2, (y[j] + y[j + 1]) / 2
        axes.text(*middle, text, ha="center", va="center", size=size, color=colour)
    axes.yaxis.set_visible(len(counts.edges) > 1)
    for axis, line, edges, name in zip(
        (axes.xaxis, axes.yaxis), (axes.axvline, axes.axhline), (x, y), counts.edges, strict=False
    ):
        line(edges[1], color=BLACK, linewidth=0.8)
        ticks = [tick for tick in axis.get_ticklocs() if (edges[1] + edges[2]) / 2 <= tick <= edges[-1]]
        axis.set_ticks([(edges[0] + edges[1]) / 2, *ticks], ["limit", *(f"{tick:g}" for tick in ticks)])
        axis.set_label_text(axis_label(name, sample.bands[name]))
    return mesh


def _mark_worst(axes: Axes, counts: Counts, worst: dict[str, Any]) -> None:
    spans = [worst["cells"].get(name, (0, -1)) for name in [*counts.edges, None]]
    x, y = (edges[list(span)] for edges, span in zip(_mesh_edges(counts), spans, strict=False))
    axes.add_patch(Rectangle((x[0], y[0]), np.ptp(x), np.ptp(y), fill=False, linewidth=1.8, clip_on=False))
    words = textwrap.fill(f"The model has {worst['description']}", 60)
    axes.text(
        0.5, 1.015, plain(words), size=6, linespacing=1.1, ha="center", va="bottom", transform=axes.transAxes
    )
