"""Whole tables from VizieR's classic interface, which adds J2000 positions in degrees to any catalogue."""

from astropy.table import Table
from astroquery import cache_conf
from astroquery.vizier import VizierClass

from copulf.catalogs.archives.replies import Replies, Reply
from copulf.catalogs.archives.tables import check_row_count
from copulf.catalogs.archives.transport import Connection
from copulf.catalogs.archives.votable import read_votable


class _Vizier(VizierClass):
    """The client takes only a host's name; this takes a whole address."""

    def _server_to_url(self, return_type: str = "votable") -> str:
        return f"{self.VIZIER_SERVER.rstrip('/')}/{return_type}"


def fetch(replies: Replies) -> list[Table]:
    connection = replies.connection

    def ask() -> list[Reply[Table]]:
        query, raw = _send(connection, row_limit=-1)
        table = read_votable(raw)
        check_row_count(connection, len(table))
        return [Reply(query, raw, table, len(table))]

    return replies.part({}, ask, read_votable)


def probe(connection: Connection) -> tuple[Table, None]:
    return read_votable(_send(connection, row_limit=5)[1], few_rows=True), None


def _send(connection: Connection, row_limit: int) -> tuple[str, bytes]:
    source = connection.source
    client = _Vizier(columns=["**", "_RAJ2000", "_DEJ2000"], row_limit=row_limit, vizier_server=source["url"])
    # astroquery's cache would keep an outage for a week.
    with connection.prepare(client._session), cache_conf.set_temp("cache_active", False):
        query = client.get_catalogs_async(source["id"], get_query_payload=True)
        return query, client.get_catalogs_async(source["id"]).content
