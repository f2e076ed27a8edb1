"""Where each model fails: observed against predicted counts."""

from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput
from copulf.diagnostics.cells import Counts
from copulf.figures.style import BLACK, axis_label, logarithmic_y, new_panels, with_symbols
from copulf.reporting.names import sentence_case
from copulf.reporting.numbers import Verdict
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_COLOUR_RANGE = 5
_COLUMNS = 3
_MOST_PAIRS = 3


def draw_goodness(record: Record) -> Figure:
    sample = record.sample
    panels = [(each.label, v, bands) for each in record.models if (v := each.verdict) for bands in _shown(v)]
    if not panels:
        raise MissingInput("No model was fitted, so there is none to judge.")
    columns = 2 if len(panels) == 4 else min(len(panels), _COLUMNS)
    rows = -(-len(panels) // columns)
    margins = {"wspace": 0.28, "hspace": 0.42, "right": 1 - 0.1 / columns, "top": 1 - 0.2 / rows}
    title = f"{sample.name}: observed against predicted counts"
    figure, grid = new_panels(title, sample.simulated, len(panels), columns, aspect=0.9, gridspec_kw=margins)
    for axes, (label, verdict, bands) in zip(grid, panels, strict=True):
        whole = verdict.counts
        others = tuple(at for at, band in enumerate(whole.edges) if band not in bands)
        sums = [np.sum(each, axis=others) for each in (whole.observed, whole.predicted)]
        counts = Counts({band: whole.edges[band] for band in bands}, *sums)
        mesh, heading = (
            _draw_counts(axes, sample, counts),
            f"{sentence_case(label)}: {verdict.word}, p {verdict.p_text}",
        )
        if verdict.rejected and verdict.worst_cells.keys() <= set(bands):
            _mark_worst(axes, counts, verdict)
            heading += f"\nworst at {verdict.worst_redshifts}" * bool(verdict.worst_redshifts)
        axes.set_title(with_symbols(heading, sample), size=9)
    bar: Any = {"fraction": 0.1 / columns, "pad": 0.07 / columns, "aspect": 20 * rows}
    is_marked = any(verdict.rejected for _, verdict, _ in panels)
    label = r"observed excess ($\sigma$)" + "; the worst is boxed" * is_marked
    figure.colorbar(mesh, ax=figure.axes, label=label, **bar)
    return figure


def _shown(verdict: Verdict) -> list[tuple[str, ...]]:
    """Choose a lone band, or some pairs, among them one with the worst misfit."""
    pairs = combinations(verdict.counts.edges, min(len(verdict.counts.edges), 2))
    return sorted(pairs, key=lambda pair: not verdict.worst_cells.keys() <= set(pair))[:_MOST_PAIRS]


def _mesh_edges(counts: Counts) -> list[Floats]:
    """Add a cell for the limits. A lone band gets one row."""
    along = [np.array([2 * edges[0] - edges[1], *edges]) for edges in counts.edges.values()]
    return [*along, np.array([0.0, 1.0])][:2]


def _draw_counts(axes: Axes, sample: Sample, counts: Counts) -> Any:
    x, y = _mesh_edges(counts)
    observed, predicted, residuals = (
        each.reshape(len(x) - 1, -1).T for each in (counts.observed, counts.predicted, counts.residuals)
    )
    filled = np.ma.masked_where(observed + predicted < 1, residuals)
    colours: Any = {"cmap": "RdBu_r", "vmin": -_COLOUR_RANGE, "vmax": _COLOUR_RANGE}
    if len(counts.edges) > 1:
        mesh: Any = axes.pcolormesh(x, y, filled, **colours)
    else:
        shown = (observed[0] > 0) & ~np.ma.getmaskarray(filled)[0]
        middles = (x[1:] + x[:-1])[shown] / 2
        axes.stairs(predicted[0], x, color=BLACK, linewidth=0.8, baseline=None)
        mesh = axes.scatter(
            middles, observed[0, shown], 24, residuals[0, shown], edgecolors=BLACK, zorder=3, **colours
        )
        axes.set_ylabel("galaxies (line: predicted)")
        logarithmic_y(axes)
        axes.set_ylim(0.6 * max(observed[0, shown].min(), 1), 2 * max(observed.max(), predicted.max()))
    for index, (name, edges) in enumerate(zip(counts.edges, (x, y), strict=False)):
        axis, has_limits = (axes.xaxis, axes.yaxis)[index], filled.take(0, axis=1 - index).count() > 0
        axis.set_label_text(axis_label(name, sample.bands[name]))
        (axes.set_xlim, axes.set_ylim)[index](edges[0 if has_limits else 1], edges[-1])
        if has_limits:
            (axes.axvline, axes.axhline)[index](edges[1], color=BLACK, linewidth=0.8)
            # Leave room for the word.
            first = max((edges[1] + edges[2]) / 2, (edges[0] + edges[1]) / 2 + 0.14 * np.ptp(edges))
            ticks = [tick for tick in axis.get_ticklocs() if first <= tick <= edges[-1]]
            axis.set_ticks([(edges[0] + edges[1]) / 2, *ticks], ["limit", *(f"{tick:g}" for tick in ticks)])
    return mesh


def _mark_worst(axes: Axes, counts: Counts, verdict: Verdict) -> None:
    spans = [verdict.worst_cells.get(name, (0, -1)) for name in [*counts.edges, ""]]
    x, y = (edges[list(span)] for edges, span in zip(_mesh_edges(counts), spans, strict=False))
    place = axes.transData if len(counts.edges) > 1 else axes.get_xaxis_transform()
    axes.add_artist(Rectangle((x[0], y[0]), np.ptp(x), np.ptp(y), transform=place, fill=False, linewidth=1.8))
