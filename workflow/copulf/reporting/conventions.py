"""How parameters are printed: a faint end by its `slope`, with the sign that most papers give it."""

from dataclasses import replace
from typing import Any

from copulf.marginals.forms import SLOPES
from copulf.models.parameter import Parameter

_SLOPE_OF = {alpha: slope for slope, alpha in SLOPES.items()}


def printed_label(parameter: Parameter) -> str:
    return replace(parameter, name=_SLOPE_OF.get(parameter.name, parameter.name)).label


def printed_value(parameter: Parameter, value: Any) -> Any:
    return -value if parameter.name in _SLOPE_OF else value
