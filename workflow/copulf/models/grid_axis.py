"""One band's nodes, between which a density is linear. Its value or integral anywhere is then three terms."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from copulf.arrays import Floats, Ints


class Side(IntEnum):
    """What is wanted at an edge. Above −∞ is the whole band."""

    AT = 0
    BELOW = 1
    ABOVE = 2


@dataclass(frozen=True, eq=False)
class GridAxis:
    nodes: Floats
    """Increasing, in dex."""

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.nodes)

    @cached_property
    def operator(self) -> Floats:
        """From a density at the nodes to four blocks of rows: it, its integrals below and above, its curvature.

        The two integrals are summed from their own ends, so that no tail is lost in a subtraction.
        """
        identity = np.eye(len(self))
        cells = (identity[1:] + identity[:-1]) * self.widths[:, None] / 2
        none = np.zeros((1, len(self)))
        slopes = np.diff(identity, axis=0) / self.widths[:, None]
        curvature = 2 * np.diff(slopes, axis=0) / (self.widths[1:] + self.widths[:-1])[:, None]
        below, above = cells.cumsum(axis=0), cells[::-1].cumsum(axis=0)[::-1]
        return np.vstack([identity, none, below, above, none, none, curvature, none])

    @property
    def quadrature(self) -> Floats:
        """The weight of each node in an integral over the whole band."""
        return self.operator[2 * len(self)]


class Stencil:
    """For each of some edges, the three rows of an axis's `operator` that give what is wanted there."""

    def __init__(self, axis: GridAxis, side: Ints, edge: Floats):
        size, within = len(axis), np.clip(edge, axis.nodes[0], axis.nodes[-1])
        cell = np.minimum(np.searchsorted(axis.nodes, within, side="right") - 1, size - 2)
        self._width = width = axis.widths[cell]
        self._part = part = (within - axis.nodes[cell]) / width
        self._is_at = is_at = side == Side.AT
        self._sign, self._moves = np.array([0.0, 1.0, -1.0])[side], within == edge
        is_above = side == Side.ABOVE
        third = np.where(is_at, 3 * size + (part > 0.5), side * size + is_above) + cell
        self.rows = np.array([cell, cell + 1, third])
        whole, upper = is_above * width / 2, self._sign * width * part**2 / 2
        lower = self._sign * width * part - upper
        self.weights = np.array([whole + lower + is_at * (1 - part), whole + upper + is_at * part, ~is_at])
        # Rounding must not make a mass negative.
        np.maximum(self.weights, 0, out=self.weights)

    @cached_property
    def first_derivative(self) -> Floats:
        """Of the `weights`, by the edge."""
        step = self._is_at / self._width
        lower, upper = self._sign * (1 - self._part) - step, self._sign * self._part + step
        return np.array([lower, upper, np.zeros_like(step)]) * self._moves

    @cached_property
    def second_derivative(self) -> Floats:
        """A density's kinks are spread over the cells beside them."""
        step = self._sign / self._width
        return np.array([-step, step, self._is_at]) * self._moves


def invert(axis: GridAxis, table: Floats, other: Stencil, side: Ints, mass: Floats) -> Floats:
    """The edges that have this much mass below or above them. `table` has this axis first."""
    size, is_above = len(axis), side == Side.ABOVE

    def at(row: Ints) -> Floats:
        return (table[row, other.rows] * other.weights).sum(axis=0)

    def node(steps: Ints) -> Ints:
        """Counted from the end where the integral starts."""
        return np.where(is_above, size - 1 - steps, steps)

    steps = np.zeros(len(mass), np.intp)
    for power in reversed(range((size - 2).bit_length())):
        trial = np.minimum(steps + 2**power, size - 2)
        steps = np.where(at(side * size + node(trial)) <= mass, trial, steps)
    near, far = node(steps), node(steps + 1)
    span = axis.nodes[far] - axis.nodes[near]
    start, end = at(near), at(far)
    scale = np.maximum(start + end, 1e-300)
    start, end, left = start / scale, end / scale, (mass - at(side * size + near)) / np.abs(span) / scale
    root = np.sqrt(np.maximum(start**2 + 2 * (end - start) * left, 0))
    return axis.nodes[near] + span * np.clip(2 * left / np.maximum(start + root, 1e-300), 0, 1)
