"""Published functions, and the `marginals` setting that names or replaces them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log10
from typing import Any

from copulf.core.errors import InputError, suggestion
from copulf.marginals.forms import FORMS, SLOPES, DoubleSchechter, Form, Saunders, Schechter

MarginalsSetting = str | Mapping[str, str | Form | Mapping[str, Any]]

_H0 = 70.0


def _at_h0(form: Form, quoted_at: float, wanted: float = _H0) -> Form:
    log_ratio = log10(wanted / quoted_at)
    return form.shifted(-2 * log_ratio, 3 * log_ratio)


def _schechter(alpha: float, l_star: float, phi_star: float) -> Schechter:
    return Schechter(alpha=alpha, log_l_star=log10(l_star), log_phi_star=log10(phi_star))


# Takeuchi et al. 2003, at 60 µm.
_L60 = _at_h0(Saunders(alpha=1.23, log_l_star=log10(4.34e8), log_phi_star=log10(2.34e-2), sigma=0.724), 100)


def _tir(z: float) -> Form:
    """Take L_TIR as 2.5 L60, evolved as Le Floc'h et al. 2005 found."""
    return _L60.shifted(log10(2.5) + 3.2 * log10(1 + z), 0.7 * log10(1 + z))


_DSOUZA_2015 = DoubleSchechter(
    alpha=1.082,
    log_l_star=10.615,
    log_phi_star=log10(0.008579),
    alpha2=1.120,
    log_l_star2=10.995,
    log_phi_star2=log10(0.000355),
)

LITERATURE: dict[str, dict[str, Form]] = {
    "z0": {"fuv": _at_h0(_schechter(1.21, 1.81e9, 1.35e-2), 100), "tir": _tir(0), "l60": _L60},  # Wyder 2005
    "z0.7": {"fuv": _schechter(1.60, 1.92e10, 1.67e-3), "tir": _tir(0.7)},  # Arnouts 2005
    "z1.0": {"fuv": _schechter(1.63, 2.46e10, 1.14e-3), "tir": _tir(1)},  # Arnouts 2005
    "masses": {
        "mstar": _at_h0(_DSOUZA_2015, 100),
        "hi": _schechter(1.25, 10**9.94, 4.5e-3),  # Jones 2018
        # Obreschkow & Rawlings 2009 refitted this function of Keres 2003.
        "h2": _at_h0(_schechter(1.18, 2.81e9, 0.0089), 100),
    },
}


@dataclass(frozen=True)
class UnfittedForm:
    """A form whose parameters, apart from those given, are left for the data to set."""

    name: str
    given: dict[str, float]


def resolve_marginals(
    setting: MarginalsSetting, bands: Sequence[str], h0: float = _H0
) -> dict[str, Form | UnfittedForm]:
    """Return one function for each band. Published ones are rescaled to `h0`; the user's are taken as they are."""
    by_band = dict.fromkeys(bands, setting) if isinstance(setting, str) else setting
    if set(by_band) != set(bands):
        raise InputError(
            f"marginals are given for {', '.join(by_band)}, but the sample's bands are {', '.join(bands)}; "
            "give one for each band"
        )
    return {band: _resolve(by_band[band], band, h0) for band in bands}


def stated_marginals(
    setting: MarginalsSetting | None, bands: Sequence[str], h0: float = _H0
) -> dict[str, Form | UnfittedForm]:
    """Resolve only those bands that the setting speaks of, which may be none."""
    if not isinstance(setting, Mapping):
        return resolve_marginals(setting, bands, h0) if setting else {}
    for band in setting.keys() - set(bands):
        raise InputError(f"marginals: there is no band '{band}'; {suggestion(band, bands)}")
    return resolve_marginals(setting, [band for band in bands if band in setting], h0)


def _resolve(entry: str | Form | Mapping[str, Any], band: str, h0: float) -> Form | UnfittedForm:
    if isinstance(entry, Form):
        return entry
    if isinstance(entry, str):
        return _at_h0(_published(entry, band), _H0, h0)
    given = dict(entry)
    name = given.pop("form", None)
    if name not in FORMS:
        raise InputError(f"marginals.{band}.form: {name!r} is not a form; {suggestion(name, FORMS)}")
    needed = [parameter.name for parameter in FORMS[name].declared]
    for slope, alpha in SLOPES.items():
        if given.get(alpha, 0) < 0:
            raise InputError(
                f"marginals.{band}: {alpha} is {given[alpha]}, but it is positive where the faint end rises. For the "
                f"sign that most papers print, write `{slope}: {given[alpha]}`; for a function that really falls so "
                f"steeply towards the faint end, `{slope}: {-given[alpha]}`."
            )
        if slope in given and alpha in needed:
            if alpha in given:
                raise InputError(f"marginals.{band}: {slope} is −{alpha}, so give only one of them.")
            given[alpha] = -given.pop(slope)
    for key in given.keys() - needed:
        valid = [*(slope for slope, alpha in SLOPES.items() if alpha in needed), *needed]
        raise InputError(f"marginals.{band}: {name} has no parameter '{key}'; {suggestion(key, valid)}")
    if given.get("sigma", 1) <= 0:
        raise InputError(f"marginals.{band}: sigma must be positive, not {given['sigma']}")
    return FORMS[name](**given) if len(given) == len(needed) else UnfittedForm(name, given)


def _published(entry: str, band: str) -> Form:
    group, _, member = entry.partition(":")
    if group not in LITERATURE:
        raise InputError(
            f"marginals: '{group}' names no published functions; {suggestion(group, LITERATURE)}"
        )
    if (member or band) not in LITERATURE[group]:
        choices = ", ".join(f"'{group}:{name}'" for name in LITERATURE[group])
        raise InputError(
            f"marginals: '{group}' has no function for '{member or band}'. Give the band one of {choices}, "
            f"or a form of its own, as in `marginals: {{{band}: {{form: schechter}}, ...}}`"
        )
    return LITERATURE[group][member or band]
