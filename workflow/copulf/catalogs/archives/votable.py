"""Reads a service's VOTable, and refuses one that is cut short, reports an error or is something else."""

import html
import re
import warnings
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from astropy import units
from astropy.table import MaskedColumn, Table

from copulf.catalogs.archives.transport import ArchiveError, Outage, excerpt
from copulf.core.errors import some_of

_CELL = re.compile(rb"<TD(?:>([^<]*)</TD|/)>")
_COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)
_BLOCK_BYTES = 1 << 22
_NUMBERS = dict.fromkeys(("unsignedByte", "short", "int", "long"), pa.int64()) | dict.fromkeys(
    ("float", "double"), pa.float64()
)
# The table is stored as FITS, whose text is ASCII.
_TO_ASCII = bytes(range(128)) + b"?" * 128


def read_votable(raw: bytes, few_rows: bool = False) -> Table:
    """With `few_rows`, only some of the rows were asked for, so an overflow is expected."""
    start, end = raw.find(b"<TABLEDATA>") + len(b"<TABLEDATA>"), raw.find(b"</TABLEDATA>")
    has_cells = len(b"<TABLEDATA>") <= start <= end
    root = _document(raw[:start] + raw[end:] if has_cells else raw)
    _check_statuses(root, few_rows)
    fields = _only_table(root).findall("{*}FIELD")
    cells = _plain_cells(raw, start, end, len(fields)) if has_cells else None
    if cells is None:
        return _read_with_astropy(raw)
    columns = [_column(field, text) for field, text in zip(fields, cells, strict=True)]
    table = Table()
    for field, column in zip(fields, columns, strict=True):
        table.add_column(column, name=field.get("name"), rename_duplicate=True, copy=False)
    return table


def _document(raw: bytes) -> ElementTree.Element:
    if not raw.strip():
        raise Outage("the reply is empty")
    if b"VOTABLE" not in raw[:5000]:
        raise Outage(f"the reply is not a VOTable: {excerpt(raw)}")
    try:
        return ElementTree.fromstring(raw)
    except ElementTree.ParseError as error:
        raise Outage(f"the reply is cut short or damaged ({error})") from None


def _check_statuses(root: ElementTree.Element, few_rows: bool) -> None:
    """Every status counts: a server that fails after it has begun to send says so after the rows."""
    for info in root.iterfind(".//{*}INFO"):
        name, value = info.get("name", "").upper(), info.get("value", "")
        if name == "ERROR" or (name == "QUERY_STATUS" and value.upper() not in ("OK", "OVERFLOW")):
            raise Outage(f"the service reports an error: {excerpt(f'{value} {info.text or str()}'.encode())}")
        if name == "QUERY_STATUS" and value.upper() == "OVERFLOW" and not few_rows:
            raise ArchiveError(
                "the service cut the reply at its row limit (OVERFLOW); "
                "ask for less at a time, with `split` for TAP or `chunk_rows` for XMatch"
            )


def _only_table(root: ElementTree.Element) -> ElementTree.Element:
    tables = root.findall(".//{*}TABLE")
    if len(tables) > 1:
        names = some_of(table.get("name") for table in tables)
        raise ArchiveError(f"the reply holds {len(tables)} tables; set `id` to one of them: {names}")
    if not tables or tables[0].find("{*}FIELD") is None:
        raise Outage("the reply holds no table; if that persists, check `id`")
    return tables[0]


def _plain_cells(raw: bytes, start: int, end: int, width: int) -> list[pa.ChunkedArray] | None:
    """Return each column's text, or None unless there are only bare rows and cells.

    astropy converts one cell at a time in Python, which takes minutes for a whole survey.
    """
    columns: list[list[pa.Array]] = [[] for _ in range(width)]
    while start < end:
        last_row = raw.find(b"</TR>", start + _BLOCK_BYTES, end)
        stop = end if last_row < 0 else last_row + len(b"</TR>")
        block = _COMMENT.sub(b"", raw[start:stop]).translate(_TO_ASCII)
        cells, rows = _CELL.findall(block), block.count(b"<TR>")
        if block.count(b"<") != 2 * (rows + len(cells)) - block.count(b"<TD/>"):
            return None
        if len(cells) != rows * width:
            raise Outage(f"the reply is damaged: its rows do not all have {width} cells")
        text = pa.array(cells, pa.string())
        for index, column in enumerate(columns):
            column.append(text.take(np.arange(index, len(cells), width)))
        start = stop
    return [pa.chunked_array(column, pa.string()) for column in columns]


def _column(field: ElementTree.Element, text: pa.ChunkedArray) -> MaskedColumn:
    text = pc.ascii_trim_whitespace(text)
    null_codes = ["", *(values.get("null", "") for values in field.iterfind("{*}VALUES"))]
    missing = pc.is_in(text, pa.array(null_codes))
    kind = _NUMBERS.get(field.get("datatype", "")) if field.get("arraysize", "1") == "1" else None
    if kind is None:
        values = np.array([html.unescape(cell).encode("ascii", "replace") for cell in text.to_pylist()], "S")
    else:
        try:
            values = pc.ascii_ltrim(pc.if_else(missing, "0", text), "+").cast(kind).to_numpy()
        except pa.ArrowInvalid as error:
            raise Outage(f"the reply is damaged: column {field.get('name')}: {error}") from None
    unit = units.Unit(field.get("unit"), parse_strict="silent") if field.get("unit") else None
    return MaskedColumn(values, mask=missing.to_numpy(), unit=unit)


def _read_with_astropy(raw: bytes) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"):
            return Table.read(BytesIO(raw), format="votable", use_names_over_ids=True)
    except ValueError as error:
        raise Outage(f"the reply is damaged ({error})") from None
