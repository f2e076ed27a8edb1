"""What follows from the fits: the functions of star formation and of summed masses, and predictions."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from copulf.core.errors import required
from copulf.figures.curves import legend_above
from copulf.figures.style import (
    BLACK,
    BLUE,
    GREY,
    PER_VOLUME,
    RELATIVE,
    VERMILION,
    axis_label,
    floats,
    new_figure,
)
from copulf.predictions.ratios import predictions
from copulf.reporting.record import Record
from copulf.reporting.symbols import symbol

_MOST_PREDICTED = 500
_DASHES = {"mstar": "--", "hi": "-.", "h2": ":"}
_SUM_TITLES = {"cold_gas": "Cold gas", "baryonic": "Baryons"}


def _in_powers(value: float) -> tuple[str, int]:
    mantissa, exponent = f"{value:.2e}".split("e")
    return mantissa, int(exponent)


def draw_sfr_function(record: Record) -> Figure:
    sample, physical = record.sample, required(record.saved["physical"])
    function = required(physical["sfr_function"])
    figure, (axes,) = new_figure(sample.name, sample.simulated, aspect=0.9, titled=False)
    with np.errstate(divide="ignore"):
        best, low, high = (np.log10(floats(function[end])) for end in ("best", "low", "high"))
    axes.fill_between(function["log_sfr"], low, high, color=BLUE, alpha=0.3, linewidth=0)
    terms = [
        r"${} \times 10^{{{:d}}}\,{}$".format(*_in_powers(factor), symbol(band, sample.bands[band]))
        for band, factor in function["calibration"].items()
    ]
    axes.plot(
        function["log_sfr"], best, color=BLUE, label="smooth fit, with 68% band\nSFR = " + " + ".join(terms)
    )
    axes.set(xlabel=r"$\log\,({\rm SFR}\,/\,M_\odot\,{\rm yr}^{-1})$")
    axes.set_ylabel(PER_VOLUME if physical["is_absolute"] else RELATIVE)
    axes.legend(loc="lower left")
    return figure


def draw_mass_functions(record: Record) -> Figure:
    sample, fixed = record.sample, record.fits["fixed"].fit
    found = required(required(record.saved["joint"])["mass_functions"])
    title = f"{sample.name}: summed mass functions (joint fit)"
    figure, panels = new_figure(title, sample.simulated, len(found["functions"]))
    ((reference, lowest),) = found["surveyed_above"].items()
    marginals, log_m = fixed.model.marginals, floats(found["log_m"])
    for axes, (name, function) in zip(panels, found["functions"].items(), strict=True):
        with np.errstate(divide="ignore"):
            curves = {key: np.log10(floats(function[key])) for key in ("best", "low", "high")}
        if reference in function["factors"]:
            for key in ("best", "low", "high"):
                curves[key][log_m < lowest] = np.nan
        axes.fill_between(log_m, np.maximum(curves["low"], -30), curves["high"], color=BLUE, alpha=0.3, lw=0)
        surveyed = rf"$\log {symbol(reference, sample.bands[reference])} > {lowest:.1f}$, with 68% band"
        axes.plot(log_m, curves["best"], color=BLUE, label=surveyed)
        terms = []
        for band, factor in function["factors"].items():
            terms.append((f"{factor:g}\\," if factor != 1 else "") + symbol(band, sample.bands[band]))
            alone = marginals[band].form.ln_phi(log_m - np.log10(factor)) / np.log(10)
            label = f"${terms[-1]}$ alone ({'fitted' if band in fixed.model.free.fitted_bands else 'given'})"
            axes.plot(log_m, alone, _DASHES[band], color=GREY, linewidth=0.7, label=label)
        axes.set_title(f"{_SUM_TITLES[name]}: $M = {' + '.join(terms)}$", size=9)
        axes.set(xlabel=r"$\log\,(M\,/\,M_\odot)$", ylabel=PER_VOLUME)
        axes.set_ylim(-6, np.log10(fixed.n0) + 0.3)
        axes.legend(loc="lower left", fontsize=7)
    return figure


def draw_prediction(record: Record, name: str) -> Figure:
    required(record.saved["joint"])
    sample = record.sample
    measured = sample.take(~np.isnan(sample.bands[name].log_l))
    shown = measured.thinned(_MOST_PREDICTED)
    low, median, high = predictions(shown, record.fits["joint"].fit.model, name)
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
    others = ", ".join(f"${symbol(other, each)}$" for other, each in sample.bands.items() if other != name)
    axes.set_title(f"Predicted from {others}", size=9)
    label = axis_label(name, band)
    axes.set(xlim=ends, xlabel=f"predicted median {label}", ylabel=f"observed {label}")
    legend_above(figure)
    return figure
