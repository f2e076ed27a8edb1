"""Result tables, as ECSV for programs and as LaTeX that fits a two-column journal page.

The columns of every table are declared in `templates/tables.yaml`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from astropy.table import MaskedColumn, Table
from markupsafe import Markup

from copulf.core.errors import Skipped
from copulf.core.files import spreadsheet_text
from copulf.reporting.markup import band_phrases, caption, latex, latex_text, render
from copulf.reporting.names import bands_in_words, in_words, proper_name
from copulf.reporting.numbers import SIMULATED_LABEL, Row, legend_of, number

_DECLARED = yaml.safe_load((Path(__file__).parent / "templates" / "tables.yaml").read_text("utf-8"))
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

    def text(self, row: Row) -> str:
        if self.key in row.printed or _is_blank(value := row[self.key]):
            return row.printed.get(self.key, "")
        match self.format:
            case "±":
                return str(row.estimate(self.key, self.error))
            case "p" if row.verdict:
                return row.verdict.p
            case "bands" if row.owner:
                return bands_in_words(str(value), row.owner)
            case "text" if row.owner:
                return in_words(str(value), row.owner)
            case "proper":
                return proper_name(str(value))
        return str(value) if self.is_text else number(value, self.format)

    def latex(self, row: Row) -> Markup:
        if self.format == "name":
            return Markup(latex_text(self.text(row)))
        phrases = band_phrases(row.owner) if row.owner and self.is_text else {}
        return latex(self.text(row) or "–" * (not self.is_text), phrases)


_NOTE = Column("note")


def _is_blank(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def columns_of(name: str) -> list[Column]:
    return [Column(key, *rest) for key, rest in _DECLARED[name].items()]


def write_table(
    paths: Sequence[Path],
    name: str,
    rows: Sequence[Row],
    simulated: bool,
    subject: str = "",
    columns: Sequence[Column] = (),
    **meta: Any,
) -> None:
    """Write the table of this name to each path, as LaTeX if it ends in .tex and otherwise as ECSV.

    `subject` opens the caption, `columns` replace the declared ones, and `meta` goes in the ECSV's header.
    """
    text = " ".join(filter(None, [f"{SIMULATED_LABEL}." * simulated, subject, caption(name)]))
    columns = columns or columns_of(name)
    for path in paths:
        if path.suffix == ".tex":
            parts = list(_parts(rows, [column for column in columns if column.heading]))
            path.write_text(render("table.tex", caption=text, parts=parts, note=_NOTE), "utf-8")
        else:
            header = {"description": text, "simulated": simulated, **meta}
            Table(dict(_ecsv_columns(rows, columns)), meta=header).write(path, format="ascii.ecsv")


def write_ecsv(path: Path, table: Table | Skipped, simulated: bool) -> None:
    """Write a table that has no LaTeX. One that could not be made has no rows, and its header says why."""
    table = Table(names=["none"], meta=table.to_dict()) if isinstance(table, Skipped) else table
    table.meta["simulated"] = simulated
    table.write(path, format="ascii.ecsv")


def _ecsv_columns(rows: Sequence[Row], columns: Sequence[Column]) -> Iterator[tuple[str, MaskedColumn]]:
    keys = [key for c in columns for key in (c.key, c.error or f"{c.key}_err")[: 1 + (c.format == "±")]]
    values = {key: [row[key] for row in rows] for key in [*keys, "note"]}
    for key in ("verdict", "misfit_dex"):
        values[key] = [row.verdict and row.verdict.saved[key] for row in rows]
    for key, own in values.items():
        filler = type(next((value for value in own if not _is_blank(value)), 0.0))()
        cells = [filler if _is_blank(x) else spreadsheet_text(x) if isinstance(x, str) else x for x in own]
        yield key, MaskedColumn(np.array(cells), mask=list(map(_is_blank, own)))


def _width(text: str) -> float:
    """Estimate a text's width in points, from the narrow, wide and ordinary letters of an 8-point type."""
    wide = sum(c.isupper() or c in "±−×≤<>=%&#mw" for c in text)
    return 4.3 * len(text) + 2.4 * wide - 1.5 * sum(c in " .,:;()'ijl_" for c in text)


def _parts(rows: Sequence[Row], columns: Sequence[Column]) -> Iterator[dict[str, Any]]:
    """Yield as much as fits each page. A table that is too long is split by rows, and one too wide by columns."""
    shown = [column for column in columns if any(map(column.text, rows))] or columns[:1]
    for page in _pages(rows, shown):
        widths = {c: max(map(_width, [*c.heading.split("\n"), *map(c.text, page)])) for c in shown}
        notes = {_NOTE.text(row): _NOTE.latex(row) for row in page if row["note"]}
        for group in _side_by_side(widths, _PAGE_WIDTH - _NOTE_WIDTH * bool(notes)):
            # Each column has the width at which its text is wrapped, or 0.
            wraps = {column: _WIDEST_COLUMN * (widths[column] > _WIDEST_COLUMN) for column in group}
            legend = legend_of("".join(column.text(row) for row in page for column in group))
            yield {"rows": page, "wraps": wraps, "notes": notes, "legend": legend}


def _pages(rows: Sequence[Row], columns: Sequence[Column]) -> list[list[Row]]:
    pages: list[list[Row]] = [[]]
    lines = 0.0
    for row in rows:
        longest = max(_width(column.text(row)) for column in columns)
        # Wrapped lines are about four fifths full.
        own: float = math.ceil(longest / (0.8 * _WIDEST_COLUMN)) if longest > _WIDEST_COLUMN else 1
        own += _width(row["note"] or "") / _PAGE_WIDTH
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
