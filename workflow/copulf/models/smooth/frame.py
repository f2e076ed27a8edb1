"""Where a sample lies, in its bands and in redshift, and the prior that this gives a mixture of any size.

Means and covariances are measured in a frame where the sample is round and of unit width, so that one prior suits
every sample. Every part of the prior is normal.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from copulf.core.arrays import Floats, Ints
from copulf.samples.sample import Sample

# These are the prior's standard deviations. A component's ln weight and its mean in the round frame are loose.
_LN_WEIGHT, _MEAN = 4.0, 2.5
# Its ln widths and slopes stay near those of the other components, whose common values are loose too.
_LN_WIDTH, _SLOPE, _COMMON = 0.45, 0.5, 0.5
_USUAL_LN_WIDTH = -0.4
_LN_STRETCH = 1.3
# A band is stretched only if its errors are under this share of its width, since they are then still nearly normal.
_SLIGHT_ERROR = 0.2
# Luminosities and densities may scale as a power of 1 + z that is as large as the fastest known.
_EVOLUTION = 3.0
# A component's own ln weight, and its own mean in dex, drift by so much for each dex of 1 + z.
_WEIGHT_DRIFT, _MEAN_DRIFT = 3.0, 1.0
# Over one dex of 1 + z, the longest wave of the shift would be so many dex high.
_WANDER = 4.0
_LOWEST_WAVE_DEX = 0.015

# Over fewer dex of 1 + z, real evolution is too slight to tell from a survey's own trends with distance.
_LEAST_SPAN = 0.03
# Over a wider span than this each component drifts, and the density has a wave for each so many dex.
_WIDE_SPAN, _DENSITY_WAVE_SPAN, _DENSITY_WAVE = 0.12, 0.02, 1.0
_KNOTS = 49
# The data may make a prior so many times as wide.
_SCALES = np.geomspace(1 / 32, 4, 15)


@dataclass(frozen=True, eq=False)
class Frame:
    """All the mixtures of one fit share it. Redshift enters as the epoch t = log((1 + z) / (1 + z_ref))."""

    bands: tuple[str, ...]
    centre: Floats
    root: Floats
    """The lower triangular matrix that takes the round frame to dex."""
    stretched: Floats
    """1 for each band whose bright end may be stretched, and 0 for the others."""
    z_ref: float
    knots: Floats
    """The epochs between which the `waves` are straight. There are none if nothing evolves."""
    waves: Floats
    """Functions of the epoch that may be added to a straight line, as (waves, knots)."""
    wave_priors: Floats
    """The size in dex of each of the first waves in a band's shift."""
    density_priors: Floats
    """The size in ln n of each term of the density but the constant: the line's slope, and then the first waves."""
    drift: float
    """How freely each component evolves by itself, as a multiple of the usual prior. At 0 none does."""

    @classmethod
    def of(cls, sample: Sample, evolve: bool | None) -> Self:
        """Lay a frame over a sample, with limits at face value. By default it evolves if its redshifts span enough."""
        values, z_ref = filled_values(sample), float(np.median(sample.z))
        values = np.clip(values, *np.percentile(values, [0.5, 99.5], axis=1)[..., None])
        # The small term keeps the frame finite where one band is a fixed function of another.
        root = np.linalg.cholesky(np.cov(values) + 1e-5 * np.eye(len(values))).astype(float)
        low, high = np.log10((1 + np.array([sample.z.min(), sample.z.max()])) / (1 + z_ref))
        evolves = bool(high - low > _LEAST_SPAN if evolve is None else evolve)
        span, knots = (high - low) * evolves, np.linspace(low, high, _KNOTS * evolves)
        # Sine waves whose heights fall as 1/j² are the modes of a penalty on the second derivative.
        first = _WANDER * span**1.5
        wave_priors = first / np.arange(1, int(np.sqrt(first / _LOWEST_WAVE_DEX)) + 1) ** 2
        ripples = _DENSITY_WAVE / np.arange(1, int(span / _DENSITY_WAVE_SPAN) * (span > _WIDE_SPAN) + 1)
        order = np.arange(1, max(len(wave_priors), len(ripples)) + 1)
        waves = np.sin(np.outer(order, np.linspace(0, np.pi, len(knots)))).round(4)
        density_priors = np.append([_EVOLUTION * np.log(10)] * evolves, ripples)
        errors = [np.median(band.sigma) if band.has_errors else 0 for band in sample.bands.values()]
        stretched = np.less(errors, _SLIGHT_ERROR * np.linalg.norm(root, axis=1)).astype(float)
        bands, centre = tuple(sample.bands), values.mean(axis=1)
        drift = float(span > _WIDE_SPAN)
        return cls(bands, centre, root, stretched, z_ref, knots, waves, wave_priors, density_priors, drift)

    @cached_property
    def for_shape(self) -> Self:
        """The frame without the terms of the density, to which the likelihood is blind."""
        return replace(self, density_priors=np.empty(0))

    @cached_property
    def widths(self) -> Floats:
        """The sample's standard deviation in each band."""
        return np.linalg.norm(self.root, axis=1)

    @property
    def orders(self) -> int:
        """The terms in a component's own ln weight and mean: a constant, and t if it drifts."""
        return 1 + bool(self.drift)

    def epoch(self, z: Floats) -> Floats:
        return np.log10((1 + z) / (1 + self.z_ref))

    def terms(self, z: Floats) -> Floats:
        """Return 1, t and the waves at these redshifts, in rows."""
        epoch = self.epoch(z)
        return np.array([1 + 0 * epoch, epoch, *(np.interp(epoch, self.knots, wave) for wave in self.waves)])

    @cached_property
    def shift_priors(self) -> Floats:
        """The size of each term of a band's shift, in dex. It has no constant."""
        return np.append([_EVOLUTION] * bool(self.knots.size), self.wave_priors)

    def shapes(self, size: int) -> dict[str, tuple[int, ...]]:
        """Name the arrays that the parameters of a mixture of so many components form, in order."""
        bands, orders = len(self.bands), self.orders
        return {
            "ln_weight": (size, orders),
            "mean": (size, orders, bands),
            "covariance": (size, bands * (bands + 1) // 2),
            "ln_stretch": (bands,),
            "shift": (bands, len(self.shift_priors)),
            "density": (1 + len(self.density_priors),),
        }

    @cached_property
    def usual_covariance(self) -> Floats:
        """The mean of the prior of a component's covariance parameters. All others have a mean of zero."""
        return _USUAL_LN_WIDTH * np.equal(*np.tril_indices(len(self.bands)))

    @lru_cache(64)  # noqa: B019
    def precision(self, size: int) -> Floats:
        """Return the precision of the prior of a mixture of so many components."""
        from scipy.linalg import block_diag  # Deferred: it is slow to import.

        bands, orders, drift = len(self.bands), self.orders, self.drift or 1
        own = np.diag(np.where(self.usual_covariance, _LN_WIDTH, _SLOPE) ** 2)
        alike = np.kron(np.eye(size), own) + np.kron(np.ones((size, size)), _COMMON**2 * np.eye(len(own)))
        mean = [np.eye(bands) / _MEAN**2, self.root.T @ self.root / (drift * _MEAN_DRIFT) ** 2][:orders]
        return block_diag(
            np.diag(np.tile([_LN_WEIGHT, drift * _WEIGHT_DRIFT][:orders], size) ** -2.0),
            *mean * size,
            np.linalg.inv(alike),
            np.eye(bands) / _LN_STRETCH**2,
            np.diag(np.tile(self.shift_priors, bands) ** -2.0),
            np.eye(1 + len(self.density_priors)),
        )

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        arrays = {name: np.array(value) for name, value in saved.items() if isinstance(value, list)}
        fields: dict[str, Any] = saved | arrays | {"bands": tuple(saved["bands"])}
        return cls(**fields)


def filled_values(sample: Sample) -> Floats:
    """Return every band's values in rows, with limits at face value and gaps at the median."""
    values = np.array([band.log_l for band in sample.bands.values()])
    return np.where(np.isnan(values), np.nanmedian(values, axis=1)[:, None], values)


def likeliest_scale(maxima: Iterable[tuple[Floats, Floats, Floats, Ints]]) -> float:
    """Let the data choose how much wider the prior of some parameters should be, by their evidence (MacKay 1992).

    Each maximum is its values, the precisions of its posterior and prior, and the rows of those parameters. Along axes
    where the prior is a unit normal, let the data have the precision λ and the weighted estimate β = λθ. A prior that
    is s times as wide then has ln evidence = Σ [β² / (λ + 1/s²) − ln(1 + λs²)] / 2.
    """
    evidences, squares = [], _SCALES[:, None] ** 2
    for values, posterior, prior, rows in maxima:
        root = np.linalg.cholesky(prior[np.ix_(rows, rows)])
        variances, axes = np.linalg.eigh(root.T @ np.linalg.inv(posterior)[np.ix_(rows, rows)] @ root)
        weighted, precisions = values[rows] @ root @ axes / variances, np.maximum(1 / variances - 1, 0)
        evidences.append(
            (weighted**2 / (precisions + 1 / squares) - np.log1p(precisions * squares)).sum(axis=1)
        )
    # The scale has a log-normal prior of its own, so that what a sample cannot show keeps its uncertainty.
    return float(_SCALES[np.argmax(np.mean(evidences, axis=0) - np.log(_SCALES) ** 2)])
