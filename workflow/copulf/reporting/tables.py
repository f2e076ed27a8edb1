"""Result tables, as ECSV for programs and as LaTeX that fits a two-column journal page.

The columns of every table are declared in `templates/tables.yaml`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from astropy.table import MaskedColumn, Table
from markupsafe import Markup

from copulf.core.errors import Skipped
from copulf.core.files import spreadsheet_text
from copulf.reporting.markup import band_phrases, caption, latex, latex_text, render
from copulf.reporting.names import bands_in_words, proper_name
from copulf.reporting.numbers import SIMULATED_LABEL, Estimate, Verdict, legend_of, number
from copulf.samples.sample import Sample

# A journal's text is at least 504 pt wide, and holds 50 lines of a table with its caption. These widths are in points.
_PAGE_LINES, _PAGE_WIDTH, _GAP, _NOTE_WIDTH, _WIDEST_COLUMN = 50, 500, 6, 24, 130


class Column(NamedTuple):
    key: str
    heading: str = ""
    """A column with no heading is left out of the LaTeX."""
    format: str = "text"
    """A number's format specification, or one of the kinds that `tables.yaml` explains."""
    error: str = ""
    """The key of an estimate's error, if that is not `KEY_err`."""

    @property
    def is_text(self) -> bool:
        return self.format in ("text", "name", "bands", "proper")


@dataclass(frozen=True)
class Row:
    cells: Mapping[str, Any]
    sample: Sample | None = None
    verdict: Verdict | None = None
    printed: Mapping[str, str] = field(default_factory=dict)
    """What a reader sees in place of some cells."""

    def text(self, column: Column) -> str:
        value = self.cells.get(column.key)
        if column.key in self.printed or _is_blank(value):
            return self.printed.get(column.key, "")
        match column.format:
            case "±":
                return str(Estimate.read(self.cells, column.key, self.verdict, column.error))
            case "p" if self.verdict:
                return self.verdict.p
            case "bands" if self.sample:
                return bands_in_words(str(value), self.sample)
            case "proper":
                return proper_name(str(value))
        return str(value) if column.is_text else number(self.cells[column.key], column.format)

    def latex(self, column: Column) -> Markup:
        if column.format == "name":
            return Markup(latex_text(self.text(column)))
        phrases = band_phrases(self.sample) if self.sample and column.is_text else {}
        return latex(self.text(column) or "–" * (not column.is_text), phrases)


def _is_blank(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


@cache
def _declared() -> dict[str, dict[str, list[str]]]:
    return yaml.safe_load((Path(__file__).parent / "templates" / "tables.yaml").read_text("utf-8"))


def columns_of(name: str) -> list[Column]:
    return [Column(key, *rest) for key, rest in _declared()[name].items()]


def write_table(
    paths: Sequence[Path],
    name: str,
    rows: Sequence[Row],
    simulated: bool,
    subject: str = "",
    meta: Mapping[str, Any] | None = None,
    columns: Sequence[Column] = (),
) -> None:
    """Write the table of this name to each path, as LaTeX if it ends in .tex and otherwise as ECSV.

    `subject` opens the caption, and `columns` replace the declared ones.
    """
    text = " ".join(filter(None, [f"{SIMULATED_LABEL}." * simulated, subject, caption(name)]))
    columns = columns or columns_of(name)
    for path in paths:
        if path.suffix == ".tex":
            path.write_text(render("table.tex", caption=text, parts=list(_parts(rows, columns))), "utf-8")
        else:
            table = _as_ecsv(rows, columns)
            table.meta = {"description": text, "simulated": simulated, **(meta or {})}
            table.write(path, format="ascii.ecsv")


def write_no_table(path: Path, skipped: Skipped, simulated: bool) -> None:
    """Write an ECSV file with no rows, whose header says why."""
    Table(names=["none"], meta=skipped.to_dict() | {"simulated": simulated}).write(path, format="ascii.ecsv")


def _as_ecsv(rows: Sequence[Row], columns: Sequence[Column]) -> Table:
    keys = [key for c in columns for key in (c.key, c.error or f"{c.key}_err")[: 1 + (c.format == "±")]]
    values = {key: [row.cells.get(key) for row in rows] for key in [*keys, "note"]}
    values["verdict"] = [row.verdict and row.verdict.word for row in rows]
    values["misfit_dex"] = [row.verdict and row.verdict.misfit_dex for row in rows]
    table = Table()
    for key, own in values.items():
        filler = type(next((value for value in own if not _is_blank(value)), 0.0))()
        cells = [filler if _is_blank(value) else value for value in own]
        cells = [spreadsheet_text(cell) if isinstance(cell, str) else cell for cell in cells]
        table[key] = MaskedColumn(np.array(cells), mask=list(map(_is_blank, own)))
    return table


class _Part(NamedTuple):
    """As much of a table as fits one page."""

    rows: Sequence[Row]
    widths: dict[Column, float]
    """The width of each column's longest cell."""
    notes: list[str]
    legend: str

    def wraps(self, column: Column) -> int:
        """Return the width at which a column of long text is wrapped, or 0."""
        return _WIDEST_COLUMN * (self.widths[column] > _WIDEST_COLUMN)


def _width(text: str) -> float:
    """Estimate a text's width in points, from the narrow, wide and ordinary letters of an 8-point type."""
    return sum(
        2.8 if c in " .,:;()'ijl_" else 6.7 if c.isupper() or c in "±−×≤<>=%&#mw" else 4.3 for c in text
    )


def _parts(rows: Sequence[Row], columns: Sequence[Column]) -> Iterator[_Part]:
    """Split a table that is too long by rows, and one that is too wide by columns."""
    headed = [column for column in columns if column.heading]
    shown = [column for column in headed if any(row.text(column) for row in rows)] or headed[:1]
    for page in _pages(rows, shown):
        widths = {
            c: max(map(_width, [*c.heading.split("\n"), *(row.text(c) for row in page)])) for c in shown
        }
        notes = list(dict.fromkeys(filter(None, (row.cells.get("note") for row in page))))
        for group in _side_by_side(widths, _PAGE_WIDTH - _NOTE_WIDTH * bool(notes)):
            legend = legend_of("".join(row.text(column) for row in page for column in group))
            yield _Part(page, {column: widths[column] for column in group}, notes, legend)


def _pages(rows: Sequence[Row], columns: Sequence[Column]) -> list[list[Row]]:
    pages: list[list[Row]] = [[]]
    lines = 0.0
    for row in rows:
        longest = max(_width(row.text(column)) for column in columns)
        # Wrapped lines are about four fifths full.
        own: float = math.ceil(longest / (0.8 * _WIDEST_COLUMN)) if longest > _WIDEST_COLUMN else 1
        own += _width(row.cells.get("note") or "") / _PAGE_WIDTH
        if pages[-1] and lines + own > _PAGE_LINES:
            pages.append([])
            lines = 0
        pages[-1].append(row)
        lines += own
    return pages


def _side_by_side(widths: Mapping[Column, float], room: float) -> list[list[Column]]:
    """Group the columns by page. Every group repeats the first two columns of text, which name the rows."""
    names = [column for column in list(widths)[:2] if column.is_text]
    groups = [list(names)]
    for column in (column for column in widths if column not in names):
        width = sum(min(widths[each], _WIDEST_COLUMN) + _GAP for each in [*groups[-1], column])
        if width > room and groups[-1] != names:
            groups.append(list(names))
        groups[-1].append(column)
    return groups
