"""The quantities that a config names. All the galaxies here are simulated."""

import numpy as np
import pytest
from astropy.table import Table

import copulf
from copulf.figures.quantities import draw_quantity
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.pipeline.job import Job
from copulf.pipeline.steps import quantity as step
from copulf.reporting.quantities import Quantity
from support.steps import Steps
from support.vines import GAS, survey


def loaded(quantity, **settings):
    own = {"table": "a.csv", "bands": ["mstar", "hi"], "z_range": [0, 1], "quantities": {"q": quantity}}
    return load_analysis({"analysis": "mine", "samples": {"a": own | settings}})


@pytest.mark.parametrize(
    ("quantity", "message"),
    [
        ({"of": "hii - mstar"}, "did you mean 'hi'"),
        ({"of": "__import__('os')"}, "is not understood"),
        ({"of": "hi", "at": {"hi": 9}}, "only one value"),
        ({"of": "hi", "function": "hi"}, "exactly one of"),
        ({"function": "hi", "z": [0.5, 2]}, "2 is outside the sample"),
        ({"of": "hi > 9", "show": "median"}, "only a `mean`"),
        ({"of": "hi", "published": {"curve": "mstar - 1", "citation": "A 2000"}}, "add them to `at`"),
    ],
)
def test_a_mistake_is_refused_before_any_fit(quantity, message):
    with pytest.raises(copulf.InputError, match=message):
        loaded(quantity)


def test_a_blank_is_held_across_the_data_and_only_the_whole_sample_is_asked():
    samples = loaded({"of": "hi", "at": {"mstar": None}}, redshift_bins=[0, 0.5, 1]).samples
    assert [own.get("quantities") for own in samples.values()] == [
        {"q": {"of": "hi", "at": {"mstar": []}}},
        None,
        None,
    ]


def test_the_table_has_the_truth_at_each_redshift_and_the_page_shows_it(tmp_path):
    steps = Steps(tmp_path, sample := survey(GAS, 400, 1, {"mstar": 9.0}, name="own")).smoothed()
    z = np.quantile(sample.z, [0.4, 0.6]).tolist()
    asked = {"of": "hi - mstar", "at": {"mstar": [9.8, 15]}, "z": z, "label": "Gas <share>"}
    asked["published"] = {"curve": "exp(-mstar)", "citation": "Bai et al. 2015, ApJS 220, 6"}
    paths = {"table": [tmp_path / "q.ecsv", tmp_path / "q.tex"], "figure": [tmp_path / "q.png"]}
    paths["page"] = steps.files["quantities"] = [tmp_path / "q.json"]
    inputs = {role: steps.files[role] for role in ("sample", "smooth", "physical")}
    step.run(Job(inputs, paths, {"quantity_name": "q", "quantity": asked}))

    table = Table.read(paths["table"][0])
    assert (
        table["z"].tolist() == np.repeat(z, 2).tolist() and table["median"].mask.tolist() == [False, True] * 2
    )
    truth = GAS.conditional_quantile("hi", 0.5, {"mstar": 9.8}) - 9.8
    assert abs(table["median"][0] - truth) < 3.5 * table["median_err"][0] < 0.3
    assert "Gas &lt;share&gt;" in steps.page and "quantities/q.png" in steps.page
    quantity = Quantity(steps.record, asked)
    curve = draw_quantity(quantity).axes[0].lines[-1]
    assert curve.get_label() == "Bai et al. 2015"
    np.testing.assert_allclose(curve.get_ydata(), np.exp(-curve.get_xdata()))
    assert quantity.words("2 * 10 ** hi - mstar ** 2") == "2 × M_HI − (log M*)^2"
