"""One fit across redshift bins. All the galaxies here are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest

import copulf
from copulf.core.files import read_result
from copulf.diagnostics import across_bins
from copulf.diagnostics.across_bins import drift_test
from copulf.pipeline.job import Job
from copulf.pipeline.steps import across_bins as step
from copulf.reporting.history import across_bins_sentence
from copulf.samples.sample import Band
from copulf.samples.storage import save_sample
from support.epochs import BINS, bins, miscalibrated
from support.mocks import mock


def test_pure_luminosity_evolution_is_accepted_and_measured():
    found = copulf.fit_across_bins(bins(0)[::-1])
    assert min(found.p_value, found.p_dependence) > 0.05
    for row, (*_, truth) in zip(found.brightening[1:], BINS[1:], strict=True):
        for band, dex in zip(("fuv", "tir"), truth, strict=True):
            assert abs(row[band] - dex) < 3 * row[f"{band}_err"] < 0.15


def test_the_step_finds_a_weakening_relation(tmp_path):
    paths = [tmp_path / f"{number}.fits" for number in range(3)]
    for sample, path in zip(bins(1, (0.8, 0.7, 0.6)), paths, strict=True):
        save_sample(sample, path)
    step.run(Job({"sample": paths}, {"across_bins": [path := tmp_path / "deep.json"]}, {"name": "deep"}))
    found = read_result(path)
    assert max(found["p_value"], found["p_dependence"]) < 1e-3
    assert "the dependence between the bands weakens" in across_bins_sentence(found)


def test_a_third_band_may_come_along():
    rng, samples = np.random.default_rng(0), []
    for each in bins(1, (0.8, 0.7, 0.6)):
        third = Band(rng.normal(10, 0.4, len(each)), np.zeros(len(each), bool), np.full(len(each), np.nan))
        samples.append(replace(each, bands=each.bands | {"mstar": third}))
    assert copulf.fit_across_bins(samples).dependence_sigma < -3


def test_rejected_or_overlapping_bins_get_no_test():
    near, middle, _ = (each.thinned(200) for each in bins(0))
    with pytest.raises(copulf.InputError, match="two bins that are not rejected"):
        copulf.fit_across_bins([near, middle], [0.5, 0.01])
    with pytest.raises(copulf.InputError, match="overlap in redshift"):
        copulf.fit_across_bins([near, near])


def test_fields_that_each_go_their_own_way_are_no_drift():
    rng, fields = np.random.default_rng(0), np.repeat(np.arange(30), 100)
    allowed_for, ignored = [], []
    for _ in range(100):
        parts = rng.normal(size=(5, 3000)) + 0.2 * rng.normal(size=(5, 30))[:, fields]
        for found, known in ((allowed_for, fields), (ignored, 0 * fields)):
            found.append(drift_test(parts.sum(axis=1), parts, np.zeros((5, 5)), known // 3, known).p_value)
    assert kstest(allowed_for, "uniform").pvalue > 0.01
    assert np.mean(np.less(ignored, 0.05)) > 0.6


@pytest.mark.slow
def test_the_p_values_are_uniform_when_only_luminosities_evolve():
    found = [copulf.fit_across_bins(bins(seed)) for seed in range(24)]
    for key in ("p_value", "p_dependence"):
        assert kstest([getattr(each, key) for each in found], "uniform").pvalue > 0.02


@pytest.mark.slow
def test_bins_that_differ_widely_get_a_verdict_but_no_common_fit():
    found = copulf.fit_across_bins(bins(1, (0.9, 0.65, 0.4)))
    assert found.p_value < 1e-4
    assert found.to_dict()["fit"] is None and np.isnan(found.brightening["fuv"]).all()


@pytest.mark.slow
def test_a_calibration_that_waves_in_redshift_is_not_evolution(monkeypatch):
    near, middle, far = bins(200)
    found = copulf.fit_across_bins(samples := [near, middle, miscalibrated(far)])
    unharmed = copulf.fit_across_bins([near, middle, far]).fit.log_likelihood
    assert found.p_value > 0.1 and found.fit.log_likelihood > unharmed - 25
    monkeypatch.setattr(across_bins, "_MOST_KNOTS", 1)
    assert copulf.fit_across_bins(samples).fit.log_likelihood < unharmed - 75


@pytest.mark.slow
def test_very_many_bins_leave_room_for_the_mixtures():
    sample = mock(n=9000).without_errors()
    bins = [replace(sample.take(rows), z_range=None) for rows in np.array_split(np.argsort(sample.z), 90)]
    assert copulf.fit_across_bins(bins).p_value > 0.001
