from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Structure, gaussian_vine
from copulf.core.arrays import legendre, ln_normal_pdf
from copulf.core.parameter import Role
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.preparation import conditioned_on
from copulf.marginals.forms import LogNormal
from copulf.marginals.marginal import Marginal
from copulf.models.copula.free_marginals import FreeMarginals, declared_by
from copulf.models.copula.model import CopulaModel
from support.mocks import assert_gradient_matches_differences
from support.vines import GAS, mixed_model, peer_vine, sample_of, survey

DETECTED, LIMIT, MISSING = range(3)


def terms_of(sample, model):
    return Likelihood(sample, model).terms(model)


def integrated(vine, points, status):
    """ln of the vine's part alone, through standard normal marginals."""
    scores = {band: np.where(status[band] == MISSING, np.nan, points[band].score) for band in points}
    sample = sample_of(scores, {band: status[band] == LIMIT for band in points})
    normal = Marginal(LogNormal(log_l_star=0, log_phi_star=0, sigma=1), n0=1)
    of_marginals = sum(np.where(status[band] == DETECTED, ln_normal_pdf(scores[band]), 0) for band in points)
    return terms_of(sample, CopulaModel.of(dict.fromkeys(points, normal), vine)) - of_marginals


@pytest.mark.parametrize(("dimension", "kind"), list(product([3, 5], "CD")))
def test_complete_data_agree_with_pyvinecopulib(dimension, kind):
    model = mixed_model(dimension, kind)
    sample = survey(model, 500, 1)
    values = {name: band.log_l for name, band in sample.bands.items()}
    uniforms = np.column_stack([ranks.u for ranks in model.ranks(values).values()])
    of_marginals = sum(model.marginals[name].ln_pdf(log_l) for name, log_l in values.items())
    expected = np.log(peer_vine(model.vine).pdf(uniforms)) + of_marginals
    assert_allclose(terms_of(sample, model), expected, atol=1e-8, rtol=0)


def brute_force(vine, scores, status, nodes):
    """The density itself on a plain grid over every band that is not measured."""
    points, ln_weight = {}, 0.0
    hidden = [band for band, state in status.items() if state != DETECTED]
    for band, score in scores.items():
        if band in hidden:
            shape = [-1 if other == band else 1 for other in hidden]
            unit, weights = (column.reshape(shape) for column in legendre(nodes))
            length = (score if status[band] == LIMIT else 7) + 7
            score = length * unit - 7
            ln_weight = ln_weight + np.log(length * weights) + ln_normal_pdf(score)
        points[band] = Ranks(score=np.atleast_1d(score))
    return logsumexp(vine.log_pdf(points) + ln_weight)


def assert_integrates(vine, patterns, nodes, tolerance):
    bands = vine.structure.order
    points = vine.simulate(len(patterns), np.random.default_rng(2))
    expected = [
        brute_force(
            vine, {b: points[b].score[row] for b in bands}, dict(zip(bands, pattern, strict=True)), nodes
        )
        for row, pattern in enumerate(patterns)
    ]
    assert_allclose(
        integrated(vine, points, dict(zip(bands, np.transpose(patterns), strict=True))),
        expected,
        atol=tolerance,
        rtol=0,
    )


@pytest.mark.parametrize("model", [GAS, mixed_model(3, "D")], ids=["gas", "mixed"])
def test_every_pattern_of_three_bands_matches_brute_force(model):
    patterns = list(product([DETECTED, LIMIT, MISSING], repeat=3))
    assert_integrates(model.vine, [row for row in patterns if DETECTED in row], 250, 2e-4)
    assert_integrates(model.vine, [row for row in patterns if DETECTED not in row], 70, 2e-3)


@pytest.mark.parametrize(("dimension", "kind"), [(4, "C"), (4, "D"), (5, "C"), (5, "D")])
def test_two_limits_in_four_or_five_bands_match_brute_force(dimension, kind):
    patterns = [row for row in product(range(3), repeat=dimension) if np.count_nonzero(row) == 2]
    assert_integrates(mixed_model(dimension, kind).vine, patterns, 160, 2e-3)


@pytest.mark.parametrize("rho", [0.5, 0.995])
def test_a_limit_in_the_root_matches_its_closed_form_far_into_the_tails(rho):
    """A Gaussian copula can put the same band last, where no nodes are needed."""
    correlation = np.array([[1, rho, 0.4], [rho, 1, 0.42], [0.4, 0.42, 1]])
    rng = np.random.default_rng(3)
    points = {band: Ranks(score=rng.uniform(-2, 7, 300)) for band in "abc"}
    status = {"a": rng.choice([LIMIT, MISSING], 300), "b": np.zeros(300, int), "c": rng.choice(2, 300)}
    values = []
    for order in ("abc", "bca"):
        vine = gaussian_vine(Structure(tuple(order)), correlation, "abc")
        values.append(integrated(vine, points, status))
    assert_allclose(*values, atol=1e-4, rtol=1e-6)


@pytest.mark.parametrize("selection", ["either", "both"])
def test_a_missing_band_leaves_the_bivariate_likelihood(selection):
    rng = np.random.default_rng(4)
    cuts = {"mstar": np.where(rng.random(200) < 0.3, np.nan, 10.0), "h2": rng.uniform(8, 9, 200)}
    sample = survey(GAS, 200, 4, cuts, {"mstar": 9.0, "h2": 8.0}, selection=selection)
    assert sample.passes_cuts.all()
    pair = replace(sample, bands={band: sample.bands[band] for band in ("h2", "mstar")})
    expected = terms_of(
        pair, CopulaModel.of({band: GAS.marginals[band] for band in pair.bands}, GAS.vine.copulas[0])
    )
    assert_allclose(terms_of(sample.with_band("hi", log_l=np.full(200, np.nan)), GAS), expected, atol=1e-10)


@pytest.mark.parametrize(
    ("model", "cuts", "depths", "given"),
    [
        (GAS, {"mstar": 9.0}, {"hi": 8.5, "h2": 8.0}, None),
        (GAS, {"mstar": 9.0}, {"hi": 8.5, "h2": 8.0}, "mstar"),
        (GAS, {"hi": 9.0, "h2": 8.5}, {"mstar": 9.0, "hi": 8.5, "h2": 8.0}, None),
        (mixed_model(4, "D"), {"a": 8.0}, {"b": 8.0, "c": 7.0}, None),
    ],
    ids=["one cut", "given", "either cut", "two integrals"],
)
def test_the_gradient_matches_differences(model, cuts, depths, given):
    sample = survey(model, 40, 5, cuts, depths, weight=np.linspace(1, 2, 40))
    name = model.bands[2]
    gaps = np.arange(40) % 7 == 0
    band = sample.bands[name]
    sample = sample.with_band(name, log_l=np.where(gaps, np.nan, band.log_l), is_limit=band.is_limit & ~gaps)
    free = tuple(each for each in declared_by(model.marginals).values() if each.role is not Role.DENSITY)
    start = CopulaModel(FreeMarginals(model.marginals, free), model.vine)
    assert_gradient_matches_differences(conditioned_on(sample, given), start, rel=1e-4, abs=1e-4)
