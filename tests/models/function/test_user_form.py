"""A user's own function, on a simulated survey and on the X-ray surveys of Fotopoulou et al. 2016."""

from dataclasses import replace
from functools import partial

import pytest

import copulf
from copulf.models.function.user_form import load_form
from support.functions import schechter, surveyed

TRUTH = {"knee": 10.0, "log_phi": -2.4, "slope": -1.3, "q": 3.0, "p": -2.0}
START = {"knee": 10.4, "log_phi": -3, "slope": -1, "q": 0, "p": 0}
fit = partial(copulf.fit_function, band="a", outliers="keep")


@pytest.fixture(scope="module")
def sample():
    return surveyed(partial(schechter, **TRUTH), 0, 1500, (0.3, 2.5), 4.8)


@pytest.fixture(scope="module")
def own(sample):
    return fit(sample, form=schechter, start=START)


def test_its_parameters_come_back_under_their_own_names(sample, own):
    assert list(own.parameters) == list(TRUTH)
    assert all(abs(own.parameters[name] - true) < 3 * own.errors[name] for name, true in TRUTH.items())
    built_in = fit(sample, form="schechter", evolve=["q", "p"])
    assert own.slope == pytest.approx(built_in.slope, abs=built_in.slope_err)
    # The counts add a little to what the shape knows.
    assert 0.5 < own.q_err / built_in.q_err < 1.05
    assert own.model.density(10.2, z=0.5) == pytest.approx(schechter(10.2, 0.5, **own.parameters))
    assert not copulf.goodness_of_fit(sample, own).rejected


def test_it_reopens_from_a_table_with_no_code(sample, own, tmp_path):
    own.save(tmp_path / "fit.json")
    loaded = copulf.load_fit(tmp_path / "fit.json")
    assert loaded.errors == own.errors and loaded.model.function.form.phi is not schechter
    assert loaded.log_probability(sample) == pytest.approx(own.log_probability(sample), abs=2e-3)
    for first, second in zip(own.nudged_models, loaded.nudged_models, strict=True):
        assert second.density([8, 10], z=2) == pytest.approx(first.density([8, 10], z=2), rel=1e-4)
    with pytest.raises(copulf.InputError, match="saved only up to"):
        loaded.model.density(10, z=6)


def test_without_an_area_only_the_shape_is_determined(sample):
    shape = fit(replace(sample, area_deg2=None), form=schechter, start=START)
    assert shape.undetermined == ("log_phi", "p") and abs(shape.q - 3) < 3 * shape.q_err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"form": schechter}, "needs `start`"),
        ({"form": schechter, "start": {"nee": 10}}, "unexpected keyword argument 'nee'"),
        ({"form": schechter, "start": {"knee": 2}}, "no positive density"),
        ({"form": schechter, "start": START, "evolve": True}, "leave `evolve` out"),
        ({"form": "schechter", "start": START}, "form of your own"),
    ],
)
def test_a_mistake_is_named(sample, options, message):
    with pytest.raises(copulf.InputError, match=message):
        fit(sample, **options)


def test_a_form_is_loaded_from_a_named_file(tmp_path):
    (tmp_path / "forms.py").write_text("def flat(log_l, z, level):\n    return level + 0 * log_l\n")
    (tmp_path / "broken.py").write_text("1 / 0\n")
    assert load_form("forms.py:flat", tmp_path)(9.0, 0.0, level=2) == 2
    for reference, message in [
        ("forms.py:x", "no function"),
        ("a.py:x", "no file"),
        ("broken.py:x", "failed"),
    ]:
        with pytest.raises(copulf.InputError, match=message):
            load_form(reference, tmp_path)
