"""A median with its error and its spread, and a legend that hides nothing."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.arrays import Floats
from copulf.figures.style import BLACK


def draw_median(axes: Axes, x: Floats, curves: Mapping[str, Floats]) -> None:
    """`curves` holds `median`, `p16` and `p84`, each with its `_err`. What is NaN is not drawn."""
    looks = {
        "median": ("-", 1.4, 0.3, "smooth median ± 1 σ"),
        "p16": ("--", 0.8, 0.12, "16th and 84th percentiles"),
        "p84": ("--", 0.8, 0.12, ""),
    }
    for key, (dashes, width, alpha, label) in looks.items():
        y, error = curves[key], curves[f"{key}_err"]
        style: Any = {"color": BLACK, "zorder": 4}
        axes.fill_between(x, y - error, y + error, alpha=alpha, linewidth=0, **style)
        axes.plot(x, y, dashes, linewidth=width, label=label, **style)


def legend_above(figure: Figure) -> None:
    """One for all the panels. The figure grows to make room for it under the heading."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    (width, old), margins = figure.get_size_inches(), figure.axes[0].get_gridspec()
    assert margins is not None
    columns = 2 if width < 5 else 4
    height = old + 0.15 * -(-len(entries) // columns)
    figure.set_figheight(height)
    own = margins.get_subplot_params()
    margins.update(bottom=own.bottom * old / height, top=own.top * old / height)
    for text in figure.texts:
        text.set_y(1 - (1 - text.get_position()[1]) * old / height)
    place: Any = {"loc": "upper center", "bbox_to_anchor": (0.52, 1 - 0.18 / height)}
    figure.legend(entries.values(), entries, ncols=columns, columnspacing=1.0, **place)
