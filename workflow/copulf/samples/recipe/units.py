"""From a catalogue's units to νLν in L☉ or masses in M☉. Any other quantity keeps its own unit."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from astropy import constants
from astropy import units as u

from copulf.catalogs.declared_units import LOGARITHM, is_linear, read_unit
from copulf.core.arrays import Floats
from copulf.core.cosmology import MAX_REDSHIFT, Cosmology
from copulf.core.errors import InputError
from copulf.core.settings import Settings

L_SUN_ERG_S = 3.83e33
MAGNITUDE = -0.4

_AB_ZERO = 10 ** (-48.6 / 2.5) * u.erg / u.s / u.cm**2 / u.Hz
_TEN_PARSECS = 4 * np.pi * (10 * u.pc) ** 2
_HI_MASS_PER_FLUX = 2.356e5  # M☉ for 1 Jy km/s at 1 Mpc
_LINE_FLUX = u.Jy * u.km / u.s
_COUNTS = (u.ct, u.adu, u.electron, u.ph / u.cm**2, u.ph / u.cm**2 / u.keV)
_INSTRUMENTAL = (u.Jy / u.beam, _LINE_FLUX / u.beam, u.K * u.km / u.s, *_COUNTS, *(c / u.s for c in _COUNTS))
_ABSOLUTE = re.compile(r"^\s*absolute[\s_]*", re.IGNORECASE)
_EXAMPLES = "such as mJy, nanomaggy, ABmag, absolute ABmag, erg/s/cm2, W/Hz, Lsun, log Msun or km/s"


def is_magnitude(text: str) -> bool:
    return read_unit(_ABSOLUTE.sub("", text)) in (u.mag, u.ABmag)


def is_logarithm(text: str) -> bool:
    return is_magnitude(text) or linear_name(text) != text.strip()


def linear_name(text: str) -> str:
    """Return a unit as the user wrote it, without its `log`."""
    logarithm = LOGARITHM.fullmatch(text.strip())
    return logarithm[1] or logarithm[2] if logarithm else text.strip().removeprefix("dex")


def distance_power(text: str) -> float | None:
    """Return the power of the distance in an `other` quantity, if its unit tells. Å marks an equivalent width."""
    unit = read_unit(linear_name(text))
    if not isinstance(unit, u.UnitBase):
        return None
    if unit.is_equivalent(u.pc):
        return 1 if u.pc in unit.bases or unit.to(u.pc) > 0.1 else None
    return 0 if unit.is_equivalent(u.km / u.s) else 2 if unit.is_equivalent(u.Msun / u.yr) else None


def frequency(text: str | None) -> u.Quantity | None:
    if text is None:
        return None
    try:
        hertz = u.Quantity(text).to(u.Hz, u.spectral())
    except (TypeError, ValueError):
        hertz = np.nan * u.Hz
    if not 0 < hertz.value < np.inf:
        raise InputError(f"'{text}' is not a wavelength or frequency, as 60 um, 1530 Angstrom or 1 GHz are")
    return hertz


@dataclass(frozen=True)
class Unit:
    kind: Literal["flux", "luminosity", "mass", "other"]
    size: float
    """One linear unit is this many L☉ or M☉, at 1 Mpc for a flux. Other kinds are in the band's own unit."""
    dex: float | None = None
    """This is the change in the logarithm for a step of one: `MAGNITUDE`, 1, or None for a linear unit."""

    def is_like(self, other: "Unit") -> bool:
        """Tell whether one band can have values in both."""
        return self.kind == other.kind or {self.kind, other.kind} == {"flux", "luminosity"}

    def linear(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return values if self.dex is None else 10 ** (self.dex * values)


class Passband:
    """A passband is where a band was observed, with its K-correction for Sν ∝ ν^α, where α is `spectral_index`.

    νLν at the rest frequency ν_r is 4π D² νSν (ν_r / ν (1 + z))^(1 + α) (Hogg et al. 2002, astro-ph/0210394). The same
    factor holds for a flux that is summed over a band. For a 21 cm flux, (1 + z) ** `hi_stretch` divides the mass.
    """

    def __init__(self, band: Settings, hi_stretch: int = 2):
        self._text, self._spectral_index = band["unit"], band.get("spectral_index")
        self._observed, self._rest = frequency(band.get("wavelength")), frequency(band.get("rest_wavelength"))
        self.hi_stretch = hi_stretch if (formula := band.get("formula")) == "hi_mass" else None
        # This is the flux density at magnitude 0, for `mag`.
        self._zero = _AB_ZERO * 10 ** (MAGNITUDE * band["ab_offset"]) if "ab_offset" in band else None
        if "zero_point" in band:
            self._zero = self._one(band["zero_point"])[0]
        if self._zero is not None and read_unit(_ABSOLUTE.sub("", self._text)) != u.mag:
            raise InputError("`zero_point` and `ab_offset` go with `unit: mag` or `unit: absolute mag`")
        self.own = self.unit(self._text)
        if self.own.kind not in ("flux", "luminosity"):
            if formula:
                raise InputError(f"`formula: {formula}` needs a flux or luminosity, not {self._text}")
            if self._observed is not None:
                raise InputError(f"`wavelength` has no effect on a band in {self._text}; remove it")
            if self._zero is not None:
                raise InputError("`zero_point` is the flux at magnitude 0, as in `zero_point: 309.5 Jy`")
        if formula == "hi_mass" and "spectral_index" in band:
            raise InputError("`spectral_index` has no effect on a line's flux; remove it")

    def unit(self, text: str) -> Unit:
        one, dex = self._one(text)
        if u.h in one.unit.bases:
            raise InputError(f"the h in '{text}' would be an hour; put the Hubble constant in `scale`")
        # By its dimensions alone, Jy km/s would pass for erg/s/Å.
        is_line = one.unit.is_equivalent(_LINE_FLUX) and any(u.Jy.is_equivalent(b) for b in one.unit.bases)
        if self.hi_stretch is not None:
            if not is_line:
                raise InputError(f"`formula: hi_mass` needs a flux in Jy km/s or the like, not '{text}'")
            return Unit("flux", _HI_MASS_PER_FLUX * one.to_value(_LINE_FLUX), dex=dex)
        if one.unit.is_equivalent(u.Msun):
            return Unit("mass", one.to_value(u.Msun), dex=dex)
        if is_line or one.unit.is_equivalent(_INSTRUMENTAL):
            raise InputError(
                f"'{text}' fades with distance, but gives no luminosity; use a unit {_EXAMPLES}, "
                "or `formula: hi_mass` for a 21 cm flux in Jy km/s"
            )
        # A catalogue in L☉ means the same Sun as the marginals do, which is not quite astropy's.
        solar = one / (1 * u.Lsun if u.Lsun in one.unit.bases else L_SUN_ERG_S * u.erg / u.s)
        if size := _in_band(solar * 4 * np.pi * u.Mpc**2, self._observed, text):
            return Unit("flux", size, dex)
        if size := _in_band(solar, self._observed if self._rest is None else self._rest, text):
            return Unit("luminosity", size, dex)
        if not (own := self._one(self._text)[0]).unit.is_equivalent(one.unit):
            raise InputError(f"'{text}' cannot be converted to {self._text}")
        return Unit("other", float((one / own).to_value(u.one)), dex)

    def _one(self, text: str) -> tuple[u.Quantity, float | None]:
        """Return what a linear value of 1 stands for, and `Unit.dex`."""
        unit = read_unit(apparent := _ABSOLUTE.sub("", text))
        if unit in (u.mag, u.ABmag):
            if (zero := _AB_ZERO if unit == u.ABmag else self._zero) is None:
                raise InputError(
                    "a magnitude needs its system: write `unit: ABmag`, or give `ab_offset` (AB minus Vega) "
                    "or `zero_point` (the flux at magnitude 0); for a colour, write `signed: true`"
                )
            return zero * (1 if apparent == text else _TEN_PARSECS), MAGNITUDE
        if isinstance(unit := read_unit(text) or u.one, u.DexUnit):
            return 1 * unit.physical_unit, 1.0
        if unit != u.dex and not is_linear(unit):
            raise InputError(f"'{text}' is not a unit (letter case matters); use one {_EXAMPLES}")
        return (1 * u.one, 1.0) if unit == u.dex else (1 * unit, None)

    def solar_per_unit(self, unit: Unit, z: Floats, distance: Floats) -> Floats:
        if unit.kind != "flux":
            return np.full(len(z), unit.size)
        factor = unit.size * distance**2
        if self.hi_stretch is not None:
            return factor / (1 + z) ** self.hi_stretch
        if self._spectral_index is None:
            return factor
        wanted = 1.0 if self._rest is None else float(self._rest / self._observed)
        return factor * (wanted / (1 + z)) ** (1 + self._spectral_index)

    def redshift_at_cut(
        self, unit: Unit, distance: Floats, margin: Floats, cosmology: Cosmology, trend: Floats | None
    ) -> Floats:
        """Return where a galaxy that is `margin` times as bright as its cut would fall to it.

        If the cut varies in its own unit, `trend` has some redshifts and its logarithm at each.
        """

        def ln_cut(z: Floats, distance: Floats) -> Floats:
            level = np.log(self.solar_per_unit(unit, z, distance))
            return level if trend is None else level + np.interp(z, *trend)

        grid, z = np.geomspace(1e-7, MAX_REDSHIFT, 32768), cosmology.redshift_at_luminosity_distance(distance)
        curve = ln_cut(grid, cosmology.luminosity_distance(grid))
        ln_value = ln_cut(z, distance) + np.log(margin)
        # Where the cut dips, a galaxy may cross it several times. Take the first crossing, unless it lies past that.
        first, last = (
            np.exp(np.interp(ln_value, rising, np.log(grid)))
            for rising in (np.maximum.accumulate(curve), np.minimum.accumulate(curve[::-1])[::-1])
        )
        return np.where((first < z * (1 - 1e-3)) & (margin >= 1), last, first)


def _in_band(solar: u.Quantity, hertz: u.Quantity | None, text: str) -> float | None:
    """Return a pure number as it is, and a density in frequency or wavelength times that. Anything else gives None."""
    if solar.unit.is_equivalent((1 / u.Hz, 1 / u.m)):
        if hertz is None:
            raise InputError(f"'{text}' needs the band's `wavelength`, as in `wavelength: 60 um`")
        solar = solar * (hertz if solar.unit.is_equivalent(1 / u.Hz) else constants.c / hertz)
    return solar.to_value(u.one) if solar.unit.is_equivalent(u.one) else None
