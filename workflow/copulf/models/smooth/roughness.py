"""The prior of the smooth model: a penalty on third derivatives, in the strength and shape that the data give it.

What the penalty leaves free is a quadratic in the two bands' normal scores, which is a Gaussian copula.
"""

from functools import cache, lru_cache
from itertools import product
from math import factorial

import numpy as np

from copulf.core.arrays import Floats
from copulf.models.smooth.model import Smoothing

# Slopes and curvatures of ln φ, over a ninth of the grid, that only keep finite what no galaxy constrains.
# The narrowest ridge that the grid can hold has about this curvature.
_LOOSE = 300.0
_LN_STRENGTHS = -10.0, 8.0
# The standard deviation of a normal prior on the shape of the smoothing, and the first steps of its search.
_SHAPE_PRIOR = 1.0
_STEPS = np.array([1.0, 0.25, 0.25])
_MOST_STEPS = 3


@cache
def _overlaps(splines: int) -> Floats:
    """∫ (derivative a of spline i)(derivative b of spline j), as (a, b, i, j), on an axis of length 9."""
    spacing = 9 / (splines - 3)
    nodes, weights = np.polynomial.legendre.leggauss(4)
    places = (np.arange(splines - 3)[:, None] + (nodes + 1) / 2).ravel()
    # An even cubic B-spline is the fourth difference of a truncated cube.
    past = places[:, None] - np.arange(-3, splines + 1)
    derivatives = np.array(
        [
            np.diff((past > 0) * past ** (3 - order), 4) / factorial(3 - order) / spacing**order
            for order in range(4)
        ]
    )
    return np.einsum("ani,n,bnj->abij", derivatives, np.tile(weights, splines - 3) * spacing / 2, derivatives)


@cache
def _products(splines: int, order: int) -> Floats:
    """The integrals of products of two partial derivatives of this order, as matrices over all the parameters."""
    along = _overlaps(splines)
    pairs = product(range(order + 1), repeat=2)
    return np.array([np.pad(np.kron(along[a, b], along[order - a, order - b]), (0, 2)) for a, b in pairs])


@cache
def _loose(splines: int) -> Floats:
    """On the level, the mean slopes and the curvatures, which the penalty leaves free."""
    level, ramp = np.ones(splines) / splines, np.linspace(-1, 1, splines) / (3 * splines)
    means = np.pad([np.kron(level, level) / 10, np.kron(ramp, level), np.kron(level, ramp)], [(0, 0), (0, 2)])
    curvatures = _products(splines, 2)[[0, 4, 4, 8]].sum(axis=0) / 9**2
    return (means.T @ means + curvatures) / _LOOSE**2


@lru_cache(maxsize=1)
def precision(splines: int, smoothing: Smoothing) -> Floats:
    """Of the normal prior on all the parameters, whose mean is zero."""
    ln_strength, shear, stretch, evolution_prior = smoothing
    metric = np.array(
        [
            [np.exp(-stretch) * np.cosh(shear), np.sinh(shear)],
            [np.sinh(shear), np.exp(stretch) * np.cosh(shear)],
        ]
    )
    # Of the eight third derivatives, how many times each is by the first band.
    orders = np.eye(4)[[sum(bands) for bands in product((0, 1), repeat=3)]]
    weights = np.exp(ln_strength) * orders.T @ np.kron(np.kron(metric, metric), metric) @ orders
    found = _loose(splines) + np.tensordot(weights.ravel(), _products(splines, 3), 1)
    found[[-2, -1], [-2, -1]] = evolution_prior**-2
    return found


def better_smoothing(
    splines: int, start: Smoothing, values: Floats, gradient: Floats, information: Floats
) -> tuple[Smoothing, float]:
    """Up the evidence, if ln L is the quadratic with these derivatives (Laplace); and the gain."""
    from scipy.linalg import cholesky, solve_triangular

    # Limits and strays can curve ln L upwards, along axes of which the data say next to nothing.
    curvatures, axes = np.linalg.eigh(information)
    information = axes * np.maximum(curvatures, 0) @ axes.T
    pull = information @ values + gradient

    @cache
    def evidence(smoothing: Smoothing) -> float:
        if not _LN_STRENGTHS[0] <= smoothing.ln_strength <= _LN_STRENGTHS[1]:
            return -np.inf
        prior = precision(splines, smoothing)
        before, after = (
            cholesky(each, lower=True, check_finite=False) for each in (prior, prior + information)
        )
        whitened = solve_triangular(after, pull, lower=True, check_finite=False)
        shape = (smoothing.shear**2 + smoothing.stretch**2) / _SHAPE_PRIOR**2
        return float((whitened @ whitened - shape) / 2 + np.log(before.diagonal() / after.diagonal()).sum())

    best = start
    for step in np.pad(np.diag(_STEPS), [(0, 0), (0, 1)]):
        for direction in step, -step:
            for _ in range(_MOST_STEPS):
                if evidence(trial := Smoothing(*np.add(best, direction).tolist())) <= evidence(best):
                    break
                best = trial
            if np.subtract(best, start) @ step:
                break
    return best, evidence(best) - evidence(start)
