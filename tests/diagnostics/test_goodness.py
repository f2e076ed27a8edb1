from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

import copulf
from copulf.diagnostics import goodness
from copulf.diagnostics.depths import with_inferred_depths
from copulf.diagnostics.replicates import Twins
from copulf.fitting.estimation import refit
from copulf.fitting.mocks import censor, observe
from copulf.marginals.literature import LITERATURE
from copulf.models.copula.model import CopulaModel
from support.mocks import mock, model
from support.populations import two_populations
from support.public import build_public
from support.relations import SURVEYS, observed

FUV = LITERATURE["z0"]["fuv"]


def judged(sample, *family, **options):
    return copulf.goodness_of_fit(sample, copulf.fit_blf(sample, "z0", *family), **options)


def with_scattered_depths(n, seed):
    rng, template = np.random.default_rng([seed, 1]), mock(n=n, seed=seed)
    for name, band in template.bands.items():
        template = template.with_band(name, depth=np.minimum(band.depth + rng.normal(0.1, 0.25, n), band.cut))
    return observe(model(), template, rng)


def without_depths(sample):
    return sample.with_band("fuv", depth=None).with_band("tir", depth=None)


def test_the_truth_is_accepted_after_few_replicates():
    test = judged(mock(n=600))
    assert not test.rejected
    assert len(test.replicates) < 199
    assert [test.counts.observed.sum(), test.counts.predicted.sum()] == pytest.approx([600, 600])
    assert str(test).startswith("Not rejected: p = ")


@pytest.mark.parametrize(
    "truth",
    [model(copula=copulf.make_copula("gumbel", [2.0])), model(fuv=replace(FUV, alpha=FUV.alpha + 0.3))],
    ids=["family", "slope"],
)
def test_a_wrong_model_is_rejected(truth):
    assert judged(mock(truth, n=1500)).p_value <= 0.01


def test_a_parameter_on_its_bound_cannot_excuse_a_misfit():
    test = judged(mock(n=300), "fgm")
    assert (test.p_value, len(test.replicates)) == (0.01, 99)


def test_evolution_that_the_model_lacks_is_rejected_and_named():
    fuv, tir = model().marginals.values()
    truth = CopulaModel.of({"fuv": replace(fuv, z_ref=0.3).with_values(q=4.0), "tir": tir}, model().copula)
    sample = copulf.mock_catalogue(truth, copulf.Survey(1, (0.1, 0.6), {"fuv": 9.0}), n=1500)
    test = copulf.goodness_of_fit(sample, copulf.fit_function(sample, "fuv", "schechter", evolve=False))
    assert test.rejected
    assert any(test.worst.z_range)
    assert test.trend.startswith("less L_FUV at high z")
    assert not copulf.goodness_of_fit(
        sample, copulf.fit_function(sample, "fuv", "schechter", evolve=True)
    ).rejected


def test_the_worst_misfit_is_where_it_was_planted_and_is_counted_right():
    survey = copulf.Survey(10, (0.01, 0.05), {"tir": 10.0}, {"fuv": 8.5})
    sample = copulf.mock_catalogue(model(), survey, n=4000)
    fuv, tir = (band.log_l for band in sample.bands.values())
    planted = (tir > 10.6) & (sample.z > np.median(sample.z))
    sample = censor(sample, {"fuv": fuv - 0.8 * (planted | sample.bands["fuv"].is_limit), "tir": tir})
    test = judged(sample)
    inside = (sample.z >= test.worst.z_range[0]) & (sample.z < (test.worst.z_range[1] or 1))
    for name, (start, stop) in test.worst.cells.items():
        band = sample.bands[name]
        cell = np.where(band.is_limit, 0, 1 + np.digitize(band.log_l, test.counts.edges[name][1:-1]))
        inside &= (start <= cell) & (cell < stop)
    assert inside.sum() == test.worst.observed
    assert 10.4 < test.counts.edges["tir"][test.worst.cells["tir"][0] - 1] < 10.8
    assert ("too few" if test.worst.predicted < inside.sum() else "too many") in str(test.worst)


@pytest.mark.parametrize("name", SURVEYS)
def test_a_true_line_is_accepted_under_every_selection(name):
    sample = observed(0, 300, **SURVEYS[name])
    assert copulf.goodness_of_fit(sample, copulf.fit_relation(sample, "y", "x")).p_value > 0.01


def test_a_line_through_two_populations_is_rejected():
    sample = two_populations(600, 0)
    assert copulf.goodness_of_fit(sample, copulf.fit_relation(sample, "sfr", "mstar")).rejected


def test_the_linear_response_is_that_of_a_refit():
    sample, rng = mock(selection="uv", n=2000), np.random.default_rng(1)
    fit = copulf.fit_function(sample, "fuv", "schechter")
    twins, part = Twins(fit.model.part_of(sample), fit, rng), fit.model.part_of(sample)
    bright = twins.values["fuv"] > 9.8
    sets = rng.integers(twins.count + 1, size=(12, twins.groups))
    linear = twins.residuals(bright.reshape(-1, 1) * 1.0)(*twins.chosen(sets))[:, 0]
    sets = sets[:, np.arange(len(part)) % twins.groups]
    exact, unfitted = [], bright[sets, np.arange(len(part))].sum(axis=1)
    for own, count in zip(sets, unfitted, strict=True):
        replicate = part.with_band("fuv", log_l=twins.values["fuv"][own, np.arange(len(part))])
        form, cut = refit(replicate, fit).model.marginal.form, part.bands["fuv"].cut
        exact.append(count - np.exp(form.ln_cumulative(np.maximum(cut, 9.8)) - form.ln_cumulative(cut)).sum())
    assert np.std(linear - exact) < 0.15 * np.std(exact) < 0.15 * np.std(unfitted)


@pytest.mark.parametrize("most", [19, 199])
def test_stopping_early_keeps_p_values_uniform(most):
    rng = np.random.default_rng(0)
    normal = SimpleNamespace(of_replicates=lambda count: rng.normal(size=count))
    p_values = np.array([goodness._ranked(own, normal, most)[0] for own in rng.normal(size=4000)])
    for level in (0.05, 0.2, 0.5):
        assert np.mean(p_values <= level) == pytest.approx(level, abs=3 * (level / 4000) ** 0.5)


def test_inferred_depths_are_spread_like_the_true_ones():
    sample = with_scattered_depths(5000, 0)
    inferred = with_inferred_depths(without_depths(sample), np.random.default_rng(0)).bands["tir"]
    true, levels = sample.bands["tir"], [16, 50, 84]
    expected = np.percentile(true.depth - true.cut, levels)
    assert np.percentile(inferred.depth - true.cut, levels) == pytest.approx(expected, abs=0.03)
    assert abs(np.median((true.depth - true.cut)[true.is_limit]) - expected[1]) > 0.05


def test_a_table_without_depths_gets_a_verdict_that_says_so():
    sample = without_depths(with_scattered_depths(600, 1))
    right, wrong = judged(sample), judged(sample, "clayton")
    assert [right.rejected, wrong.rejected] == [False, True]
    assert "log_l_fuv_depth and log_l_tir_depth" in str(right)


def test_a_large_sample_is_judged_on_a_part(monkeypatch):
    monkeypatch.setattr(goodness, "_MOST_GALAXIES", 500)
    sample = mock(n=5000)
    test = copulf.goodness_of_fit(sample, copulf.fit_smooth(sample))
    assert test.counts.observed.sum() == 500
    assert not test.rejected
    assert "500 of the 5,000" in str(test)


def with_gaps_among_the_faint(seed):
    sample, rng = mock(selection="ir", n=1500, seed=seed), np.random.default_rng(seed)
    tir, fuv = sample.bands["tir"].log_l, sample.bands["fuv"]
    is_gap = rng.random(len(sample)) < np.where(tir < np.median(tir), 0.5, 0.05)
    return sample.with_band("fuv", log_l=np.where(is_gap, np.nan, fuv.log_l), is_limit=fuv.is_limit & ~is_gap)


def test_gaps_that_follow_another_band_reject_only_a_wrong_model():
    samples = [with_gaps_among_the_faint(seed) for seed in range(4)]
    assert sum(judged(sample).rejected for sample in samples) <= 1
    assert judged(samples[0], "clayton").rejected


@pytest.mark.slow
def test_the_seed_moves_a_real_p_value_little(shared):
    sample = build_public(shared, "nearby")[0]
    fit = copulf.fit_smooth(sample)
    p_values = [copulf.goodness_of_fit(sample, fit, seed=seed).p_value for seed in range(10)]
    print(np.round(p_values, 3))
    assert np.std(np.log(p_values)) < 0.45
