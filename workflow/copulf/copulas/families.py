"""The families by name.

To add an Archimedean one, give its kernel and starting point, and list it here, in the schemas and in the
tests. Several ranges are wider than pyvinecopulib's: a family with no bright-end dependence needs a large parameter to
correlate galaxies that all lie in that tail. BB8 stops at θ = 8, beyond which it follows a flat ridge toward Frank.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from copulf.copulas.archimedean import BB1, BB7, BB8, Clayton, Frank, Gumbel, Joe
from copulf.copulas.base import Copula
from copulf.copulas.fgm import FGM
from copulf.copulas.gaussian import Gaussian
from copulf.copulas.student import Student
from copulf.core.errors import InputError, suggestion

FAMILIES: dict[str, type[Copula]] = {
    kind.family: kind for kind in (Gaussian, Student, FGM, Clayton, Gumbel, Frank, Joe, BB1, BB7, BB8)
}

# Below this, a sample's τ does not settle the sign of the dependence.
_CLEAR_TAU = 0.1


def family_named(name: str, rotation: int = 0) -> type[Copula]:
    """Return the family, once the name and the rotation are known to be valid."""
    if name not in FAMILIES:
        raise InputError(f"'{name}' is not a copula family; {suggestion(name, FAMILIES)}")
    if rotation not in FAMILIES[name].rotations:
        allowed = ", ".join(map(str, FAMILIES[name].rotations))
        raise InputError(f"the {name} copula has no rotation {rotation!r}; choose from {allowed}")
    return FAMILIES[name]


def make_copula(family: str, parameters: Sequence[float] | Mapping[str, float], rotation: int = 0) -> Copula:
    """Build a copula of two bands.

    Parameters
    ----------
    family : str
        One of gaussian, student, fgm, clayton, gumbel, frank, joe, bb1, bb7 and bb8.
    parameters : sequence of float, or mapping of str to float
        In order, or by name.
    rotation : {0, 90, 180, 270}, default 0
        In degrees. Unrotated, gumbel binds the bright end and clayton the faint.

    Returns
    -------
    Copula

    Raises
    ------
    InputError
        If the family has no such parameters or rotation.

    Examples
    --------
    >>> import copulf
    >>> round(copulf.make_copula("gumbel", {"theta": 2.0}).tau, 3)
    0.5
    """
    kind = family_named(family, rotation)
    names = kind.parameter_names
    if len(parameters) != len(names) or (isinstance(parameters, Mapping) and set(parameters) != set(names)):
        raise InputError(f"the {family} copula takes {' and '.join(names)}, but was given {parameters}")
    values = [parameters[name] for name in names] if isinstance(parameters, Mapping) else parameters
    for name, value, (low, high) in zip(names, values, kind.bounds, strict=True):
        if not low <= value <= high:
            raise InputError(f"the {family} copula needs {name} from {low:g} to {high:g}, not {value}")
    return kind(tuple(map(float, values)), int(rotation))


def copula_from_dict(saved: Mapping[str, Any]) -> Copula:
    return make_copula(saved["family"], saved["parameters"], saved.get("rotation", 0))


def candidates(families: Iterable[str] | None, tau: float) -> list[Copula]:
    """Return a start with about this Kendall's τ for each family and rotation that is worth fitting."""
    if families is not None and (isinstance(families, str) or not families):
        raise InputError(f"families must be a list of one or more names, not {families!r}.")
    wrong_sign = () if abs(tau) < _CLEAR_TAU else (90, 270) if tau > 0 else (0, 180)
    return [
        kind.start(tau, rotation)
        for kind in map(family_named, dict.fromkeys(FAMILIES if families is None else families))
        for rotation in kind.rotations
        if len(kind.rotations) == 1 or rotation not in wrong_sign
    ]
