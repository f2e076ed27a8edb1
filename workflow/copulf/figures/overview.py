"""Figures across the samples: their functions and relations together, the history of star formation, and ρ."""

from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.core.cosmology import Cosmology
from copulf.core.errors import MissingInput
from copulf.figures import style
from copulf.reporting.history import History, madau_dickinson
from copulf.reporting.numbers import Estimate, column, floats
from copulf.reporting.record import Curve, Record

_MOST_OVERLAID = 4
_REJECTED = "model approximate or wrong"


def _is_simulated(records: Sequence[Record]) -> bool:
    return any(record.sample.simulated for record in records)


def converted(curve: Curve, record: Record, cosmology: Cosmology) -> Curve | None:
    """Move a function or a relation to another cosmology, at the sample's median redshift.

    Each band scales as its power of the distance, and a density inversely as the volume. There is no answer if a
    band's power is unknown.
    """
    own, shell = record.sample.cosmology, record.z * np.array([0.999, 1.001])
    bands = [record.sample.bands[curve[key]] for key in ("given", "band")]
    powers = [2 if b.distance_power is None and b.quantity != "other" else b.distance_power for b in bands]
    if own == cosmology or None in powers:
        return curve if own == cosmology else None
    distance = np.log10(cosmology.luminosity_distance(record.z) / own.luminosity_distance(record.z))
    shifts = dict(zip(("log_l", "median"), floats(powers) * distance, strict=True))
    shifts["log_phi"] = np.log10(np.ptp(own.volume(shell)) / np.ptp(cosmology.volume(shell)))
    return Curve(curve.cells | {key: curve.column(key) + dex for key, dex in shifts.items()}, curve.verdict)


def draw_overlay(analysis: str, records: Sequence[Record]) -> Figure:
    """Overlay the samples' smooth functions and relations in the commonest cosmology, in the fullest few panels."""
    shared: dict[tuple[str, str], list[tuple[Record, Curve]]] = {}
    cosmologies = Counter(record.sample.cosmology for record in records)
    for record in sorted(records, key=lambda record: record.z):
        # Functions on arbitrary scales cannot be compared.
        functions = [own for own in record.curves("functions") if record.is_absolute and own.rows("log_phi")]
        for own in (*functions, *record.quoted_relations):
            if curve := converted(own, record, cosmology := cosmologies.most_common()[0][0]):
                shared.setdefault((curve["given"], curve["band"]), []).append((record, curve))
    if not shared:
        raise MissingInput("No sample has a smooth function or relation to draw.")
    shown = sorted(shared, key=lambda pair: -len(shared[pair]))[:_MOST_OVERLAID]
    common = f", all for H₀ = {cosmology.h0:g} and Ωₘ = {cosmology.omega_m:g}"
    title = analysis + common * (len(cosmologies) > 1)
    figure, panels = style.new_figure(title, _is_simulated(records), len(shown), 2, aspect=0.8)
    drawn = {record.name: record.z for pair in shown for record, _ in shared[pair]}
    colours = dict(zip(sorted(drawn, key=drawn.__getitem__), cycle(style.COLOURS)))
    shown.sort(key=lambda pair: (pair[0] != pair[1], pair))
    for axes, (given, band) in zip(panels, shown, strict=True):
        key = "log_phi" if given == band else "median"
        for record, curve in shared[given, band]:
            label = f"z = {record.z:.2g}, {style.plain(record.name)}"
            style.draw_curve(axes, curve, key, colours[record.name], label)
        upright = style.PER_VOLUME if given == band else f"median {style.axis_label(band, record.sample)}"
        axes.set(xlabel=style.axis_label(given, record.sample), ylabel=upright)
    return style.with_legend(figure)


def _draw_estimates(axes: Axes, z: Any, estimates: Sequence[Estimate], label: str, **look: Any) -> None:
    """Draw points with their errors, and a ring about each that comes from a rejected model."""
    if any(estimates):
        values, errors = floats([(each.value, each.error) for each in estimates]).T
        axes.errorbar(z, values, errors, linestyle="", elinewidth=0.8, label=label, **look)
    if any(rows := [bool(each and each.verdict and each.verdict.rejected) for each in estimates]):
        ring: Any = {"markersize": 8, "fillstyle": "none", "markeredgewidth": 0.6, "color": style.VERMILION}
        axes.plot(z[rows], values[rows], "o", label=_REJECTED, **ring)


def draw_history(analysis: str, records: Sequence[Record]) -> Figure:
    history = History(records)
    if not (points := history.points):
        raise MissingInput("No sample gives a star-formation density. Their pages say what each one needs.")
    figure, (top, bottom) = style.new_figure(analysis, _is_simulated(records), 2, 1, aspect=0.6)
    figure.subplots_adjust(hspace=0.1)
    z, low, high = (column(points, key) for key in ("z", "z_low", "z_high"))
    grid = np.linspace(0, 1.1 * high.max(), 200)
    label = f"Madau & Dickinson 2014 × {history.factor:.2f} (this calibration)"
    top.plot(grid, history.factor * madau_dickinson(grid), color=style.GREY, label=label)
    for axes, key in ((top, "sfr_density"), (bottom, "hidden_fraction")):
        if np.isfinite(ends := [column(points, f"{key}_variants_{end}") for end in ("min", "max")]).any():
            axes.vlines(
                z,
                ends[0],
                ends[1],
                color=style.ORANGE,
                linewidth=6,
                alpha=0.45,
                label="other calibrations or cuts",
            )
        totals, measured = ([own.estimate(kind + key) for own in points] for kind in ("", "measured_"))
        _draw_estimates(axes, z, totals, "total", xerr=(z - low, high - z), marker="o", color=style.BLACK)
        label = "measured above the limits (offset in $z$)"
        _draw_estimates(axes, z + 0.035 * grid[-1], measured, label, marker="s", mfc="none", color=style.BLUE)
    style.logarithmic_y(top)
    top.set_ylabel(r"$\rho_{\rm SFR}\,/\,M_\odot\,{\rm yr}^{-1}\,{\rm Mpc}^{-3}$")
    top.set(xlim=(0, grid[-1]), xticklabels=[])
    bottom.set(xlim=(0, grid[-1]), xlabel="redshift", ylabel="hidden share")
    bottom.set_ylim(min(bottom.get_ylim()[0], 0.5), 1)
    return style.with_legend(figure)


def draw_rho(analysis: str, records: Sequence[Record]) -> Figure:
    if not (fitted := [record for record in records if record.is_pair and record.fits]):
        raise MissingInput("No sample of exactly two bands was fitted.")
    figure, (axes,) = style.new_figure(analysis, _is_simulated(records), aspect=0.9, titled=True)
    z = floats([record.z for record in fitted])
    nudge = 0.02 * max(np.ptp(z), 0.02)
    for key, offset, marker, colour in (("fixed", -nudge, "o", style.BLACK), ("joint", 0, "D", style.BLUE)):
        own = {at: fit for at, record in enumerate(fitted) for fit in record.distinct_fits if fit.key == key}
        label = " or ".join(sorted({fit.label for fit in own.values()}))
        values = [fit.row.estimate("rho") for fit in own.values()]
        _draw_estimates(axes, z[list(own)] + offset, values, label, marker=marker, color=colour)
    paper = [record.paper_rho for record in fitted]
    _draw_estimates(axes, z + nudge, paper, "Takeuchi et al. 2012", marker="s", color=style.GREY, mfc="none")
    truths = [Estimate(record.truth.get("rho", np.nan), 0) for record in fitted]
    _draw_estimates(axes, z, truths, "simulated truth", marker="_", ms=14, color=style.GREEN, zorder=1)
    n0 = ", ".join(f"{value:g}" for value in sorted({record.distinct_fits[0].fit.n0 for record in fitted}))
    axes.set(xlabel="median redshift", ylabel=r"$\rho$", title=rf"$n_0 = {n0}$ Mpc$^{{-3}}$")
    # With one sample the axis would span only the nudges, which would then pass for different redshifts.
    axes.set_xlim(z.min() - 12 * nudge, z.max() + 12 * nudge)
    return style.with_legend(figure)


def draw_schematic() -> Figure:
    """Show how to read the ridge of a UV-IR bivariate luminosity function."""
    figure, (axes,) = style.new_figure("Schematic: no data", simulated=False)
    along = np.linspace(0.05, 0.8, 50)
    bend = 0.75 * np.maximum(along - 0.25, 0) ** 2
    for sign, colour, dashes, label in (
        (0, style.BLACK, "-", "(1) a constant share is absorbed"),
        (1, style.VERMILION, "--", "(2) dustier when more active"),
        (-1, style.BLUE, "-.", "(3) clearer when more active"),
    ):
        x, y = along - sign * bend, along + sign * bend
        axes.plot(x, y, color=colour, linewidth=14, alpha=0.12, solid_capstyle="round")
        axes.plot(x, y, dashes, color=colour, label=label)
    axes.set(xlim=(0, 1.1), ylim=(0, 1.1), xticks=[], yticks=[])
    axes.set(xlabel=r"$\log L_{\rm FUV}$ (visible star formation)", ylabel=r"$\log L_{\rm TIR}$ (hidden)")
    axes.legend(loc="lower right")
    return figure
