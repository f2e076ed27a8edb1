"""How to read the ridge of a UV-IR bivariate luminosity function."""

import numpy as np
from matplotlib.figure import Figure

from copulf.figures.style import BLACK, BLUE, VERMILION, new_figure


def draw_schematic() -> Figure:
    figure, (axes,) = new_figure("Schematic: no data", simulated=False)
    along = np.linspace(0.05, 0.8, 50)
    bend = 0.75 * np.maximum(along - 0.25, 0) ** 2
    ridges = (
        (0, BLACK, "-", "(1) a constant share is absorbed"),
        (1, VERMILION, "--", "(2) dustier when more active"),
        (-1, BLUE, "-.", "(3) clearer when more active"),
    )
    for sign, colour, dashes, label in ridges:
        x, y = along - sign * bend, along + sign * bend
        axes.plot(x, y, color=colour, linewidth=14, alpha=0.12, solid_capstyle="round")
        axes.plot(x, y, dashes, color=colour, label=label)
    axes.set(xlim=(0, 1.1), ylim=(0, 1.1), xticks=[], yticks=[])
    axes.set(xlabel=r"$\log L_{\rm FUV}$ (visible star formation)", ylabel=r"$\log L_{\rm TIR}$ (hidden)")
    axes.legend(loc="lower right")
    return figure
