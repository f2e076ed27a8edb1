"""Scaling relations from a config. The galaxies are simulated."""

import pytest

import copulf
from copulf.reporting.verdicts import verdicts
from support.relations import SURVEYS, observed
from support.steps import Steps


def ran(folder, survey="cut in x, limits in y", **settings):
    return Steps(folder, observed(0, **SURVEYS[survey]), **settings).run(
        "functions", "functions", "relations"
    )


@pytest.mark.parametrize(("survey", "name"), [("cut in x, limits in y", "y on x"), ("cut in y", "x on y")])
def test_by_default_the_other_band_is_fitted_on_the_one_that_selects(tmp_path, survey, name):
    assert list(ran(tmp_path, survey).saved("relations")["lines"]) == [name]


def test_chosen_lines_are_saved_and_shown(tmp_path):
    steps = ran(tmp_path, given="x", relations=[{"y": "y", "x": "x", "pivot": 10}, {"y": "x", "x": "y"}])
    line = steps.saved("relations")["lines"]["y on x, at 10"]
    assert abs(line["normalisation"] - 9.5) < 3 * line["normalisation_err"] < 0.1
    shown = {verdict.model: verdict for verdict in verdicts(steps.record)}
    assert f"slope = {line['slope']:.3f}" in shown["Relation of L_Y on L_X, at 10"].answer
    assert "unknown rule" in shown["Relation of L_X on L_Y"].judgement


def test_an_unknown_band_is_refused_with_the_config(tmp_path):
    with pytest.raises(copulf.InputError, match="relations: 'yy' is not"):
        ran(tmp_path, relations=[{"y": "yy", "x": "x"}])
