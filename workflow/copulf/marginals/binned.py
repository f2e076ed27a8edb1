"""One band's 1/Vmax, SWML and C⁻ functions on common bins, each scaled to reproduce the galaxies counted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from copulf.arrays import Bools, Floats, Ints
from copulf.marginals.c_minus import bootstrap_c_minus, c_minus
from copulf.marginals.forms import Form
from copulf.marginals.swml import bin_of, connected, swml

# Dex. SWML takes φ as flat within a step, which tilts a steep function by about twice the step squared.
_WIDEST_STEP = 0.05
# A large sample gets fewer replicates, down to a number that still gives errors to a tenth.
_REPLICATED_GALAXIES = 20_000_000
_FEWEST_REPLICATES = 50


@dataclass(frozen=True, eq=False)
class Selected:
    """The galaxies that a band selects. Estimators work in narrow steps, which are then summed into bins."""

    log_l: Floats
    cut: Floats
    volume: Floats
    """Vmax, positive."""
    weight: Floats | None
    bin_width: float

    def take(self, rows: Bools) -> "Selected":
        weight = None if self.weight is None else self.weight[rows]
        return replace(
            self, log_l=self.log_l[rows], cut=self.cut[rows], volume=self.volume[rows], weight=weight
        )

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self.log_l)) if self.weight is None else self.weight

    @cached_property
    def edges(self) -> Floats:
        """Multiples of the bin width, but none below the lowest cut, where nothing could be seen."""
        first, last = np.floor(np.array([self.log_l.min(), self.log_l.max()]) / self.bin_width)
        edges = np.round(np.arange(first - 1, last + 3) * self.bin_width, 9)
        first, last = bin_of(np.array([self.log_l.min(), self.log_l.max()]), edges)
        return np.maximum(edges[first : last + 2], self.cut.min())

    @cached_property
    def steps(self) -> Floats:
        parts = int(np.ceil(self.bin_width / _WIDEST_STEP - 1e-9))
        inner = np.round(self.edges[1:, None] - self.bin_width * np.arange(1, parts) / parts, 9)
        return np.union1d(self.edges, inner[inner > self.edges[0]])

    @cached_property
    def _step(self) -> Ints:
        return bin_of(self.log_l, self.steps)

    def in_steps(self, values: Floats) -> Floats:
        return np.bincount(self._step, values, len(self.steps) - 1).astype(float)

    @cached_property
    def step_volume(self) -> Floats:
        """What turns the density in each step into a count: the harmonic mean of its galaxies' Vmax."""
        counts, density = self.in_steps(self.weights), self.in_steps(self.weights / self.volume)
        centres, occupied = (self.steps[1:] + self.steps[:-1]) / 2, counts > 0
        return np.exp(np.interp(centres, centres[occupied], np.log(counts[occupied] / density[occupied])))

    @cached_property
    def step_in_bin(self) -> Floats:
        """A matrix that sums steps into bins."""
        return np.equal.outer(np.arange(len(self.edges) - 1), bin_of(self.steps[:-1], self.edges)) * 1.0

    def expected_count(self, form: Form) -> float:
        above = np.exp(form.ln_cumulative(self.steps))
        return float(-np.diff(np.append(above[:-1], 0)) @ self.step_volume)


def by_vmax(galaxies: Selected) -> dict[str, Any]:
    density = galaxies.weights / galaxies.volume
    return _in_bins(galaxies, galaxies.in_steps(density), np.diag(galaxies.in_steps(density**2)))


def by_swml(galaxies: Selected) -> dict[str, Any]:
    galaxies = galaxies.take(connected(galaxies.log_l, galaxies.cut, galaxies.steps))
    found = swml(galaxies.log_l, galaxies.cut, galaxies.steps, galaxies.step_volume, galaxies.weight)
    return _in_bins(galaxies, *found)


def by_c_minus(galaxies: Selected, replicates: int, seed: Sequence[int]) -> dict[str, Any]:
    estimate = c_minus(galaxies.log_l, galaxies.cut, galaxies.weight)
    galaxies = galaxies.take(estimate.used)
    replicates = min(replicates, max(_FEWEST_REPLICATES, _REPLICATED_GALAXIES // len(galaxies.log_l)))
    drawn, totals = bootstrap_c_minus(
        galaxies.log_l, galaxies.cut, galaxies.steps, galaxies.weight, replicates, seed
    )
    shares = -np.diff([estimate.fraction_above(galaxies.steps), *drawn])
    densities = (
        shares * (np.append(galaxies.weights.sum(), totals) / (shares @ galaxies.step_volume))[:, None]
    )
    return _in_bins(galaxies, densities[0], np.atleast_2d(np.cov(densities[1:].T))) | {
        "replicates": replicates,
        "empty_risk_sets": estimate.empty_risk_sets,
    }


def _in_bins(galaxies: Selected, density: Floats, covariance: Floats) -> dict[str, Any]:
    in_bin, edges = galaxies.step_in_bin, galaxies.edges
    per_dex, above = in_bin / np.diff(edges)[:, None], np.cumsum(in_bin[::-1], axis=0)[::-1]
    phi_covariance = per_dex @ covariance @ per_dex.T
    return {
        "n_used": len(galaxies.log_l),
        "log_l_low": edges[:-1],
        "log_l_high": edges[1:],
        "n": np.bincount(bin_of(galaxies.log_l, edges)),
        "phi": per_dex @ density,
        "phi_err": np.sqrt(np.diag(phi_covariance)),
        "phi_covariance": phi_covariance,
        "cumulative": above @ density,
        "cumulative_err": np.sqrt(np.diag(above @ covariance @ above.T)),
    }
