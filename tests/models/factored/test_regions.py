"""Integrals and draws of functions and lines in every kind of region, against sums over a fine grid."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from copulf.core.errors import MissingInput
from copulf.core.regions import Region
from copulf.marginals.forms import Schechter
from copulf.models.factored.factors import Evolution, Term
from copulf.models.function.companion import Companion
from copulf.models.function.function import Function
from copulf.models.function.model import FunctionModel
from copulf.models.line.line import Line
from copulf.models.line.model import RelationModel
from copulf.models.line.population import Population

Z = 0.83
DEX = np.log10((1 + Z) / 1.5)
STEP = 0.005
X, Y = (np.arange(low, low + 6, STEP) + STEP / 2 for low in (7, 6.5))
EDGES = {"x": (9.7, 10.2), "y": (9.3, 9.8)}


def evolution(**first_powers):
    return Evolution(0.5, {Term(label, 1): value for label, value in first_powers.items()}, 0.04)


def line_density(x, y):
    tilted = np.exp(-((x - 10) ** 2) / (2 * 0.5**2) + 3 * DEX * (x - 10) / 2)
    return tilted * stats.norm.pdf(y, 9.5 + 0.7 * (x - 10) + 1.5 * DEX, 0.3)


def function_density(x, y):
    ratio = 10 ** (x - 10 - 2 * DEX)
    schechter = np.log(10) * 10 ** (-2 - DEX) * ratio ** (1 - 1.3 + 0.5 * DEX) * np.exp(-ratio)
    return schechter * stats.norm.pdf(y, 9.5 + 0.7 * (x - 10), 0.3)


LINE = RelationModel(
    "x",
    "y",
    Line(10.0, (0.7, 9.5, 0.3)),
    (8.0, 12.0),
    (7.5, 11.5),
    Population.normal((8.0, 12.0), 10.0, 0.5),
    evolution=evolution(normalisation=1.5, population0=3.0),
)
FUNCTION = FunctionModel(
    "x",
    Function(Schechter(log_l_star=10.0, log_phi_star=-2.0, alpha=1.3)),
    (),
    Companion("y", (8.0, 12.0), (8.5, 10.5), (9.5, 1.4, 0, 0, np.log(0.3), 0, 0, 0, 0, 0)),
    evolution=evolution(log_l_star=2.0, log_phi_star=-1.0, slope=0.5),
)
SIDES = ["at", "above", "below", "above below", ""]
CASES = [
    pytest.param(model, density, sides, id=f"{name}: {sides}")
    for name, model, density in [("line", LINE, line_density), ("function", FUNCTION, function_density)]
    for sides in product(SIDES, SIDES)
    if model is LINE or sides[0] not in ("below", "")
]


def region_of(sides, size=1, either=False):
    edges = {"at": {}, "above": {}, "below": {}}
    for band, own in zip("xy", sides, strict=True):
        for side in own.split():
            edges[side][band] = np.full(size, EDGES[band][side == "below"])
    return Region(np.full(size, Z), **edges, either=either)


def cells(density, sides):
    """Return the points of each band in a region, and the galaxies in each cell of those."""
    points = []
    for grid, (low, high), own in zip((X, Y), EDGES.values(), sides, strict=True):
        inside = ((grid > low) | ("above" not in own)) & ((grid < high) | ("below" not in own))
        points.append(np.array([low]) if own == "at" else grid[inside])
    return points, density(points[0][:, None], points[1]) * STEP ** (2 - sides.count("at"))


@pytest.mark.parametrize(("model", "density", "sides"), CASES)
def test_integrals_gradients_and_draws(model, density, sides):
    points, counts = cells(density, sides)
    integral = model.integral(region_of(sides), 32)
    value, gradient = integral.gradient(model)
    assert np.exp(value) == pytest.approx(counts.sum(), rel=4e-3)
    direction = np.random.default_rng(0).normal(size=len(model.values))
    moved = integral.value(model.with_values(model.values + 1e-6 * direction))
    assert direction @ gradient == pytest.approx((moved - value) / 1e-6, rel=1e-3, abs=1e-4)

    drawn = model.draw_from(region_of(sides, 4000), np.random.default_rng(0))
    for band, own, weights in zip("xy", points, (counts.sum(axis=1), counts.sum(axis=0)), strict=True):
        below = np.searchsorted(np.sort(drawn[band]), own + STEP / 2) / 4000
        assert np.abs(below - weights.cumsum() / weights.sum()).max() < 0.03


def test_the_whole_of_a_population_that_does_not_evolve():
    static = replace(LINE, evolution=Evolution())
    whole, above = (static.integral(Region(np.ones(2), above=edge), 32) for edge in ({}, {"x": np.zeros(2)}))
    assert np.exp(whole.value(static)) == pytest.approx(0.5 * np.sqrt(2 * np.pi))
    assert whole.gradient(static)[1] == pytest.approx(above.gradient(static)[1], abs=1e-9)


def test_either_cut():
    counts = line_density(X[:, None], Y) * ((X[:, None] > 9.7) | (Y > 9.3)) * STEP**2
    region = region_of(("above", "above"), 4000, either=True)
    assert np.exp(LINE.integral(region, 32).value(LINE)) == pytest.approx(counts.sum(), rel=2e-3)
    drawn = LINE.draw_from(region, np.random.default_rng(0))
    assert ((drawn["x"] > 9.7) | (drawn["y"] > 9.3)).all()
    assert np.mean(drawn["x"] < 9.7) == pytest.approx(counts[X < 9.7].sum() / counts.sum(), abs=0.015)


@pytest.mark.parametrize("sides", [("below", ""), ("", "at"), ("", "")])
def test_what_a_model_cannot_say_is_refused(sides):
    conditional = RelationModel("x", "y", LINE.line, LINE.x_range, LINE.y_range)
    assert (conditional.given, LINE.given) == ("x", None)
    for model, reason in [(conditional, "conditional on x"), (FUNCTION, "too faint")]:
        with pytest.raises(MissingInput, match=reason):
            model.integral(region_of(sides), 32)
        with pytest.raises(MissingInput, match=reason):
            model.draw_from(region_of(sides), np.random.default_rng(0))
