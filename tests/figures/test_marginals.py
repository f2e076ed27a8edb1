import io
from dataclasses import replace

import numpy as np
import pytest

from copulf.figures.marginals import draw_marginals
from copulf.files import read_json, write_json
from copulf.marginals.nonparametric import estimate_marginals
from support.flux_limited import TRUTH, flux_limited


def drawn(tmp_path, sample, analytic, fitted=None):
    write_json(tmp_path / "m.json", estimate_marginals(sample, analytic, replicates=20))
    figure = draw_marginals(read_json(tmp_path / "m.json"), fitted)
    figure.savefig(io.BytesIO(), format="png", dpi=40)
    return figure


@pytest.mark.parametrize("area", [30, None])
def test_the_points_lie_on_the_true_curve_whatever_the_normalisation(tmp_path, area):
    sample = replace(flux_limited(0), area_deg2=area, simulated=True, name="$a_")
    figure = drawn(tmp_path, sample, {}, {"fuv": TRUTH})
    handles, labels = figure.axes[0].get_legend_handles_labels()
    assert labels[0] == "joint fit" and len(labels) == 4
    assert "SIMULATED" in figure.texts[0].get_text()
    for points in handles[1:]:
        x, y = points[0].get_data()
        assert np.median(np.abs(y - np.interp(x.astype(float), *handles[0].get_data()))) < 0.15


def test_bands_that_select_nothing_say_so(tmp_path):
    sample = flux_limited(0, 2)
    idle = replace(sample.bands["fuv"], cut=np.full(len(sample), np.nan))
    sample = replace(sample, bands={**sample.bands, "a": idle, "b$": idle, "c": idle})
    panels = [axes for axes in drawn(tmp_path, sample, {"fuv": TRUTH, "a": TRUTH}).axes if axes.axison]
    assert ["No estimate" in axes.texts[0].get_text() for axes in panels] == [False, True, True, True]
