import numpy as np
import pytest
from numpy.testing import assert_allclose

from copulf.marginals import stepwise
from copulf.marginals.stepwise import Cells, swml
from support.flux_limited import flux_limited


@pytest.mark.parametrize("weighted", [False, True])
def test_equals_the_iteration_of_the_original_paper(weighted):
    band, edges = flux_limited(0, 8).bands["fuv"], np.array([7, 8.5, 9, 9.3, 9.6, 10, 11.5])
    weight = np.random.default_rng(0).uniform(1, 3, len(band.cut)) if weighted else np.ones(len(band.cut))
    visible = np.clip((edges[1:] - band.cut[:, None]) / np.diff(edges), 0, 1)
    counts, expected = np.histogram(band.log_l, edges, weights=weight)[0], np.ones(6)
    for _ in range(3000):
        expected = counts / ((weight / (visible @ expected)) @ visible)
    shares, *_ = swml(Cells.above_cuts(band.log_l, band.cut, edges, weight), weight, np.ones(len(weight)))
    assert_allclose(shares, expected / expected.sum() * weight.sum(), rtol=1e-6)


@pytest.mark.parametrize("each", [1, 5, 1e-6])
def test_without_cuts_the_covariance_is_poisson_whatever_the_scale_of_the_weights(each):
    counts = np.array([5, 3, 2])
    log_l = np.repeat([0.5, 1.5, 3.5], counts)
    cells = Cells.above_cuts(log_l, np.zeros(10), np.arange(5.0), np.ones(10))
    density, covariance, _ = swml(cells, np.full(10, each), np.ones(10))
    assert cells.steps[0].tolist() == [0, 1, 3]
    assert_allclose(density, each * counts)
    assert_allclose(covariance / each**2, np.diag(counts), atol=1e-10)


def test_bins_that_nothing_ties_to_the_rest_are_left_out():
    log_l, cut = np.array([0.5, 2.5, 3.5, 3.6, 7.5]), np.array([0, 2, 2.9, 3.5, 4])
    assert Cells.above_cuts(log_l, cut, np.arange(9.0), np.ones(5)).tied_together().tolist() == [
        False,
        True,
        True,
        True,
        False,
    ]


def test_the_weighted_covariance_sums_the_squares_of_the_galaxies_influences():
    band, edges = flux_limited(1, 1).bands["fuv"], np.array([7, 9.3, 9.6, 10, 11.5])
    weight = np.random.default_rng(0).uniform(1, 3, len(band.cut))
    cells = Cells.above_cuts(band.log_l, band.cut, edges, weight)
    volume = 1.0 + cells.cell
    density, covariance, _ = swml(cells, weight, volume)
    nudged = [swml(cells, weight * (1 + 1e-2 * one), volume)[0] for one in np.eye(len(weight))]
    influences = (np.array(nudged) - density) / 1e-2
    assert_allclose(influences.T @ influences, covariance, atol=0.01 * covariance.diagonal().min(), rtol=0.01)


def test_pooling_the_cuts_moves_no_step_by_a_fiftieth_of_its_error(monkeypatch):
    band, edges = flux_limited(2, 100).bands["fuv"], np.arange(7, 12, 0.05)
    band = band.take(Cells.above_cuts(band.log_l, band.cut, edges, np.ones(len(band.cut))).tied_together())
    ones = np.ones(len(band.cut))
    pooled = swml(Cells.above_cuts(band.log_l, band.cut, edges, ones), ones, ones)[0]
    monkeypatch.setattr(stepwise, "_FEWEST_POOLS_IN_A_STEP", 1000)
    exact, covariance, _ = swml(Cells.above_cuts(band.log_l, band.cut, edges, ones), ones, ones)
    assert 0 < np.abs((pooled - exact) / np.sqrt(np.diag(covariance))).max() < 0.02
