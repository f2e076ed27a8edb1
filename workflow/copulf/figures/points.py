"""Galaxies on the plane of two bands, with arrows for upper limits."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path

from copulf.core.arrays import Bools, Floats, Ints
from copulf.figures.style import BLUE, GREY, VERMILION, axis_label
from copulf.reporting.symbols import symbol
from copulf.samples.sample import Band, Sample

# More points than this hide the model and swell the file.
MOST_POINTS = 1500

_ARROW = np.array([[0, 0], [0, -1], [-0.2, -0.7], [0, -1], [0.2, -0.7]])
_CODES = [Path.MOVETO, Path.LINETO, Path.MOVETO, Path.LINETO, Path.LINETO]
_ARROWS = (Path(_ARROW[:, ::-1], _CODES), Path(_ARROW, _CODES))


def shown_rows(size: int) -> Ints:
    """All of them, or the same random few in every figure."""
    return np.sort(np.random.default_rng(0).choice(size, min(size, MOST_POINTS), replace=False))


def span(band: Band) -> tuple[float, float]:
    return float(np.nanmin(band.log_l)) - 0.35, float(np.nanmax(band.log_l)) + 0.35


def grid_over(band: Band, points: int = 160) -> Floats:
    return np.linspace(*span(band), points)


def draw_galaxies(axes: Axes, sample: Sample, names: tuple[str, str]) -> None:
    """Marked by the band that selected them, the second if both did."""
    fitted = sample.without_outliers()
    shown = fitted.take(shown_rows(len(fitted)))
    x, y = (shown.bands[name] for name in names)
    # In the sample's own order, so that a galaxy looks the same whichever band is upright.
    ordered = {name: band for name, band in shown.bands.items() if name in names}
    first, second = ordered.values()
    labels = [f"selected in ${symbol(name, band)}$" for name, band in ordered.items()]
    groups: list[tuple[Bools, str, str, str]] = [
        (first.selected & ~second.selected, "s", BLUE, labels[0] + " only" * bool(second.selected.any())),
        (second.selected, "^", VERMILION, labels[1]),
        (~first.selected & ~second.selected, "o", GREY, "galaxies"),
    ]
    if sum(rows.any() for rows, *_ in groups) == 1:
        groups = [(np.ones(len(shown), bool), "o", BLUE, "galaxies")]
    for rows, marker, colour, label in groups:
        style: Any = {
            "linestyle": "",
            "color": colour,
            "fillstyle": "none",
            "markeredgewidth": 0.4,
            "alpha": 0.6,
        }
        if rows.any():
            axes.plot(x.log_l[rows], y.log_l[rows], marker=marker, markersize=2.4, label=label, **style)
        for band, arrow in zip((x, y), _ARROWS, strict=True):
            if (limits := rows & band.is_limit).any():
                axes.plot(x.log_l[limits], y.log_l[limits], marker=arrow, markersize=13, **style)
    if any(band.is_limit.any() for band in (x, y)):
        axes.plot(
            [],
            [],
            marker=_ARROWS[1],
            markersize=7,
            label="upper limit",
            **style | {"color": GREY, "alpha": 1},
        )
    if sample.outliers:
        places = (sample.bands[name].log_l[sample.is_outlier] for name in names)
        axes.plot(*places, "kx", markersize=4, markeredgewidth=1, label="outlier, set aside")
    if len(shown) < len(fitted):
        axes.plot([], [], " ", label=f"{len(shown):,} of {len(fitted):,} shown")
    bands = [sample.bands[name] for name in names]
    axes.set(xlim=span(bands[0]), xlabel=axis_label(names[0], bands[0]))
    axes.set(ylim=span(bands[1]), ylabel=axis_label(names[1], bands[1]))
