import io
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure

import copulf
from copulf.core.files import read_json, write_json
from copulf.figures.marginals import Panel, draw_marginals
from copulf.figures.style import new_figure, with_legend
from copulf.marginals.nonparametric import estimate_marginals
from copulf.pipeline.steps.marginals import _as_table
from copulf.reporting.record import Record
from support.flux_limited import TRUTH, as_fields, flux_limited, width_limited
from support.functions import schechter, surveyed


def drawn(tmp_path, sample, analytic):
    write_json(tmp_path / "m.json", estimate_marginals(sample, analytic, replicates=20))
    figure = draw_marginals(Record(sample, {"marginals": read_json(tmp_path / "m.json")}))
    figure.savefig(io.BytesIO(), format="png", dpi=40)
    return figure


@pytest.mark.parametrize("area", [30, None])
def test_the_points_lie_on_the_true_curve_whatever_the_normalisation(tmp_path, monkeypatch, area):
    sample = replace(flux_limited(0), area_deg2=area, simulated=True, name="$a_")
    # A joint fit with the true marginal is drawn on whatever scale the points have.
    joint = SimpleNamespace(
        fit=SimpleNamespace(model=SimpleNamespace(marginals={"fuv": SimpleNamespace(form=TRUTH)})),
        verdict=None,
    )
    monkeypatch.setattr(Record, "fits", {"joint": joint})
    figure = drawn(tmp_path, sample, {})
    handles, labels = figure.axes[0].get_legend_handles_labels()
    assert labels[0] == "joint fit" and len(labels) == 4
    assert "SIMULATED" in figure.texts[0].get_text()
    for points in handles[1:]:
        x, y = points[0].get_data()
        assert np.median(np.abs(y - np.interp(x.astype(float), *handles[0].get_data()))) < 0.15


def test_bands_that_select_nothing_show_their_counts(tmp_path):
    sample = flux_limited(0, 2)
    idle = replace(sample.bands["fuv"], cut=np.full(len(sample), np.nan))
    sample = replace(sample, bands={**sample.bands, "a": idle, "b$": idle, "c": idle})
    panels = drawn(tmp_path, sample, {"fuv": TRUTH, "a": TRUTH}).axes
    assert ["not corrected" in axes.get_title() for axes in panels] == [False, True, True, True]
    for counted in panels[1:]:
        assert counted.patches[0].get_data().values.sum() == len(sample)


def test_fields_and_a_followed_band_are_drawn_and_tabulated(tmp_path):
    sample = as_fields(wide=width_limited(0, 60, 9.8), deep=width_limited(1, 8, 8.8))
    widths = drawn(tmp_path, sample, {}).axes[1]
    assert {"bivariate SWML", "field wide", "field deep"} < set(widths.get_legend_handles_labels()[1])
    assert "km/s" in widths.get_xlabel()
    result = read_json(tmp_path / "m.json")
    table, band = _as_table(result), result["bands"]["w50"]
    table = table[table["band"] == "w50"]
    assert table["phi"][table["field"] == "deep"].tolist() == band["fields"]["deep"]["vmax"]["phi"]
    scatter = table["field_scatter"][table["estimator"] == "vmax"]
    assert scatter[np.isfinite(scatter)].tolist() == band["field_scatter"]["phi_scatter"] != []


def test_an_evolving_fit_is_averaged_as_its_points_are():
    sample = surveyed(partial(schechter, q=3.0), 0, 2000, (0.1, 2), 6.0)
    (name,) = sample.bands
    fit = copulf.fit_function(sample, name, "schechter", evolve=True)
    binned, model = estimate_marginals(sample, {}, replicates=5)["bands"][name], fit.model
    panel, vmax = Panel(Figure().subplots(), sample, name, binned, fit), binned["estimators"]["vmax"]
    assert len(panel.axes.get_legend_handles_labels()[1]) == 1
    rows = vmax["n"] > 50
    x, found = (vmax["log_l_low"] + vmax["log_l_high"])[rows] / 2, np.log10(vmax["phi"][rows])
    assert np.abs(np.interp(x, panel.log_l, panel.average(model)) - found).max() < 0.15
    assert np.abs(np.log10(model.density(x)) - found).max() > 0.3


def test_a_long_legend_stays_inside_the_figure_and_above_the_panel():
    figure, (axes,) = new_figure("Title", False)
    for word in ("wrong", "approximate"):
        axes.plot([0, 1], label=f"fitted Double Schechter function ({word})")
    with_legend(figure)
    box = figure.legends[0].get_window_extent()
    assert 0 < box.x0 < box.x1 < figure.bbox.x1 and box.y0 > axes.bbox.y1
