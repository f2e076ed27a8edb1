"""A vine's trees, and its density in three dimensions."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure

from copulf.copulas.vine import Vine, family_label
from copulf.figures.points import grid_over
from copulf.figures.style import BLACK, BLUE, GREY, axis_label, new_figure
from copulf.reporting.conventions import family_name
from copulf.reporting.record import Record
from copulf.reporting.symbols import symbol
from copulf.samples.sample import Sample


def _symbols(sample: Sample, bands: Any) -> str:
    return ",".join(symbol(band, sample.bands[band]) for band in bands)


def draw_trees(record: Record) -> Figure:
    sample, fits = record.sample, {each.label: each.fit for each in record.distinct_fits}
    size = len(sample.bands)
    title = f"{sample.name}: the trees, above a floor of {next(iter(fits.values())).n0:g} per cubic Mpc"
    across = max(2, (size + 1) // 2)
    figure, panels = new_figure(title, sample.simulated, across, len(fits), aspect=0.24 * (size - 1))
    grid = panels[0].get_gridspec()
    for axes in panels:
        axes.remove()
    for row, (label, fit) in enumerate(fits.items()):
        axes = figure.add_subplot(grid[row, :])
        axes.set_title(f"{label.capitalize()}: {fit.vine.structure.kind}-vine, AIC = {fit.aic:.1f}", size=9)
        _draw_vine(axes, sample, fit.vine)
    return figure


def _draw_vine(axes: Axes, sample: Sample, vine: Vine) -> None:
    """One row for each tree, whose nodes are the edges of the row above."""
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
            name = family_name(copula.family)
            label = family_label(copula).replace(copula.family, name) + f"\n$\\tau$ = {copula.tau:.2f}"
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
    """Of the reference band and the first two others; any further bands are integrated out."""
    sample, shown = record.sample, record.fits.get("joint", record.fits["fixed"])
    upright = sample.reference_band
    first, second = [band for band in sample.bands if band != upright][:2]
    x, y = (grid_over(sample.bands[band], 50) for band in (first, second))
    heights = np.linspace(*sample.bands[upright].detected_range, 6)[:-1] + 0.1
    density = shown.fit.model.density({upright: heights[:, None, None], second: y[:, None], first: x})
    title = f"{sample.name}: slices through the function ({shown.label})"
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
