"""Tables from any TAP service (VizieR, HEASARC, IRSA), through pyvo. Each reply is compared with a count."""

import re
import shutil
from functools import cache, partial
from itertools import pairwise

import numpy as np
import requests
from astropy.table import Table
from pyvo.dal import TAPService

from copulf.catalogs.archives.connection import ArchiveError, Connection, Outage, Reply
from copulf.catalogs.archives.plan import Source
from copulf.catalogs.archives.votable import read_votable


def fetch(connection: Connection, parents: object = None) -> list[Table]:

    @cache
    def total() -> int:
        connection.check_row_count(count := _count(connection, _from(connection.source)))
        return count

    def ask(rows_wanted: str) -> list[Reply]:
        count = total()
        if "split" in connection.source:
            count = _count(connection, rows_wanted)
        query = f"SELECT * {rows_wanted}"
        # Some servers report an overflow when the rows only reach MAXREC.
        raw = _send(connection, query, maxrec=count + 1)
        table = read_votable(raw)
        if len(table) != count:
            raise Outage(f"{len(table):,} rows arrived of the {count:,} that the service counts for: {query}")
        return [Reply(query, raw, table, count)]

    clauses = [_from(connection.source, condition) for condition in _ranges(connection.source)]
    parts = []
    for number, clause in enumerate(clauses, 1):
        label = f"part {number} of {len(clauses)}"
        parts += connection.part({"query": f"SELECT * {clause}"}, partial(ask, clause), read_votable, label)
    rows = sum(map(len, parts))
    if total.cache_info().currsize and rows != total():
        shutil.rmtree(connection.replies)
        raise ArchiveError(f"the parts hold {rows:,} rows but the whole table has {total():,}; run again")
    connection.check_row_count(rows)
    return parts


def probe(connection: Connection) -> tuple[Table, int]:
    source = connection.source
    # The first range is asked for, so that a wrong `split` shows too.
    raw = _send(connection, f"SELECT TOP 5 * {_from(source, _ranges(source)[0])}")
    return read_votable(raw, few_rows=True), _count(connection, _from(source))


def _count(connection: Connection, rows_wanted: str) -> int:
    table = read_votable(_send(connection, f"SELECT COUNT(*) AS n {rows_wanted}"))
    if len(table) != 1 or np.ma.is_masked(table[0][0]):
        raise Outage("the service returned no count of the rows")
    return int(table[0][0])


def _send(connection: Connection, query: str, maxrec: int | None = None) -> bytes:
    with connection.prepare(requests.Session()) as session:
        service = TAPService(connection.source["url"].rstrip("/"), session=session)
        return service.create_query(query, maxrec=maxrec).submit().content


def _quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def _from(source: Source, condition: str | None = None) -> str:
    is_plain = re.fullmatch(r"[A-Za-z]\w*(\.[A-Za-z]\w*)*", source["id"])
    conditions = " AND ".join(f"({part})" for part in (source.get("where"), condition) if part)
    table = source["id"] if is_plain else _quoted(source["id"])
    return f"FROM {table} WHERE {conditions}" if conditions else f"FROM {table}"


def _ranges(source: Source) -> list[str | None]:
    """Return conditions that every row meets exactly one of."""
    split = source.get("split", {"parts": 1})
    if split["parts"] == 1:
        return [None]
    column = _quoted(split["column"])
    edges = [f"{edge:.10g}" for edge in np.linspace(split["from"], split["to"], split["parts"] + 1)[1:-1]]
    inner = [f"{column} >= {low} AND {column} < {high}" for low, high in pairwise(edges)]
    return [f"{column} < {edges[0]} OR {column} IS NULL", *inner, f"{column} >= {edges[-1]}"]
