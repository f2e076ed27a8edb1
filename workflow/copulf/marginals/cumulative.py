"""n(>L) of any luminosity function, by one table that is accurate from the faint end far into the bright tail."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from copulf.core.arrays import Floats, legendre

# The grid is knee + 2.5 sinh(t) for evenly spaced t. It is 0.025 dex apart at the knee, and runs from 300 dex below
# it to 9 above.
_SCALE_DEX, _STEP = 2.5, 0.01
_T = _STEP * np.arange(-548, 201)
_NODES, _WEIGHTS = legendre(10)
# Past this many e-folds the rest of a cell adds nothing, and the nodes are better spent before it.
_E_FOLDS = 20.0


class CumulativeTable:
    """It tabulates ln(n/φ), which is smooth even where ln n plunges, and is the same for any multiple of φ.

    Each cell is summed by Gauss–Legendre quadrature. A function with a `sharpness` above 1 gets a finer grid.
    """

    def __init__(
        self,
        ln_phi: Callable[[Floats], Floats],
        gradient: Callable[[Floats], Floats],
        knee: float,
        sharpness: float,
    ):
        self._gradient, self._knee, self._scale = gradient, knee, _SCALE_DEX / sharpness
        self.grid = knee + self._scale * np.sinh(_T)
        self._ln_phi = ln_phi(self.grid)
        decay = (self._ln_phi - ln_phi(self.grid + 1e-6)) / 1e-6
        width = np.minimum(np.diff(self.grid, append=np.inf), _E_FOLDS / np.maximum(decay, 1e-3))
        self._nodes = self.grid[:, None] + np.outer(width, _NODES)
        self._node_mass = np.exp(ln_phi(self._nodes) - self._ln_phi[:, None]) * np.outer(width, _WEIGHTS)
        self._ln_n = self._ln_sum_above(self._node_mass.sum(axis=1))
        self._ln_ratio = _cubics(self._ln_n - self._ln_phi)

    def _ln_sum_above(self, per_cell: Floats) -> Floats:
        """Sum the positive part of some cells' contents, each of which is in units of φ at its lower edge."""
        with np.errstate(divide="ignore"):
            ln_cells = np.log(np.maximum(per_cell, 0)) + self._ln_phi
        return np.logaddexp.accumulate(ln_cells[..., ::-1], axis=-1)[..., ::-1]

    @cached_property
    def _ratio_gradient(self) -> Floats:
        per_cell = np.einsum("pcn,cn->pc", self._gradient(self._nodes), self._node_mass)
        gains, losses = np.exp(self._ln_sum_above(np.array([per_cell, -per_cell])) - self._ln_n)
        return _cubics(gains - losses - self._gradient(self.grid))

    def ln_ratio(self, log_l: Floats) -> Floats:
        return self._interpolated(self._ln_ratio, log_l)

    def ln_ratio_gradient(self, log_l: Floats) -> Floats:
        """Return the mean of ∂ln φ/∂θ above L, which is ∂ln n/∂θ, less its value at L."""
        return self._interpolated(self._ratio_gradient, log_l)

    def _interpolated(self, cubics: Floats, log_l: Floats) -> Floats:
        """Beyond the grid the result is constant. SciPy's splines would add half a second to each job's imports."""
        cells = cubics.shape[-1]
        # This is arcsinh, for which NumPy's own function is several times slower on most processors.
        size = np.abs(offset := (log_l - self._knee) / self._scale)
        position = (np.copysign(np.log(size + np.sqrt(size * size + 1)), offset) - _T[1]) / _STEP
        position = np.fmin(np.fmax(position, -1), cells)
        cell = np.minimum(np.maximum(position, 0), cells - 1).astype(np.intp)
        fraction = position - cell
        result, *others = cubics.take(cell, axis=-1)
        for coefficient in others:
            result *= fraction
            result += coefficient
        return result


def _cubics(values: Floats) -> Floats:
    """Return the coefficients, from the highest power, of the cubic through each four points along the last axis."""
    before, at, after, last = (values[..., shift : shift - 3 or None] for shift in range(4))
    cubic, square = (last - before) / 6 + (at - after) / 2, (before + after) / 2 - at
    return np.array([cubic, square, after - at - square - cubic, at])
