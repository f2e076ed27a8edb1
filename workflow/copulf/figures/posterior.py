"""The corner plot of a posterior."""

from collections.abc import Mapping

import corner
import numpy as np
from matplotlib.figure import Figure

from copulf.core.arrays import Floats
from copulf.figures.style import BLUE, add_heading, plain, use_style


def draw_corner(draws: Mapping[str, Floats], title: str, simulated: bool) -> Figure:
    side = max(1.4 * len(draws), 5.0)
    use_style()
    figure = corner.corner(
        np.transpose(list(draws.values())),
        labels=[plain(name) for name in draws],
        fig=Figure(figsize=(side, side)),
        color=BLUE,
        levels=(0.68, 0.95),
        smooth=1,
        plot_datapoints=False,
        quantiles=(0.16, 0.5, 0.84),
        labelpad=0.08,
        quiet=True,
    )
    figure.subplots_adjust(left=0.9 / side, bottom=0.9 / side, top=1 - 0.35 / side)
    add_heading(figure, title, simulated)
    return figure
