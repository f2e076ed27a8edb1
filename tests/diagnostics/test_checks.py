from dataclasses import replace

import numpy as np
import pytest

import copulf
from copulf.core.errors import ConvergenceError, InputError
from support.mocks import mock


def test_the_evolution_statistic_is_that_of_fitting_the_bins_together():
    whole = mock(n=1200)
    halves = [whole.take(whole.z < 0.025), whole.take(whole.z >= 0.025)]
    fits, together = [copulf.fit_blf(half, "z0") for half in halves], copulf.fit_blf(whole, "z0")
    test = copulf.evolution_test(halves, fits)
    gain = sum(fit.log_likelihood for fit in fits) - together.log_likelihood
    assert test.statistic == pytest.approx(2 * gain, abs=1e-3)
    assert test.common["rho"] == pytest.approx(together.rho, abs=1e-4)
    assert test.common_errors["rho"] == pytest.approx(together.rho_err, rel=0.05)


def test_the_evolution_test_refuses_unlike_or_overlapping_samples():
    one, other = mock(n=200), mock(n=200, seed=1)
    with pytest.raises(InputError, match="n0"):
        copulf.evolution_test([one, other], [copulf.fit_blf(one, "z0"), copulf.fit_blf(other, "z0", n0=0.3)])
    with pytest.raises(InputError, match="share galaxies"):
        copulf.evolution_test([one, replace(one, name="copy")], [copulf.fit_blf(one, "z0")] * 2)


def test_the_posterior_matches_the_curvature_and_a_short_chain_is_refused():
    sample = mock(selection="ir", n=400)
    fit = copulf.fit_blf(
        sample,
        {"fuv": "z0", "tir": {"form": "saunders", "alpha": 1.23, "sigma": 0.724, "log_phi_star": -2.0954}},
    )
    posterior = copulf.sample_posterior(sample, fit)
    errors = np.array(list(fit.errors.values()))
    assert np.abs((posterior.samples.mean(axis=0) - list(fit.parameters.values())) / errors).max() < 0.4
    assert posterior.samples.std(axis=0) == pytest.approx(errors, rel=0.2)
    with pytest.raises(ConvergenceError, match="autocorrelation"):
        copulf.sample_posterior(sample, fit, max_steps=40)
