import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

import copulf
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.objective import Objective
from copulf.fitting.posterior import _converged_chain, _drifts, _settled
from copulf.fitting.proposals import Mixture
from support.clustered import PENCIL, clustered
from support.mocks import mock


def test_a_chain_weighs_a_curved_ridge_rightly():
    """x is normal, y follows x² closely, and z is skewed."""

    def ln_density(point):
        x, y, z = point
        return -(x**2) / 2 - ((y - x**2) / 0.3) ** 2 / 2 + z - np.exp(z)

    rng = np.random.default_rng(0)
    along = rng.uniform(-4, 4, 1000)
    ridge = rng.normal(np.column_stack([along, along**2, 0 * along]), [0, 0.3, 1])
    chain, tau = _converged_chain(ln_density, ridge[:12], ridge, 20_000, rng, "ridge")
    x, y, z = _settled(chain)[:: int(2 * tau)].reshape(-1, 3).T
    for levels in (stats.norm.cdf(x), stats.norm.cdf(y - x**2, scale=0.3), stats.expon.cdf(np.exp(z))):
        assert stats.kstest(levels, "uniform").pvalue > 0.005
    assert stats.kstest(x, "norm", (0, 0.7)).pvalue < 0.005


@pytest.mark.slow
def test_the_plateau_of_a_saunders_knee_gets_its_share():
    """Against Laplace's approximation at each L*. The fit's own error is the control."""
    sample = mock(selection="ir", n=400, seed=1)
    fit = copulf.fit_blf(sample, "z0", n0=10, joint=True, hold=["fuv.log_l_star", "fuv.alpha"])
    index = list(fit.parameters).index("tir.log_l_star")
    objective, x = Objective(Likelihood(sample, fit.model), fit.model), fit.model.values
    held, knees, ln_mass = np.arange(len(x)) == index, [], []
    for step in (-0.1, 0.1):
        there = x - min(step, 0) * held
        while abs(there[index] + step - x[index]) < 4:
            optimum = objective.maximum(there + step * held, held)
            there = optimum.x
            if optimum.on_bound.any() or optimum.value < fit.log_likelihood - 10:
                break
            knees.append(there[index])
            ln_mass.append(optimum.value + np.linalg.slogdet(optimum.covariance[~held][:, ~held])[1] / 2)
    far = x[index] - 2.5 * np.sqrt(fit.covariance[index, index])
    expected = softmax(ln_mass) @ np.less(knees, far)
    found = np.mean(copulf.sample_posterior(sample, fit).samples[:, index] < far)
    assert expected > 0.1 and found == pytest.approx(expected, abs=0.06)


def test_draws_of_a_clustered_sample_are_as_wide_as_its_errors():
    sample = clustered(0, 1000, **PENCIL)
    fit = copulf.fit_function(sample, "a", "schechter", evolve=False)
    spread = copulf.sample_posterior(sample, fit).samples.std(axis=0)
    assert spread == pytest.approx(list(fit.errors.values()), rel=0.12)
    assert spread[1] > 1.2 * fit.counting_errors["log_phi_star"]


def test_a_chain_that_is_still_spreading_drifts():
    steady = np.random.default_rng(2).standard_normal((40, 300, 12, 2))
    assert sum(_drifts(chain, tau=1) for chain in steady) < 7
    assert all(_drifts(chain * np.linspace(0.7, 1, 300)[:, None, None], tau=1) for chain in steady)


def test_a_mixture_draws_from_its_own_density():
    rng = np.random.default_rng(1)
    points = np.vstack([rng.normal(0, [1, 0.2], (600, 2)), rng.normal(4, [0.3, 1], (300, 2))])
    mixture = Mixture.fitted_to(points, rng)
    assert mixture.weights @ (mixture.means[:, 0] > 2.5) == pytest.approx(1 / 3, abs=0.02)
    parts = [
        stats.multivariate_t(mean, root @ root.T, df=5)
        for mean, root in zip(mixture.means, mixture.roots, strict=True)
    ]
    draws = mixture.draw(20_000, rng)
    ln_exact = np.log(mixture.weights @ [part.pdf(draws) for part in parts])
    assert np.ptp(mixture.ln_density(draws) - ln_exact) < 1e-9
    expected = np.vstack(
        [part.rvs(round(2e4 * share), rng) for part, share in zip(parts, mixture.weights, strict=True)]
    )
    assert (stats.ks_2samp(draws, expected).pvalue > 0.005).all()
