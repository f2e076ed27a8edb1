"""The services that answer in one request: VizieR's classic interface, MAST's cones, and the CDS MOCServer.

Each has a function that asks, for a few rows if need be, and one that reads the reply. Their clients are imported
only when they are used, because each is slow to import.
"""

import json
from typing import Any

import numpy as np
from astropy.table import MaskedColumn, Table

from copulf.catalogs.archives.connection import ArchiveError, Connection, Outage, Reply, excerpt
from copulf.catalogs.archives.votable import read_votable

MOST_ROWS = 50_000
_PROBE_RADIUS_DEG = 0.01
_INTEGERS, _FLOATS = ("int", "short", "long", "number"), ("float", "double", "decimal")


def fetch(connection: Connection, parents: object = None) -> list[Any]:
    source = connection.source
    request: dict[str, Any] = {key: source[key] for key in ("cone", "order") if key in source}
    return connection.part(request, lambda: [_checked(connection)], _SERVICES[source["service"]][1])


def probe(connection: Connection) -> tuple[Any, None]:
    if connection.source["service"] == "moc":
        return _checked(connection).content, None
    ask, read = _SERVICES[connection.source["service"]]
    if not len(table := read(ask(connection, True)[1], True)) and connection.source["service"] == "vizier":
        connection.check_row_count(0)
    return table, None


def _checked(connection: Connection) -> Reply:
    ask, read = _SERVICES[connection.source["service"]]
    query, raw = ask(connection, False)
    if isinstance(content := read(raw), Table):
        connection.check_row_count(len(content))
        return Reply(query, raw, content, len(content))
    least, most = connection.source.get("sky_fraction", (0, 1))
    if not least <= content.sky_fraction <= most:
        raise ArchiveError(
            f"the map covers {content.sky_fraction:.4g} of the sky, not {least:g} to {most:g}; "
            f"if that is right, set sources.{connection.name}.sky_fraction"
        )
    return Reply(query, raw, content, len(content.uniq_hpx))


def _ask_vizier(connection: Connection, few_rows: bool) -> tuple[str, bytes]:
    """This interface adds J2000 positions in degrees to any catalogue."""
    from astroquery import cache_conf
    from astroquery.vizier import VizierClass

    client = VizierClass(columns=["**", "_RAJ2000", "_DEJ2000"], row_limit=5 if few_rows else -1)
    # The client itself takes only a host's name, and not a whole address.
    url = connection.source["url"].rstrip("/")
    client._server_to_url = lambda return_type="votable": f"{url}/{return_type}"
    # astroquery's cache would keep an outage for a week.
    with connection.prepare(client._session), cache_conf.set_temp("cache_active", False):
        query = client.get_catalogs_async(connection.source["id"], get_query_payload=True)
        return query, client.get_catalogs_async(connection.source["id"]).content


def _ask_mast(connection: Connection, few_rows: bool) -> tuple[str, bytes]:
    from astropy.coordinates import SkyCoord
    from astroquery.mast import CatalogsClass

    client, source, cone = CatalogsClass(), connection.source, connection.source["cone"]
    portal, url = client._portal_api_connection, source["url"].rstrip("/")
    portal.MAST_REQUEST_URL = f"{url}/api/v0/invoke"
    portal.COLUMNS_CONFIG_URL = f"{url}/portal/Mashup/Mashup.asmx/columnsconfig"
    portal.TIMEOUT = connection.setting("timeout")
    centre = SkyCoord(cone["ra"], cone["dec"], unit="deg")
    radius = _PROBE_RADIUS_DEG if few_rows else cone["radius_deg"]
    with connection.prepare(client._session):
        (page,) = client.query_region_async(
            centre, radius=radius, catalog=source["id"], pagesize=MOST_ROWS, page=1
        )
    return json.dumps(cone), page.content


def _read_mast(raw: bytes, few_rows: bool = False) -> Table:
    reply = json.loads(raw) or {}
    if reply.get("status") != "COMPLETE" or not reply.get("fields"):
        raise Outage(f"the service reports an error: {reply.get('msg') or excerpt(raw)}")
    if len(rows := reply["data"]) >= MOST_ROWS:
        raise ArchiveError(f"the reply reached the service's limit of {MOST_ROWS:,} rows; narrow the `cone`")
    if len(rows) != (counted := reply.get("paging", {}).get("rowsFiltered", len(rows))):
        raise Outage(f"{len(rows):,} rows arrived of the {counted:,} that the service counts")
    table = Table()
    for field in reply["fields"]:
        cells = [row.get(field["name"]) for row in rows]
        kind = int if field["type"] in _INTEGERS else float if field["type"] in _FLOATS else str
        values = np.array([kind() if cell is None else cell for cell in cells], dtype=kind)
        table[field["name"]] = MaskedColumn(values, mask=[cell is None for cell in cells])
    return table


def _ask_moc(connection: Connection, few_rows: bool) -> tuple[str, bytes]:
    from astroquery.mocserver import MOCServerClass

    client, criteria, order = MOCServerClass(), f"ID={connection.source['id']}", connection.source["order"]
    client.URL = connection.source["url"]
    with connection.prepare(client._session):
        reply = client.query_async(criteria=criteria, return_moc=True, max_norder=order, cache=False)
    return criteria, reply.content


def _read_moc(raw: bytes) -> Any:
    from mocpy import MOC

    try:
        footprint = MOC.from_str(raw.decode(errors="replace"))
    except OSError:
        raise Outage(f"the reply is not a coverage map: {excerpt(raw) or 'it is empty'}") from None
    if footprint.empty():
        raise Outage("the coverage map is empty; if that persists, check `id`")
    return footprint


_SERVICES: dict[str, Any] = {
    "vizier": (_ask_vizier, read_votable),
    "mast": (_ask_mast, _read_mast),
    "moc": (_ask_moc, _read_moc),
}
