"""Profile intervals, and fits from several starts, on simulated samples."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import copulf
from copulf.fitting.estimation import best_fit
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.preparation import as_fitted_sample
from copulf.fitting.profiles import profile_interval
from support.mocks import mock, model


def likelihood_of(sample, fit):
    return Likelihood(as_fitted_sample(sample, fit), fit.model)


def test_an_interval_ends_where_scipy_finds_that_ln_l_has_fallen_by_a_half():
    sample = mock(selection="uv", n=60)
    fit = copulf.fit_function(sample, "fuv", "schechter", outliers="keep")
    likelihood, labels = likelihood_of(sample, fit), list(fit.parameters)

    def minus_ln_l(slope, knee):
        values = fit.parameters | {"slope": slope[0], "log_l_star": knee}
        return -likelihood.total(fit.model.with_values(np.array([values[label] for label in labels])))

    low, high = profile_interval(likelihood, fit, "log_l_star")
    for end in (low, high):
        assert fit.log_likelihood + minimize(minus_ln_l, [fit.slope], (end,)).fun == pytest.approx(
            0.5, abs=0.01
        )
    assert high - fit.log_l_star > 1.1 * (fit.log_l_star - low)
    alpha, slope = (profile_interval(likelihood, fit, label) for label in ("alpha", "slope"))
    assert alpha == (-slope[1], -slope[0])
    with pytest.raises(copulf.InputError, match="did you mean 'slope'"):
        profile_interval(likelihood, fit, "slop")


def test_a_density_that_was_counted_has_an_interval_and_a_posterior_as_wide_as_its_error():
    sample = mock(selection="uv", n=500)
    fit = copulf.fit_function(sample, "fuv", "schechter", outliers="keep")
    ends = np.subtract(profile_interval(likelihood_of(sample, fit), fit, "log_phi_star"), fit.log_phi_star)
    assert ends / fit.log_phi_star_err == pytest.approx([-1, 1], abs=0.15)
    draws = copulf.sample_posterior(sample, fit).samples
    assert draws.std(axis=0) == pytest.approx([*fit.errors.values()], rel=0.15)
    assert (np.abs(draws.mean(axis=0) - fit.model.values) < 0.3 * draws.std(axis=0)).all()


def test_an_interval_that_reaches_a_bound_has_one_end():
    sample = mock(n=200)
    fit = copulf.fit_blf(sample, "z0", "fgm", outliers="keep")
    low, high = profile_interval(likelihood_of(sample, fit), fit, "theta")
    assert 0.5 < low < 1 and high == np.inf


def test_the_best_of_several_starts_is_kept_and_a_spare_replaces_one_that_fails():
    cuts = {"fuv": lambda z: 7 + 20 * z, "tir": lambda z: 7.2 + 20 * z}
    sample = copulf.mock_catalogue(
        model(-0.8), copulf.Survey(1, (0.01, 0.05), cuts, selection="both"), 6, 300
    )
    likelihood, lesser, right = Likelihood(sample, model()), model(0.8), model(-0.7)
    assert best_fit(likelihood, [lesser], spares=[right]).rho > 0
    assert best_fit(likelihood, [lesser, right]).rho == pytest.approx(-0.8, abs=0.06)
    impossible = replace(right, free=model(n0=1e-4).free)
    assert best_fit(likelihood, [impossible], spares=[right]).rho < 0
    with pytest.raises(copulf.ConvergenceError, match="cannot start"):
        best_fit(likelihood, [impossible])
