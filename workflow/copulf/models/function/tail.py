"""A function of x times a conditional chance of y, integrated above x and tabulated over both."""

import numpy as np

from copulf.core.arrays import Floats, Ints


class Tail:
    """On even grids. `ln_density` is at the middle of the cell above each x, as (x, y); `gradient` has rows of that."""

    def __init__(self, x: Floats, y: Floats, ln_density: Floats, gradient: list[Floats]):
        self.x, self.y, self._step = x, y, x[1] - x[0]
        cells = np.exp(np.maximum(ln_density, -600)) * self._step
        sums = np.array([cells, *(row * cells for row in gradient)])
        np.cumsum(sums[:, ::-1], axis=1, out=sums[:, ::-1])
        sums[1:] /= sums[0]
        self._ln_above = np.log(sums[0], out=sums[0])
        self._table = sums.reshape(len(sums), -1)

    def at(self, x: Floats, y: Floats, rows: slice) -> tuple[Floats, Floats]:
        """These rows of (the logarithm, its derivatives by the parameters); and its derivative by x."""
        (i, along), (j, across) = _cell_of(x, self.x), _cell_of(y, self.y)
        table, corner = self._table[rows], i * len(self.y) + j
        lower, upper = (
            table.take(at, axis=1) * (1 - across) + table.take(at + 1, axis=1) * across
            for at in (corner, corner + len(self.y))
        )
        by_x = (upper[0] - lower[0]) / self._step * ((along > 0) & (along < 1))
        return lower + along * (upper - lower), by_x

    def beyond(self, start: Floats, y: Floats, falls: Floats, rng: np.random.Generator) -> Floats:
        """Where the logarithm has fallen so far below its value at `start`. Exponential falls give a fair draw."""
        column, across = _cell_of(y, self.y)
        column += rng.random(len(y)) < across
        x = np.empty(len(y))
        for index in np.unique(column):
            rows, depth = column == index, -self._ln_above[:, index]
            x[rows] = np.interp(np.interp(start[rows], self.x, depth) + falls[rows], depth, self.x)
        return x


def _cell_of(values: Floats, grid: Floats) -> tuple[Ints, Floats]:
    """Each value's cell of an even grid, and how far through it the value lies."""
    position = np.clip((values - grid[0]) / (grid[1] - grid[0]), 0, len(grid) - 1)
    cell = np.minimum(position.astype(np.intp), len(grid) - 2)
    return cell, position - cell
