"""The summary page, which is also what the report opens with."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from copulf.core.errors import Result
from copulf.reporting.methods import Methods, with_limits
from copulf.reporting.outliers import outlier_sentences
from copulf.reporting.record import Record
from copulf.reporting.references import bibtex
from copulf.reporting.verdicts import (
    Verdict,
    caveats,
    comparisons,
    copula_verdicts,
    evolution_sentences,
    left_out,
    verdicts,
)

_STYLE = """<meta charset="utf-8">
<style>
.copulf {font: 15px/1.45 system-ui, sans-serif; max-width: 62em; margin: 1em auto; color: #111}
.copulf h1 {font-size: 1.6em; font-weight: 600}
.copulf h2 {font-size: 1.2em; font-weight: 600; margin: 1.8em 0 0.3em; border-bottom: 2px solid #111}
.copulf h3 {font-size: 1em; font-weight: 600; margin: 0.9em 0 0.2em}
.copulf img {display: block; max-width: 100%; max-height: 27em; margin: 0.5em 0}
.copulf pre {font-size: 0.8em; white-space: pre-wrap}
.copulf th {width: 16%}
.copulf td {width: 42%}
.copulf table {border-collapse: collapse; width: 100%; margin: 0.4em 0}
.copulf td, .copulf th {border-top: 1px solid #ccc; padding: 0.3em 0.6em; text-align: left; vertical-align: top}
.copulf ul {list-style: disc; margin: 0.3em 0; padding-left: 1.4em}
.copulf .simulated, .copulf .failed {background: #fbe3d2}
.copulf .simulated {padding: 0.6em}
.copulf .cause {white-space: pre-wrap}
.copulf .passed {background: #d8ebf7}
</style>"""

_MOST_PICTURES = 40
_FILES = (
    "<p>Beside this page, <code>numbers.tex</code> has the quoted numbers as LaTeX macros, and "
    "<code>references.bib</code> these references.</p>"
)
_SIMULATED = (
    "<p class='simulated'><b>SIMULATED DATA.</b> These galaxies were drawn from a known model. Recovering it "
    "tests the pipeline, and is no confirmation of any paper.</p>"
)


class Answer(NamedTuple):
    """What the samples say together."""

    sentences: Sequence[str] = ()
    picture: Path | None = None


def _list(sentences: Iterable[str], heading: str = "") -> str:
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in dict.fromkeys(sentences))
    return f"<h3>{heading}</h3>" * bool(heading) + f"<ul>{items}</ul>" if items else ""


def _picture(path: Path | None, shows: str) -> str:
    """Inside the page, so that it needs no other file."""
    if path is None:
        return ""
    return f'<img alt="{escape(shows)}" src="data:image/png;base64,{b64encode(path.read_bytes()).decode()}">'


def _table(heading: str, found: Iterable[Verdict]) -> str:
    classes = {True: "passed", False: "failed"}
    rows = "".join(
        f"<tr><th>{escape(verdict.model)}</th><td>{escape(verdict.answer)}</td>"
        f"<td class='{classes[verdict.acceptable]}'>{escape(verdict.judgement)}</td></tr>"
        for verdict in found
    )
    return f"<h3>{heading}</h3><table>{rows}</table>" if rows else ""


def _section(record: Record, picture: Path | None, failed: bool) -> str:
    sample, (low, high) = record.whole, record.z_range
    remarks = " (simulated)" * sample.simulated + " (incomplete: see what failed)" * failed
    absent, own = _list(left_out(record)), list(verdicts(record))
    return "\n".join(
        [
            f"<h2>{escape(record.name)}{remarks}</h2>",
            f"<p>{len(sample):,} galaxies at z = {low:.3g} to {high:.3g}{escape(with_limits(sample))}.</p>",
            _picture(picture, f"The galaxies of {record.name}, under their fit"),
            _table("What to quote", (verdict for verdict in own if verdict.acceptable)),
            _table("To quote only with its misfit", (verdict for verdict in own if not verdict.acceptable)),
            _table("Copula models, for comparison", copula_verdicts(record)),
            _list(comparisons(record)),
            _list(outlier_sentences(record), "Outliers"),
            _list(caveats(record), "Caveats"),
            f"<details><summary>Left out, and what it needs</summary>{absent}</details>" if absent else "",
        ]
    )


def _failures(failures: Mapping[str, str]) -> str:
    rows = "".join(
        f"<tr><th>{escape(name)}</th><td class='failed cause'>{escape(why)}</td></tr>"
        for name, why in failures.items()
    )
    return f"<h2>What failed</h2><p>Results that depend on these are absent.</p><table>{rows}</table>"


def summary_page(
    analysis: str,
    records: Sequence[Record],
    evolution: Result,
    failures: Mapping[str, str],
    methods: Methods,
    pictures: Mapping[str, Path],
    history: Answer,
) -> str:
    """`pictures` has the lead figure of each sample, by its name."""
    parts = [_STYLE, f"<title>copulf: {escape(analysis)}</title>", "<div class='copulf'>"]
    parts += [f"<h1>copulf: {escape(analysis)}</h1>"]
    parts += [_SIMULATED] * any(record.sample.simulated for record in records)
    parts += [_failures(failures)] * bool(failures)
    if history.sentences:
        shown = _picture(history.picture, "The star-formation density and its hidden share, against redshift")
        parts += ["<h2>Overall</h2>", shown, _list(history.sentences)]
    for index, record in enumerate(records):
        picture = pictures.get(record.name) if index < _MOST_PICTURES else None
        parts.append(_section(record, picture, record.name in failures))
    if sum(bool(record.fits) for record in records) > 1:
        parts += ["<h2>Does the copula evolve?</h2>", _list(evolution_sentences(evolution))]
    parts += ["<h2>Methods</h2>", f"<p>{escape(methods.paragraph)}</p>", _FILES]
    parts += ["<h2>References</h2>", f"<pre>{escape(bibtex(methods.citations))}</pre>", "</div>"]
    return "\n".join(parts) + "\n"
