"""How bands, parameters and numbers are printed: a faint end by its `slope`, with the sign that most papers give it."""

import math
import re
from dataclasses import replace
from typing import Any

from copulf.marginals.forms import SLOPES
from copulf.models.parameter import Parameter
from copulf.samples.sample import Sample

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


def quantity_name(sample: Sample, name: str) -> str:
    """A band in running text, such as L_FUV."""
    band = sample.bands[name]
    if band.label:
        return re.sub(r"[${}]|\\(?:mathrm|rm|text)\b|\\", "", band.label)
    if band.quantity == "other":
        return name
    return (
        "M*"
        if name == "mstar"
        else f"{'M' if band.quantity == 'mass' else 'L'}_{re.sub(r'^l(?=[0-9])', '', name).upper()}"
    )


def with_error(value: float, error: float | None) -> str:
    """To the error's first two figures."""
    if not error or math.isnan(error):
        return f"{value:.3g} (undetermined)"
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"


def parameter_name(parameter: Parameter) -> str:
    """A parameter in running text, such as `log L* of fuv`."""
    name = _SLOPE_OF.get(parameter.name, parameter.name)
    return _WORDS.get(name, name.replace("_", " ")) + f" of {parameter.owner}" * bool(parameter.owner)
