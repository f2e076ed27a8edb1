"""The names of bands, models and parameters in running text.

A faint end is always printed as its `slope`, with the sign that most papers give it: dn/dL ∝ L^slope.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from copulf.core.parameter import Parameter, Role
from copulf.marginals.forms import SLOPES
from copulf.samples.sample import Sample

ESTIMATORS = {"vmax": "1/Vmax", "swml": "SWML", "bivariate_swml": "bivariate SWML", "c_minus": "C⁻"}
_SLOPE_OF = {alpha: slope for slope, alpha in SLOPES.items()}
_GREEK = {"rho": "ρ", "nu": "ν", "theta": "θ", "delta": "δ", "sigma": "σ", "beta": "β"}
_SYMBOLS = _GREEK | {"log_l_star": "log L*", "log_phi_star": "log φ*"}
# The library's messages name a band by its key after one of these words.
_BEFORE_A_BAND = r"(?:\b(?:in|of|on|to|for|and|not|low|the|given|follows?)|,) "


def printed_name(parameter: Parameter) -> str:
    """A user's own form may have an `alpha` too, which means whatever its author meant."""
    is_slope = parameter.role is Role.FAINT_SLOPE
    return _SLOPE_OF.get(parameter.name, parameter.name) if is_slope else parameter.name


def printed_label(parameter: Parameter) -> str:
    return replace(parameter, name=printed_name(parameter)).label


def printed_value(parameter: Parameter, value: Any) -> Any:
    return value if printed_name(parameter) == parameter.name else -value


def parameter_symbol(name: str, sample: Sample, band: str = "") -> str:
    """Return the symbol of a `printed_name`, such as `log φ*`. The knee takes the letter of its band's quantity."""
    if term := re.fullmatch(r"(.+)_z(\d?)", name):
        order = f"order-{term[2]} " * bool(term[2])
        return f"{order}evolution of {parameter_symbol(term[1], sample, band)}"
    first = name.removesuffix("2") if name.startswith(("slope", "log_")) else name
    words = "second " * (first != name) + _SYMBOLS.get(first, first.replace("_", " "))
    # Beside a stellar mass, M* would mean two things.
    knees = {"mass": "M_knee" if "mstar" in sample.bands else "M*", "other": "knee"}
    return words.replace("L*", knees.get(sample.bands[band].quantity, "L*") if band in sample.bands else "L*")


def parameter_name(parameter: Parameter, sample: Sample) -> str:
    """Return a parameter's symbol with its owner, such as `slope of L_FUV`."""
    words = parameter_symbol(printed_name(parameter), sample, parameter.owner)
    return f"{words} of {bands_in_words(parameter.owner, sample)}" if parameter.owner else words


def value_name(band: str, sample: Sample) -> str:
    """Name the value that a sample holds of a band, which is its logarithm unless the band is signed."""
    return "log " * (not sample.bands[band].is_signed) + sample.symbol(band)


def bands_in_words(names: str, sample: Sample) -> str:
    """Put symbols for the bands in `hi`, `tir/fuv`, `fuv and tir`, or a vine's pair such as `mstar,hi|h2`."""
    words = {",": " and ", "|": " at given "} | {band: sample.symbol(band) for band in sample.bands}
    return "".join(words.get(part, part) for part in re.split(r"([,|/]| and )", names))


def in_words(text: str, sample: Sample) -> str:
    """Put words and symbols in place of the keys in one of the library's messages, which is written for a log."""
    keys = "|".join(map(re.escape, sample.bands))
    changes = {
        rf"\blog_l_({keys})_(cut|depth)\b": lambda found: f"the {found[2]} in {sample.symbol(found[1])}",
        rf"\blog (?:L_)?({keys})\b": lambda found: value_name(found[1], sample),
        rf"({_BEFORE_A_BAND})(?!a [a-z])({keys})(?![\w`])": lambda found: found[1] + sample.symbol(found[2]),
        r"(?<=flagged in )\w+": lambda found: f"the column “{found[0].replace('_', ' ')}”",
        r"\bsfr_per_luminosity\b": lambda _: "a calibration",
        r" \([a-z]+_\w+\)": lambda _: "",
        "the errors of the test's `fit`": lambda _: "its errors",
    }
    for pattern, change in changes.items():
        text = re.sub(pattern, change, text)
    return text


def expression_in_symbols(text: str, sample: Sample) -> str:
    """Write an expression such as `2 * 10 ** tir` or `h2 - sfr` as `2 × L_TIR` or `log M_H2 − log SFR`."""

    def band_in_words(found: re.Match[str]) -> str:
        name, is_undone = found["band"], found["ten"] and not sample.bands[found["band"]].is_signed
        if is_undone and not found["power"]:
            return sample.symbol(name)
        words = value_name(name, sample)
        return (found["ten"] or "") + (f"({words})^" if found["power"] else words)

    text = re.sub(r"\s*\*\*\s*", "^", text).replace("*", "×").replace("-", "−")
    keys = "|".join(map(re.escape, sample.bands))
    return re.sub(rf"(?<![\w.])(?P<ten>10\^)?(?P<band>{keys})\b(?P<power>\^)?", band_in_words, text)


def proper_name(name: str) -> str:
    """Spell a copula family or a function's form as a paper would, such as `BB8` or `Double Schechter`."""
    name = "user-defined" if name == "user" else name
    words = re.sub(r"^(bb\d|fgm)", lambda found: found[0].upper(), name.replace("_", " "))
    return sentence_case(words).replace(" schechter", " Schechter")


def sentence_case(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)
