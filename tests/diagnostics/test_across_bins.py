"""One fit across redshift bins. All the galaxies here are simulated."""

import json

import pytest

import copulf
from copulf.files import read_result
from copulf.pipeline.job import Job
from copulf.pipeline.steps import across_bins
from copulf.reporting.history import history_sentences
from copulf.samples.storage import save_sample
from support.epochs import BINS, bins


def test_pure_luminosity_evolution_is_accepted_and_measured():
    found = copulf.fit_across_bins(bins(0)[::-1], [0.5] * 3)
    assert min(found.p_value, found.p_dependence) > 0.05
    for row, (*_, truth) in zip(found.brightening[1:], BINS[1:], strict=True):
        for band, dex in zip(("fuv", "tir"), truth, strict=True):
            assert abs(row[band] - dex) < 3 * row[f"{band}_err"] < 0.15


def test_the_step_finds_a_weakening_relation_without_the_rejected_bin(tmp_path):
    inputs = {"sample": [], "smooth": []}
    for number, (sample, p_value) in enumerate(zip(bins(1, (0.8, 0.7, 0.6)), (0.3, 0.02, 0.6), strict=True)):
        inputs["sample"].append(tmp_path / f"{number}.fits")
        inputs["smooth"].append(tmp_path / f"{number}.json")
        save_sample(sample, inputs["sample"][-1])
        inputs["smooth"][-1].write_text(json.dumps({"p_value": p_value}))
    across_bins.run(Job(inputs, {"across_bins": [path := tmp_path / "deep.json"]}, {"name": "deep"}))
    found = read_result(path)
    assert max(found["p_value"], found["p_dependence"]) < 1e-3
    assert found["left_out"] == ["deep_z0.6-0.9"]
    assert "The dependence between the bands changes" in history_sentences([], [found])[0]


def test_rejected_or_overlapping_bins_get_no_test():
    near, middle, _ = (each.thinned(200) for each in bins(0))
    with pytest.raises(copulf.InputError, match="two bins whose smooth fits pass"):
        copulf.fit_across_bins([near, middle], [0.5, 0.01])
    with pytest.raises(copulf.InputError, match="overlap in redshift"):
        copulf.fit_across_bins([near, near], [0.5, 0.5])
