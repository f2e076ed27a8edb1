"""One look for every figure: journal sizes, and the Okabe-Ito colours, which colour-blind readers can tell apart."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter
from matplotlib.transforms import offset_copy

from copulf.reporting.markup import symbol, upright
from copulf.reporting.numbers import SIMULATED_LABEL, flagged
from copulf.reporting.record import Curve
from copulf.samples.sample import Sample

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, GREY, BLACK = "#56B4E9", "#CC79A7", "#777777", "#000000"
COLOURS = (BLUE, GREEN, ORANGE, VERMILION, PURPLE, SKY, BLACK, GREY)
PER_VOLUME = r"$\log\,(\phi\,/\,\mathrm{Mpc^{-3}\,dex^{-1}})$"
RELATIVE = r"$\log\,\phi$ (relative, per dex)"
# These are in inches: the width of a panel, and the height of a line of the heading and of the legend.
_PANEL, _HEADING, _LEGEND = 3.5, 0.18, 0.155
_SOLAR = re.compile(r"([MLR])sun|sol([MLR])(?:ass|um|ad)")


def use_style() -> None:
    """Set the style now. Doing so on import would restyle a notebook's own plots."""
    matplotlib.rc("font", family=["STIXGeneral", "DejaVu Sans"], size=10)
    matplotlib.rc("mathtext", fontset="stix")
    matplotlib.rc("legend", fontsize=8, frameon=False, handlelength=1.6, labelspacing=0.3, columnspacing=1)
    matplotlib.rc("axes", titlesize=9, titley=1.0, linewidth=0.7)
    matplotlib.rc("axes.formatter", useoffset=False)
    matplotlib.rc("lines", linewidth=1.2, markersize=4)
    matplotlib.rc("xtick", direction="in", top=True)
    matplotlib.rc("ytick", direction="in", right=True)
    matplotlib.rc("pdf", fonttype=42)


def plain(text: str) -> str:
    """Keep a user's text out of matplotlib's maths."""
    return text.replace("$", r"\$")


def maths(name: str, sample: Sample) -> str:
    """Return a band's symbol, for use between dollar signs."""
    return symbol(name, sample.bands[name])


def with_symbols(text: str, sample: Sample) -> str:
    """Set each band's symbol in a plain text as maths."""
    symbols = {plain(sample.symbol(name)): f"${maths(name, sample)}$" for name in sample.bands}
    known = "|".join(map(re.escape, sorted(symbols, key=len, reverse=True)))
    return re.sub(rf"(?<![^ (])({known})(?=[ ,:)]|$)", lambda found: symbols[found[1]], plain(text))


def axis_label(name: str, sample: Sample) -> str:
    band, own = sample.bands[name], maths(name, sample)
    stated = _SOLAR.sub(lambda found: rf"{found[1] or found[2]}_\odot ", upright(band.unit or ""))
    unit = {"mass": r"M_\odot", "luminosity": r"L_\odot"}.get(band.quantity, band.unit and stated)
    if band.is_signed:
        return f"${own}$" + rf" (${unit}$)" * bool(unit)
    unit = f"[{unit}]" if band.quantity == "other" and unit else unit
    return rf"$\log\,({own}\,/\,{unit})$" if unit else rf"$\log\,{own}$"


def new_figure(
    title: str, simulated: bool, count: int = 1, columns: int = 3, aspect: float = 1, titled: bool = False
) -> tuple[Figure, list[Axes]]:
    """Make panels one journal column wide, in at most so many columns. `titled` panels get room for their own titles.

    Margins are fixed, since matplotlib's layout engines double the time that a figure takes.
    """
    use_style()
    columns = min(count, columns)
    rows, top = -(-count // columns), 0.12 + 0.2 * titled + _HEADING * len(title.splitlines())
    width, height = _PANEL * columns, _PANEL * aspect * rows + top - 0.3
    figure = Figure(figsize=(width, height), dpi=200)
    figure.subplots_adjust(left=0.62 / width, right=1 - 0.12 / width, wspace=0.27)
    figure.subplots_adjust(bottom=0.48 / height, top=1 - top / height, hspace=0.3 / aspect)
    add_heading(figure, title, simulated)
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def add_heading(figure: Figure, title: str, simulated: bool) -> None:
    name, newline, rest = plain(title).partition("\n")
    text = name + f" ({SIMULATED_LABEL})" * simulated + newline + rest
    place = offset_copy(figure.transFigure, figure, y=-0.06)
    figure.text(0.5, 1, text, ha="center", va="top", color=VERMILION if simulated else BLACK, transform=place)


def with_legend(figure: Figure) -> Figure:
    """Give all the panels one legend under the heading, in as many columns as fit. The figure grows to make room."""
    found = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    if entries := {label: handle for pairs in found for handle, label in pairs}:
        (width, old), margins = figure.get_size_inches(), figure.subplotpars
        # Counting letters spares typesetting each label once more to measure it.
        letters = max(len(re.sub(r"\\[a-z]+|[${}^_]", "", label)) for label in entries)
        columns = max(int(0.96 * width / (0.36 + 0.05 * letters)), 1)
        height = old + _LEGEND * -(-len(entries) // columns) + 0.05
        figure.set_figheight(height)
        figure.subplots_adjust(bottom=margins.bottom * old / height, top=margins.top * old / height)
        place = 0.52, 1 - _HEADING * len(figure.texts[0].get_text().splitlines()) / height
        figure.legend(
            entries.values(),
            entries,
            ncols=columns,
            loc="upper center",
            bbox_to_anchor=place,
            markerscale=1.4,
        )
    return figure


def logarithmic_y(axes: Axes) -> None:
    """Make the vertical axis logarithmic, with plain numbers at 1, 2 and 5."""
    axes.set_yscale("log")
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))


def draw_curve(
    axes: Axes, curve: Curve, key: str, colour: str, label: str, x: str = "log_l", **look: Any
) -> None:
    """Draw a column with its 68% band, or a short one with bars. A rejected model is broken and flagged."""
    along, y, error = np.broadcast_arrays(*map(curve.column, (x, key, f"{key}_err")))
    look = {"linestyle": "-." if curve.verdict and curve.verdict.rejected else "-", "zorder": 1.5} | look
    axes.plot(along, y, color=colour, label=label and flagged(label, curve.verdict), **look)
    if y.size > 8:
        axes.fill_between(along, y - error, y + error, color=colour, alpha=0.2, lw=0, zorder=look["zorder"])
    else:
        axes.errorbar(along, y, error, fmt="o", color=colour, zorder=look["zorder"])


def save(figure: Figure, paths: Sequence[Path]) -> None:
    """Save in the format of each path's suffix. With no date inside, the same figure is the same file."""
    for path in paths:
        figure.savefig(path, dpi=200, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)
