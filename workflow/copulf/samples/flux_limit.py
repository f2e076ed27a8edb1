"""A survey's flux limit as a luminosity at each redshift, for planning."""

from dataclasses import dataclass

import numpy as np
from astropy.units import MagUnit, Quantity, UnitBase

from copulf.catalogs.values import as_floats
from copulf.core.arrays import Floats
from copulf.core.cosmology import Cosmology
from copulf.core.errors import InputError, suggestion
from copulf.samples.luminosities import FORMULAE
from copulf.samples.recipe.units import Passband


@dataclass(frozen=True)
class FluxLimit:
    """Call it with redshifts to get the lowest log L at each."""

    value: float
    passband: Passband
    formula: str | None
    cosmology: Cosmology | None

    def __call__(self, z: Floats, cosmology: Cosmology | None = None) -> Floats:
        """A survey gives its own `cosmology`, which must be the limit's if that has one."""
        if cosmology and self.cosmology not in (None, cosmology):
            raise InputError(
                f"A flux limit has {self.cosmology}, but its survey has {cosmology}; state only that."
            )
        z, unit = np.atleast_1d(as_floats(z)), self.passband.own
        distance = (cosmology or self.cosmology or Cosmology()).luminosity_distance(z)
        log_l = np.log10(unit.linear(np.array(self.value)) * self.passband.solar_per_unit(unit, z, distance))
        return FORMULAE[self.formula](log_l) if self.formula in FORMULAE else log_l


def flux_limit(
    value: float,
    unit: str | UnitBase | MagUnit,
    wavelength: str | Quantity | None = None,
    formula: str | None = None,
    cosmology: Cosmology | None = None,
) -> FluxLimit:
    """Turn a survey's flux limit into the lowest luminosity at each redshift, for a `Survey`.

    Parameters
    ----------
    value : float
        The limit.
    unit : str
        Its unit, as in a recipe: "Jy", "ABmag", "erg/s/cm2" and so on.
    wavelength : str, optional
        Where it is observed, such as "60 um". A flux density needs it.
    formula : str, optional
        A recipe's formula from that band to another quantity, such as "iras_60".
    cosmology : Cosmology, optional

    Returns
    -------
    callable
        From an array of redshifts to log L, in solar units.

    Examples
    --------
    >>> import numpy as np, copulf
    >>> copulf.flux_limit(0.6, "Jy", "60 um", "iras_60")(np.array([0.02])).round(2).tolist()
    [10.25]
    """
    if formula is not None and formula not in (known := [*FORMULAE, "hi_mass"]):
        raise InputError(f"'{formula}' is not a formula; {suggestion(formula, known)}")
    passband = Passband({"unit": (unit := str(unit)), "wavelength": wavelength, "formula": formula})
    if (number := as_floats(value, unit)).ndim or not 0 < passband.own.linear(number) < np.inf:
        raise InputError(f"The limit {value} {unit} is not one positive, finite flux.")
    return FluxLimit(float(number), passband, formula, cosmology)
