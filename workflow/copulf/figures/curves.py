"""A median with its error and its spread, contours, and a legend that hides nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.path import Path

from copulf.core.arrays import Floats
from copulf.figures.style import BLACK, GREEN

_DEEPEST_DEX = 6
# As a part of the panel.
_SHORTEST_CONTOUR = 0.2
CURVE_KEYS = [f"{key}{end}" for key in ("p16", "median", "p84") for end in ("", "_err")]


def draw_median(axes: Axes, x: Floats, curves: Mapping[str, Floats], whose: str = "smooth") -> None:
    """`curves` holds `median`, `p16` and `p84`, each with its `_err`. What is NaN is not drawn."""
    looks = {
        "median": ("-", 1.4, 0.3, f"{whose} median ± 1 σ"),
        "p16": ("--", 0.8, 0.12, "16th and 84th percentiles"),
        "p84": ("--", 0.8, 0.12, ""),
    }
    for key, (dashes, width, alpha, label) in looks.items():
        y, error = curves[key], curves[f"{key}_err"]
        style: Any = {"color": BLACK, "zorder": 4}
        axes.fill_between(x, y - error, y + error, alpha=alpha, linewidth=0, **style)
        axes.plot(x, y, dashes, linewidth=width, label=label, **style)


def draw_contours(axes: Axes, grids: Sequence[Floats], density: Floats, is_absolute: bool) -> None:
    """Of a density that is NaN or zero away from the data."""
    log_density = np.ma.log10(np.ma.masked_invalid(density.T))
    if log_density.count() < 4:
        return
    top, bottom = log_density.max(), log_density.min()
    step = 1 if top - bottom > 3 else 0.5
    # A contour near the lowest value would run along the edge of the data, in pieces.
    levels = step * np.arange(np.ceil(max(bottom + 0.2, top - _DEEPEST_DEX) / step), top / step)
    spans = [np.ptp(x) for x in grids]

    def is_long(line: Floats) -> bool:
        return bool(np.linalg.norm(np.diff(line, axis=0) / spans, axis=1).sum() > _SHORTEST_CONTOUR)

    if levels.size:
        style: Any = {"colors": GREEN, "linewidths": 0.8, "linestyles": "solid", "zorder": 3}
        lines = axes.contour(*grids, log_density, levels, **style)
        lines.set_paths([Path.make_compound_path(*map(Path, filter(is_long, own))) for own in lines.allsegs])
        if is_absolute:
            labels = axes.clabel(
                lines, fmt=lambda level: f"{level:g}".replace("-", "−"), fontsize=7, inline=False
            )
            for text in labels:
                text.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 0.6})
        label = r"log Mpc$^{-3}$ dex$^{-2}$" if is_absolute else f"density, {step:g} dex apart"
        axes.plot([], [], color=GREEN, linewidth=0.8, label=label)


def legend_above(figure: Figure) -> None:
    """One for all the panels. The figure grows to make room for it under the heading."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if not entries:
        return
    width, old = figure.get_size_inches()
    columns = 2 if width < 5 else 3
    height = old + 0.165 * -(-len(entries) // columns)
    figure.set_figheight(height)
    for axes in figure.axes:
        box = axes.get_position()
        axes.set_position((box.x0, box.y0 * old / height, box.width, box.height * old / height))
    for text in figure.texts:
        text.set_y(1 - (1 - text.get_position()[1]) * old / height)
    place: Any = {"loc": "upper center", "bbox_to_anchor": (0.52, 1 - 0.18 / height)}
    figure.legend(entries.values(), entries, ncols=columns, columnspacing=1.0, markerscale=1.6, **place)
