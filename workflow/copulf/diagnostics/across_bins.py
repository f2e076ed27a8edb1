"""One smooth surface for several redshift bins, and a test of whether more than the luminosities evolves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from astropy.table import Table

from copulf.core.arrays import Floats, Ints
from copulf.core.errors import ConvergenceError, InputError, MissingInput, raise_if_any
from copulf.core.progress import progress
from copulf.diagnostics.drift import Drift, drift_test
from copulf.diagnostics.goodness import REJECT_BELOW
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.preparation import SampleSource, as_pair, conditioned_on
from copulf.models.smooth.fit import SmoothFit, smooth_fit_of
from copulf.models.smooth.outliers import marked
from copulf.models.smooth.roughness import precision
from copulf.models.smooth.search import refit_smooth
from copulf.samples.fields import join_fields, mismatches
from copulf.samples.sample import Sample

_MOST_STEPS = 12
# Shapes that differ by this p slide apart along the surface, so their shifts mean nothing and may not settle.
_DECISIVE = 1e-4
_LONGEST_STEP_DEX = 0.3
# In standard errors of the offsets.
_SETTLED = 0.3
_NUDGE_DEX = 1e-3
# Each band's luminosity is free at so many redshifts of a bin, and linear between them.
_GALAXIES_A_KNOT, _MOST_KNOTS = 400, 6
# How far that may depart from a power of 1 + z, before the data. It keeps a function with no knee from sliding.
_OFFSET_PRIOR_DEX = 0.3
# Of the two bands' normal scores, in the terms by which ln φ may drift. Only the last joins the bands.
_POWERS = (1, 0), (0, 1), (2, 0), (0, 2), (1, 1)


@dataclass(frozen=True)
class AcrossBins:
    """The outcome of `fit_across_bins`.

    Attributes
    ----------
    p_value : float
        Small if more evolves than the density and each band's luminosity.
    p_dependence : float
        Small if the dependence between the bands evolves, even when each band's function may change its shape.
    dependence_sigma : float
        The same in standard deviations, positive if the dependence grows with redshift.
    scale_factor : float
        By which the errors and tests are widened, where the fields of a bin differ by more than chance.
    brightening : astropy.table.Table
        For each `sample`, with its median `z`: the mean shift `BAND` and `BAND_err`, in dex from the first. They
        are NaN if `p_value` is under 1e-4, since unlike shapes have no one shift.
    fit : Fit or None
        The common surface, with the galaxies moved onto one power of 1 + z in each band. None if the shapes differ
        so widely that no shifts settle. The p-values are then those of the shifts that came nearest to passing.
    left_out : list of str
        The bins that `goodness` rejects.
    """

    p_value: float
    p_dependence: float
    dependence_sigma: float
    scale_factor: float
    brightening: Table
    fit: SmoothFit | None
    left_out: list[str]

    def to_dict(self) -> dict[str, Any]:
        rows = [dict(row) for row in self.brightening]
        return vars(self) | {"brightening": rows, "fit": self.fit and self.fit.to_dict()}


def fit_across_bins(samples: Sequence[SampleSource], goodness: Sequence[float] | None = None) -> AcrossBins:
    """Fit one joint function to all redshift bins, and test whether only its luminosities and density evolve.

    The density and each band's luminosity are free functions of redshift, and the shape is the same. A score test
    then asks whether the shape drifts with log (1 + z). It needs no floor, marginals or area, and withstands a
    calibration or K-correction that is wrong by a function of redshift. Outliers are set aside.

    Parameters
    ----------
    samples : sequence of Sample, str, Path, astropy.table.Table or pandas.DataFrame
        Two or more bins of the same two bands, which do not overlap in redshift.
    goodness : sequence of float, optional
        The p-value of each bin's own fit, to leave out those at 0.05 or less. By default every bin is used.

    Returns
    -------
    AcrossBins

    Raises
    ------
    InputError
        If the bins overlap or differ in their bands, or there are fewer than two.
    ConvergenceError
        If there is no maximum to report.

    Examples
    --------
    >>> import copulf
    >>> def observed(rho, z_range):
    ...     truth = copulf.make_model("z0", copulf.make_copula("gaussian", [rho]))
    ...     return copulf.mock_catalogue(truth, copulf.Survey(1, z_range, {"fuv": 9.0, "tir": 9.7}), n=1500)
    >>> bins = [observed(0.85, (0.1, 0.2)), observed(0.7, (0.2, 0.3))]
    >>> copulf.fit_across_bins(bins).p_dependence < 0.01
    True
    """
    listed = [marked(as_pair(each)).without_outliers() for each in samples]
    goodness = [1.0] * len(listed) if goodness is None else goodness
    if len(goodness) != len(listed):
        raise InputError(f"Give one p-value for each of the {len(listed)} bins, not {len(goodness)}.")
    passed = [each for each, p in zip(listed, goodness, strict=True) if p > REJECT_BELOW]
    if len(passed) < 2:
        raise MissingInput(
            f"A test of evolution needs two bins that are not rejected, and has {len(passed)}."
        )
    bins = sorted(passed, key=lambda each: np.median(each.z))
    pooled, index = _pooled(bins)
    names = {"sample": [each.name for each in bins], "z": [np.median(each.z) for each in bins]}
    left_out, drifts = [each.name for each in listed if each not in passed], []
    assert pooled.field_index is not None
    try:
        for scores in _steps(pooled, _offset_basis(bins)):
            drifts.append(scores.drift(index, pooled.field_index))
            if scores.is_settled:
                break
        drift = drifts[-1] if scores.is_settled else max(drifts)
        if not scores.is_settled and drift.p_value >= _DECISIVE:
            raise ConvergenceError("the bins' luminosities do not settle. Compare each bin's own smooth fit.")
    except ConvergenceError as error:
        raise ConvergenceError(f"The fit across bins failed: {error}") from None
    shifts = scores.brightening(index, drift.scale_factor)
    if drift.p_value < _DECISIVE:
        shifts = {name: np.full(len(bins), np.nan) for name in shifts}
    fit = scores.common_fit(drift.scale_factor) if scores.is_settled else None
    return AcrossBins(*drift, Table(names | shifts), fit, left_out)


def _pooled(bins: Sequence[Sample]) -> tuple[Sample, Ints]:
    """One sample, in which every field of every bin keeps its own selection; and each galaxy's bin."""
    parts = {
        f"bin {number}, field {place}": replace(field, area_deg2=None, is_outlier=None)
        for number, each in enumerate(bins, 1)
        for place, field in enumerate(each.by_field(), 1)
    }
    overlaps = [
        f"{near.name} and {far.name} overlap in redshift, so they may share galaxies"
        for near, far in pairwise(bins)
        if near.z.max() > far.z.min()
    ]
    raise_if_any([*mismatches(parts), *overlaps], "These bins cannot be fitted together")
    return replace(join_fields(parts), name="all bins"), np.repeat(np.arange(len(bins)), list(map(len, bins)))


def _offset_basis(bins: Sequence[Sample]) -> Floats:
    """Functions of each galaxy's redshift, as (functions, galaxies), less the straight line that the model has."""
    from scipy.linalg import block_diag, null_space

    hats, knots = [], []
    for each in bins:
        epoch, count = np.log10(1 + each.z), min(len(each) // _GALAXIES_A_KNOT, _MOST_KNOTS)
        knots.append(np.unique(np.quantile(epoch, np.linspace(0, 1, count) if count > 1 else [0.5])))
        hats.append([np.interp(epoch, knots[-1], height) for height in np.eye(len(knots[-1]))])
    return null_space(np.vander(np.concatenate(knots), 2).T).T @ block_diag(*hats)


def _dimmed(sample: Sample, dex: Floats) -> Sample:
    """With its limits, by `dex` as (bands, galaxies)."""
    bands = {
        name: replace(band.shifted(-own), z_max=None)
        for (name, band), own in zip(sample.bands.items(), dex, strict=True)
    }
    return replace(sample, bands=bands)


class _Scores:
    """Each galaxy's gradient of ln p: by the model's parameters, then by each band's offsets."""

    def __init__(self, moved: Sample, basis: Floats, offsets: Floats, fit: SmoothFit):
        self.fit, self.basis, self.offsets, model = fit, basis, offsets, fit.model
        self.epoch = model.grid.epoch(moved.z)
        likelihood = Likelihood(moved, model, fit.nodes)
        self.weights = np.ones(len(moved)) if likelihood.weights is None else likelihood.weights
        terms, gradients = likelihood.gradient_per_galaxy(model)
        nudged = (_dimmed(moved, dex[:, None]) for dex in _NUDGE_DEX * np.eye(2))
        slopes = [(Likelihood(each, model, fit.nodes).terms(model) - terms) / _NUDGE_DEX for each in nudged]
        self.each = np.vstack([gradients, *(basis * slope for slope in slopes)])
        self.prior = np.eye(len(self.each)) / _OFFSET_PRIOR_DEX**2
        self.prior[: len(gradients), : len(gradients)] = precision(model.grid.splines, model.smoothing)
        self.gradient = self.each @ self.weights - self.prior @ np.append(model.values, offsets)
        # The surface's height sets only the share of strays, of which gradients say next to nothing. It is held.
        height = np.arange(len(self.prior)) < model.grid.splines**2
        information = self.each * self.weights @ self.each.T
        self.inverse = np.linalg.inv(information + self.prior + np.outer(height, height))
        scatter = information if likelihood.weights is None else self.each * self.weights**2 @ self.each.T
        self.covariance = self.inverse @ (scatter + self.prior) @ self.inverse
        self.step = (self.inverse @ self.gradient)[len(gradients) :]
        """Newton's, in the offsets."""
        self.errors = np.sqrt(self.covariance.diagonal()[len(gradients) :])
        self.is_settled = bool((np.abs(self.step) < _SETTLED * self.errors).all())

    def common_fit(self, scale_factor: float) -> SmoothFit:
        size = len(self.fit.model.values)
        return replace(self.fit, search_covariance=self.covariance[:size, :size] * scale_factor**2)

    def brightening(self, index: Ints, scale_factor: float) -> dict[str, Floats]:
        model, columns = self.fit.model, {}
        size, count = len(model.values), len(self.basis)
        design = np.transpose([np.bincount(index, each) for each in (self.epoch, *self.basis)])
        design = design / np.bincount(index)[:, None]
        design -= design[0]
        for place, band in enumerate(model.bands):
            rows = [size - 2 + place, *(size + place * count + np.arange(count))]
            variances = np.diag(design @ self.covariance[np.ix_(rows, rows)] @ design.T)
            columns[band] = design @ np.append(model.evolution[place], self.offsets[place])
            columns[f"{band}_err"] = scale_factor * np.sqrt(variances)
        return columns

    def drift(self, bins: Ints, fields: Ints) -> Drift:
        """Of the drifts' scores, less what the fitted parameters can mimic of them (Neyman's C(α) test)."""
        along = np.linspace(-1, 1, self.fit.model.grid.splines)
        terms = np.array([np.outer(along**first, along**second).ravel() for first, second in _POWERS])
        drifts = terms @ self.each[: terms.shape[1]] * self.epoch
        mimicked = drifts * self.weights @ self.each.T @ self.inverse
        score = drifts @ self.weights - mimicked @ self.gradient
        residuals = (drifts - mimicked @ self.each) * self.weights
        return drift_test(score, residuals, mimicked @ self.prior @ mimicked.T, bins, fields)


def _steps(pooled: Sample, basis: Floats) -> Iterator[_Scores]:
    """Newton's steps in the offsets, with the surface fitted anew after each."""
    offsets, fit = np.zeros((2, len(basis))), smooth_fit_of(pooled)
    moved = pooled = conditioned_on(pooled, fit.given)
    laid_out_at, last, damping = offsets, np.zeros(offsets.size), 1.0
    for _ in progress(iter(range(_MOST_STEPS)), "Steps across the bins"):
        yield (scores := _Scores(moved, basis, offsets, fit))
        # Where the bins' shapes differ, the scatter of the scores misjudges the curvature, and steps overshoot.
        damping, last = damping / (2 if scores.step / scores.errors**2 @ last < 0 else 1), scores.step
        step = scores.step.reshape(2, -1)
        offsets = offsets + step * min(_LONGEST_STEP_DEX / np.abs(step @ basis).max(), damping)
        moved = _dimmed(pooled, offsets @ basis)
        # A long way outdates the grid and the smoothing.
        if ((offsets - laid_out_at) @ basis).std(axis=1).max() > _LONGEST_STEP_DEX / 3:
            laid_out_at, fit = offsets, smooth_fit_of(moved)
        else:
            fit = refit_smooth(moved, fit)
