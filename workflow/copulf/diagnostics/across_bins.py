"""One smooth fit for several redshift bins, and a test of whether more than the luminosities evolves.

The null model is the smooth model with one shape at every redshift, and a free shift in each band. The alternatives
multiply its density by exp(t T(x)), where t is log(1 + z) and T is a band, its square, or the product of two. A
score test needs no fit of those. It uses the part of their scores that the null model's parameters cannot mimic
(Neyman 1959).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table
from scipy.special import chdtrc

from copulf.core.arrays import Floats, Ints
from copulf.core.errors import InputError, MissingInput, raise_if_any
from copulf.diagnostics.goodness import REJECT_BELOW
from copulf.fitting.likelihood import Likelihood, effective_weights
from copulf.fitting.preparation import SampleSource, as_sample
from copulf.models.smooth.averaging import SmoothFit
from copulf.models.smooth.frame import Frame
from copulf.models.smooth.model import SmoothModel
from copulf.models.smooth.outliers import marked
from copulf.models.smooth.search import fit_mixtures, prepared
from copulf.samples.fields import join_fields, mismatches
from copulf.samples.sample import Sample

# Shapes that differ by this p slide apart along the surface, so their shifts mean nothing.
_DECISIVE = 1e-4
_FEWEST_IN_FIELD, _BLOCK = 30, 4096
# Each band's luminosity is free at so many redshifts of a bin, and linear between them.
_GALAXIES_A_KNOT, _MOST_KNOTS = 400, 6
# Many bins are each thin, so they share this many knots. Each keeps at least its two ends.
_KNOTS_IN_ALL = 30
# How far that may depart from a power of 1 + z, before the data. It keeps a function with no knee from sliding.
_OFFSET_PRIOR_DEX = 0.3


@dataclass(frozen=True)
class AcrossBins:
    """The outcome of `fit_across_bins`.

    Attributes
    ----------
    p_value : float
        Small if more evolves than the density and each band's luminosity.
    p_dependence : float
        Small if the dependence between the first two bands evolves, even when all else may change its shape.
    dependence_sigma : float
        The same in standard deviations, positive if the dependence grows with redshift.
    scale_factor : float
        By which the errors and tests are widened, where the fields of a bin differ by more than chance.
    brightening : astropy.table.Table
        For each `sample`, with its median `z`: the mean shift `BAND` and `BAND_err`, in dex from the first. They
        are NaN if `p_value` is under 1e-4, since unlike shapes have no one shift.
    fit : Fit or None
        The smooth fit with one shape for all the bins. None if `p_value` is under 1e-4.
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
        Two or more bins of the same two or more bands, which do not overlap in redshift.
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
    listed = [marked(as_sample(each)).without_outliers() for each in samples]
    goodness = [1.0] * len(listed) if goodness is None else goodness
    if len(goodness) != len(listed):
        raise InputError(f"Give one p-value for each of the {len(listed)} bins, not {len(goodness)}.")
    bins = [each for each, p in zip(listed, goodness, strict=True) if p > REJECT_BELOW]
    if len(bins) < 2:
        raise MissingInput(f"A test of evolution needs two bins that are not rejected, and has {len(bins)}.")
    bins.sort(key=lambda each: np.median(each.z))
    pooled = _pooled(bins)
    fit = fit_mixtures(pooled, _frame_with_free_shifts(pooled, bins))
    assert pooled.field_index is not None
    index = np.repeat(np.arange(len(bins)), [*map(len, bins)])
    drift = drift_test(*_drift_scores(pooled, fit.model), index, pooled.field_index)
    fit = replace(fit, search_covariance=fit.search_covariance * drift.scale_factor**2)
    is_alike = drift.p_value >= _DECISIVE
    table = Table({"sample": [each.name for each in bins], "z": [np.median(each.z) for each in bins]})
    for name, column in _brightening(fit, bins).items():
        table[name] = column if is_alike else np.nan
    return AcrossBins(
        *drift, table, fit if is_alike else None, [each.name for each in listed if each not in bins]
    )


def _pooled(bins: Sequence[Sample]) -> Sample:
    """Join the bins into one sample, in which every field of every bin keeps its own selection."""
    parts = {
        f"bin {number}, field {place}": replace(field, area_deg2=None, is_outlier=None)
        for number, each in enumerate(bins, 1)
        for place, field in enumerate(each.by_field(), 1)
    }
    problems = [*mismatches(parts)] + [
        f"{near.name} and {far.name} overlap in redshift, so they may share galaxies"
        for near, far in pairwise(bins)
        if near.z.max() > far.z.min()
    ]
    problems += ["a test of their dependence needs two bands"] * (len(bins[0].bands) < 2)
    raise_if_any(problems, "These bins cannot be fitted together")
    return prepared(replace(join_fields(parts), name="all bins"))


def _frame_with_free_shifts(pooled: Sample, bins: Sequence[Sample]) -> Frame:
    """Each band's shift is free at a few redshifts of each bin, and may jump from one bin to the next."""
    from scipy.linalg import block_diag  # Deferred: it is slow to import.

    frame, knots, hats = Frame.of(pooled, evolve=True), [], []
    for each in bins:
        count = min(len(each) // _GALAXIES_A_KNOT, _MOST_KNOTS, max(_KNOTS_IN_ALL // len(bins), 2))
        knots.append(np.quantile(frame.epoch(each.z), np.linspace(0, 1, max(count, 2))))
        hats.append(np.eye(count) if count > 1 else np.ones((1, 2)))
    waves, frame = block_diag(*hats), replace(frame, density_priors=frame.density_priors[:1], drift=0)
    return replace(
        frame, knots=np.hstack(knots), waves=waves, wave_priors=np.full(len(waves), _OFFSET_PRIOR_DEX)
    )


def _brightening(fit: SmoothFit, bins: Sequence[Sample]) -> dict[str, Floats]:
    """Return each band's mean shift in each bin from the first, and its error."""
    model, columns = fit.model, {}
    terms = np.transpose([model.frame.terms(each.z)[1:].mean(axis=1) for each in bins])
    for place, band in enumerate(model.bands):
        gradient = np.zeros((len(model.values), len(bins)))
        shifts = []
        for mixture, rows in zip(model.mixtures, model.by_mixture(gradient), strict=True):
            mixture.split(rows)["shift"][place] = terms - terms[:, :1]
            shifts.append(mixture.values @ rows)
        columns[band] = np.mean(shifts, axis=0)
        columns[f"{band}_err"] = np.hypot(fit.errors_of(gradient / len(shifts)), np.std(shifts, axis=0))
    return columns


def _drift_scores(pooled: Sample, model: SmoothModel) -> tuple[Floats, Floats, Floats]:
    """Return the scores of the drifts, each galaxy's part in them, and the variance that the prior adds."""
    axes, weights = np.eye(len(model.bands)), effective_weights(pooled)
    weights = np.ones(len(pooled)) if weights is None else weights
    # The product of the first two bands comes last.
    pairs = [*((one, one) for one in axes), *reversed([*combinations(axes, 2)])]
    tilts = [(one, 0 * axes) for one in axes] + [(0 * a, np.outer(a, b) + np.outer(b, a)) for a, b in pairs]
    changes = np.array([np.hstack([mixture.tilt(*tilt) for mixture in model.mixtures]) for tilt in tilts])
    gradients, (_, by_prior, precision) = np.empty((len(model.values), len(pooled))), model.prior()
    for rows in (slice(start, start + _BLOCK) for start in range(0, len(pooled), _BLOCK)):
        scores = Likelihood(pooled.take(rows), model).gradient_per_galaxy(model)[1]
        gradients[:, rows] = scores * np.sqrt(weights[rows])
    drifts = changes @ gradients * model.frame.epoch(pooled.z)
    mimicked = np.linalg.solve(gradients @ gradients.T + precision, gradients @ drifts.T).T
    parts = (drifts - mimicked @ gradients) * np.sqrt(weights)
    return parts.sum(axis=1) - mimicked @ by_prior, parts, mimicked @ precision @ mimicked.T


class Drift(NamedTuple):
    p_value: float
    p_last: float
    """The p-value of the last drift, when the others are free."""
    sigma_last: float
    scale_factor: float


def drift_test(score: Floats, parts: Floats, further_variance: Floats, bins: Ints, fields: Ints) -> Drift:
    """`parts` is each galaxy's part in the `score`, as (drifts, galaxies). No two bins share a field's number."""
    inverse = np.linalg.inv(parts @ parts.T + further_variance)
    dispersion = _dispersion(parts, bins, fields)
    sigma = (inverse @ score)[-1] / np.sqrt(inverse[-1, -1] * dispersion)
    p_value = chdtrc(len(score), score @ inverse @ score / dispersion)
    return Drift(float(p_value), float(chdtrc(1, sigma**2)), float(sigma), dispersion**0.5)


def _dispersion(parts: Floats, bins: Ints, fields: Ints) -> float:
    """χ² of each bin's fields about one another, for each degree of freedom; and never under 1.

    Galaxies in one cluster, or under one field's calibration, are not independent.
    """

    def chi_square(own: Floats) -> float:
        return own.sum(axis=1) @ np.linalg.pinv(np.cov(own) * own.shape[1], hermitian=True) @ own.sum(axis=1)

    counted = np.bincount(fields)[fields] >= _FEWEST_IN_FIELD
    apart, together = (
        [chi_square(parts[:, counted & (groups == each)]) for each in np.unique(groups[counted])]
        for groups in (fields, bins)
    )
    freedom = len(parts) * (len(apart) - len(together))
    return max((sum(apart) - sum(together)) / freedom, 1.0) if freedom else 1.0
