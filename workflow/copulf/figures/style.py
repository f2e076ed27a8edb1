"""One look for every figure: journal sizes, and the Okabe-Ito colours, which colour-blind readers can tell apart."""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from copulf.reporting.symbols import Named, _upright, symbol

BLUE, ORANGE, GREEN, VERMILION = "#0072B2", "#E69F00", "#009E73", "#D55E00"
SKY, PURPLE, GREY, BLACK = "#56B4E9", "#CC79A7", "#777777", "#000000"
PANEL_INCHES = 3.5
PER_VOLUME = r"$\log\,(\phi\,/\,\mathrm{Mpc^{-3}\,dex^{-1}})$"
RELATIVE = r"$\log\,\phi$ (relative, per dex)"
_SOLAR = re.compile(r"([MLR])sun|sol([MLR])(?:ass|um|ad)")
_MOST_PAIRS = 10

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
    """Not on import, which would restyle a notebook's own plots."""
    matplotlib.rcParams.update(_STYLE)


def plain(text: str) -> str:
    """Users' text, kept out of matplotlib's maths."""
    return text.replace("$", r"\$")


def axis_label(name: str, band: Named) -> str:
    unit = {"mass": r"M_\odot", "luminosity": r"L_\odot"}.get(band.quantity) or (
        band.unit and _SOLAR.sub(lambda found: rf"{found[1] or found[2]}_\odot ", _upright(band.unit))
    )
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
    """Panels one journal column wide, as a flat array. `title` is plain text; `titled` panels have one each too.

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


def add_heading(figure: Figure, title: str, simulated: bool) -> None:
    heading = plain(title) + (" (SIMULATED DATA)" if simulated else "")
    top = 1 - 0.06 / figure.get_figheight()
    figure.text(0.5, top, heading, ha="center", va="top", color=VERMILION if simulated else BLACK)


def pair_panels(
    bands: Sequence[str], title: str, simulated: bool, fits: int, **subplots: Any
) -> tuple[Figure, NDArray[Any], list[tuple[str, str]]]:
    """A panel for each fit and each pair of bands, as [fit, pair]. The fits of a lone pair stand side by side."""
    pairs = list(combinations(bands, 2))
    if len(pairs) > _MOST_PAIRS:
        pairs, title = pairs[:_MOST_PAIRS], f"{title} (the first {_MOST_PAIRS} pairs)"
    shape = (fits, 1) if len(pairs) == 1 else (3, fits * -(-len(pairs) // 3))
    figure, panels = new_figure(title, simulated, *shape, **subplots)
    by_fit = panels.reshape(fits, -1)
    for unused in by_fit[:, len(pairs) :].flat:
        unused.remove()
    return figure, by_fit[:, : len(pairs)], pairs


def floats(values: Any) -> NDArray[np.float64]:
    """JSON's nulls become NaN, which is not drawn."""
    return np.array(values, float)


def save(figure: Figure, paths: Sequence[Path]) -> None:
    """In the format of each path's suffix. With no date inside, the same figure is the same file."""
    for path in paths:
        options: Any = {"metadata": {"CreationDate": None}} if path.suffix == ".pdf" else {}
        figure.savefig(path, **options)
