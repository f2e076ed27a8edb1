"""The ratio of the two bands over the observed medians, and the star-formation rate function."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from copulf.arrays import Floats
from copulf.figures.style import (
    BLACK,
    BLUE,
    VERMILION,
    axis_label,
    explain_absence,
    new_figure,
    plain,
    symbol,
)
from copulf.models.copula_model import BivariateModel
from copulf.predictions.star_formation import ratio_quantiles
from copulf.reporting.record import marginals_label
from copulf.samples.sample import Sample


def floats(values: Any) -> Floats:
    """JSON's nulls become NaN, which is not drawn."""
    return np.array(values, float)


def draw_ratios(
    sample: Sample, blf: dict[str, Any], joint: dict[str, Any], physical: dict[str, Any]
) -> Figure:
    title = f"{sample.name}: median ratio at n0 = {blf['n0']:g}"
    figure, panels = new_figure(title, sample.simulated, columns=2, aspect=0.9, gridspec_kw={"top": 0.81})
    first, second = (symbol(name, band.quantity) for name, band in sample.bands.items())
    model = BivariateModel.from_dict(blf["model"])
    for axes, (name, band) in zip(panels, sample.bands.items(), strict=True):
        detections = band.log_l[band.detected]
        log_l = np.linspace(detections.min(), detections.max(), 60)
        median = ratio_quantiles(model, name, log_l)[1]
        axes.plot(log_l, median, "--", color=VERMILION, label=marginals_label(blf))
        if "skipped" not in physical:
            draw_joint_ratio(axes, physical["ratios"][name])
        in_joint = joint.get("median_ratios", {}).get(name, [])
        draw_medians(axes, blf["median_ratios"][name], in_joint, marginals_label(blf))
        axes.set(xlabel=axis_label(name, band.quantity), ylabel=rf"$\log\,({second}\,/\,{first})$")
    entries = {
        label: handle
        for axes in panels
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, loc="upper center", bbox_to_anchor=(0.53, 0.94), ncols=3)
    return figure


def draw_joint_ratio(axes: Axes, ratio: dict[str, Any]) -> None:
    log_l, median = ratio["log_l"], {end: floats(values) for end, values in ratio["median"].items()}
    axes.plot(log_l, median["best"], color=BLUE, label="joint fit, with 68% band")
    for key, label in (("p16", "its scatter (16th to 84th percentile)"), ("p84", None)):
        axes.plot(log_l, floats(ratio[key]["best"]), ":", color=BLUE, linewidth=0.9, label=label)
    # Where the fit says nothing its band is vast, and must not set the scale.
    band = Polygon(_outline(log_l, median["low"], median["high"]), color=BLUE, alpha=0.3, linewidth=0)
    axes.add_artist(band)


def _outline(x: Floats, low: Floats, high: Floats) -> Floats:
    points = np.column_stack([np.append(x, x[::-1]), np.append(low, high[::-1])])
    return points[np.isfinite(points).all(axis=1)]


def draw_medians(
    axes: Axes, fixed: list[dict[str, Any]], joint: list[dict[str, Any]], fixed_label: str = "given marginals"
) -> None:
    x, y, error = (floats([row[key] for row in fixed]) for key in ("log_l", "observed", "observed_err"))
    if not np.isfinite(y).any():
        axes.text(
            0.03,
            0.93,
            "No medians: too few galaxies are selected in this band",
            size=8,
            transform=axes.transAxes,
            bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
        )
        return
    axes.errorbar(x, y, error, fmt="o", color=BLACK, label="observed median", zorder=4)
    for rows, marker, size, colour, label in (
        (fixed, "s", 8, VERMILION, fixed_label),
        (joint, "D", 9, BLUE, "joint fit"),
    ):
        if flagged := [index for index, row in enumerate(rows) if row["disagrees"]]:
            style: Any = {"markersize": size, "fillstyle": "none", "color": colour}
            axes.plot(x[flagged], y[flagged], marker, label=f"disagrees with the {label}", **style)


def draw_sfr_function(sample: Sample, physical: dict[str, Any]) -> Figure:
    function = physical.get("sfr_function", physical)
    if "skipped" in function:
        return explain_absence(sample.name, sample.simulated, function["skipped"])
    figure, (axes,) = new_figure(sample.name, sample.simulated, aspect=0.9)
    with np.errstate(divide="ignore"):
        best, low, high = (np.log10(floats(function[end])) for end in ("best", "low", "high"))
    axes.fill_between(function["log_sfr"], low, high, color=BLUE, alpha=0.3, linewidth=0)
    terms = [f"{factor:.3g} ${symbol(band)}$" for band, factor in function["calibration"].items()]
    axes.plot(
        function["log_sfr"], best, color=BLUE, label="joint fit, with 68% band\nSFR = " + " + ".join(terms)
    )
    axes.set_title("Scaled to " + plain(physical["anchor"]), size=7)
    axes.set(xlabel=r"$\log\,({\rm SFR}\,/\,M_\odot\,{\rm yr}^{-1})$")
    axes.set(ylabel=r"$\log\,(\phi\,/\,{\rm Mpc}^{-3}\,{\rm dex}^{-1})$")
    axes.legend(loc="lower left")
    return figure
