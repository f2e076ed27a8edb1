"""One band against another: the galaxies, under a fit's median, spread, contours and straight line."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.path import Path

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput, required
from copulf.core.uncertainty import standard_error
from copulf.figures.galaxies import draw_against_redshift, draw_galaxies, grid_over
from copulf.figures.style import (
    BLACK,
    BLUE,
    GREEN,
    PER_VOLUME,
    PURPLE,
    RELATIVE,
    VERMILION,
    axis_label,
    dashes_of,
    draw_curve,
    floats,
    legend_above,
    new_figure,
    new_panels,
)
from copulf.fitting.model import Model
from copulf.fitting.result import Fit
from copulf.models.line.model import RelationModel
from copulf.predictions.grid import is_among
from copulf.predictions.ratios import Ratio, ratio_quantiles
from copulf.reporting.markup import latex, symbol
from copulf.reporting.numbers import Verdict, flagged, number
from copulf.reporting.record import Curve, Record
from copulf.samples.sample import Sample

_DEEPEST_DEX = 6
# This is a share of the panel's side.
_SHORTEST_CONTOUR = 0.2
_PERCENTILES = ("p16", "median", "p84")


def draw_median(axes: Axes, curve: Curve, whose: str = "smooth") -> None:
    """Draw a median and the 16th and 84th percentiles, each with its 68% band."""
    label, dashes = flagged(f"{whose} median", curve.verdict), dashes_of(curve.verdict)
    draw_curve(
        axes, curve.x, curve["median"], curve["median_err"], BLACK, linestyle=dashes, label=label, zorder=4
    )
    for key, label in (("p16", "16th and 84th percentiles"), ("p84", "")):
        look: Any = {"linestyle": "--", "linewidth": 0.8, "label": label, "zorder": 4}
        draw_curve(axes, curve.x, curve[key], curve[f"{key}_err"], BLACK, 0.12, **look)


def draw_contours(
    axes: Axes, model: Model, sample: Sample, names: tuple[str, str], is_absolute: bool
) -> None:
    """Draw a model's joint density of two bands, only among the galaxies that are detected in both."""
    x, y = (sample.bands[name] for name in names)
    grids, detected = (grid_over(x, 90), grid_over(y, 90)), x.detected & y.detected
    density = model.density({names[0]: grids[0][:, None], names[1]: grids[1]})
    is_near = is_among([x.log_l[detected], y.log_l[detected]], grids, density)
    log_density = np.ma.log10(np.ma.masked_invalid(np.where(is_near, density, np.nan).T))
    if log_density.count() < 4:
        return
    top, bottom = log_density.max(), log_density.min()
    step = 1 if top - bottom > 3 else 0.5
    # A contour near the lowest value would run along the edge of the data, in pieces.
    levels = step * np.arange(np.ceil(max(bottom + 0.2, top - _DEEPEST_DEX) / step), top / step)

    def is_long(line: Floats) -> bool:
        return bool(
            np.linalg.norm(np.diff(line, axis=0) / np.ptp(grids, axis=1), axis=1).sum() > _SHORTEST_CONTOUR
        )

    if levels.size:
        lines = axes.contour(
            *grids, log_density, levels, colors=GREEN, linewidths=0.8, linestyles="solid", zorder=3
        )
        lines.set_paths([Path.make_compound_path(*map(Path, filter(is_long, own))) for own in lines.allsegs])
        for text in (
            axes.clabel(lines, fmt=number, fontsize=7, colors=BLACK, inline=False) if is_absolute else ()
        ):
            text.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 0.6})
        label = r"log Mpc$^{-3}$ dex$^{-2}$" if is_absolute else f"density, {step:g} dex apart"
        axes.plot([], [], color=GREEN, linewidth=0.8, label=label)


def draw_smooth(axes: Axes, sample: Sample | None, fit: Fit[Model], curve: Curve) -> None:
    """Draw one relation of a smooth model. A fit that is conditional on a band has no contours."""
    if sample is not None:
        draw_galaxies(axes, fit.model.part_of(sample), (curve.given, curve.band))
        if not fit.given:
            draw_contours(
                axes, fit.model, sample.without_outliers(), (curve.given, curve.band), fit.model.is_absolute
            )
    draw_median(axes, curve)
    if curve.note:
        axes.text(0.03, 0.97, "only for galaxies above the cut", transform=axes.transAxes, va="top", size=8)


def draw_line(axes: Axes, fit: Fit[RelationModel], verdict: Verdict | None = None) -> None:
    """Draw a line as far as x was detected. It is that of all galaxies, so under a cut in y it is below those seen."""
    x = np.linspace(*fit.model.x_range, 200)
    y, error = fit.model.mean(x), standard_error(lambda each: each.mean(x), fit.model, fit.nudged_models)
    draw_curve(axes, x, y, error, PURPLE, label=flagged("fitted line", verdict), zorder=3)
    for sign, label in ((1, "its intrinsic scatter"), (-1, "")):
        axes.plot(x, y + sign * fit.scatter, ":", color=PURPLE, linewidth=0.9, label=label)


def draw_relations(record: Record, with_lines: bool = False) -> Figure:
    """Draw a panel for each relation that the data show, and for each line. With neither, draw the galaxies."""
    sample, lines = record.whole, [line for line in record.lines if line and with_lines]
    if len(sample.bands) == 1:
        return draw_against_redshift(sample.name, [sample])
    curves = {(curve.given, curve.band): curve for curve in record.relations}
    pairs = list(dict.fromkeys([*curves, *((line.fit.model.x, line.fit.model.y) for line in lines)]))
    title = sample.name + ("" if curves else ": the galaxies, with no smooth median")
    figure, panels = new_panels(title, sample.simulated, len(pairs) or 1, 2, titled=False)
    first, second, *_ = sample.bands
    for axes, pair in zip(panels, pairs or [(first, second)], strict=True):
        if pair in curves:
            draw_smooth(axes, sample, record.smooth.fit, curves[pair])
        else:
            draw_galaxies(axes, sample, pair)
        for line in (line for line in lines if (line.fit.model.x, line.fit.model.y) == pair):
            draw_line(axes, line.fit, line.verdict)
    legend_above(figure)
    return figure


def draw_ratios(record: Record) -> Figure:
    """Draw the smooth fit's ratios of the bands, over the observed medians and beside each copula's."""
    sample, attempted = record.sample, record.result("physical")["ratios"].values()
    if not (known := [saved for saved in attempted if saved and any(saved["median"]["best"])]):
        for saved in attempted:
            required(saved)
        raise MissingInput("The limits and cuts hide the median of every band.")
    figure, panels = new_panels(sample.name, sample.simulated, len(known), 2, aspect=0.9, titled=False)
    for axes, saved in zip(panels, known, strict=True):
        _draw_ratio(axes, record, saved)
    legend_above(figure)
    return figure


def _draw_ratio(axes: Axes, record: Record, saved: dict[str, Any]) -> None:
    bands, ratio = record.sample.bands, Ratio(*(saved[key] for key in Ratio._fields))
    columns = {key: floats(saved[key]["best"]) for key in _PERCENTILES}
    columns |= {f"{key}_err": floats(saved[key]["high"]) - columns[key] for key in _PERCENTILES}
    curve = Curve(ratio.band, ratio.given, floats(saved["log_l"]), columns, record.smooth.verdict)
    for each, colour in zip(record.distinct_fits, (VERMILION, BLUE, GREEN, PURPLE), strict=False):
        median = np.where(
            np.isnan(curve["median"]), np.nan, ratio_quantiles(each.fit.model, ratio, curve.x)[1]
        )
        label = flagged(f"{each.label}, copula at $n_0$ = {each.fit.n0:g}", each.verdict)
        axes.plot(curve.x, median, "-.", color=colour, linewidth=0.9, label=label)
    draw_median(axes, curve)
    x, y, error = (
        floats([row[key] for row in saved["bins"]]) for key in ("log_l", "observed", "observed_err")
    )
    if np.isfinite(y).any():
        axes.errorbar(x, y, error, fmt="o", color=BLACK, mfc="white", label="observed median", zorder=5)
    top, bottom = (symbol(band, bands[band]) for band in ratio[:2])
    axes.set(xlabel=axis_label(ratio.given, bands[ratio.given]), ylabel=rf"$\log\,({top}\,/\,{bottom})$")


def draw_sfr_function(record: Record) -> Figure:
    """Draw the function of the star-formation rate, which is a sum of the two bands."""
    sample, physical = record.sample, required(record.saved["physical"])
    x, y, error = (
        floats(required(physical["sfr_function"])[key]) for key in ("log_sfr", "log_phi", "log_phi_err")
    )
    figure, (axes,) = new_figure(sample.name, sample.simulated, aspect=0.9, titled=False)
    terms = [
        f"{latex(number(factor))} ${symbol(band, sample.bands[band])}$"
        for band, factor in record.calibration.items()
    ]
    label = f"{flagged('smooth fit', record.smooth.verdict)}\nSFR = {' + '.join(terms)}"
    draw_curve(axes, x, y, error, BLUE, label=label)
    axes.set(xlabel=r"$\log\,({\rm SFR}\,/\,M_\odot\,{\rm yr}^{-1})$")
    axes.set_ylabel(PER_VOLUME if physical["is_absolute"] else RELATIVE)
    axes.legend(loc="lower left")
    return figure
