"""The galaxies themselves: on the plane of two bands, against redshift, and by several estimates of one band."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.core.arrays import Floats, Ints
from copulf.core.errors import Skipped, attempt
from copulf.diagnostics.comparisons import compared_columns
from copulf.figures.style import BLACK, BLUE, GREY, VERMILION, axis_label, legend_above, new_figure, plain
from copulf.reporting.markup import symbol
from copulf.samples.sample import Band, Sample

_MOST_PANELS = 3
_LETTERS_A_PANEL = 62


def draw_against_redshift(title: str, samples: Sequence[Sample], caption: str = "") -> Figure:
    """Draw a panel for each of the first few bands."""
    bands = list({name: band for sample in samples for name, band in sample.bands.items()}.items())[
        :_MOST_PANELS
    ]
    lines = textwrap.wrap(caption, _LETTERS_A_PANEL * (len(bands) or 1))
    simulated, room = any(sample.simulated for sample in samples), 0.04 * len(lines)
    layout = {"bottom": (0.14 + room) / (1 + room)}
    figure, panels = new_figure(title, simulated, len(bands) or 1, 1, 1 + room, False, gridspec_kw=layout)
    for axes, (name, named) in zip(panels, bands, strict=False):
        for shown in (sample.take(shown_rows(len(sample))) for sample in samples if name in sample.bands):
            band = shown.bands[name]
            looks = (band.detected, ".", BLUE, "detections"), (band.is_limit, "v", GREY, "upper limits")
            for rows, marker, colour, label in looks:
                if rows.any():
                    axes.plot(
                        shown.z[rows], band.log_l[rows], marker, color=colour, markersize=2.5, label=label
                    )
        axes.set(xlabel="redshift", ylabel=axis_label(name, named))
    legend_above(figure)
    figure.text(0.03, 0.012, plain("\n".join(lines)), va="bottom", size=8)
    return figure


def drawn_or_galaxies(draw: Callable[[], Figure], title: str, samples: Sequence[Sample]) -> Figure:
    """A rule must make its files. In place of a figure that the data cannot give, it shows them, and says why."""
    drawn = attempt(draw)
    return draw_against_redshift(title, samples, drawn.reason) if isinstance(drawn, Skipped) else drawn


# More points than this hide the model and swell the file.
MOST_POINTS = 1500

# Upper limits crowd along a line, so fewer of them are enough to show it.
_MOST_LIMITS = 250


def shown_rows(size: int, most: int = MOST_POINTS) -> Ints:
    """Return all the rows, or the same random few in every figure."""
    return np.sort(np.random.default_rng(0).choice(size, min(size, most), replace=False))


def span(band: Band) -> tuple[float, float]:
    return float(np.nanmin(band.log_l)) - 0.35, float(np.nanmax(band.log_l)) + 0.35


def grid_over(band: Band, points: int = 160) -> Floats:
    return np.linspace(*span(band), points)


def draw_galaxies(axes: Axes, sample: Sample, names: tuple[str, str]) -> None:
    """Draw detections in the colour of the band that selected them, over grey triangles for the upper limits."""
    fitted = sample.without_outliers()
    x, y = (fitted.bands[name] for name in names)
    # The bands go in the sample's own order, so that a galaxy looks the same whichever is upright.
    _, second = (name for name in fitted.bands if name in names)
    by_second = fitted.bands[second].selected
    detected = x.detected & y.detected
    groups = [(detected, "o", BLUE, "detections")]
    if 0 < (detected & by_second).sum() < detected.sum():
        selected = f"selected in ${symbol(second, fitted.bands[second])}$"
        groups = [
            (detected & by_second, "o", VERMILION, selected),
            (detected & ~by_second, "s", BLUE, f"not {selected}"),
        ]
    groups += [(y.is_limit, "v", GREY, "upper limits"), (x.is_limit & ~y.is_limit, "<", GREY, "upper limits")]
    shown = np.isin(np.arange(len(fitted)), np.flatnonzero(detected)[shown_rows(detected.sum())])
    limited = np.flatnonzero(x.is_limit | y.is_limit)
    shown[limited[shown_rows(len(limited), _MOST_LIMITS)]] = True
    for members, marker, colour, label in groups:
        if (rows := members & shown).any():
            look: Any = {
                "color": colour,
                "markersize": 2.2,
                "markeredgewidth": 0,
                "alpha": 0.6,
                "label": label,
            }
            if colour == GREY:
                look |= {"fillstyle": "none", "markersize": 3, "markeredgewidth": 0.4, "zorder": 1}
            axes.plot(x.log_l[rows], y.log_l[rows], marker, **look)
    if sample.outliers:
        places = (sample.bands[name].log_l[sample.is_outlier] for name in names)
        axes.plot(*places, "kx", markersize=4, markeredgewidth=1, label="outlier, set aside")
    if (count := shown.sum()) < (total := detected.sum() + len(limited)):
        axes.text(0.03, 0.96, f"{count:,} of {total:,} shown", size=7, va="top", transform=axes.transAxes)
    bands = [sample.bands[name] for name in names]
    axes.set(xlim=span(bands[0]), xlabel=axis_label(names[0], bands[0]))
    axes.set(ylim=span(bands[1]), ylabel=axis_label(names[1], bands[1]))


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
    """A column named `log_l_BAND_WORDS` is an estimate of that band."""
    for name, band in sample.bands.items():
        if column.startswith(prefix := f"log_l_{name}_"):
            return rf"$\log\,{symbol(name, band)}$ ({plain(column.removeprefix(prefix).replace('_', ' '))})"
    return plain(column)
