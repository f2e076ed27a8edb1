"""The summary page, which is also what the report opens with."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape

from copulf.errors import Result
from copulf.reporting.outliers import outlier_sentences
from copulf.reporting.record import Record
from copulf.reporting.verdicts import caveats, comparisons, evolution_sentences, left_out, verdicts
from copulf.samples.ledger import format_limits

_STYLE = """<meta charset="utf-8">
<style>
.copulf {font: 15px/1.45 system-ui, sans-serif; max-width: 62em; margin: 1em auto; color: #111}
.copulf h1 {font-size: 1.6em; font-weight: 600}
.copulf h2 {font-size: 1.2em; font-weight: 600; margin: 1.2em 0 0.3em}
.copulf table {border-collapse: collapse; width: 100%; margin: 0.4em 0}
.copulf td, .copulf th {border-top: 1px solid #ccc; padding: 0.3em 0.6em; text-align: left; vertical-align: top}
.copulf ul {list-style: disc; margin: 0.3em 0; padding-left: 1.4em}
.copulf .simulated, .copulf .failed {background: #fbe3d2}
.copulf .simulated {padding: 0.6em}
.copulf .cause {white-space: pre-wrap}
.copulf .passed {background: #d8ebf7}
</style>"""

_SIMULATED = (
    "<p class='simulated'><b>SIMULATED DATA.</b> These galaxies were drawn from a known model. Recovering it "
    "tests the pipeline, and is no confirmation of any paper.</p>"
)


def _list(sentences: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in dict.fromkeys(sentences))
    return f"<ul>{items}</ul>" if items else ""


def _section(record: Record, failed: bool) -> str:
    sample, (low, high) = record.whole, record.z_range
    limits = format_limits(sample)
    classes = {True: "passed", False: "failed"}
    rows = "".join(
        f"<tr><th>{escape(verdict.model)}</th><td>{escape(verdict.answer)}</td>"
        f"<td class='{classes[verdict.acceptable]}'>{escape(verdict.judgement)}</td></tr>"
        for verdict in verdicts(record)
    )
    remarks = " (simulated)" * sample.simulated + " (incomplete: see what failed)" * failed
    absent = _list(left_out(record))
    return "\n".join(
        [
            f"<h2>{escape(record.name)}{remarks}</h2>",
            f"<p>{len(sample):,} galaxies at z = {low:.3g} to {high:.3g}. Upper limits: {escape(limits)}.</p>",
            f"<table>{rows}</table>"
            if rows
            else "<p>One band, so marginals only.</p>" * (len(sample.bands) == 1),
            _list([*outlier_sentences(record), *comparisons(record), *caveats(record)]),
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
    analysis: str, records: Sequence[Record], evolution: Result, failures: Mapping[str, str]
) -> str:
    parts = [_STYLE, "<div class='copulf'>", f"<h1>copulf: {escape(analysis)}</h1>"]
    parts += [_SIMULATED] * any(record.sample.simulated for record in records)
    parts += [_failures(failures)] * bool(failures)
    parts += [_section(record, record.name in failures) for record in records]
    parts += ["<h2>Does the dependence evolve?</h2>", _list(evolution_sentences(evolution)), "</div>"]
    return "\n".join(parts) + "\n"
