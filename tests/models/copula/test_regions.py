"""A copula model's integrals and draws in every kind of region, against plain counts of its whole population."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import copulf
from copulf.core.errors import MissingInput
from copulf.core.regions import Region
from copulf.models.copula.free_marginals import FreeMarginals, declared_by
from support.vines import mixed_model

MODEL = mixed_model(3)
REGIONS = {
    "between": {"above": {"a": 8.0}, "below": {"a": 8.6}},
    "between and above": {"above": {"a": 8.0, "b": 8.2}, "below": {"a": 8.6}},
    "between in two": {"above": {"b": 7.5, "c": 7.2}, "below": {"b": 8.6, "c": 9.0}},
    "above and below": {"above": {"a": 8.0}, "below": {"b": 8.3}},
    "below": {"below": {"a": 8.0, "c": 8.0}},
    "above two that no first edge joins": {"above": {"b": 8.0, "c": 8.3}},
    "above three": {"above": {"a": 7.5, "b": 8.0, "c": 8.3}},
    "above either of three": {"above": {"a": 9.0, "b": 9.2, "c": 8.8}, "either": True},
    "either and below": {"above": {"a": 9.0, "b": 9.2}, "below": {"c": 8.8}, "either": True},
}


def region_of(size, either=False, **sides):
    filled = {side: {band: np.full(size, edge) for band, edge in own.items()} for side, own in sides.items()}
    return Region(np.zeros(size), either=either, **filled)


def inside(drawn, above=(), below=(), either=False):
    over = [drawn[band] > edge for band, edge in dict(above).items()]
    under = [drawn[band] < edge for band, edge in dict(below).items()]
    return np.all([np.any(over, axis=0), *under] if either else over + under, axis=0)


@pytest.fixture(scope="module")
def population():
    return MODEL.draw(100_000, np.random.default_rng(0))


@pytest.mark.parametrize("name", REGIONS)
def test_a_region_holds_and_yields_the_galaxies_that_are_counted_in_it(population, name):
    counted = inside(population, **REGIONS[name])
    share = np.exp(MODEL.integral(region_of(1, **REGIONS[name]), 32).value(MODEL)[0]) / MODEL.n0
    assert share == pytest.approx(counted.mean(), rel=3.5 / np.sqrt(counted.sum()))
    drawn = MODEL.draw_from(region_of(2000, **REGIONS[name]), np.random.default_rng(1))
    assert inside(drawn, **REGIONS[name]).all()
    assert min(stats.ks_2samp(drawn[band], population[band][counted]).pvalue for band in drawn) > 0.001


@pytest.mark.parametrize("name", ["between and above", "above and below", "above three", "either and below"])
def test_the_gradient_in_a_region_matches_differences(name):
    free = FreeMarginals(MODEL.marginals, tuple(declared_by(MODEL.marginals).values()))
    model = replace(MODEL, free=free)
    integral, x = model.integral(region_of(1, **REGIONS[name]), 32), model.values
    ends = [
        [integral.value(model.with_values(x + sign * step))[0] for step in 1e-5 * np.eye(len(x))]
        for sign in (1, -1)
    ]
    assert integral.gradient(model)[1][:, 0] == pytest.approx(np.subtract(*ends) / 2e-5, abs=1e-4)


def test_limits_on_other_bands_hold_at_a_given_value():
    limits, rng = {"above": {"b": 8.2}, "below": {"b": 9.0, "c": 8.0}}, np.random.default_rng(2)
    given = MODEL.draw(40_000, rng, {"a": 8.5})
    counted = inside(given, **limits)
    ln_n = MODEL.integral(region_of(1, at={"a": 8.5}, **limits), 32).value(MODEL)[0]
    assert np.exp(ln_n) / MODEL.density({"a": 8.5}) == pytest.approx(counted.mean(), rel=0.03)
    drawn = MODEL.draw_from(region_of(2000, at={"a": 8.5}, **limits), rng)
    assert min(stats.ks_2samp(drawn[band], given[band][counted]).pvalue for band in "bc") > 0.001


def test_an_interval_with_no_top_is_everything_above():
    with np.errstate(all="ignore"):
        bounded, whole = (
            MODEL.integral(region_of(1, above={"a": 8.0, "b": 8.0}, below=below), 32).value(MODEL)
            for below in ({"a": np.inf}, {})
        )
    assert bounded == pytest.approx(whole)


def test_a_region_that_cannot_be_drawn_from_says_why(monkeypatch):
    rng = np.random.default_rng(0)
    with pytest.raises(MissingInput, match="no edge joins"):
        MODEL.draw_from(region_of(1, at={"b": 8.0, "c": 8.0}), rng)
    monkeypatch.setattr("copulf.models.copula.draws._MOST_ROUNDS", 2)
    pair = copulf.make_model("z0", copulf.make_copula("gaussian", [0.99]))
    with pytest.raises(MissingInput, match="too few galaxies"):
        pair.draw_from(region_of(1, above={"tir": 11.0}, below={"fuv": 7.0}), rng)
