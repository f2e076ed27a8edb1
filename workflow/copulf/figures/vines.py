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
from copulf.figures import style
from copulf.figures.galaxies import LIMITS, span
from copulf.predictions.ratios import predictions
from copulf.reporting.names import proper_name
from copulf.reporting.numbers import flagged, floats
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_MOST_PREDICTED = 500
_DASHES = {"mstar": "--", "hi": "-.", "h2": ":"}
_SUM_TITLES = {"cold_gas": "Cold gas", "baryonic": "Baryons"}


def _symbols(sample: Sample, bands: Any) -> str:
    return ",".join(style.maths(band, sample) for band in bands)


def draw_trees(record: Record) -> Figure:
    sample, fits, size = record.sample, record.distinct_fits, len(record.sample.bands)
    title = f"{sample.name}: the trees, above a floor of {fits[0].fit.n0:g} per cubic Mpc"
    figure, panels = style.new_figure(title, sample.simulated, len(fits), 1, 0.24 * (size - 1), titled=True)
    figure.set_figwidth(figure.get_figwidth() * max(2, (size + 1) // 2))
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.02, hspace=0.3)
    for axes, each in zip(panels, fits, strict=True):
        title = f"{each.label.capitalize()}: {each.fit.vine.structure.kind}-vine, AIC = {each.fit.aic:.1f}"
        axes.set_title(flagged(title, each.verdict))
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
        axes.text(-0.07, -tree, f"Tree {tree + 1}", color=style.GREY, **text)
        for key, label in nodes.items():
            box = {"boxstyle": "round,pad=0.35", "facecolor": "white", "edgecolor": style.BLUE}
            axes.text(places[key], -tree, f"${label}$", bbox=box, **text)
        nodes = {}
        for edge in (edge for edge in vine.pairs if len(edge.given) == tree):
            start, end = sorted(places[edge.members - {band}] for band in edge.pair)
            label = proper_name(family_label(vine.pairs[edge])) + f"\n$\\tau$ = {vine.pairs[edge].tau:.2f}"
            # An edge that passes other nodes arches over them, and is named beside the node that it reaches.
            passed = round((end - start) * len(members)) - 1
            height, step = (0.3 + 0.2 * passed / len(members)) * bool(passed), 0.5 / len(members)
            axes.plot([start, start, end - step, end], -tree + np.array([0, height, height, 0]), "k", lw=0.7)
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
    x, y = (np.linspace(*span(sample.bands[band]), 50) for band in (first, second))
    heights = np.linspace(*sample.bands[upright].detected_range, 6)[:-1] + 0.1
    density = shown.fit.model.density({upright: heights[:, None, None], second: y[:, None], first: x})
    title = flagged(f"{sample.name}: slices through the function, {shown.label}", shown.verdict)
    style.use_style()
    style.add_heading(figure := Figure(figsize=(5.2, 4.6)), title, sample.simulated)
    axes: Any = figure.add_axes((0.0, 0.09, 0.74, 0.87), projection="3d")
    log_density = np.log10(np.maximum(density, 1e-300))
    levels = np.ceil(2 * log_density.max()) / 2 - np.arange(4.5, -0.1, -0.5)
    colours = ScalarMappable(BoundaryNorm(levels, 256), colormaps["viridis"])
    for height, plane in zip(heights, log_density, strict=True):
        axes.contourf(x, y, plane, levels, offset=height, cmap=colours.cmap, norm=colours.norm, alpha=0.8)
        axes.plot(x[[0, -1, -1, 0, 0]], y[[0, 0, -1, -1, 0]], height, color=style.GREY, linewidth=0.4)
    labels = [style.axis_label(band, sample) for band in (first, second, upright)]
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
    figure, panels = style.new_figure(title, sample.simulated, len(found["functions"]), titled=True)
    ((reference, lowest),) = found["surveyed_above"].items()
    marginals, log_m = fixed.model.marginals, floats(found["log_m"])
    for axes, (name, function) in zip(panels, found["functions"].items(), strict=True):
        best, low, high = np.log10(floats([function[key] for key in ("best", "low", "high")]).clip(1e-30))
        is_known = (log_m >= lowest) | (reference not in function["factors"])
        axes.fill_between(log_m, low, high, is_known, color=style.BLUE, alpha=0.3, lw=0)
        surveyed = rf"$\log {style.maths(reference, sample)} > {lowest:.1f}$, with 68% band"
        axes.plot(log_m[is_known], best[is_known], color=style.BLUE, label=surveyed)
        terms = []
        for band, factor in function["factors"].items():
            terms.append((f"{factor:g}\\," if factor != 1 else "") + style.maths(band, sample))
            alone = marginals[band].form.ln_phi(log_m - np.log10(factor)) / np.log(10)
            label = f"${terms[-1]}$ alone ({'fitted' if band in fixed.model.free.fitted_bands else 'given'})"
            axes.plot(log_m, alone, _DASHES[band], color=style.GREY, linewidth=0.7, label=label)
        axes.set_title(f"{_SUM_TITLES[name]}: $M = {' + '.join(terms)}$")
        axes.set(xlabel=r"$\log\,(M\,/\,M_\odot)$", ylabel=style.PER_VOLUME)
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
    title = flagged(f"{sample.name}: joint fit", record.fits["joint"].verdict)
    figure, (axes,) = style.new_figure(title, sample.simulated, titled=True)
    axes.plot(median[band.detected], band.log_l[band.detected], ".", c=style.BLUE, ms=2.5, label="detections")
    if band.is_limit.any():
        axes.plot(median[band.is_limit], band.log_l[band.is_limit], "v", label="upper limits", **LIMITS)
    ends = axes.get_xlim()
    axes.plot(ends, ends, color=style.BLACK, linewidth=0.7, label="equality")
    if (known := np.flatnonzero(np.isfinite(low))).size >= 8:
        groups = np.array_split(known[np.argsort(median[known])], 8)
        x, below, above = ([np.median(each[rows]) for rows in groups] for each in (median, low, high))
        axes.fill_between(x, below, above, color=style.GREY, alpha=0.25, lw=0, label="typical 68% interval")
    if len(shown) < len(measured):
        axes.plot([], [], " ", label=f"{len(shown):,} of {len(measured):,} shown")
    others = ", ".join(f"${style.maths(other, sample)}$" for other in sample.bands if other != name)
    axes.set_title(f"Predicted from {others}")
    label = style.axis_label(name, sample)
    axes.set(xlim=ends, xlabel=f"predicted median {label}", ylabel=f"observed {label}")
    return style.with_legend(figure)
