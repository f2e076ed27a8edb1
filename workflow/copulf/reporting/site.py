"""The small offline site of a run: an overview, and a page for each sample."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from copulf.core.errors import Result
from copulf.reporting.caveats import caveats, left_out, named_outliers, single_galaxies
from copulf.reporting.history import History, across_bins_sentence, evolution_sentences
from copulf.reporting.markup import render
from copulf.reporting.methods import Methods
from copulf.reporting.names import in_words
from copulf.reporting.record import Record

_RECOVERED_WITHIN_SIGMA = 3


def sample_page(record: Record, settings: Mapping[str, Any], quantities: Sequence[Result] = ()) -> str:
    """Return a sample's page. The setting `files` has the path from it to each figure and table, without the suffix."""
    sample, swayed = record.sample, [each for each in record.models if each is not record.smooth]
    facts = {
        "methods": Methods(record, settings).paragraphs,
        "caveats": list(dict.fromkeys(in_words(text, sample) for text in caveats(record))),
        "outliers": list(named_outliers(record.whole)),
        "single_galaxies": [text for each in swayed for text in single_galaxies(each, sample)],
        "left_out": left_out(record),
    }
    return render("sample.html", record=record, settings=settings, quantities=quantities, **facts)


def overview_page(
    records: Sequence[Record], settings: Mapping[str, Any], picture: tuple[str, Path], **saved: Any
) -> str:
    """Return the overview, which Snakemake's report also opens with.

    The main `picture`, a name and a PNG file, goes inside the page, so that the report can show it too. The rest are
    lists: of the `pages` that were made, the samples' first `quantities`, and the tests `across_bins` and of
    `evolution`.
    """
    found = [(record.name, truth, own) for record in records for _, truth, own in record.recoveries]
    pulls = [(name, abs(own.value - truth) / own.error) for name, truth, own in found if own.is_determined]
    tests = saved["evolution"] if sum(bool(record.fits) for record in records) > 1 else ()
    facts = {
        "main": picture[0],
        "image": Markup(f"data:image/png;base64,{b64encode(picture[1].read_bytes()).decode()}"),
        "pulls": [sigma for _, sigma in pulls],
        "undetermined": len(found) - len(pulls),
        "missed": list(dict.fromkeys(name for name, sigma in pulls if sigma > _RECOVERED_WITHIN_SIGMA)),
        "history": History(records),
        "across_bins": list(map(across_bins_sentence, saved["across_bins"])),
        "evolution": list(dict.fromkeys(text for test in tests for text in evolution_sentences(test))),
    }
    return render("overview.html", records=records, settings=settings, saved=saved, **facts)
