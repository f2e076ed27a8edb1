"""Scaling relations from a config. The galaxies are simulated."""

import numpy as np
import pytest

import copulf
from copulf.figures.relations import draw_relations
from support.documents import text_of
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
    text = text_of(steps.page)
    assert f"Relation of L_Y on L_X, at 10, as a line: slope = {line['slope']:.3f}" in text
    assert "unknown rule" in text.partition("There is no relation of L_X on L_Y")[2]


def test_a_chosen_line_is_drawn_only_over_the_detections(tmp_path):
    record = ran(tmp_path, "cut in y", relations=[{"y": "y", "x": "x"}]).record
    (axes,) = draw_relations(record, with_lines=True).axes
    x, y = next(line for line in axes.lines if line.get_label().startswith("fitted line")).get_data()
    assert (x[0], x[-1]) == record.sample.bands["x"].detected_range
    assert np.abs(y - 9.5 - 0.7 * (x - 10)).max() < 0.2


def test_an_unknown_band_is_refused_with_the_config(tmp_path):
    with pytest.raises(copulf.InputError, match="relations: 'yy' is not"):
        ran(tmp_path, relations=[{"y": "yy", "x": "x"}])
