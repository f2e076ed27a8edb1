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
from numpy.typing import NDArray

from copulf.core.arrays import Floats
from copulf.reporting.markup import symbol, upright
from copulf.reporting.numbers import Verdict
from copulf.samples.sample import Band, Sample

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, GREY, BLACK = "#56B4E9", "#CC79A7", "#777777", "#000000"
COLOURS = (BLUE, GREEN, ORANGE, VERMILION, PURPLE, SKY, BLACK, GREY)
PANEL_INCHES = 3.5
PER_VOLUME = r"$\log\,(\phi\,/\,\mathrm{Mpc^{-3}\,dex^{-1}})$"
RELATIVE = r"$\log\,\phi$ (relative, per dex)"
_SOLAR = re.compile(r"([MLR])sun|sol([MLR])(?:ass|um|ad)")

_STYLE: Any = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],
    "mathtext.fontset": "stix",
    "font.size": 10,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "legend.handlelength": 1.6,
    "legend.labelspacing": 0.3,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "axes.linewidth": 0.7,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
}


def use_style() -> None:
    """Set the style now. Doing so on import would restyle a notebook's own plots."""
    matplotlib.rcParams.update(_STYLE)


def plain(text: str) -> str:
    """Keep a user's text out of matplotlib's maths."""
    return text.replace("$", r"\$")


def axis_label(name: str, band: Band) -> str:
    unit = {"mass": r"M_\odot", "luminosity": r"L_\odot"}.get(band.quantity) or (
        band.unit and _SOLAR.sub(lambda found: rf"{found[1] or found[2]}_\odot ", upright(band.unit))
    )
    if band.is_signed:
        return f"${symbol(name, band)}$" + rf" (${unit}$)" * bool(unit)
    if band.quantity == "other" and unit:
        unit = f"[{unit}]"
    return rf"$\log\,({symbol(name, band)}\,/\,{unit})$" if unit else rf"$\log\,{symbol(name, band)}$"


def new_figure(
    title: str,
    simulated: bool,
    columns: int = 1,
    rows: int = 1,
    aspect: float = 1.0,
    titled: bool = True,
    **subplots: Any,
) -> tuple[Figure, NDArray[Any]]:
    """Make panels one journal column wide, as a flat array. `title` is plain text; `titled` panels have their own.

    Margins are fixed, since matplotlib's layout engines double the time that a figure takes.
    """
    use_style()
    spare = 0.2 * titled
    width, height = PANEL_INCHES * columns, PANEL_INCHES * aspect * rows + spare
    figure = Figure(figsize=(width, height))
    margins = {
        "left": 0.62 / width,
        "right": 1 - 0.12 / width,
        "bottom": 0.48 / height,
        "top": 1 - (0.3 + spare) / height,
    }
    spacing = {"wspace": 0.25, "hspace": 0.3 / aspect, **margins, **subplots.pop("gridspec_kw", {})}
    axes = figure.subplots(rows, columns, squeeze=False, gridspec_kw=spacing, **subplots)
    add_heading(figure, title, simulated)
    return figure, np.ravel(axes)


def new_panels(
    title: str, simulated: bool, count: int, most_columns: int, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Make a figure of this many panels, in as many rows as they need."""
    columns = min(count, most_columns)
    figure, panels = new_figure(title, simulated, columns, -(-count // columns), **options)
    for unused in panels[count:]:
        unused.remove()
    return figure, list(panels[:count])


def logarithmic_y(axes: Axes) -> None:
    """Make the vertical axis logarithmic, with plain numbers at 1, 2 and 5."""
    axes.set_yscale("log")
    axes.yaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5)),
        major_formatter=FormatStrFormatter("%g"),
        minor_formatter=NullFormatter(),
    )


def with_symbols(text: str, sample: Sample) -> str:
    """Set each band's symbol in a plain text as maths."""
    maths = {plain(sample.symbol(name)): f"${symbol(name, band)}$" for name, band in sample.bands.items()}
    known = "|".join(map(re.escape, sorted(maths, key=len, reverse=True)))
    return re.sub(rf"(?<![^ (])({known})(?=[ ,:)]|$)", lambda found: maths[found[1]], plain(text))


def dashes_of(verdict: Verdict | None) -> str:
    """Return a solid line style, or a broken one for a model that is rejected."""
    return "-." if verdict and verdict.rejected else "-"


def draw_curve(
    axes: Axes, x: Floats, y: Floats, error: Floats, colour: str, alpha: float = 0.3, **line: Any
) -> None:
    """Draw a curve with its 68% band. What is NaN is not drawn."""
    axes.fill_between(
        x, y - error, y + error, color=colour, alpha=alpha, linewidth=0, zorder=line.get("zorder", 1)
    )
    axes.plot(x, y, color=colour, **line)


def add_heading(figure: Figure, title: str, simulated: bool) -> None:
    heading = plain(title) + (" (SIMULATED DATA)" if simulated else "")
    top = 1 - 0.06 / figure.get_figheight()
    figure.text(0.5, top, heading, ha="center", va="top", color=VERMILION if simulated else BLACK)


def floats(values: Any) -> NDArray[np.float64]:
    """JSON's nulls become NaN, which is not drawn."""
    return np.array(values, float)


def save(figure: Figure, paths: Sequence[Path]) -> None:
    """Save in the format of each path's suffix. With no date inside, the same figure is the same file."""
    for path in paths:
        options: Any = {"metadata": {"CreationDate": None}} if path.suffix == ".pdf" else {}
        figure.savefig(path, **options)


def legend_above(figure: Figure) -> None:
    """Give all the panels one legend, in as many columns as fit. The figure grows to make room for it."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if not entries:
        return
    width, old = figure.get_size_inches()
    look: Any = {"loc": "upper center", "columnspacing": 1.0, "markerscale": 1.6}
    for columns in range(2 if width < 5 else 3, 0, -1):
        legend = figure.legend(entries.values(), entries, ncols=columns, **look)
        wide, tall = np.divide(legend.get_window_extent().size, figure.dpi)
        if wide < 0.96 * width or columns == 1:
            break
        legend.remove()
    height = old + tall
    figure.set_figheight(height)
    for axes in figure.axes:
        box = axes.get_position()
        axes.set_position((box.x0, box.y0 * old / height, box.width, box.height * old / height))
    for text in figure.texts:
        text.set_y(1 - (1 - text.get_position()[1]) * old / height)
    legend.set_bbox_to_anchor((0.52, 1 - 0.18 / height))
