"""The lead figure and the smooth fit's tables, and fits in a notebook. All the galaxies here are simulated."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from scipy.spatial import KDTree

import copulf
from copulf.core import progress
from copulf.figures.overview import draw_overlay
from copulf.figures.relations import draw_relations
from copulf.pipeline import digest
from copulf.reporting.markup import band_phrases
from copulf.reporting.numbers import Row
from copulf.reporting.tables import Column
from support.steps import Steps
from support.vines import GAS, survey

TRUTH = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))


@pytest.fixture(scope="module")
def sample():
    drawn = copulf.mock_catalogue(TRUTH, copulf.Survey(20, (0.01, 0.05), cuts={"fuv": 8.0, "tir": 8.5}))
    return replace(drawn, name="own")


@pytest.fixture(scope="module")
def steps(tmp_path_factory, sample):
    labelled = sample.with_band("tir", quantity="other", unit="km/s", label="$W_{50}$")
    return Steps(tmp_path_factory.mktemp("lead"), labelled, relations=[], goodness_replicates=19).smoothed()


@pytest.fixture(scope="module")
def smooth(sample):
    return copulf.fit_smooth(sample)


def test_the_lead_figure_covers_the_data_and_hides_nothing(steps, sample):
    figure = draw_relations(steps.record)
    FigureCanvasAgg(figure).draw()
    (legend,), (axes, _) = figure.legends, figure.axes
    assert "W_{50}" in axes.get_ylabel() and "km/s" in axes.get_ylabel() and "odot" not in axes.get_ylabel()
    for (low, high), band in zip((axes.get_xlim(), axes.get_ylim()), sample.bands.values(), strict=True):
        assert low < band.log_l.min() and band.log_l.max() < high
    for box in (legend.get_window_extent(), *(each.get_tightbbox() for each in figure.axes)):
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
    assert not any(legend.get_window_extent().overlaps(each.bbox) for each in figure.axes)
    (contours,) = (each for each in axes.collections if isinstance(each, ContourSet))
    points = np.concatenate([path.vertices for path in contours.get_paths()])
    galaxies = KDTree(np.column_stack([band.log_l for band in sample.bands.values()]))
    assert len(points) > 100 and galaxies.query(points)[0].max() < 0.6


def test_with_no_smooth_fit_the_lead_figure_shows_the_galaxies(tmp_path, sample):
    few = sample.selected_in("tir").take(slice(12))
    steps = Steps(tmp_path, few).run(
        "functions", "functions", "relations", "smooth", "physical", "grid.fits", sfr_per_luminosity={}
    )
    (axes,) = draw_relations(steps.record).axes
    assert set(few.bands["tir"].log_l) == {y for line in axes.lines for y in line.get_ydata()}
    assert (
        steps.run("report_sample", "smooth_overlap.ecsv")
        and Table.read(*steps.files["smooth_overlap"])["note"][0]
    )


def test_the_tables_hold_the_fits_numbers_under_printable_names(steps):
    steps.run(
        "report_sample",
        "smooth_relations.ecsv",
        "smooth_functions.tex",
        "smooth_sums.ecsv",
        "smooth_overlap.ecsv",
    )
    table = Table.read(*steps.files["smooth_relations"])
    rows = table[table["band"] == "tir"]
    model = copulf.load_fit(*steps.files["smooth"]).model
    assert len(rows) > 10
    assert list(rows["median"]) == pytest.approx(model.conditional_quantile("tir", 0.5, rows["log_l"].data))
    text = steps.files["smooth_functions"][0].read_text()
    assert "$W_{50}$ &" in text and "tir" not in text and "nan" not in text
    assert Table.read(*steps.files["smooth_sums"])["band"].tolist() == ["fuv"]
    assert 0 < Table.read(*steps.files["smooth_overlap"])["overlap"].min() < 1


def test_latex_names_are_symbols_and_users_labels_stay_text():
    gas = survey(GAS, 5, 0)
    assert band_phrases(gas)["M_HI"] == r"$M_{\mathrm{HI}}$"
    for label in (r"$\input{x}$", "$a & b$", "50%"):
        shown = Column("band", "Band", "bands").latex(
            Row(band="hi").of_sample(gas.with_band("hi", label=label))
        )
        assert not any(raw in shown.replace(r"\&", "").replace(r"\%", "") for raw in (r"\input", "&", "%"))


def test_a_rejected_fit_is_marked_and_limits_do_not_bury_the_detections(steps):
    record = steps.record
    record.saved["smooth"]["goodness"] |= {"rejected": True, "verdict": "wrong"}
    limits = record.whole.with_band("tir", is_limit=np.arange(len(record.whole)) % 4 > 0)
    axes = draw_relations(replace(record, whole=limits)).axes[0]
    assert "smooth median (wrong)" in axes.get_legend_handles_labels()[1]
    drawn = sum(len(line.get_xdata()) for line in axes.lines if line.get_label() == "upper limits")
    assert 100 < drawn <= 250 < limits.bands["tir"].is_limit.sum()


def test_the_overlay_draws_each_sample_in_one_colour_in_every_panel(steps):
    records = [
        replace(steps.record, whole=replace(steps.record.whole, name=name)) for name in ("near", "far")
    ]
    panels = draw_overlay("mine", records).axes
    colours = {tuple(line.get_color() for line in axes.lines) for axes in panels}
    assert len(panels) == 4 and len(colours) == 1 and len(set(*colours)) == 2
    saved = np.array(steps.saved("physical")["functions"]["fuv"]["log_phi"], float)
    np.testing.assert_array_equal(panels[0].lines[0].get_ydata(), saved)


def test_the_overlay_converts_to_the_commonest_cosmology(steps):
    """With H0 = 100 in place of 70, distances are 0.7 times as large. A line width does not change."""
    whole = steps.record.whole.with_band("tir", distance_power=0)
    own = replace(steps.record, whole=whole)
    other = replace(own, whole=replace(whole, name="other", cosmology=copulf.Cosmology(h0=100)))
    figure = draw_overlay("mine", [own, other])
    shifts = [np.nanmean(axes.lines[1].get_xydata() - axes.lines[0].get_xydata(), 0) for axes in figure.axes]
    expected = np.log10(100 / 70) * np.array([[2, -3], [0, -3], [2, 0], [0, 2]])
    np.testing.assert_allclose(shifts, expected, atol=1e-4)
    assert "all for H₀ = 70" in figure.texts[0].get_text()


FITS = {
    "copula": lambda sample: copulf.fit_blf(sample, "z0"),
    "function": lambda sample: copulf.fit_function(sample, "tir"),
    "relation": lambda sample: copulf.fit_relation(sample, y="tir", x="fuv"),
    "vine": lambda _: copulf.fit_vine(
        survey(GAS, 100, 0), "masses", order=list(GAS.bands), families=["gaussian"]
    ),
}


@pytest.mark.parametrize("kind", [*FITS, "smooth"])
def test_every_fit_shows_itself_and_so_does_its_saved_copy(kind, sample, smooth, tmp_path):
    fit = smooth if kind == "smooth" else FITS[kind](sample)
    fit.save(tmp_path / "fit.json")
    loaded, table = copulf.load_fit(tmp_path / "fit.json"), fit.to_table()
    if kind == "smooth":
        row = table[len(table) // 4]
        assert row["median"] == pytest.approx(fit.model.conditional_quantile(row["band"], 0.5, row["log_l"]))
    else:
        assert dict(table.iterrows("parameter", "value")) == pytest.approx(fit.parameters)
    assert loaded.to_table().pformat() == table.pformat()
    for each in (fit, loaded):
        assert "<table" in each._repr_html_() and "simulated data" in each._repr_html_()
        axes = Figure().subplots()
        assert each.plot(ax=axes) is axes and axes.get_xlabel() and axes.get_ylabel()
        assert any(np.isfinite(line.get_ydata()).sum() > 10 for line in axes.lines if line.get_ls() == "-")
    with pytest.raises(copulf.InputError, match="cannot draw 'nuv'"):
        fit.plot(Figure().subplots(), band="nuv")


def test_a_workflows_smooth_fit_draws_itself_with_no_sample(steps):
    axes = copulf.load_fit(*steps.files["smooth"]).plot(Figure().subplots(), band="fuv")
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("log tir", "log fuv")


def test_names_stay_text_in_a_notebook(sample):
    named = replace(sample, bands={"<b>x": sample.bands["fuv"], "tir": sample.bands["tir"]})
    assert "<b>x" not in copulf.fit_relation(named, y="tir", x="<b>x")._repr_html_()


def test_fitting_needs_no_pictures_and_pictures_restyle_no_notebook(monkeypatch):
    parsed, parse = set(), digest._parse
    monkeypatch.setattr(digest, "_parse", lambda path: parsed.add(path.parent.name) or parse(path))
    for step in ("fit", "joint", "functions"):
        digest.code_digest.__wrapped__(step)
    assert "fitting" in parsed and not parsed & {"figures", "notebook"}
    code = (
        "import sys, copulf; copulf.fit_smooth, copulf.fit_blf\n"
        "assert not {'matplotlib', 'astropy.table'} & set(sys.modules)\n"
        "import matplotlib; before = matplotlib.rcParams['font.family']\n"
        "import copulf.notebook.plots; assert matplotlib.rcParams['font.family'] == before"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_only_long_work_in_a_notebook_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    assert list(progress.progress([1, 2], "Work")) == [1, 2] and not capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    assert (
        list(progress.progress([1, 2], "Work")) == [1, 2] and "Work: 0 of 2 done" in capsys.readouterr().err
    )
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 60)
    assert list(progress.progress([1, 2], "Work")) == [1, 2] and not capsys.readouterr().err
