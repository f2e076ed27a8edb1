"""The units that files declare. Each is converted, or refused by name; none is ignored."""

import re
import warnings
from typing import Any

import numpy as np
from astropy import units as u

from copulf.core.arrays import Floats
from copulf.core.errors import InputError

RESTATE = "name another column, or state its true unit under the sample's `units`"

_MAGGY = u.Unit(10 ** (8.9 / 2.5) * u.Jy)
_NO_UNIT = ("", "-", "--", "---", "none", "null", "n/a", "unitless", "dimensionless")
# Catalogues' spellings, in any letter case, and astropy's.
_SPELLINGS = {
    r"nanomagg(y|ys|ie|ies)": "nmgy",
    r"magg(y|ie|ies)": "mgy",
    r"micro-?(jy|janskys?)": "uJy",
    r"milli-?(jy|janskys?)": "mJy",
    r"nano-?(jy|janskys?)": "nJy",
    r"janskys?|jy": "Jy",
    r"deg(rees?)?": "deg",
    r"radians?": "rad",
    r"hours?": "h",
    r"mags?|magnitudes?": "mag",
    r"m_?(sun|sol|solar)": "Msun",
    r"l_?(sun|sol|solar)": "Lsun",
    r"ergs": "erg",
    r"sec": "s",
    r"angstroms?|ang": "Angstrom",
    r"per ?cent": "%",
}
_AB = re.compile(r"ab|ab[ _]?mags?|mag[ _]?\(?ab\)?", re.IGNORECASE)
LOGARITHM = re.compile(r"(?:log10|log|dex)(?:\s+(.+)|\((.+)\))")


def read_unit(declared: Any) -> Any:
    """Return an astropy unit, an `UnrecognizedUnit` for what is not understood, or None where there is none.

    Square brackets are dropped, since they mark a logarithm in some files and nothing in others.
    """
    if declared is None or (text := str(declared).strip().strip("[]")).lower() in _NO_UNIT:
        return None
    if not isinstance(declared, str | u.UnrecognizedUnit):
        return _without_maggies(declared)
    if _AB.fullmatch(text):
        return u.ABmag
    if logarithm := LOGARITHM.fullmatch(text):
        inner = read_unit(logarithm[1] or logarithm[2])
        return u.dex(inner) if is_linear(inner) else u.dex if inner is None else u.UnrecognizedUnit(text)
    for spelling, name in _SPELLINGS.items():
        text = re.sub(rf"(?<![a-z])(?:{spelling})(?![a-z])", name, text, flags=re.IGNORECASE)
    with warnings.catch_warnings(action="ignore", category=u.UnitsWarning):
        unit = u.Unit(text, parse_strict="silent")
    return (
        u.UnrecognizedUnit(str(declared)) if isinstance(unit, u.UnrecognizedUnit) else _without_maggies(unit)
    )


def _without_maggies(unit: Any) -> Any:
    """Astropy leaves a maggy's zero point open. Surveys use the AB system's."""
    if is_linear(unit):
        for base, power in zip(unit.bases, unit.powers, strict=True):
            if base.is_equivalent(u.mgy):
                unit = u.Unit(unit * (base.to(u.mgy) * _MAGGY / base) ** power)
    return unit


def is_linear(unit: Any) -> bool:
    """Tell whether a unit is understood, and is no magnitude or logarithm."""
    is_plain = isinstance(unit, u.UnitBase) and not isinstance(unit, u.UnrecognizedUnit)
    return is_plain and not {u.mag, u.dex} & {*unit.bases} and not unit.is_equivalent(u.mag)


def converted(values: Floats, declared: Any, wanted: str, what: str, fix: str = RESTATE) -> Floats:
    """Return `values` in the unit `wanted`, which is "" for a pure number. `what` names them in a refusal.

    Logarithms are `dex(Lsun)` and the like. Their columns often declare just `dex`, or the linear unit.
    """
    if (unit := read_unit(declared)) is None:
        return values
    target = read_unit(wanted) or u.one
    if target == u.deg and unit == u.h:
        unit = u.hourangle
    if isinstance(target, u.DexUnit) and unit in (u.dex, target.physical_unit):
        return values
    # A distance in [Mpc] may be a logarithm. An angle never is.
    is_unclear = str(declared).startswith("[") and is_linear(target) and target != u.deg
    is_alike = is_linear(unit) == is_linear(target) or isinstance(unit, u.DexUnit)
    if is_unclear or not is_alike or not unit.is_equivalent(target):
        cause = "may or may not be a logarithm" if is_unclear else f"cannot be read as {wanted or 'a number'}"
        raise InputError(f"{what} is declared in '{declared}', which {cause}; {fix}")
    return values if unit == target else np.asarray(unit.to(target, values))
