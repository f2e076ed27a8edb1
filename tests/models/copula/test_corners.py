"""Samples whose likelihood has a second peak, and arguments that are easy to get wrong."""

from dataclasses import replace

import numpy as np
import pytest

import copulf
from copulf.core.errors import InputError
from copulf.fitting.estimation import best_fit, fit_model
from copulf.fitting.likelihood import Likelihood
from copulf.marginals.forms import LogNormal
from copulf.models.copula.floors import barrier
from copulf.models.copula.model import CopulaModel
from copulf.models.copula.preparation import prepare
from copulf.models.copula.restarts import _other_starts
from support.mocks import mock, model

pytestmark = pytest.mark.filterwarnings("error")

CUTS = {"fuv": lambda z: 7 + 20 * z, "tir": lambda z: 7.2 + 20 * z}
ABOVE_BOTH = copulf.Survey(1, (0.01, 0.05), CUTS, selection="both")


@pytest.mark.parametrize("rho", [-0.8, -0.5])
def test_two_cuts_do_not_turn_a_negative_correlation_positive(rho):
    fit = copulf.fit_blf(copulf.mock_catalogue(model(rho), ABOVE_BOTH, 6, 300), "z0")
    assert fit.rho == pytest.approx(rho, abs=0.06)


def test_steering_along_a_floor_does_not_end_at_a_lesser_maximum():
    sample = copulf.mock_catalogue(model(0.3), ABOVE_BOTH, 1, 300)
    fixed, joint = (copulf.fit_blf(sample, "z0", joint=joint) for joint in (False, True))
    assert joint.log_likelihood > fixed.log_likelihood + 1
    assert joint.rho == pytest.approx(0.3, abs=0.15)


@pytest.mark.slow
def test_a_joint_fit_below_the_given_marginals_is_started_again():
    sample = copulf.mock_catalogue(model(0.3), ABOVE_BOTH, 0, 300)
    _, free = prepare(sample, "z0", joint=True)
    astray = {"fuv.log_l_star": 12.0, "tir.log_l_star": 8.0, "tir.sigma": 3.0}
    _, pulled = prepare(sample, "z0", joint=True, priors={k: (v, 0.01) for k, v in astray.items()})
    start = CopulaModel.of(pulled, copulf.make_copula("gaussian", [0.3]))
    likelihood = Likelihood(sample, start)
    poor = fit_model(likelihood, start)
    fixed = copulf.fit_blf(sample, "z0")
    assert poor.log_likelihood < fixed.log_likelihood
    again = best_fit(likelihood, _other_starts(likelihood, replace(poor, undetermined=("rho",)), free))
    assert again.log_likelihood > fixed.log_likelihood


def test_a_free_log_normal_feels_its_floor_as_it_passes_n0():
    forms = dict.fromkeys(["fuv", "tir"], LogNormal(log_l_star=9, sigma=0.5, log_phi_star=-1))
    sample = copulf.mock_catalogue(model(0.6, **forms), copulf.Survey(1, (0.01, 0.05), {"fuv": 9}), n=200)
    free = replace(
        prepare(sample, forms, joint=True, anchor="literature")[1], marginals=model(**forms).marginals
    )
    at_n0, beside = (barrier(each, sample, 0).value for each in (free, free.with_values(free.values + 1e-8)))
    assert at_n0 == pytest.approx(beside, abs=1e-3)


def test_limits_with_blank_errors_scatter_as_the_detections_do():
    stated = blank = mock(n=300, errors={"fuv": 0.2, "tir": 0.2})
    for name, band in stated.bands.items():
        blank = blank.with_band(name, err=np.where(band.is_limit, np.nan, band.err))
    assert np.isnan(blank.bands["tir"].err).any()
    assert copulf.fit_blf(blank, "z0").rho == pytest.approx(copulf.fit_blf(stated, "z0").rho, abs=1e-9)


def test_a_model_gives_nan_where_it_has_no_answer():
    truth, given = model(), [9, 3, np.nan]
    for found in (
        truth.conditional_pdf("tir", 9, given),
        truth.conditional_cdf("tir", 9, given),
        truth.conditional_quantile("tir", 0.5, given),
    ):
        assert np.isnan(found).tolist() == [False, True, True]
    assert truth.density([3, -np.inf, np.nan], 9) == pytest.approx([0, 0, np.nan], nan_ok=True)
    assert truth.conditional_cdf("tir", -np.inf, 9) == pytest.approx(0)
    assert truth.conditional_quantile("tir", 0.5, 9, z=[0.1, 0.2]).shape == (2,)


def planned(cuts=None, **options):
    return copulf.Survey(1, (0, 0.1), cuts or {"tir": 9}, **options)


NO_WIDTH = {"fuv": "z0", "tir": {"form": "log_normal", "sigma": 0}}
MISTAKES = {
    "off the scale": lambda s, fit: fit.model.density(1e10, 1e10),
    "tir = 1e.10": lambda s, fit: copulf.predict_counts(fit.model, planned({"tir": 1e10})),
    "probability": lambda s, fit: fit.model.conditional_quantile("tir", [16, 84], 9),
    "no band 'fvu'": lambda s, fit: copulf.mock_catalogue(fit.model, planned(depths={"fvu": 8})),
    "no band 'ir'": lambda s, fit: copulf.mock_catalogue(fit.model, planned(), errors={"ir": 0.1}),
    "no galaxies above": lambda s, fit: copulf.mock_catalogue(fit.model, planned({"fuv": 14}), n=3),
    "selection": lambda s, fit: planned(selection="and"),
    "own sample": lambda s, fit: copulf.goodness_of_fit(s.take(slice(50)), fit),
    "in tir, fuv": lambda s, fit: copulf.goodness_of_fit(
        replace(s, bands=dict(reversed(s.bands.items()))), fit
    ),
    "replicates": lambda s, fit: copulf.goodness_of_fit(s, fit, replicates=0),
    "from the anchor": lambda s, fit: copulf.fit_blf(s, "z0", joint=True, priors={"tir.log_phi_star": 0.1}),
    "list of one or more": lambda s, fit: copulf.compare_families(s, "z0", families=[]),
    "sigma must be positive": lambda s, fit: copulf.fit_blf(s, NO_WIDTH),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistaken_argument_is_named(message):
    sample = mock(n=100)
    fit = copulf.fit_blf(sample, "z0")
    with pytest.raises(InputError, match=message):
        MISTAKES[message](sample, fit)


def test_hold_may_be_one_name_and_a_prior_an_array():
    _, free = prepare(mock(n=100), "z0", joint=True, hold="tir", priors={"fuv.alpha": np.array([1, 0.1])})
    assert free.labels == ["fuv.log_l_star", "fuv.log_phi_star", "fuv.alpha"]
    assert [parameter.prior for parameter in free.parameters] == [None, None, (1, 0.1)]


def test_a_common_parameter_on_its_bound_has_no_error():
    samples = [mock(n=200, seed=seed) for seed in (0, 1)]
    test = copulf.evolution_test(samples, [copulf.fit_blf(sample, "z0", "fgm") for sample in samples])
    assert test.common == {"theta": 1}
    assert np.isnan(test.common_errors["theta"])
