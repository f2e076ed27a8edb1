"""How bands, parameters and numbers are printed: a faint end by its `slope`, with the sign that most papers give it."""

import math
import re
from dataclasses import replace
from typing import Any

from copulf.core.parameter import Parameter
from copulf.marginals.forms import SLOPES
from copulf.models.copula.model import CopulaFit
from copulf.samples.sample import Band, Sample

_SLOPE_OF = {alpha: slope for slope, alpha in SLOPES.items()}
_WORDS = {
    **{
        "rho": "ρ",
        "nu": "ν",
        "theta": "θ",
        "delta": "δ",
        "sigma": "σ",
        "beta": "β",
        "slope2": "second slope",
    },
    **{
        "log_l_star": "log L*",
        "log_phi_star": "log φ*",
        "log_l_star2": "second log L*",
        "log_phi_star2": "second log φ*",
    },
}


def printed_label(parameter: Parameter) -> str:
    return replace(parameter, name=_SLOPE_OF.get(parameter.name, parameter.name)).label


def printed_value(parameter: Parameter, value: Any) -> Any:
    return -value if parameter.name in _SLOPE_OF else value


def in_symbols(text: str, sample: Sample) -> str:
    """With each band's symbol in place of its key, in phrases such as `log fuv` and `log L_fuv`."""
    keys = "|".join(map(re.escape, sample.bands))
    return re.sub(rf"\blog (?:L_)?({keys})\b", lambda found: f"log {sample.symbol(found[1])}", text)


def bands_in_words(names: str, sample: Sample) -> str:
    """One band, or a vine's pair such as `mstar,hi|h2`."""
    return " at given ".join(
        " and ".join(sample.symbol(name) if name in sample.bands else name for name in part.split(","))
        for part in names.split("|")
    )


def relation_name(key: str, sample: Sample) -> str:
    """From a key such as `hi on mstar, bent`."""
    bands, comma, rest = key.partition(",")
    y, x = bands.split(" on ")
    return f"relation of {sample.symbol(y)} on {sample.symbol(x)}{comma}{rest}"


def family_name(family: str) -> str:
    return family.upper() if re.fullmatch(r"bb\d|fgm", family) else family.capitalize()


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def with_error(value: float, error: float | None) -> str:
    """To the error's first two figures."""
    if not error or math.isnan(error):
        return f"{value:.3g} (undetermined)"
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def parameter_name(parameter: Parameter, sample: Sample) -> str:
    """A parameter in running text, such as `slope of L_FUV`."""
    name = _SLOPE_OF.get(parameter.name, parameter.name)
    words = _WORDS.get(name, name.replace("_", " "))
    if owner := sample.bands.get(parameter.owner or ""):
        words = with_knee_of(owner, words)
    return f"{words} of {bands_in_words(parameter.owner, sample)}" if parameter.owner else words


def with_knee_of(band: Band, text: str) -> str:
    return text.replace("L*", {"mass": "M*", "other": "knee"}.get(band.quantity, "L*"))


def is_plain_distribution(fit: CopulaFit) -> bool:
    forms = [marginal.form for marginal in fit.model.marginals.values()]
    return not fit.anchor and all(
        form.name == "log_normal" and math.isclose(10**form.log_phi_star, fit.n0) for form in forms
    )
