"""The ratios of the bands: each model's, over the observed medians."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from copulf.arrays import Floats
from copulf.figures.points import draw_galaxies
from copulf.figures.style import (
    BLACK,
    BLUE,
    GREEN,
    PANEL_INCHES,
    PURPLE,
    VERMILION,
    axis_label,
    floats,
    new_figure,
    symbol,
)
from copulf.predictions.ratios import Ratio, compared_ratios, ratio_quantiles
from copulf.reporting.record import Record, SavedFit
from copulf.samples.sample import Sample

# For each fit in turn: its colour, and the marker and size of the ring round a median that it misses.
_LOOKS = ((VERMILION, "s", 8), (BLUE, "D", 9), (GREEN, "o", 13), (PURPLE, "h", 15))


def draw_ratios(record: Record) -> Figure:
    sample, ratios = record.sample, compared_ratios(record.sample)
    title = f"{sample.name}: median ratio at n0 = {record.result('fixed')['n0']:g}"
    rows = -(-len(ratios) // 2)
    height = 0.9 * PANEL_INCHES * rows + 0.2
    figure, panels = new_figure(
        title, sample.simulated, 2, rows, aspect=0.9, gridspec_kw={"top": 1 - 0.64 / height}
    )
    for axes, (key, ratio) in zip(panels, ratios.items(), strict=False):
        if not record.is_pair:
            _draw_galaxies(axes, record.whole, ratio)
        log_l = np.linspace(*sample.bands[ratio.given].detected_range, 60)
        for each, (colour, *_) in zip(record.distinct_fits, _LOOKS, strict=False):
            if each is record.fits.get("joint") and (banded := record.result("physical")["ratios"][key]):
                _draw_with_band(axes, banded, each.label, colour)
            else:
                axes.plot(
                    log_l,
                    ratio_quantiles(each.fit.model, ratio, log_l)[1],
                    "--",
                    color=colour,
                    label=each.label,
                )
        _draw_medians(axes, record.distinct_fits, key)
        top, bottom = (symbol(band, sample.bands[band]) for band in ratio[:2])
        axes.set_xlabel(axis_label(ratio.given, sample.bands[ratio.given]))
        axes.set_ylabel(rf"$\log\,({top}\,/\,{bottom})$")
    for unused in panels[len(ratios) :]:
        unused.remove()
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        entries.values(), entries, loc="upper center", bbox_to_anchor=(0.53, 1 - 0.2 / height), ncols=3
    )
    return figure


def _draw_galaxies(axes: Axes, sample: Sample, ratio: Ratio) -> None:
    known = sample.bands[ratio.given]
    as_ratio = sample.with_band(ratio.band, log_l=sample.bands[ratio.band].log_l - known.log_l)
    draw_galaxies(axes, as_ratio.take(known.detected), (ratio.given, ratio.band), faint=True)


def _draw_with_band(axes: Axes, ratio: dict[str, Any], label: str, colour: str) -> None:
    log_l, median = ratio["log_l"], {end: floats(values) for end, values in ratio["median"].items()}
    axes.plot(log_l, median["best"], color=colour, label=f"{label}, with 68% band")
    for key, legend in (("p16", "its scatter (16th to 84th percentile)"), ("p84", None)):
        axes.plot(log_l, floats(ratio[key]["best"]), ":", color=colour, linewidth=0.9, label=legend)
    # Where the fit says nothing its band is vast, and must not set the scale.
    axes.add_artist(
        Polygon(_outline(log_l, median["low"], median["high"]), color=colour, alpha=0.3, linewidth=0)
    )


def _outline(x: Floats, low: Floats, high: Floats) -> Floats:
    points = np.column_stack([np.append(x, x[::-1]), np.append(low, high[::-1])])
    return points[np.isfinite(points).all(axis=1)]


def _draw_medians(axes: Axes, fits: list[SavedFit], key: str) -> None:
    rows = fits[0].saved["median_ratios"][key]
    x, y, error = (floats([row[name] for row in rows]) for name in ("log_l", "observed", "observed_err"))
    if not np.isfinite(y).any():
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        text = "No medians: too few galaxies are selected, or detected"
        axes.text(0.03, 0.93, text, size=8, transform=axes.transAxes, bbox=box)
        return
    axes.errorbar(x, y, error, fmt="o", color=BLACK, label="observed median", zorder=4)
    for each, (colour, marker, size) in zip(fits, _LOOKS, strict=False):
        if flagged := [
            index for index, row in enumerate(each.saved["median_ratios"][key]) if row["disagrees"]
        ]:
            style: Any = {"markersize": size, "fillstyle": "none", "color": colour}
            axes.plot(x[flagged], y[flagged], marker, label=f"disagrees with the {each.label}", **style)
