"""One band against another: the galaxies, under the smooth fit's median, spread and contours."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from copulf.core.arrays import Floats
from copulf.figures.curves import CURVE_KEYS, draw_contours, draw_median, legend_above
from copulf.figures.galaxies import draw_against_redshift
from copulf.figures.points import draw_galaxies, grid_over
from copulf.figures.style import floats, new_figure
from copulf.fitting.result import Fit
from copulf.models.smooth.model import SmoothModel
from copulf.predictions.coverage import Coverage
from copulf.predictions.grid import is_supported
from copulf.reporting.record import Record
from copulf.samples.sample import Sample

_MOST_COLUMNS = 2

Density = tuple[list[Floats], Floats]
"""Each band's grid, and the values on it."""


def draw_smooth_relations(record: Record) -> Figure:
    """A panel for each relation that the data show; with none, the galaxies alone."""
    sample = record.whole
    if len(sample.bands) == 1:
        return draw_against_redshift(sample.name, [sample])
    relations = record.result("physical")["relations"]
    known = {band: own for band, own in relations.items() if own and np.isfinite(floats(own["median"])).any()}
    columns = min(len(known), _MOST_COLUMNS) or 1
    title = sample.name + ("" if known else ": the galaxies, with no smooth median")
    figure, panels = new_figure(
        title, sample.simulated, columns, -(-len(known) // columns) or 1, titled=False
    )
    covered = {
        frozenset(fit.model.bands): (fit, supported_density(sample, fit)) for fit in record.smooth.values()
    }
    for axes, (band, relation) in zip(panels, known.items(), strict=False):
        draw_smooth(axes, sample, *covered[frozenset([band, relation["given"]])], band, relation)
    if not known:
        first, second, *_ = sample.bands
        draw_galaxies(panels[0], sample, (first, second))
    for unused in panels[len(known) or 1 :]:
        unused.remove()
    legend_above(figure)
    return figure


def supported_density(sample: Sample | None, fit: Fit[SmoothModel]) -> Density | None:
    """NaN away from the data. A conditional fit has none."""
    if sample is None or fit.given:
        return None
    coverage = Coverage(sample, fit, None)
    grids = [grid_over(own, 120) for own in coverage.sample.bands.values()]
    return grids, np.where(
        is_supported(coverage, grids), fit.model.density_on_mesh(grids, coverage.z), np.nan
    )


def draw_smooth(
    axes: Axes,
    sample: Sample | None,
    fit: Fit[SmoothModel],
    contours: Density | None,
    band: str,
    relation: Mapping[str, Any],
) -> None:
    """`band` is upright, and `relation` holds its percentiles, as in physical.json."""
    if sample is not None:
        draw_galaxies(axes, fit.model.part_of(sample), (relation["given"], band))
    if contours:
        grids, density = contours
        if band == fit.model.bands[0]:
            grids, density = grids[::-1], density.T
        draw_contours(axes, grids, density, fit.model.is_absolute)
    draw_median(axes, floats(relation["log_l"]), {key: floats(relation[key]) for key in CURVE_KEYS})
