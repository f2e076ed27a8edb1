"""A simulated sample with one planted outlier, through the workflow's steps."""

import pytest
from matplotlib.figure import Figure

from copulf.figures.galaxies import draw_galaxies
from copulf.pipeline.commands.check import check
from support.documents import text_of
from support.mocks import mock
from support.steps import Steps


def run_steps(folder, **settings):
    sample = mock(n=400)
    sample.bands["fuv"].log_l[7], sample.bands["fuv"].is_limit[7] = 11.4, False
    steps = Steps(folder, sample, marginals="z0", bootstrap=0, n0_scan=[], **settings)
    recipe = steps.analysis.settings(sample.name, "recipe") | {"sources": {}}
    whole, steps.settings = steps.settings, recipe
    steps.run("select", "sample.fits", "variants.fits", "export.ecsv", "ledger.ecsv", "dropped.ecsv")
    steps.settings = whole
    steps.run("mark_outliers", "sample.fits", "variants.fits")
    return steps.fitted().run("functions", "functions", "relations")


@pytest.mark.parametrize(("settings", "outliers"), [({}, ["8"]), ({"outliers": "keep"}, [])])
def test_every_result_has_the_same_outliers_and_they_are_told(tmp_path, settings, outliers):
    steps = run_steps(tmp_path, **settings)
    fixed, joint, functions = map(steps.saved, ("fixed", "joint", "functions"))
    for fit in (fixed, joint, functions["bands"]["fuv"]):
        assert fit["outliers"] == outliers
        assert ("8" in fit["influential"]) == (not outliers) or fit is fixed
        assert fit["kept"]["n_galaxies"] == fit["n_galaxies"] + 1 if outliers else fit["kept"] is None
    assert fixed["n0_scan"][0]["n_galaxies"] == 400 - len(outliers)

    page = text_of(steps.page)
    named = "1 galaxy is set aside as unlike the rest: 8 (log L_FUV = 11.40"
    assert (named in page, named in "".join(check(steps.analysis))) == (bool(outliers),) * 2
    assert ("Joint fit: with the outliers kept, ρ is" in page) == bool(outliers)
    assert ("8 moves" in page) == (not outliers)

    axes = Figure().subplots()
    draw_galaxies(axes, steps.record.whole, ("fuv", "tir"))
    crosses = [line.get_xdata().tolist() for line in axes.lines if line.get_marker() == "x"]
    assert crosses == [[11.4]] * len(outliers)
