"""The history of star formation, and of the share that dust hides."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from copulf.core.arrays import Floats
from copulf.core.errors import MissingInput
from copulf.figures.style import BLACK, BLUE, GREY, ORANGE, VERMILION, floats, new_figure
from copulf.reporting.history import SALPETER_TO_KROUPA, history_rows, madau_dickinson
from copulf.reporting.record import Record
from copulf.reporting.tables import Row


def draw_history(analysis: str, records: Sequence[Record]) -> Figure:
    if not (rows := history_rows(records)):
        raise MissingInput("No sample gives a star-formation density; sfr.ecsv says what each one needs.")
    simulated = any(record.sample.simulated for record in records)
    layout = {"hspace": 0.05, "height_ratios": [2, 1], "top": 0.78}
    figure, (top, bottom) = new_figure(analysis, simulated, 1, 2, 0.62, sharex=True, gridspec_kw=layout)
    z = np.linspace(0, 1.1 * max(row["z_high"] for row in rows), 200)
    curve = rf"Madau & Dickinson 2014 $\times$ {SALPETER_TO_KROUPA} (Kroupa IMF)"
    top.plot(z, madau_dickinson(z), color=GREY, label=curve)
    for axes, key in ((top, "sfr_density"), (bottom, "hidden_fraction")):
        _points(axes, rows, key, 0.025 * z[-1])
    top.set(yscale="log", ylabel=r"$\rho_{\rm SFR}\,/\,M_\odot\,{\rm yr}^{-1}\,{\rm Mpc}^{-3}$")
    top.yaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=FormatStrFormatter("%g"),
        minor_formatter=NullFormatter(),
    )
    bottom.set(xlabel="redshift", ylabel="hidden share", xlim=(0, z[-1]))
    bottom.set_ylim(min(bottom.get_ylim()[0], 0.5), 1)
    top.legend(loc="lower left", bbox_to_anchor=(-0.02, 0.99))
    return figure


def _points(axes: Axes, rows: Sequence[Row], key: str, nudge: float) -> None:
    def column(name: str) -> Floats:
        return floats([row.get(name) for row in rows])

    z, total = column("z"), column(key)
    widths = z - column("z_low"), column("z_high") - z
    bars: dict[str, Any] = {"linestyle": "", "elinewidth": 0.8}
    if np.isfinite(low := column(f"{key}_variants_min")).any():
        high = column(f"{key}_variants_max")
        axes.vlines(z, low, high, color=ORANGE, linewidth=6, alpha=0.45, label="range of the variants")
    if np.isfinite(total).any():
        label = "total, extrapolated"
        axes.errorbar(z, total, column(f"{key}_err"), widths, marker="o", color=BLACK, label=label, **bars)
    measured, errors = column(f"measured_{key}"), column(f"measured_{key}_err")
    label = "measured above the limits (offset in $z$)"
    axes.errorbar(z + nudge, measured, errors, marker="s", fillstyle="none", color=BLUE, label=label, **bars)
    if (rejected := column("is_rejected") > 0).any():
        shown = np.where(np.isnan(total), measured, total)[rejected]
        axes.plot(
            z[rejected],
            shown,
            "o",
            color=VERMILION,
            markersize=4.5,
            zorder=5,
            label="from a fit that is rejected",
        )
