import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from copulf.copulas.families import make_copula
from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Structure, correlation_of, gaussian_vine, make_vine
from copulf.core.errors import InputError
from support.vines import mixed_model, peer_vine

SHAPES = pytest.mark.parametrize(("dimension", "kind"), [(3, "C"), (3, "D"), (5, "C"), (5, "D"), (7, "D")])


def uniforms(points):
    return np.column_stack([ranks.u for ranks in points.values()])


@SHAPES
def test_density_and_rosenblatt_agree_with_pyvinecopulib(dimension, kind):
    vine = mixed_model(dimension, kind).vine
    points = vine.simulate(300, np.random.default_rng(1))
    peer = peer_vine(vine)
    assert_allclose(vine.log_pdf(points), np.log(peer.pdf(uniforms(points))), atol=1e-8, rtol=0)
    assert_allclose(uniforms(vine.rosenblatt(points)), peer.rosenblatt(uniforms(points)), atol=1e-8)


@SHAPES
def test_rosenblatt_inverts_in_the_tails(dimension, kind):
    vine = mixed_model(dimension, kind).vine
    rng = np.random.default_rng(2)
    levels = {band: Ranks(score=rng.normal(0, 2.5, 200)) for band in vine.structure.order}
    for band, ranks in vine.rosenblatt(vine.inverse_rosenblatt(levels)).items():
        assert_allclose(ranks.score, levels[band].score, atol=1e-6)


@pytest.mark.parametrize("kind", "CD")
@pytest.mark.parametrize("band", "abcd")
def test_draws_given_any_band_follow_the_vine(kind, band):
    vine, rng = mixed_model(4, kind).vine, np.random.default_rng(3)
    points = vine.simulate(5000, rng, {band: Ranks(score=rng.standard_normal(5000))})
    scores = np.array([ranks.score for ranks in vine.rosenblatt(points).values()])
    assert_allclose(np.cov(scores), np.eye(4), atol=0.07)
    assert np.corrcoef(points["a"].score, points["b"].score)[0, 1] > 0.5


@pytest.mark.parametrize("structure", [Structure(tuple("cadb")), Structure(tuple("bdac"), "D")], ids=str)
def test_gaussian_pairs_make_the_multivariate_normal(structure):
    rng = np.random.default_rng(4)
    correlation = np.corrcoef(rng.normal(size=(4, 7)))
    vine = gaussian_vine(structure, correlation, "abcd")
    scores = rng.normal(0, 3, (50, 4))
    expected = stats.multivariate_normal(cov=correlation).logpdf(scores) - stats.norm.logpdf(scores).sum(
        axis=1
    )
    assert_allclose(
        vine.log_pdf({b: Ranks(score=z) for b, z in zip("abcd", scores.T, strict=True)}), expected
    )
    assert_allclose(correlation_of(vine, "abcd"), correlation, atol=1e-12)


def test_a_pair_named_the_other_way_round_is_the_same_pair():
    clayton, rest = make_copula("clayton", (2,), 90), make_copula("gaussian", (0,))
    vine = make_vine("abc", {"b, a": clayton, "a,c": rest, "c,b|a": rest})
    points = vine.simulate(5, np.random.default_rng(5))
    assert_allclose(vine.log_pdf(points), clayton.log_pdf(points["b"], points["a"]))


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a,b", "a,c"], "one copula for each"), (["a,b", "a,c|b", "b,c"], "not a pair of the C-vine a, b, c")],
)
def test_wrong_pairs_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        make_vine("abc", dict.fromkeys(labels, make_copula("frank", (1,))))
