"""The works that a run should cite, as BibTeX."""

import re
from collections.abc import Iterable

from copulf import __version__
from copulf.reporting.tables import latex_text

METHODS = {
    "copula": "Takeuchi et al. 2012, Far-Ultraviolet and Far-Infrared Bivariate Luminosity Function of Galaxies",
    "vine": "Takeuchi & Kono 2020, MNRAS 498, 4365",
    "function": "Sandage, Tammann & Yahil 1979, ApJ 232, 352",
    "vmax": "Schmidt 1968, ApJ 151, 393",
    "fields": "Avni & Bahcall 1980, ApJ 235, 694",
    "swml": "Efstathiou, Ellis & Peterson 1988, MNRAS 232, 431",
    "bivariate_swml": "Loveday 2000, MNRAS 312, 557",
    "c_minus": "Lynden-Bell 1971, MNRAS 155, 95",
    "sfr": "Kennicutt & Evans 2012, ARA&A 50, 531",
    "history": "Madau & Dickinson 2014, ARA&A 52, 415",
}

_WORK = re.compile(r"(?P<authors>.+?) (?P<year>\d{4}), (?P<rest>.+)")
_ARTICLE = re.compile(r"(?P<journal>\S+) (?P<volume>\d+), (?P<pages>\w+)")


def short(citation: str) -> str:
    """The authors and the year."""
    return f"{work['authors']} {work['year']}" if (work := _WORK.fullmatch(citation)) else citation


def bibtex(citations: Iterable[str]) -> str:
    """copulf itself, then each citation that has authors and a year, as in `Bai et al. 2015, ApJS 220, 6`."""
    title = "{copulf: from survey catalogues to joint luminosity and mass functions}"
    entries = {
        "copulf": (
            "misc",
            {"author": "{The copulf developers}", "title": title, "note": f"Version {__version__}"},
        )
    }
    for work in filter(None, map(_WORK.fullmatch, dict.fromkeys(citations))):
        names = re.split(r", | & ", work["authors"].replace(" et al.", " & others"))
        authors = " and ".join(name if name == "others" else f"{{{latex_text(name)}}}" for name in names)
        article = _ARTICLE.fullmatch(work["rest"])
        where = {
            key: latex_text(text)
            for key, text in (article.groupdict() if article else {"title": work["rest"]}).items()
        }
        key = re.sub(r"[^A-Za-z]", "", names[0]) + work["year"]
        while key in entries:
            key += "b"
        entries[key] = "article" if article else "misc", {"author": authors, "year": work["year"], **where}
    return "\n".join(
        f"@{kind}{{{key},\n" + "".join(f"  {name} = {{{text}}},\n" for name, text in fields.items()) + "}\n"
        for key, (kind, fields) in entries.items()
    )
