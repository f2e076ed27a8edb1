"""One band against another: the galaxies, under a fit's median, spread, contours and straight line."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.path import Path

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput, required
from copulf.figures import style
from copulf.figures.galaxies import draw_galaxies, span
from copulf.fitting.model import Model
from copulf.fitting.result import Fit
from copulf.predictions.grid import is_among
from copulf.predictions.ratios import Ratio, ratio_quantiles
from copulf.reporting.markup import latex
from copulf.reporting.numbers import Verdict, column, flagged, floats, number
from copulf.reporting.record import Curve, Record
from copulf.samples.sample import Sample

_DEEPEST_DEX = 6
# This is a share of the panel's side.
_SHORTEST_CONTOUR = 0.2


def draw_median(axes: Axes, curve: Curve, whose: str = "smooth") -> None:
    """Draw a median and the 16th and 84th percentiles, each with its 68% band."""
    style.draw_curve(axes, curve, "median", style.BLACK, f"{whose} median", zorder=4)
    for key, label in (("p16", "16th and 84th percentiles"), ("p84", "")):
        style.draw_curve(axes, Curve(curve.cells), key, "0.3", label, linestyle="--", linewidth=0.8, zorder=4)


def draw_contours(axes: Axes, model: Model, sample: Sample, names: Sequence[str], is_absolute: bool) -> None:
    """Draw a model's joint density of two bands, only among the galaxies that are detected in both."""
    x, y = (sample.bands[name] for name in names)
    grids, detected = (np.linspace(*span(x), 90), np.linspace(*span(y), 90)), x.detected & y.detected
    density = model.density({names[0]: grids[0][:, None], names[1]: grids[1]})
    is_near = is_among([x.log_l[detected], y.log_l[detected]], grids, density)
    log_density = np.ma.log10(np.ma.masked_invalid(np.where(is_near, density, np.nan).T))
    top, bottom = (log_density.max(), log_density.min()) if log_density.count() > 3 else (0, 0)
    step = 1 if top - bottom > 3 else 0.5
    # A contour near the lowest value would run along the edge of the data, in pieces.
    levels = step * np.arange(np.ceil(max(bottom + 0.2, top - _DEEPEST_DEX) / step), top / step)
    if not levels.size:
        return

    def is_long(line: Floats) -> bool:
        return np.linalg.norm(np.diff(line, axis=0) / np.ptp(grids, axis=1), axis=1).sum() > _SHORTEST_CONTOUR

    lines = axes.contour(*grids, log_density, levels, colors=style.GREEN, linewidths=0.8, linestyles="-")
    lines.set_paths([Path.make_compound_path(*map(Path, filter(is_long, own))) for own in lines.allsegs])
    for text in axes.clabel(lines, fmt=number, fontsize=7, colors="k", inline=False) if is_absolute else ():
        text.set_bbox({"facecolor": "white", "edgecolor": "none", "pad": 0.6})
    label = r"log density, Mpc$^{-3}$ dex$^{-2}$" if is_absolute else f"density, {step:g} dex apart"
    axes.plot([], [], color=style.GREEN, linewidth=0.8, label=label)


def draw_smooth(axes: Axes, sample: Sample | None, fit: Fit[Model], curve: Curve) -> None:
    """Draw one relation of a smooth model. A fit that is conditional on a band has no contours."""
    pair = curve["given"], curve["band"]
    if sample is not None:
        draw_galaxies(axes, fit.model.part_of(sample), pair)
    if sample is not None and not fit.given:
        draw_contours(axes, fit.model, sample.without_outliers(), pair, fit.model.is_absolute)
    draw_median(axes, curve)
    if curve["note"]:
        axes.text(0.97, 0.03, "only for galaxies above the cut", transform=axes.transAxes, ha="right", size=8)


def draw_line(axes: Axes, fit: Fit[Any], verdict: Verdict | None = None) -> None:
    """Draw a line as far as x was detected. It is that of all galaxies, so under a cut in y it is below those seen."""
    x = np.linspace(fit.model.x_range[0], fit.model.x_range[1], 200)
    curve = Curve.of(fit, x, verdict, mean=lambda model: model.mean(x))
    style.draw_curve(axes, curve, "mean", style.PURPLE, "fitted line", zorder=3)
    for sign, label in ((1, "its intrinsic scatter"), (-1, "")):
        axes.plot(x, curve["mean"] + sign * fit.scatter, ":", color=style.PURPLE, linewidth=0.9, label=label)


def draw_relations(record: Record, with_lines: bool = False) -> Figure:
    """Draw a panel for each relation that the data show, and for each line. With neither, draw the galaxies."""
    sample, lines = record.whole, [line for line in record.lines if line and with_lines]
    curves = {(curve["given"], curve["band"]): curve for curve in record.relations}
    pairs = list(dict.fromkeys([*curves, *((line.fit.model.x, line.fit.model.y) for line in lines)]))
    title = sample.name + (f", at z = {record.z:.2g}" if curves else ", with no median")
    figure, panels = style.new_figure(title, sample.simulated, len(pairs) or 1, 2)
    for axes, pair in zip(panels, pairs or [tuple(sample.bands)[:2]], strict=True):
        if pair in curves:
            draw_smooth(axes, sample, record.smooth.fit, curves[pair])
        else:
            draw_galaxies(axes, sample, pair)
        for line in (line for line in lines if (line.fit.model.x, line.fit.model.y) == pair):
            draw_line(axes, line.fit, line.verdict)
    return style.with_legend(figure)


def draw_ratios(record: Record) -> Figure:
    """Draw the smooth fit's ratios of the bands, over the observed medians and beside each copula's."""
    required(record.smooth.result)
    sample, attempted = record.sample, record.result("physical", "ratios").values()
    if not (known := [saved for saved in attempted if saved and any(saved["median"]["best"])]):
        raise MissingInput("The limits and cuts hide the median of every band.")
    figure, panels = style.new_figure(sample.name, sample.simulated, len(known), 2, aspect=0.9)
    for axes, saved in zip(panels, known, strict=True):
        ratio, cells = Ratio(*(saved[key] for key in Ratio._fields)), {"log_l": floats(saved["log_l"])}
        for key in ("p16", "median", "p84"):
            cells[key] = floats(saved[key]["best"])
            cells[f"{key}_err"] = floats(saved[key]["high"]) - cells[key]
        for each, colour in zip(record.distinct_fits, style.COLOURS, strict=False):
            median = ratio_quantiles(each.fit.model, ratio, cells["log_l"])[1]
            label = flagged(f"{each.label}, copula at $n_0$ = {each.fit.n0:g}", each.verdict)
            median[np.isnan(cells["median"])] = np.nan
            axes.plot(cells["log_l"], median, ":", color=colour, label=label)
        draw_median(axes, Curve(cells, record.smooth.verdict))
        x, y, error = (column(saved["bins"], key) for key in ("log_l", "observed", "observed_err"))
        if np.isfinite(y).any():
            axes.errorbar(x, y, error, fmt="ko", mfc="white", label="observed median", zorder=5)
        top, bottom = (style.maths(band, sample) for band in ratio[:2])
        axes.set(xlabel=style.axis_label(ratio.given, sample), ylabel=rf"$\log\,({top}\,/\,{bottom})$")
    return style.with_legend(figure)


def draw_sfr_function(record: Record) -> Figure:
    """Draw the function of the star-formation rate, which is a sum of the two bands."""
    required(record.result("physical")["sfr_function"])
    sample, (curve,) = record.sample, record.curves("sfr_function")
    figure, (axes,) = style.new_figure(sample.name, sample.simulated, aspect=0.9, titled=True)
    style.draw_curve(axes, curve, "log_phi", style.BLUE, "smooth fit", "log_sfr")
    rates = record.calibration.items()
    terms = (f"{latex(number(rate))} ${style.maths(band, sample)}$" for band, rate in rates)
    axes.set(xlabel=r"$\log\,({\rm SFR}\,/\,M_\odot\,{\rm yr}^{-1})$", title=f"SFR = {' + '.join(terms)}")
    axes.set_ylabel(style.PER_VOLUME if record.is_absolute else style.RELATIVE)
    return style.with_legend(figure)
