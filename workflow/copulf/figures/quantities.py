"""A quantity that a config names, with its redshifts overlaid."""

import numpy as np
from matplotlib.figure import Figure

from copulf.core.errors import MissingInput
from copulf.figures.style import (
    COLOURS,
    PER_VOLUME,
    RELATIVE,
    axis_label,
    dashes_of,
    draw_curve,
    floats,
    legend_above,
    new_figure,
    plain,
)
from copulf.reporting.numbers import flagged
from copulf.reporting.quantities import Quantity

# So many values or fewer are drawn as points.
_MOST_POINTS = 8


def draw_quantity(quantity: Quantity) -> Figure:
    """Draw it against the first of the held values that varies, or else against redshift."""
    if not (tables := quantity.tables):
        raise MissingInput(" ".join(quantity.notes))
    sample, verdict, shown = quantity.record.sample, quantity.record.smooth.verdict, quantity.shown
    along = next((name for name in quantity.held if np.ptp(tables[0][name])), None)
    figure, (axes,) = new_figure(sample.name, sample.simulated, aspect=0.9, titled=False)
    for table, colour in zip(tables, COLOURS, strict=False):
        x = floats(table[along]) if along else np.full(len(table), table.meta["z"])
        y, error = floats(table[shown]), floats(table[f"{shown}_err"])
        label = flagged(f"z = {table.meta['z']:.3g}", verdict) + ", above the cut" * bool(
            table.meta.get("limits")
        )
        if np.isfinite(y).sum() > _MOST_POINTS:
            draw_curve(axes, x, y, error, colour, label=label, linestyle=dashes_of(verdict))
        else:
            axes.errorbar(x, y, error, marker="o", color=colour, label=label, linestyle=dashes_of(verdict))

    def name_of(text: str) -> str:
        return axis_label(band, sample.bands[band]) if (band := quantity.band_of(text)) else plain(text)

    own = quantity.settings
    if "function" in own:
        y_label = PER_VOLUME if quantity.record.is_absolute else RELATIVE
    elif "of" in own:
        y_label = f"{plain(own['label'])} ({shown})" if "label" in own else f"{shown} of {name_of(own['of'])}"
    else:
        y_label = plain(own.get("label", f"correlation of {' and '.join(own['correlate'])}"))
    axes.set(xlabel=name_of(along) if along else "redshift", ylabel=y_label)
    legend_above(figure)
    return figure
