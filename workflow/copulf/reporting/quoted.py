"""The numbers that the summary quotes, which are also written as LaTeX macros."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from copulf.core.parameter import Role
from copulf.fitting.result import Fit
from copulf.models.loading import fit_from_dict
from copulf.reporting.conventions import with_error
from copulf.reporting.record import Record
from copulf.reporting.tables import SIMULATED_LABEL, latex_text

_PREAMBLE = r"""% \input this file, and write \copulf{SAMPLE/KEY} for a number.
\newcommand{\copulf}[1]{\ifcsname copulf:#1\endcsname\csname copulf:#1\endcsname\else\errmessage{No number #1}\fi}
"""


class Statement(NamedTuple):
    """A sentence, with a field such as {median} for each of its numbers."""

    key: str
    template: str
    numbers: dict[str, str]

    def __str__(self) -> str:
        return self.template.format(**self.numbers)


def _plain(text: str) -> str:
    """Users' braces are no fields."""
    return text.replace("{", "{{").replace("}", "}}")


def _best_row(columns: dict[str, Any], name: str) -> dict[str, Any] | None:
    """The middle one of those that have this value."""
    if not (rows := [index for index, value in enumerate(columns[name]) if value is not None]):
        return None
    return {key: own[rows[len(rows) // 2]] for key, own in columns.items() if isinstance(own, list)}


def smooth_statements(record: Record, band: str) -> Iterator[Statement]:
    """Of the smooth fit whose second band this is."""
    physical, sample = record.result("physical"), record.sample
    for name in list(sample.bands)[::-1] if record.is_pair else [band]:
        if (relation := physical.get("relations", {}).get(name)) and (row := _best_row(relation, "median")):
            y, x = (_plain(sample.symbol(each)) for each in (name, relation["given"]))
            numbers = {"at": f"{row['log_l']:.2f}", "median": with_error(row["median"], row["median_err"])}
            numbers |= {"scatter": with_error(row["scatter"], row["scatter_err"])} if row["scatter"] else {}
            scatter = ", with a scatter of {scatter} dex" * ("scatter" in numbers)
            yield Statement(name, f"At log {x} = {{at}} the median log {y} is {{median}}{scatter}.", numbers)
    if (overlap := physical.get("overlap")) and (row := _best_row(overlap, "overlap")):
        first, second = (_plain(sample.symbol(name)) for name in sample.bands)
        numbers = {"above": f"{row[f'log_l_{next(iter(sample.bands))}']:.2f}"}
        numbers["share"] = with_error(row["overlap"], row["overlap_err"])
        text = f"Above log {first} = {{above}}, a share {{share}} of galaxies rank as high in {second}."
        yield Statement("overlap", text, numbers)
    # The history's errors hold the scatter between fields, which is several times the fit's own.
    if point := record.result("history"):
        numbers = {
            key: with_error(point[f"measured_{name}"], point[f"measured_{name}_err"])
            for key, name in (("total", "sfr_density"), ("hidden_fraction", "hidden_fraction"))
        }
        text = "Above the limits the SFR density is {total} M☉/yr/Mpc³, with a hidden share of {hidden_fraction}."
        yield Statement("sfr", text, numbers)


def _parameters(fit: Fit[Any]) -> dict[str, str]:
    return {
        each.label: with_error(fit.parameters[each.label], fit.errors[each.label])
        for each in fit.model.parameters
        if each.role is not Role.COEFFICIENT and not np.isnan(fit.errors[each.label])
    }


def numbers_of(record: Record) -> dict[str, str]:
    """By key, as text. A parameter that is undetermined has none."""
    sample = record.whole
    found = {"n": f"{len(sample):,}", "n_outliers": str(len(sample) - len(record.sample))}
    found |= {f"n_limits/{name}": f"{band.is_limit.sum():,}" for name, band in sample.bands.items()}
    for band in record.smooth:
        for statement in smooth_statements(record, band):
            found |= {f"{statement.key}/{key}": text for key, text in statement.numbers.items()}
    if (point := record.result("history")).get("sfr_density") is not None:
        for key in ("sfr_density", "hidden_fraction"):
            found[f"history/{key}"] = with_error(point[key], point[f"{key}_err"])
    fits: dict[str, Fit[Any]] = {f"function/{band}": fit for band, fit in record.functions.items()}
    lines = record.result("relations").get("lines", {})
    fits |= {f"relation/{name}": fit_from_dict(saved) for name, saved in lines.items() if saved}
    fits |= {each.kind: each.fit for each in record.distinct_fits}
    for key, fit in fits.items():
        found |= {f"{key}/{label}": text for label, text in _parameters(fit).items()}
    found |= {f"{each.kind}/n0": f"{each.fit.n0:g}" for each in record.distinct_fits}
    return found | {f"p/{test.key}": f"{test.goodness['p_value']:.2g}" for test in record.tests}


def macros(records: Sequence[Record]) -> str:
    """In a key, anything but letters, digits and ._/ becomes a hyphen."""
    lines = [f"% {SIMULATED_LABEL}\n"] * any(record.sample.simulated for record in records) + [_PREAMBLE]
    for record in records:
        for key, text in numbers_of(record).items():
            name = re.sub(r"[^A-Za-z0-9._/]", "-", f"{record.name}/{key}")
            value = latex_text(text).replace(r"$\pm$", r"\pm").replace(",", "{,}")
            lines.append(f"\\expandafter\\def\\csname copulf:{name}\\endcsname{{\\ensuremath{{{value}}}}}\n")
    return "".join(lines)
