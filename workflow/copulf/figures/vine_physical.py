"""Gas fractions over the observed medians, the summed mass functions, and one band predicted from the rest."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from copulf.errors import MissingInput
from copulf.figures.physical import draw_joint_ratio, draw_medians, floats
from copulf.figures.points import draw_galaxies
from copulf.figures.style import BLACK, BLUE, GREY, VERMILION, axis_label, explain_absence, new_figure, symbol
from copulf.predictions.physical_results import detected_range
from copulf.predictions.summed_masses import predictions, ratio_quantiles
from copulf.samples.sample import Sample
from copulf.vines.observations import Observations
from copulf.vines.result import VineFit

_MOST_PREDICTED = 500
_DASHES = {"mstar": "--", "hi": "-.", "h2": ":"}
_SUM_TITLES = {"cold_gas": "Cold gas", "baryonic": "Baryons"}


def draw_ratios(sample: Sample, vine: dict[str, Any], joint: dict[str, Any]) -> Figure:
    fit = VineFit.from_dict(vine)
    reference = Observations(sample, fit.given).reference
    known = sample.bands[reference]
    log_l = np.linspace(*detected_range(known), 25)
    names = list(vine["median_ratios"])
    title = f"{sample.name}: median ratios at n0 = {fit.n0:g}"
    figure, panels = new_figure(title, sample.simulated, 2, -(-len(names) // 2))
    for axes, name, quantiles in zip(
        panels, names, ratio_quantiles(fit.model, reference, log_l), strict=False
    ):
        band = sample.bands[name]
        as_ratio = sample.with_band(name, log_l=band.log_l - known.log_l, cut=band.cut - known.log_l)
        draw_galaxies(axes, as_ratio.take(known.detected), (reference, name), alpha=0.35)
        for points in axes.lines:
            points.set(color=GREY, label=None)
        axes.plot(log_l, quantiles[1], "--", color=VERMILION, label="given marginals")
        if "skipped" not in joint:
            draw_joint_ratio(axes, joint["ratios"][name])
        draw_medians(axes, vine["median_ratios"][name], joint.get("median_ratios", {}).get(name, []))
        low, high = axes.get_ylim()
        ratio = rf"{symbol(name, band.quantity)}\,/\,{symbol(reference, known.quantity)}"
        axes.set(ylabel=rf"$\log\,({ratio})$", ylim=(low - 0.25 * (high - low), high))
        axes.legend(loc="lower left", fontsize=7)
    for unused in panels[len(names) :]:
        unused.remove()
    return figure


def draw_mass_functions(sample: Sample, vine: dict[str, Any], joint: dict[str, Any]) -> Figure:
    found = joint.get("mass_functions", joint)
    if "skipped" in found:
        return explain_absence(sample.name, sample.simulated, found["skipped"])
    title = f"{sample.name}: summed mass functions (joint fit)"
    figure, panels = new_figure(title, sample.simulated, len(found["functions"]))
    ((reference, lowest),) = found["surveyed_above"].items()
    marginals, log_m = VineFit.from_dict(vine).free.marginals, floats(found["log_m"])
    for axes, (name, function) in zip(panels, found["functions"].items(), strict=True):
        with np.errstate(divide="ignore"):
            curves = {key: np.log10(floats(function[key])) for key in ("best", "low", "high", "extrapolated")}
        if reference in function["factors"]:
            for key in ("best", "low", "high"):
                curves[key][log_m < lowest] = np.nan
        axes.fill_between(log_m, np.maximum(curves["low"], -30), curves["high"], color=BLUE, alpha=0.3, lw=0)
        surveyed = rf"$\log {symbol(reference, 'mass')} > {lowest:.1f}$, with 68% band"
        axes.plot(log_m, curves["best"], color=BLUE, label=surveyed)
        axes.plot(log_m, curves["extrapolated"], color=VERMILION, lw=0.7, label="extrapolated to all")
        terms = []
        for band, factor in function["factors"].items():
            terms.append((f"{factor:g}\\," if factor != 1 else "") + symbol(band, "mass"))
            alone = marginals[band].form.ln_phi(log_m - np.log10(factor)) / np.log(10)
            axes.plot(
                log_m,
                alone,
                _DASHES[band],
                color=GREY,
                linewidth=0.7,
                label=f"${terms[-1]}$ alone (given)",
            )
        axes.set_title(f"{_SUM_TITLES[name]}: $M = {' + '.join(terms)}$", size=9)
        axes.set(
            xlabel=r"$\log\,(M\,/\,M_\odot)$", ylabel=r"$\log\,(\phi\,/\,{\rm Mpc}^{-3}\,{\rm dex}^{-1})$"
        )
        axes.set_ylim(-6, np.log10(joint["n0"]) + 0.3)
        axes.legend(loc="lower left", fontsize=7)
    return figure


def draw_prediction(sample: Sample, joint: dict[str, Any], name: str) -> Figure:
    if "skipped" in joint:
        return explain_absence(sample.name, sample.simulated, joint["skipped"])
    measured = sample.take(~np.isnan(sample.bands[name].log_l))
    shown = Observations(measured).thinned(_MOST_PREDICTED).sample
    try:
        low, median, high = predictions(shown, VineFit.from_dict(joint).model, name)
    except MissingInput as error:
        return explain_absence(sample.name, sample.simulated, str(error))
    band = shown.bands[name]
    figure, (axes,) = new_figure(f"{sample.name}: joint fit", sample.simulated)
    axes.plot(median[band.detected], band.log_l[band.detected], ".", color=BLUE, ms=2.5, label="detections")
    limits: Any = {"markersize": 2.5, "fillstyle": "none", "markeredgewidth": 0.4, "color": VERMILION}
    if band.is_limit.any():
        axes.plot(median[band.is_limit], band.log_l[band.is_limit], "v", label="upper limits", **limits)
    ends = axes.get_xlim()
    axes.plot(ends, ends, color=BLACK, linewidth=0.7, label="equality")
    if (known := np.flatnonzero(np.isfinite(low))).size >= 8:
        groups = np.array_split(known[np.argsort(median[known])], 8)
        x, below, above = ([np.median(each[rows]) for rows in groups] for each in (median, low, high))
        axes.fill_between(x, below, above, color=GREY, alpha=0.25, lw=0, label="typical 68% interval")
    if len(shown) < len(measured):
        axes.plot([], [], " ", label=f"{len(shown):,} of {len(measured):,} shown")
    others = ", ".join(
        f"${symbol(other, each.quantity)}$" for other, each in sample.bands.items() if other != name
    )
    axes.set_title(f"Predicted from {others}", size=9)
    label = axis_label(name, band.quantity)
    axes.set(xlim=ends, xlabel=f"predicted median {label}", ylabel=f"observed {label}")
    axes.legend(loc="lower right", fontsize=7, frameon=True, edgecolor="none", framealpha=0.85)
    return figure
