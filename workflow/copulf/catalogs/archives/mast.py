"""A cone of one of MAST's catalogues."""

import json

import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table
from astroquery.mast import CatalogsClass

from copulf.catalogs.archives.replies import Replies, Reply
from copulf.catalogs.archives.tables import check_row_count
from copulf.catalogs.archives.transport import ArchiveError, Connection, Outage, excerpt

MOST_ROWS = 50_000
_PROBE_RADIUS_DEG = 0.01
_INTEGERS = ("int", "short", "long", "number")
_FLOATS = ("float", "double", "decimal")


def fetch(replies: Replies) -> list[Table]:
    connection = replies.connection
    cone = connection.source["cone"]

    def ask() -> list[Reply[Table]]:
        raw = _send(connection, cone["radius_deg"])
        table = _table(raw)
        check_row_count(connection, len(table))
        return [Reply(json.dumps(cone), raw, table, len(table))]

    return replies.part({"cone": cone}, ask, _table)


def probe(connection: Connection) -> tuple[Table, None]:
    return _table(_send(connection, _PROBE_RADIUS_DEG)), None


def _send(connection: Connection, radius_deg: float) -> bytes:
    source = connection.source
    client = CatalogsClass()
    portal, url = client._portal_api_connection, source["url"].rstrip("/")
    portal.MAST_REQUEST_URL = f"{url}/api/v0/invoke"
    portal.COLUMNS_CONFIG_URL = f"{url}/portal/Mashup/Mashup.asmx/columnsconfig"
    portal.TIMEOUT = connection.setting("timeout")
    centre = SkyCoord(source["cone"]["ra"], source["cone"]["dec"], unit="deg")
    with connection.prepare(client._session):
        try:
            (page,) = client.query_region_async(
                centre, radius=radius_deg, catalog=source["id"], pagesize=MOST_ROWS, page=1
            )
        except TimeoutError as error:
            raise Outage(str(error)) from None
    return page.content


def _table(raw: bytes) -> Table:
    reply = json.loads(raw) or {}
    if reply.get("status") != "COMPLETE" or not reply.get("fields"):
        raise Outage(f"the service reports an error: {reply.get('msg') or excerpt(raw)}")
    rows = reply["data"]
    if len(rows) >= MOST_ROWS:
        raise ArchiveError(
            f"the reply reached the service's limit of {MOST_ROWS:,} rows; ask for a smaller `cone`"
        )
    if len(rows) != (counted := reply.get("paging", {}).get("rowsFiltered", len(rows))):
        raise Outage(f"{len(rows):,} rows arrived of the {counted:,} that the service counts")
    return Table({field["name"]: _column(field, rows) for field in reply["fields"]})


def _column(field: dict[str, str], rows: list[dict[str, object]]) -> MaskedColumn:
    cells = [row.get(field["name"]) for row in rows]
    kind = int if field["type"] in _INTEGERS else float if field["type"] in _FLOATS else str
    values = np.array([kind() if cell is None else cell for cell in cells], dtype=kind)
    return MaskedColumn(values, mask=[cell is None for cell in cells])
