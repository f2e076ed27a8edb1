"""How a band's errors depend on the flux, as learnt from the catalogue.

The error of a flux f is σ(f) = √(s² + p f + c² f²). Here s is the sky's noise, p f the variance of the source's own
photons, and c a fixed fraction. What is measured is normal, with unit variance, in the score

    y = ∫₀ᶠ df / σ(f),   whose inverse is   f = s sinh(c y) / c + p (sinh(c y / 2) / c)²

(Bartlett 1947). The score is the signal-to-noise ratio of a faint source, and a logarithm for a bright one.
"""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from copulf.core.arrays import LN10, Floats, Rows
from copulf.samples.sample import Band, Sample

_FEWEST_TO_LEARN, _ENOUGH_TO_LEARN = 10, 400
# Sky noise has to raise twice the log-likelihood of the errors by this much, which chance does once in 10,000 times.
_EVIDENCE = 15.0
# The fluxes at which s² and p f equal c² f² are sought this many dex beyond the catalogue's, on ever finer grids.
_KNEE_MARGIN, _KNEES, _GRIDS = 3.0, 9, 5
# Errors are not taken to follow a law more closely than this share of their size.
_ROUNDING = 0.01
# This stands in for a part of the error that is zero, so that y stays finite.
_TINY = 1e-8


class Noise(NamedTuple):
    """Each galaxy's s and p, in the band's linear unit, and its c."""

    sky: Floats
    photon: Floats
    fraction: Floats

    @classmethod
    def of(cls, band: Band, rows: Rows = slice(None)) -> "Noise":
        flux, shares = 10 ** band.log_l[rows], band.noise_shares(rows)
        sky, photons, fixed = np.maximum((LN10 * band.sigma[rows]) ** 2 * shares, _TINY**2)
        return cls(np.sqrt(sky) * flux, photons * flux, np.sqrt(fixed))

    def sigma(self, flux: Floats) -> Floats:
        return np.sqrt(self.sky**2 + self.photon * flux + (self.fraction * flux) ** 2)

    def score(self, flux: Floats) -> Floats:
        """Return y. A negative flux has the sky's noise alone."""
        (s, p, c), f = self, np.maximum(flux, 0)
        growth = c * f + (p * f + (c * f) ** 2) / (self.sigma(f) + s)
        return np.log1p(2 * c * growth / (p + 2 * c * s)) / c + np.minimum(flux, 0) / s

    def flux(self, score: Floats) -> Floats:
        """Return the flux that has this y."""
        (s, p, c), y = self, np.maximum(score, 0)
        return s * (np.sinh(c * y) / c + np.minimum(score, 0)) + p * (np.sinh(c * y / 2) / c) ** 2

    def lag(self, flux: Floats) -> Floats:
        """Return how far the mean score falls short of the true one, since a count of photons is unbiased in f."""
        return self.photon / (4 * self.sigma(np.maximum(flux, 0)))


def with_noise_learnt(sample: Sample) -> Sample:
    """Give each band the `sky_share` that its errors show, unless it has one.

    A stellar mass comes from a fit to several fluxes, and so does whatever has percentiles or correlated errors. Such
    errors stay normal in the logarithm.
    """
    correlated = {name for pair in sample.error_correlations for name in pair.split(",")}
    for name, band in sample.bands.items():
        if name in correlated or band.err_skew is not None or band.is_signed or not band.has_errors:
            sample = sample.with_band(name, sky_share=None, photon_share=None, forced=None)
        elif band.sky_share is None and name != "mstar":
            sample = replace(sample, bands=sample.bands | {name: _learnt(band, sample)})
    return sample


def _learnt(band: Band, sample: Sample) -> Band:
    """Fit ln err = ½ ln(σ² / c² f²) + α + β ln(1 + z) to the detections, by least squares.

    A table holds luminosities, so the sky's level is tried as following the depth, the cut, the square of the distance
    and nothing. The term in z keeps errors that only grow with redshift from passing for sky noise.
    """
    assert band.err is not None
    rows = np.flatnonzero(band.detected & (band.err > 0))
    if len(rows) < _FEWEST_TO_LEARN:
        return replace(band, forced=None)
    ranks = np.linspace(0, len(rows) - 1, min(len(rows), _ENOUGH_TO_LEARN)).astype(np.intp)
    rows = rows[np.argsort(band.err[rows])[ranks]]
    trend = np.column_stack([np.ones(len(sample)), np.log1p(sample.z)])
    ln_err, solver = np.log(band.err[rows]), np.linalg.pinv(trend[rows])

    def terms(dex: Floats, sky_knee: Floats, photon_knee: Floats) -> tuple[Floats, Floats]:
        """Return s² and p f, over c² f²."""
        return np.exp(2 * LN10 * (sky_knee - dex)), np.exp(LN10 * (photon_knee - dex))

    def misfit(growths: Floats) -> Floats:
        left = ln_err - growths
        return np.mean((left - left @ solver.T @ trend[rows].T) ** 2, axis=-1) + _ROUNDING**2

    best, found = misfit(0 * ln_err) * np.exp(-_EVIDENCE / len(rows)), None
    for level in (band.depth, band.cut, 2 * np.log10(sample.luminosity_distance), np.zeros(len(sample))):
        if level is None or not np.isfinite((dex := band.log_l - level)[~np.isnan(band.log_l)]).all():
            continue
        knees, reach = (
            np.full(2, (dex[rows].min() + dex[rows].max()) / 2),
            np.ptp(dex[rows]) / 2 + _KNEE_MARGIN,
        )
        for _ in range(_GRIDS):
            grid = knees[:, None] + reach * np.linspace(-1, 1, _KNEES)
            sky, photons = terms(dex[rows], grid[0, :, None, None], grid[1, :, None])
            misfits = misfit(np.log1p(sky + photons) / 2)
            knees, reach = grid[[0, 1], np.unravel_index(misfits.argmin(), misfits.shape)], reach * 0.4
        if misfits.min() < best:
            best, found = misfits.min(), terms(np.nan_to_num(dex), *knees)
    if found is None:
        return replace(band, forced=None)
    variance = 1 + found[0] + found[1]
    expected = np.sqrt(variance) * np.exp(trend @ solver @ (ln_err - np.log(variance[rows]) / 2))
    return replace(
        band,
        err=np.where(band.is_limit & np.isnan(band.err), expected, band.err),
        sky_share=np.where(band.is_forced, 1, found[0] / variance),
        photon_share=np.where(band.is_forced, 0, found[1] / variance),
    )


def percentile_errors(log_l: Floats, low: Floats, high: Floats) -> dict[str, Any]:
    """Return a band's `err` and `err_skew`, from the 16th and 84th percentiles of its true values."""
    return {"err": (high - low) / 2, "err_skew": (high + low) / 2 - log_l}


def correlations_among(
    sample: Sample, bands: Collection[str], pick: Callable[[Floats], Floats] = np.asarray
) -> tuple[list[str], Floats]:
    """Return those of the bands whose errors are correlated, and their matrix as (galaxies, bands, bands)."""
    pairs = {tuple(key.split(",")): values for key, values in sample.error_correlations.items()}
    pairs = {pair: pick(values) for pair, values in pairs.items() if set(pair) <= set(bands)}
    linked = [name for name in bands if any(name in pair for pair in pairs)]
    matrix = np.tile(np.eye(len(linked)), (max(map(len, pairs.values()), default=0), 1, 1))
    for pair, values in pairs.items():
        one, other = map(linked.index, pair)
        matrix[:, one, other] = matrix[:, other, one] = np.nan_to_num(values)
    return linked, matrix


def describe_noise(sample: Sample) -> Iterator[str]:
    """Yield a sentence for each band that has errors, to say how they are taken."""
    for name, band in sample.bands.items():
        if not band.has_errors or band.is_signed or not band.detected.any():
            continue
        kind = "do not grow towards faint fluxes, and are taken as normal in the logarithm"
        if band.err_skew is not None:
            kind = "follow their percentiles"
        elif band.sky_share is not None:
            faint = np.flatnonzero(
                band.detected & (band.sigma >= np.quantile(band.sigma[band.detected], 0.9))
            )
            sky, photons, fixed = band.noise_shares(faint).mean(axis=1)
            kind = (
                f"are normal in the flux. In the noisiest tenth of the detections, {sky:.0%} of their variance is the "
                f"sky's noise, {photons:.0%} the source's own photons, and {fixed:.0%} a fixed fraction of the flux"
            )
        forced = (
            f" {count:,} fluxes under the limit enter as measurements."
            if (count := band.is_forced.sum())
            else ""
        )
        yield f"The errors of {name} {kind}.{forced}"
