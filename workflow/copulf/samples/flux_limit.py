"""A survey's flux limit as a luminosity at each redshift, for planning."""

from collections.abc import Callable

import numpy as np

from copulf.arrays import Floats
from copulf.cosmology import Cosmology
from copulf.errors import InputError, suggestion
from copulf.samples.luminosities import FORMULAE
from copulf.samples.recipe.units import Passband


def flux_limit(
    value: float,
    unit: str,
    wavelength: str | None = None,
    formula: str | None = None,
    cosmology: Cosmology | None = None,
) -> Callable[[Floats], Floats]:
    """log L against redshift, as in `flux_limit(0.6, "Jy", "60 um", "iras_60")`. The words are a recipe's."""
    if formula is not None and formula not in (known := [*FORMULAE, "hi_mass"]):
        raise InputError(f"'{formula}' is not a formula; {suggestion(formula, known)}")
    passband = Passband.of({"unit": unit, "wavelength": wavelength, "formula": formula})
    parsed, distances = passband.unit(unit), cosmology or Cosmology()

    def log_l(z: Floats) -> Floats:
        per_unit = passband.solar_per_unit(parsed, z, distances.luminosity_distance(z))
        in_band = np.log10(parsed.linear(np.full(len(z), value, float)) * per_unit)
        return FORMULAE[formula](in_band) if formula in FORMULAE else in_band

    return log_l
