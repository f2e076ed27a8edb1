"""The smooth model's integrals, draws and conditionals, on a rough surface that no fit would give."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.integrate import simpson
from scipy.interpolate import BSpline
from scipy.stats import kstest

from copulf.core.errors import InputError
from copulf.core.regions import Region
from copulf.models.smooth.grid import SmoothGrid
from copulf.models.smooth.model import Smoothing, SmoothModel

GRID = SmoothGrid({"a": 8 + 3 * np.linspace(0, 1, 20) ** 0.8, "b": np.linspace(7, 12, 20)}, 6, z_ref=0.5)
MODEL = SmoothModel(GRID, np.append(np.random.default_rng(0).normal(2, 2, 36), [2, -1]), Smoothing(0))
EDGES, Z = {"a": 9.63, "b": 9.21}, 0.9
KINDS = [(*sides, False) for sides in product(("at", "below", "above", None), repeat=2)]
KINDS += [("above", "above", True), ("at", "above", True)]


def region_of(first, second, either, size=1):
    sides = {"at": {}, "below": {}, "above": {}, None: {}}
    for (band, edge), side in zip(EDGES.items(), (first, second), strict=True):
        sides[side][band] = np.full(size, edge)
    return Region(np.full(size, Z), sides["at"], sides["below"], sides["above"], either)


def probability(region, model=MODEL):
    return np.exp(model.integral(region, 0).value(model))


def by_scipy(index, side):
    """What each node adds at, below or above the edge."""
    axis, borders = GRID.axes[index], GRID.axes[index].borders
    knots = np.pad(borders, 2)
    knots[:2] = borders[0] - axis.widths[0] * np.array([2, 1])
    knots[-2:] = borders[-1] + axis.widths[-1] * np.array([1, 2])
    basis = BSpline(knots, np.eye(len(axis)), 2)
    edge = list(EDGES.values())[index] - MODEL.evolution[index] * np.log10((1 + Z) / 1.5)
    low, high = {"below": (borders[0], edge), "above": (edge, borders[-1])}.get(side, borders[[0, -1]])
    return basis(edge) if side == "at" else basis.integrate(low, high)


@pytest.mark.parametrize(("first", "second", "either"), KINDS)
def test_every_kind_of_region_matches_scipys_splines(first, second, either):
    def mass(one, other):
        return by_scipy(0, one) @ (MODEL.surface + GRID.strays) @ by_scipy(1, other)

    expected = (
        mass(None, None) - mass("below", "below") if either and first == second else mass(first, second)
    )
    assert probability(region_of(first, second, either)) == pytest.approx(expected / mass(None, None))


@pytest.mark.parametrize(("first", "second", "either"), KINDS)
def test_gradients_match_differences(first, second, either):
    region = region_of(first, second, either)
    changes = [
        np.log(probability(region, MODEL.with_values(MODEL.values + step)))
        - np.log(probability(region, MODEL.with_values(MODEL.values - step)))
        for step in 1e-5 * np.eye(38)
    ]
    assert MODEL.integral(region, 0).gradient(MODEL)[1] == pytest.approx(np.array(changes) / 2e-5, abs=1e-7)


@pytest.mark.parametrize(("first", "second", "either"), KINDS)
def test_draws_fill_their_region_as_the_model_does(first, second, either):
    drawn = MODEL.draw_from(region_of(first, second, either, 20_000), np.random.default_rng(1))
    rng, size = np.random.default_rng(2), 150_000
    held = {
        band: np.full(size, EDGES[band])
        for band, side in zip("ab", (first, second), strict=True)
        if side == "at"
    }
    everyone = MODEL.draw_from(Region(np.full(size, Z), at=held), rng)

    def is_inside(values):
        tests = {"at": np.equal, "below": np.less, "above": np.greater, None: np.not_equal}
        each = [
            tests[side](values[band], EDGES[band]) for band, side in zip("ab", (first, second), strict=True)
        ]
        return np.any(each, axis=0) if either and first == second else np.all(each, axis=0)

    assert is_inside(drawn).all()
    inside = is_inside(everyone)
    share = probability(region_of(first, second, either)) / probability(Region(np.full(size, Z), at=held))[0]
    assert inside.mean() == pytest.approx(share[0], abs=0.005)
    for mix in (1, 0), (0, 1), (1, -1):
        ours, theirs = (np.dot(mix, [*each.values()]) for each in (drawn, everyone))
        assert kstest(ours, theirs[inside]).pvalue > 1e-4


@pytest.mark.parametrize("band", ["a", "b"])
def test_conditionals_agree_with_each_other_and_the_density(band):
    levels, given = np.array([[0.001], [0.3], [0.999]]), np.array([8.7, 10.1])
    quantiles = MODEL.conditional_quantile(band, levels, given, z=Z)
    assert MODEL.conditional_cdf(band, quantiles, given, z=Z) == pytest.approx(levels + 0 * given, abs=1e-5)
    x, other = np.linspace(5, quantiles[1, 0], 2001), MODEL.other_band(band)
    pdf = MODEL.conditional_pdf(band, x, {other: 8.7}, z=Z)
    assert simpson(pdf, x=x) == pytest.approx(0.3, abs=1e-5)
    assert MODEL.density({band: x, other: 8.7}, z=Z) == pytest.approx(pdf * MODEL.density({other: 8.7}, z=Z))


def test_far_outside_the_grid_only_strays_are_left():
    assert np.isnan(MODEL.conditional_quantile("a", 0.5, given=[30, np.nan])).all()
    assert MODEL.density(30, 30) == 0
    far = np.array([-99.0, 14, 99])
    assert (probability(Region(np.ones(3), at={"a": far, "b": far})) > 0).all()


def test_a_faint_tail_is_not_lost_beside_a_huge_bulk():
    steep = replace(MODEL, vector=np.append(np.repeat(np.linspace(150, 0, 6), 6), [0, 0]))
    x = np.linspace(10.5, GRID.axes[0].borders[-1], 20_001)
    expected = simpson(probability(Region(0 * x, at={"a": x}), steep), x=x)
    assert probability(Region(np.zeros(1), above={"a": x[:1]}), steep) / expected == pytest.approx(
        1, rel=1e-3
    )
    assert expected < 1e-25


def test_wrong_arguments_are_named():
    with pytest.raises(InputError, match="'c' is not a band"):
        MODEL.conditional_quantile("c", 0.5, 9.0)
    with pytest.raises(InputError, match="values of b alone"):
        MODEL.conditional_cdf("a", 9.0, {"a": 9.0})
    with pytest.raises(InputError, match="above 0 and below 1"):
        MODEL.conditional_quantile("a", 50, 9.0)
