"""Figures across the samples: their functions and relations together, the history of star formation, and ρ."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from copulf.core.cosmology import Cosmology
from copulf.core.errors import MissingInput
from copulf.figures.style import (
    BLACK,
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PER_VOLUME,
    VERMILION,
    axis_label,
    dashes_of,
    draw_curve,
    floats,
    legend_above,
    logarithmic_y,
    new_figure,
    new_panels,
    plain,
)
from copulf.reporting.history import calibration_factor, history_points, madau_dickinson
from copulf.reporting.numbers import Estimate, flagged
from copulf.reporting.record import Curve, HistoryPoint, Record

_MOST_OVERLAID = 4
_REJECTED = "model approximate or wrong"


def _is_simulated(records: Sequence[Record]) -> bool:
    return any(record.sample.simulated for record in records)


def draw_overlay(analysis: str, records: Sequence[Record]) -> Figure:
    """Overlay the samples' smooth functions and relations, in the panels that the most samples share.

    Samples share a panel only if they share a cosmology, since no one factor converts every kind of band.
    """
    shared: dict[tuple[str, str, Cosmology], list[tuple[Record, Curve]]] = {}
    for record in sorted(records, key=lambda record: record.z):
        # Functions on arbitrary scales cannot be compared.
        functions = [c for c in record.smooth_functions.values() if record.is_absolute and c.has("log_phi")]
        for curve in (*functions, *record.quoted_relations):
            shared.setdefault((curve.given, curve.band, record.sample.cosmology), []).append((record, curve))
    if not shared:
        raise MissingInput("No sample has a smooth function or relation to draw.")
    shown = sorted(shared, key=lambda pair: -len(shared[pair]))[:_MOST_OVERLAID]
    shown.sort(key=lambda pair: (pair[0] != pair[1], pair[0]))
    figure, panels = new_panels(analysis, _is_simulated(records), len(shown), 2, aspect=0.8, titled=False)
    drawn = dict.fromkeys(record.name for pair in shown for record, _ in shared[pair])
    colours = dict(zip(drawn, cycle(COLOURS)))
    for axes, (given, band, cosmology) in zip(panels, shown, strict=True):
        if len({record.sample.cosmology for record in records}) > 1:
            text = rf"$H_0$ = {cosmology.h0:g}, $\Omega_m$ = {cosmology.omega_m:g}"
            axes.text(
                0.96, 0.92 if given == band else 0.04, text, transform=axes.transAxes, size=8, ha="right"
            )
        key = "log_phi" if given == band else "median"
        for record, curve in shared[given, band, cosmology]:
            label = flagged(f"z = {record.z:.2g}, {plain(record.name)}", curve.verdict)
            look: Any = {"label": label, "linestyle": dashes_of(curve.verdict)}
            draw_curve(axes, curve.x, curve[key], curve[f"{key}_err"], colours[record.name], 0.2, **look)
            y_label = PER_VOLUME if given == band else f"median {axis_label(band, record.sample.bands[band])}"
            axes.set(xlabel=axis_label(given, record.sample.bands[given]), ylabel=y_label)
    legend_above(figure)
    return figure


def draw_history(analysis: str, records: Sequence[Record]) -> Figure:
    if not (points := history_points(records)):
        raise MissingInput("No sample gives a star-formation density; sfr.ecsv says what each one needs.")
    layout = {"hspace": 0.05, "height_ratios": [2, 1], "top": 0.78}
    figure, (top, bottom) = new_figure(
        analysis, _is_simulated(records), 1, 2, 0.62, sharex=True, gridspec_kw=layout
    )
    z = np.linspace(0, 1.1 * max(point.z_high for point in points), 200)
    factor = calibration_factor(points)
    curve = rf"Madau & Dickinson 2014 $\times$ {factor:.2f} (this calibration)"
    top.plot(z, madau_dickinson(z, factor), color=GREY, label=curve)
    for axes, key in ((top, "sfr_density"), (bottom, "hidden_fraction")):
        _draw_history_points(axes, points, key, 0.025 * z[-1])
    top.set_ylabel(r"$\rho_{\rm SFR}\,/\,M_\odot\,{\rm yr}^{-1}\,{\rm Mpc}^{-3}$")
    logarithmic_y(top)
    bottom.set(xlabel="redshift", ylabel="hidden share", xlim=(0, z[-1]))
    bottom.set_ylim(min(bottom.get_ylim()[0], 0.5), 1)
    top.legend(loc="lower left", bbox_to_anchor=(-0.02, 0.99))
    return figure


def _draw_history_points(axes: Axes, points: Sequence[HistoryPoint], key: str, nudge: float) -> None:
    z, low, high = floats([(point.z, point.z_low, point.z_high) for point in points]).T
    if np.isfinite(variants := floats([point.variants[key] for point in points]).T).any():
        axes.vlines(z, *variants, color=ORANGE, linewidth=6, alpha=0.45, label="range of the variants")
    totals, measured = [point.total[key] for point in points], [point.measured[key] for point in points]
    _draw_estimates(
        axes, z, totals, xerr=(z - low, high - z), marker="o", color=BLACK, label="total, extrapolated"
    )
    label = "measured above the limits (offset in $z$)"
    _draw_estimates(axes, z + nudge, measured, marker="s", fillstyle="none", color=BLUE, label=label)


def _draw_estimates(axes: Axes, z: ArrayLike, estimates: Sequence[Estimate], **look: Any) -> None:
    """Draw points with their errors, and a ring about each that comes from a rejected model."""
    values, errors = floats([(each.value, each.error) for each in estimates]).reshape(-1, 2).T
    if np.isfinite(values).any():
        axes.errorbar(z, values, errors, linestyle="", elinewidth=0.8, **look)
    if any(rejected := [bool(each and each.verdict and each.verdict.rejected) for each in estimates]):
        label = "" if _REJECTED in axes.get_legend_handles_labels()[1] else _REJECTED
        ring: Any = {"markersize": 9, "fillstyle": "none", "markeredgewidth": 0.7, "color": VERMILION}
        axes.plot(floats(z)[rejected], values[rejected], "o", label=label, **ring)


def draw_rho(analysis: str, records: Sequence[Record]) -> Figure:
    if not (fitted := [record for record in records if record.is_pair and record.fits]):
        raise MissingInput("No sample of exactly two bands was fitted.")
    figure, (axes,) = new_figure(analysis, _is_simulated(records), aspect=0.9)
    z = floats([record.z for record in fitted])
    nudge = 0.015 * max(np.ptp(z), 0.02)
    for key, offset, marker, colour in (("fixed", -nudge, "o", BLACK), ("joint", 0, "D", BLUE)):
        own = {
            at: each for at, record in enumerate(fitted) for each in record.distinct_fits if each.key == key
        }
        label = " or ".join(sorted({each.label for each in own.values()}))
        estimates = [each.rho for each in own.values()]
        _draw_estimates(axes, z[list(own)] + offset, estimates, marker=marker, color=colour, label=label)
    paper, label = [record.paper_rho for record in fitted], "Takeuchi et al. 2012"
    _draw_estimates(axes, z + nudge, paper, marker="s", color=GREY, fillstyle="none", label=label)
    truths, label = (
        [Estimate(record.truth.get("rho", np.nan), 0) for record in fitted],
        "truth of the simulation",
    )
    _draw_estimates(axes, z, truths, marker="_", markersize=20, color=GREEN, label=label, zorder=1)
    n0 = ", ".join(f"{value:g}" for value in sorted({record.distinct_fits[0].fit.n0 for record in fitted}))
    axes.set(xlabel="median redshift", ylabel=r"$\rho$", title=rf"$n_0 = {n0}$ Mpc$^{{-3}}$")
    # With one sample the axis would span only the nudges, which would then pass for different redshifts.
    axes.set_xlim(z.min() - 12 * nudge, z.max() + 12 * nudge)
    legend_above(figure)
    return figure


def draw_schematic() -> Figure:
    """Show how to read the ridge of a UV-IR bivariate luminosity function."""
    figure, (axes,) = new_figure("Schematic: no data", simulated=False)
    along = np.linspace(0.05, 0.8, 50)
    bend = 0.75 * np.maximum(along - 0.25, 0) ** 2
    ridges = (
        (0, BLACK, "-", "(1) a constant share is absorbed"),
        (1, VERMILION, "--", "(2) dustier when more active"),
        (-1, BLUE, "-.", "(3) clearer when more active"),
    )
    for sign, colour, dashes, label in ridges:
        x, y = along - sign * bend, along + sign * bend
        axes.plot(x, y, color=colour, linewidth=14, alpha=0.12, solid_capstyle="round")
        axes.plot(x, y, dashes, color=colour, label=label)
    axes.set(xlim=(0, 1.1), ylim=(0, 1.1), xticks=[], yticks=[])
    axes.set(xlabel=r"$\log L_{\rm FUV}$ (visible star formation)", ylabel=r"$\log L_{\rm TIR}$ (hidden)")
    axes.legend(loc="lower right")
    return figure
