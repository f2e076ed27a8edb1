"""One band's nodes, each the centre of a quadratic B-spline. A density is a positive sum of those.

Its value at any edge, or its integral up to one, is then exact and has four terms.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache

import numpy as np

from copulf.core.arrays import Floats, Ints

_BISECTIONS = 8


class Side(IntEnum):
    """What is wanted at an edge. Above −∞ is the whole band."""

    AT = 0
    BELOW = 1
    ABOVE = 2


@dataclass(frozen=True, eq=False)
class GridAxis:
    nodes: Floats
    """Increasing, in dex. Every one but the two outermost has a cell around it."""

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def borders(self) -> Floats:
        """Of the cells."""
        return (self.nodes[1:] + self.nodes[:-1]) / 2

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.borders)

    @cached_property
    def polynomials(self) -> Floats:
        """What three nodes add within a cell, by powers of the way across it: as (4, 3, sides × cells)."""
        width, zero = self.widths, np.zeros(len(self.widths))
        beside = np.pad(width, 1, "edge")
        left, right = width / (width + beside[:-2]), width / (width + beside[2:])
        at = np.array([[left, 1 - left, zero], [-2 * left, 2 * left, zero], [left, -left - right, right]])
        none = np.zeros_like(at[:1])
        below = np.concatenate([none, at * width / np.array([1, 2, 3])[:, None, None]])
        above = np.concatenate([below.sum(axis=0, keepdims=True), -below[1:]])
        return np.concatenate([np.concatenate([at, none]), below, above], axis=2)

    @cached_property
    def operator(self) -> Floats:
        """From values at the nodes to three blocks of rows: those, and the integrals below and above each cell.

        The two integrals are summed from their own ends, so that no tail is lost in a subtraction.
        """
        size, cells = len(self), np.arange(len(self.widths))
        masses = np.zeros((size, size))
        masses[cells + 1, cells + np.arange(3)[:, None]] = self.polynomials[0, :, 2 * len(cells) :]
        return np.vstack([np.eye(size), np.tri(size, k=-1) @ masses, np.tri(size, k=-1).T @ masses])

    @property
    def quadrature(self) -> Floats:
        """The weight of each node in an integral over the whole band."""
        return self.operator[2 * len(self)]

    def kernels(self, log_l: Floats, side: Side = Side.AT) -> Floats:
        """What each node adds to the density at these values, or to the mass beyond them, as (values, nodes)."""
        return _kernels(self, np.asarray(log_l, float).tobytes(), side)


# Errors are found from a model for each parameter, and these ask for the same kernels.
@lru_cache(maxsize=32)
def _kernels(axis: GridAxis, values: bytes, side: Side) -> Floats:
    log_l = np.frombuffer(values)
    stencil = Stencil(axis, np.full(len(log_l), side), log_l)
    return np.einsum("an,anb->nb", stencil.weights, axis.operator[stencil.rows])


class Stencil:
    """For each of some edges, the four rows of an axis's `operator` that give what is wanted there."""

    def __init__(self, axis: GridAxis, side: Ints, edge: Floats):
        within, cells = np.clip(edge, axis.borders[0], axis.borders[-1]), len(axis.widths)
        cell = np.minimum(np.searchsorted(axis.borders, within, side="right"), cells) - 1
        self._rate = (within == edge) / axis.widths[cell]
        self._part = part = (within - axis.borders[cell]) / axis.widths[cell]
        self._terms = terms = np.take(axis.polynomials, side * cells + cell, axis=2)
        self.rows = np.array([cell, cell + 1, cell + 2, side * len(axis) + cell + 1])
        # Rounding must not make a mass negative.
        local = np.maximum(terms[0] + part * (terms[1] + part * (terms[2] + part * terms[3])), 0)
        self.weights = np.vstack([local, side != Side.AT])

    @cached_property
    def first_derivative(self) -> Floats:
        """Of the `weights`, by the edge."""
        terms, part = self._terms, self._part
        return np.vstack([self._rate * (terms[1] + part * (2 * terms[2] + 3 * part * terms[3])), 0 * part])

    @cached_property
    def second_derivative(self) -> Floats:
        terms, part = self._terms, self._part
        return np.vstack([self._rate**2 * (2 * terms[2] + 6 * part * terms[3]), 0 * part])


def invert(axis: GridAxis, table: Floats, other: Stencil, side: Ints, mass: Floats) -> Floats:
    """The edges that have this much mass below or above them. `table` has this axis first."""
    cells, is_above = len(axis.widths), side == Side.ABOVE

    def at(row: Ints) -> Floats:
        return (table[row, other.rows] * other.weights).sum(axis=0)

    def reached(steps: Ints) -> Ints:
        """The cell, counted from the end where the integral starts."""
        return np.where(is_above, cells - 1 - steps, steps)

    steps = np.zeros(len(mass), np.intp)
    for power in reversed(range(cells.bit_length())):
        trial = np.minimum(steps + 2**power, cells - 1)
        steps = np.where(at(side * len(axis) + reached(trial) + 1) <= mass, trial, steps)
    cell = reached(steps)
    cubic = (axis.polynomials[:, :, side * cells + cell] * [at(cell + k) for k in range(3)]).sum(axis=1)
    cubic[0] += at(side * len(axis) + cell + 1) - mass
    return axis.borders[cell] + axis.widths[cell] * _root(np.where(is_above, -cubic, cubic))


def _root(cubic: Floats) -> Floats:
    """Of polynomials that rise from 0 to 1: by bisection, then one secant."""

    def value(part: Floats) -> Floats:
        return cubic[0] + part * (cubic[1] + part * (cubic[2] + part * cubic[3]))

    low, step = np.zeros(cubic.shape[1]), 1.0
    for _ in range(_BISECTIONS):
        step /= 2
        low += step * (value(low + step) < 0)
    start = value(low)
    return low + step * np.clip(-start / np.maximum(value(low + step) - start, 1e-300), 0, 1)
