"""What the summary and figures say when the marginals were fitted, and never cut."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table
from matplotlib.mathtext import MathTextParser

import copulf
from copulf.core.errors import MissingInput
from copulf.figures.copula import draw_floor
from copulf.figures.overview import draw_rho
from copulf.figures.relations import draw_ratios
from copulf.figures.style import axis_label
from copulf.models.copula.fitter import CopulaFitter
from copulf.reporting.markup import symbol
from copulf.reporting.names import in_words
from support.documents import text_of
from support.steps import Steps
from support.vines import sample_of


@pytest.fixture(scope="module")
def steps(tmp_path_factory):
    draws = np.random.default_rng(0).multivariate_normal([9, 10], [[0.2, 0.1], [0.1, 0.2]], 200)
    sample = sample_of(dict(zip("ab", draws.T, strict=True)), name="plain")
    marginals = {band: {"form": "log_normal"} for band in "ab"}
    settings = {"bootstrap": 0, "marginals": marginals, "families": ["gaussian", "clayton"]}
    return Steps(tmp_path_factory.mktemp("plain"), sample, **settings).fitted()


def test_the_summary_claims_no_floor_and_no_density(steps):
    record = steps.record
    text = text_of(steps.page)
    assert "depends on the floor" not in text and "log_phi_star" not in text
    assert "are not measured" in text
    with pytest.raises(MissingInput, match="No marginal is cut"):
        draw_floor(record)


def test_fitted_marginals_are_not_called_given(steps):
    for figure in (draw_ratios(steps.smoothed().record), draw_rho("mine", [steps.record])):
        assert figure.axes[0].get_legend_handles_labels()[1][0].startswith("fitted marginals")


def test_a_joint_fit_that_frees_nothing_more_is_made_once(steps, monkeypatch):
    assert steps.analysis.may_repeat_its_fit("plain")
    monkeypatch.setattr(CopulaFitter, "fit", lambda plan: pytest.fail("fitted again"))
    steps.run("joint", "joint")
    assert copulf.load_fit(*steps.files["joint"]).parameters == steps.saved("fixed")["parameters"]


def test_one_fit_under_three_names_is_tested_and_shown_once(steps):
    steps.run("rank_families", "families", "table.ecsv")
    table = Table.read(*steps.files["table"])
    assert set(table["marginals"]) == {"fixed"} and table["family"][0] == "gaussian"
    assert table["p_value"][0] == steps.saved("fixed")["p_value"]
    shown = [each.label for each in steps.record.models]
    assert shown == ["smooth model", "fitted marginals", "relation of M_B on M_A"]
    assert text_of(steps.page).count("Gaussian copula:") == 1
    tests = steps.run("judge_goodness", "goodness").saved("goodness")["models"]
    assert tests["fixed"] == tests["joint"] == tests["best"]
    assert tests["fixed"]["p_value"] == steps.saved("fixed")["p_value"]


def test_one_sample_is_drawn_at_one_redshift(steps):
    (axes,) = draw_rho("mine", [steps.record]).axes
    drawn = [points[0].get_xdata()[0] for points in axes.containers]
    assert np.abs(np.subtract(drawn, steps.record.z)).max() < 0.1 * np.ptp(axes.get_xlim())


def test_usual_band_names_get_their_usual_symbols(steps):
    band = steps.record.sample.bands["a"]
    symbols = [symbol(name, band)[11:-2] for name in ("l60", "l12", "lya", "halpha")]
    assert symbols == ["60", "12", "lya", r"H\alpha"]


@pytest.mark.parametrize(
    ("label", "shown"), [("$W_{50}$", "W_{50}"), (None, r"\mathrm{w}"), (r"$\nonsense{$", "nonsense")]
)
def test_another_quantity_is_drawn_under_its_own_label_and_unit(steps, label, shown):
    band = replace(steps.record.sample.bands["a"], quantity="other", unit="km/s", label=label)
    text = axis_label("w", replace(steps.record.sample, bands={"w": band}))
    assert shown in text and "km/s" in text and "odot" not in text
    MathTextParser("path").parse(text)


def test_a_signed_band_is_not_called_a_logarithm(steps):
    sample = steps.record.sample.with_band("a", quantity="other", unit="mag", is_signed=True)
    assert axis_label("a", sample) == r"$\mathrm{a}$ ($\mathrm{mag}$)"
    assert in_words("log a and log b", sample) == "a and log M_B"
