"""A sum of normal distributions: its mass in any region, the derivatives of that, and draws from it.

Split the bands that a region names into those that it is at (A) and those that it bounds (B). With r the edges less
the mean and S the covariance plus that of any errors (Bovy, Hogg & Roweis 2011), one component has the mass

    f = N(r_A; S_AA) Φ(r_B − C r_A; S_BB − C S_AB),   where C = S_BA S_AA⁻¹,

and Φ is the probability of an orthant. A normal density obeys ∂f/∂S = ½ ∂²f/∂r², so derivatives by the edges give
those by the covariance too (Plackett 1954). Arrays run as (components, bands, ..., galaxies).
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from copulf.core.arrays import LN_2PI, Floats, legendre, ln_sum_and_shares
from copulf.core.regions import Region

# Points in the integral over an orthant of two bands, and of more.
_PLANE_NODES, _SPACE_NODES = 12, 128
# An edge further out than so many standard deviations is as good as infinite.
_FARTHEST = 1e4
_DRAWS_AT_ONCE = 2**14


class Components(NamedTuple):
    """The normal distributions at each galaxy's redshift."""

    bands: Sequence[str]
    ln_weight: Floats
    mean: Floats
    covariance: Floats
    """It is the same for every galaxy, and so has no axis for them."""


class Derivatives(NamedTuple):
    """The derivatives of the whole sum's ln mass, by each entry of `Components`."""

    ln_weight: Floats
    mean: Floats
    covariance: Floats


def ln_mass(components: Components, region: Region) -> Floats:
    """Return ln of the sum's mass in the region, per unit of each band that it is at. No band has two bounds."""
    terms = [_Part(components, part).ln_mass for part in region.disjoint_parts()]
    return ln_sum_and_shares(np.concatenate(terms))[0]


def ln_mass_and_derivatives(components: Components, region: Region) -> tuple[Floats, Derivatives]:
    """Return `ln_mass` and its derivatives."""
    parts = [_Part(components, part) for part in region.disjoint_parts()]
    value, shares = ln_sum_and_shares(np.array([part.ln_mass for part in parts]), (0, 1))
    count, bands, size = components.mean.shape
    found = Derivatives(
        shares.sum(axis=0), np.zeros((count, bands, size)), np.zeros((count, bands, bands, size))
    )
    for part, share in zip(parts, shares, strict=True):
        first, second = part.derivatives_by_edges()
        weighted = first * share[:, None]
        for row, band in enumerate(part.places):
            found.mean[:, band] -= weighted[:, row]
            for column, other in enumerate(part.places):
                curvature = weighted[:, row] * first[:, column] + share * second[:, row, column]
                found.covariance[:, band, other] += curvature / 2
    return value, found


def _conditioned(
    components: Components, region: Region, names: Sequence[str], edges: Floats
) -> tuple[Floats, Floats, Floats]:
    """Condition on the bands that the region is at, which lead `names`, with Beaton's sweep operator.

    Return ln of each component's density there; then S_AA⁻¹ r_A above r_B − C r_A; and the swept covariance, which
    holds −S_AA⁻¹, C and the conditional covariance in its blocks.
    """
    places = [components.bands.index(name) for name in names]
    offsets = edges - components.mean[:, places]
    swept = components.covariance[:, places][:, :, places, None]
    if any(name in region.blur for name in names):
        variances = np.array([region.blur.get(name, 0 * region.z) ** 2 for name in names])
        swept = swept + np.eye(len(names))[..., None] * variances
    ln_density = components.ln_weight
    for pivot in range(len(region.at)):
        variance, offset = swept[:, pivot, pivot].copy(), offsets[:, pivot].copy()
        column = swept[:, pivot] / variance[:, None]
        scaled = offset / variance
        ln_density = ln_density - (offset * scaled + (np.log(variance) + LN_2PI)) / 2
        offsets -= column * offset[:, None]
        offsets[:, pivot] = scaled
        swept = swept - column[:, :, None] * swept[:, None, pivot]
        swept[:, pivot] = swept[:, :, pivot] = column
        swept[:, pivot, pivot] = -1 / variance
    return ln_density, offsets, swept


class _Part:
    """Each component's mass in a region whose conditions all have to hold."""

    def __init__(self, components: Components, region: Region):
        edges, self._held = region.edges, len(region.at)
        self.places = [components.bands.index(name) for name in edges]
        values = np.reshape([*edges.values()], (len(edges), len(region.z)))
        ln_density, self._offsets, self._swept = _conditioned(components, region, list(edges), values)
        # In standard scores, with the bands that are bounded from beneath turned over, every bound is an upper one.
        covariance = self._swept[:, self._held :, self._held :]
        signs = np.array([1.0] * len(region.below) + [-1.0] * len(region.above))[:, None]
        self._scale = signs / np.sqrt(np.einsum("kbbn->kbn", covariance))
        self._scores = np.clip(self._offsets[:, self._held :] * self._scale, -_FARTHEST, _FARTHEST)
        self._correlation = covariance * self._scale[:, None] * self._scale[:, :, None]
        self._ln_orthant = ln_orthant(self._scores, self._correlation)
        self.ln_mass = ln_density + self._ln_orthant

    def derivatives_by_edges(self) -> tuple[Floats, Floats]:
        """Return the first and second derivatives of each component's ln mass."""
        held = self._held
        if held == len(self.places):
            return -self._offsets, self._swept
        by_bound, by_bounds = _orthant_derivatives(self._scores, self._correlation, self._ln_orthant)
        # These are the derivatives of the scores by the edges.
        jacobian = np.zeros_like(self._swept[:, held:])
        jacobian[:, :, :held] = -self._swept[:, held:, :held]
        jacobian[:, :, held:] = np.eye(len(self.places) - held)[..., None]
        jacobian *= self._scale[:, :, None]
        first = (jacobian * by_bound[:, :, None]).sum(axis=1)
        first[:, :held] -= self._offsets[:, :held]
        half = (by_bounds[:, :, :, None] * jacobian[:, None]).sum(axis=2)
        second = (jacobian[:, :, :, None] * half[:, :, None]).sum(axis=1)
        second[:, :held, :held] += self._swept[:, :held, :held]
        return first, second


def ln_orthant(scores: Floats, correlation: Floats) -> Floats:
    """Return ln Prob(every standard normal variable is below its score), by Genz's (1992) sequential conditioning.

    The tightest bound goes first, which leaves a smooth integrand however far out in the tail the orthant lies.
    """
    count, bounds, size = scores.shape
    if bounds < 2:
        return log_ndtr(scores).sum(axis=1)
    order = np.argsort(scores, axis=1)
    if bounds > 2:
        correlation = np.take_along_axis(correlation + np.zeros(size), order[:, :, None], 1)
        correlation = np.take_along_axis(correlation, order[:, None], 2)
    ln_levels, weights = _cube_rule(bounds - 1)
    rest, covariance = np.take_along_axis(scores, order, 1)[None], correlation
    ln_total = ln_below = log_ndtr(rest[:, :, 0])
    for ln_level in ln_levels:
        drawn = ndtri_exp(ln_below + ln_level[:, None, None])
        column = covariance[:, 1:, 0] / np.sqrt(covariance[:, :1, 0])
        rest = rest[:, :, 1:] - column * drawn[:, :, None]
        covariance = covariance[:, 1:, 1:] - column[:, None] * column[:, :, None]
        ln_below = log_ndtr(rest[:, :, 0] / np.sqrt(covariance[:, 0, 0]))
        ln_total = ln_total + ln_below
    return ln_sum_and_shares(ln_total + np.log(weights)[:, None, None])[0].reshape(count, size)


@cache
def _cube_rule(dimensions: int) -> tuple[Floats, Floats]:
    """Return the logarithms of points in the unit cube, as (dimensions, points), and their weights."""
    if dimensions > 2:
        from scipy.stats import qmc  # Deferred: it is slow to import, and few samples need it.

        points = qmc.Sobol(dimensions, scramble=False).random(_SPACE_NODES).T + 0.5 / _SPACE_NODES
        return np.log(points), np.full(_SPACE_NODES, 1 / _SPACE_NODES)
    # The integrand is steep at both ends, so Gauss's nodes are drawn towards them by u = 3v² − 2v³.
    nodes, weights = legendre(_PLANE_NODES)
    chosen = np.indices([_PLANE_NODES] * dimensions).reshape(dimensions, -1)
    return np.log(nodes**2 * (3 - 2 * nodes))[chosen], (6 * nodes * (1 - nodes) * weights)[chosen].prod(
        axis=0
    )


def _orthant_derivatives(scores: Floats, correlation: Floats, ln_whole: Floats) -> tuple[Floats, Floats]:
    """Return the first and second derivatives of `ln_orthant` by the scores.

    A derivative of Φ by some scores is the density at them, times the orthant that the other variables have there.
    """
    bounds = scores.shape[1]

    def on_face(*held: int) -> Floats:
        ln_density, rest, covariance = -ln_whole, scores, correlation
        for pivot in held:
            variance, column = covariance[:, pivot, pivot], covariance[:, pivot]
            ln_density = ln_density - (rest[:, pivot] ** 2 / variance + np.log(variance) + LN_2PI) / 2
            rest = rest - column * (rest[:, pivot] / variance)[:, None]
            covariance = covariance - column[:, None] * (column / variance[:, None])[:, :, None]
        others = [each for each in range(bounds) if each not in held]
        covariance = covariance[:, others][:, :, others]
        sigma = np.sqrt(np.einsum("kbbn->kbn", covariance))
        ln_rest = ln_orthant(rest[:, others] / sigma, covariance / (sigma[:, None] * sigma[:, :, None]))
        return np.exp(np.maximum(ln_density + ln_rest, -700))

    first = np.stack([on_face(each) for each in range(bounds)], axis=1)
    second = np.zeros((len(scores), bounds, *scores.shape[1:]))
    for one, other in combinations(range(bounds), 2):
        second[:, one, other] = second[:, other, one] = on_face(one, other)
    diagonal = np.arange(bounds)
    second[:, diagonal, diagonal] = -scores * first - (correlation * second).sum(axis=2)
    return first, second - first[:, None] * first[:, :, None]


def draw(components: Components, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
    """Draw one galaxy in each of these regions.

    Each trial picks a component and one of its bounds, in proportion to the mass within that bound, and draws there.
    It is kept if it meets the other bounds too. Where any bound will do, one that meets k is kept once in k.
    """
    free = [name for name in components.bands if name not in region.at]
    if not free:
        return dict(region.at)
    size, held = len(region.z), len(region.at)
    edges = np.vstack([*region.at.values(), np.zeros((len(free), size))])
    ln_density, offsets, swept = _conditioned(components, region, [*region.at, *free], edges)
    mean = -offsets[:, held:]
    covariance = np.broadcast_to(swept[:, held:, held:], (len(mean), len(free), len(free), size))
    # Every bound becomes sign × value < edge. With no bounds, one that always holds stands in.
    bounds = [(free.index(name), 1, edge) for name, edge in region.below.items()]
    bounds += [(free.index(name), -1, -edge) for name, edge in region.above.items()]
    place, sign, edge = map(np.array, zip(*bounds or [(0, 1, np.full(size, np.inf))], strict=True))
    ln_within = log_ndtr((edge - sign[:, None] * mean[:, place]) / np.sqrt(covariance[:, place, place]))
    is_either = region.either and not region.below
    ln_chances = ln_density[:, None] + ln_within
    if not is_either:
        ln_chances[np.arange(len(place))[:, None] != ln_within.argmin(axis=1)[:, None]] = -np.inf
    cumulative = ln_sum_and_shares(ln_chances.reshape(-1, size))[1].cumsum(axis=0)

    drawn, pending, tries = np.empty((size, len(free))), np.arange(size), 1
    while pending.size:
        rows = pending.repeat(tries)
        chosen = (cumulative[:-1, rows] < rng.random(len(rows))).sum(axis=0)
        (component, bound), trial = np.divmod(chosen, len(place)), np.arange(len(rows))
        own, band = covariance[component, :, :, rows], place[bound]
        values = (np.linalg.cholesky(own) @ rng.standard_normal((len(rows), len(free), 1)))[..., 0]
        # Moving a draw along the regression on one band conditions it on that band's new value.
        variance = own[trial, band, band]
        score = ndtri_exp(ln_within[component, bound, rows] - rng.exponential(size=len(rows)))
        move = sign[bound] * np.sqrt(variance) * score - values[trial, band]
        values += mean[component, :, rows] + own[trial, band] * (move / variance)[:, None]
        meets = sign[:, None] * values.T[place] <= edge[:, rows]
        meets[bound, trial] = True
        is_kept = rng.random(len(rows)) * meets.sum(axis=0) < 1 if is_either else meets.all(axis=0)
        drawn[rows[is_kept]] = values[is_kept]
        pending = np.setdiff1d(pending, rows[is_kept])
        tries = min(2 * tries, 1 + _DRAWS_AT_ONCE // max(pending.size, 1))
    return dict(zip(free, drawn.T, strict=True)) | dict(region.at)
