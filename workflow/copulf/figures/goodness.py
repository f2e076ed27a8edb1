"""Where each model fails: observed against predicted counts."""

from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from copulf.core.errors import MissingInput
from copulf.diagnostics.cells import Counts, bounded
from copulf.figures import style
from copulf.reporting.names import sentence_case
from copulf.reporting.numbers import Verdict
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_COLOURS: Any = {"cmap": "RdBu_r", "norm": Normalize(-5, 5)}
_MOST_PAIRS = 3


def draw_goodness(record: Record) -> Figure:
    sample = record.sample
    panels = [(each.label, v, bands) for each in record.models if (v := each.verdict) for bands in _shown(v)]
    if not panels:
        raise MissingInput("No model was fitted, so there is none to judge.")
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    figure, grid = style.new_figure(sample.name, sample.simulated, len(panels), columns, 0.9, titled=True)
    figure.subplots_adjust(right=1 - 0.1 / columns, hspace=0.42, top=1 - 0.66 / figure.get_figheight())
    for axes, (label, verdict, bands) in zip(grid, panels, strict=True):
        heading, worst = f"{sentence_case(label)}: {verdict.word}, p {verdict.p_text}", verdict.saved["worst"]
        is_marked = verdict.rejected and worst["cells"].keys() <= set(bands)
        _draw_counts(axes, sample, verdict.saved["counts"], bands, worst["cells"] if is_marked else None)
        if is_marked and any(worst["z_range"]):
            heading += f"\nworst at {bounded('z', worst['z_range'])}"
        axes.set_title(style.with_symbols(heading, sample))
    bar: Any = {"fraction": 0.1 / columns, "pad": 0.07 / columns, "aspect": 20 * -(-len(panels) // columns)}
    figure.colorbar(ScalarMappable(**_COLOURS), ax=grid, label=r"observed excess ($\sigma$)", **bar)
    return figure


def _shown(verdict: Verdict) -> list[tuple[str, ...]]:
    """Choose a lone band, or some pairs, among them one with the worst misfit."""
    bands, worst = verdict.saved["counts"]["edges"], verdict.saved["worst"]["cells"].keys()
    pairs = combinations(bands, min(len(bands), 2))
    return sorted(pairs, key=lambda pair: not worst <= set(pair))[:_MOST_PAIRS]


def _draw_counts(axes: Axes, sample: Sample, saved: Any, bands: tuple[str, ...], boxed: Any) -> None:
    """Draw the counts in these bands, summed over the others. `boxed` has a range of cells in some of them."""
    others = tuple(at for at, band in enumerate(saved["edges"]) if band not in bands)
    observed, predicted = (np.sum(saved[key], axis=others) for key in ("observed", "predicted"))
    counts = Counts({band: saved["edges"][band] for band in bands}, observed, predicted)
    excess = np.ma.masked_where(observed + predicted < 1, counts.residuals)
    # The first cell of each band holds its upper limits.
    edges = {band: np.array([2 * own[0] - own[1], *own]) for band, own in counts.edges.items()}
    x, y = [*edges.values(), np.array([0, 1])][:2]
    if len(bands) > 1:
        axes.pcolormesh(x, y, excess.T, **_COLOURS)
    else:
        middles, shown = (x[1:] + x[:-1]) / 2, observed > 0
        axes.stairs(predicted, x, color=style.BLACK, linewidth=0.8, baseline=None)
        axes.scatter(middles[shown], observed[shown], 24, excess[shown], edgecolors="k", zorder=3, **_COLOURS)
        style.logarithmic_y(axes)
        ends = 0.6 * observed[shown].min(), 2 * max(observed.max(), predicted.max())
        axes.set(ylabel="galaxies (line: predicted)", ylim=ends)
    for index, (band, own) in enumerate(edges.items()):
        axis, has_limits = (axes.xaxis, axes.yaxis)[index], np.ma.count(excess.take([0], axis=index)) > 0
        axis.set_label_text(style.axis_label(band, sample))
        (axes.set_xlim, axes.set_ylim)[index](own[0 if has_limits else 1], own[-1])
        if has_limits:
            (axes.axvline, axes.axhline)[index](own[1], color=style.BLACK, linewidth=0.8)
            # The numbers leave room for the word.
            first = max(own[1:3].mean(), own[:2].mean() + 0.14 * np.ptp(own))
            ticks = [tick for tick in axis.get_ticklocs() if first <= tick <= own[-1]]
            axis.set_ticks([own[:2].mean(), *ticks], ["limit", *(f"{tick:g}" for tick in ticks)])
    if boxed is not None:
        x, y = (own[list(boxed.get(band, (0, -1)))] for band, own in zip((*bands, ""), (x, y), strict=False))
        place = axes.transData if len(bands) > 1 else axes.get_xaxis_transform()
        axes.add_artist(Rectangle((x[0], y[0]), np.ptp(x), np.ptp(y), transform=place, fill=False, lw=1.8))
