"""The small offline site of a run: an overview, and a page for each sample."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from markupsafe import Markup

from copulf.copulas.vine import family_label
from copulf.core.errors import Result
from copulf.reporting import names
from copulf.reporting.caveats import caveats, left_out, outlier_sentences
from copulf.reporting.history import evolution_sentences, history_sentences, with_totals
from copulf.reporting.markup import render
from copulf.reporting.methods import Methods
from copulf.reporting.record import Record

_RECOVERED_WITHIN_SIGMA = 3


class Recovery(NamedTuple):
    """How near the fits came to the truths of a simulation."""

    compared: int
    undetermined: int
    worst_sigma: float
    missed: list[str]

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Recovery":
        found = [(record.name, truth, own) for record in records for _, truth, own in record.recoveries()]
        offsets = [
            (name, abs(own.value - truth) / own.error) for name, truth, own in found if own.is_determined
        ]
        missed = dict.fromkeys(name for name, sigma in offsets if sigma > _RECOVERED_WITHIN_SIGMA)
        worst = max((sigma for _, sigma in offsets), default=0)
        return cls(len(offsets), len(found) - len(offsets), worst, list(missed))


def sample_page(
    record: Record, methods: Methods, settings: Mapping[str, Any], quantities: Sequence[Result] = ()
) -> str:
    """Return a sample's page. The setting `files` has the path from it to each figure and table, without the suffix."""
    return render(
        "sample.html",
        names=names,
        family_label=family_label,
        analysis=settings["analysis"],
        record=record,
        files=settings["files"],
        asked_for_lines="relations" in settings,
        quantities=quantities,
        related=settings.get("related", []),
        methods=methods.paragraphs,
        caveats=list(dict.fromkeys(caveats(record))),
        outliers=list(outlier_sentences(record)),
        left_out=list(dict.fromkeys(left_out(record))),
    )


def overview_page(
    analysis: str,
    records: Sequence[Record],
    *,
    pages: Mapping[str, str],
    files: Mapping[str, str],
    picture: tuple[str, Path],
    evolution: Result,
    across_bins: Sequence[Result] = (),
    failures: Mapping[str, str],
    quantities: Mapping[str, Result],
) -> str:
    """Return the overview, which Snakemake's report also opens with.

    `pages` has the path to each sample's page that was made, and `files` that to each figure and table without its
    suffix. The main `picture`, a name and a PNG file, goes inside the page, so that the report can show it too.
    `quantities` has the first named quantity of each sample that has one.
    """
    return render(
        "overview.html",
        names=names,
        family_label=family_label,
        analysis=analysis,
        records=records,
        pages=pages,
        files=files,
        failures=failures,
        quantities=quantities,
        main=picture[0],
        image=Markup(f"data:image/png;base64,{b64encode(picture[1].read_bytes()).decode()}"),
        recovery=Recovery.of(records),
        points=with_totals(records),
        history=history_sentences(records, across_bins),
        evolution=list(dict.fromkeys(evolution_sentences(evolution)))
        * (sum(bool(r.fits) for r in records) > 1),
    )
