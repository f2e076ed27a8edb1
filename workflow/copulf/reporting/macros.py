"""The numbers that the pages quote, as LaTeX macros."""

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from markupsafe import Markup

from copulf.reporting.history import history_points
from copulf.reporting.markup import render
from copulf.reporting.names import printed_label
from copulf.reporting.record import Record

# The key of a p-value spells out the kind of model.
_TESTED = {"smooth": "smooth model", "function": "function", "relation": "relation"}


def numbers_of(record: Record) -> dict[str, str]:
    """Return a sample's numbers as text, by key."""
    sample = record.whole
    found: dict[str, object] = {"n": f"{len(sample):,}", "n_outliers": len(sample.outliers)}
    found |= {f"n_limits/{name}": f"{band.is_limit.sum():,}" for name, band in sample.bands.items()}
    for curve in record.quoted_relations:
        at, row = curve.middle("median")
        found[f"{curve.band}/at"] = f"{at:.2f}"
        found |= {f"{curve.band}/{key}": row[key] for key in ("median", "scatter") if row[key]}
    if record.overlap:
        at, row = record.overlap.middle("overlap")
        found |= {"overlap/above": f"{at:.2f}", "overlap/share": row["overlap"]}
    for each in record.models:
        kind, *subject = each.key.split("/", 1)
        found |= {f"{each.key}/{printed_label(p)}": estimate for p, estimate in each.estimates.items()}
        if each.verdict:
            found[f"p/{' of '.join([_TESTED.get(kind, each.label), *subject])}"] = each.verdict.p
    found |= {f"{each.key}/n0": f"{each.fit.n0:g}" for each in record.distinct_fits}
    return {key: str(value) for key, value in found.items()}


def macros(records: Sequence[Record]) -> str:
    """Return the file numbers.tex.

    In a key, anything but letters, digits and ._/ becomes a hyphen. Keys that would then be the same have + and
    the character's code in place of the hyphen, so that no macro can stand for another's number.
    """
    numbers = {f"{record.name}/{key}": text for record in records for key, text in numbers_of(record).items()}
    for point in history_points(records):
        estimates = {
            "sfr/total": point.measured["sfr_density"],
            "sfr/hidden_fraction": point.measured["hidden_fraction"],
        }
        estimates |= {f"history/{key}": estimate for key, estimate in point.total.items()}
        numbers |= {f"{point.sample}/{key}": str(estimate) for key, estimate in estimates.items()}
    plain = {key: re.sub(r"[^A-Za-z0-9._/]", "-", key) for key in numbers}
    uses = Counter(plain.values())
    coded = {key: quote(key).replace("~", "%7E").replace("%", "+") for key in numbers}
    named = {
        Markup(plain[key] if uses[plain[key]] == 1 else coded[key]): text for key, text in numbers.items()
    }
    return render("numbers.tex", numbers=named, simulated=any(record.sample.simulated for record in records))
