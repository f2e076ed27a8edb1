"""Estimates, intervals and p-values over many simulated samples. With -s, each test prints what it measured."""

import numpy as np
import pytest
from scipy import stats

import copulf
from copulf.diagnostics.comparisons import as_in_the_paper, detections_only
from copulf.marginals.literature import LITERATURE
from support.mocks import mock, model, recovery

pytestmark = pytest.mark.slow

AT_HALF_TAU = {"gaussian": np.sin(np.pi / 4), "gumbel": 2.0, "frank": 5.7363}


def rho_recovery(fits, truth):
    return recovery([fit.rho for fit in fits], [fit.rho_err for fit in fits], truth)


def is_calibrated(bias, coverage):
    return bias < 0.35 and 0.56 <= coverage <= 0.80


@pytest.mark.parametrize("rho", [0, 0.6, 0.95])
@pytest.mark.parametrize("selection", ["uv", "ir", "either"])
def test_rho_is_unbiased_and_its_intervals_cover(selection, rho):
    samples = [mock(model(rho), selection, 1000, seed) for seed in range(200)]
    found = rho_recovery([copulf.fit_blf(sample, "z0") for sample in samples], rho)
    dropped = rho_recovery([copulf.fit_blf(detections_only(sample), "z0") for sample in samples], rho)
    limits = np.mean([1 - len(detections_only(sample)) / 1000 for sample in samples])
    print(
        f"{selection}, ρ = {rho}, {limits:.0%} limits: {np.round(found, 2)}; dropped: {np.round(dropped, 2)}"
    )
    assert is_calibrated(*found)
    assert limits <= 0.2 or not is_calibrated(*dropped)


@pytest.mark.parametrize(
    ("n", "z_max", "cut", "depth"),
    [
        (3891, 0.1, {"tir": (0.36, "Jy", "60 um", "iras_60")}, {"fuv": (19.9, "ABmag", "1530 Angstrom")}),
        (606, 0.05, {"fuv": (17, "ABmag", "1530 Angstrom")}, {"tir": (0.2, "Jy", "60 um", "iras_60")}),
    ],
    ids=["ir", "uv"],
)
def test_the_papers_likelihood_is_biased_low_and_dropping_limits_high(n, z_max, cut, depth):
    limits = [{band: copulf.flux_limit(*words) for band, words in given.items()} for given in (cut, depth)]
    samples = [
        copulf.mock_catalogue(model(), copulf.Survey(1, (0.002, z_max), *limits), s, n) for s in range(40)
    ]
    ours, theirs, dropped = (
        np.mean([copulf.fit_blf(change(sample), "z0").rho for sample in samples])
        for change in (lambda sample: sample, as_in_the_paper, detections_only)
    )
    share = np.mean([1 - len(detections_only(sample)) / n for sample in samples])
    print(f"{share:.0%} limits: ours {ours:.3f}, the paper's {theirs:.3f}, limits dropped {dropped:.3f}")
    assert ours == pytest.approx(0.8, abs=0.007)
    assert theirs < 0.77 and dropped > 0.82


def test_the_joint_fit_survives_a_wrong_literature_knee_and_the_two_step_fit_does_not():
    truth = model(0.8, fuv=LITERATURE["z0"]["fuv"].shifted(log_l=0.3))
    samples = [mock(truth, "either", 4000, seed) for seed in range(200)]
    joint = [copulf.fit_blf(sample, "z0", joint=True, anchor="literature") for sample in samples]
    true = {f"{b}.{key}": value for b, m in truth.marginals.items() for key, value in m.values.items()}
    for index, name in enumerate(joint[0].parameters):
        estimates = [fit.parameters[name] for fit in joint]
        errors = [fit.covariance[index, index] ** 0.5 for fit in joint]
        coverage = recovery(estimates, errors, true.get(name, 0.8))[1]
        print(f"joint {name}: {coverage:.2f}")
        assert 0.56 <= coverage <= 0.80, name
    two_step = rho_recovery([copulf.fit_blf(sample, "z0") for sample in samples], 0.8)[1]
    print(f"two-step rho: {two_step:.2f}")
    assert two_step < 0.56


@pytest.mark.parametrize("family", AT_HALF_TAU)
def test_aic_picks_the_true_family(family):
    truth = model(copula=copulf.make_copula(family, [AT_HALF_TAU[family]]))
    assert truth.copula.tau == pytest.approx(0.5, abs=1e-4)
    chosen = [
        copulf.compare_families(mock(truth, "either", 4000, seed), "z0", AT_HALF_TAU).best
        for seed in range(40)
    ]
    right = np.mean([(fit.family, fit.model.copula.rotation) == (family, 0) for fit in chosen])
    print(f"{family}: {right:.0%}")
    assert right >= 0.9


def goodness_p_values(truth, count, n):
    samples = (mock(truth, "either", n, seed) for seed in range(count))
    return np.array(
        [copulf.goodness_of_fit(s, copulf.fit_blf(s, "z0"), seed=i).p_value for i, s in enumerate(samples)]
    )


def test_goodness_p_values_are_uniform_under_the_truth_and_small_otherwise():
    right = goodness_p_values(model(0.7), 100, 300)
    wrong = goodness_p_values(model(copula=copulf.make_copula("gumbel", [2.0])), 20, 1000)
    uniformity = stats.kstest(right, "uniform").pvalue
    print(f"truth: {np.mean(right <= 0.05):.0%} rejected, uniformity p = {uniformity:.2f}")
    print(f"wrong: {np.mean(wrong <= 0.05):.0%} rejected")
    assert uniformity > 0.01
    assert np.mean(wrong <= 0.05) >= 0.9


def evolution_p_values(rhos, count, joint):
    found, options = [], {"joint": True, "anchor": "literature"} if joint else {}
    for seed in range(count):
        samples = [mock(model(rho), "either", 600, [seed, index]) for index, rho in enumerate(rhos)]
        fits = [copulf.fit_blf(sample, "z0", **options) for sample in samples]
        found.append(copulf.evolution_test(samples, fits).p_value)
    return np.array(found)


@pytest.mark.parametrize(("joint", "count"), [(False, 200), (True, 80)])
def test_evolution_p_values_are_uniform_under_the_truth_and_small_otherwise(joint, count):
    right, wrong = evolution_p_values([0.8] * 3, count, joint), evolution_p_values([0.9, 0.8, 0.6], 10, joint)
    uniformity = stats.kstest(right, "uniform").pvalue
    print(f"joint={joint}: uniformity p = {uniformity:.2f}; largest p when ρ evolves {wrong.max():.1g}")
    assert uniformity > 0.01
    assert wrong.max() < 0.01
