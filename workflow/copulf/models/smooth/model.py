"""A joint luminosity or mass function of two bands whose logarithm is a smooth surface."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import InputError, suggestion
from copulf.core.parameter import Parameter, Role
from copulf.core.regions import Region
from copulf.fitting.model import Model
from copulf.fitting.optimise import Evaluation
from copulf.models.smooth.grid import SmoothGrid
from copulf.models.smooth.grid_axis import Side, Stencil, invert
from copulf.models.smooth.integral import Masses, Rectangles, SmoothIntegral
from copulf.samples.pairs import pair_of
from copulf.samples.sample import Sample

EVOLUTION_PRIOR = 3.0
"""The standard deviation of q in L ∝ (1 + z)^q, before the data: as large as the fastest that is known."""

# Keeps the surface, and products of it, within floating point.
_LN_RANGE = 300


@cache
def _parameters(bands: tuple[str, ...], splines: int) -> tuple[Parameter, ...]:
    surface = (
        Parameter(f"c{i}_{j}", Role.COEFFICIENT, (-1e9, 1e9)) for i in range(splines) for j in range(splines)
    )
    return (*surface, *(Parameter("q", Role.LUMINOSITY_EVOLUTION, (-1e3, 1e3), owner=band) for band in bands))


class Smoothing(NamedTuple):
    """How hard roughness is penalised, and along which direction most. A narrow ridge is smooth along itself."""

    ln_strength: float
    shear: float = 0.0
    """Positive where that direction rises in both bands."""
    stretch: float = 0.0
    """Positive where it is nearer to the first band's axis."""
    evolution_prior: float = EVOLUTION_PRIOR

    def stronger(self, ln_factor: float) -> "Smoothing":
        return self._replace(ln_strength=self.ln_strength + ln_factor)


@dataclass(frozen=True, eq=False)
class Normalisation:
    """What takes a surface to a density. It follows the parameters, so that errors can be carried through it."""

    intercept: float
    gradient: Floats
    """Of the factor's logarithm, which is `intercept` + `gradient` · values."""
    counting_error: float
    """Relative, from the number of galaxies."""
    is_absolute: bool


@dataclass(frozen=True, eq=False)
class SmoothModel(Model):
    """What `fit_smooth(...).model` is: a spline in ln φ, whose luminosities scale as (1 + z)^q.

    Values are base-10 logarithms in solar units, and arguments broadcast. Redshifts `z` default to the sample's
    median. The methods answer wherever the model has galaxies; `relation_table` and its kin keep to where the
    data do. They leave out the few strays, which the likelihood and the mocks include.

    Attributes
    ----------
    bands : list of str
    evolution : ndarray
        Each band's q.
    smoothing : Smoothing
        The strength and shape of the penalty on roughness, as the data chose it.
    is_absolute : bool
        Whether `density` is per Mpc³, which needs the sample's area.

    Examples
    --------
    >>> import copulf
    >>> truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    >>> sample = copulf.mock_catalogue(truth, copulf.Survey(10, (0.01, 0.05), {"tir": 9.5}), n=5000)
    >>> median = copulf.fit_smooth(sample).model.conditional_quantile("fuv", 0.5, given=10.0)
    >>> bool(abs(median - truth.conditional_quantile("fuv", 0.5, given=10.0)) < 0.05)
    True
    """

    grid: SmoothGrid
    vector: Floats
    """The splines' coefficients, then each band's q."""
    smoothing: Smoothing
    normalisation: Normalisation | None = None

    @property
    def bands(self) -> list[str]:
        return self.grid.bands

    @property
    def z_ref(self) -> float:
        return self.grid.z_ref

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return _parameters(tuple(self.bands), self.grid.splines)

    @property
    def values(self) -> Floats:
        return self.vector

    def with_values(self, values: Floats) -> Self:
        return replace(self, vector=values)

    def part_of(self, sample: Sample) -> Sample:
        return pair_of(sample, self.bands)

    @property
    def evolution(self) -> Floats:
        return self.vector[-2:]

    @property
    def context(self) -> list[str]:
        return ["evolution held at none"] * (self.smoothing.evolution_prior < EVOLUTION_PRIOR)

    def without_evolution(self) -> Self:
        held = self.smoothing._replace(evolution_prior=1e-4)
        return replace(self, vector=np.append(self.vector[:-2], [0, 0]), smoothing=held)

    @property
    def is_absolute(self) -> bool:
        return self.normalisation is not None and self.normalisation.is_absolute

    @cached_property
    def scale(self) -> float:
        """From the `surface` to the `density`."""
        if self.normalisation is None:
            return 1 / self.mass
        return float(np.exp(self.normalisation.intercept + self.normalisation.gradient @ self.vector))

    @property
    def layout(self) -> Hashable:
        return type(self), *self.bands

    @property
    def spline(self) -> Floats:
        return self.grid.basis @ self.vector[:-2].reshape(self.grid.splines, -1) @ self.grid.basis.T

    @cached_property
    def surface(self) -> Floats:
        """The density at the nodes, in units where the strays' mass is 1."""
        return self.grid.flat * np.exp(np.clip(self.spline, -_LN_RANGE, _LN_RANGE))

    @cached_property
    def table(self) -> Floats:
        return self.grid.tabulated(self.surface + self.grid.strays)

    @cached_property
    def table_without_strays(self) -> Floats:
        return self.grid.tabulated(self.surface)

    @cached_property
    def mass(self) -> float:
        first, second = self.grid.axes
        return float(first.quadrature @ self.surface @ second.quadrature) + 1

    @cached_property
    def spline_sums(self) -> tuple[Floats, Floats]:
        """The surface times each spline of one band, summed along it: as (rows, splines, the other's nodes)."""
        size = len(self.surface)
        first, second = (bases.reshape(-1, size) for bases in self.grid.summed_bases)
        shape = 3 * size, self.grid.splines, size
        return (first @ self.surface).reshape(shape), (second @ self.surface.T).reshape(shape)

    def prior(self) -> Evaluation:
        from copulf.models.smooth.roughness import precision

        matrix = precision(self.grid.splines, self.smoothing)
        return Evaluation(-float(self.vector @ matrix @ self.vector) / 2, -matrix @ self.vector, matrix)

    def integral(self, region: Region, nodes: int) -> SmoothIntegral:
        return SmoothIntegral(region)

    def draw_from(self, region: Region, rng: np.random.Generator) -> dict[str, Floats]:
        size, rectangles = len(region.z), Rectangles.of_region(self.grid, region)
        masses = Masses(rectangles, self)
        in_second = rng.random(size) * masses.sums > masses.each[:size]
        chosen = np.arange(size) + size * in_second
        shift = self.evolution[:, None] * rectangles.epoch[:size]
        side, edge = rectangles.side[:, chosen], rectangles.edge[:, chosen] - shift
        for index in (0, 1):
            if self.bands[index] not in region.at:
                stencils = first, second = tuple(map(Stencil, self.grid.axes, side, edge))
                values = self.table[first.rows[:, None], second.rows]
                mass = np.einsum("an,abn,bn->n", first.weights, values, second.weights) * rng.random(size)
                table = self.table.T if index else self.table
                edge[index] = invert(self.grid.axes[index], table, stencils[1 - index], side[index], mass)
                side[index] = Side.AT
        return dict(zip(self.bands, edge + shift, strict=True)) | dict(region.at)

    def density(
        self,
        first: Mapping[str, ArrayLike] | ArrayLike,
        second: ArrayLike | None = None,
        z: ArrayLike | None = None,
    ) -> Floats:
        """The number of galaxies per dex of each band that is given, and per Mpc³ if the model `is_absolute`.

        Parameters
        ----------
        first : mapping of str to array_like, or array_like
            Values by band, of which one that is left out is integrated over; or the first band's values.
        second : array_like, optional
            The second band's values, if `first` holds only the first's.
        z : array_like, optional
            Redshifts.

        Returns
        -------
        ndarray
            Zero far outside the sample. With no area, the unit is the number that pass the sample's typical cut.
        """
        if isinstance(first, Mapping):
            return self.scale * self._mass(z, first)
        if second is None:
            raise InputError(f"Give the values by band, as in {{'{self.bands[0]}': 10.0}}.")
        return self.scale * self._mass(z, dict(zip(self.bands, (first, second), strict=True)))

    def kernels(self, band: str, log_l: Floats, z: float, side: Side = Side.AT) -> Floats:
        """Those of a band's axis, for values at one redshift."""
        index = self.bands.index(band)
        return self.grid.axes[index].kernels(
            log_l - self.evolution[index] * self.grid.epoch(np.array(z)), side
        )

    def density_on_mesh(self, mesh: Sequence[Floats], z: float) -> Floats:
        """`density` at every pair of the two bands' values, and far faster."""
        first, second = (self.kernels(band, x, z) for band, x in zip(self.bands, mesh, strict=True))
        return first @ (self.scale * self.surface) @ second.T

    def slices(self, band: str, log_l: Floats, z: float) -> Floats:
        """The density at these values of one band and at the other's nodes, as (values, nodes)."""
        return (
            self.scale
            * self.kernels(band, log_l, z)
            @ (self.surface.T if self.bands.index(band) else self.surface)
        )

    def function(self, band: str, log_l: Floats, z: float) -> Floats:
        """`density` of one band at one redshift, and far faster."""
        return self.slices(band, log_l, z) @ self.grid.axes[1 - self.bands.index(band)].quadrature

    def conditional_pdf(  # type: ignore[override]
        self,
        band: str,
        log_l: ArrayLike,
        given: Mapping[str, ArrayLike] | ArrayLike,
        z: ArrayLike | None = None,
    ) -> Floats:
        """The probability per dex of one band, given the other. The arguments are those of `conditional_cdf`."""
        at = self._given(band, given)
        with np.errstate(invalid="ignore"):
            return self._mass(z, at | {band: log_l}) / self._mass(z, at)

    def conditional_cdf(  # type: ignore[override]
        self,
        band: str,
        log_l: ArrayLike,
        given: Mapping[str, ArrayLike] | ArrayLike,
        z: ArrayLike | None = None,
    ) -> Floats:
        """The probability that one band is below a value, given the other.

        Parameters
        ----------
        band : str
            The band to predict.
        log_l : array_like
            Its values.
        given : array_like, or mapping of str to array_like
            The other band's values.
        z : array_like, optional
            Redshifts.

        Returns
        -------
        ndarray
            NaN where a given value lies far outside the sample.
        """
        at = self._given(band, given)
        with np.errstate(invalid="ignore"):
            return np.minimum(self._mass(z, at, {band: log_l}) / self._mass(z, at), 1)

    def conditional_quantile(  # type: ignore[override]
        self,
        band: str,
        probability: ArrayLike,
        given: Mapping[str, ArrayLike] | ArrayLike,
        z: ArrayLike | None = None,
    ) -> Floats:
        """The inverse of `conditional_cdf`: for instance the median of one band at a value of the other."""
        if not np.all((np.asarray(probability) > 0) & (np.asarray(probability) < 1)):
            raise InputError("The probability must be above 0 and below 1.")
        ((other, values),) = self._given(band, given).items()
        index = self.bands.index(band)
        shape, (redshift, level, log_l) = self._flattened(z, probability, values)
        table = self.table_without_strays
        masses = Masses(Rectangles.of_region(self.grid, Region(redshift, {other: log_l})), self, table)
        below, stencil = np.full(len(level), Side.BELOW), masses.stencils[1 - index]
        found = invert(
            self.grid.axes[index], table.T if index else table, stencil, below, level * masses.sums
        )
        found += self.evolution[index] * self.grid.epoch(redshift)
        return np.where(masses.sums > 0, found, np.nan).reshape(shape)[()]

    def sharpness(self, band: str, given: Floats, z: float | None = None) -> Floats:
        """The least scatter that the grid can hold, over the band's own, at these values of the other."""
        other, shift = (
            self.other_band(band),
            self.evolution * self.grid.epoch(np.array(self.z_ref if z is None else z)),
        )

        def blur(name: str, log_l: Floats) -> Floats:
            """The standard deviation of a node's kernel."""
            nodes = self.grid.inner[name]
            return np.interp(log_l - shift[self.bands.index(name)], nodes, np.gradient(nodes)) / 2

        low, median, high = self.conditional_quantile(band, [[0.16], [0.5], [0.84]], given, z)
        beside = self.conditional_quantile(band, 0.5, given + blur(other, given), z)
        return np.hypot(blur(band, median), beside - median) / ((high - low) / 2)

    def other_band(self, band: str) -> str:
        if band not in self.bands:
            raise InputError(f"'{band}' is not a band of this model; {suggestion(band, self.bands)}")
        return self.bands[1 - self.bands.index(band)]

    def _given(self, band: str, given: Mapping[str, ArrayLike] | ArrayLike) -> dict[str, ArrayLike]:
        other = self.other_band(band)
        if isinstance(given, Mapping) and list(given) != [other]:
            raise InputError(f"To predict {band}, give the values of {other} alone.")
        return {other: given[other] if isinstance(given, Mapping) else given}

    def _flattened(self, z: ArrayLike | None, *others: ArrayLike) -> tuple[tuple[int, ...], list[Floats]]:
        arrays = np.broadcast_arrays(
            *(np.asarray(each, float) for each in (self.z_ref if z is None else z, *others))
        )
        return arrays[0].shape, [array.ravel() for array in arrays]

    def _mass(
        self, z: ArrayLike | None, at: Mapping[str, ArrayLike], below: Mapping[str, ArrayLike] | None = None
    ) -> Floats:
        named = {**at, **(below or {})}
        for band in named:
            self.other_band(band)
        shape, (redshift, *values) = self._flattened(z, *named.values())
        edges = dict(zip(named, values, strict=True))
        region = Region(redshift, {band: edges.pop(band) for band in at}, edges)
        masses = Masses(Rectangles.of_region(self.grid, region), self, self.table_without_strays)
        return masses.sums.reshape(shape)[()]

    def __str__(self) -> str:
        return f"smooth model of {' and '.join(self.bands)}"

    def to_dict(self) -> dict[str, Any]:
        own = {"smoothing": self.smoothing, "normalisation": self.normalisation and vars(self.normalisation)}
        return {"model": {"kind": "smooth", "grid": self.grid.to_dict(), **own}}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        own, values = saved["model"], np.array([*saved["parameters"].values()], float)
        kept = own["normalisation"]
        normalisation = kept and Normalisation(**kept | {"gradient": np.array(kept["gradient"])})
        return cls(SmoothGrid.from_dict(own["grid"]), values, Smoothing(*own["smoothing"]), normalisation)
