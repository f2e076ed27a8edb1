import numpy as np
import pytest
from scipy import stats

from copulf.core.errors import ConvergenceError
from copulf.fitting.optimise import Evaluation, maximise, summarise

DATA = np.random.default_rng(0).normal(3, 2, 500)


def normal(x):
    mean, sigma = x
    t = (DATA - mean) / sigma
    return summarise(stats.norm.logpdf(DATA, mean, sigma), np.array([t / sigma, (t**2 - 1) / sigma]))


@pytest.mark.parametrize("start", [(0, 1), (-9, 0.1), (9, 20)])
def test_finds_the_exact_estimates_and_errors(start):
    found = maximise(normal, start, [(-10, 10), (0.1, 20)])
    assert found.x == pytest.approx([DATA.mean(), DATA.std()], abs=2e-4)
    assert np.diag(found.covariance) == pytest.approx(DATA.var() / np.array([500, 1000]), rel=2e-3)
    assert not found.undetermined.any()


def test_a_maximum_on_a_bound_is_undetermined():
    found = maximise(normal, (0, 1), [(-10, 2), (0.1, 20)])
    assert found.x == pytest.approx([2, np.sqrt(np.mean((DATA - 2) ** 2))], abs=2e-4)
    assert found.undetermined.tolist() == [True, False]


def test_a_parameter_that_does_nothing_is_undetermined():
    def with_spare(x):
        value, gradient, scatter = normal(x[:2])
        return Evaluation(value, np.append(gradient, 0), np.pad(scatter, (0, 1)))

    assert maximise(with_spare, (0, 1, 0), [(-10, 10), (0.1, 20), (-1, 1)]).undetermined.tolist() == [0, 0, 1]


def test_a_saddle_is_not_taken_for_a_maximum():
    def double_peak(x):
        return Evaluation(float(-100 * (x[0] ** 2 - 1) ** 2), -400 * x * (x**2 - 1), np.array([[100.0]]))

    assert abs(maximise(double_peak, [0], [(-3, 3)]).x[0]) == pytest.approx(1, abs=1e-3)


def test_running_into_the_impossible_is_an_error():
    with pytest.raises(ConvergenceError, match="stalled"):
        maximise(lambda x: normal(x) if x[0] < 1 else None, (0, 2), [(-10, 10), (0.1, 20)])
