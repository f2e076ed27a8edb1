"""The galaxies against redshift, which any sample can show."""

import textwrap
from collections.abc import Callable, Sequence

from matplotlib.figure import Figure

from copulf.core.errors import Skipped, attempt
from copulf.figures.curves import legend_above
from copulf.figures.points import shown_rows
from copulf.figures.style import BLUE, GREY, axis_label, new_figure, plain
from copulf.samples.sample import Sample

_MOST_PANELS = 3
_LETTERS_A_PANEL = 62


def draw_against_redshift(title: str, samples: Sequence[Sample], caption: str = "") -> Figure:
    """A panel for each of the first few bands."""
    bands = list({name: band for sample in samples for name, band in sample.bands.items()}.items())[
        :_MOST_PANELS
    ]
    lines = textwrap.wrap(caption, _LETTERS_A_PANEL * (len(bands) or 1))
    simulated, room = any(sample.simulated for sample in samples), 0.04 * len(lines)
    layout = {"bottom": (0.14 + room) / (1 + room)}
    figure, panels = new_figure(title, simulated, len(bands) or 1, 1, 1 + room, False, gridspec_kw=layout)
    for axes, (name, named) in zip(panels, bands, strict=False):
        for shown in (sample.take(shown_rows(len(sample))) for sample in samples if name in sample.bands):
            band = shown.bands[name]
            looks = (band.detected, ".", BLUE, "detections"), (band.is_limit, "v", GREY, "upper limits")
            for rows, marker, colour, label in looks:
                if rows.any():
                    axes.plot(
                        shown.z[rows], band.log_l[rows], marker, color=colour, markersize=2.5, label=label
                    )
        axes.set(xlabel="redshift", ylabel=axis_label(name, named))
    legend_above(figure)
    figure.text(0.03, 0.012, plain("\n".join(lines)), va="bottom", size=8)
    return figure


def drawn_or_galaxies(draw: Callable[[], Figure], title: str, samples: Sequence[Sample]) -> Figure:
    """A rule must make its files. In place of a figure that the data cannot give, it shows them, and says why."""
    drawn = attempt(draw)
    return draw_against_redshift(title, samples, drawn.reason) if isinstance(drawn, Skipped) else drawn
