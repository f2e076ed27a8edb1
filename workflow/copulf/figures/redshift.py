"""Results against redshift."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.core.errors import MissingInput
from copulf.figures.style import BLACK, BLUE, GREEN, GREY, VERMILION, new_figure
from copulf.reporting.record import Record


def _series(axes: Axes, points: Sequence[tuple[Any, ...]], **style: Any) -> None:
    if known := [point for point in points if point[1] is not None]:
        z, value, error = np.array(known, float).T
        axes.errorbar(z, value, error, linestyle="", elinewidth=0.8, **style)


def _hide_nudges(axes: Axes, nudge: float) -> None:
    """With one sample the axis would span only the shifts, which would then pass for different redshifts."""
    low, high = axes.get_xlim()
    if high - low < 20 * nudge:
        axes.set_xlim(low - 10 * nudge, high + 10 * nudge)


def draw_rho(analysis: str, records: Sequence[Record]) -> Figure:
    simulated = any(record.sample.simulated for record in records)
    fitted = [record for record in records if record.is_pair and record.fits]
    if not fitted:
        raise MissingInput("No sample of exactly two bands was fitted.")
    figure, (axes,) = new_figure(analysis, simulated, aspect=0.9)
    nudge = 0.015 * max(np.ptp([record.z for record in fitted]), 0.02)
    rejected = []
    for kind, offset, marker, colour in (("fixed", -nudge, "o", VERMILION), ("joint", 0, "D", BLUE)):
        own = [(record.z, each) for record in fitted for each in record.distinct_fits if each.kind == kind]
        points = [(z + offset, each.saved.get("rho"), each.saved.get("rho_err")) for z, each in own]
        label = " or ".join(sorted({each.label for _, each in own}))
        _series(axes, points, marker=marker, color=colour, label=label)
        rejected += [
            point for point, (_, each) in zip(points, own, strict=True) if each.saved["goodness"]["rejected"]
        ]
    rings = [(z, rho, 0) for z, rho, _ in rejected]
    _series(
        axes, rings, marker="o", markersize=9, fillstyle="none", color=BLACK, label="the model is rejected"
    )
    paper = [(record.z + nudge, *record.paper_rho) for record in fitted]
    _series(
        axes, paper, marker="s", color=GREY, fillstyle="none", label="Takeuchi et al. 2012 (floor unstated)"
    )
    truth = [(record.z, record.true_rho, 0) for record in fitted]
    _series(axes, truth, marker="_", markersize=20, color=GREEN, label="truth of the simulation", zorder=1)
    n0 = ", ".join(
        f"{value:g}" for value in sorted({record.distinct_fits[0].saved["n0"] for record in fitted})
    )
    axes.set(xlabel="median redshift", ylabel=r"$\rho$", title=rf"$n_0 = {n0}$ Mpc$^{{-3}}$")
    _hide_nudges(axes, nudge)
    low, high = axes.get_ylim()
    axes.set_ylim(low - 0.3 * (high - low), high)
    axes.legend(loc="lower left")
    return figure
