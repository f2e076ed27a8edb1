import numpy as np
import pytest
from numpy.testing import assert_allclose

from copulf.core.errors import InputError
from copulf.marginals.c_minus import RiskSets, c_minus
from support.flux_limited import flux_limited


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.filterwarnings("ignore:It looks like your weights")
def test_equals_lifelines(ties, weighted):
    lifelines = pytest.importorskip("lifelines")
    band = flux_limited(0).bands["fuv"]
    log_l, cut = (band.log_l.round(1), band.cut.round(1)) if ties else (band.log_l, band.cut)
    weight = np.random.default_rng(0).uniform(1, 3, len(cut)) if weighted else None
    ours = c_minus(log_l, cut, weight)
    assert ours.used.all()
    # Lifelines has a subject at risk only after its entry; a galaxy at its cut is selected.
    theirs = lifelines.KaplanMeierFitter().fit(log_l, entry=cut - 1e-9, weights=weight)
    assert_allclose(ours.survival, theirs.predict(ours.log_l), rtol=1e-10, atol=1e-14)


def test_by_hand():
    found = c_minus([1, 2, 2, 3], [0, 0, 2, 0])
    assert_allclose([found.counts, found.at_risk], [[1, 2, 1], [3, 3, 1]])
    assert_allclose(found.survival, [2 / 3, 2 / 9, 0])
    assert_allclose(found.fraction_above([0, 1, 2, 2.5, 4]), [1, 1, 2 / 3, 2 / 9, 0])
    assert_allclose(c_minus([3, 1, 2, 4], -np.inf).survival, [0.75, 0.5, 0.25, 0])
    assert c_minus([1], [1]).survival.tolist() == [0]


def test_empty_risk_sets_at_either_end_are_reported_and_cost_only_their_galaxies():
    found = c_minus([1, 3, 4, 5, 9], [0, 2, 2, 2, 8])
    assert found.empty_risk_sets.tolist() == [1, 5]
    assert found.used.tolist() == [False, True, True, True, False]
    assert_allclose(found.survival, [2 / 3, 1 / 3, 0])


def test_small_rough_samples_never_give_nan():
    for seed in range(200):
        random = np.random.default_rng(seed)
        cut = random.uniform(0, 3, random.integers(1, 12)).round(1)
        log_l, weight = cut + random.exponential(0.4, len(cut)).round(1), random.integers(1, 4, len(cut))
        found = c_minus(log_l, cut, weight)
        assert found.survival[-1] == 0 and (found.survival[:-1] > 0).all()
        repeated = c_minus(*(np.repeat(values[found.used], weight[found.used]) for values in (log_l, cut)))
        assert_allclose(found.survival, repeated.survival)
        assert np.isfinite(RiskSets(log_l, cut).estimate(weight * random.random(len(cut))).survival).all()


def test_bootstrap_errors_are_binomial_without_cuts():
    risk = RiskSets(np.arange(400), np.full(400, -1))
    weights = np.random.default_rng(0).standard_exponential((2000, 400))
    estimates = list(map(risk.estimate, weights))
    drawn = np.array([each.fraction_above([100, 200]) for each in estimates])
    totals = np.array([each.counts.sum() for each in estimates])
    assert_allclose(drawn.std(axis=0), np.sqrt([0.75 * 0.25 / 400, 0.25 / 400]), rtol=0.06)
    assert totals.std() == pytest.approx(20, rel=0.06)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([], []), "one or more"),
        (([1, 2], [0, 0, 0]), "for each"),
        (([1, 2], [0, 3]), "index 1"),
        (([1, 2], [0, np.nan]), "index 1"),
        ((np.ma.masked_array([1, 2], [0, 1]), 0), "index 1"),
        (([1, 2], 0, [1, 0]), "positive"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        c_minus(*arguments)
