"""Uncertain redshifts and distances: a galaxy becomes a weighted set of exact ones, each where it might truly be.

The density of galaxies that are catalogued at ẑ, in a region R of measured values, is

    n(R, ẑ) = ∫ p(ẑ | z) n(R + Δ(z) − Δ(ẑ), z) V′(z) / V′(ẑ) dz,   p(ẑ | z) = (1 − f) ℒ(z) + f / (z_high − z_low).

Here Δ is a band's distance modulus and K-correction in dex, V′ is the volume per unit redshift, ℒ is the galaxy's own
likelihood, and f is the share of failures. The integral runs beyond the sample's range, so galaxies scatter in and out.
An error in the distance alone is the same, with the distance in the place of z.
"""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np

from copulf.core.arrays import LN10, Floats, Ints, legendre
from copulf.core.cosmology import MAX_REDSHIFT, Cosmology
from copulf.fitting.measurement_errors import scatters
from copulf.fitting.model import Model
from copulf.fitting.weighted_sums import WeightedSums
from copulf.samples.redshifts import K_CORRECTION_Z, distance_powers, nodes_of
from copulf.samples.sample import Sample
from copulf.samples.soft_limits import gauss_rule
from copulf.samples.survey import Shells

# A failure's true redshift is anywhere from this share of the highest one upwards. The nodes are even in ln z.
_NEAREST, _FAILURE_NODES = 0.01, 12
_GALAXIES_AT_ONCE = 2**15
_DEVIATES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(7)
# One, two, three or four nodes do for an error that moves a band by up to these shares of its scatter.
_REACH_OF_NODES = np.array([0.03, 1 / 3, 0.55, 0.75])
# A shell takes the median likelihood of these neighbours in redshift.
_NEIGHBOURS = np.arange(-4, 5)
# These are the prior's widths in ln n, for the first two powers of log(1 + z).
_TREND_PRIORS = LN10 * np.array([[4.0], [10.0]])
_MOST_STEPS, _SMALL_STEP = 40, 1e-9

Terms = Callable[[Floats], Floats]
"""It returns some functions of redshift, in rows."""


@dataclass(frozen=True, eq=False)
class TrueRedshifts:
    """The places where some galaxies might truly be. Each galaxy has at least one node, and its own are together."""

    z: Floats
    distance: Floats
    owner: Ints
    ln_weights: Floats

    @classmethod
    def of(cls, sample: Sample, sharpness: float = np.inf) -> "TrueRedshifts":
        """Place the nodes. They are fewer where the model changes little across an error.

        The `sharpness` is the most that any band moves when ln distance rises by 1, in units of its scatter.
        """
        z, weights = _redshift_nodes(sample, sharpness)
        owner, column = np.nonzero((weights > 0) & (z > 0))
        z, weights, cosmology = z[owner, column], weights[owner, column], sample.cosmology
        weights *= _volume_element(cosmology, z) / _volume_element(cosmology, sample.z)[owner]
        per_mpc = sample.luminosity_distance / cosmology.luminosity_distance(sample.z)
        distance = cosmology.luminosity_distance(z) * per_mpc[owner]
        if sample.distance_err is None:
            return cls(z, distance, owner, np.log(weights))
        offsets = np.outer((sample.distance_err / sample.luminosity_distance)[owner], _DEVIATES)
        offsets, shares = _fewer(offsets, _WEIGHTS / _WEIGHTS.sum() + 0 * offsets, sharpness)
        row, column = np.nonzero((shares > 0) & (offsets > -1))
        # Space holds more galaxies behind a measured distance than before it.
        ratio = 1 + offsets[row, column]
        return cls(
            z[row], distance[row] * ratio, owner[row], np.log(weights[row] * shares[row, column] * ratio**2)
        )

    def take(self, chosen: Ints) -> "TrueRedshifts":
        return TrueRedshifts(
            self.z[chosen], self.distance[chosen], self.owner[chosen], self.ln_weights[chosen]
        )

    def shifts(self, sample: Sample) -> dict[str, Floats]:
        """Return each band's true value less its catalogued one, at each node."""
        log_ratio = np.log10(self.distance / sample.luminosity_distance[self.owner])
        shifts = {name: power * log_ratio for name, power in distance_powers(sample).items()}
        for name, band in sample.bands.items():
            if band.k_correction:
                true, taken = (np.interp(z, K_CORRECTION_Z, band.k_correction) for z in (self.z, sample.z))
                shifts[name] += true - taken[self.owner]
        return shifts

    def galaxies(self, sample: Sample) -> Sample:
        """Return an exact galaxy for each node, with its values, limits and cuts moved there."""
        unnamed = replace(sample.without_distance_errors(), id=np.full(len(sample), ""), extra={})
        exact = unnamed.take(self.owner)
        bands = {name: exact.bands[name].shifted(dex) for name, dex in self.shifts(sample).items()}
        return replace(exact, z=self.z, distance=self.distance, bands=bands)

    @cached_property
    def summed(self) -> WeightedSums:
        return WeightedSums(self.owner, self.ln_weights)


def _redshift_nodes(sample: Sample, sharpness: float) -> tuple[Floats, Floats]:
    """Return the true redshifts, and p(ẑ | z) dz at each, as (galaxies, nodes)."""
    listed = sample.z[:, None]
    if sample.z_err is None:
        return listed, np.ones_like(listed)
    offsets, shares = nodes_of(sample)
    # Errors scale with 1 + z, so it is over ln(1 + z) that a likelihood sums to 1.
    total = (shares * np.exp(-offsets)).sum(axis=1, keepdims=True)
    offsets, shares = _fewer(offsets, shares, sharpness * (1 + sample.z) / sample.z)
    z, weights = np.minimum(listed + (1 + listed) * np.expm1(offsets), MAX_REDSHIFT), shares / total
    if sample.z_failures is None:
        return z, weights
    assert sample.z_failures_low is not None and sample.z_failures_high is not None
    unit, widths = legendre(_FAILURE_NODES)
    anywhere = np.outer(sample.z_failures_high, _NEAREST**unit)
    landing = sample.z_failures / (sample.z_failures_high - sample.z_failures_low).clip(1e-9)
    failing = landing[:, None] * anywhere * widths * -np.log(_NEAREST)
    return np.hstack([z, anywhere]), np.hstack([weights * (1 - sample.z_failures[:, None]), failing])


def _fewer(offsets: Floats, shares: Floats, sharpness: Floats | float) -> tuple[Floats, Floats]:
    """Give each row the smallest Gauss rule that will do. Its width is from the fourth moment, which sees far peaks."""
    squares = (offsets - (shares * offsets).sum(axis=1, keepdims=True)) ** 2
    widths = ((shares * squares**2).sum(axis=1) / 3) ** 0.25
    counts = 1 + np.searchsorted(_REACH_OF_NODES, widths * np.where(widths > 0, sharpness, 0))
    offsets, shares = offsets.copy(), shares.copy()
    for count in np.unique(counts[counts <= len(_REACH_OF_NODES)]):
        rows = counts == count
        nodes, weights = gauss_rule(offsets[rows], shares[rows], count)
        shares[rows] = 0
        offsets[rows, : nodes.shape[1]], shares[rows, : nodes.shape[1]] = nodes, weights
    return offsets, shares


def _volume_element(cosmology: Cosmology, z: Floats) -> Floats:
    """Return dV/dz, on an arbitrary scale."""
    return cosmology.comoving_distance(z) ** 2 / np.sqrt(cosmology.omega_m * ((1 + z) ** 3 - 1) + 1)


def _in_blocks(sample: Sample) -> Iterator[tuple[Sample, TrueRedshifts]]:
    """Yield some of the galaxies at a time with their nodes, which bounds the memory."""
    powers = distance_powers(sample)
    sharpness = max(abs(powers[name]) / LN10 / max(own, 1e-9) for name, own in scatters(sample).items())
    for start in range(0, len(sample), _GALAXIES_AT_ONCE):
        part = sample.take(slice(start, start + _GALAXIES_AT_ONCE))
        yield part, TrueRedshifts.of(part, sharpness)


def with_usual_errors(template: Sample) -> Sample:
    """Give the galaxies that stand for a survey's shells its usual errors, lest an odd one speak for a whole shell."""
    if template.z_failures is not None:
        assert template.z_failures_high is not None
        can_fail = template.z_failures_high > 0
        share = template.z_failures.sum() / max(can_fail.sum(), 1)
        template = replace(template, z_failures=np.where(can_fail, share, 0))
    if template.z_err is None or not (is_photometric := template.z_err > 0).any():
        return template
    ordered = np.flatnonzero(is_photometric)[np.argsort(template.z[is_photometric])]
    places = np.searchsorted(template.z[ordered], template.z)[:, None] + _NEIGHBOURS
    offsets, shares = (
        np.median(each[ordered.take(places, mode="clip")], axis=1) for each in nodes_of(template)
    )
    return replace(template, z_offsets=offsets, z_shares=shares)


class Exact(Protocol):
    """This is ln n of one observation for each of some galaxies whose redshifts are exact."""

    @property
    def needs_nodes(self) -> bool: ...

    def value(self, model: Model) -> Floats: ...

    def gradient(self, model: Model, count: int) -> tuple[Floats, Floats]: ...


class OverRedshifts:
    """This is ln n of one observation for each galaxy, summed over its nodes. `prepare` gives it for exact ones."""

    def __init__(
        self, sample: Sample, prepare: Callable[[Sample], Exact], trend: "DensityTrend | None" = None
    ):
        self._blocks = [(nodes, prepare(nodes.galaxies(part))) for part, nodes in _in_blocks(sample)]
        self._trend, self.needs_nodes = trend, any(exact.needs_nodes for _, exact in self._blocks)

    def value(self, model: Model) -> Floats:
        return self.gradient(model, 0)[0]

    def gradient(self, model: Model, count: int) -> tuple[Floats, Floats]:
        """Return the values, and their derivatives with a row for each of `count` parameters, which may be none."""
        if not self._trend:
            return self.evaluated(model, count, lambda z: np.empty((0, len(z))))(np.empty(0))[:2]
        coefficients, response = self._trend.solved(model, count)
        values, gradients, terms = self.evaluated(model, count, self._trend.terms)(coefficients)
        return values, gradients + response.T @ terms

    def evaluated(
        self, model: Model, count: int, terms: Terms, again: bool = False
    ) -> Callable[[Floats], tuple[Floats, Floats, Floats]]:
        """Return a function of the multiples of some terms that are added to ln n, to be called once unless `again`.

        It gives the values, their derivatives by the model's parameters, and those by the multiples.
        """
        lazily = (
            (nodes, terms(nodes.z), *exact.gradient(model, count))
            if count
            else (nodes, terms(nodes.z), exact.value(model), np.empty((0, len(nodes.z))))
            for nodes, exact in self._blocks
        )
        blocks = list(lazily) if again else lazily

        def at(coefficients: Floats) -> tuple[Floats, Floats, Floats]:
            found = [
                nodes.summed(ln_densities + coefficients @ rows, gradients, rows)
                for nodes, rows, ln_densities, gradients in blocks
            ]
            values, gradients, rows = (np.concatenate(each, axis=-1) for each in zip(*found, strict=True))
            return values, gradients, rows

        return at

    def denser(self, terms: Terms, coefficients: Floats) -> "OverRedshifts":
        """Return the same sums, with these multiples of some terms added to ln n."""
        changed = copy(self)
        changed._blocks = [
            (replace(nodes, ln_weights=nodes.ln_weights + coefficients @ terms(nodes.z)), exact)
            for nodes, exact in self._blocks
        ]
        return changed


class DensityTrend:
    """The evolution in density that a model needs in order to give a sample's redshifts.

    A model's shape is fitted before its density. But which true redshift is likely depends on how the density evolves,
    above all for a failure. So each model is given the terms T that solve Σᵢ wᵢ T(ẑᵢ) = Σₛ Nₛ T(ẑₛ), where Nₛ is the
    count that it then expects in a shell. They follow the shape, and the likelihood stays blind to the density.
    """

    def __init__(self, sample: Sample, shells: Shells, selected: OverRedshifts):
        self._shells, self._selected = shells, selected
        self._low, self._middle, self._high = np.log10(1 + np.percentile(sample.z, [0, 50, 100]))
        self._observed = self.terms(sample.z) @ (
            np.ones(len(sample)) if sample.weight is None else sample.weight
        )
        self._last: tuple[Model, int, tuple[Floats, Floats]] | None = None

    def terms(self, z: Floats) -> Floats:
        """Return log(1 + z) and its square, in units of their priors. The square is not extrapolated."""
        epoch = np.log10(1 + z)
        return _TREND_PRIORS * [epoch - self._middle, (epoch.clip(self._low, self._high) - self._middle) ** 2]

    def solved(self, model: Model, count: int) -> tuple[Floats, Floats]:
        """Return the multiples of the terms by Newton's method, and their derivatives by `count` parameters."""
        if self._last and self._last[0] is model and self._last[1] == count:
            return self._last[2]
        shells, listed = self._shells, self.terms(self._shells.template.z)
        at, coefficients = self._selected.evaluated(model, 0, self.terms, again=True), np.zeros(len(listed))
        for _ in range(_MOST_STEPS):
            ln_densities, _, true = at(coefficients)
            shares = shells.volume * np.exp(np.maximum(ln_densities - ln_densities.max(), -600))
            shares /= np.bincount(shells.depth, shares)[shells.depth]
            means = np.array([np.bincount(shells.depth, shares * row) for row in listed])
            pulls = (listed - means[:, shells.depth]) * shares * shells.counts[shells.depth]
            inverse = np.linalg.inv(pulls @ true.T + np.eye(len(listed)))
            step = inverse @ (self._observed - means @ shells.counts - coefficients)
            coefficients = coefficients + step / max(1, 2 * np.abs(step).max())
            if not np.abs(step).max() > _SMALL_STEP:
                break
        gradients = self._selected.evaluated(model, count, self.terms)(coefficients)[1]
        self._last = model, count, (coefficients, -inverse @ pulls @ gradients.T)
        return self._last[2]
