"""Each sample's methods for a paper, written from what the run did, and the works that they cite."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from copulf import __version__
from copulf.core.settings import defaults, schema
from copulf.reporting.markup import band_phrases, latex, latex_text, render
from copulf.reporting.names import listed
from copulf.reporting.record import Record
from copulf.samples.sample import Sample
from copulf.samples.selection import ByField, Cuts
from copulf.samples.soft_limits import Completeness, FollowingCut

_WORKS = yaml.safe_load((Path(__file__).parent / "templates" / "works.yaml").read_text("utf-8"))
_CITATION = re.compile(r"(?P<authors>.+?) (?P<year>\d{4})(?:, (?P<rest>.+))?")
_PLACE = re.compile(r"(?P<journal>.+?)(?: (?P<volume>\d+), (?P<pages>\w+)|, doi:(?P<doi>\S+))")
_SOFTWARE = "copulf: from survey catalogues to joint luminosity and mass functions"


class Work(NamedTuple):
    key: str
    authors: list[str]
    fields: dict[str, str]


def short(citation: str) -> str:
    """Return the authors and the year of a citation such as `Bai et al. 2015, ApJS 220, 6`."""
    return f"{work['authors']} {work['year']}" if (work := _CITATION.fullmatch(citation)) else citation


def _works(sources: Iterable[str]) -> dict[str, Work]:
    """Give a BibTeX key to every work that a run can cite, which is then the same in every sample's methods."""
    software = {"title": _SOFTWARE, "note": f"Version {__version__}"}
    works = {"copulf": Work("copulf", ["The copulf developers"], software)}
    marginals = [work for bands in _WORKS["marginals"].values() for own in bands.values() for work in own]
    for citation in dict.fromkeys([*_WORKS["methods"].values(), *marginals, *sources]):
        authors, fields = [citation], {}
        if work := _CITATION.fullmatch(citation):
            authors = re.split(r", | & ", work["authors"].replace(" et al.", " & others"))
            place = _PLACE.fullmatch(work["rest"] or "")
            fields = {"year": work["year"], **(place.groupdict() if place else {"title": work["rest"]})}
        key = (re.sub(r"[^A-Za-z]", "", authors[0]) or "source") + fields.get("year", "")
        # BibTeX takes keys that differ only in case for the same.
        while any(key.lower() == other.key.lower() for other in works.values()):
            key += "b"
        works[citation] = Work(key, authors, {name: text for name, text in fields.items() if text})
    return works


class Methods:
    """One sample's methods, as `paragraphs` of plain text, and the works that are `cited` in them."""

    def __init__(self, record: Record, settings: Mapping[str, Any]):
        """Write the methods.

        `settings` may have the sample's `marginals`, the `whole` that it is a redshift bin of, the citations of its
        `catalogues` and of the works that are `plotted` beside it, and all the `citations` of the run.
        """
        self._record, self._works = record, _works(settings.get("citations", ()))
        self._phrases = band_phrases(record.sample) | {record.name: latex_text(record.name)}
        self.cited: dict[str, Work] = {}
        facts = {key: settings.get(key) for key in ("catalogues", "plotted", "whole")} | {
            "marginals": list(_marginal_works(record.sample, settings.get("marginals"))),
            "works": _WORKS["methods"],
            "selection": _selection(record.whole),
            "stated_cuts": {band: _stated_cut(record.whole, band) for band in record.whole.selecting_bands},
            "is_usual_calibration": record.calibration == defaults(schema("joint"))["sfr_per_luminosity"],
        }
        text = render("methods.txt", record=record, cite=self._cite, version=__version__, **facts)
        self.paragraphs = [re.sub(r" (?=[,.](?: |$))", "", " ".join(p.split())) for p in text.split("\n\n")]

    def _cite(self, *citations: str) -> str:
        works = {citation: self._works[citation] for citation in citations}
        self.cited |= works
        # Two works of the same authors and year are told apart by their keys' endings.
        names = (short(name) + "".join(re.findall(r"(?<=\d)b+$", work.key)) for name, work in works.items())
        text = f"({'; '.join(names)})"
        self._phrases[text] = rf"\citep{{{','.join(work.key for work in works.values())}}}"
        return text

    def latex(self) -> str:
        paragraphs = [latex(paragraph, self._phrases) for paragraph in self.paragraphs]
        return render("methods.tex", paragraphs=paragraphs, simulated=self._record.sample.simulated)


def bibtex(methods: Iterable[Methods]) -> str:
    """Return an entry for each work that any of these methods cites."""
    return render("references.tex", works={w.key: w for own in methods for w in own.cited.values()}.values())


def _marginal_works(sample: Sample, marginals: Any) -> Iterator[str]:
    """The marginals may be one published set, or a set or a form for each band."""
    for band in sample.bands:
        if isinstance(name := marginals.get(band) if isinstance(marginals, Mapping) else marginals, str):
            published, _, own = name.partition(":")
            yield from _WORKS["marginals"].get(published, {}).get(own or band, [])


def _stated_cut(sample: Sample, name: str) -> str:
    """Return a recipe's cut with its unit. One that names a column, or that differs between fields, gives ""."""
    recipe = sample.provenance.get("settings", {})
    differs = any(name in field.get("bands", {}) for field in recipe.get("fields", {}).values())
    if differs or not isinstance(bands := recipe.get("bands"), Mapping):
        return ""
    cut, unit = ((bands.get(name) or {}).get(key, "") for key in ("cut", "unit"))
    if isinstance(cut, Mapping) and "points" in cut:
        along, limits = (listed([f"{x:.4g}" for x in own]) for own in zip(*cut["points"], strict=True))
        followed = f"{sample.symbol(cut['follows'])} = {along} {bands[cut['follows']].get('unit', '')}"
        return f"a broken power law through {limits} {unit} at {followed}"
    stated = f"{cut:g} {unit}" if isinstance(cut, int | float) else str(cut)
    return stated if re.fullmatch(r"[-+\d.e]+ (?!log)[A-Za-zµ][\w/ ]*", stated) else ""


def _selection(sample: Sample) -> str:
    """Say how the galaxies were chosen, in words that can follow "They are"."""
    selection, symbol = sample.selection, sample.symbol
    if sample.given:
        return f"chosen on {symbol(sample.given)}"
    if not (bands := list(map(symbol, sample.selecting_bands))):
        return "taken as a fair draw"
    if isinstance(selection, FollowingCut):
        return f"above a limit in {symbol(selection.band)} that depends on {symbol(selection.follows)}"
    if isinstance(selection, ByField):
        return f"selected in {listed(bands)} by each field's own rule"
    limit = "a completeness curve" if isinstance(selection, Completeness) else "a cut"
    is_either = getattr(selection, "rule", selection) is Cuts.EITHER
    return f"selected by {limit} in {listed(bands, 'or' if is_either else 'and')}"
