"""The sum of φ(x) p(y | x) over x, tabulated on an even grid of x and y."""

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.models.factored.factors import Conditional, Density, Side

# No cell's share of the highest falls below this, in ln, so that every logarithm is finite.
_LN_LEAST = -600.0


class Tail:
    """T(x, y) = ∫ₓ^∞ φ(t) p(y | t) dt by the midpoint rule, where p is that of one side of y.

    The derivative of ln T by a parameter is the mean of that of ln (φ p) under the same sum. Both are interpolated
    linearly.
    """

    def __init__(self, x: Floats, y: Floats, side: Side | None, ln_cells: Floats, gradient: list[Floats]):
        """`x` has each cell's lower edge. `ln_cells` is ln (φ p) at the cells' middles, as (x, y)."""
        self._x, self._y, peak = x, y, ln_cells.max()
        cells = np.exp(np.maximum(ln_cells - peak, _LN_LEAST))
        table = np.stack([cells, *(by_parameter * cells for by_parameter in gradient)], axis=1)
        # NumPy's own cumulative sum is several times slower along this axis.
        for row in reversed(range(len(x) - 1)):
            table[row] += table[row + 1]
        table[:, 1:] /= table[:, :1]
        table[:, 0] = np.log(table[:, 0] * (x[1] - x[0])) + peak
        self._table = table.swapaxes(1, 2).reshape(cells.size, -1)
        # Past the ends in y, ln T goes on falling in a straight line wherever the region shrinks away.
        self._reach = 0 if side == "above" else -np.inf, 1 if side == "below" else np.inf

    def __call__(self, x: Floats, y: Floats) -> Floats:
        """Return ln T in the first row, and any derivatives in the others."""
        from scipy.sparse import csr_array  # Deferred: it is slow to import.

        (i, along), (j, across) = _cell_of(x, self._x), _cell_of(y, self._y)
        along, across, columns = along.clip(0, 1), across.clip(*self._reach), len(self._y)
        corners = (i * columns + j)[:, None] + [0, 1, columns, columns + 1]
        weights = [(1 - along) * (1 - across), (1 - along) * across, along * (1 - across), along * across]
        rows = np.stack(weights, axis=1).ravel(), corners.ravel(), np.arange(0, corners.size + 1, 4)
        return (csr_array(rows, shape=(len(x), len(self._table))) @ self._table).T


def _cell_of(values: Floats, grid: Floats) -> tuple[Ints, Floats]:
    """Return each value's cell of an even grid, or the nearest, and how far through it the value lies."""
    position = ((values - grid[0]) / (grid[1] - grid[0])).clip(-1e6, 1e6)
    cell = position.astype(np.intp).clip(0, len(grid) - 2)
    return cell, position - cell


def tail_of(
    density: Density,
    conditional: Conditional | None,
    x: Floats,
    y: Floats,
    sign: int,
    side: Side | None,
    with_gradient: bool,
) -> Tail:
    """Tabulate over sign × x, so that one kind of table serves for cuts and for upper limits."""
    edges = np.sort(sign * x)
    middles = sign * (edges[1:] + edges[:-1]) / 2
    terms = density.terms(middles)
    if conditional and side:
        ln_chance, by_conditional = conditional.ln_probability(side, middles[:, None], y)
    else:
        y, ln_chance = y[:2], np.zeros(2)
        by_conditional = [ln_chance] * len(conditional.values if conditional else ())
    gradient = [*density.gradient(terms)[..., None], *by_conditional] if with_gradient else []
    return Tail(edges[:-1], y, side, density.ln_density(terms)[:, None] + ln_chance, gradient)
