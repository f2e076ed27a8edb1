"""The numbers that the pages quote, as LaTeX macros."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from markupsafe import Markup

from copulf.reporting.markup import render
from copulf.reporting.names import printed_label
from copulf.reporting.record import Record


def numbers_of(record: Record) -> Iterator[tuple[str, object]]:
    """Yield each of a sample's numbers with its key."""
    sample = record.whole
    yield from (("n", f"{len(sample):,}"), ("n_outliers", len(sample.outliers)))
    yield from ((f"n_limits/{name}", f"{band.is_limit.sum():,}") for name, band in sample.bands.items())
    for row in (curve.middle("median") for curve in record.quoted_relations):
        yield f"{row['band']}/at", f"{row['log_l']:.2f}"
        for key in filter(row.estimate, ("median", "scatter")):
            yield f"{row['band']}/{key}", row.estimate(key)
    if overlap := record.overlap:
        yield "overlap/above", f"{overlap['first']:.2f}"
        yield "overlap/share", overlap.estimate("overlap")
    for each in record.models:
        yield from ((f"{each.key}/{printed_label(p)}", estimate) for p, estimate in each.estimates.items())
        if each.verdict:
            yield f"p/{each.key.replace('/', ' of ', 1) if '/' in each.key else each.label}", each.verdict.p
    yield from ((f"{each.key}/n0", f"{each.fit.n0:g}") for each in record.distinct_fits)


def macros(records: Sequence[Record]) -> str:
    """Return the file numbers.tex.

    In a key, anything but letters, digits and ._/ becomes a hyphen. Keys that would then be the same have + and
    the character's code in place of the hyphen, so that no macro can stand for another's number.
    """
    numbers = {f"{record.name}/{key}": own for record in records for key, own in numbers_of(record)}
    cells = {"sfr/total": "measured_sfr_density", "sfr/hidden_fraction": "measured_hidden_fraction"}
    cells |= {f"history/{key}": key for key in ("sfr_density", "hidden_fraction")}
    for point in (point for record in records for point in record.history):
        numbers |= {f"{point['sample']}/{key}": point.estimate(cell) for key, cell in cells.items()}
    plain = {key: re.sub(r"[^A-Za-z0-9._/]", "-", key) for key in numbers}
    uses = Counter(plain.values())
    coded = {key: quote(key).replace("~", "%7E").replace("%", "+") for key in numbers}
    named = {Markup(plain[key] if uses[plain[key]] == 1 else coded[key]): own for key, own in numbers.items()}
    return render("numbers.tex", numbers=named, simulated=any(record.sample.simulated for record in records))
