"""A sum of normal distributions: its mass in any box, the derivatives of that, and draws from it.

Split the bands that a box names into those that it is at (A) and those that it bounds (B). With r the edges less
the mean and S the covariance plus that of any errors (Bovy, Hogg & Roweis 2011), one component has the mass

    f = N(r_A; S_AA) Φ(r_B − C r_A; S_BB − C S_AB),   where C = S_BA S_AA⁻¹,

and Φ is the probability of an orthant. A normal density obeys ∂f/∂S = ½ ∂²f/∂r², so derivatives by the edges give
those by the covariance too (Plackett 1954). Arrays run as (bands, ..., components, galaxies).
"""

from functools import cache
from itertools import combinations

import numpy as np
from numpy.polynomial import chebyshev
from scipy.special import log_ndtr, ndtri_exp

from copulf.core.arrays import LN_2PI, Floats, Ints, legendre, ln_sum_and_shares
from copulf.samples.soft_limits import gauss_rule

# An orthant of two to six bands takes so many nodes along each band but the last.
_NODES = {2: 7, 3: 6, 4: 4, 5: 3, 6: 3}
# Tables are even in asinh of a standard score. Their ends are as good as infinite.
_LOWEST, _HIGHEST = -10.0, 3.0
_DRAWS_AT_ONCE = 2**14


def conditioned(
    offsets: Floats, covariance: Floats, held: int
) -> tuple[Floats, Floats, Floats, list[Floats]]:
    """Condition on the first few bands, one at a time.

    Return ln of the density there, the other bands' offsets and covariance, and each step's r/S, 1/S and C.
    """
    ln_density, steps = np.zeros(1), []
    for _ in range(held):
        precision = 1 / covariance[0, 0]
        scaled, slopes = offsets[0] * precision, covariance[0, 1:] * precision
        ln_density = ln_density + (np.log(precision) - LN_2PI - offsets[0] * scaled) / 2
        offsets = offsets[1:] - slopes * offsets[0]
        covariance = covariance[1:, 1:] - slopes[:, None] * covariance[0, 1:]
        steps += [scaled, precision, slopes]
    return ln_density, offsets, covariance, steps


def ln_mass(offsets: Floats, covariance: Floats, held: int) -> Floats:
    """Return ln f, where the first `held` bands are at their edges and the others below theirs."""
    ln_density, offsets, covariance, _ = conditioned(offsets, covariance, held)
    return ln_density + _ln_below(offsets, covariance)


def ln_mass_and_derivatives(offsets: Floats, covariance: Floats, held: int) -> tuple[Floats, Floats, Floats]:
    """Return `ln_mass`, and its first and second derivatives by the offsets."""
    ln_density, rest, spread, steps = conditioned(offsets, covariance, held)
    ln_orthant = _ln_below(rest, spread)
    first = np.empty(offsets.shape)
    second = np.empty(covariance.shape[:2] + (rest.shape[1:] if len(rest) else covariance.shape[2:]))
    if len(rest):
        first[held:], second[held:, held:] = _orthant_derivatives(rest, spread, ln_orthant)
    # The chain rule goes back through the steps, each of which lowered the later offsets by C r.
    for band in reversed(range(held)):
        (scaled, precision, slopes), later = steps[3 * band : 3 * band + 3], slice(band + 1, None)
        first[band] = -scaled - _dot(slopes, first[later])
        second[band, later] = second[later, band] = -_dot(slopes, second[later, later])
        second[band, band] = -precision - _dot(slopes, second[band, later])
    return ln_density + ln_orthant, first, second


def _dot(one: Floats, other: Floats) -> Floats:
    return np.einsum("b...,b...->...", one, other)


def _orthant_derivatives(offsets: Floats, covariance: Floats, ln_whole: Floats) -> tuple[Floats, Floats]:
    """A derivative of Φ by some bounds is the mass on the face where those bands are at their bounds."""
    bands = range(len(offsets))

    def on_face(*held: int) -> Floats:
        order = [*held, *(band for band in bands if band not in held)]
        ln_face = ln_mass(offsets[order], covariance[order][:, order], len(held))
        # Far out, where a component has no share in any sum, the ratio is too rough to be left unbounded.
        return np.exp(np.clip(ln_face - ln_whole, -700, 50))

    first, second = np.array([on_face(band) for band in bands]), np.zeros((len(bands), *offsets.shape))
    for one, other in combinations(bands, 2):
        second[one, other] = second[other, one] = on_face(one, other)
    second[bands, bands] = -(offsets * first + _dot(covariance, second)) / covariance[bands, bands]
    return first, second - first[:, None] * first


def _ln_below(offsets: Floats, covariance: Floats) -> Floats:
    if not len(offsets):
        return np.zeros(offsets.shape[1:])
    scales = 1 / np.sqrt(np.einsum("bb...->b...", covariance))
    return ln_orthant(offsets * scales, covariance * scales * scales[:, None], _NODES.get(len(offsets), 0))


def ln_orthant(scores: Floats, correlation: Floats, nodes: int) -> Floats:
    """Return ln Prob(every standard normal variable is below its score), by sequential conditioning (Genz 1992).

    The tightest bound goes first, which leaves a smooth integrand however far out in the tail the orthant lies. Its
    variable is summed over by Gauss's rule for a normal distribution that ends at the bound.
    """
    if len(scores) == 1:
        return _looked_up(_ln_normal_table(), scores[0])
    if len(scores) == 2:
        scores = np.array([np.minimum(*scores), np.maximum(*scores)])
    else:
        order = np.argsort(scores, axis=0)
        scores = np.take_along_axis(scores, order, 0)
        correlation = np.take_along_axis(np.take_along_axis(correlation, order[None], 1), order[:, None], 0)
    depths, ln_weights = _looked_up(_gauss_table(nodes), scores[0])
    slopes = correlation[0, 1:, None]
    scales = np.maximum(1 - slopes**2, 1e-12) ** -0.5
    partial = (correlation[1:, 1:, None] - slopes[:, None] * slopes) * scales[:, None] * scales
    rest = (scores[1:, None] - slopes * scores[0]) * scales + slopes * scales * depths
    ln_rest = ln_sum_and_shares(ln_orthant(rest, partial, nodes) + ln_weights)[0]
    return ln_orthant(scores[:1], correlation, nodes) + ln_rest


def _looked_up(table: tuple[Floats, Floats], scores: Floats) -> Floats:
    """Interpolate a table of values and their steps. This is several times as fast as SciPy's ln Φ."""
    values, steps = table
    places = (np.arcsinh(scores).clip(_LOWEST, _HIGHEST) - _LOWEST) * (steps.shape[-1] / (_HIGHEST - _LOWEST))
    with np.errstate(invalid="ignore"):
        knots = places.astype(np.intp)
    return values.take(knots, -1, mode="clip") + (places - knots) * steps.take(knots, -1, mode="clip")


@cache
def _ln_normal_table() -> tuple[Floats, Floats]:
    values = log_ndtr(np.sinh(np.linspace(_LOWEST, _HIGHEST, 2**16)))
    return values, np.diff(values)


@cache
def _gauss_table(nodes: int) -> tuple[Floats, Floats]:
    """Tabulate how far the nodes lie under the bound, and ln of their weights.

    The rules are Gauss's in the root of that depth, so that they crowd towards the bound, where the integrand is steep.
    """
    (unit, widths), places, rules = legendre(48), chebyshev.chebpts2(128), []
    for score in np.sinh(_LOWEST + (_HIGHEST - _LOWEST) * (places + 1) / 2):
        roots = unit * np.sqrt(score + np.hypot(min(score, 0), 8))
        weights = np.exp(score * roots**2 - roots**4 / 2) * roots * widths
        roots, weights = gauss_rule(roots, weights / weights.sum(), nodes)
        rules.append([*roots**2, *np.log(weights)])
    # The rules change smoothly, so a polynomial through a few of them fills the table.
    values = chebyshev.chebvander(np.linspace(-1, 1, 2**12), 100) @ chebyshev.chebfit(places, rules, 100)
    table = np.ascontiguousarray(values.T, float).reshape(2, nodes, -1)
    return table, np.diff(table)


def draw(
    ln_weight: Floats,
    mean: Floats,
    covariance: Floats,
    bounds: tuple[Ints, Floats, Floats],
    is_either: bool,
    rng: np.random.Generator,
) -> Floats:
    """Draw one galaxy from each of these sums. The `bounds` are the bands, signs and edges of sign × value < edge.

    Each trial picks a component and one of its bounds, in proportion to the mass within that bound, and draws there.
    It is kept if it meets the other bounds too. Where any bound will do, one that meets k is kept once in k.
    """
    (place, sign, edge), size = bounds, mean.shape[-1]
    scores = (edge[:, None] - sign[:, None, None] * mean[place]) / np.sqrt(covariance[place, place, :, None])
    ln_within = log_ndtr(scores)
    is_tried = is_either | (np.arange(len(place))[:, None, None] == ln_within.argmin(axis=0))
    ln_chances = np.where(is_tried, ln_weight + ln_within, -np.inf)
    cumulative = ln_sum_and_shares(ln_chances.reshape(-1, size))[1].cumsum(axis=0)
    roots = np.linalg.cholesky(covariance.T)

    drawn, pending, tries = np.empty((len(mean), size)), np.arange(size), 1
    while pending.size:
        rows = pending.repeat(tries)
        chosen = (cumulative[:-1, rows] < rng.random(len(rows))).sum(axis=0)
        (bound, component), trial = np.divmod(chosen, len(roots)), np.arange(len(rows))
        values = (roots[component] @ rng.standard_normal((len(rows), len(mean), 1)))[..., 0].T
        # Moving a draw along the regression on one band conditions it on that band's new value.
        band = place[bound]
        variance = covariance[band, band, component]
        score = ndtri_exp(ln_within[bound, component, rows] - rng.exponential(size=len(rows)))
        move = sign[bound] * np.sqrt(variance) * score - values[band, trial]
        values += mean[:, component, rows] + covariance[:, band, component] * move / variance
        meets = sign[:, None] * values[place] <= edge[:, rows]
        meets[bound, trial] = True
        is_kept = rng.random(len(rows)) * meets.sum(axis=0) < 1 if is_either else meets.all(axis=0)
        drawn[:, rows[is_kept]] = values[:, is_kept]
        pending = np.setdiff1d(pending, rows[is_kept])
        tries = min(2 * tries, 1 + _DRAWS_AT_ONCE // max(pending.size, 1))
    return drawn
