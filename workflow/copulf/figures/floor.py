"""How the fit depends on the floor."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from copulf.figures.style import BLACK, BLUE, GREY, VERMILION, explain_absence, new_figure, symbol
from copulf.reporting.record import has_floor
from copulf.samples.sample import Sample


def draw_floor(sample: Sample, blf: dict[str, Any]) -> Figure:
    if not has_floor(blf):
        return explain_absence(sample.name, sample.simulated, "No marginal is cut at any n0 of `n0_scan`.")
    scan = [row for row in blf["n0_scan"] if "skipped" not in row]
    n0 = [row["n0"] for row in scan]
    title = f"{sample.name}: dependence on the floor"
    figure, (rho, fit, floors) = new_figure(title, sample.simulated, columns=3, aspect=0.75)
    errors = np.array([row["rho_err"] for row in scan], float)
    rho.errorbar(n0, [row["rho"] for row in scan], errors, fmt="o-", color=BLACK)
    rho.set_ylabel(r"$\rho$")
    fit.plot(n0, [row["log_likelihood"] - blf["log_likelihood"] for row in scan], "o-", color=BLACK)
    fit.set_ylabel(r"$\Delta \ln \mathcal{L}$")
    for (name, band), marker, colour in zip(sample.bands.items(), "s^", (BLUE, VERMILION), strict=True):
        values = np.array([row["log_l_floors"][name] for row in scan], float)
        floors.plot(n0, values, marker + "-", color=colour, label=f"${symbol(name, band.quantity)}$")
    floors.set_ylabel("log of the floor (solar units)")
    floors.legend()
    for axes in (rho, fit, floors):
        axes.axvline(blf["n0"], color=GREY, linestyle=":", linewidth=0.7)
        axes.set(xscale="log", xlabel=r"$n_0$ (Mpc$^{-3}$)")
        axes.set_xticks(n0, [f"{value:g}" for value in n0])
        axes.xaxis.set_minor_locator(NullLocator())
    return figure
