"""Each sample's methods for a paper, written from what the run did, and the works that they cite."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from copulf import __version__
from copulf.core.settings import defaults, schema
from copulf.reporting.markup import band_phrases, latex, latex_text, render
from copulf.reporting.names import listed, value_name
from copulf.reporting.record import Record
from copulf.samples.sample import Sample
from copulf.samples.selection import ByField, Cuts
from copulf.samples.soft_limits import Completeness, FollowingCut

_WORK = re.compile(r"(?P<authors>.+?) (?P<year>\d{4})(?:, (?P<rest>.+))?")
_PLACES = [
    re.compile(r"(?P<journal>\S+) (?P<volume>\d+), (?P<pages>\w+)"),
    re.compile(r"(?P<journal>.+), doi:(?P<doi>\S+)"),
    re.compile(r"(?P<title>.+)"),
]
_SOFTWARE = "copulf: from survey catalogues to joint luminosity and mass functions"


@cache
def _works() -> dict[str, Any]:
    return yaml.safe_load((Path(__file__).parent / "templates" / "works.yaml").read_text("utf-8"))


def short(citation: str) -> str:
    """Return the authors and the year of a citation such as `Bai et al. 2015, ApJS 220, 6`."""
    return f"{work['authors']} {work['year']}" if (work := _WORK.fullmatch(citation)) else citation


class Work(NamedTuple):
    key: str
    authors: list[str]
    fields: dict[str, str]


class Bibliography:
    """The works that a run can cite. Each has one BibTeX key, which is the same in every sample's methods."""

    def __init__(self, sources: Iterable[str] = ()):
        """`sources` are the citations of all the catalogues and published functions of the run."""
        software = Work(
            "copulf", ["The copulf developers"], {"title": _SOFTWARE, "note": f"Version {__version__}"}
        )
        self.works, self.cited = {"copulf": software}, {"copulf": software}
        marginals = [
            work for bands in _works()["marginals"].values() for own in bands.values() for work in own
        ]
        for citation in dict.fromkeys([*_works()["methods"].values(), *marginals, *sources]):
            self.works[citation] = self._parsed(citation)

    def _parsed(self, citation: str) -> Work:
        names, fields = [citation], {}
        if work := _WORK.fullmatch(citation):
            names = re.split(r", | & ", work["authors"].replace(" et al.", " & others"))
            place = next(filter(None, (pattern.fullmatch(work["rest"] or "") for pattern in _PLACES)), None)
            fields = {"year": work["year"], **(place.groupdict() if place else {})}
        key = (re.sub(r"[^A-Za-z]", "", names[0]) or "source") + fields.get("year", "")
        # BibTeX takes keys that differ only in case for the same.
        while any(key.lower() == other.key.lower() for other in self.works.values()):
            key += "b"
        return Work(key, names, fields)

    def bibtex(self) -> str:
        """Return an entry for each work that has been cited."""
        return render("references.tex", works=self.cited.values())


class Methods:
    """One sample's methods, as paragraphs of plain text. Making them cites their works in the bibliography."""

    def __init__(self, record: Record, settings: Mapping[str, Any], bibliography: Bibliography):
        """Write the methods.

        `settings` may have the sample's `marginals`, the `whole` that it is a redshift bin of, and the citations of
        its `catalogues` and of the works that are `plotted` beside it.
        """
        self._record, self._bibliography = record, bibliography
        self._phrases = band_phrases(record.sample) | {record.name: latex_text(record.name)}
        text = render(
            "methods.txt",
            record=record,
            sample=record.whole,
            cite=self._cite,
            version=__version__,
            works=_works()["methods"],
            catalogues=settings.get("catalogues", []),
            whole=settings.get("whole"),
            plotted=settings.get("plotted", []),
            marginals=list(_marginal_works(record.sample, settings.get("marginals"))),
            selection=selection_in_words(record.whole),
            cuts=list(_cuts(record.whole)),
            estimators={key for band in record.binned.values() for key in band["estimators"]},
            is_usual_calibration=record.calibration == defaults(schema("joint"))["sfr_per_luminosity"],
        )
        self.paragraphs = [
            re.sub(r" (?=[,.](?: |$))", "", " ".join(each.split())) for each in text.split("\n\n")
        ]

    def _cite(self, *citations: str) -> str:
        works = {citation: self._bibliography.works[citation] for citation in citations}
        self._bibliography.cited |= works
        # Two works of the same authors and year are told apart by their keys' endings.
        names = (
            short(citation) + "".join(re.findall(r"(?<=\d)b+$", work.key)) for citation, work in works.items()
        )
        text = f"({'; '.join(names)})"
        self._phrases[text] = rf"\citep{{{','.join(work.key for work in works.values())}}}"
        return text

    def latex(self) -> str:
        paragraphs = [latex(paragraph, self._phrases) for paragraph in self.paragraphs]
        return render("methods.tex", paragraphs=paragraphs, simulated=self._record.sample.simulated)


def _marginal_works(sample: Sample, marginals: Any) -> Iterator[str]:
    """The marginals may be one published set, or a set or a form for each band."""
    for band in sample.bands:
        if isinstance(name := marginals.get(band) if isinstance(marginals, Mapping) else marginals, str):
            yield from _works()["marginals"].get(name, {}).get(band, [])


class Cut(NamedTuple):
    symbol: str
    value_name: str
    low: float
    high: float
    """These two are the range of the cut's logarithm among the galaxies."""
    stated: str
    """The limit in the catalogue's own unit, if the recipe gives one number for the whole sample."""


def _cuts(sample: Sample) -> Iterator[Cut]:
    recipe = sample.provenance.get("settings", {})
    bands = recipe["bands"] if isinstance(recipe.get("bands"), Mapping) else {}
    for name in sample.selecting_bands:
        differs = any(name in field.get("bands", {}) for field in recipe.get("fields", {}).values())
        stated = "" if differs else _stated_cut(sample, bands, name)
        yield Cut(
            sample.symbol(name),
            value_name(name, sample),
            np.nanmin(sample.bands[name].cut),
            np.nanmax(sample.bands[name].cut),
            stated,
        )


def _stated_cut(sample: Sample, bands: Mapping[str, Any], name: str) -> str:
    """Return a recipe's cut with its unit. A cut that names a column means nothing to a reader, and gives ""."""
    cut, unit = ((bands.get(name) or {}).get(key, "") for key in ("cut", "unit"))
    if isinstance(cut, Mapping) and "points" in cut:
        along, limits = (listed([f"{value:g}" for value in own]) for own in zip(*cut["points"], strict=True))
        followed = f"{sample.symbol(cut['follows'])} = {along} {bands[cut['follows']].get('unit', '')}"
        return f"a broken power law through {limits} {unit} at {followed}"
    stated = f"{cut:g} {unit}" if isinstance(cut, int | float) else str(cut)
    return stated if re.fullmatch(r"[-+\d.e]+ (?!log)[A-Za-zµ][\w/ ]*", stated) else ""


def selection_in_words(sample: Sample) -> str:
    """Say how the galaxies were chosen, in words that can follow "They are"."""
    selection = sample.selection
    if sample.given:
        return f"chosen on {sample.symbol(sample.given)}"
    if not (names := [sample.symbol(name) for name in sample.selecting_bands]):
        return "taken as a fair draw"
    match selection:
        case FollowingCut():
            band, followed = sample.symbol(selection.band), sample.symbol(selection.follows)
            return f"above a limit in {band} that depends on {followed}"
        case ByField():
            return f"selected in {listed(names)} by each field's own rule"
    limit = "a completeness curve" if isinstance(selection, Completeness) else "a cut"
    is_either = getattr(selection, "rule", selection) is Cuts.EITHER
    return f"selected by {limit} in {listed(names, 'or' if is_either else 'and')}"
