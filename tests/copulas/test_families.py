"""One suite for every family."""

from functools import partial
from itertools import product
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import ndtri

from copulf.copulas.base import Term
from copulf.copulas.families import FAMILIES, candidates, copula_from_dict, make_copula
from copulf.copulas.ranks import Ranks
from copulf.core.errors import InputError
from support.exact_copulas import exact_terms, peer_copula, steepness

PARAMETERS = {
    "gaussian": [(0.8,), (-0.6,), (0.97,)],
    "student": [(0.7, 3.7), (-0.5, 2.2), (0.9, 41.5)],
    "fgm": [(0.7,), (-0.9,)],
    "clayton": [(2.3,)],
    "gumbel": [(2.1,)],
    "frank": [(8.8,), (-3.0,)],
    "joe": [(2.6,)],
    "bb1": [(0.8, 1.7)],
    "bb7": [(2.2, 1.3)],
    "bb8": [(6.0, 0.49)],
}
MEMBERS = [
    make_copula(name, parameters, rotation)
    for name, kind in FAMILIES.items()
    for parameters in PARAMETERS[name]
    for rotation in kind.rotations
]
CORNERS = [kind(corner) for kind in FAMILIES.values() for corner in product(*kind.bounds)]
NEAR_INDEPENDENCE = [
    make_copula(*member)
    for member in [
        ("gumbel", (1 + 1e-5,)),
        ("joe", (1 + 1e-5,)),
        ("frank", (1e-7,)),
        ("bb1", (0.01, 1.0001)),
        ("bb8", (3.0, 1 - 1e-9)),
        ("gaussian", (1e-9,)),
    ]
]
TERMS = get_args(Term)
# Tail probabilities of 1e-30, 1e-9 and 0.3, at both ends.
SCORES = [ndtri(1e-30), ndtri(1e-9), -0.5, 0.6, -ndtri(1e-9), -ndtri(1e-30)]


def each(members):
    ids = [f"{member.family}{member.rotation or ''}{member.parameters}" for member in members]
    return pytest.mark.parametrize("copula", members, ids=ids)


def grid(scores):
    return tuple(Ranks(score=axis.ravel()) for axis in np.meshgrid(scores, scores))


def assert_exact(copula, scores):
    u, v = grid(scores)
    expected = np.array([exact_terms(copula, x, y) for x, y in zip(u.score, v.score, strict=True)]).T
    h = copula.hfunc1(u, v)
    probabilities = [copula.log_cdf(u, v), copula.log_survival(u, v), copula.log_either(u, v)]
    assert_allclose([copula.log_pdf(u, v), h.ln_u, h.ln_s, *probabilities], expected, rtol=1e-10, atol=2e-9)


@each([member for member in MEMBERS if member.family != "fgm"])
def test_the_bulk_agrees_with_pyvinecopulib(copula):
    points = np.random.default_rng(1).uniform(0.05, 0.95, (300, 2))
    u, v = map(Ranks.from_uniform, points.T)
    peer = peer_copula(copula)
    assert_allclose(np.exp(copula.log_pdf(u, v)), peer.pdf(points), rtol=1e-8)
    for name in ("hfunc1", "hfunc2", "hinv1", "hinv2"):
        assert_allclose(getattr(copula, name)(u, v).u, getattr(peer, name)(points), atol=1e-8, err_msg=name)
    if copula.family != "student":
        assert_allclose(np.exp(copula.log_cdf(u, v)), peer.cdf(points), atol=1e-8)
    assert copula.tau == pytest.approx(peer.tau, abs=1e-6)


@each([member for member in MEMBERS if member.rotation in (0, 90)])
def test_the_far_tails_are_exact(copula):
    assert_exact(copula, [SCORES[0], -0.5, SCORES[-2], SCORES[-1]])


@pytest.mark.slow
@each([*MEMBERS, *NEAR_INDEPENDENCE])
def test_every_depth_is_exact(copula):
    assert_exact(copula, SCORES)


@pytest.mark.slow
@each([member for member in MEMBERS if member.rotation == 0 and member.family not in ("gaussian", "student")])
def test_tails_of_1e_268_are_exact(copula):
    assert_exact(copula, [-35.0, 0.6, 35.0])


@pytest.mark.slow
@each([corner for corner in CORNERS if corner.family not in ("gaussian", "student")])
def test_the_far_tails_are_exact_at_the_bounds(copula):
    """Shallower for the steepest members, whose exact values would take tens of thousands of digits."""
    deepest = -ndtri(10 ** -min(30, 2000 / steepness(copula)))
    assert_exact(copula, [-deepest, 0.6, deepest])


@each(MEMBERS)
def test_derivatives_match_differences(copula):
    u, v = grid([-7.0, -1.1, 0.3, 2.4, 8.0])
    step = 1e-4
    for term in TERMS:
        value, by_parameter, by_score = copula.slopes(term, u, v, by_score=True)
        evaluate = partial(copula.term, term)
        assert_allclose(value, evaluate(u, v), rtol=1e-12, atol=1e-12)
        ends = [
            [copula.with_parameters(copula.parameters + sign * shift).term(term, u, v) for sign in (1, -1)]
            for shift in step * np.eye(len(copula.parameters))
        ]
        ends.append([evaluate(u.shifted(sign * step), v) for sign in (1, -1)])
        ends.append([evaluate(u, v.shifted(sign * step)) for sign in (1, -1)])
        expected = [(above - below) / (2 * step) for above, below in ends]
        assert_allclose([*by_parameter, *by_score], expected, rtol=5e-5, atol=5e-5, err_msg=term)


@pytest.mark.parametrize("kind", FAMILIES.values())
def test_derivatives_hold_across_the_range(kind):
    """Of the density, and of the normal score that an h-function hands to the next tree."""
    rng, (low, high) = np.random.default_rng(4), np.transpose(kind.bounds)
    u, v = (Ranks(score=scores) for scores in rng.uniform(-2, 3.5, (2, 40)))
    for _ in range(10):
        copula = kind.nearest(
            low + (high - low) * rng.uniform(0.05, 0.98, len(low)) ** 3, rng.choice(kind.rotations)
        )
        terms, step = copula.at(u, v), 1e-6
        h, density = terms.hfunc(given_u=True), terms.density()
        is_exact = np.abs(h.ranks.score) < 30
        for index, shift in enumerate(step * np.eye(len(low))):
            above, below = (copula.with_parameters(copula.parameters + sign * shift) for sign in (1, -1))
            expected = (above.log_pdf(u, v) - below.log_pdf(u, v)) / (2 * step)
            assert_allclose(density.by_parameter[index], expected, rtol=5e-5, atol=5e-5)
            expected = (above.hfunc1(u, v).score - below.hfunc1(u, v).score) / (2 * step)
            found = h.by_parameter[index] * h.ranks.score_rate
            assert_allclose(found[is_exact], expected[is_exact], rtol=5e-5, atol=5e-5)


@each(MEMBERS)
def test_samples_follow_the_density(copula):
    """Counts in 5 × 5 cells against the density integrated over each; independence is the control."""
    u, v = copula.simulate(20_000, np.random.default_rng(2))
    edges = np.array([-6.5, -0.85, -0.25, 0.25, 0.85, 6.5])
    nodes, weights = np.polynomial.legendre.leggauss(50)
    scores = (edges[:-1, None] + np.outer(np.diff(edges), (nodes + 1) / 2)).ravel()
    mass = np.outer(np.diff(edges), weights / 2).ravel() * stats.norm.pdf(scores)
    density = np.exp(copula.log_pdf(Ranks(score=scores[:, None]), Ranks(score=scores)))
    cells = (density * np.outer(mass, mass)).reshape(5, 50, 5, 50).sum(axis=(1, 3))
    assert cells.sum() == pytest.approx(1, abs=1e-4)
    expected = 20_000 * cells

    def p_value(first, second):
        counts = np.histogram2d(first, second, [edges, edges])[0]
        return stats.chi2.sf(((counts - expected) ** 2 / (expected + 1)).sum(), 24)

    assert p_value(u.score, v.score) > 1e-3
    assert p_value(u.score, v.score[::-1]) < 1e-20
    assert stats.kendalltau(u.score, v.score).statistic == pytest.approx(copula.tau, abs=0.015)


@each([*MEMBERS, *CORNERS, *NEAR_INDEPENDENCE])
def test_inverses_hold_in_the_far_tails(copula):
    given, w = grid([*SCORES, *np.random.default_rng(3).normal(0, 3, 10)])
    # At ρ = 0.9999 and ν = 2 the conditional is so narrow that an error of 1e-10 in v grows a thousandfold.
    assert_allclose(copula.hfunc1(given, copula.hinv1(given, w)).score, w.score, atol=1e-6)
    assert_allclose(copula.hfunc2(copula.hinv2(w, given), given).score, w.score, atol=1e-6)


@each([*CORNERS, *(type(corner)(corner.parameters, 180) for corner in CORNERS if 180 in corner.rotations)])
def test_nothing_overflows_at_the_bounds(copula):
    u, v = grid([-60.0, -30.0, *SCORES, 0.0, 30.0, 60.0])
    with np.errstate(over="raise", invalid="raise"):
        for term in TERMS:
            assert np.isfinite(copula.term(term, u, v)).all(), term
        for term in ("log_pdf", "log_hfunc1"):
            _, by_parameter, by_score = copula.slopes(term, *grid(SCORES), by_score=True)
            assert np.isfinite([*by_parameter, *by_score]).all(), term


@each(MEMBERS)
def test_arguments_broadcast(copula):
    scores = np.array([-5.0, 0.2, 7.0])
    column, row = Ranks(score=scores[:, None]), Ranks(score=scores)
    flat = [Ranks(score=axis.ravel()) for axis in np.broadcast_arrays(column.score, row.score)]
    for term in TERMS:
        assert_allclose(copula.term(term, column, row).ravel(), copula.term(term, *flat), atol=1e-13)
    assert_allclose(copula.hinv1(column, row).score.ravel(), copula.hinv1(*flat).score)


@each(MEMBERS)
def test_tail_dependence_is_the_limit_on_the_diagonal(copula):
    faint, bright = Ranks(score=np.array([-34.0])), Ranks(score=np.array([34.0]))
    limits = [copula.log_cdf(faint, faint) - faint.ln_u, copula.log_survival(bright, bright) - bright.ln_s]
    assert_allclose(np.exp(limits).ravel(), copula.tail_dependence, atol=1e-4)


@pytest.mark.parametrize("tau", [-0.6, -0.2, 0.2, 0.5, 0.7])
def test_starts_have_about_the_wanted_tau(tau):
    for start in candidates(None, tau):
        reach = {"fgm": 2 / 9, "bb8": 0.6}.get(start.family, 1)
        assert start.tau == pytest.approx(np.clip(tau, -reach, reach), abs=0.06), start


def test_a_weak_tau_keeps_every_rotation():
    assert len(candidates(["gumbel", "frank"], tau=0.03)) == 5
    assert [each.rotation for each in candidates(["gumbel", "frank"], tau=-0.4)] == [90, 270, 0]


@each(MEMBERS)
def test_a_saved_copula_loads_again(copula):
    assert copula_from_dict(copula.to_dict()) == copula


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("gumble", (2,)), "did you mean 'gumbel'"),
        (("gumbel", (0.5,)), "theta from 1 to 50"),
        (("gumbel", (float("nan"),)), "theta from 1 to 50"),
        (("student", (0.5,)), "takes rho and nu"),
        (("student", {"rho": 0.5, "df": 3}), "takes rho and nu"),
        (("frank", (2,), 90), "no rotation 90"),
    ],
)
def test_a_bad_copula_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        make_copula(*arguments)
