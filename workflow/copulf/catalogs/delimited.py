"""Text tables with separators: finding the header and the rows, which Arrow then parses."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import multimode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from astropy import units
from astropy.table import Table
from astropy.table.meta import YamlParseError, get_header_from_yaml

from copulf.catalogs.arrow import as_column, as_numbers_if_exact
from copulf.core.errors import InputError

_LINES_EXAMINED = 200
_NUMBER = re.compile(r"[-+−<]?(\d+([.,]\d*)?|\.\d+)([eEdD][-+]?\d+)?")
_TYPICAL_NAME = re.compile(r"(?i)id|name|z|ra|dec|\w*_\w*")
_PADDING = ' \t,;|"\x1a\xa0'
_WORD = re.compile(r'(?:"[^"]*"|\S)+')
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}


@dataclass(frozen=True)
class _Layout:
    separator: str
    names: list[str]
    start: int
    """This is the index of the first line that may be a row."""
    has_header: bool = True
    """This tells whether a line that is no comment names the columns."""
    units: Sequence[str] = ()


def read_delimited(
    lines: list[str], path: Path, separators: str, text: Collection[str], named: bool
) -> Table:
    examined = list(islice((at for at, line in enumerate(lines) if _is_row(line)), _LINES_EXAMINED))
    if not examined:
        raise InputError(f"{path} is empty: it holds no rows")
    layouts = [_layout(lines, examined, separator) for separator in separators]
    with_header = (found for found in layouts if found.has_header and len(found.names) > 1)
    widest = max(layouts, key=lambda found: (len(found.names) > 1, all(found.names), len(found.names)))
    layout = next(with_header, widest)
    if not named:
        layout = _Layout(widest.separator, [""] * len(widest.names), examined[0])
    table = _parse(lines, path, layout, text)
    # To VizieR, [solMass] is a logarithm; to others, brackets may only enclose the unit.
    is_vizier = any(line.startswith(("#RESOURCE", "#Column")) for line in lines[: layout.start])
    for column, unit in zip(table.itercols(), layout.units, strict=False):
        if unit.strip("-"):
            column.unit = units.Unit(unit, format="cds" if is_vizier else "generic", parse_strict="silent")
    return table


def with_numbers(table: Table, text: Collection[str]) -> Table:
    """Return a table that was read as text throughout, typed as separated text is."""
    as_text = {name.casefold() for name in text}
    for name in table.colnames:
        if name.casefold() not in as_text:
            cells = pa.chunked_array([np.ma.filled(table[name], "").tolist()], pa.string())
            unit, table[name] = table[name].unit, as_column(as_numbers_if_exact(cells), name)
            table[name].unit = unit
    return table


def read_ecsv(lines: list[str], path: Path, text: Collection[str]) -> Table:
    """Astropy reads the header. Its reader of the rows is far slower than Arrow's."""
    names_at = next((at for at, line in enumerate(lines) if _is_row(line)), len(lines))
    comments = [line.strip()[1:] for line in lines[:names_at] if line.strip() and not line.startswith("##")]
    try:
        header = get_header_from_yaml(comments)
    except YamlParseError:
        raise InputError(f"{path}: the ECSV header is damaged; restore it or delete all of it") from None
    declared = {column["name"]: column for column in header["datatype"]}
    if any("subtype" in column for column in declared.values()):
        return Table.read(lines, format="ascii.ecsv")  # Vectors, written as JSON.
    separator = header.get("delimiter", " ")
    strings = [name for name, column in declared.items() if column["datatype"] == "string"]
    layout = _Layout(separator, _cells(lines[names_at], separator), names_at + 1)
    table = _parse(lines, path, layout, [*text, *strings])
    for name in declared.keys() & table.colnames:
        if declared[name]["datatype"] == "bool" and np.isin(table[name], ("True", "False", "")).all():
            cells = np.asarray(table[name])
            table[name] = as_column(pa.chunked_array([pa.array(cells == "True", mask=cells == "")]), name)
        table[name].unit = declared[name].get("unit")
    table.meta.update(header.get("meta", {}))
    return table


def _is_row(line: str) -> bool:
    return bool(line.strip(_PADDING)) and not line.lstrip().startswith("#")


def _single_spaced(line: str) -> str:
    return " ".join(_WORD.findall(line) if '"' in line else line.split())


def _cells(line: str, separator: str) -> list[str]:
    line = (_single_spaced(line) if separator == " " else line)[: csv.field_size_limit()]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _layout(lines: list[str], examined: list[int], separator: str) -> _Layout:
    """The header is the first line that names as many columns as the rows fill; above it are titles."""
    rows = {at: _cells(lines[at], separator) for at in examined}
    numeric = [cells for cells in rows.values() if any(map(_NUMBER.fullmatch, cells))] or list(rows.values())
    width = max(multimode(map(len, numeric)))
    filled = max(multimode(sum(map(bool, cells)) for cells in numeric))

    def are_names(cells: list[str]) -> bool:
        named = [cell for cell in cells if cell and not _NUMBER.fullmatch(cell)]
        # A header of another width is still one, so that the rows are reported as not fitting it.
        fits = len(cells) == width if separator == " " else len(cells) > 1 or width == 1
        return fits and len(named) > 0.7 * filled

    def is_data(cells: list[str]) -> bool:
        return len(cells) == width and 3 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= filled

    first_data = next((at for at, cells in rows.items() if is_data(cells)), len(lines))
    for at, cells in rows.items():
        if at < first_data and are_names(cells):
            # VizieR puts a line of units and then a rule under the names.
            rules = [below for below in examined if at < below <= at + 2 and _is_rule(lines[below])]
            stated = _cells(lines[at + 1], separator) if rules == [at + 2] else []
            return _Layout(separator, cells, max([at, *rules]) + 1, units=stated)
    comments = [_cells(line.lstrip("# "), separator) for line in lines[: examined[0]]]
    if headers := [
        cells for cells in comments if len(set(cells)) == len(cells) == width and are_names(cells)
    ]:
        # A remark may happen to have one word for each column.
        names = max(headers, key=lambda cells: sum(bool(_TYPICAL_NAME.fullmatch(cell)) for cell in cells))
        return _Layout(separator, names, examined[0], has_header=False)
    return _Layout(separator, [""] * width, examined[0], has_header=False)


def _is_rule(line: str) -> bool:
    return not line.strip(_PADDING + "-=+:")


def _parse(lines: list[str], path: Path, layout: _Layout, text: Collection[str]) -> Table:
    separator, width = layout.separator, len(layout.names)
    names = [name or f"col{at + 1}" for at, name in enumerate(layout.names)]
    if repeated := [name for at, name in enumerate(names) if name in names[:at]]:
        raise InputError(f"{path}: two columns are named '{repeated[0]}'; rename or remove one")
    kept = []
    for at in range(layout.start, len(lines)):
        line = lines[at]
        if _is_row(line):
            kept.append(at)
        elif re.match(r"\s*#[^\s#]", line) and _could_be_row(_cells(line, separator), width):
            raise InputError(
                f"{path}, line {at + 1} could be a row or a comment; "
                "put its first value in double quotes, or a space after the #"
            )
    rows = [_single_spaced(lines[at]) if separator == " " else lines[at] for at in kept]
    try:
        columns = _split_into_columns(rows, names, separator)
    except pa.ArrowInvalid:
        _refuse_bad_row(rows, kept, path, layout)
        raise
    as_text = {name.casefold() for name in text}
    cells = {name: pc.utf8_trim_whitespace(columns[name]) for name in names}
    numeric = [name for name in names if name.casefold() not in as_text]
    if separator == ";":
        cells |= _with_decimal_points({name: cells[name] for name in numeric}, path)
    cells |= {name: as_numbers_if_exact(cells[name]) for name in numeric}
    table = Table([as_column(cells[name], name) for name in names], copy=False)
    # A quoted value that spans lines leaves only the rows to count.
    table.line_numbers = np.array(kept) + 1 if len(table) == len(kept) else None
    if len(table) != len(kept):
        _refuse_bad_row(rows, kept, path, layout)
    return table


def _could_be_row(cells: list[str], width: int) -> bool:
    return len(cells) == width and any(map(_NUMBER.fullmatch, cells))


def _split_into_columns(rows: list[str], names: list[str], separator: str) -> pa.Table:
    return pyarrow.csv.read_csv(
        io.BytesIO("\n".join([*rows, "", ""]).encode()),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _refuse_bad_row(rows: Sequence[str], kept: Sequence[int], path: Path, layout: _Layout) -> None:
    """Name the first row that has the wrong number of values, or a stray quote that swallows the rows after it."""
    reader, start, width = csv.reader(rows, delimiter=layout.separator), 0, len(layout.names)
    with suppress(csv.Error):
        for cells in reader:
            if sum(row.count(layout.separator) + 1 >= width for row in rows[start : reader.line_num]) > 1:
                break
            if len(cells) != width:
                raise InputError(
                    f"{path}, line {kept[start] + 1} ({rows[start][:60]!r}) does not have {width} values "
                    f"between {_SEPARATOR_NAMES[layout.separator]}, one for each column. Mark empty values, put "
                    "paired double quotes around a value that holds the separator, and start a remark with '# '"
                )
            start = reader.line_num
    if start < len(rows):
        raise InputError(f"{path}, line {kept[start] + 1} opens a double quote and does not close it")


def _with_decimal_points(columns: dict[str, pa.ChunkedArray], path: Path) -> dict[str, pa.ChunkedArray]:
    """One number such as 0,61 shows that the whole file has decimal commas, 10,125 included."""

    def holds(cells: pa.ChunkedArray, pattern: str) -> bool:
        return bool(pc.any(pc.match_substring_regex(cells, f"^[-+]?({pattern})$")).as_py())

    if not any(holds(cells, r"0,\d+|\d+,(\d\d?|\d{4,})") for cells in columns.values()):
        return {}
    for name, cells in columns.items():
        if holds(cells, r"[1-9]\d{0,2}\.\d{3}"):
            raise InputError(
                f"{path} has decimal commas, so the points in column '{name}' could mark decimals or "
                "thousands; save it with one decimal mark and no grouping"
            )
    return {
        name: pc.replace_substring_regex(cells, r"^([-+<]?\d+),(\d+([eE][-+]?\d+)?)$", r"\1.\2")
        for name, cells in columns.items()
    }
