"""The galaxies themselves: on the plane of two bands, against redshift, and by several estimates of one band."""

import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.core.arrays import Bools
from copulf.core.errors import Skipped, attempt
from copulf.diagnostics.comparisons import compared_columns
from copulf.figures import style
from copulf.reporting.numbers import number
from copulf.samples.sample import Band, Sample

# More points than this hide the model and swell the file. Upper limits crowd along a line, so fewer show it.
_MOST_POINTS, _MOST_LIMITS = 1500, 250
_MOST_PANELS, _LETTERS_A_PANEL = 3, 50
_POINTS: Any = {"markersize": 2.2, "markeredgewidth": 0, "alpha": 0.6}
LIMITS: Any = {"color": style.GREY, "fillstyle": "none", "markersize": 3, "markeredgewidth": 0.4, "zorder": 1}


def _thinned(rows: Bools, most: int = _MOST_POINTS) -> Bools:
    """Keep all the rows, or the same random few in every figure."""
    kept = np.random.default_rng(0).choice(np.flatnonzero(rows), min(rows.sum(), most), replace=False)
    return np.isin(np.arange(len(rows)), kept)


def span(band: Band) -> tuple[float, float]:
    return float(np.nanmin(band.log_l)) - 0.35, float(np.nanmax(band.log_l)) + 0.35


def draw_against_redshift(title: str, samples: Sequence[Sample], why: str = "") -> Figure:
    """Draw a panel for each of the first few bands."""
    owners = list({name: sample for sample in samples for name in sample.bands}.items())[:_MOST_PANELS]
    count, simulated = len(owners) or 1, any(sample.simulated for sample in samples)
    heading = "\n".join([title, *textwrap.wrap(why, _LETTERS_A_PANEL * count)])
    figure, panels = style.new_figure(heading, simulated, count)
    for axes, (name, owner) in zip(panels, owners, strict=False):
        for z, band in ((sample.z, sample.bands[name]) for sample in samples if name in sample.bands):
            if (rows := _thinned(band.detected)).any():
                axes.plot(z[rows], band.log_l[rows], "o", color=style.BLUE, label="detections", **_POINTS)
            if (rows := _thinned(band.is_limit, _MOST_LIMITS)).any():
                axes.plot(z[rows], band.log_l[rows], "v", label="upper limits", **LIMITS)
        axes.set(xlabel="redshift", ylabel=style.axis_label(name, owner))
    return style.with_legend(figure)


def drawn_or_galaxies(draw: Callable[[], Figure], title: str, samples: Sequence[Sample]) -> Figure:
    """A rule must make its files. In place of a figure that the data cannot give, it shows them, and says why."""
    drawn = attempt(draw)
    return draw_against_redshift(title, samples, drawn.reason) if isinstance(drawn, Skipped) else drawn


def draw_galaxies(axes: Axes, sample: Sample, names: Sequence[str]) -> None:
    """Draw detections in the colour of the band that selected them, over grey triangles for the upper limits."""
    fitted = sample.without_outliers()
    x, y = (fitted.bands[name] for name in names)
    # The bands go in the sample's own order, so that a galaxy looks the same whichever is upright.
    _, second = (name for name in fitted.bands if name in names)
    detected, limited = x.detected & y.detected, x.is_limit | y.is_limit
    by_second = fitted.bands[second].selected
    groups = [(detected, "o", "detections", _POINTS | {"color": style.BLUE})]
    if 0 < (detected & by_second).sum() < detected.sum():
        selected = f"selected in ${style.maths(second, sample)}$"
        groups = [(detected & by_second, "o", selected, _POINTS | {"color": style.VERMILION})]
        groups += [(detected & ~by_second, "s", f"not {selected}", _POINTS | {"color": style.BLUE})]
    groups.append((y.is_limit, "v", "upper limits", LIMITS))
    groups.append((limited & ~y.is_limit, "<", "upper limits", LIMITS))
    shown = _thinned(detected) | _thinned(limited, _MOST_LIMITS)
    for members, marker, label, look in groups:
        if (rows := members & shown).any():
            axes.plot(x.log_l[rows], y.log_l[rows], marker, label=label, **look)
    if sample.outliers:
        places = (sample.bands[name].log_l[sample.is_outlier] for name in names)
        axes.plot(*places, "kx", markersize=4, markeredgewidth=1, label="outlier, set aside")
    if (count := shown.sum()) < (total := (detected | limited).sum()):
        axes.text(0.03, 0.96, f"{count:,} of {total:,} shown", size=7, va="top", transform=axes.transAxes)
    axes.set(xlim=span(sample.bands[names[0]]), xlabel=style.axis_label(names[0], sample))
    axes.set(ylim=span(sample.bands[names[1]]), ylabel=style.axis_label(names[1], sample))


def draw_columns(sample: Sample, names: Sequence[str]) -> Figure:
    """Draw how far each of some estimates of one quantity lies from the first."""

    def label(column: str) -> str:
        # A column named `log_l_BAND_WORDS` is an estimate of that band.
        for band in (band for band in sample.bands if column.startswith(f"log_l_{band}_")):
            words = style.plain(column.removeprefix(f"log_l_{band}_").replace("_", " "))
            return rf"$\log\,{style.maths(band, sample)}$ ({words})"
        return style.plain(column)

    columns, rows = compared_columns(sample, names), _thinned(np.ones(len(sample), bool))
    figure, panels = style.new_figure(sample.name, sample.simulated, len(names) - 1, aspect=0.8, titled=True)
    for axes, name in zip(panels, names[1:], strict=True):
        offset = columns[name] - columns[names[0]]
        low, median, high = np.nanpercentile(offset, [16, 50, 84])
        axes.plot(columns[names[0]][rows], offset[rows], "o", color=style.BLUE, **_POINTS)
        axes.axhline(0, color=style.GREY, linestyle=":")
        axes.axhline(median, color=style.BLACK)
        axes.set_title(f"median {number(median, '+.2f')} dex, scatter {(high - low) / 2:.2f}")
        axes.set(xlabel=label(names[0]), ylabel=f"excess of {label(name)}")
    return figure
