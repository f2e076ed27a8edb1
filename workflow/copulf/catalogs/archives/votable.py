"""Reads a service's VOTable, and refuses one that is cut short, reports an error or is something else."""

import re
import warnings
from io import BytesIO
from xml.etree import ElementTree

from astropy import units
from astropy.io.votable.exceptions import W30 as NotANumber
from astropy.table import Table

from copulf.catalogs.archives.connection import ArchiveError, Outage, excerpt
from copulf.core.errors import some_of


def read_votable(raw: bytes, few_rows: bool = False) -> Table:
    """With `few_rows`, only some of the rows were asked for, so an overflow is expected."""
    # A stray byte in one name must not lose the whole table.
    raw = raw.decode(errors="replace").encode()
    head, opening, rest = raw.partition(b"<TABLEDATA>")
    _, closing, tail = rest.partition(b"</TABLEDATA>")
    # What surrounds the rows is checked first, and is quick to read without them.
    root = _document(head + opening + closing + tail)
    _check_statuses(root, few_rows)
    fields = _only_table(root).findall("{*}FIELD")
    if opening:
        raw = re.sub(rb"<FIELD\s[^>]*>", _widened, head) + opening + rest
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", NotANumber)
            table = Table.read(BytesIO(raw), format="votable", use_names_over_ids=True, verify="warn")
    except (ValueError, NotANumber) as error:
        raise Outage(f"the reply is damaged ({error})") from None
    for field, column in zip(fields, table.itercols(), strict=True):
        # The VOTable parser makes up a unit for any word that it does not know, even `Msun`.
        column.unit = units.Unit(field.get("unit"), parse_strict="silent") if field.get("unit") else None
    return table


def _widened(field: re.Match[bytes]) -> bytes:
    """Declare a column as the widest of its kind, because astropy cuts each value to the size that is declared."""
    if b'datatype="char"' in field[0]:
        return re.sub(rb'\sarraysize="[^"]*"', b"", field[0]).replace(b"<FIELD", b'<FIELD arraysize="*"')
    wide = field[0].replace(b'datatype="float"', b'datatype="double"')
    return re.sub(rb'datatype="(unsignedByte|short|int)"', b'datatype="long"', wide)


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
