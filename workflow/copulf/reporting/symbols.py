"""Bands and parameters as a journal prints them, for LaTeX tables."""

import re
from typing import Protocol

from matplotlib.mathtext import MathTextParser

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


_SUBSCRIPTS = {
    "fuv": "FUV",
    "nuv": "NUV",
    "tir": "TIR",
    "halpha": r"H\alpha",
    "mstar": r"\ast",
    "hi": "HI",
    "h2": "H_2",
}


class Named(Protocol):
    """What a band says of its own name."""

    @property
    def quantity(self) -> str: ...
    @property
    def unit(self) -> str | None: ...
    @property
    def label(self) -> str | None: ...


def _upright(text: str) -> str:
    """Users' text, safe between dollar signs."""
    return r"\mathrm{" + "".join(c if c.isalnum() or c in "/()+-.," else r"\," for c in text) + "}"


def _label_as_maths(label: str) -> str:
    """Its own maths is kept where matplotlib can draw it."""
    maths = "".join(part if at % 2 else _upright(part) for at, part in enumerate(label.split("$")) if part)
    try:
        MathTextParser("path").parse(f"${maths}$")
    except ValueError:
        return _upright(label)
    return maths


def symbol(name: str, band: Named) -> str:
    """For use between dollar signs."""
    if band.label or band.quantity == "other":
        return _label_as_maths(band.label) if band.label else _upright(name)
    subscript = (
        rf"\mathrm{{{_SUBSCRIPTS[name]}}}"
        if name in _SUBSCRIPTS
        else _upright(re.sub(r"^l(?=\d+$)", "", name))
    )
    return f"{'M' if band.quantity == 'mass' else 'L'}_{{{subscript}}}"
