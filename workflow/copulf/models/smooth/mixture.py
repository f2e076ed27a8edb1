"""One Gaussian mixture that moves with redshift: its parameters, and the components that they give.

With x the logarithms of the bands and t = log((1 + z) / (1 + z_ref)), the number density is

    n(x, z) = exp(c(t)) Σₖ exp(aₖ + bₖ t) N(u; μₖ + νₖ t, Σₖ) du/dx,   u = g(x − s(t)).

The shift s(t) is shared by all components. It is a straight line plus waves, which follow a calibration that wanders
with redshift. The density c(t) has the same form, and is set by the counts.

Normal distributions follow the sharp fall of a Schechter function badly, so each band's bright end is stretched first,
by g(y) = y + w e with e = κ exp(y/w). The fit chooses κ. A slight error σ in x stays normal in u, with the width σ g′.
Its centre moves by σ² g″/2 for a bound, and by three times that for a value, whose density also has the Jacobian.

In the round frame, Σₖ = Uₖ diag(σₖ²) Uₖᵀ with Uₖ lower triangular and of unit diagonal. Its parameters are the rest of
Uₖ and ln σₖ, so every value of them gives a valid covariance.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import wrightomega

from copulf.core.arrays import Floats
from copulf.core.regions import Region
from copulf.models.smooth.frame import Frame
from copulf.models.smooth.normal_mixture import Components, draw, ln_mass, ln_mass_and_derivatives

# The stretch's w is so many of the band's widths, and its κ is expected to be about this.
_STRETCH_WIDTH, _USUAL_STRETCH = 1.3, 0.1
# Past e to this power, nothing is left of any component.
_LARGEST_EXPONENT = 30


class _Stretch(NamedTuple):
    """The map from one band's values to u."""

    origin: Floats
    width: float
    factor: float

    def excess(self, values: Floats) -> Floats:
        """Return e, which is g′ − 1."""
        return self.factor * np.exp(np.minimum((values - self.origin) / self.width, _LARGEST_EXPONENT))

    def forward(self, values: Floats) -> Floats:
        return values - self.origin + self.width * self.excess(values)

    def inverse(self, u: Floats) -> Floats:
        """Since e + ln e = u/w + ln κ, e is Wright's omega function of that."""
        excess = wrightomega(u / self.width + np.log(self.factor)) if self.factor else 0
        return u + self.origin - self.width * excess


class _StretchedRegion:
    """A region and its errors, carried to u."""

    def __init__(self, region: Region, stretches: dict[str, _Stretch]):
        self._stretches, self._held = stretches, region.at
        self._excess = {band: stretches[band].excess(edge) for band, edge in region.edges.items()}
        self._variances = {band: region.blur.get(band, 0.0) ** 2 for band in self._excess}
        blur = {
            band: sigma * (1 + self._excess[band])
            for band, sigma in region.blur.items()
            if band in self._excess
        }
        moved = replace(region, blur={}).moved(
            lambda band, edge: edge - stretches[band].origin + self._lever(band) * self._excess[band]
        )
        self.region = replace(moved, blur=blur)
        self.ln_jacobian = sum(np.log1p(self._excess[band]) for band in region.at)

    def _lever(self, band: str) -> Floats | float:
        """Return how far the edge moves in u for each unit of e."""
        width = self._stretches[band].width
        return width + (1.5 if band in self._held else 0.5) * self._variances[band] / width

    def derivatives(self, band: str, by_u: Floats, by_variance: Floats) -> tuple[Floats, Floats]:
        """Turn derivatives of ln n by a band's edge and error in u into those by its edge in dex, and by ln κ."""
        if band not in self._excess:
            return by_u, by_u
        excess = self._excess[band]
        by_excess = by_u * self._lever(band) + 2 * by_variance * self._variances[band] * (1 + excess)
        by_ln_factor = excess * (by_excess + (band in self._held) / (1 + excess))
        return by_u + by_ln_factor / self._stretches[band].width, by_ln_factor


@dataclass(frozen=True, eq=False)
class Mixture:
    frame: Frame
    size: int
    """The number of components."""
    values: Floats

    @classmethod
    def of(cls, frame: Frame, size: int, **arrays: Floats) -> Self:
        """Take the parameters by the names in `Frame.shapes`. Those that are left out are zero."""
        parts = [np.broadcast_to(arrays.get(name, 0.0), shape) for name, shape in frame.shapes(size).items()]
        return cls(frame, size, np.concatenate(parts, axis=None))

    def split(self, rows: NDArray[Any]) -> dict[str, NDArray[Any]]:
        """Return views of an array that has a row for each parameter, by the names in `Frame.shapes`."""
        views, start = {}, 0
        for name, shape in self.frame.shapes(self.size).items():
            stop = start + prod(shape)
            views[name], start = rows[start:stop].reshape(shape + rows.shape[1:]), stop
        return views

    @cached_property
    def arrays(self) -> dict[str, Floats]:
        return self.split(self.values)

    @cached_property
    def _factors(self) -> tuple[Floats, Floats]:
        """Each covariance in dex is A Aᵀ. Return A, and the σ that scale its columns."""
        bands = len(self.frame.bands)
        triangle = np.zeros((self.size, bands, bands))
        triangle[:, *np.tril_indices(bands)] = self.arrays["covariance"]
        widths = np.exp(np.einsum("kbb->kb", triangle))
        triangle[:, np.arange(bands), np.arange(bands)] = 1
        return self.frame.root @ triangle * widths[:, None], widths

    @cached_property
    def _covariance_jacobian(self) -> Floats:
        """The derivatives of each covariance's entries, as (components, its parameters, entries)."""
        (factor, widths), (row, column) = self._factors, np.tril_indices(len(self.frame.bands))
        moved = factor.mT[:, column]
        change = np.where((row == column)[:, None], moved, self.frame.root.T[row] * widths[:, column, None])
        half = change[..., None] * moved[:, :, None]
        return (half + half.mT).reshape(self.size, len(row), -1)

    def components(self, terms: Floats) -> Components:
        """Return the components in u, at the redshifts that have these `Frame.terms`."""
        arrays, frame, factor = self.arrays, self.frame, self._factors[0]
        own, density = terms[: frame.orders], arrays["density"]
        ln_weight = arrays["ln_weight"] @ own + density @ terms[: len(density)]
        return Components(frame.bands, ln_weight, frame.root @ arrays["mean"].mT @ own, factor @ factor.mT)

    def _stretches(self, terms: Floats) -> dict[str, "_Stretch"]:
        frame, shift = self.frame, self.arrays["shift"]
        origins = frame.centre[:, None] + shift @ terms[1 : 1 + shift.shape[1]]
        factors = frame.stretched * _USUAL_STRETCH * np.exp(self.arrays["ln_stretch"])
        return dict(
            zip(frame.bands, map(_Stretch, origins, _STRETCH_WIDTH * frame.widths, factors), strict=True)
        )

    def ln_density(self, region: Region, terms: Floats) -> Floats:
        """Return ln n in a region that bounds no band on both sides."""
        stretched = _StretchedRegion(region, self._stretches(terms))
        return ln_mass(self.components(terms), stretched.region) + stretched.ln_jacobian

    def write_gradient(self, region: Region, terms: Floats, gradient: Floats) -> Floats:
        """Return `ln_density`, and write its derivatives into an array with a row for each parameter."""
        stretched = _StretchedRegion(region, self._stretches(terms))
        value, by = ln_mass_and_derivatives(self.components(terms), stretched.region)
        rows, own = self.split(gradient), terms[: self.frame.orders]
        np.multiply(by.ln_weight[:, None], own, out=rows["ln_weight"])
        np.multiply((self.frame.root.T @ by.mean)[:, None], own[:, None], out=rows["mean"])
        np.matmul(
            self._covariance_jacobian,
            by.covariance.reshape(self.size, -1, len(value)),
            out=rows["covariance"],
        )
        rows["density"][:] = terms[: len(rows["density"])]
        for place, band in enumerate(self.frame.bands):
            by_u, by_variance = -by.mean[:, place].sum(axis=0), by.covariance[:, place, place].sum(axis=0)
            by_edge, rows["ln_stretch"][place] = stretched.derivatives(band, by_u, by_variance)
            rows["shift"][place] = -by_edge * terms[1 : 1 + rows["shift"].shape[1]]
        return value + stretched.ln_jacobian

    def draw(self, region: Region, terms: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw the true values of one galaxy in each of these regions."""
        stretches = self._stretches(terms)
        in_u = region.moved(lambda band, edge: stretches[band].forward(edge))
        drawn = draw(self.components(terms), in_u, rng)
        return {band: stretches[band].inverse(values) for band, values in drawn.items()} | dict(region.at)

    def tilt(self, linear: Floats, quadratic: Floats) -> Floats:
        """Return how the parameters must change to multiply n by 1 + bᵀx + xᵀQx, with x the stretched values u.

        To first order each component stays normal, with δμ = Σ (b + 2Qμ) and δΣ = 2 ΣQΣ.
        """
        root, factor, constant = self.frame.root, self._factors[0], np.eye(self.frame.orders)[0]
        mean, covariance = self.arrays["mean"][:, 0] @ root.T, factor @ factor.mT
        ln_weight = (
            mean @ linear + (mean @ quadratic * mean).sum(axis=1) + (covariance * quadratic).sum(axis=(1, 2))
        )
        moved = np.linalg.solve(root, covariance @ (linear + 2 * mean @ quadratic)[..., None]).mT
        widened = (2 * covariance @ quadratic @ covariance).reshape(self.size, 1, -1)
        arrays = {"ln_weight": np.outer(ln_weight, constant), "mean": moved * constant[:, None]}
        arrays["covariance"] = (widened @ np.linalg.pinv(self._covariance_jacobian))[:, 0]
        return Mixture.of(self.frame, self.size, **arrays).values
