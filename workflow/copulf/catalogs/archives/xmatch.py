"""The rows of a large VizieR table that lie near other sources' positions, matched on the CDS XMatch server.

Each chunk of positions is asked about twice: for every row within the radius, and then, where there was none, for
the nearest row at all, which shows whether the survey looked there. The service cannot count, so the two replies
check each other. That is what keeps a lost row from becoming a non-detection.
"""

import hashlib
import logging
import marshal
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np
from astropy import units
from astropy.table import Table
from astroquery.xmatch import XMatchClass

from copulf.catalogs.archives.connection import ArchiveError, Connection, Outage, Reply
from copulf.catalogs.archives.votable import read_votable

log = logging.getLogger(__name__)

CHUNK_ROWS = 10_000
NEAREST_ARCSEC = 180
MOST_ROWS = 2_000_000
_WITNESSES = 20
# Prefixed, because the service renames a catalogue's column that has the name of an uploaded one.
_ROW, _RA, _DEC = _UPLOADED = ("copulf_row", "copulf_ra", "copulf_dec")


def fetch(connection: Connection, parents: dict[str, Table]) -> list[Table]:
    """`parents` holds the `ra` and `dec` of each source named in `around`."""
    parts = []
    seen: set[bytes] = set()
    for parent, table in parents.items():
        radius = connection.source["around"][parent]
        positions = _usable_positions(parent, table)
        count = -(-len(positions) // connection.source.get("chunk_rows", CHUNK_ROWS))
        for number in range(count):
            # Interleaved, so that each chunk spans the sky and an empty reply cannot be the right one.
            chunk = positions[number::count]
            checksum = hashlib.sha256(chunk.astype("<f8").tobytes()).hexdigest()
            request = {"radius_arcsec": float(radius), "positions_sha256": checksum}
            label = f"part {number + 1} of {count} around {parent}"
            for pairs in connection.part(request, partial(_ask, connection, chunk, radius), _pairs, label):
                pairs.remove_columns(["angDist", *_UPLOADED])
                parts.append(_not_yet_seen(pairs, seen))
    return parts


def probe(connection: Connection) -> tuple[Table, None]:
    positions = np.array([(ra, dec) for ra in (10.0, 40.0, 160.0, 200.0) for dec in (-30.0, 0.0, 30.0)])
    return _send(connection, positions, np.arange(len(positions)), NEAREST_ARCSEC, "best").content, None


def _not_yet_seen(rows: Table, seen: set[bytes]) -> Table:
    """A row comes once for each position near it, and no column is known to identify it."""
    cells = zip(*(column.tolist() for column in rows.itercols()), strict=True)
    is_new = np.zeros(len(rows), bool)
    for index, row in enumerate(cells):
        key = hashlib.blake2b(marshal.dumps(row, 2), digest_size=16).digest()
        is_new[index] = key not in seen
        seen.add(key)
    return rows[is_new]


def _usable_positions(parent: str, table: Table) -> np.ndarray:
    positions = np.column_stack([np.ma.filled(table[axis].astype(float), np.nan) for axis in ("ra", "dec")])
    usable = np.isfinite(positions[:, 0]) & (np.abs(positions[:, 1]) <= 90)
    if not usable.any():
        raise ArchiveError(f"no row of '{parent}' has a position to match around")
    if not usable.all():
        log.warning("%d of the %d rows of %s have no position to send", (~usable).sum(), len(usable), parent)
    return positions[usable]


def _ask(connection: Connection, positions: np.ndarray, radius: float) -> list[Reply]:
    everyone = np.arange(len(positions))
    within = _send(connection, positions, everyone, radius, "all")
    matched = np.unique(np.asarray(within.content[_ROW], dtype=int))
    # These are known to have a neighbour, so a reply that lacks one of them has stopped early.
    witnesses = matched[:: -max(1, len(matched) // _WITNESSES)]
    unmatched = np.setdiff1d(everyone, matched)
    nearest = _send(connection, positions, np.append(unmatched, witnesses), NEAREST_ARCSEC, "best")

    rows, distance = np.asarray(nearest.content[_ROW], dtype=int), np.asarray(nearest.content["angDist"])
    if not len(rows):
        raise Outage(f"nothing came back near {len(positions):,} positions; does the catalogue cover them?")
    lost = np.isin(rows[distance < 0.999 * radius], unmatched).sum() + (~np.isin(witnesses, rows)).sum()
    if lost:
        raise Outage(f"a reply is incomplete: two requests disagree about {lost:,} positions")
    return [within, nearest]


def _send(
    connection: Connection, positions: np.ndarray, rows: np.ndarray, radius: float, selection: str
) -> Reply:
    source = connection.source
    upload = Table([rows, positions[rows, 0] % 360, positions[rows, 1]], names=_UPLOADED)
    client = XMatchClass()
    client.URL = source["url"]
    # The client caches the service's list of tables even when told not to, and would keep an outage as that list.
    with TemporaryDirectory() as client.cache_location, connection.prepare(client._session):
        if not client.is_table_available(source["id"]):
            raise Outage(f"the service does not list the table {source['id']}; if that persists, check `id`")
        options = {"colRA1": _RA, "colDec1": _DEC, "selection": selection, "cache": False}
        raw = client.query_async(upload, f"vizier:{source['id']}", radius * units.arcsec, **options).content
    pairs = _pairs(raw)
    query = f"selection={selection} within {radius:g} arcsec of {len(rows)} positions"
    return Reply(query, raw, pairs, len(pairs))


def _pairs(raw: bytes) -> Table:
    table = read_votable(raw)
    if len(table) >= MOST_ROWS:
        raise ArchiveError(f"the reply reached the service's limit of {MOST_ROWS:,} rows; lower `chunk_rows`")
    if missing := [name for name in ("angDist", *_UPLOADED) if name not in table.colnames]:
        raise Outage(f"the reply lacks {', '.join(missing)}; its columns are {', '.join(table.colnames)}")
    # A position can come back with nothing beside it.
    return table[np.isfinite(np.ma.filled(table["angDist"], np.nan))]
