"""A vine's trees, its contours over the data, its density in three dimensions, and where it fails."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import BoundaryNorm
from matplotlib.figure import Figure

from copulf.arrays import Floats
from copulf.copulas.vine import Vine, family_label
from copulf.diagnostics.goodness import Counts, p_value_text
from copulf.errors import MissingInput
from copulf.figures.goodness import draw_counts
from copulf.figures.points import draw_galaxies, grid_over, span
from copulf.figures.style import BLACK, BLUE, GREY, ORANGE, axis_label, explain_absence, new_figure, symbol
from copulf.predictions.physical_results import detected_range
from copulf.samples.sample import Sample
from copulf.vines.mock import draw_many_selected
from copulf.vines.observations import Observations
from copulf.vines.result import VineFit

_ENCLOSED = (0.5, 0.9)
_MOST_PANELS = 10
_NAMES = {"bb1": "BB1", "bb7": "BB7", "bb8": "BB8", "fgm": "FGM"}


def _symbols(sample: Sample, bands: Any) -> str:
    return ",".join(symbol(band, sample.bands[band].quantity) for band in bands)


def draw_trees(sample: Sample, fits: Mapping[str, VineFit]) -> Figure:
    size = len(sample.bands)
    title = f"{sample.name}: the trees at n0 = {next(iter(fits.values())).n0:g}"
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
            name = _NAMES.get(copula.family, copula.family.capitalize())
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


def _pair_panels(sample: Sample, title: str, rows: int = 1) -> tuple[Figure, Any, list[tuple[str, str]]]:
    pairs = list(combinations(sample.bands, 2))
    if len(pairs) > _MOST_PANELS:
        pairs, title = pairs[:_MOST_PANELS], f"{title} (the first {_MOST_PANELS} pairs)"
    figure, panels = new_figure(title, sample.simulated, 3, rows * -(-len(pairs) // 3))
    by_row = panels.reshape(rows, -1)
    for unused in by_row[:, len(pairs) :].flat:
        unused.remove()
    return figure, by_row[:, : len(pairs)], pairs


def _smoothed_counts(x: Floats, y: Floats, grids: list[Floats]) -> Floats:
    """The share of all the points in each cell, blurred over about a cell and a half."""
    edges = [np.append(grid, 2 * grid[-1] - grid[-2]) - (grid[1] - grid[0]) / 2 for grid in grids]
    cells = np.arange(len(grids[0]))
    blur = np.exp(-0.5 * ((cells[:, None] - cells) / 1.3) ** 2) / (1.3 * np.sqrt(2 * np.pi))
    return blur @ np.histogram2d(x, y, edges)[0] @ blur / len(x)


def draw_pairs(sample: Sample, fits: Mapping[str, VineFit]) -> Figure:
    title = f"{sample.name}: the vine as surveyed, enclosing 50 and 90% of true values"
    figure, (panels,), pairs = _pair_panels(sample, title)
    for axes, pair in zip(panels, pairs, strict=True):
        draw_galaxies(axes, sample, pair, alpha=0.8)
        for points in axes.lines if len(Observations(sample).selecting) < 2 else ():
            points.set(color=GREY, label=points.get_label() if "shown" in points.get_label() else None)
    for (label, fit), (colour, dashes) in zip(fits.items(), ((ORANGE, "--"), (BLACK, "-")), strict=False):
        observations = Observations(sample, fit.given)
        true = draw_many_selected(fit.model, observations, 60_000, np.random.default_rng(0))[1]
        for axes, pair in zip(panels, pairs, strict=True):
            # Far below the data too, since much of the model lies under the upper limits.
            grids = [np.linspace(span(sample.bands[b])[0] - 4, span(sample.bands[b])[1], 110) for b in pair]
            counts = _smoothed_counts(true[pair[0]], true[pair[1]], grids)
            ordered = np.sort(counts, axis=None)[::-1]
            reached = np.searchsorted(np.cumsum(ordered), _ENCLOSED)
            levels = np.unique(ordered[reached[reached < len(ordered)]])
            if levels.size:
                axes.contour(
                    *grids, counts.T, levels, colors=colour, linestyles=dashes, linewidths=1, zorder=3
                )
            axes.plot([], [], dashes, color=colour, label=label)
    panels[-1].legend(loc="upper left", markerscale=1.8, frameon=True, edgecolor="none", framealpha=0.85)
    return figure


def draw_slices(sample: Sample, label: str, fit: VineFit) -> Figure:
    """Of the reference band and the first two others; any further bands are integrated out."""
    upright = Observations(sample, fit.given).reference
    first, second = [band for band in sample.bands if band != upright][:2]
    x, y = (grid_over(sample.bands[band], 50) for band in (first, second))
    heights = np.linspace(*detected_range(sample.bands[upright]), 6)[:-1] + 0.1
    try:
        density = fit.model.density({upright: heights[:, None, None], second: y[:, None], first: x})
    except MissingInput as error:
        return explain_absence(sample.name, sample.simulated, str(error))
    title = f"{sample.name}: slices through the function ({label})"
    figure, (axes,) = new_figure(title, sample.simulated, aspect=1.25, subplot_kw={"projection": "3d"})
    figure.set_figwidth(5.2)
    axes.set_position([0.0, 0.09, 0.74, 0.87])
    log_density = np.log10(np.maximum(density, 1e-300))
    levels = np.ceil(2 * log_density.max()) / 2 - np.arange(4.5, -0.1, -0.5)
    colours = ScalarMappable(BoundaryNorm(levels, 256), colormaps["viridis"])
    for height, plane in zip(heights, log_density, strict=True):
        axes.contourf(x, y, plane, levels, offset=height, cmap=colours.cmap, norm=colours.norm, alpha=0.8)
        axes.plot(x[[0, -1, -1, 0, 0]], y[[0, 0, -1, -1, 0]], height, color=GREY, linewidth=0.4)
    labels = [axis_label(band, sample.bands[band].quantity) for band in (first, second, upright)]
    axes.set(xlabel=labels[0], ylabel=labels[1], zlabel=labels[2], zlim=heights[[0, -1]])
    axes.set_box_aspect((1, 1, 1.5))
    axes.view_init(elev=17, azim=-62)
    axes.grid(False)
    axes.locator_params(nbins=4)
    bar = figure.add_axes((0.85, 0.2, 0.025, 0.6))
    figure.colorbar(colours, bar, alpha=0.8, label=r"$\log\,(\phi\,/\,{\rm Mpc}^{-3}\,{\rm dex}^{-3})$")
    return figure


def draw_goodness(sample: Sample, goodness: dict[str, Any]) -> Figure:
    tests = {"given marginals": goodness, "joint fit": goodness["joint"]}
    tests = {label: test for label, test in tests.items() if "skipped" not in test}
    if not tests:
        return explain_absence(sample.name, sample.simulated, goodness["skipped"])
    figure, rows, pairs = _pair_panels(sample, f"{sample.name}: observed over predicted counts", len(tests))
    for panels, (label, test) in zip(rows, tests.items(), strict=True):
        whole = test["counts"]
        for axes, pair in zip(panels, pairs, strict=True):
            others = tuple(at for at, band in enumerate(sample.bands) if band not in pair)
            sums = [np.sum(whole[key], axis=others) for key in ("observed", "predicted")]
            counts = Counts({band: whole["edges"][band] for band in pair}, *sums)
            two = replace(sample, bands={band: sample.bands[band] for band in pair})
            mesh = draw_counts(axes, two, counts.to_dict())
            axes.set_title(f"{label}: p {p_value_text(test)}" + ", rejected" * test["rejected"], size=9)
    figure.colorbar(mesh, ax=list(rows.flat), fraction=0.06, pad=0.015, aspect=35, label=r"excess ($\sigma$)")
    return figure
