"""Bands and parameters as a journal prints them, for LaTeX tables."""

import re

from copulf.figures.style import symbol
from copulf.reporting.tables import Row, latex_text
from copulf.samples.sample import Sample

_NAMING_BANDS = ("band", "bands", "given", "ratio", "part", "x", "y", "assumed_slope")
# A question mark stands for the band's own letter.
_PARAMETERS = {
    **{name: f"$\\{name}$" for name in ("rho", "nu", "theta", "delta", "sigma", "beta")},
    **{"slope": r"$\alpha$", "log_l_star": r"$\log ?^*$", "log_phi_star": r"$\log\phi^*$", "q": "$q$"},
    **{"slope2": r"$\alpha_2$", "log_l_star2": r"$\log ?^*_2$", "log_phi_star2": r"$\log\phi^*_2$"},
}


def typeset(row: Row, sample: Sample, owners: bool = True) -> Row:
    """With a `KEY_latex` beside each name, which LaTeX shows in its place. `owners` follow their parameters."""
    found = {key: _bands(row[key], sample) for key in _NAMING_BANDS if isinstance(row.get(key), str)}
    found |= {key: _words(row[key]) for key in ("form", "family") if isinstance(row.get(key), str)}
    if label := row.get("parameter"):
        owner, _, name = label.rpartition(".")
        letter = "M" if owner in sample.bands and sample.bands[owner].quantity == "mass" else "L"
        shown = _PARAMETERS.get(name, latex_text(name.replace("_", " "))).replace("?", letter)
        found["parameter"] = shown + f" ({_bands(owner, sample)})" * (owners and bool(owner))
    return row | {f"{key}_latex": text for key, text in found.items()}


def _words(name: str) -> str:
    text = re.sub(r"^(bb\d|fgm)", lambda found: found[0].upper(), name.replace("_", " "))
    return latex_text(text[:1].upper() + text[1:]).replace(" schechter", " Schechter")


def _bands(text: str, sample: Sample) -> str:
    """Names that are joined by commas, bars, strokes or `and`."""

    def shown(part: str) -> str:
        if (band := sample.bands.get(part)) is None:
            return {",": ", ", "|": r" $\mid$ "}.get(part, latex_text(part))
        maths = symbol(part, band)
        is_safe = maths.isascii() and not re.search("[#&%]", maths)
        return f"${maths}$" if is_safe else latex_text(band.label or part)

    return "".join(map(shown, re.split(r"([,|/]| and )", text)))
