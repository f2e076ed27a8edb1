"""The probability of each pair, when a galaxy has at most one source and a source at most one galaxy.

An assignment's weight is the product of its pairs' odds, each against both its members being single.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from copulf.core.arrays import Floats, Ints

# A group of galaxies that contest the same sources is summed exactly up to this size: there are 2 ** size states.
_LARGEST_EXACT = 8
_NEGLIGIBLE = 1e-3
_MOST_STATES = 2**21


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
    (galaxies, galaxy), (sources, source) = (np.unique(each[pairs], return_inverse=True) for each in (i, j))
    size = len(galaxies) + len(sources)
    links = coo_array((np.ones(len(pairs)), (galaxy, len(galaxies) + source)), shape=(size, size))
    of_galaxy, of_source = np.split(connected_components(links, directed=False)[1], [len(galaxies)])
    group = of_galaxy[galaxy]
    shapes = np.array([np.bincount(of_galaxy), np.bincount(of_source)])
    is_due = (np.bincount(group) >= shapes.sum(axis=0)) & (shapes[0] <= _LARGEST_EXACT)
    row, column = _ranks(of_galaxy)[galaxy], _ranks(of_source)[source]
    found, is_exact = probability.copy(), np.zeros(len(single), bool)
    for rows, columns in np.unique(shapes[:, is_due], axis=1).T:
        alike = np.flatnonzero(is_due & (shapes[0] == rows) & (shapes[1] == columns))
        for batch in np.array_split(alike, -(-len(alike) * columns * 2**rows // _MOST_STATES)):
            own = np.isin(group, batch)
            at, chosen = (column[own], row[own], np.searchsorted(batch, group[own])), pairs[own]
            table = np.zeros((columns, rows, len(batch)))
            table[at] = odds[chosen] / single[i[chosen]]
            found[chosen], is_exact[i[chosen]] = _exact(table)[at], True
    left = 1 - np.bincount(i, found * contested)
    return np.where(is_exact[i] & ~contested, np.maximum(left[i], 0) * odds / single[i], found)


def _ranks(group: Ints) -> Ints:
    """Return each member's place within its group."""
    order = np.argsort(group, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return ranks


def _exact(odds: Floats) -> Floats:
    """Sum odds of shape (sources, galaxies, groups) by taking the sources in turn. A state is a set of galaxies."""
    _, galaxies, groups = odds.shape
    states = np.arange(2**galaxies)
    without = [(states[states & 1 << galaxy == 0], 1 << galaxy) for galaxy in range(galaxies)]
    # The weight with which the sources so far take exactly these galaxies.
    taken = [np.zeros((len(states), groups))]
    taken[0][0] = 1
    for source in odds:
        taken.append(taken[-1].copy())
        for own, (free, bit) in zip(source, without, strict=True):
            taken[-1][free | bit] += taken[-2][free] * own
    # The weight with which the later sources take any of the rest.
    later, found = np.ones_like(taken[0]), np.empty_like(odds)
    for index in reversed(range(len(odds))):
        following = later.copy()
        for galaxy, (free, bit) in enumerate(without):
            paired = following[free | bit] * odds[index, galaxy]
            found[index, galaxy] = (taken[index][free] * paired).sum(axis=0)
            later[free] += paired
    return found / later[0]
