import numpy as np
import pytest
from numpy.testing import assert_allclose

from copulf.marginals.swml import connected, swml
from support.flux_limited import flux_limited


@pytest.mark.parametrize("weighted", [False, True])
def test_equals_the_iteration_of_the_original_paper(weighted):
    band, edges = flux_limited(0, 8).bands["fuv"], np.array([7, 8.5, 9, 9.3, 9.6, 10, 11.5])
    weight = np.random.default_rng(0).uniform(1, 3, len(band.cut)) if weighted else np.ones(len(band.cut))
    visible = np.clip((edges[1:] - band.cut[:, None]) / np.diff(edges), 0, 1)
    counts, expected = np.histogram(band.log_l, edges, weights=weight)[0], np.ones(6)
    for _ in range(3000):
        expected = counts / ((weight / (visible @ expected)) @ visible)
    shares, _ = swml(band.log_l, band.cut, edges, np.ones(6), weight if weighted else None)
    assert_allclose(shares, expected / expected.sum() * weight.sum(), rtol=1e-6)


@pytest.mark.parametrize("weight", [None, np.full(10, 5.0)])
def test_without_cuts_the_covariance_is_poisson_whatever_the_scale_of_the_weights(weight):
    counts, each = np.array([5, 3, 0, 2]), 1 if weight is None else 5
    log_l = np.repeat([0.5, 1.5, 2.5, 3.5], counts)
    density, covariance = swml(log_l, np.zeros(10), np.arange(5.0), np.ones(4), weight)
    assert_allclose(density, each * counts)
    assert_allclose(covariance, each**2 * np.diag(counts), atol=1e-10)


def test_bins_that_nothing_ties_to_the_rest_are_left_out():
    log_l, cut = np.array([0.5, 2.5, 3.5, 3.6, 7.5]), np.array([0, 2, 2.9, 3.5, 4])
    assert connected(log_l, cut, np.arange(9.0)).tolist() == [False, True, True, True, False]
