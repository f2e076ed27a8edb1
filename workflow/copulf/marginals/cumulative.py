"""n(>L) of any luminosity function with a power-law faint end, accurate far into the bright tail."""

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np
from scipy.special import exprel

from copulf.core.arrays import Floats

_STEP = 0.025
_OFFSETS = _STEP * np.arange(-400, 361)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)
# Past this many e-folds the rest of a cell adds nothing, and the nodes are better spent before it.
_E_FOLDS = 20.0


class CumulativeTable:
    """It tabulates ln(n/φ), which is smooth even where ln n plunges, from 10 dex below the knee to 9 above."""

    def __init__(self, ln_phi: Callable[[Floats], Floats], gradient: Callable[[Floats], Floats], knee: float):
        self._ln_phi, self._gradient = ln_phi, gradient
        self._grid = grid = knee + _OFFSETS
        self._ln_phi_grid = at_edges = ln_phi(grid)
        decay = (at_edges - ln_phi(grid + 1e-6)) / 1e-6
        self._faint_slope = float(at_edges[1] - at_edges[0]) / _STEP
        width = np.append(np.full(len(grid) - 1, _STEP), np.inf)
        width = np.minimum(width, _E_FOLDS / np.maximum(decay, 1e-3))
        self._nodes = grid[:, None] + np.outer(width, (_NODES + 1) / 2)
        self._node_mass = np.exp(ln_phi(self._nodes) - at_edges[:, None]) * np.outer(width, _WEIGHTS / 2)
        self._ln_n = self._ln_sum_above(self._node_mass.sum(axis=1))
        self._ln_ratio = _Cubic(grid[0], self._ln_n - at_edges)

    def scaled(
        self, ln_factor: float, ln_phi: Callable[[Floats], Floats], gradient: Callable[[Floats], Floats]
    ) -> "CumulativeTable":
        """Return the table of a function that is a multiple of this one."""
        table = copy(self)
        table._ln_phi, table._gradient = ln_phi, gradient
        table._ln_phi_grid, table._ln_n = self._ln_phi_grid + ln_factor, self._ln_n + ln_factor
        return table

    def _ln_sum_above(self, per_cell: Floats) -> Floats:
        ln_cells = np.log(per_cell) + self._ln_phi_grid
        return np.logaddexp.accumulate(ln_cells[..., ::-1], axis=-1)[..., ::-1]

    def ln_cumulative(self, log_l: Floats) -> Floats:
        start = self._grid[0]
        inside = np.maximum(log_l, start)
        ln_n = self._ln_phi(inside) + self._ln_ratio(inside)
        if np.less(log_l, start).any():
            below = inside - log_l
            with np.errstate(divide="ignore", over="ignore"):
                ln_fainter = self._ln_phi_grid[0] + np.log(below * exprel(-self._faint_slope * below))
            return np.logaddexp(ln_n, ln_fainter)
        return ln_n

    @cached_property
    def _gradient_excess(self) -> "_Cubic":
        """∂ln n/∂θ is the mean of ∂ln φ/∂θ above L; this is that mean less its value at L."""
        at_nodes = self._gradient(self._nodes)
        # Sums are taken in logarithms, so each gradient is first lifted above zero.
        lift = 1 - at_nodes.min(axis=(1, 2))[:, None]
        per_cell = np.einsum("pcn,cn->pc", at_nodes, self._node_mass) + lift * self._node_mass.sum(axis=1)
        mean = np.exp(self._ln_sum_above(per_cell) - self._ln_n) - lift
        return _Cubic(self._grid[0], mean - self._gradient(self._grid))

    def ln_cumulative_gradient(self, log_l: Floats) -> Floats:
        inside = np.maximum(log_l, self._grid[0])
        return self._gradient(inside) + self._gradient_excess(inside)

    @property
    def ln_total(self) -> float:
        if self._faint_slope <= 0:
            return np.inf
        return float(np.logaddexp(self._ln_n[0], self._ln_phi_grid[0] - np.log(self._faint_slope)))

    def log_l_at(self, ln_n: Floats) -> Floats:
        inside = np.minimum(ln_n, self._ln_n[0])
        log_l = np.interp(-inside, -self._ln_n, self._grid)
        for _ in range(3):
            ln_ratio = self._ln_ratio(log_l)
            step = (self._ln_phi(log_l) + ln_ratio - inside) * np.exp(np.minimum(ln_ratio, 50))
            log_l = log_l + np.clip(step, -_STEP, _STEP)
        excess = np.expm1(ln_n - inside) * np.exp(self._ln_n[0] - self._ln_phi_grid[0])
        slope = self._faint_slope or -1e-300
        with np.errstate(divide="ignore"):
            return log_l + np.log1p(np.maximum(-slope * excess, -1)) / slope


class _Cubic:
    """It interpolates through four points along the last axis of the table's grid, and is constant beyond it."""

    def __init__(self, start: float, values: Floats):
        self._start = start + _STEP
        before, at, after, last = (values[..., shift : shift - 3 or None] for shift in range(4))
        self._coefficients = np.array(
            [
                (last - before) / 6 + (at - after) / 2,
                (before + after) / 2 - at,
                after - before / 3 - at / 2 - last / 6,
                at,
            ]
        )

    def __call__(self, log_l: Floats) -> Floats:
        cells = self._coefficients.shape[-1]
        position = np.fmin(np.fmax((log_l - self._start) / _STEP, -1), cells)
        cell = np.minimum(np.maximum(position, 0), cells - 1).astype(np.intp)
        fraction = position - cell
        result, *others = self._coefficients.take(cell, axis=-1)
        for coefficient in others:
            result *= fraction
            result += coefficient
        return result
