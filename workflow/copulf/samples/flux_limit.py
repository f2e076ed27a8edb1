"""A survey's flux limit as a luminosity at each redshift, for planning."""

from collections.abc import Callable

import numpy as np

from copulf.core.arrays import Floats
from copulf.core.cosmology import Cosmology
from copulf.core.errors import InputError, suggestion
from copulf.samples.luminosities import FORMULAE
from copulf.samples.recipe.units import Passband


def flux_limit(
    value: float,
    unit: str,
    wavelength: str | None = None,
    formula: str | None = None,
    cosmology: Cosmology | None = None,
) -> Callable[[Floats], Floats]:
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
    passband = Passband.of({"unit": unit, "wavelength": wavelength, "formula": formula})
    parsed, distances = passband.unit(unit), cosmology or Cosmology()

    def log_l(z: Floats) -> Floats:
        per_unit = passband.solar_per_unit(parsed, z, distances.luminosity_distance(z))
        in_band = np.log10(parsed.linear(np.full(len(z), value, float)) * per_unit)
        return FORMULAE[formula](in_band) if formula in FORMULAE else in_band

    return log_l
