"""The smooth model: an average of a few Gaussian mixtures of different sizes, each fitted to the same galaxies.

One mixture has bumps where its components meet. Those of different sizes have them in different places, so their
average is smoother and predicts new galaxies better than any of them.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Hashable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property, reduce
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from copulf.core.arrays import Floats, ln_sum_and_shares
from copulf.core.parameter import Parameter, Role
from copulf.core.regions import Region
from copulf.fitting.model import Integral, Model, Strays
from copulf.fitting.optimise import Evaluation
from copulf.models.smooth.frame import Frame
from copulf.models.smooth.mixture import Box, Mixture
from copulf.samples.sample import Sample

# The prior keeps every parameter far inside this range.
_BOUNDS = (-200.0, 200.0)
# Strays have a Cauchy distribution in each band, so many times as wide as the sample.
_STRAY_WIDTH = 3.0
# Galaxies × components in one array operation: enough to hide Python's overhead, few enough to stay in the cache.
_BLOCK = 2**14
# A saved covariance has a scale for each parameter, which is so many of its steps. A step is this part of the error
# that the parameter would have if all the others were known.
_LEVELS, _STEP = 2**11, 1 / 48


@cache
def _parameters(count: int) -> tuple[Parameter, ...]:
    return tuple(Parameter(f"c{index}", Role.COEFFICIENT, _BOUNDS) for index in range(count))


@dataclass(frozen=True, eq=False)
class SmoothModel(Model):
    """What `fit_smooth(...).model` is: the number density of galaxies in one to six bands, at any redshift.

    Values are base-10 logarithms in solar units, and arguments broadcast. Redshifts `z` default to the sample's
    median. The methods answer everywhere, but a mixture falls off as a normal distribution beyond the galaxies that
    were seen. `relation_table` and the other tables keep to where there are data.

    Attributes
    ----------
    bands : list of str
    is_absolute : bool
        Whether `density` is per Mpc³, which needs the sample's area.
    given : str or None
        The band that the fit was conditional on.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> sample = copulf.mock_catalogue(truth, copulf.Survey(10, (0.01, 0.05), {"tir": 9.5}), n=5000)
    >>> median = copulf.fit_smooth(sample).model.conditional_quantile("fuv", 0.5, given=10.0)
    >>> bool(abs(median - truth.conditional_quantile("fuv", 0.5, given=10.0)) < 0.05)
    True
    """

    mixtures: tuple[Mixture, ...]
    stray_share: float
    """The share of listed objects that are taken to be unlike all the others: one in the fitted sample."""
    given: str | None = None
    is_absolute: bool = False

    @property
    def pools_selection(self) -> bool:
        return True

    @property
    def frame(self) -> Frame:
        return self.mixtures[0].frame

    @property
    def bands(self) -> list[str]:
        return list(self.frame.bands)

    @property
    def z_ref(self) -> float:
        return self.frame.z_ref

    @property
    def layout(self) -> Hashable:
        return self.frame

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return _parameters(len(self.values))

    @cached_property
    def values(self) -> Floats:
        return np.concatenate([mixture.values for mixture in self.mixtures])

    def by_mixture(self, rows: NDArray[Any]) -> list[NDArray[Any]]:
        """Return views of an array that has a row for each parameter."""
        return np.split(rows, np.cumsum([len(mixture.values) for mixture in self.mixtures[:-1]], dtype=int))

    def with_values(self, values: Floats) -> Self:
        parts = zip(self.mixtures, self.by_mixture(values), strict=True)
        return replace(self, mixtures=tuple(replace(mixture, values=own) for mixture, own in parts))

    def part_of(self, sample: Sample) -> Sample:
        """Other bands are left out, unless they select."""
        if {*sample.selecting_bands, sample.given} <= {*self.bands, None}:
            return replace(sample, bands={band: sample.bands[band] for band in self.bands})
        return sample

    def prior(self) -> Evaluation:
        """Each mixture has its share of the prior, as it has of the density."""
        offsets, precision = np.zeros(len(self.values)), np.zeros((len(self.values),) * 2)
        for mixture, rows in zip(self.mixtures, self.by_mixture(np.arange(len(offsets))), strict=True):
            own = slice(rows[0], rows[-1] + 1)
            precision[own, own], offsets[own] = self.frame.precision(mixture.size), mixture.values
            arrays = mixture.split(offsets[own])
            arrays["covariance"] -= self.frame.usual_covariance
            # The counts set the density, so the prior only holds it wherever it is.
            arrays["density"][:] = 0
        precision /= len(self.mixtures)
        return Evaluation(float(-offsets @ precision @ offsets / 2), -precision @ offsets, precision)

    def density_terms(self, z: Floats) -> tuple[Floats, Floats]:
        priors = np.append(np.inf, self.frame.density_priors)
        return self.frame.terms(z)[: len(priors)], np.diag(priors**-2.0)

    def denser(self, coefficients: Floats) -> Self:
        steps = [
            Mixture.of(self.frame, mixture.size, density=coefficients).values for mixture in self.mixtures
        ]
        return self.with_values(self.values + np.concatenate(steps))

    def strays(self, sample: Sample) -> Strays:
        ln_probability = np.zeros(len(sample))
        widths = _STRAY_WIDTH * self.frame.widths
        for name, centre, width in zip(self.bands, self.frame.centre, widths, strict=True):
            if name in sample.bands and name != sample.given:
                band = sample.bands[name]
                offset = (band.log_l - centre) / width
                chance = np.where(band.is_limit, np.arctan2(1, -offset), 1 / (width * (1 + offset**2)))
                ln_probability += np.nan_to_num(np.log(chance / np.pi))
        return Strays(self.stray_share, ln_probability)

    def blurs(self, region: Region) -> Sequence[str]:
        return self.bands

    def integral(self, region: Region, nodes: int) -> Integral:
        return _SmoothIntegral(self, region)

    def draw_from(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        drawn = {band: np.empty(len(region.z)) for band in self.bands if band not in region.at}
        integral = self.integral(region, 0)
        chances = np.array([integral.value(replace(self, mixtures=(each,))) for each in self.mixtures])
        chosen = np.argmax(chances + rng.gumbel(size=chances.shape), axis=0)
        for index, mixture in enumerate(self.mixtures if drawn else ()):
            own = np.flatnonzero(chosen == index)
            for rows in (own[start : start + _BLOCK] for start in range(0, len(own), _BLOCK)):
                for band, values in mixture.draw(region.take(rows), rng).items():
                    drawn[band][rows] = values
        return {band: region.at[band] if band in region.at else drawn[band] for band in self.bands}

    def __str__(self) -> str:
        *others, last = self.bands
        return f"smooth model of {', '.join(others)}{' and ' * bool(others)}{last}"

    def to_dict(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("stray_share", "given", "is_absolute")}
        mixtures = [{"size": mixture.size, "values": mixture.values} for mixture in self.mixtures]
        return {"model": {"kind": "mixtures", "frame": asdict(self.frame), "mixtures": mixtures, **own}}

    def saved_estimates(self, estimates: dict[str, Any]) -> dict[str, Any]:
        """Save the covariance's triangular root as compressed whole numbers, since it has up to 10⁵ entries."""
        covariance = estimates["search_covariance"]
        # The small term keeps every whole number within two bytes.
        covariance = covariance + np.diag(covariance.diagonal()) / (2**14 * _STEP) ** 2
        scales = [
            float(f"{each:.3g}") for each in _LEVELS * _STEP / np.linalg.inv(covariance).diagonal() ** 0.5
        ]
        root = np.linalg.cholesky(estimates["search_covariance"] + np.diag(np.square(scales)) / _LEVELS**2)
        # The high bytes compress far better when they are kept apart from the low.
        planes = np.rint(root * _LEVELS / np.c_[scales] + 128).astype("<i2").view(np.uint8).reshape(-1, 2).T
        return {"covariance": {"sigmas": scales, "root": b64encode(zlib.compress(planes.tobytes())).decode()}}

    def covariance_from(self, saved: dict[str, Any]) -> Floats:
        scales, packed = np.c_[saved["covariance"]["sigmas"]], b64decode(saved["covariance"]["root"])
        planes = np.frombuffer(zlib.decompress(packed), np.uint8).reshape(2, -1)
        root = (planes.T.copy().view("<i2").reshape(len(scales), -1) - 128) / _LEVELS * scales
        return root @ root.T

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        own = saved["model"]
        frame = Frame.from_dict(own["frame"])
        mixtures = tuple(Mixture(frame, each["size"], np.array(each["values"])) for each in own["mixtures"])
        return cls(mixtures, own["stray_share"], own["given"], own["is_absolute"])


class _SmoothIntegral(Integral):
    """A region is a signed sum of boxes, each taken in blocks so that memory does not grow with the components."""

    def __init__(self, model: SmoothModel, region: Region):
        self._size, step = len(region.z), _BLOCK // model.mixtures[-1].size
        self._blocks = [slice(start, start + step) for start in range(0, self._size, step)]
        signs, parts = zip(*_signed_parts(region), strict=True)
        self._signs = np.array(signs)[:, None, None]
        self._boxes = [[Box(model.frame, part.take(rows)) for rows in self._blocks] for part in parts]

    def _summed(self, values: Floats) -> tuple[Floats, Floats]:
        """Return ln of the average, and each term's share in it, from terms that run as (parts, mixtures, galaxies)."""
        ln_sum, shares = ln_sum_and_shares(values, (0, 1))
        net = np.maximum((shares * self._signs).sum(axis=(0, 1)), 1e-16)
        return ln_sum + np.log(net / values.shape[1]), shares * self._signs / net

    def value(self, model: SmoothModel, /) -> Floats:
        values = np.empty((len(self._boxes), len(model.mixtures), self._size))
        for boxes, own in zip(self._boxes, values, strict=True):
            for rows, box in zip(self._blocks, boxes, strict=True):
                own[:, rows] = [mixture.ln_density(box) for mixture in model.mixtures]
        return self._summed(values)[0]

    def gradient(self, model: SmoothModel, /) -> tuple[Floats, Floats]:
        values = np.empty((len(self._boxes), len(model.mixtures), self._size))
        gradients = np.empty((len(self._boxes), len(model.values), self._size))
        by_mixture = [model.by_mixture(each) for each in gradients]
        for part, index in np.ndindex(values.shape[:2]):
            for rows, box in zip(self._blocks, self._boxes[part], strict=True):
                own = by_mixture[part][index][:, rows]
                values[part, index, rows] = model.mixtures[index].write_gradient(box, own)
        if values.shape[:2] == (1, 1):
            return values[0, 0], gradients[0]
        total, shares = self._summed(values)
        for part, index in np.ndindex(values.shape[:2]):
            by_mixture[part][index] *= shares[part, index]
        return total, reduce(np.add, gradients)


def _signed_parts(region: Region) -> list[tuple[int, Region]]:
    """A band that is bounded on both sides lies above its lower edge, but not above its upper."""
    band = next((name for name in region.above if name in region.below), None)
    if band is None:
        return [(1, part) for part in region.disjoint_parts()]
    below = dict(region.below)
    higher, outer = {**region.above, band: below.pop(band)}, replace(region, below=below)
    return _signed_parts(outer) + [
        (-sign, part) for sign, part in _signed_parts(replace(outer, above=higher))
    ]
