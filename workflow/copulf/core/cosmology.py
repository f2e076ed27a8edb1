"""Flat ΛCDM without radiation. Importing astropy.cosmology would cost more than most jobs do."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from copulf.core.arrays import Floats
from copulf.core.errors import InputError
from copulf.core.plausible import PLAUSIBLE

C_KM_S = 299_792.458
WHOLE_SKY_DEG2 = 4 * np.pi * np.degrees(1) ** 2
MAX_REDSHIFT = 30.0


@dataclass(frozen=True)
class Cosmology:
    """A flat ΛCDM universe with no radiation. Distances are in Mpc, and volumes in Mpc³.

    Parameters
    ----------
    h0 : float, default 70
        The Hubble constant, in km/s/Mpc.
    omega_m : float, default 0.3
        The density of matter.

    Examples
    --------
    >>> import copulf
    >>> round(float(copulf.Cosmology(h0=70, omega_m=0.3).luminosity_distance(1.0)))
    6608
    """

    h0: float = 70.0
    omega_m: float = 0.3

    def __post_init__(self) -> None:
        for name, value in (("Hubble constant", self.h0), ("matter density", self.omega_m)):
            (low, high), _, cause = PLAUSIBLE[name]
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise InputError(f"The {name} is {value!r}, not a number from {low:g} to {high:g}; {cause}.")

    @cached_property
    def _table(self) -> tuple[Floats, Floats]:
        """x = ln(1 + z) and D_C / x, which is smooth enough to interpolate to 1e-8."""
        x = np.linspace(0, np.log1p(MAX_REDSHIFT), 8192)
        nodes, weights = np.polynomial.legendre.leggauss(16)
        expansion = np.exp(np.outer(x, (nodes + 1) / 2))
        integrand = expansion / np.sqrt(self.omega_m * expansion**3 + 1 - self.omega_m)
        return x, C_KM_S / self.h0 * (integrand @ weights) / 2

    def comoving_distance(self, z: ArrayLike) -> Floats:
        x, (grid, per_x) = np.log1p(z), self._table
        # The grid is even, which spares the search that takes most of np.interp's time.
        place = np.fmin(np.fmax(x / grid[1], 0), len(grid) - 1)
        cell = np.minimum(place, len(grid) - 2).astype(np.intp)
        return x * (per_x[cell] + (place - cell) * (per_x[cell + 1] - per_x[cell]))

    def luminosity_distance(self, z: ArrayLike) -> Floats:
        return np.add(1, z) * self.comoving_distance(z)

    def volume(self, z: ArrayLike, area_deg2: float = WHOLE_SKY_DEG2) -> Floats:
        """Comoving volume out to z."""
        return 4 * np.pi / 3 * area_deg2 / WHOLE_SKY_DEG2 * self.comoving_distance(z) ** 3

    def redshift_at_comoving_distance(self, distance: ArrayLike) -> Floats:
        return self._invert(distance, self._table[1])

    def redshift_at_luminosity_distance(self, distance: ArrayLike) -> Floats:
        x, per_x = self._table
        return self._invert(distance, per_x * np.exp(x))

    def _invert(self, distance: ArrayLike, per_x: Floats) -> Floats:
        distance = np.asarray(distance, float)
        x = self._table[0]
        return np.expm1(np.minimum(distance / np.interp(distance, x * per_x, per_x), x[-1]))
