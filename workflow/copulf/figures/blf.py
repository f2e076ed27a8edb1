"""The bivariate luminosity function over its galaxies."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.arrays import Floats
from copulf.figures.points import draw_galaxies, grid_over
from copulf.figures.style import BLACK, GREY, new_figure
from copulf.models.copula_model import BivariateModel
from copulf.predictions.star_formation import as_surveyed
from copulf.reporting.record import marginals_label
from copulf.samples.sample import Sample

_ENCLOSED = (0.99, 0.9, 0.5)
_KERNEL = np.array([1, 6, 15, 20, 15, 6, 1]) / 64


def describe(saved: dict[str, Any]) -> str:
    """A fit's dependence, never without its n0."""
    family = saved["model"]["copula"]["family"]
    if saved.get("rho_err") is None:
        value = rf"{family}, $\tau = {saved['tau']:.3f}$"
    else:
        decimals = max(3, int(np.ceil(-np.log10(saved["rho_err"]))))
        value = rf"$\rho = {saved['rho']:.{decimals}f} \pm {saved['rho_err']:.{decimals}f}$"
        value = value if family == "gaussian" else f"{family}, {value}"
    return rf"{value} at $n_0 = {saved['n0']:g}$ Mpc$^{{-3}}$"


def _grids(sample: Sample) -> list[Floats]:
    return [grid_over(band) for band in sample.bands.values()]


def _finish(axes: Axes, sample: Sample, contours: str) -> None:
    first, second = sample.bands
    draw_galaxies(axes, sample, (first, second))
    axes.plot([], [], color=BLACK, linewidth=0.7, label=contours)
    axes.legend(loc="upper left", markerscale=1.8, frameon=True, edgecolor="none", framealpha=0.85)


def draw_blf(sample: Sample, blf: dict[str, Any]) -> Figure:
    figure, (axes,) = new_figure(sample.name, sample.simulated)
    x, y = _grids(sample)
    density = BivariateModel.from_dict(blf["model"]).density(x[:, None], y)
    log_density = np.log10(np.maximum(density.T, 1e-300))
    levels = np.floor(log_density.max()) - np.arange(7, -1, -1)
    visible = np.ma.masked_where(density.T == 0, log_density)
    lines = axes.contour(x, y, visible, levels, colors=BLACK, linewidths=0.6, linestyles="solid", zorder=3)
    axes.clabel(lines, fmt="%d", fontsize=7)
    axes.axline((x[0], x[0]), slope=1, color=GREY, linestyle=":", linewidth=0.7)
    axes.set_title(describe(blf))
    _finish(axes, sample, r"log of Mpc$^{-3}$ dex$^{-2}$")
    return figure


def _smoothed(grid: Floats) -> Floats:
    """Over about one cell, which hides the steps that single galaxies' cuts make."""
    for axis in (0, 1):
        grid = np.apply_along_axis(
            lambda row: np.convolve(np.pad(row, 3, "edge"), _KERNEL, "valid"), axis, grid
        )
    return grid


def draw_surveyed(sample: Sample, blf: dict[str, Any], joint: dict[str, Any]) -> Figure:
    fits = {marginals_label(blf).capitalize(): blf}
    if "skipped" not in joint:
        fits["Joint fit"] = joint
    figure, panels = new_figure(f"{sample.name}: the model as surveyed", sample.simulated, len(fits))
    few = sample.take(slice(None, None, 1 + len(sample) // 20_000))
    cuts = {name: band.cut for name, band in few.bands.items()}
    x, y = _grids(sample)
    for axes, (label, saved) in zip(panels, fits.items(), strict=True):
        counts = as_surveyed(BivariateModel.from_dict(saved["model"]), cuts, few.z, few.selection, (x, y)).T
        counts = _smoothed(counts)
        ordered = np.sort(counts, axis=None)[::-1]
        levels = np.unique(ordered[np.searchsorted(np.cumsum(ordered) / ordered.sum(), _ENCLOSED)])
        axes.contour(x, y, counts, levels, colors=BLACK, linewidths=0.8, zorder=3)
        axes.set_title(f"{label}: {describe(saved)}", size=9)
        _finish(axes, sample, "50, 90 and 99% of true values")
    return figure
