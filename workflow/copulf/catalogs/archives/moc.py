"""Coverage maps from the CDS MOCServer."""

from astroquery.mocserver import MOCServerClass
from mocpy import MOC

from copulf.catalogs.archives.replies import Replies, Reply
from copulf.catalogs.archives.transport import ArchiveError, Connection, Outage, excerpt


def fetch(replies: Replies) -> MOC:
    connection = replies.connection
    (footprint,) = replies.part({"order": connection.source["order"]}, lambda: [ask(connection)], _parse)
    return footprint


def ask(connection: Connection) -> Reply[MOC]:
    source = connection.source
    client = MOCServerClass()
    client.URL = source["url"]
    criteria = f"ID={source['id']}"
    with connection.prepare(client._session):
        raw = client.query_async(
            criteria=criteria, return_moc=True, max_norder=source["order"], cache=False
        ).content
    footprint = _parse(raw)
    least, most = source.get("sky_fraction", (0, 1))
    if not least <= footprint.sky_fraction <= most:
        raise ArchiveError(
            f"the map covers {footprint.sky_fraction:.4g} of the sky, not {least:g} to {most:g}; "
            f"if that is right, set sources.{connection.name}.sky_fraction"
        )
    return Reply(criteria, raw, footprint, len(footprint.uniq_hpx))


def _parse(raw: bytes) -> MOC:
    try:
        footprint = MOC.from_str(raw.decode(errors="replace"))
    except OSError:
        raise Outage(f"the reply is not a coverage map: {excerpt(raw) or 'it is empty'}") from None
    if footprint.empty():
        raise Outage("the coverage map is empty; if that persists, check `id`")
    return footprint
