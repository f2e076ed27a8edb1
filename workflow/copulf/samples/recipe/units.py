"""From a catalogue's units to νLν in L☉, or to masses in M☉."""

import re
import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
from astropy import constants
from astropy import units as u

from copulf.arrays import LN10, Floats
from copulf.cosmology import MAX_REDSHIFT, Cosmology
from copulf.errors import InputError

L_SUN_ERG_S = 3.83e33
MAGNITUDE = -0.4

_AB_ZERO = 10 ** (-48.6 / 2.5) * u.erg / u.s / u.cm**2 / u.Hz
_MAGNITUDES = dict.fromkeys(("abmag", "magab", "ab"), _AB_ZERO) | {
    "absoluteabmag": _AB_ZERO * 4 * np.pi * (10 * u.pc) ** 2
}
_LOGARITHM = re.compile(r"(?:log10|log|dex)(?:\s+(.+)|\((.+)\))")
_EXAMPLES = "such as mJy, ABmag, absolute ABmag, erg/s/cm2, W/Hz, Lsun or log Msun"


def astropy_unit(text: str) -> u.UnitBase:
    with warnings.catch_warnings(action="ignore", category=u.UnitsWarning):
        try:
            unit = u.Unit(text)
        except ValueError:
            unit = None
    if not isinstance(unit, u.UnitBase):
        raise InputError(f"'{text}' is not a unit (letter case matters); use one {_EXAMPLES}")
    return unit


def frequency(text: str) -> u.Quantity:
    try:
        hertz = u.Quantity(text).to(u.Hz, u.spectral())
    except (TypeError, ValueError):
        hertz = np.nan * u.Hz
    if not 0 < hertz.value < np.inf:
        raise InputError(
            f"'{text}' is not a wavelength or frequency, such as 60 um, 1530 Angstrom or 1.4 GHz"
        )
    return hertz


@dataclass(frozen=True)
class Unit:
    kind: Literal["flux", "luminosity", "mass"]
    size: float
    """Of one linear unit, in L☉ or M☉; for a flux, at a distance of 1 Mpc."""
    is_density: bool = False
    """Whether it is per unit of frequency or wavelength."""
    dex: float | None = None
    """The change in the logarithm for a step of one: `MAGNITUDE`, 1, or None for a linear unit."""

    def linear(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return values if self.dex is None else 10 ** (self.dex * values)

    def linear_error(self, values: Floats, errors: Floats) -> Floats:
        return errors if self.dex is None else self.linear(values) * LN10 * abs(self.dex) * errors


def parse_unit(text: str, observed: u.Quantity | None = None, rest: u.Quantity | None = None) -> Unit:
    """`observed` and `rest` are the frequencies at which a flux and a luminosity density hold."""
    dex = None
    if (name := re.sub(r"[\s()_]", "", text).lower()) in _MAGNITUDES:
        one, dex = _MAGNITUDES[name], MAGNITUDE
    else:
        if logarithm := _LOGARITHM.fullmatch(text.strip()):
            dex = 1.0
        one = 1 * astropy_unit(logarithm[1] or logarithm[2] if logarithm else text)
    if one.unit.is_equivalent(u.Msun):
        return Unit("mass", one.to_value(u.Msun), dex=dex)

    # A catalogue in L☉ means the same Sun as the marginals do, which is not quite astropy's.
    sun = 1 * u.Lsun if u.Lsun in getattr(one.unit, "bases", ()) else L_SUN_ERG_S * u.erg / u.s
    kinds: dict[Literal["flux", "luminosity"], tuple[u.Quantity, u.Quantity | None]] = {
        "flux": (one * 4 * np.pi * u.Mpc**2 / sun, observed),
        "luminosity": (one / sun, observed if rest is None else rest),
    }
    for kind, (solar, hertz) in kinds.items():
        if solar.unit.is_equivalent(u.one):
            return Unit(kind, solar.to_value(u.one), dex=dex)
        if not solar.unit.is_equivalent((1 / u.Hz, 1 / u.m)):
            continue
        if hertz is None:
            raise InputError(f"'{text}' needs the band's `wavelength`, as in `wavelength: 60 um`")
        width = hertz if solar.unit.is_equivalent(1 / u.Hz) else constants.c / hertz
        return Unit(kind, (solar * width).to_value(u.one), is_density=True, dex=dex)
    raise InputError(f"'{text}' is no flux, luminosity or mass; use a unit {_EXAMPLES}")


@dataclass(frozen=True)
class Passband:
    """Where a band was observed, and its K-correction for Sν ∝ ν^spectral_index."""

    observed: u.Quantity | None = None
    rest: u.Quantity | None = None
    spectral_index: float | None = None

    def unit(self, text: str) -> Unit:
        return parse_unit(text, self.observed, self.rest)

    def solar_per_unit(self, unit: Unit, z: Floats, distance: Floats) -> Floats:
        if unit.kind != "flux":
            return np.full(len(z), unit.size)
        factor = unit.size * distance**2
        if self.spectral_index is None or not unit.is_density:
            return factor
        wanted = 1.0 if self.rest is None else float(self.rest / self.observed)
        return factor * (wanted / (1 + z)) ** (1 + self.spectral_index)

    def redshift_at_cut(self, unit: Unit, distance: Floats, margin: Floats, cosmology: Cosmology) -> Floats:
        """Where a galaxy that is `margin` times as bright as a flux cut would fall to it."""
        grid = np.geomspace(1e-7, MAX_REDSHIFT, 32768)
        ln_cut = np.log(self.solar_per_unit(unit, grid, cosmology.luminosity_distance(grid)))
        here = self.solar_per_unit(unit, cosmology.redshift_at_luminosity_distance(distance), distance)
        # On a steeply rising spectrum the cut peaks; a galaxy brighter than the peak is seen everywhere.
        rising = slice(int(np.argmax(ln_cut)) + 1)
        ln_z = np.interp(np.log(here * margin), ln_cut[rising], np.log(grid[rising]), right=np.log(grid[-1]))
        return np.exp(ln_z)
