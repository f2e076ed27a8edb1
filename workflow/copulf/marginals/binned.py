"""One band's 1/Vmax, stepwise and C⁻ functions on common bins, each scaled to reproduce the galaxies counted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints
from copulf.marginals.c_minus import bootstrap_c_minus, c_minus
from copulf.marginals.cells import stepwise
from copulf.marginals.chances import thresholds
from copulf.marginals.forms import Form
from copulf.marginals.swml import bin_of, connected, swml
from copulf.samples.sample import Sample

# Dex. SWML takes φ as flat within a step, which tilts a steep function by about twice the step squared.
_WIDEST_STEP, _WIDEST_STEP_IN_TWO_BANDS = 0.05, 0.1
# A large sample gets fewer replicates, down to a number that still gives errors to a tenth.
_REPLICATED_GALAXIES = 20_000_000
_FEWEST_REPLICATES = 50
# Under a completeness curve C⁻ counts each galaxy at several cuts; a large sample averages over them by itself.
_MOST_COPIES, _COPIED_GALAXIES = 8, 50_000


@dataclass(frozen=True, eq=False)
class Selected:
    """The galaxies that a band selects. Estimators work in narrow steps, which are then summed into bins."""

    log_l: Floats
    cut: Floats
    volume: Floats
    """Vmax, positive."""
    weight: Floats | None
    bin_width: float
    widest_step: float = _WIDEST_STEP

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
        parts = int(np.ceil(self.bin_width / self.widest_step - 1e-9))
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


def by_cells(sample: Sample, bands: Mapping[str, Selected]) -> dict[str, dict[str, Any]]:
    """SWML under any selection, for one band or for two at once. Each holds all the galaxies of `sample`."""
    if len(bands) > 1:
        bands = {name: replace(each, widest_step=_WIDEST_STEP_IN_TWO_BANDS) for name, each in bands.items()}
    volume = next(iter(bands.values())).volume
    cells = stepwise(sample, {name: each.steps for name, each in bands.items()}, volume)
    found = {}
    for name, galaxies in bands.items():
        used = galaxies.take(cells.used)
        # Without the galaxies left out, the first step may start higher, but it ends where it did.
        step = np.searchsorted(used.steps[1:], galaxies.steps[cells.steps[name] + 1] - 1e-9)
        in_step = np.equal.outer(np.arange(len(used.steps) - 1), step) * 1.0
        found[name] = _in_bins(used, in_step @ cells.density, in_step @ cells.covariance @ in_step.T)
    return found


def cuts_for_c_minus(sample: Sample, name: str) -> Floats:
    return thresholds(sample, name, int(np.clip(_COPIED_GALAXIES // len(sample), 1, _MOST_COPIES)))


def by_c_minus(
    galaxies: Selected, replicates: int, seed: Sequence[int], cuts: Floats | None = None
) -> dict[str, Any]:
    """`cuts`, as (copies, galaxies), stand for a completeness curve."""
    cuts = galaxies.cut[None] if cuts is None else cuts
    copies = len(cuts)

    def copied(galaxies: Selected, cuts: Floats) -> tuple[Floats, Floats, Floats | None]:
        if copies == 1:
            return galaxies.log_l, cuts[0], galaxies.weight
        return np.tile(galaxies.log_l, copies), cuts.ravel(), np.tile(galaxies.weights / copies, copies)

    estimate = c_minus(*copied(galaxies, cuts))
    used = estimate.used[: cuts.shape[1]]
    galaxies = galaxies.take(used)
    replicates = min(replicates, max(_FEWEST_REPLICATES, _REPLICATED_GALAXIES // len(galaxies.log_l)))
    log_l, cut, weight = copied(galaxies, cuts[:, used])
    drawn, totals = bootstrap_c_minus(log_l, cut, galaxies.steps, weight, replicates, seed, copies)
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


def rescaled(estimate: dict[str, Any], factor: float) -> dict[str, Any]:
    powers = {"phi": 1, "phi_err": 1, "cumulative": 1, "cumulative_err": 1, "phi_covariance": 2}
    return estimate | {key: estimate[key] * factor**power for key, power in powers.items()}
