import numpy as np

import copulf
from copulf.figures.relation import draw_relation
from copulf.figures.style import new_figure
from support.relations import SURVEYS, observed


def test_the_line_is_drawn_only_over_the_detections():
    sample = observed(0, **SURVEYS["cut in y"])
    _, (axes,) = new_figure("relation", simulated=True)
    draw_relation(axes, sample, copulf.fit_relation(sample, y="y", x="x"))
    x, y = next(line for line in axes.lines if line.get_label().startswith("relation")).get_data()
    assert (x[0], x[-1]) == sample.bands["x"].detected_range
    assert np.abs(y - 9.5 - 0.7 * (x - 10)).max() < 0.2
