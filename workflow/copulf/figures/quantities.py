"""A quantity that a config names, with its redshifts overlaid."""

import numpy as np
from matplotlib.figure import Figure

from copulf.core.errors import MissingInput
from copulf.figures.style import (
    BLACK,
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
    with_symbols,
)
from copulf.predictions.expressions import Expression
from copulf.reporting.methods import short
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
        band = quantity.band_of(text)
        return axis_label(band, sample.bands[band]) if band else with_symbols(quantity.words(text), sample)

    own = quantity.settings
    if published := own.get("published"):
        # The held values are interpolated between the table's rows, so that the curve is smooth.
        rows = np.arange(len(tables[0]))
        held = {
            name: np.interp(np.linspace(0, rows[-1], 100), rows, tables[0][name]) for name in quantity.held
        }
        curve = Expression(published["curve"], list(sample.bands))
        y = curve({quantity.band_of(name) or name: values for name, values in held.items()})
        x = held[along] if along else np.linspace(*quantity.record.z_range, len(y))
        axes.plot(x, y, "--", color=BLACK, label=plain(short(published["citation"])))
    if "function" in own:
        y_label = PER_VOLUME if quantity.record.is_absolute else RELATIVE
    elif "of" in own:
        y_label = f"{plain(own['label'])} ({shown})" if "label" in own else f"{shown} of {name_of(own['of'])}"
    else:
        y_label = plain(own.get("label", f"correlation of {' and '.join(own['correlate'])}"))
    axes.set(xlabel=name_of(along) if along else "redshift", ylabel=y_label)
    legend_above(figure)
    return figure
