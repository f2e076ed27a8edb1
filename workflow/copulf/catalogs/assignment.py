"""The probability of each pair, when a galaxy has at most one source and a source at most one galaxy.

An assignment's weight is the product of its pairs' odds, each against both its members being single.
"""

import numpy as np
from scipy.ndimage import value_indices
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from copulf.core.arrays import Floats, Ints

# A group of galaxies that contest the same sources is summed exactly up to this size: there are 2 ** size states.
_LARGEST_EXACT = 8
_NEGLIGIBLE = 1e-3


def _others(owner: Ints, terms: Floats) -> Floats:
    """Return, for each pair, 1 plus the terms of the other pairs with the same owner."""
    return 1 + np.maximum(np.bincount(owner, terms)[owner] - terms, 0)


def passed_on(i: Ints, j: Ints, odds: Floats, available: Floats) -> Floats:
    """Do one round of belief propagation, to find how far the other galaxies leave each pair's source to this one."""
    return 1 / _others(j, odds / _others(i, odds * available))


def unclaimed(i: Ints, j: Ints, odds: Floats, available: Floats, sources: int) -> Floats:
    """Return each source's own belief that it is no galaxy's. A sum over galaxies that contest it could give 0."""
    return 1 / (1 + np.bincount(j, odds / _others(i, odds * available), sources))


def shares(i: Ints, odds: Floats) -> Floats:
    return odds / (1 + np.bincount(i, odds)[i])


def with_exact_groups(i: Ints, j: Ints, odds: Floats, probability: Floats) -> Floats:
    """Belief propagation is exact unless galaxies contest sources in a ring, where it is too sure of the best way."""
    # The last round leaves a source claimed a little more than once.
    probability = probability / np.maximum(np.bincount(j, probability), 1)[j]
    contested = odds > _NEGLIGIBLE
    contested &= np.bincount(j, contested)[j] > 1
    if not contested.any():
        return probability
    # Each galaxy's uncontested sources count with its being single.
    single = 1 + np.bincount(i, odds * ~contested)
    pairs = np.flatnonzero(contested)
    found, is_exact = probability.copy(), np.zeros(len(single), bool)
    for ring in _rings(i[pairs], j[pairs]):
        own = pairs[ring]
        row, column = (np.unique(each[own], return_inverse=True)[1] for each in (i, j))
        table = np.zeros((column.max() + 1, row.max() + 1))
        table[column, row] = odds[own] / single[i[own]]
        found[own], is_exact[i[own]] = _exact(table)[column, row], True
    left = 1 - np.bincount(i, found * contested)
    return np.where(is_exact[i] & ~contested, np.maximum(left[i], 0) * odds / single[i], found)


def _rings(i: Ints, j: Ints) -> list[Ints]:
    """Return the pairs of each connected group that holds a ring, and is small enough to be summed exactly."""
    galaxies, sources = i.max() + 1, j.max() + 1
    links = coo_array((np.ones(len(i)), (i, galaxies + j)), shape=(galaxies + sources,) * 2)
    count, group = connected_components(links, directed=False)
    # A group with no ring is a tree, which has fewer links than members.
    is_due = np.bincount(group[i], minlength=count) >= np.bincount(group)
    is_due &= np.bincount(group[:galaxies], minlength=count) <= _LARGEST_EXACT
    found = value_indices(group[i])
    return [found[each][0] for each in np.flatnonzero(is_due)]


def _exact(odds: Floats) -> Floats:
    """Sum odds of shape (sources, galaxies) by taking the sources in turn. A state is a set of galaxies, as bits."""
    states, bits = np.arange(2 ** odds.shape[1]), 1 << np.arange(odds.shape[1])[:, None]
    has, toggled = states & bits > 0, states ^ bits
    # This is the weight with which the sources so far take exactly the galaxies of each state.
    taken = [(states == 0) * 1.0]
    for source in odds[:-1]:
        taken.append(taken[-1] + source @ (has * taken[-1][toggled]))
    # This is the weight with which the later sources take any of the rest.
    later, found = np.ones(len(states)), np.empty_like(odds)
    for index in reversed(range(len(odds))):
        paired = odds[index, :, None] * ~has * later[toggled]
        found[index], later = paired @ taken[index], later + paired.sum(axis=0)
    return found / later[0]
