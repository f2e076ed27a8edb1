"""Plain text as HTML or LaTeX, with its symbols typeset and everything else escaped, and the templates that hold it."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.mathtext import MathTextParser

from copulf.copulas.vine import family_label
from copulf.core.paths import WORKFLOW_ROOT
from copulf.reporting import names
from copulf.reporting.numbers import SUPERSCRIPTS, legend_of, number, span
from copulf.samples.sample import Band, Sample

_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau
    upsilon phi chi psi omega"""
_MATHS = {
    **{chr(ord("α") + at): name for at, name in enumerate(_GREEK.split()) if name != "o"},
    **{"Δ": "Delta", "Ω": "Omega", "µ": "mu", "±": "pm", "×": "times", "≥": "geq", "≤": "leq", "∝": "propto"},
    **{"⟨": "langle", "⟩": "rangle", "∞": "infty"},
}
_LATEX = {
    **{character: f"$\\{name}$" for character, name in _MATHS.items()},
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": "$<$", ">": "$>$", "[": "{[}", "*": "{*}", "\n": " ", "−": "$-$", "–": "--", "°": r"$^\circ$"},
    **{"′": "$'$", "″": "$''$", "“": "``", "”": "''", "’": "'", "☉": r"$_\odot$"},
    **{"†": r"$^\dagger$", "‡": r"$^\ddagger$"},
}
# These are the accents that LaTeX can set with no package.
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_CODE = "`(?P<code>[^`]+)`"
_SUBSCRIPTED = r"(?<!\w)(?P<base>[A-Zρλ](?=_)|[nH](?=0\b)|[VΩ](?=m(?:ax)?\b))_?(?P<sub>[A-Za-z0-9]+)\b"
_SUBSCRIPTS = {name: name.upper() for name in ("fuv", "nuv", "tir", "hi")}
_SUBSCRIPTS |= {"halpha": r"H\alpha", "mstar": r"\ast", "h2": "H_2"}


def latex_text(text: str) -> str:
    """Escape a user's text. A character that LaTeX lacks becomes its code point, so that names stay different."""

    def character(one: str) -> str:
        is_known = re.fullmatch(f"[\0-\x7f][{_ACCENTS}]?|[ßøØæÆłŁ]", unicodedata.normalize("NFD", one))
        return _LATEX.get(one) or (one if is_known else f"{{[}}U+{ord(one):04X}]")

    return "".join(map(character, unicodedata.normalize("NFC", text)))


def latex(text: str, phrases: Mapping[str, str] | None = None) -> Markup:
    """Typeset plain text. `phrases` gives the LaTeX for any of its words, such as bands and citations."""
    known = "|".join(map(re.escape, sorted(phrases or {}, key=len, reverse=True))) or "(?!)"

    def typeset(found: re.Match[str]) -> str:
        if phrases and found["phrase"]:
            return phrases[found["phrase"]]
        if found["base"]:
            return rf"{latex_text(found['base'])}$_\mathrm{{{found['sub']}}}$"
        if found["power"]:
            return f"$^{{{unicodedata.normalize('NFKC', found['power']).replace('−', '-')}}}$"
        return rf"\texttt{{{latex_text(found['code'])}}}" if found["code"] else latex_text(found[0])

    pattern = rf"(?<!\w)(?P<phrase>{known})(?!\w)|{_CODE}|{_SUBSCRIPTED}|(?P<power>[{SUPERSCRIPTS}]+)|(?s:.)"
    return Markup(re.sub(pattern, typeset, unicodedata.normalize("NFC", text)))


def html(text: Any) -> Markup:
    """Typeset plain text for a page. What is already markup passes unchanged."""
    if isinstance(text, Markup):
        return text

    def typeset(found: re.Match[str]) -> str:
        return found.expand(r"<code>\g<code></code>" if found["code"] else r"\g<base><sub>\g<sub></sub>")

    typeset_text = re.sub(f"{_CODE}|{_SUBSCRIPTED}", typeset, str(escape(text)))
    return Markup(re.sub(" ([±≤]) ", "\xa0\\1\xa0", typeset_text))


def upright(text: str) -> str:
    """Make a user's text safe between dollar signs."""
    signs = {character: "\\" + character for character in "_%#${}"} | {" ": r"\,"}
    safe = re.sub(r"[^\w/()[\]+,\-.<>=*|:;!?@]|_", lambda c: signs.get(c[0], f"(U{ord(c[0]):04X})"), text)
    return rf"\mathrm{{{safe}}}"


@cache
def _label_as_maths(label: str) -> str:
    """Keep a label's own maths if matplotlib can draw it."""
    maths = "".join(part if at % 2 else upright(part) for at, part in enumerate(label.split("$")) if part)
    try:
        MathTextParser("path").parse(f"${maths}$")
    except ValueError:
        return upright(label)
    return maths


def symbol(name: str, band: Band) -> str:
    """Return a band's symbol, for use between dollar signs."""
    if band.label or band.quantity == "other":
        return _label_as_maths(band.label) if band.label else upright(name)
    own = upright(re.sub(r"^l(?=\d+$)", "", name))
    own = rf"\mathrm{{{_SUBSCRIPTS[name]}}}" if name in _SUBSCRIPTS else own
    return f"{'M' if band.quantity == 'mass' else 'L'}_{{{own}}}"


def band_phrases(sample: Sample) -> dict[str, str]:
    """Map each band's symbol in plain text to its LaTeX, unless that could break a table or a document."""
    maths = {sample.symbol(name): symbol(name, band) for name, band in sample.bands.items()}
    return {text: f"${own}$" for text, own in maths.items() if own.isascii() and not re.search("[#&%]", own)}


def caption(name: str) -> str:
    """Return the caption of a figure or table. The pages, the LaTeX and Snakemake's report all show the same one."""
    return " ".join((WORKFLOW_ROOT / "workflow" / "report" / f"{name}.rst").read_text("utf-8").split())


@cache
def _environment(suffix: str) -> Environment:
    """Whatever a template prints is escaped for its format. LaTeX has delimiters that need no braces."""
    options: dict[str, Any] = dict.fromkeys(("trim_blocks", "lstrip_blocks", "keep_trailing_newline"), True)
    if suffix == "html":
        options |= {"autoescape": True, "finalize": html}
    elif suffix == "tex":
        options |= {"block_start_string": "<%", "block_end_string": "%>"}
        options |= {"variable_start_string": "<<", "variable_end_string": ">>"}
        options["finalize"] = lambda text: text if isinstance(text, Markup) else latex(str(text))
    environment = Environment(loader=PackageLoader(__package__), undefined=StrictUndefined, **options)
    environment.globals |= {"names": names, "family_label": family_label}
    environment.filters |= {"number": number, "span": span, "caption": caption, "legend": legend_of}
    environment.filters |= {"sentence": names.sentence_case, "listed": names.listed, "words": names.in_words}
    environment.filters["url"] = lambda path: Markup(quote(path))
    return environment


def render(template: str, **values: Any) -> str:
    return _environment(template.rpartition(".")[2]).get_template(template).render(values)
