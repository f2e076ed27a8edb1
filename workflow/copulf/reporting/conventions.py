"""How parameters are named and signed in print."""

from typing import Any

from copulf.models.parameter import Parameter, Role


def printed_label(parameter: Parameter) -> str:
    """Papers give the faint end as dn/dL ∝ L^slope, so that slope = −alpha."""
    if parameter.role is not Role.FAINT_SLOPE:
        return parameter.label
    return f"{parameter.owner}.{parameter.name.replace('alpha', 'slope')}"


def printed_value(parameter: Parameter, value: Any) -> Any:
    return -value if parameter.role is Role.FAINT_SLOPE else value
