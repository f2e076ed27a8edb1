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

from copulf.core.arrays import LN10, Floats
from copulf.core.regions import Columns, Observation, Region
from copulf.fitting.model import Model
from copulf.samples.noise import correlations_among
from copulf.samples.redshifts import distance_powers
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
_FEWEST_TO_JUDGE, _ENOUGH_TO_JUDGE = 200, 2000


@dataclass(frozen=True, eq=False)
class Error:
    """One independent error. For each galaxy, measured less true is a polynomial in a standard normal deviate."""

    bands: Columns
    """Each band that it moves has its coefficients in dex, which run as (powers from the highest, galaxies)."""

    def moves(self, event: Observation) -> bool:
        return bool(self.bands.keys() & event.region.edges)

    def offset(self, band: str, deviates: Floats) -> Floats | float:
        """Return measured less true in one band, by Horner's rule."""
        if band not in self.bands:
            return 0.0
        return reduce(lambda total, coefficient: total * deviates + coefficient, self.bands[band])


def errors_of(sample: Sample) -> list[Error]:
    """Return the bands' independent errors, at the size that they have for each galaxy's own values."""
    sigmas = {name: band.sigma for name, band in sample.bands.items() if band.has_errors}
    return _band_errors(sigmas, sample, np.asarray)[0]


def whole_errors(sample: Sample, name: str) -> Floats:
    """Return the error of each value of a band in dex, with about what the error of the distance adds to it."""
    band = sample.bands[name]
    own = band.sigma if band.has_errors else np.zeros(len(sample))
    if not sample.has_distance_errors:
        return own
    fraction = 0 if sample.z_err is None else sample.z_err / sample.z
    fraction += 0 if sample.distance_err is None else sample.distance_err / sample.luminosity_distance
    return np.hypot(own, distance_powers(sample)[name] * fraction / LN10)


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
        """Return the coefficients that put the true value at its two percentiles where the deviate is ±1."""
        sigma, skew = sigmas[name], sample.bands[name].err_skew
        if skew is None:
            return np.array([sigma * loading, 0 * sigma])
        bend = np.clip(skew := np.nan_to_num(pick(skew)), -_MOST_BEND * sigma, _MOST_BEND * sigma)
        return np.array([-bend * loading, sigma, (bend - skew) * loading]) * loading

    return [Error({name: polynomial(name, own) for name, own in each.items()}) for each in loadings], blur


def scatters(sample: Sample) -> dict[str, float]:
    """Return each band's scatter at fixed values of the others, beside which an error may be slight.

    It is 0 in a small sample, which gives no sure scatter and costs little however many nodes it takes.
    """
    step = 1 + len(sample) // _ENOUGH_TO_JUDGE
    values = np.array([np.where(b.is_limit[::step], np.nan, b.log_l[::step]) for b in sample.bands.values()])
    values, found = values[:, np.isfinite(values).all(axis=0)], dict.fromkeys(sample.bands, 0.0)
    if len(sample) < _FEWEST_TO_JUDGE or values.shape[1] < _FEWEST_TO_JUDGE / 2:
        return found
    values -= values.mean(axis=1, keepdims=True)
    for index, name in enumerate(sample.bands):
        others = np.delete(values, index, axis=0).T
        residual = values[index] - others @ np.linalg.lstsq(others, values[index])[0]
        found[name] = min(1.48 * float(np.median(np.abs(residual - np.median(residual)))), _WIDEST_SCATTER)
    return found


def errors_are_slight(sample: Sample) -> bool:
    """Tell whether some bands have errors, and each is small beside its band's scatter."""
    sigmas = {name: band.sigma for name, band in sample.bands.items() if band.has_errors}
    return bool(sigmas) and all(
        np.mean(np.square(np.square(sigmas[name] ** 2))) ** (1 / 8) <= _SLIGHT * scatter
        for name, scatter in scatters(sample).items()
        if name in sigmas
    )


def left_to_model(event: Observation, sample: Sample, model: Model) -> tuple[Observation, list[Error]]:
    """Return the event with only the `blur` that the model folds in itself, and the rest as errors at each point."""
    errors, blur = _band_errors(event.region.blur, sample, event.at_points, model.blurs(event.region))
    return replace(event, region=replace(event.region, blur=blur)), errors


def bearing_on(event: Observation, errors: list[Error]) -> list[Error]:
    """Return the errors that move the event's bands, with a value for each point of its region."""
    moving = (error.bands for error in errors if error.moves(event))
    return [Error({band: event.at_points(own) for band, own in bands.items()}) for bands in moving]


def slight_nodes(errors: int) -> int:
    """Return the nodes to take along each of so many slight errors. Along a lone one, a third costs little."""
    return 3 if errors == 1 else 2


@cache
def _hermite(count: int, dimensions: int) -> tuple[Floats, Floats]:
    """Return nodes, as (dimensions, nodes), and weights for independent standard normals."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(count)
    chosen = np.array(list(product(range(count), repeat=dimensions))).T
    return nodes[chosen], (weights / weights.sum())[chosen].prod(axis=0)


@dataclass(frozen=True, eq=False)
class ErrorRule:
    """In units of each error's standard deviation, the nodes are `centre` + `factor` × standard ones."""

    event: Observation
    errors: list[Error]
    centre: Floats
    """It runs as (errors, points)."""
    factor: Floats
    """It runs as (errors, errors, points), and is triangular."""

    @classmethod
    def plain(cls, event: Observation, errors: list[Error]) -> "ErrorRule":
        """Put the nodes where the errors lie before anything is known. The `errors` are from `bearing_on`."""
        count, size = len(errors), len(event.region.z)
        return cls(event, errors, np.zeros((count, size)), np.eye(count)[:, :, None] + np.zeros(size))

    @classmethod
    def placed(cls, event: Observation, errors: list[Error], model: Model, limit_nodes: int) -> "ErrorRule":
        """Put the nodes where this model makes the errors likely, given the event."""
        rule = cls.plain(event, errors)
        for _ in range(_MOST_STEPS):
            rule, step = rule._improved(model, limit_nodes)
            if step < _SMALL_STEP:
                break
        return rule

    def deviates(self, count: int) -> tuple[Floats, Floats]:
        """Return the errors at each node, as (errors, nodes, points), and the logarithms of the nodes' weights."""
        nodes, weights = _hermite(count, len(self.errors))
        deviates = self.centre[:, None] + nodes.T @ self.factor
        ln_scale = np.log(np.diagonal(self.factor).prod(axis=-1))
        ln_standard = np.log(weights) + (nodes**2).sum(axis=0) / 2
        return deviates, ln_standard[:, None] + ln_scale - (deviates**2).sum(axis=0) / 2

    def _true_region(self, deviates: Floats) -> Region:
        nodes, each = np.zeros((deviates.shape[1], 1)), list(zip(self.errors, deviates, strict=True))

        def true(band: str, edge: Floats) -> Floats:
            return (edge - sum((error.offset(band, own) for error, own in each), nodes)).ravel()

        return replace(self.event.region.moved(true), z=np.tile(self.event.region.z, len(nodes)))

    def true_event(self, count: int) -> Observation:
        """Return the event about true values, with `count` nodes along each error."""
        deviates, ln_weights = self.deviates(count)
        if self.event.ln_weights is not None:
            ln_weights = ln_weights + self.event.ln_weights.ravel()
        return Observation(
            self.event.rows, self._true_region(deviates), ln_weights.reshape(-1, len(self.event.rows))
        )

    def _improved(self, model: Model, limit_nodes: int) -> tuple["ErrorRule", float]:
        """Move the rule to the normal distribution whose logarithm best matches the integrand's, and say how far."""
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
    """Return a triangular F with F Fᵀ the inverse of each matrix, or the identity for one that is too flat.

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
