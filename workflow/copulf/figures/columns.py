"""Several estimates of one quantity, against the first of them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from copulf.diagnostics.comparisons import compared_columns
from copulf.figures.points import shown_rows
from copulf.figures.style import BLACK, BLUE, GREY, new_figure, plain
from copulf.reporting.symbols import symbol
from copulf.samples.sample import Sample


def draw_columns(sample: Sample, names: Sequence[str]) -> Figure:
    columns = compared_columns(sample, names)
    reference = columns[names[0]]
    figure, panels = new_figure(sample.name, sample.simulated, len(names) - 1, aspect=0.8, sharey=True)
    rows = shown_rows(len(sample))
    for axes, name in zip(panels, names[1:], strict=True):
        offset = columns[name] - reference
        low, median, high = np.nanpercentile(offset, [16, 50, 84])
        axes.plot(reference[rows], offset[rows], ".", color=BLUE, markersize=2, alpha=0.5)
        axes.axhline(0, color=GREY, linestyle=":")
        axes.axhline(median, color=BLACK)
        axes.set_title(f"median {median:+.2f} dex, scatter {(high - low) / 2:.2f}")
        axes.set(
            xlabel=_label(names[0], sample), ylabel=f"{_label(name, sample)} − {_label(names[0], sample)}"
        )
    return figure


def _label(column: str, sample: Sample) -> str:
    """One named `log_l_BAND_WORDS` is an estimate of that band."""
    for name, band in sample.bands.items():
        if column.startswith(prefix := f"log_l_{name}_"):
            return rf"$\log\,{symbol(name, band)}$ ({plain(column.removeprefix(prefix).replace('_', ' '))})"
    return plain(column)
