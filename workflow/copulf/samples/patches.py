"""Large-scale structure in the errors of any estimate.

Galaxies come in groups, walls and voids. So a survey is cut into pieces that are larger than those, and an estimate's
variance is taken from how it responds to each piece as a whole. Structure acts in two ways.

It changes how many galaxies there are in each slab of distance. If B is an estimate's response to the slabs'
overdensities, that adds B Σ Bᵀ to its covariance, where Σ is predicted, and raised to the scatter that is seen.

It also changes what kind of galaxies there are. If U is the response to each patch at a fixed number of galaxies, the
covariance is the sandwich U Uᵀ (Liang & Zeger 1986).
"""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from copulf.core.arrays import Bools, Floats, Ints
from copulf.samples.cosmic_variance import chords_between, chords_of_a_cap, slab_covariance
from copulf.samples.limit_laws import volume_range, volume_within
from copulf.samples.sample import Sample
from copulf.samples.survey import Shells

_SLABS = 16
# The faintest bins are seen only very near, so slabs are thinner there.
_QUANTILES = np.append(0.5 ** np.arange(1, 6), np.arange(1, _SLABS)) / _SLABS
_FEWEST_TO_CUT, _HALVINGS_IN_SPACE, _HALVINGS_OF_SKY = 400, 5, 3
_ENOUGH_TO_HALVE = 4000
# Scatter between slabs is measured about a polynomial with so many terms, which may be evolution.
_TREND_TERMS, _FEWEST_IN_A_SLAB = 4, 10
# Counts show structure if counting alone would scatter them so much less often than this.
_BY_CHANCE = 1e-3
_MULTIPLES = np.geomspace(1e-6, 1e4, 400)


def directions(sample: Sample) -> Floats | None:
    """Return each galaxy's unit vector, or None if most have no position. One that has none takes a neighbour's."""
    if sample.ra is None or sample.dec is None:
        return None
    known = np.flatnonzero(np.isfinite(sample.ra + sample.dec))
    if 2 * len(known) <= len(sample) or len(known) < 2:
        return None
    rows = known[np.searchsorted(known, np.arange(len(sample))).clip(max=len(known) - 1)]
    ra, dec = np.radians(sample.ra[rows]), np.radians(sample.dec[rows])
    return np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])


def patches_of(sample: Sample) -> list[Ints]:
    """Number each galaxy's patch, in each of the ways that a sample can be cut.

    One way is in space, so across the sky for a wide survey and along the line of sight for a pencil beam. The other
    is into a few columns of sky. A small sample has neither, and nor has one that was simulated with no positions.
    """
    unit = directions(sample)
    if len(sample) < _FEWEST_TO_CUT or (unit is None and sample.simulated) or not np.ptp(sample.z):
        return []
    distance = sample.cosmology.comoving_distance(sample.z)[:, None]
    if unit is not None:
        return [_halved(distance * unit, _HALVINGS_IN_SPACE), _halved(unit, _HALVINGS_OF_SKY)]
    field = 0 if sample.field_index is None else sample.field_index[:, None]
    return [_halved(distance + 2 * distance.max() * field, _HALVINGS_IN_SPACE)]


def _halved(places: Floats, times: int) -> Ints:
    """Number the parts that come of halving some points along their longest axis, again and again."""
    step = 1 + len(places) // _ENOUGH_TO_HALVE
    patch, starts = np.zeros(len(places), np.intp), places.shape[1] * np.arange(len(places))
    for count in 2 ** np.arange(times):
        axes, middles = np.zeros(count, np.intp), np.zeros(count)
        for each in np.unique(patch[::step]):
            part = places[::step][patch[::step] == each]
            axes[each] = part.std(axis=0).argmax()
            middles[each] = np.median(part[:, axes[each]])
        patch = 2 * patch + (places.take(starts + axes[patch]) > middles[patch])
    # Galaxies that share a place cannot be parted, which leaves some parts empty.
    return (np.bincount(patch) > 0).cumsum()[patch] - 1


def excess_between_patches(root: Floats, moves: Iterable[Floats], count: float) -> Floats:
    """Return what the sandwich adds to a covariance R Rᵀ, by the way of cutting the sample that shows the most.

    Each of `moves` has a column for each patch, which is that patch's effect in units of the `root` R. By chance, G
    patches give a `count` of P numbers eigenvalues of up to (1 + √γ)², where γ = P/G. Those are dropped, and each
    larger one λ adds √((λ − 1 − γ)² − 4γ), as in Gavish & Donoho 2017. We raise √P by ½, since few numbers blur
    that edge.
    """
    excess = np.zeros((root.shape[1],) * 2)
    for own in moves:
        patches = own.shape[1]
        # A prior or a bound leaves a pull that all the patches share, which is no disagreement.
        axes, sizes, _ = np.linalg.svd(own - own.mean(axis=1, keepdims=True), full_matrices=False)
        ratios, gamma = sizes**2 * patches / (patches - 1), (np.sqrt(count) + 0.5) ** 2 / (patches - 1)
        shown = axes * np.sqrt(((ratios - 1 - gamma).clip(0) ** 2 - 4 * gamma).clip(0)) @ axes.T
        gains, axes = np.linalg.eigh(shown - excess)
        excess += axes * gains.clip(0) @ axes.T
    return root @ excess @ root.T


def whitening(covariance: Floats) -> Floats:
    """Return the matrix W for which Wᵀ C W is the identity, on the axes of a covariance C that have any variance."""
    sigmas = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    variances, axes = np.linalg.eigh(covariance / np.outer(sigmas, sigmas))
    return axes[:, variances > 1e-10] / np.outer(sigmas, np.sqrt(variances[variances > 1e-10]))


class Slabs:
    """Slabs of distance across all of a sample's fields. Their `edges` are volumes of one deg²."""

    def __init__(self, sample: Sample, edges: Floats | None = None):
        self.sample, volume = sample, volume_within(sample.cosmology, sample.luminosity_distance)
        self.weights = np.ones(len(sample)) if sample.weight is None else sample.weight
        if edges is None:
            near, far = volume_range(sample)
            edges = np.clip([near, *np.quantile(volume, _QUANTILES), far], near, far)
        self.edges = np.unique(edges)
        self.size, self.slab = len(self.edges) - 1, np.searchsorted(self.edges[1:-1], volume)

    @cached_property
    def predicted(self) -> Floats:
        """The covariance of the slabs' overdensities. Fields with no positions are taken to adjoin."""
        sample, unit = self.sample, directions(self.sample)
        areas = np.array([each.area_deg2 for each in sample.fields or [sample]], float)
        counts = np.zeros((self.size, len(areas)))
        field = np.asarray(sample.field_index) if sample.fields else 0 * self.slab
        np.add.at(counts, (self.slab, field), 1)
        # A slab's effective area is its pairs, over its pairs per deg² within fields. Deep fields make it smaller.
        counts = np.vstack([counts, counts.sum(axis=0)])
        total = counts.sum(axis=1)
        pairs_per_deg2 = counts * (counts - 1) @ (1 / areas)
        *own, whole = (total * (total - 1) + 1) / (pairs_per_deg2 + 1 / areas.sum())
        chords = chords_of_a_cap(whole) if unit is None else chords_between(unit)
        return slab_covariance(self.edges, chords, sample.cosmology.h0, np.sqrt(np.array(own) / whole))

    def scatter_in_number(self, covariance: Floats) -> float:
        """Return the fractional error that such overdensities give the number of galaxies."""
        shares = np.bincount(self.slab, self.weights, self.size) / self.weights.sum()
        return float(np.sqrt(shares @ covariance @ shares))


def predicted_scatter(sample: Sample) -> float | None:
    """Return the fractional scatter in number between surveys like this one, or None if it has no depth."""
    slabs = Slabs(sample)
    return slabs.scatter_in_number(slabs.predicted) if slabs.size else None


class CountedSlabs(Slabs):
    """Slabs in which a model expects equal numbers of galaxies, from its `counts` in the shells."""

    def __init__(self, sample: Sample, shells: Shells, counts: Floats):
        template = shells.template
        self._field = np.asarray(template.field_index) if sample.fields else np.zeros(len(counts), np.intp)
        areas = np.array([each.area_deg2 for each in sample.fields or [sample]], float)
        middle = volume_within(sample.cosmology, template.luminosity_distance)
        thickness, order = shells.volume / areas[self._field], np.argsort(middle)
        nearest, passed = (middle - thickness / 2).clip(0), np.cumsum(counts[order]) / counts.sum()
        inner = np.interp(np.arange(1, _SLABS) / _SLABS, passed, middle[order])
        super().__init__(sample, np.array([nearest.min(), *inner, (nearest + thickness).max()]))
        self.shares = np.diff(((self.edges - nearest[:, None]) / (thickness[:, None] + 1e-300)).clip(0, 1))
        """How each shell is shared among the slabs, as (shells, slabs)."""
        self._counts = counts * self.weights.sum() / counts.sum()
        self.mean_weight = self.weights @ self.weights / self.weights.sum()

        # Neighbouring slabs are compared with the model in runs that hold enough galaxies.
        runs = int(np.clip(self.weights.sum() / self.mean_weight / _FEWEST_IN_A_SLAB, 1, self.size))
        self.runs = np.eye(runs)[np.arange(self.size) * runs // self.size]
        self.observed = np.bincount(self.slab, self.weights, self.size) @ self.runs
        self.expected = self._counts @ self.shares @ self.runs
        epoch = np.log1p(template.z) * counts @ self.shares @ self.runs / (counts @ self.shares @ self.runs)
        self.powers = np.vander((epoch - epoch.mean()) / (epoch.std() or 1), _TREND_TERMS, increasing=True)
        """Powers of ln(1 + z) in each run."""
        self.ln_ratio = np.log(np.maximum(self.observed, self.mean_weight / 2) / self.expected)
        trend = self.expected * np.exp(self.powers @ np.linalg.lstsq(self.powers, self.ln_ratio)[0])
        self._trend = trend * self.observed.sum() / trend.sum()
        self.counting = self.mean_weight / self._trend
        """The variance that counting gives each run's overdensity."""

    def in_runs(self, covariance: Floats) -> Floats:
        means = self.runs / self.runs.sum(axis=0)
        return means.T @ covariance @ means

    @cached_property
    def covariance(self) -> Floats:
        """The prediction, and whatever further scatter there is between slabs or between fields.

        A simulated sample may have no structure, so it gets the prediction only if it shows some and has positions.
        """
        residuals, noise = self.observed / self._trend - 1, np.diag(self.counting)
        is_clustered, total = _stands_out(residuals, noise, self.powers), np.zeros((self.size, self.size))
        if not self.sample.simulated or (is_clustered and self.sample.ra is not None):
            total += self.predicted
        if is_clustered:
            alone = np.diag(self.predicted.diagonal())
            total += alone * _multiple(
                self.in_runs(alone), residuals, noise + self.in_runs(total), self.powers
            )
        return total + max(self._between_fields() - self.scatter_in_number(total) ** 2, 0)

    def _between_fields(self) -> float:
        """Return the variance of the mean overdensity that the fields imply, if they differ by more than counting."""
        if self.sample.field_index is None or not self.sample.fields:
            return 0.0
        detrended = self._counts * (self.shares @ self.runs @ (self._trend / self.expected))
        expected = np.bincount(self._field, detrended, len(self.sample.fields))
        observed = np.bincount(self.sample.field_index, self.weights, len(expected))[expected > 0]
        expected = expected[expected > 0]
        data = observed / expected - 1, np.diag(self.mean_weight / expected), np.ones((len(expected), 1))
        return _multiple(np.diag(expected.sum() / expected), *data) if _stands_out(*data) else 0.0


def _contrasts(noise: Floats, fitted: Floats) -> Floats:
    """Return the sums of residuals that the `fitted` columns cannot absorb, scaled to have unit noise."""
    white = np.linalg.inv(np.linalg.cholesky(noise))
    return np.linalg.svd(white @ fitted)[0][:, fitted.shape[1] :].T @ white


def _stands_out(residuals: Floats, noise: Floats, fitted: Floats) -> bool:
    sums = _contrasts(noise, fitted) @ residuals
    return bool(len(sums) and sums @ sums > chdtri(len(sums), _BY_CHANCE))


def _multiple(further: Floats, residuals: Floats, noise: Floats, fitted: Floats) -> float:
    """Return the multiple of a `further` covariance with the best restricted likelihood (Patterson & Thompson 1971)."""
    contrasts = _contrasts(noise, fitted)
    ratios, axes = np.linalg.eigh(contrasts @ further @ contrasts.T)
    variances = 1 + np.outer(_MULTIPLES, ratios.clip(0))
    deviance = (np.log(variances) + (axes.T @ contrasts @ residuals) ** 2 / variances).sum(axis=1)
    # The multiple is itself uncertain, which widens the errors as Student's t does.
    return float(_MULTIPLES[deviance.argmin()] * len(ratios) / max(len(ratios) - 2, len(ratios) / 2))


def added_by_structure(sample: Sample, covariance: Floats, response: Callable[[Floats], Floats]) -> Floats:
    """Return what structure adds to the covariance of some estimates that have no model.

    `response` gives their change, to first order, when each galaxy's weight rises by some fraction. Nothing says how
    many galaxies each slab should hold, so the prediction is taken as it is, and a simulated sample has none.
    """
    added, ways = np.zeros(covariance.shape), patches_of(sample)
    is_predicted = bool(sample.area_deg2) and not sample.simulated
    if not ways and not is_predicted:
        return added
    slabs = Slabs(sample)
    if is_predicted and slabs.size:
        by_slab = np.transpose([response(1.0 * (slabs.slab == each)) for each in range(slabs.size)])
        added += by_slab @ slabs.predicted @ by_slab.T
    totals, white = np.bincount(slabs.slab, slabs.weights).clip(1e-300), whitening(covariance)

    def move(inside: Bools) -> Floats:
        """A patch gains galaxies at the cost of the others at the same distance."""
        return (
            response(inside - (np.bincount(slabs.slab, slabs.weights * inside) / totals)[slabs.slab]) @ white
        )

    moves = (np.transpose([move(patch == each) for each in range(patch.max() + 1)]) for patch in ways)
    return added + excess_between_patches(covariance @ white, moves, white.shape[1])
