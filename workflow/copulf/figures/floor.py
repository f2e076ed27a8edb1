"""How the fit depends on the floor."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from copulf.core.errors import MissingInput
from copulf.figures.style import BLACK, BLUE, GREY, VERMILION, new_figure
from copulf.reporting.record import Record
from copulf.reporting.symbols import symbol


def draw_floor(record: Record) -> Figure:
    sample, blf, scan = record.sample, record.result("fixed"), record.n0_scan
    if not scan:
        raise MissingInput("No marginal is cut at any n0 of `n0_scan`.")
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
        floors.plot(n0, values, marker + "-", color=colour, label=f"${symbol(name, band)}$")
    floors.set_ylabel(
        "log of the floor" + " (solar units)" * all(b.quantity != "other" for b in sample.bands.values())
    )
    floors.legend()
    for axes in (rho, fit, floors):
        axes.axvline(blf["n0"], color=GREY, linestyle=":", linewidth=0.7)
        axes.set(xscale="log", xlabel=r"$n_0$ (Mpc$^{-3}$)")
        axes.set_xticks(n0, [f"{value:g}" for value in n0])
        axes.xaxis.set_minor_locator(NullLocator())
    return figure
