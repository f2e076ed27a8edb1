"""Measurement errors: an event about measured values becomes a weighted sum of events about true ones.

The sum is Gauss-Hermite quadrature, centred and scaled for each galaxy on where its errors probably lie. Three nodes
an error are then exact for a normal population, however large the errors are beside its scatter. Errors that are
slight beside the sample's own scatter need less: two nodes each, in the same place for every model.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import product

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.regions import Columns, Observation, Region
from copulf.fitting.distance_errors import distance_errors, distance_powers
from copulf.fitting.model import Model
from copulf.samples.noise import correlations_among
from copulf.samples.sample import Sample

# In standard deviations. A stronger bend would fold a skewed error back among its likely values.
_MOST_BEND = 0.25
_FITTING_NODES = 3
_MOST_STEPS = 3
# Squared standard deviations, in the mean: a step below this needs no other.
_SMALL_STEP = 0.5
# Far from normal, the match misleads. So a step moves so many standard deviations and doubles the width, at most.
_LONGEST_STEP, _LEAST_PRECISION = 3.0, 0.25
# An error of κ times the scatter leaves the plain rule wrong by about 0.4 κ⁴ in ln p, and by nothing in the mean.
_SLIGHT = 1 / 3
# In dex. However wide a function is, its bright end falls off over this.
_WIDEST_SCATTER = 0.3
# Fewer galaxies give no sure scatter, and cost little.
_FEWEST_TO_JUDGE, _ENOUGH_TO_JUDGE = 200, 2000


@dataclass(frozen=True, eq=False)
class Error:
    """One independent error. For each galaxy, measured less true is a polynomial in a standard normal deviate."""

    bands: Columns
    """For each band that it moves, the coefficients in dex, as (powers from the highest, galaxies)."""
    z: Floats | None = None
    """The same for the redshift, if it moves that too."""

    def moves(self, event: Observation) -> bool:
        return bool(self.bands.keys() & event.region.edges)

    def offset(self, band: str, deviates: Floats) -> Floats | float:
        return _polynomial(self.bands.get(band), deviates)

    def redshift_offset(self, deviates: Floats) -> Floats | float:
        return _polynomial(self.z, deviates)

    def mapped(self, change: Callable[[Floats], Floats]) -> "Error":
        bands = {band: change(coefficients) for band, coefficients in self.bands.items()}
        return Error(bands, None if self.z is None else change(self.z))


def _polynomial(coefficients: Floats | None, x: Floats) -> Floats | float:
    return 0.0 if coefficients is None else reduce(lambda total, next_one: total * x + next_one, coefficients)


def errors_of(sample: Sample) -> list[Error]:
    """Return every independent error, at the size that it has for each galaxy's own values."""
    sigmas = {name: band.sigma for name, band in sample.bands.items() if band.has_errors}
    return _band_errors(sigmas, sample, lambda array: array)[0] + errors_of_place(sample)


def _band_errors(
    sigmas: Columns, sample: Sample, pick: Callable[[Floats], Floats], blurs: Collection[str] = ()
) -> tuple[list[Error], Columns]:
    """Split the bands' errors into independent ones, and the normal ones that are left to a model that `blurs`.

    A matrix of correlations is λI + Σₖ (λₖ − λ) vₖvₖᵀ, with vₖ its eigenvectors. Each term of the sum is one error.
    Where the model takes the first term, λ is the least eigenvalue, and otherwise it is 0.
    """
    blurs = {name for name in blurs if name in sigmas and sample.bands[name].err_skew is None}
    linked, correlation = correlations_among(sample, sigmas, pick)
    blur = {name: sigma for name, sigma in sigmas.items() if name in blurs and name not in linked}
    loadings = [{name: np.ones_like(sigmas[name])} for name in sigmas if name not in (*blur, *linked)]
    if linked:
        variances, axes = np.linalg.eigh(correlation)
        variances = np.maximum(variances, 0)
        if blurs >= set(linked):
            blur |= {name: sigmas[name] * np.sqrt(variances[:, 0]) for name in linked}
            variances, axes = variances[:, 1:] - variances[:, :1], axes[..., 1:]
        loadings += [dict(zip(linked, own, strict=True)) for own in (axes * np.sqrt(variances[:, None])).T]

    def polynomial(name: str, loading: Floats) -> Floats:
        """The true value is at its two percentiles where the deviate is ±1."""
        sigma, skew = sigmas[name], sample.bands[name].err_skew
        if skew is None:
            return np.array([sigma * loading, 0 * sigma])
        bend = np.clip(skew := np.nan_to_num(pick(skew)), -_MOST_BEND * sigma, _MOST_BEND * sigma)
        return np.array([-bend * loading, sigma, (bend - skew) * loading]) * loading

    return [Error({name: polynomial(name, own) for name, own in each.items()}) for each in loadings], blur


def errors_of_place(sample: Sample) -> list[Error]:
    """Return the error in redshift or distance, if there is one."""
    errors = []
    if misplacement := distance_errors(sample):
        moved = {band: power * misplacement.log_distance for band, power in distance_powers(sample).items()}
        errors.append(Error(moved, misplacement.z))
    return errors


def errors_are_slight(sample: Sample) -> bool:
    """Whether it has errors in its bands alone, each small beside that band's scatter at fixed values of the others."""
    if len(sample) < _FEWEST_TO_JUDGE or not sample.has_errors or sample.has_distance_errors:
        return False
    step = 1 + len(sample) // _ENOUGH_TO_JUDGE
    values = np.array([np.where(b.is_limit[::step], np.nan, b.log_l[::step]) for b in sample.bands.values()])
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < _FEWEST_TO_JUDGE / 2:
        return False
    values -= values.mean(axis=1, keepdims=True)
    for index, band in enumerate(sample.bands.values()):
        if band.has_errors:
            others = np.delete(values, index, axis=0).T
            residual = values[index] - others @ np.linalg.lstsq(others, values[index])[0]
            scatter = min(1.48 * np.median(np.abs(residual - np.median(residual))), _WIDEST_SCATTER)
            if np.mean(np.square(np.square(band.sigma**2))) ** (1 / 8) > _SLIGHT * scatter:
                return False
    return True


def left_to_model(
    event: Observation, sample: Sample, of_place: list[Error], model: Model
) -> tuple[Observation, list[Error]]:
    """Return the event with only the `blur` that the model folds in itself, and the rest as errors at each point."""
    errors, blur = _band_errors(event.region.blur, sample, event.at_points, model.blurs(event.region))
    for error in bearing_on(event, of_place):
        # An error in distance that moves only one band needs no nodes beside those of that band's own error.
        moved = error.bands.keys() & event.region.edges
        alike = [each for each in errors if each.bands.keys() == moved]
        if alike and len(moved) == 1 and error.z is None:
            errors.remove(own := alike[0])
            error = Error({band: _sum_of(error.bands[band], own.bands[band]) for band in moved})
        errors.append(error)
    return replace(event, region=replace(event.region, blur=blur)), errors


def _sum_of(*polynomials: Floats) -> Floats:
    """Return the quadratic with the mean, the variance and, to first order, the skewness of these errors' sum."""
    bend, sigma, constant = np.stack(
        [np.pad(each, ((3 - len(each), 0), (0, 0))) for each in polynomials], axis=1
    )
    variance = (sigma**2 + 2 * bend**2).sum(axis=0)
    shared = (bend * (sigma**2 + 2 * bend**2)).sum(axis=0) / np.maximum(variance, 1e-300)
    return np.array([shared, np.sqrt(variance - 2 * shared**2), (bend + constant).sum(axis=0) - shared])


def bearing_on(event: Observation, errors: list[Error]) -> list[Error]:
    """Return the errors that move the event's bands, with a value for each point of its region."""
    return [error.mapped(event.at_points) for error in errors if error.moves(event)]


def slight_nodes(errors: int) -> int:
    """Along each of so many slight errors. Along one, a third costs little."""
    return 3 if errors == 1 else 2


@cache
def _hermite(count: int, dimensions: int) -> tuple[Floats, Floats]:
    """Nodes, as (dimensions, nodes), and weights for independent standard normals."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    chosen = np.array(list(product(range(count), repeat=dimensions))).T
    return nodes[chosen], (weights / weights.sum())[chosen].prod(axis=0)


@dataclass(frozen=True, eq=False)
class ErrorRule:
    """In units of each error's standard deviation, the nodes are `centre` + `factor` × standard ones."""

    event: Observation
    errors: list[Error]
    centre: Floats
    """As (errors, points)."""
    factor: Floats
    """As (errors, errors, points), and triangular."""

    @classmethod
    def plain(cls, event: Observation, errors: list[Error]) -> "ErrorRule":
        """Where the errors lie before anything is known. `errors` are from `bearing_on`."""
        count, size = len(errors), len(event.region.z)
        return cls(event, errors, np.zeros((count, size)), np.eye(count)[:, :, None] + np.zeros(size))

    @classmethod
    def placed(cls, event: Observation, errors: list[Error], model: Model, limit_nodes: int) -> "ErrorRule":
        """Where this model makes the errors likely, given the event."""
        rule = cls.plain(event, errors)
        for _ in range(_MOST_STEPS):
            rule, step = rule._improved(model, limit_nodes)
            if step < _SMALL_STEP:
                break
        return rule

    def deviates(self, count: int) -> tuple[Floats, Floats]:
        """The errors at each node, as (errors, nodes, points), and the logarithms of the nodes' weights."""
        nodes, weights = _hermite(count, len(self.errors))
        deviates = self.centre[:, None] + nodes.T @ self.factor
        ln_scale = np.log(np.diagonal(self.factor).prod(axis=-1))
        ln_standard = np.log(weights) + (nodes**2).sum(axis=0) / 2
        return deviates, ln_standard[:, None] + ln_scale - (deviates**2).sum(axis=0) / 2

    def _true_region(self, deviates: Floats) -> Region:
        region, nodes, each = (
            self.event.region,
            np.zeros((deviates.shape[1], 1)),
            list(zip(self.errors, deviates, strict=True)),
        )

        def true(band: str, edge: Floats) -> Floats:
            return (edge - sum((error.offset(band, own) for error, own in each), nodes)).ravel()

        z = region.z - sum((error.redshift_offset(own) for error, own in each), nodes)
        return replace(region.moved(true), z=np.maximum(z, 0).ravel())

    def true_event(self, count: int) -> Observation:
        """With `count` nodes along each error."""
        deviates, ln_weights = self.deviates(count)
        if self.event.ln_weights is not None:
            ln_weights = ln_weights + self.event.ln_weights.ravel()
        return Observation(
            self.event.rows, self._true_region(deviates), ln_weights.reshape(-1, len(self.event.rows))
        )

    def _improved(self, model: Model, limit_nodes: int) -> tuple["ErrorRule", float]:
        """Moved to the normal distribution whose logarithm best matches the integrand's; and by how much."""
        nodes, weights = _hermite(_FITTING_NODES, len(self.errors))
        deviates, _ = self.deviates(_FITTING_NODES)
        ln_integrand = model.integral(self._true_region(deviates), limit_nodes).value(model)
        ln_ratio = ln_integrand.reshape(len(weights), -1) - (deviates**2).sum(axis=0) / 2
        ln_ratio += (nodes**2).sum(axis=0)[:, None] / 2
        # A galaxy with nodes below a floor keeps the rule that it has.
        ln_ratio[:, ~np.isfinite(ln_ratio).all(axis=0)] = 0
        identity = np.eye(len(nodes))[:, :, None]
        curvature = (nodes[:, None] * nodes - identity) * weights @ ln_ratio
        whitening = _inverse_root(identity - curvature)
        shift = np.einsum("abn,cbn,cn->an", whitening, whitening, nodes * weights @ ln_ratio)
        move = np.einsum("abn,bn->an", self.factor, shift)
        centre = self.centre + move / np.maximum(np.linalg.norm(move, axis=0) / _LONGEST_STEP, 1)
        factor = np.einsum("abn,bcn->acn", self.factor, whitening)
        step = float((shift**2).sum(axis=0).mean() + ((whitening - identity) ** 2).sum(axis=(0, 1)).mean())
        return replace(self, centre=centre, factor=factor), step


def _inverse_root(precision: Floats) -> Floats:
    """Triangular F with F Fᵀ the inverse of each matrix, or the identity for one that is too flat.

    LAPACK is far slower on many tiny matrices.
    """
    identity = np.eye(len(precision))[:, :, None]
    root, too_flat = identity + np.zeros_like(precision), np.zeros(precision.shape[-1], bool)
    for column in range(len(precision)):
        for earlier in range(column):
            root[:, column] -= root[:, earlier] * (root[:, earlier] * precision[:, column]).sum(axis=0)
        norm = np.einsum("an,abn,bn->n", root[:, column], precision, root[:, column])
        too_flat |= norm < _LEAST_PRECISION
        root[:, column] /= np.sqrt(np.maximum(norm, _LEAST_PRECISION))
    return np.where(too_flat, identity, root)
