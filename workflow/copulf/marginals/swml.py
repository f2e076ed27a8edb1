"""The stepwise maximum-likelihood estimator of Efstathiou, Ellis & Peterson 1988, by Newton's method."""

from typing import Protocol

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints
from copulf.core.errors import ConvergenceError
from copulf.core.uncertainty import poisson_fraction
from copulf.marginals.c_minus import largest_stretch

_MOST_STEPS = 100


def bin_of(values: Floats, edges: Floats) -> Ints:
    return np.searchsorted(edges, values, side="right") - 1


def connected(log_l: Floats, cut: Floats, edges: Floats) -> Bools:
    """The galaxies of the largest run of bins that the likelihood ties together.

    It has no maximum across a bin in which none of the brighter galaxies could have been seen.
    """
    bins = bin_of(log_l, edges)
    counts = np.bincount(bins)
    occupied = np.flatnonzero(counts)
    lowest_cut = np.full(len(counts) + 1, np.inf)
    np.minimum.at(lowest_cut, bins, cut)
    reach_of_brighter = np.minimum.accumulate(lowest_cut[::-1])[::-1][occupied + 1]
    kept = occupied[largest_stretch(counts[occupied], reach_of_brighter >= edges[occupied + 1])]
    return (bins >= kept[0]) & (bins <= kept[-1])


def swml(
    log_l: Floats, cut: Floats, edges: Floats, volume: Floats, weight: Floats | None = None
) -> tuple[Floats, Floats]:
    """The density in each bin, scaled so that `volume` @ density is the number counted, and its covariance.

    The galaxies must be `connected`. The covariance includes the Poisson error of their number.
    """
    weights = np.ones(len(log_l)) if weight is None else weight
    return maximise(_AboveCuts(log_l, cut, edges, weights), volume, weights)


class StepLikelihood(Protocol):
    """Of the galaxies' values, given where each was found. Derivatives are by ln(share) of each step."""

    counts: Floats
    """The galaxies in each step, by weight."""

    def derivatives(self, shares: Floats) -> tuple[Floats, Floats]:
        """The score and the information matrix."""

    def score_moments(self, shares: Floats) -> tuple[Floats, Floats]:
        """The score's variance and its covariance with the total weight.

        Without weights they are the information and zero, but a galaxy of weight 2 is not two galaxies.
        """


def maximise(likelihood: StepLikelihood, volume: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """As `swml`, for steps in any number of bands."""
    constraint, occupied = volume / weights.sum(), likelihood.counts > 0
    free = np.ix_(occupied, occupied)
    shares = likelihood.counts / constraint
    for _ in range(_MOST_STEPS):
        shares /= constraint @ shares
        score, information = likelihood.derivatives(shares)
        # The likelihood is flat along a change of scale, which a border of the constraint removes.
        border = (constraint * shares)[occupied]
        bordered = np.block([[information[free], border[:, None]], [border, 0]])
        step = np.linalg.solve(bordered, np.append(score[occupied], 0))[:-1]
        if np.abs(step).max() < 1e-7:
            break
        # ln L is concave in the logarithms, and a step this short always raises it.
        spread = np.ptp(step)
        shares[occupied] *= np.exp(step * np.log1p(spread) / spread)
    else:
        raise ConvergenceError(f"SWML did not converge in {_MOST_STEPS} steps")
    inverse = np.zeros_like(information)
    inverse[free] = np.linalg.inv(bordered)[:-1, :-1]
    if (weights != 1).any():
        variance, with_count = likelihood.score_moments(shares)
        with_scale = inverse @ with_count / weights.sum()
        inverse = inverse @ variance @ inverse + np.add.outer(with_scale, with_scale)
    return shares, (inverse + poisson_fraction(weights) ** 2) * np.outer(shares, shares)


class _AboveCuts:
    """A galaxy could be seen in the part of its cut's bin that is above the cut, and in every later bin.

    Sums over galaxies therefore reduce to running sums over bins.
    """

    def __init__(self, log_l: Floats, cut: Floats, edges: Floats, weight: Floats):
        self._weight, self._size = weight, len(edges) - 1
        cut = np.maximum(cut, edges[0])
        self._bin, self._cut_bin = bin_of(log_l, edges), bin_of(cut, edges)
        self._part = (edges[self._cut_bin + 1] - cut) / np.diff(edges)[self._cut_bin]
        self.counts = np.bincount(self._bin, weight, self._size).astype(float)

    def _visible(self, shares: Floats) -> Floats:
        later = np.append(np.cumsum(shares[::-1])[::-1][1:], 0)
        return later[self._cut_bin] + self._part * shares[self._cut_bin]

    def _covering(self, values: Floats, power: int = 1) -> Floats:
        """For each bin, Σ `values` × (the part of the bin in which the galaxy could be seen)^power."""
        earlier = np.append(0, np.cumsum(np.bincount(self._cut_bin, values, self._size))[:-1])
        return earlier + np.bincount(self._cut_bin, values * self._part**power, self._size)

    def _products(self, shares: Floats, values: Floats) -> Floats:
        bins = np.arange(self._size)
        products = self._covering(values)[np.minimum.outer(bins, bins)]
        np.fill_diagonal(products, self._covering(values, 2))
        return products * np.outer(shares, shares)

    def derivatives(self, shares: Floats) -> tuple[Floats, Floats]:
        weight, visible = self._weight, self._visible(shares)
        expected = shares * self._covering(weight / visible)
        return self.counts - expected, np.diag(expected) - self._products(shares, weight / visible**2)

    def score_moments(self, shares: Floats) -> tuple[Floats, Floats]:
        squared, visible, size = self._weight**2, self._visible(shares), self._size

        def by_bin_and_cut(values: Floats) -> Floats:
            return (
                np.bincount(self._bin * size + self._cut_bin, values, size**2)
                .astype(float)
                .reshape(size, size)
            )

        whole = by_bin_and_cut(squared / visible)
        mixed = (np.cumsum(whole, axis=1) - whole + by_bin_and_cut(squared * self._part / visible)) * shares
        own = np.bincount(self._bin, squared, size)
        variance = np.diag(own) - mixed - mixed.T + self._products(shares, squared / visible**2)
        return variance, own - mixed.sum(axis=0)
