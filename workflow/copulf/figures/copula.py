"""A copula fit: its contours over the galaxies, the same as surveyed, its floor, and its posterior."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput, required
from copulf.figures.galaxies import draw_galaxies, grid_over, span
from copulf.figures.relations import draw_contours
from copulf.figures.style import (
    BLACK,
    BLUE,
    GREY,
    VERMILION,
    add_heading,
    legend_above,
    new_figure,
    plain,
    use_style,
)
from copulf.fitting.mocks import draw_many_selected
from copulf.fitting.preparation import as_fitted_sample
from copulf.models.copula.model import CopulaFit
from copulf.predictions.surveyed import as_surveyed
from copulf.reporting.markup import symbol
from copulf.reporting.names import parameter_name, printed_value, proper_name
from copulf.reporting.numbers import flagged
from copulf.reporting.record import Record, SavedFit
from copulf.samples.sample import Sample

_DRAWN_GALAXIES = 60_000
_MOST_PAIRS = 10


def describe(saved: SavedFit) -> str:
    """Name a fit's dependence, never without its n0 or the warning that it is rejected."""
    fit = saved.fit
    if len(fit.model.bands) > 2:
        value = f"{fit.vine.structure.kind}-vine"
    else:
        value = f"ρ = {replace(saved.rho, verdict=None)}" if saved.rho.is_determined else f"τ = {fit.tau:.3f}"
        value = value if fit.family == "gaussian" else f"{proper_name(fit.family)}, {value}"
    return flagged(rf"{value} at $n_0 = {fit.n0:g}$ Mpc$^{{-3}}$", saved.verdict)


def draw_blf(record: Record) -> Figure:
    sample, saved = record.sample, record.fits["fixed"]
    figure, (axes,) = new_figure(sample.name, sample.simulated)
    first, second = sample.bands
    draw_galaxies(axes, record.whole, (first, second))
    draw_contours(axes, saved.fit.model, sample, (first, second), True)
    lowest = span(sample.bands[first])[0]
    axes.axline((lowest, lowest), slope=1, color=GREY, linestyle=":", linewidth=0.7, label="equal")
    axes.set_title(describe(saved), size=9)
    legend_above(figure)
    return figure


def _surveyed_shares(
    sample: Sample, fit: CopulaFit, pairs: Sequence[tuple[str, str]]
) -> Iterator[tuple[Sequence[Floats], Floats]]:
    """Yield for each pair a grid and the share of galaxies in each cell, which is exact only for two bands."""
    if len(sample.bands) == 2:
        grids = list(map(grid_over, sample.bands.values()))
        counts = as_surveyed(fit.model, sample, grids)
        yield grids, counts / counts.sum()
        return
    true = draw_many_selected(fit.model, sample, _DRAWN_GALAXIES, np.random.default_rng(0))
    for pair in pairs:
        # The grid reaches far below the data, since much of the model lies under the upper limits.
        edges = [np.linspace(low - 4, high, 110) for low, high in (span(sample.bands[band]) for band in pair)]
        counts = np.histogram2d(true[pair[0]], true[pair[1]], edges)[0]
        yield [(each[1:] + each[:-1]) / 2 for each in edges], counts / _DRAWN_GALAXIES


def draw_surveyed(record: Record) -> Figure:
    sample, fits = record.sample, record.distinct_fits
    title = f"{sample.name}: the model as surveyed"
    figure, rows, pairs = _pair_panels(list(sample.bands), title, sample.simulated, len(fits))
    # Drawn galaxies are too few to outline 99%.
    enclosed, legend = ((0.99, 0.9, 0.5), "50, 90 and 99%") if record.is_pair else ((0.9, 0.5), "50 and 90%")
    for panels, each in zip(rows, fits, strict=True):
        surveyed = _surveyed_shares(as_fitted_sample(sample, each.fit), each.fit, pairs)
        for axes, pair, (grids, shares) in zip(panels, pairs, surveyed, strict=True):
            # Smoothing over about one cell hides the steps that single galaxies' cuts make.
            shares = gaussian_filter(shares.T, 1.2, mode="nearest")
            ordered = np.sort(shares, axis=None)[::-1]
            reached = np.searchsorted(np.cumsum(ordered), enclosed)
            if (levels := np.unique(ordered[reached[reached < len(ordered)]])).size:
                axes.contour(*grids, shares, levels, colors=BLACK, linewidths=0.8, zorder=3)
            axes.set_title(f"{each.label.capitalize()}: {describe(each)}", size=8)
            draw_galaxies(axes, record.whole, pair)
    rows[0, 0].plot([], [], color=BLACK, linewidth=0.7, label=f"{legend} of true values")
    legend_above(figure)
    return figure


def draw_floor(record: Record) -> Figure:
    sample, fitted, scan = record.sample, record.fits["fixed"], record.n0_scan
    if not scan:
        raise MissingInput("No marginal is cut at any n0 of `n0_scan`.")
    n0 = [row.n0 for row in scan]
    title = flagged(f"{sample.name}: the copula against its floor", fitted.verdict)
    figure, (rho, fit, floors) = new_figure(title, sample.simulated, columns=3, aspect=0.75)
    rho.errorbar(n0, [row.rho.value for row in scan], [row.rho.error for row in scan], fmt="o-", color=BLACK)
    rho.set_ylabel(r"$\rho$")
    fit.plot(n0, [row.log_likelihood - fitted.fit.log_likelihood for row in scan], "o-", color=BLACK)
    fit.set_ylabel(r"$\Delta \ln \mathcal{L}$")
    for (name, band), marker, colour in zip(sample.bands.items(), "s^", (BLUE, VERMILION), strict=True):
        values = np.array([row.floors[name] for row in scan], float)
        floors.plot(n0, values, marker + "-", color=colour, label=f"${symbol(name, band)}$")
    floors.set_ylabel(
        "log of the floor" + " (solar units)" * all(b.quantity != "other" for b in sample.bands.values())
    )
    floors.legend()
    for axes in (rho, fit, floors):
        axes.axvline(fitted.fit.n0, color=GREY, linestyle=":", linewidth=0.7)
        axes.set(xscale="log", xlabel=r"$n_0$ (Mpc$^{-3}$)")
        axes.set_xticks(n0, [f"{value:g}" for value in n0])
        axes.xaxis.set_minor_locator(NullLocator())
    return figure


def draw_posterior(record: Record, table: Table) -> Figure:
    """Draw the corner plot of a table of draws from the joint fit's posterior."""
    import corner  # Deferred: it is slow to import, and only this figure needs it.

    required(record.saved["joint"])
    saved = record.fits["joint"]
    draws = {
        parameter_name(each, record.sample): printed_value(each, table[each.label])
        for each in saved.estimates
    }
    side = max(1.4 * len(draws), 5.0)
    use_style()
    figure = corner.corner(
        np.transpose(list(draws.values())),
        labels=[plain(name) for name in draws],
        fig=Figure(figsize=(side, side)),
        color=BLUE,
        levels=(0.68, 0.95),
        smooth=1,
        plot_datapoints=False,
        quantiles=(0.16, 0.5, 0.84),
        labelpad=0.08,
        quiet=True,
    )
    figure.subplots_adjust(left=0.9 / side, bottom=0.9 / side, top=1 - 0.35 / side)
    title = f"{record.name}: posterior of the joint fit, n0 = {saved.fit.n0:g}"
    add_heading(figure, flagged(title, saved.verdict), record.sample.simulated)
    return figure


def _pair_panels(
    bands: Sequence[str], title: str, simulated: bool, fits: int, **subplots: Any
) -> tuple[Figure, NDArray[Any], list[tuple[str, str]]]:
    """Make a panel for each fit and each pair of bands, as [fit, pair]. The fits of a lone pair stand side by side."""
    pairs = list(combinations(bands, 2))
    if len(pairs) > _MOST_PAIRS:
        pairs, title = pairs[:_MOST_PAIRS], f"{title} (the first {_MOST_PAIRS} pairs)"
    shape = (fits, 1) if len(pairs) == 1 else (3, fits * -(-len(pairs) // 3))
    figure, panels = new_figure(title, simulated, *shape, **subplots)
    by_fit = panels.reshape(fits, -1)
    for unused in by_fit[:, len(pairs) :].flat:
        unused.remove()
    return figure, by_fit[:, : len(pairs)], pairs
