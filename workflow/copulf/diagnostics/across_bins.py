"""One smooth surface for several redshift bins, and a test of whether more than the luminosities evolves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from astropy.table import Table

from copulf.arrays import Floats, Ints
from copulf.diagnostics.goodness import REJECT_BELOW, goodness_of_fit
from copulf.errors import ConvergenceError, InputError, MissingInput, raise_if_any
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.preparation import SampleSource, as_pair, conditioned_on
from copulf.fitting.roughness import precision
from copulf.fitting.setting_aside import marked
from copulf.fitting.smooth_fit import SmoothFit, fit_smooth, smooth_fit_of
from copulf.fitting.smooth_search import refit_smooth
from copulf.samples.fields import join_fields, mismatches
from copulf.samples.sample import Sample

_MOST_STEPS = 20
_LONGEST_STEP_DEX = 0.3
# In standard errors of the offsets.
_SETTLED = 0.3
_NUDGE_DEX = 1e-3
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
    brightening : astropy.table.Table
        For each `sample`, at its median `z`: `BAND` and `BAND_err`, in dex from the first.
    fit : Fit
        The common surface, with the bins moved to the luminosities of the middle one.
    left_out : list of str
        The bins whose own smooth fit is rejected.
    """

    p_value: float
    p_dependence: float
    brightening: Table
    fit: SmoothFit
    left_out: list[str]

    def to_dict(self) -> dict[str, Any]:
        rows = [dict(row) for row in self.brightening]
        return vars(self) | {"brightening": rows, "fit": self.fit.to_dict()}


def fit_across_bins(samples: Sequence[SampleSource], goodness: Sequence[float] | None = None) -> AcrossBins:
    """Fit one joint function to all redshift bins, and test whether only its luminosities and density evolve.

    From bin to bin the density and each band's luminosity are free, and the shape is the same. A score test then asks
    whether the shape drifts with log (1 + z). It needs no floor, marginals or area. Outliers are set aside.

    Parameters
    ----------
    samples : sequence of Sample, str, Path, astropy.table.Table or pandas.DataFrame
        Two or more bins of the same two bands, which do not overlap in redshift.
    goodness : sequence of float, optional
        The p-value of each bin's own smooth fit. By default `goodness_of_fit` finds them, which takes most of the
        time. A bin at 0.05 or less is left out, since its misfit would pass for evolution.

    Returns
    -------
    AcrossBins

    Raises
    ------
    InputError
        If the bins overlap or differ in their bands, or fewer than two have an acceptable fit.
    ConvergenceError
        If there is no maximum to report.

    Examples
    --------
    >>> import copulf
    >>> def observed(rho, z_range):
    ...     truth = copulf.make_model("z0", copulf.make_copula("gaussian", [rho]))
    ...     return copulf.mock_catalogue(truth, copulf.Survey(1, z_range, {"fuv": 9.0, "tir": 9.7}), n=1500)
    >>> bins = [observed(0.85, (0.1, 0.2)), observed(0.7, (0.2, 0.3))]
    >>> copulf.fit_across_bins(bins, goodness=[0.5, 0.5]).p_dependence < 0.01
    True
    """
    listed = [marked(as_pair(each)).without_outliers() for each in samples]
    if goodness is None:
        goodness = [goodness_of_fit(each, fit_smooth(each, outliers="keep")).p_value for each in listed]
    if len(goodness) != len(listed):
        raise InputError(f"Give one p-value for each of the {len(listed)} bins, not {len(goodness)}.")
    passed = [each for each, p in zip(listed, goodness, strict=True) if p > REJECT_BELOW]
    if len(passed) < 2:
        raise MissingInput(
            f"A test of evolution needs two bins whose smooth fits pass their goodness test, and has {len(passed)}."
        )
    bins = sorted(passed, key=lambda each: np.median(each.z))
    pooled, index = _pooled(bins)
    try:
        scores = _settled(pooled, index)
    except ConvergenceError as error:
        raise ConvergenceError(f"The fit across bins failed: {error}") from None
    z = np.array([np.median(each.z) for each in bins])
    size = len(scores.fit.model.values)
    return AcrossBins(
        *scores.p_values(scores.fit.model.grid.epoch(z)[index]),
        Table({"sample": [each.name for each in bins], "z": z, **scores.brightening(z)}),
        replace(scores.fit, search_covariance=scores.covariance[:size, :size]),
        [each.name for each in listed if each not in passed],
    )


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


def _dimmed(sample: Sample, dex: Floats) -> Sample:
    """With its limits, by `dex` as (bands, galaxies)."""
    bands = {
        name: replace(
            band.at_level(band.level - own),
            log_l=band.log_l - own,
            depth=None if band.depth is None else band.depth - own,
            z_max=None,
        )
        for (name, band), own in zip(sample.bands.items(), dex, strict=True)
    }
    return replace(sample, bands=bands)


class _Scores:
    """Each galaxy's gradient of ln p: by the model's parameters, then by each band's offset in each free bin."""

    def __init__(self, moved: Sample, index: Ints, offsets: Floats, fit: SmoothFit):
        self.fit, self.offsets, model = fit, offsets, fit.model
        likelihood = Likelihood(moved, model, fit.nodes)
        self.weights = np.ones(len(moved)) if likelihood.weights is None else likelihood.weights
        self.free = np.delete(np.eye(offsets.shape[1]), offsets.shape[1] // 2, axis=0)
        terms, gradients = likelihood.gradient_per_galaxy(model)
        nudged = (_dimmed(moved, dex[:, None]) for dex in _NUDGE_DEX * np.eye(2))
        slopes = [(Likelihood(each, model, fit.nodes).terms(model) - terms) / _NUDGE_DEX for each in nudged]
        self.each = np.vstack([gradients, *(self.free[:, index] * slope for slope in slopes)])
        padding = 0, 2 * len(self.free)
        self.prior = np.pad(precision(model.grid.splines, model.smoothing), padding)
        self.gradient = self.each @ self.weights - self.prior @ np.pad(model.values, padding)
        # The surface's height sets only the share of strays, of which gradients say next to nothing. It is held.
        height = np.arange(len(self.prior)) < model.grid.splines**2
        self.inverse = np.linalg.inv(
            self.each * self.weights @ self.each.T + self.prior + np.outer(height, height)
        )
        self.scatter = self.each * self.weights**2 @ self.each.T + self.prior
        self.covariance = self.inverse @ self.scatter @ self.inverse

    def brightening(self, z: Floats) -> dict[str, Floats]:
        model, columns = self.fit.model, {}
        size, count, epoch = len(model.values), len(self.free), model.grid.epoch(z)
        for place, band in enumerate(model.bands):
            rows = [size - 2 + place, *(size + place * count + np.arange(count))]
            design = np.column_stack([epoch, self.free.T])
            design -= design[0]
            shifts = model.evolution[place] * epoch + self.offsets[place]
            columns[band] = shifts - shifts[0]
            columns[f"{band}_err"] = np.sqrt(np.diag(design @ self.covariance[np.ix_(rows, rows)] @ design.T))
        return columns

    def p_values(self, epoch: Floats) -> tuple[float, float]:
        """Of the drifts' scores, less what the fitted parameters can mimic of them (Neyman's C(α) test)."""
        from scipy.special import chdtrc

        along = np.linspace(-1, 1, self.fit.model.grid.splines)
        terms = np.array([np.outer(along**first, along**second).ravel() for first, second in _POWERS])
        drifts = terms @ self.each[: terms.shape[1]] * epoch
        mimicked = drifts * self.weights @ self.each.T @ self.inverse
        score = drifts @ self.weights - mimicked @ self.gradient
        residuals = (drifts - mimicked @ self.each) * self.weights
        inverse = np.linalg.inv(residuals @ residuals.T + mimicked @ self.prior @ mimicked.T)
        last = (inverse @ score)[-1] ** 2 / inverse[-1, -1]
        return float(chdtrc(len(terms), score @ inverse @ score)), float(chdtrc(1, last))


def _settled(pooled: Sample, index: Ints) -> _Scores:
    """Newton's steps in the offsets, with the surface fitted anew after each."""
    offsets, fit = np.zeros((2, index.max() + 1)), smooth_fit_of(pooled)
    moved = pooled = conditioned_on(pooled, fit.given)
    for _ in range(_MOST_STEPS):
        scores, size = _Scores(moved, index, offsets, fit), len(fit.model.values)
        step = (scores.inverse @ scores.gradient)[size:]
        if (np.abs(step) < _SETTLED * np.sqrt(scores.covariance.diagonal()[size:])).all():
            return scores
        longest = np.abs(step).max()
        offsets = offsets + step.reshape(2, -1) @ scores.free * min(_LONGEST_STEP_DEX / longest, 1)
        moved = _dimmed(pooled, offsets[:, index])
        # A long step outdates the grid and the smoothing.
        fit = smooth_fit_of(moved) if longest > _LONGEST_STEP_DEX / 3 else refit_smooth(moved, fit)
    raise ConvergenceError(
        "the bins' luminosities do not settle, as when their shapes differ widely or they show no knee. "
        "Compare each bin's own smooth fit."
    )
