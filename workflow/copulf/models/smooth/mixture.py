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

from dataclasses import dataclass
from functools import cache, cached_property
from math import prod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import wrightomega

from copulf.core.arrays import Floats, Ints, ln_sum_and_shares
from copulf.core.regions import Region
from copulf.models.smooth.frame import Frame
from copulf.models.smooth.normal_mixture import conditioned, draw, ln_mass, ln_mass_and_derivatives

# The stretch's w is so many of the band's widths, and its κ is expected to be about this.
_STRETCH_WIDTH, _USUAL_STRETCH = 1.3, 0.1
# Past e to this power, nothing is left of any component.
_LARGEST_EXPONENT = 30

lower_triangle = cache(np.tril_indices)


class Box:
    """A region that bounds no band on both sides, and whose conditions all have to hold, as arrays by band."""

    def __init__(self, frame: Frame, region: Region):
        names, self.held = list(region.edges), len(region.at)
        self.places = np.array([frame.bands.index(name) for name in names], np.intp)
        self.terms = frame.terms(region.z)
        self.edges = np.reshape([*region.edges.values()], (len(names), len(region.z)))
        self.signs = np.array([-1.0 if name in region.above else 1.0 for name in names])
        """Turning over the bands that are bounded from beneath makes every bound an upper one."""
        self.is_blurred = any(name in region.blur for name in names)
        self.variances = np.zeros((len(names), 1))
        if self.is_blurred:
            self.variances = np.array([region.blur.get(name, 0 * region.z) ** 2 for name in names])
        self.widths = _STRETCH_WIDTH * frame.widths[self.places, None]
        is_held = np.arange(len(names))[:, None] < self.held
        self.levers = self.widths + (0.5 + is_held) * self.variances / self.widths
        """How far each edge moves in u for each unit of e."""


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
        triangle[:, *lower_triangle(bands)] = self.arrays["covariance"]
        widths = np.exp(np.einsum("kbb->kb", triangle))
        triangle[:, np.arange(bands), np.arange(bands)] = 1
        return self.frame.root @ triangle * widths[:, None], widths

    @cached_property
    def _covariance_jacobian(self) -> Floats:
        """The derivatives of each covariance's entries, as (components, its parameters, bands, bands)."""
        (factor, widths), (row, column) = self._factors, lower_triangle(len(self.frame.bands))
        moved = factor.mT[:, column]
        change = np.where((row == column)[:, None], moved, self.frame.root.T[row] * widths[:, column, None])
        half = change[..., None] * moved[:, :, None]
        return half + half.mT

    def components(self, terms: Floats, places: Ints) -> tuple[Floats, Floats, Floats]:
        """Return ln of the weights, and some bands' means and covariances in u, where `Frame.terms` are these."""
        arrays, factor, own = self.arrays, self._factors[0][:, places], terms[: self.frame.orders]
        ln_weight = arrays["ln_weight"] @ own + arrays["density"] @ terms[: len(arrays["density"])]
        mean = (arrays["mean"] @ self.frame.root[places].T).transpose(2, 0, 1) @ own
        return ln_weight, mean, (factor @ factor.mT).T

    def _stretch(self, terms: Floats, places: Ints) -> tuple[Floats, Floats]:
        """Return where y is zero in some bands, and their κ."""
        shift = self.arrays["shift"][places]
        factors = self.frame.stretched * _USUAL_STRETCH * np.exp(self.arrays["ln_stretch"])
        return self.frame.centre[places, None] + shift @ terms[1 : 1 + shift.shape[1]], factors[places, None]

    def _in_u(self, box: Box) -> tuple[Floats, Floats, Floats, Floats]:
        """Return ln of each weight times the Jacobian, the offsets and covariance turned by the signs, and e."""
        origins, factors = self._stretch(box.terms, box.places)
        y = box.edges - origins
        excess = factors * np.exp(np.minimum(y / box.widths, _LARGEST_EXPONENT))
        ln_weight, mean, covariance = self.components(box.terms, box.places)
        offsets = (y + box.levers * excess)[:, None] - mean
        offsets[box.signs < 0] *= -1
        covariance = (covariance * np.outer(box.signs, box.signs)[..., None])[..., None]
        if box.is_blurred:
            covariance = covariance.repeat(y.shape[1], axis=-1)
            np.einsum("bbkn->bkn", covariance)[:] += (box.variances * (1 + excess) ** 2)[:, None]
        return ln_weight + np.log1p(excess[: box.held]).sum(axis=0), offsets, covariance, excess

    def ln_density(self, box: Box) -> Floats:
        ln_weight, offsets, covariance, _ = self._in_u(box)
        return ln_sum_and_shares(ln_weight + ln_mass(offsets, covariance, box.held))[0]

    def write_gradient(self, box: Box, gradient: Floats) -> Floats:
        """Return `ln_density`, and write its derivatives into an array with a row for each parameter."""
        ln_weight, offsets, covariance, excess = self._in_u(box)
        ln_masses, first, second = ln_mass_and_derivatives(offsets, covariance, box.held)
        value, shares = ln_sum_and_shares(ln_weight + ln_masses)
        by_offset, by_covariance = first * shares, first[:, None] * first
        by_covariance += second
        by_covariance *= shares

        rows, own, places, signs = self.split(gradient), box.terms[: self.frame.orders], box.places, box.signs
        np.multiply(shares[:, None], own, out=rows["ln_weight"])
        by_mean = -self.frame.root[places].T * signs @ by_offset.swapaxes(0, 1)
        np.multiply(by_mean[:, None], own[:, None], out=rows["mean"])
        jacobian = self._covariance_jacobian[:, :, places[:, None], places] * np.outer(signs, signs) / 2
        entries = by_covariance.reshape(len(places) ** 2, *shares.shape).swapaxes(0, 1)
        np.matmul(jacobian.reshape(*jacobian.shape[:2], len(places) ** 2), entries, out=rows["covariance"])
        rows["density"][:] = box.terms[: len(rows["density"])]

        # The shift and κ act through e, which moves each edge, widens its error and enters the Jacobian.
        by_u = by_offset.sum(axis=1) * signs[:, None]
        by_excess = by_u * box.levers + np.einsum("bbkn->bn", by_covariance) * box.variances * (1 + excess)
        by_excess[: box.held] += 1 / (1 + excess[: box.held])
        by_ln_factor, by_edge = np.zeros((2, *rows["ln_stretch"].shape))
        by_ln_factor[places] = excess * by_excess
        by_edge[places] = by_u + by_ln_factor[places] / box.widths
        rows["ln_stretch"][:] = by_ln_factor
        np.multiply(-by_edge[:, None], box.terms[1 : 1 + rows["shift"].shape[1]], out=rows["shift"])
        return value

    def draw(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        """Draw the true values of the bands that these regions are not at, for one galaxy in each."""
        names = [*region.at, *(band for band in self.frame.bands if band not in region.at)]
        terms, held = self.frame.terms(region.z), len(region.at)
        places = np.array([self.frame.bands.index(name) for name in names])
        (origins, factors), widths = self._stretch(terms, places), _STRETCH_WIDTH * self.frame.widths[places]

        def in_u(band: str, edge: Floats) -> Floats:
            y = edge - origins[row := names.index(band)]
            return y + widths[row] * factors[row] * np.exp(np.minimum(y / widths[row], _LARGEST_EXPONENT))

        region, free = region.moved(in_u), names[held:]
        ln_weight, mean, covariance = self.components(terms, places)
        edges = np.vstack([*region.at.values(), np.zeros((len(free), len(region.z)))])
        ln_density, offsets, spread, _ = conditioned(edges[:, None] - mean, covariance[..., None], held)
        # With no bounds, one that always holds stands in.
        bounds = [(free.index(band), 1, edge) for band, edge in region.below.items()]
        bounds += [(free.index(band), -1, -edge) for band, edge in region.above.items()]
        place, sign, edge = map(np.array, zip(*bounds or [(0, 1, region.z + np.inf)], strict=True))
        is_either = region.either and not region.below
        u = draw(ln_weight + ln_density, -offsets, spread[..., 0], (place, sign, edge), is_either, rng)
        # Since e + ln e = u/w + ln κ, e is Wright's omega function of that.
        with np.errstate(divide="ignore"):
            excess = wrightomega(u / widths[held:, None] + np.log(factors[held:]))
        return dict(zip(free, u + origins[held:] - widths[held:, None] * excess, strict=True))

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
        jacobian = self._covariance_jacobian.reshape(self.size, -1, root.size)
        arrays["covariance"] = (widened @ np.linalg.pinv(jacobian))[:, 0]
        return Mixture.of(self.frame, self.size, **arrays).values
