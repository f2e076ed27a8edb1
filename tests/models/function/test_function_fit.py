"""One band's own function, on whole skies that are observed without the library's selection code."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import gamma, gammaincc

import copulf
from copulf.diagnostics.function_checks import by_field, scatter_between, worst_departure
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.mocks import observe
from copulf.marginals.literature import LITERATURE
from copulf.models.factored.factors import Term
from copulf.models.function.shape import starting_function
from support import skies
from support.mocks import assert_gradient_matches_differences, mock, model, recovery
from support.skies import TRUTH

SURVEYS = [
    skies.two_fields,
    skies.width_limited,
    skies.soft_limited,
    skies.noisy_fluxes,
    skies.photometric_redshifts,
]


def pulls(fit, truth=TRUTH):
    return np.array([(fit.parameters[name] - value) / fit.errors[name] for name, value in truth.items()])


def test_the_shape_is_that_of_the_incomplete_gamma_function():
    sample = skies.noisy_fluxes(0)[1]
    band = sample.bands["a"]

    def cost(values):
        x, lowest = (10 ** (log_l - values[0]) for log_l in (band.log_l, band.cut))
        s = values[1] + 1
        above = (gammaincc(s + 1, lowest) * gamma(s + 1) - lowest**s * np.exp(-lowest)) / s
        return -np.sum(np.log(np.log(10) * x**s * np.exp(-x) / above))

    expected = minimize(cost, [10.2, -1.4], method="Nelder-Mead", options={"xatol": 1e-5, "fatol": 1e-7})
    fit = copulf.fit_function(sample, "a", "schechter")
    assert [fit.parameters["log_l_star"], fit.parameters["slope"]] == pytest.approx(expected.x, abs=1e-3)
    assert fit.log_likelihood == pytest.approx(-expected.fun, abs=1e-3)


@pytest.mark.parametrize("survey", SURVEYS[:4])
def test_the_truth_is_recovered_and_saved_whole(survey, tmp_path):
    sample, control = survey(1)
    fit = copulf.fit_function(sample, "a", "schechter")
    assert np.abs(pulls(fit)).max() < 3 < np.abs(pulls(copulf.fit_function(control, "a", "schechter"))).max()
    fit.save(tmp_path / "fit.json")
    loaded = copulf.load_fit(tmp_path / "fit.json")
    assert (loaded.model, loaded.errors) == (fit.model, fit.errors)
    assert loaded.log_probability(sample).sum() == pytest.approx(fit.log_likelihood, abs=0.1)


@pytest.mark.parametrize("survey", [skies.width_limited, lambda seed: [mock(selection="both", seed=seed)]])
def test_a_function_with_a_companion_has_the_right_gradient_and_mocks(survey):
    sample = survey(2)[0].thinned(1500)
    band = next(iter(sample.bands))
    fit = copulf.fit_function(sample, band, "schechter", evolve=True)
    start = starting_function(sample, band, "schechter")
    start = start.with_terms({Term("log_l_star", 1): 2.0})
    assert_gradient_matches_differences(sample.thinned(40), start, rel=5e-3, abs=0.05)
    mocked = observe(fit.model, sample, np.random.default_rng(0))
    gradients = Likelihood(mocked, fit.model).gradient_per_galaxy(fit.model)[1]
    assert np.abs(gradients.sum(axis=1) / np.sqrt((gradients**2).sum(axis=1) + 1e-6)).max() < 4


def test_a_cut_in_another_band_is_allowed_for():
    sample, form = mock(selection="both", n=4000), LITERATURE["z0"]["fuv"]
    truth = {"log_l_star": form.log_l_star, "slope": -form.alpha}
    ignored = replace(sample.with_band("tir", cut=np.full(4000, np.nan)), selection="either")
    right, wrong = (
        np.abs(pulls(copulf.fit_function(each, "fuv", "schechter"), truth)).max()
        for each in (sample, ignored)
    )
    assert right < 3 < wrong


def test_evolution_is_fitted_only_where_the_data_demand_it():
    assert (
        np.abs(
            pulls(copulf.fit_function(skies.evolving_pair(0), "a", "schechter"), {"q": 3, "slope": -1.3})
        ).max()
        < 3
    )
    assert "q" not in copulf.fit_function(skies.evolving_pair(0, q=0), "a", "schechter").parameters


def test_errors_can_be_ignored():
    noisy, exact = skies.noisy_fluxes(0)
    ignored = copulf.fit_function(noisy, "a", "schechter", ignore_errors=True)
    assert ignored.parameters == copulf.fit_function(exact, "a", "schechter").parameters


def test_a_depth_that_varies_over_the_sky_needs_no_map():
    sample = replace(skies.two_fields(3)[0], fields=(), field_index=None)
    assert np.abs(pulls(copulf.fit_function(sample, "a", "schechter"))).max() < 3


def test_each_field_has_its_own_result():
    sample = skies.two_fields(0)[0]
    dense = replace(sample, fields=(sample.fields[0], replace(sample.fields[1], area_deg2=0.75)))
    wide, deep = (
        found := by_field(dense, copulf.fit_function(dense, "a", "schechter"), "schechter")
    ).values()
    assert deep["overdensity"] / wide["overdensity"] == pytest.approx(2, rel=0.2)
    assert wide["n_galaxies"] + deep["n_galaxies"] == len(sample)
    assert scatter_between(found)["slope"] == pytest.approx(abs(wide["slope"] - deep["slope"]) / 2**0.5)


def test_a_marginal_of_another_shape_is_flagged():
    sample, truth = mock(selection="uv", n=3000), model().marginals["fuv"]
    fit = copulf.fit_function(sample, "fuv", "schechter")
    assert not worst_departure(sample, fit, truth)["disagrees"]
    assert worst_departure(sample, fit, truth.with_values(alpha=1.6))["disagrees"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fvu",), "did you mean 'fuv'"),
        (("tir",), "log_l_tir_cut"),
        (("fuv", "schecter"), "did you mean 'schechter'"),
        (("fuv", {"form": "schechter", "log_phi_star": -2}), "leave log_phi_star out"),
        (("fuv", {"form": "schechter", "slope": -1, "log_l_star": 9}), "no shape to fit"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    with pytest.raises(copulf.InputError, match=message):
        copulf.fit_function(mock(selection="uv", n=100), *arguments)


@pytest.mark.parametrize("given", ["fuv", "tir"])
def test_a_sample_chosen_by_an_unknown_rule_has_no_function(given):
    with pytest.raises(copulf.InputError, match=f"chosen on {given} by an unknown rule"):
        copulf.fit_function(mock(selection="uv", n=100), "fuv", given=given)


def calibration(fits, truth):
    found = [
        recovery([fit.parameters[name] for fit in fits], [fit.errors[name] for fit in fits], value)
        for name, value in truth.items()
    ]
    return np.transpose(found)


def is_calibrated(biases, coverages):
    return biases.max() < 0.35 and coverages.min() >= 0.56 and coverages.max() <= 0.80


@pytest.mark.slow
@pytest.mark.parametrize("survey", SURVEYS)
def test_functions_are_unbiased_and_their_intervals_cover(survey):
    right, wrong = (
        calibration(
            [copulf.fit_function(sample, "a", "schechter", evolve=False) for sample in samples], TRUTH
        )
        for samples in zip(*map(survey, range(100)), strict=True)
    )
    print(
        f"{survey.__name__}: bias and coverage {right.round(2).tolist()}; control {wrong.round(2).tolist()}"
    )
    assert is_calibrated(*right)
    assert not is_calibrated(*wrong)


@pytest.mark.slow
def test_an_evolving_joint_fit_is_unbiased_and_its_intervals_cover():
    samples = [skies.evolving_pair(seed) for seed in range(100)]
    forms = {band: {"form": "schechter", **TRUTH} for band in "ba"}
    truth = {"rho": 0.7, "a.log_l_star": 10, "a.alpha": 1.3, "b.log_l_star": 10}
    fits = [copulf.fit_blf(sample, forms, n0=0.1, joint=True, evolve=True) for sample in samples]
    right = calibration(fits, truth | {"a.q": 3, "b.q": 3})
    wrong = calibration([copulf.fit_blf(sample, forms, n0=0.1, joint=True) for sample in samples[:15]], truth)
    print(f"evolution: bias and coverage {right.round(2).tolist()}; control {wrong.round(2).tolist()}")
    assert is_calibrated(*right)
    assert not is_calibrated(*wrong)
