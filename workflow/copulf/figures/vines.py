"""A vine: its trees, its density in three dimensions, its summed masses, and its predictions."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure

from copulf.copulas.vine import Vine, family_label
from copulf.core.errors import required
from copulf.figures.galaxies import grid_over
from copulf.figures.style import (
    BLACK,
    BLUE,
    GREY,
    PER_VOLUME,
    VERMILION,
    axis_label,
    floats,
    legend_above,
    new_figure,
)
from copulf.predictions.ratios import predictions
from copulf.reporting.markup import symbol
from copulf.reporting.names import proper_name
from copulf.reporting.numbers import flagged
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_MOST_PREDICTED = 500
_DASHES = {"mstar": "--", "hi": "-.", "h2": ":"}
_SUM_TITLES = {"cold_gas": "Cold gas", "baryonic": "Baryons"}


def _symbols(sample: Sample, bands: Any) -> str:
    return ",".join(symbol(band, sample.bands[band]) for band in bands)


def draw_trees(record: Record) -> Figure:
    sample, fits = record.sample, record.distinct_fits
    size = len(sample.bands)
    title = f"{sample.name}: the trees, above a floor of {fits[0].fit.n0:g} per cubic Mpc"
    across = max(2, (size + 1) // 2)
    figure, panels = new_figure(title, sample.simulated, across, len(fits), aspect=0.24 * (size - 1))
    grid = panels[0].get_gridspec()
    for axes in panels:
        axes.remove()
    for row, each in enumerate(fits):
        axes = figure.add_subplot(grid[row, :])
        title = f"{each.label.capitalize()}: {each.fit.vine.structure.kind}-vine, AIC = {each.fit.aic:.1f}"
        axes.set_title(flagged(title, each.verdict), size=9)
        _draw_vine(axes, sample, each.fit.vine)
    return figure


def _draw_vine(axes: Axes, sample: Sample, vine: Vine) -> None:
    """Draw one row for each tree, whose nodes are the edges of the row above."""
    order = vine.structure.order
    nodes = {frozenset([band]): _symbols(sample, [band]) for band in order}
    text: Any = {"ha": "center", "va": "center", "size": 9 if len(order) < 5 else 7}
    for tree in range(len(order) - 1):
        members = list(nodes)
        if vine.structure.kind == "C" and len(members) == 3:
            members.insert(1, members.pop(0))
        places = {key: (place + 0.5) / len(members) for place, key in enumerate(members)}
        axes.text(-0.07, -tree, f"Tree {tree + 1}", color=GREY, **text)
        for key, label in nodes.items():
            box = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": BLUE}
            axes.text(places[key], -tree, f"${label}$", bbox=box, **text)
        nodes = {}
        for edge, copula in (
            (edge, copula) for edge, copula in vine.pairs.items() if len(edge.given) == tree
        ):
            start, end = sorted(places[edge.members - {band}] for band in edge.pair)
            label = proper_name(family_label(copula)) + f"\n$\\tau$ = {copula.tau:.2f}"
            # An edge that passes other nodes arches over them, and is named beside the node that it reaches.
            passed = round((end - start) * len(members)) - 1
            height, step = (0.3 + 0.2 * passed / len(members)) * bool(passed), 0.5 / len(members)
            axes.plot(
                [start, start, end - step, end], -tree + np.array([0, height, height, 0]), color=BLACK, lw=0.7
            )
            axes.text(end - step, -tree + 0.015, label, linespacing=1.7, **text)
            given = rf"\mid {_symbols(sample, edge.given)}" if edge.given else ""
            nodes[edge.members] = _symbols(sample, edge[:2]) + given
    axes.set(xlim=(-0.07, 1), ylim=(1.6 - len(order), 0.5))
    axes.set_axis_off()


def draw_slices(record: Record) -> Figure:
    """Slice the density of the reference band and the first two others; any further bands are integrated out."""
    sample, shown = record.sample, record.fits.get("joint", record.fits["fixed"])
    upright = sample.reference_band
    first, second = [band for band in sample.bands if band != upright][:2]
    x, y = (grid_over(sample.bands[band], 50) for band in (first, second))
    heights = np.linspace(*sample.bands[upright].detected_range, 6)[:-1] + 0.1
    density = shown.fit.model.density({upright: heights[:, None, None], second: y[:, None], first: x})
    title = flagged(f"{sample.name}: slices through the function, {shown.label}", shown.verdict)
    figure, (axes,) = new_figure(title, sample.simulated, aspect=1.25, subplot_kw={"projection": "3d"})
    figure.set_figwidth(5.2)
    axes.set_position([0.0, 0.09, 0.74, 0.87])
    log_density = np.log10(np.maximum(density, 1e-300))
    levels = np.ceil(2 * log_density.max()) / 2 - np.arange(4.5, -0.1, -0.5)
    colours = ScalarMappable(BoundaryNorm(levels, 256), colormaps["viridis"])
    for height, plane in zip(heights, log_density, strict=True):
        axes.contourf(x, y, plane, levels, offset=height, cmap=colours.cmap, norm=colours.norm, alpha=0.8)
        axes.plot(x[[0, -1, -1, 0, 0]], y[[0, 0, -1, -1, 0]], height, color=GREY, linewidth=0.4)
    labels = [axis_label(band, sample.bands[band]) for band in (first, second, upright)]
    axes.set(xlabel=labels[0], ylabel=labels[1], zlabel=labels[2], zlim=heights[[0, -1]])
    axes.set_box_aspect((1, 1, 1.5))
    axes.view_init(elev=17, azim=-62)
    axes.grid(False)
    axes.locator_params(nbins=4)
    bar = figure.add_axes((0.85, 0.2, 0.025, 0.6))
    figure.colorbar(colours, bar, alpha=0.8, label=r"$\log\,(\phi\,/\,{\rm Mpc}^{-3}\,{\rm dex}^{-3})$")
    return figure


def draw_mass_functions(record: Record) -> Figure:
    sample, fixed = record.sample, record.fits["fixed"].fit
    found = required(required(record.saved["joint"])["mass_functions"])
    title = flagged(f"{sample.name}: summed mass functions of the joint fit", record.fits["joint"].verdict)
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
    figure, (axes,) = new_figure(
        flagged(f"{sample.name}: joint fit", record.fits["joint"].verdict), sample.simulated
    )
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
