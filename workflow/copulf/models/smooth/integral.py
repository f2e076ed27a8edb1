"""The smooth model's mass in regions, with its derivatives. Each rectangle costs 16 entries of one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.core.regions import Observation, Region
from copulf.fitting.model import Integral
from copulf.models.smooth.grid import SmoothGrid
from copulf.models.smooth.grid_axis import Side, Stencil

if TYPE_CHECKING:
    from copulf.models.smooth.model import SmoothModel


@dataclass(frozen=True, eq=False)
class Rectangles:
    """Weighted products of a point or a half-line in each band. Each is part of one of `size` sums."""

    side: Ints
    """As (bands, rectangles), like `edge`."""
    edge: Floats
    epoch: Floats
    weight: Floats
    owner: Ints
    size: int

    @classmethod
    def of_region(cls, grid: SmoothGrid, region: Region) -> Self:
        """One sum for each of its points. A second rectangle of each, if there is one, follows all the first."""
        size = len(region.z)
        named = {Side.AT: region.at, Side.BELOW: region.below, Side.ABOVE: region.above}
        sides = {band: side for side, columns in named.items() for band in columns}
        side = np.array([[sides.get(band, Side.ABOVE)] for band in grid.bands]).repeat(size, axis=1)
        edge = np.array([region.edges.get(band, np.full(size, -np.inf)) for band in grid.bands])
        if region.either and len(region.above) == 2:
            # Above in the first band; or below in it, and above in the second.
            side, edge = np.tile(side, 2), np.tile(edge, 2)
            edge[1, :size], side[0, size:] = -np.inf, Side.BELOW
        owner = np.arange(edge.shape[1]) % max(size, 1)
        return cls(side, edge, grid.epoch(region.z)[owner], np.ones(len(owner)), owner, size)

    @classmethod
    def of_events(cls, grid: SmoothGrid, events: Sequence[Observation]) -> Self:
        """One sum for each row of each event, in order."""
        parts, size = [], 0
        for event in events:
            part, rows = cls.of_region(grid, event.region), len(event.rows)
            weight = part.weight if event.ln_weights is None else np.exp(event.ln_weights).ravel()[part.owner]
            parts.append((part.side, part.edge, part.epoch, weight, part.owner % rows + size))
            size += rows
        side, edge, epoch, weight, owner = (
            np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)
        )
        return cls(side, edge, epoch, weight, owner, size)


class Masses:
    """Of rectangles under one model, which need not be normalised."""

    def __init__(self, rectangles: Rectangles, model: "SmoothModel", table: Floats | None = None):
        self._rectangles, self._model = rectangles, model
        table = model.table if table is None else table
        edges = rectangles.edge - model.evolution[:, None] * rectangles.epoch
        self.stencils = first, second = tuple(map(Stencil, model.grid.axes, rectangles.side, edges))
        self._entries = first.rows[:, None] * len(table) + second.rows
        self._values = table.ravel()[self._entries]
        self.each = self._contracted(first.weights, second.weights)
        self.sums = self._summed(self.each)

    def _contracted(self, first: Floats, second: Floats) -> Floats:
        return np.einsum("an,abn,bn->n", first, self._values, second)

    def _summed(self, each: Floats) -> Floats:
        rectangles = self._rectangles
        return np.asarray(np.bincount(rectangles.owner, each * rectangles.weight, rectangles.size), float)

    @cached_property
    def _shares(self) -> Floats:
        return self._rectangles.weight / self.sums[self._rectangles.owner]

    @cached_property
    def _shifted(self) -> list[tuple[Floats, Floats]]:
        """The stencils' weights, with those of each band in turn differentiated by its edge."""
        first, second = self.stencils
        return [(first.first_derivative, second.weights), (first.weights, second.first_derivative)]

    def gradient(self) -> Floats:
        """Of the logarithm of each sum, as (sums, parameters)."""
        from scipy.sparse import csr_array  # Deferred: only fits need it.

        (first, second), rectangles = self.stencils, self._rectangles
        weights = (first.weights * self._shares)[:, None] * second.weights
        needed = weights != 0
        entries, is_used = self._entries[needed], np.zeros(self._model.table.size, bool)
        is_used[entries] = True
        used = np.flatnonzero(is_used)
        column = np.empty(len(is_used), np.intp)
        column[used] = np.arange(len(used))
        owners = np.broadcast_to(rectangles.owner, needed.shape)[needed]
        matrix = csr_array((weights[needed], (owners, column[entries])), shape=(rectangles.size, len(used)))
        gradient = matrix @ _table_gradient(self._model, used)
        for band, shifted in enumerate(self._shifted):
            gradient[:, band - 2] = -self._summed(self._contracted(*shifted) * rectangles.epoch) / self.sums
        return gradient

    def total_gradient(self, counts: Floats) -> Floats:
        """`counts` @ `gradient`, at a fraction of its cost."""
        (first, second), basis = self.stencils, self._model.grid.basis
        factor = self._shares * counts[self._rectangles.owner]
        by_spline = basis.T @ self._at_nodes(first.weights * factor, second.weights) @ basis
        factor = factor * self._rectangles.epoch
        return np.append(by_spline, [-self._contracted(*shifted) @ factor for shifted in self._shifted])

    def curvature(self, counts: Floats) -> Floats:
        """Σ count × (the second derivatives of a sum) / sum. The outer products of `gradient` complete a Hessian."""
        (first, second), grid, epoch = self.stencils, self._model.grid, self._rectangles.epoch
        factor = self._shares * counts[self._rectangles.owner]
        found = np.empty((grid.splines**2 + 2,) * 2)
        products = grid.basis_products.T @ self._at_nodes(first.weights * factor, second.weights)
        pairs = (products @ grid.basis_products).reshape((grid.splines,) * 4)
        found[:-2, :-2] = pairs.transpose(0, 2, 1, 3).reshape(grid.splines**2, -1)
        for band, (one, other) in enumerate(self._shifted):
            mixed = -grid.basis.T @ self._at_nodes(one * factor * epoch, other) @ grid.basis
            found[:-2, band - 2] = found[band - 2, :-2] = mixed.ravel()
        factor = factor * epoch**2
        found[-2, -2] = self._contracted(first.second_derivative, second.weights) @ factor
        found[-1, -1] = self._contracted(first.weights, second.second_derivative) @ factor
        found[-1, -2] = self._contracted(first.first_derivative, second.first_derivative) @ factor
        found[-2, -1] = found[-1, -2]
        return found

    def _at_nodes(self, first: Floats, second: Floats) -> Floats:
        """Each node's part in the total of these weighted entries, strays left out."""
        table, (one, other) = self._model.table, self._model.grid.axes
        totals = np.bincount(self._entries.ravel(), (first[:, None] * second).ravel(), table.size)
        return one.operator.T @ totals.reshape(table.shape) @ other.operator * self._model.surface


def _table_gradient(model: "SmoothModel", entries: Ints) -> Floats:
    """Of some entries of the model's table, as (entries, parameters)."""
    basis, (size, splines) = model.grid.basis, model.grid.basis.shape
    row, column = np.divmod(entries, len(model.table))
    along_first, along_second = model.spline_sums
    found = np.zeros((len(entries), splines**2 + 2))
    by_spline = found[:, :-2].reshape(len(entries), splines, splines)
    # The entries are in order, so those at a node of the first band come first.
    count = np.searchsorted(row, size)
    node = row[:count]
    np.einsum("np,nq->npq", basis[node], along_second[column[:count], :, node], out=by_spline[:count])
    chosen = np.flatnonzero((row >= size) & (column < size))
    node = column[chosen]
    by_spline[chosen] = np.einsum("np,nq->npq", along_first[row[chosen], :, node], basis[node])
    chosen = np.flatnonzero((row >= size) & (column >= size))
    by_spline[chosen] = model.grid.summed_bases[0][row[chosen]] @ along_second[column[chosen]].mT
    return found


class SmoothIntegral(Integral):
    """The probability of a region, strays included."""

    def __init__(self, region: Region):
        self._region = region

    def _masses(self, model: "SmoothModel") -> Masses:
        return Masses(Rectangles.of_region(model.grid, self._region), model)

    def value(self, model: "SmoothModel", /) -> Floats:
        return np.log(self._masses(model).sums * model.scale)

    def gradient(self, model: "SmoothModel", /) -> tuple[Floats, Floats]:
        masses = self._masses(model)
        masses_gradient = masses.gradient()
        if model.normalisation:
            return np.log(masses.sums * model.scale), (masses_gradient + model.normalisation.gradient).T
        whole = Masses(Rectangles.of_region(model.grid, Region(np.zeros(1))), model)
        return np.log(masses.sums * model.scale), (masses_gradient - whole.gradient()).T
