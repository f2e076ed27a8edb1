"""One band's 1/Vmax, stepwise and C⁻ functions on common bins, each scaled to reproduce the galaxies counted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from copulf.core.arrays import Bools, Floats, Ints
from copulf.marginals.c_minus import RiskSets
from copulf.marginals.forms import Form
from copulf.marginals.selection_probability import is_sharp, thresholds
from copulf.marginals.stepwise import Cells, bin_of, swml
from copulf.samples.patches import added_by_structure
from copulf.samples.sample import Sample

# These are in dex. SWML takes φ as flat within a step, which tilts a steep function by about twice the step squared.
_WIDEST_STEP, _WIDEST_STEP_IN_TWO_BANDS = 0.05, 0.1
_LOWEST_LAYER_DEX = 0.02
# A large sample gets fewer replicates, down to a number that still gives errors to a tenth.
_REPLICATED_GALAXIES = 20_000_000
_FEWEST_REPLICATES = 50
# Under a completeness curve C⁻ counts each galaxy at several cuts; a large sample averages over them by itself.
_MOST_COPIES, _COPIED_GALAXIES = 8, 50_000
_NUDGE = 1e-3


@dataclass(frozen=True, eq=False)
class Selected:
    """These are the galaxies that a band selects. Estimators work in narrow steps, which are then summed into bins."""

    sample: Sample
    band: str
    cut: Floats
    volume: Floats
    """This is each galaxy's Vmax, which is positive."""
    bin_width: float
    widest_step: float = _WIDEST_STEP

    def take(self, rows: Bools) -> "Selected":
        return replace(self, sample=self.sample.take(rows), cut=self.cut[rows], volume=self.volume[rows])

    @property
    def log_l(self) -> Floats:
        return self.sample.bands[self.band].log_l

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self.sample)) if self.sample.weight is None else self.sample.weight

    @cached_property
    def edges(self) -> Floats:
        """The edges are multiples of the bin width, but none is below the lowest cut, where nothing could be seen."""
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
        """The harmonic mean of Vmax in each step turns its density into a count."""
        counts, density = self.in_steps(self.weights), self.in_steps(self.weights / self.volume)
        centres, occupied = (self.steps[1:] + self.steps[:-1]) / 2, counts > 0
        return np.exp(np.interp(centres, centres[occupied], np.log(counts[occupied] / density[occupied])))

    def expected_count(self, form: Form) -> float:
        above = np.exp(form.ln_cumulative(self.steps))
        return float(-np.diff(np.append(above[:-1], 0)) @ self.step_volume)


def by_vmax(galaxies: Selected) -> dict[str, Any]:
    """Estimate the density as Σ w/Vmax, with the variance Σ (w/Vmax)² (Schmidt 1968; Felten 1976)."""
    density = galaxies.weights / galaxies.volume

    def response(rise: Floats | float) -> Floats:
        return galaxies.in_steps(density * rise)

    return _in_bins(galaxies, response(1), np.diag(response(density)), response)


def by_swml(*bands: Selected) -> list[dict[str, Any]]:
    """Estimate one band's function, or those of two bands of the same galaxies at once."""
    if len(bands) > 1:
        bands = tuple(replace(each, widest_step=_WIDEST_STEP_IN_TWO_BANDS) for each in bands)
    first = bands[0]
    if len(bands) == 1 and is_sharp(first.sample, first.band):
        cells = Cells.above_cuts(first.log_l, first.cut, first.steps, first.weights)
    else:
        edges = {each.band: each.steps for each in bands}
        cells = Cells.under_selection(first.sample, edges, first.weights / first.volume)
    if not (used := cells.tied_together()).all():
        return by_swml(*(each.take(used) for each in bands))
    estimate, found = swml(cells, first.weights, first.volume), []
    for each, step in zip(bands, cells.steps, strict=True):
        # With no area, each band's volumes have a scale of their own.
        in_step = np.equal.outer(np.arange(len(each.steps) - 1), step) * first.volume[0] / each.volume[0]
        found.append(_in_bins(each, *estimate, in_step))
    return found


def by_c_minus(galaxies: Selected, replicates: int, seed: Sequence[int]) -> dict[str, Any]:
    """Estimate a function by C⁻, with bootstrap errors."""
    sample, name = galaxies.sample, galaxies.band
    copies = (
        1
        if (sharp := is_sharp(sample, name))
        else int(np.clip(_COPIED_GALAXIES // len(sample), 1, _MOST_COPIES))
    )
    cuts = galaxies.cut[None] if sharp else thresholds(sample, name, copies)
    # Just above the lowest cut the risk set falls linearly to zero, as Vmax does, and one galaxy there could double
    # the density. Moving each cut in that layer to the layer's nearer side gives the risk set its mean size there.
    layer = (cuts - cuts.min()) / _LOWEST_LAYER_DEX
    cuts = np.where(
        layer < 1, np.minimum(cuts.min() + _LOWEST_LAYER_DEX * layer.round(), galaxies.log_l), cuts
    )
    everyone = RiskSets(np.tile(galaxies.log_l, copies), cuts.ravel())
    galaxies = galaxies.take(used := everyone.used[: len(sample)])
    risk = RiskSets(np.tile(galaxies.log_l, copies), cuts[:, used].ravel())
    replicates = min(replicates, max(_FEWEST_REPLICATES, _REPLICATED_GALAXIES // len(galaxies.log_l)))

    def density_with(factors: Floats | float) -> Floats:
        weights = galaxies.weights * factors
        shares = np.diff(risk.estimate(np.tile(weights, copies)).fraction_above(galaxies.steps))
        return shares * weights.sum() / (shares @ galaxies.step_volume)

    def response(rise: Floats) -> Floats:
        return (density_with(1 + _NUDGE * rise) - density) / _NUDGE

    # Galaxies get exponential weights (the Bayesian bootstrap; Rubin 1981). Drawing them would empty further risk sets.
    density, random = density_with(1), np.random.default_rng(seed)
    drawn = [density_with(random.standard_exponential(used.sum())) for _ in range(replicates)]
    found = _in_bins(galaxies, density, np.atleast_2d(np.cov(np.transpose(drawn))), response)
    return found | {"replicates": replicates, "empty_risk_sets": everyone.empty}


def _in_bins(
    galaxies: Selected,
    density: Floats,
    covariance: Floats,
    response: Callable[[Floats], Floats],
    in_step: Floats | None = None,
) -> dict[str, Any]:
    """Sum the densities in steps, or in the cells that lie `in_step`, into bins, and add structure to their errors."""
    edges, sample = galaxies.edges, galaxies.sample
    in_bin = np.equal.outer(np.arange(len(edges) - 1), bin_of(galaxies.steps[:-1], edges)) * 1.0
    in_bin = in_bin if in_step is None else in_bin @ in_step
    density, counting = in_bin @ density, in_bin @ covariance @ in_bin.T
    covariance = counting + added_by_structure(sample, counting, lambda rise: in_bin @ response(rise))
    per_dex, above = np.diag(1 / np.diff(edges)), np.triu(np.ones(counting.shape))
    phi_covariance = per_dex @ covariance @ per_dex.T
    return {
        "n_used": len(galaxies.log_l),
        "log_l_low": edges[:-1],
        "log_l_high": edges[1:],
        "n": np.bincount(bin_of(galaxies.log_l, edges)),
        "phi": per_dex @ density,
        "phi_err": np.sqrt(np.diag(phi_covariance)),
        "phi_counting_err": per_dex @ np.sqrt(counting.diagonal()),
        "phi_covariance": phi_covariance,
        "cumulative": above @ density,
        "cumulative_err": np.sqrt(np.diag(above @ covariance @ above.T)),
    }
