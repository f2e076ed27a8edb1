"""The ratios of the bands: the smooth fit's, over the observed medians and beside each copula's."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.core.errors import MissingInput, required
from copulf.figures.curves import draw_median, legend_above
from copulf.figures.style import BLACK, BLUE, GREEN, PURPLE, VERMILION, axis_label, floats, new_figure
from copulf.predictions.ratios import Ratio, ratio_quantiles
from copulf.reporting.record import Record
from copulf.reporting.symbols import symbol


def draw_ratios(record: Record) -> Figure:
    sample, attempted = record.sample, record.result("physical")["ratios"].values()
    if not (known := [saved for saved in attempted if saved and any(saved["median"]["best"])]):
        for saved in attempted:
            required(saved)
        raise MissingInput("The limits and cuts hide the median of every band.")
    columns = min(len(known), 2)
    figure, panels = new_figure(
        sample.name, sample.simulated, columns, -(-len(known) // 2), aspect=0.9, titled=False
    )
    for axes, saved in zip(panels, known, strict=False):
        _draw_ratio(axes, record, saved)
    for unused in panels[len(known) :]:
        unused.remove()
    legend_above(figure)
    return figure


def _draw_ratio(axes: Axes, record: Record, saved: dict[str, Any]) -> None:
    bands, ratio = record.sample.bands, Ratio(*(saved[key] for key in Ratio._fields))
    log_l, curves = floats(saved["log_l"]), {}
    for key in ("p16", "median", "p84"):
        curves[key] = floats(saved[key]["best"])
        curves[f"{key}_err"] = floats(saved[key]["high"]) - curves[key]
    for each, colour in zip(record.distinct_fits, (VERMILION, BLUE, GREEN, PURPLE), strict=False):
        median = np.where(
            np.isnan(curves["median"]), np.nan, ratio_quantiles(each.fit.model, ratio, log_l)[1]
        )
        axes.plot(
            log_l,
            median,
            "-.",
            color=colour,
            linewidth=0.9,
            label=f"{each.label} (copula, $n_0$ = {each.fit.n0:g})",
        )
    draw_median(axes, log_l, curves)
    x, y, error = (
        floats([row[key] for row in saved["bins"]]) for key in ("log_l", "observed", "observed_err")
    )
    if np.isfinite(y).any():
        axes.errorbar(x, y, error, fmt="o", color=BLACK, mfc="white", label="observed median", zorder=5)
    top, bottom = (symbol(band, bands[band]) for band in ratio[:2])
    axes.set(xlabel=axis_label(ratio.given, bands[ratio.given]), ylabel=rf"$\log\,({top}\,/\,{bottom})$")
