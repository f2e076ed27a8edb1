"""A quantity that a config names, with its redshifts overlaid."""

import numpy as np
from matplotlib.figure import Figure

from copulf.core.errors import MissingInput
from copulf.figures import style
from copulf.predictions.expressions import Expression
from copulf.reporting.methods import short
from copulf.reporting.quantities import Quantity


def draw_quantity(quantity: Quantity) -> Figure:
    """Draw it against the first of the held values that varies, or else against redshift."""
    if not (curves := quantity.curves):
        raise MissingInput(" ".join(quantity.notes))
    sample, own, shown = quantity.record.sample, quantity.settings, quantity.shown
    along = next((name for name in quantity.held if np.ptp(curves[0].column(name))), "z")
    figure, (axes,) = style.new_figure(sample.name, sample.simulated, aspect=0.9)
    for curve, colour in zip(curves, style.COLOURS, strict=False):
        label = f"z = {curve['z']:.3g}" + ", above the cut" * bool(curve["is_cut"])
        style.draw_curve(axes, curve, shown, colour, label, along)
    if published := own.get("published"):
        # The held values are interpolated between the table's rows, so that the curve is smooth.
        rows = np.arange(len(curves[0][shown]))
        places = np.linspace(0, rows[-1], 100)
        held = {
            name.removeprefix("log_l_"): np.interp(places, rows, curves[0][name]) for name in quantity.held
        }
        y = Expression(published["curve"], list(sample.bands))(held)
        x = held.get(along.removeprefix("log_l_"), np.linspace(*quantity.record.z_range, len(y)))
        axes.plot(x, y, "k--", label=style.plain(short(published["citation"])))

    def name_of(text: str) -> str:
        if (band := text.removeprefix("log_l_")) in sample.bands:
            return style.axis_label(band, sample)
        return style.with_symbols(quantity.words(text), sample)

    if "function" in own:
        upright = style.PER_VOLUME if quantity.record.is_absolute else style.RELATIVE
    elif "label" in own:
        upright = style.plain(own["label"]) + f" ({shown})" * ("of" in own)
    else:
        upright = f"{shown} of {' and '.join(map(name_of, own.get('correlate') or [own['of']]))}"
    axes.set(xlabel="redshift" if along == "z" else name_of(along), ylabel=upright)
    return style.with_legend(figure)
