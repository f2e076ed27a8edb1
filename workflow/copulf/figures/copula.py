"""A copula fit: its contours over the galaxies, the same as surveyed, its floor, and its posterior."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
from astropy.table import Table
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput, required
from copulf.figures import style
from copulf.figures.galaxies import draw_galaxies, span
from copulf.figures.relations import draw_contours
from copulf.fitting.mocks import draw_many_selected
from copulf.fitting.preparation import as_fitted_sample
from copulf.predictions.surveyed import as_surveyed
from copulf.reporting.names import parameter_name, printed_value, proper_name
from copulf.reporting.numbers import column, flagged, floats
from copulf.reporting.record import Record, SavedFit
from copulf.samples.sample import Sample

_DRAWN_GALAXIES, _MOST_PAIRS = 60_000, 9


def _described(saved: SavedFit) -> str:
    """Name a fit's dependence, never without its n0 or the warning that it is rejected."""
    fit, rho = saved.fit, replace(saved.row.estimate("rho"), verdict=None)
    if len(fit.model.bands) > 2:
        value = f"{fit.vine.structure.kind}-vine"
    else:
        value = f"ρ = {rho}" if rho.is_determined else f"τ = {fit.tau:.3f}"
        value = value if fit.family == "gaussian" else f"{proper_name(fit.family)}, {value}"
    return flagged(rf"{value} at $n_0 = {fit.n0:g}$ Mpc$^{{-3}}$", saved.verdict)


def draw_blf(record: Record) -> Figure:
    sample, saved, bands = record.sample, record.fits["fixed"], list(record.sample.bands)
    figure, (axes,) = style.new_figure(sample.name, sample.simulated, titled=True)
    draw_galaxies(axes, record.whole, bands)
    draw_contours(axes, saved.fit.model, sample, bands, is_absolute=True)
    low = axes.get_xlim()[0]
    axes.axline((low, low), slope=1, color=style.GREY, linestyle=":", linewidth=0.7, label="equal")
    axes.set_title(_described(saved))
    return style.with_legend(figure)


def _surveyed_shares(
    sample: Sample, saved: SavedFit, pairs: Sequence[tuple[str, str]]
) -> Iterator[tuple[Sequence[Floats], Floats]]:
    """Yield for each pair a grid and the share of galaxies in each cell, which is exact only for two bands."""
    sample = as_fitted_sample(sample, saved.fit)
    if len(sample.bands) == 2:
        grids = [np.linspace(*span(band), 160) for band in sample.bands.values()]
        counts = as_surveyed(saved.fit.model, sample, grids)
        yield grids, counts / counts.sum()
        return
    true = draw_many_selected(saved.fit.model, sample, _DRAWN_GALAXIES, np.random.default_rng(0))
    for pair in pairs:
        # The grid reaches far below the data, since much of the model lies under the upper limits.
        edges = [np.linspace(low - 4, high, 110) for low, high in (span(sample.bands[band]) for band in pair)]
        counts = np.histogram2d(true[pair[0]], true[pair[1]], edges)[0]
        yield [(each[1:] + each[:-1]) / 2 for each in edges], counts / _DRAWN_GALAXIES


def draw_surveyed(record: Record) -> Figure:
    """Draw a panel for each fit and each of the first few pairs of bands."""
    sample, fits = record.sample, record.distinct_fits
    pairs = list(combinations(sample.bands, 2))[:_MOST_PAIRS]
    title = f"{sample.name}: the model as surveyed"
    figure, panels = style.new_figure(title, sample.simulated, len(fits) * len(pairs), titled=True)
    # Drawn galaxies are too few to outline 99%.
    enclosed, legend = ((0.99, 0.9, 0.5), "50, 90 and 99%") if record.is_pair else ((0.9, 0.5), "50 and 90%")
    for each in fits:
        for pair, (grids, shares) in zip(pairs, _surveyed_shares(sample, each, pairs), strict=True):
            # Smoothing over about one cell hides the steps that single galaxies' cuts make.
            axes, shares = panels.pop(0), gaussian_filter(shares.T, 1.2, mode="nearest")
            ordered = np.sort(shares, axis=None)[::-1]
            reached = np.searchsorted(np.cumsum(ordered), enclosed)
            if (levels := np.unique(ordered[reached[reached < len(ordered)]])).size:
                axes.contour(*grids, shares, levels, colors=style.BLACK, linewidths=0.8, zorder=3)
            axes.set_title(f"{each.label.capitalize()}: {_described(each)}", size=8)
            draw_galaxies(axes, record.whole, pair)
    axes.plot([], [], color=style.BLACK, linewidth=0.7, label=f"{legend} of true values")
    return style.with_legend(figure)


def draw_floor(record: Record) -> Figure:
    sample, fitted, scan = record.sample, record.fits["fixed"], record.n0_scan
    if not scan:
        raise MissingInput("No marginal is cut at any of the floors that were tried.")
    n0, title = column(scan, "n0"), flagged(f"{sample.name}: the copula against its floor", fitted.verdict)
    figure, (rho, fit, floors) = style.new_figure(title, sample.simulated, 3, aspect=0.75)
    rho.errorbar(n0, column(scan, "rho"), column(scan, "rho_err"), fmt="o-", color=style.BLACK)
    fit.plot(n0, column(scan, "log_likelihood") - fitted.fit.log_likelihood, "o-", color=style.BLACK)
    for name, marker, colour in zip(sample.bands, "s^", (style.BLUE, style.VERMILION), strict=True):
        values = floats([row["log_l_floors"][name] for row in scan])
        floors.plot(n0, values, marker + "-", color=colour, label=style.axis_label(name, sample))
    floors.legend()
    for axes, label in ((rho, r"$\rho$"), (fit, r"$\Delta \ln \mathcal{L}$"), (floors, "floor")):
        axes.axvline(fitted.fit.n0, color=style.GREY, linestyle=":", linewidth=0.7)
        axes.set(xscale="log", xlabel=r"$n_0$ (Mpc$^{-3}$)", ylabel=label)
        axes.set_xticks(n0, [f"{value:g}" for value in n0])
        axes.minorticks_off()
    return figure


def draw_posterior(record: Record, path: Path) -> Figure:
    """Draw the corner plot of a table of draws from the joint fit's posterior."""
    from corner import corner  # Deferred: it is slow to import, and only this figure needs it.

    required(record.saved["joint"])
    saved, table = record.fits["joint"], Table.read(path, format="ascii.ecsv")
    draws = np.transpose([printed_value(each, table[each.label]) for each in saved.estimates])
    labels = [style.plain(parameter_name(each, record.sample)) for each in saved.estimates]
    style.use_style()
    figure = Figure(figsize=(side := max(1.4 * len(labels), 5.0), side))
    look = {"color": style.BLUE, "smooth": 1, "plot_datapoints": False, "labelpad": 0.08, "quiet": True}
    corner(draws, labels=labels, fig=figure, levels=(0.68, 0.95), quantiles=(0.16, 0.5, 0.84), **look)
    figure.subplots_adjust(left=0.9 / side, bottom=0.9 / side, top=1 - 0.35 / side)
    title = f"{record.name}: posterior of the joint fit, n0 = {saved.fit.n0:g}"
    style.add_heading(figure, flagged(title, saved.verdict), record.sample.simulated)
    return figure
