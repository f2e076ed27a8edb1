"""A model's contours over its galaxies: of the whole population, and as the survey would see it."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure

from copulf.core.arrays import Floats
from copulf.figures.curves import draw_contours, legend_above
from copulf.figures.points import draw_galaxies, grid_over, span
from copulf.figures.style import BLACK, GREY, new_figure, pair_panels
from copulf.fitting.mocks import draw_many_selected
from copulf.fitting.preparation import as_fitted_sample
from copulf.models.copula.model import CopulaFit
from copulf.predictions.grid import is_among
from copulf.predictions.surveyed import as_surveyed
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_KERNEL = np.array([1, 6, 15, 20, 15, 6, 1]) / 64
_DRAWN_GALAXIES = 60_000


def describe(fit: CopulaFit) -> str:
    """A fit's dependence, never without its n0."""
    if len(fit.model.bands) > 2:
        value = f"{fit.vine.structure.kind}-vine"
    elif np.isnan(error := fit.errors.get("rho", np.nan)):
        value = rf"{fit.family}, $\tau = {fit.tau:.3f}$"
    else:
        decimals = max(3, int(np.ceil(-np.log10(error))))
        value = rf"$\rho = {fit.rho:.{decimals}f} \pm {error:.{decimals}f}$"
        value = value if fit.family == "gaussian" else f"{fit.family}, {value}"
    return rf"{value} at $n_0 = {fit.n0:g}$ Mpc$^{{-3}}$"


def draw_blf(record: Record) -> Figure:
    sample, fit = record.sample, record.fits["fixed"].fit
    figure, (axes,) = new_figure(sample.name, sample.simulated)
    first, second = sample.bands
    x, y = map(grid_over, record.whole.bands.values())
    detected = np.logical_and(*(band.detected for band in sample.bands.values()))
    density = fit.model.density(x[:, None], y)
    is_near = is_among([band.log_l[detected] for band in sample.bands.values()], (x, y), density)
    draw_contours(axes, (x, y), np.where(is_near, density, np.nan), True)
    axes.axline((x[0], x[0]), slope=1, color=GREY, linestyle=":", linewidth=0.7, label="equal")
    axes.set_title(describe(fit))
    draw_galaxies(axes, record.whole, (first, second))
    legend_above(figure)
    return figure


def _smoothed(grid: Floats) -> Floats:
    """Over about one cell, which hides the steps that single galaxies' cuts make."""
    for axis in (0, 1):
        grid = np.apply_along_axis(
            lambda row: np.convolve(np.pad(row, 3, "edge"), _KERNEL, "valid"), axis, grid
        )
    return grid


def _surveyed_shares(
    sample: Sample, fit: CopulaFit, pairs: Sequence[tuple[str, str]]
) -> Iterator[tuple[Sequence[Floats], Floats]]:
    """For each pair, a grid and the share of galaxies in each cell: exact for two bands, and drawn for more."""
    if len(sample.bands) == 2:
        grids = list(map(grid_over, sample.bands.values()))
        counts = as_surveyed(fit.model, sample, grids)
        yield grids, counts / counts.sum()
        return
    true = draw_many_selected(fit.model, sample, _DRAWN_GALAXIES, np.random.default_rng(0))
    for pair in pairs:
        # Far below the data too, since much of the model lies under the upper limits.
        edges = [np.linspace(low - 4, high, 110) for low, high in (span(sample.bands[band]) for band in pair)]
        counts = np.histogram2d(true[pair[0]], true[pair[1]], edges)[0]
        yield [(each[1:] + each[:-1]) / 2 for each in edges], counts / _DRAWN_GALAXIES


def draw_surveyed(record: Record) -> Figure:
    sample, fits = record.sample, record.distinct_fits
    title = f"{sample.name}: the model as surveyed"
    figure, rows, pairs = pair_panels(list(sample.bands), title, sample.simulated, len(fits))
    # Drawn galaxies are too few to outline 99%.
    enclosed, legend = ((0.99, 0.9, 0.5), "50, 90 and 99%") if record.is_pair else ((0.9, 0.5), "50 and 90%")
    for panels, each in zip(rows, fits, strict=True):
        surveyed = _surveyed_shares(as_fitted_sample(sample, each.fit), each.fit, pairs)
        for axes, pair, (grids, shares) in zip(panels, pairs, surveyed, strict=True):
            shares = _smoothed(shares.T)
            ordered = np.sort(shares, axis=None)[::-1]
            reached = np.searchsorted(np.cumsum(ordered), enclosed)
            if (levels := np.unique(ordered[reached[reached < len(ordered)]])).size:
                axes.contour(*grids, shares, levels, colors=BLACK, linewidths=0.8, zorder=3)
            axes.set_title(f"{each.label.capitalize()}: {describe(each.fit)}", size=9)
            draw_galaxies(axes, record.whole, pair)
    rows[0, 0].plot([], [], color=BLACK, linewidth=0.7, label=f"{legend} of true values")
    legend_above(figure)
    return figure
