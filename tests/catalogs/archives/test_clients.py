"""The real clients, over HTTP on loopback: what arrives when all is well, and every way in which it may not be."""

import errno
import fcntl
import gzip
import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table, vstack
from mocpy import MOC

from copulf.catalogs.archives import single_requests, xmatch
from copulf.catalogs.archives.connection import ArchiveError, Connection
from copulf.catalogs.archives.services import obtain as obtain_into
from copulf.catalogs.sources import read_footprint
from copulf.core.files import read_json, sha256
from support.archive import ERROR, OVERFLOW, Archive, written_by_astropy

HTML = b"<html><body><h1>Down for maintenance</h1></body></html>"
SPLIT = {"column": "Seq", "from": 0, "to": 120, "parts": 4}
FOOTPRINT = "3/1-40 5/1000-1100"
# The answer that carries each service's data.
DATA = {"tap": "select", "vizier": "vizier", "xmatch": "all", "mast": "mast", "moc": "moc"}


@pytest.fixture
def fetcher(archive, galaxies, obtain):
    """For a service, a function that fetches `galaxies` from it."""

    def for_service(service, **settings):
        positions = Table({"ra": galaxies["RAJ2000"], "dec": galaxies["DEJ2000"]})
        id, content, needed = {
            "tap": ("II/1/main", galaxies, {}),
            "vizier": ("II/1/main", galaxies, {"rows": 120}),
            "xmatch": ("II/1/main", galaxies, {"around": {"parent": 1}}),
            "mast": ("Galex", positions, {"cone": {"ra": 10, "dec": 0, "radius_deg": 1}}),
            "moc": ("CDS/P/X", MOC.from_str(FOOTPRINT), {"order": 5}),
        }[service]
        source = archive.offer(service, id, content, **needed | settings)
        return lambda mirror=None: obtain(source, mirror, parent=positions)

    return for_service


def spoil(archive, kind, change, times=None):
    """Apply `change` to the answers of a kind: to all, or to those whose numbers (from 1) are in `times`."""

    def tamper(answer):
        if answer.kind == kind and (times is None or archive.counts[kind] in times):
            vars(answer).update(change(answer) if callable(change) else change)

    archive.tamper = tamper


def kept(tmp_path):
    return sorted(tmp_path.glob("it.replies/*"))


def assert_same(got, expected):
    assert got.colnames == expected.colnames
    for name in expected.colnames:
        assert got[name].tolist() == expected[name].tolist()
        assert got[name].unit == expected[name].unit


@pytest.mark.parametrize("service", ["tap", "vizier", "xmatch"])
def test_every_row_and_column_arrives(fetcher, galaxies, service):
    assert_same(fetcher(service)(), galaxies)


@pytest.mark.parametrize("serialisation", ["tabledata", "binary", "binary2"])
def test_a_compressed_reply_from_another_writer(fetcher, archive, galaxies, serialisation):
    body = gzip.compress(written_by_astropy(galaxies, serialisation))
    spoil(archive, "select", {"body": body, "headers": {"Content-Encoding": "gzip"}})
    assert_same(fetcher("tap")(), galaxies)


FAULTS = {
    "html": ({"body": HTML}, "gave up after 3 attempts"),
    "empty": ({"body": b""}, "gave up after 3 attempts"),
    "502": ({"body": HTML, "status": 502}, "3 attempts: HTTP 502 .*Down for maintenance"),
    "503": ({"status": 503}, "3 attempts: HTTP 503"),
    "429": ({"status": 429}, "3 attempts: HTTP 429"),
    "403": ({"status": 403}, r"\): HTTP 403 .*may ban"),
    "hang-up": ({"hang_up_at": 0.9}, "3 attempts: .*IncompleteRead"),
}
VOTABLE_FAULTS = {
    "error first": ({"before": ERROR}, "the database went away"),
    "error after rows": ({"after": ERROR}, "the database went away"),
    "overflow": ({"after": OVERFLOW}, "row limit"),
    "cut XML": (lambda answer: {"body": answer.content()[:-2000]}, "cut short"),
    "cut after the rows": (lambda answer: {"body": answer.content()[:-20]}, "cut short"),
    "no table": ({"body": b"<VOTABLE><RESOURCE/></VOTABLE>"}, "holds no table"),
    "no rows": (lambda answer: {"table": answer.table[:0]}, "0 rows arrived|no rows|incomplete"),
    "silently short": (lambda answer: {"table": answer.table[:50]}, "50 rows|incomplete"),
}


@pytest.mark.parametrize(
    ("service", "fault"),
    [(service, fault) for service in DATA for fault in FAULTS]
    + [(service, fault) for service in ("tap", "vizier", "xmatch") for fault in VOTABLE_FAULTS],
)
def test_a_bad_reply_is_an_error_and_is_cached_nowhere(fetcher, archive, tmp_path, service, fault):
    change, message = (FAULTS | VOTABLE_FAULTS)[fault]
    fetch = fetcher(service)
    spoil(archive, DATA[service], change)
    with pytest.raises(ArchiveError, match=message) as caught:
        fetch()
    assert str(caught.value).startswith(f"Source 'it' ({archive.url}")
    assert not kept(tmp_path)
    assert not (tmp_path / "it.fits").exists()
    spoil(archive, None, {})
    fetch()
    assert kept(tmp_path)


@pytest.mark.parametrize("service", DATA)
def test_a_silent_server_times_out(fetcher, archive, service):
    release = threading.Event()
    archive.tamper = lambda answer: release.wait(60)
    with pytest.raises(ArchiveError, match="1 attempt: ReadTimeout"):
        fetcher(service, timeout=0.05, retries=0)()
    release.set()


def test_a_server_that_is_down(obtain, galaxies):
    with Archive() as archive:
        source = archive.offer("tap", "t", galaxies)
    with pytest.raises(ArchiveError, match="3 attempts: ConnectionError"):
        obtain(source)


def test_waits_double_and_obey_retry_after_up_to_a_bound(fetcher, archive, monkeypatch):
    waits = []
    monkeypatch.setattr("copulf.catalogs.archives.connection.time.sleep", waits.append)
    asked = {4: "100", 5: "99999"}
    spoil(
        archive,
        "select",
        lambda _: {"status": 503, "headers": {"Retry-After": asked.get(archive.counts["select"], "")}},
        range(1, 6),
    )
    assert len(fetcher("tap", retries=5, retry_wait=5)()) == 120
    assert waits == [5, 10, 20, 100, 600]


def test_a_rejected_query_is_not_repeated_and_gives_the_services_reason(fetcher, archive):
    with pytest.raises(ArchiveError, match=r"HTTP 400 .*no such column: _RA_icrs"):
        fetcher("tap", where="_RA_icrs > 0")()
    assert len(archive.answers) == 1


def test_only_allowed_hosts_are_contacted(fetcher, archive, monkeypatch):
    monkeypatch.setenv("COPULF_ALLOWED_HOSTS", "localhost")
    for service in DATA:
        with pytest.raises(ArchiveError, match="not among COPULF_ALLOWED_HOSTS"):
            fetcher(service)()
    assert not archive.answers


def test_a_host_gets_one_request_at_a_time_even_without_flock(archive, galaxies, tmp_path, monkeypatch):
    def unavailable(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", unavailable)
    source = archive.offer("tap", "t", galaxies)
    archive.tamper = lambda answer: threading.Event().wait(0.02)

    def fetch(name):
        obtain_into(Connection(name, source, tmp_path), tmp_path / f"{name}.fits", {})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(fetch, "abcd"))
    assert (archive.counts["select"], archive.most_at_once) == (4, 1)


def test_each_part_is_logged(fetcher, caplog):
    caplog.set_level(logging.INFO, "copulf")
    fetcher("tap", split=SPLIT)()
    assert "it: part 4 of 4 arrived, 30 rows" in caplog.text


@pytest.mark.parametrize("service", DATA)
def test_replies_are_kept_with_their_record_and_replay_offline(fetcher, archive, tmp_path, service):
    fetch = fetcher(service)
    first = fetch()
    (record,) = tmp_path.glob("it.replies/*.json")
    content = read_json(record)
    assert content["date"].endswith("+00:00")
    assert content["replies"][0]["rows"] == (
        len(MOC.from_str(FOOTPRINT).uniq_hpx) if service == "moc" else 120
    )
    assert content["replies"][0]["query"]
    assert content["replies"][0]["sha256"] == sha256(record.with_suffix(".0.raw"))

    archive.answers.clear()
    assert_same(fetch(), first)
    mirror = tmp_path / "mirror"
    mirror.mkdir()
    raw = (tmp_path / "it.replies").rename(mirror / "it.replies") / record.with_suffix(".0.raw").name
    assert_same(fetch(mirror), first)
    raw.write_bytes(raw.read_bytes() + b" ")
    with pytest.raises(ArchiveError, match="the mirror has no intact reply"):
        fetch(mirror)
    assert not archive.answers


def test_a_failed_download_resumes_at_its_first_missing_or_damaged_part(fetcher, archive, galaxies, tmp_path):
    fetch = fetcher("tap", split=SPLIT, retries=0)
    spoil(archive, "select", {"status": 503}, [4])
    with pytest.raises(ArchiveError):
        fetch()
    next(tmp_path.glob("it.replies/*.raw")).write_bytes(b"damaged")
    assert_same(fetch(), galaxies)
    assert archive.counts["select"] == 4 + 2


def test_parts_hold_rows_that_are_null_or_outside_the_split(fetcher, galaxies):
    got = fetcher(
        "tap", split={"column": "S60", "from": 1, "to": 5, "parts": 7}, where="Seq < 9 OR Seq > 30"
    )()
    assert sorted(got["Seq"]) == [*range(9), *range(31, 120)]


def test_a_table_of_the_wrong_length_is_refused_before_it_is_downloaded(fetcher, archive):
    with pytest.raises(ArchiveError, match=r"has 120 rows, not 200 to 300.*set sources.it.rows"):
        fetcher("tap", rows=[200, 300])()
    assert archive.counts == {"count": 1}


def test_a_part_that_is_wrongly_counted_as_empty_is_not_kept(fetcher, archive, tmp_path):
    def tamper(answer):
        if "IS NULL" in answer.asked:
            answer.table = Table({"n": [0]}) if answer.kind == "count" else answer.table[:0]
            answer.after = ""

    archive.tamper = tamper
    with pytest.raises(ArchiveError, match="the parts hold 90 rows but the whole table has 120"):
        fetcher("tap", split=SPLIT)()
    assert not kept(tmp_path)


def test_identifiers_stay_identifiers_in_a_query(archive, galaxies, obtain):
    source = archive.offer("tap", "t", galaxies) | {"id": 't";DROP'}
    with pytest.raises(ArchiveError):
        obtain(source)
    assert archive.answers == [("count", 'SELECT COUNT(*) AS n FROM "t"";DROP"')]


def test_vizier_adds_positions_in_degrees(archive, galaxies, obtain):
    galaxies["_RAJ2000"], galaxies["_DEJ2000"] = galaxies["RAJ2000"], galaxies["DEJ2000"]
    assert obtain(archive.offer("vizier", "t", galaxies, rows=120)).colnames[:2] == ["_RAJ2000", "_DEJ2000"]


@pytest.mark.parametrize(
    ("reply", "rows", "message"),
    [
        ("no_server_error.xml", 120, "3 attempts: .*The database is not currently reachable"),
        ("viz.xml", 120, "holds 360 tables; set `id` to one of them"),
        # Cut at the client's default limit, with nothing in the reply to say so.
        ("kang2010.xml", [51, 1000], "has 50 rows, not 51 to 1,000"),
    ],
)
def test_recorded_vizier_failures(fetcher, archive, shared, tmp_path, reply, rows, message):
    spoil(archive, "vizier", {"body": (shared / "service-replies/vizier" / reply).read_bytes()})
    with pytest.raises(ArchiveError, match=message):
        fetcher("vizier", rows=rows)()
    assert not kept(tmp_path)


def test_xmatch_gives_every_neighbour_and_else_the_nearest_row_once(archive, obtain):
    rng = np.random.default_rng(2)
    survey = Table({"RAJ2000": rng.uniform(-0.3, 0.3, 900) % 360, "DEJ2000": rng.uniform(0, 0.6, 900)})
    survey["ra"] = np.arange(900)  # The name of a column of the parent too.
    parent = Table({"ra": rng.uniform(-0.5, 0.5, 300), "dec": rng.uniform(0, 0.6, 300)})
    sky = SkyCoord(survey["RAJ2000"], survey["DEJ2000"], unit="deg")
    arcsec = SkyCoord(parent["ra"], parent["dec"], unit="deg")[:, None].separation(sky).arcsec
    expected = {*np.nonzero(arcsec <= 30)[1], *arcsec.argmin(axis=1)[arcsec.min(axis=1) <= 180]}

    got = obtain(archive.offer("xmatch", "t", survey, around={"p": 30}, chunk_rows=100), p=parent)
    assert sorted(got["ra"]) == sorted(expected)
    assert got.colnames == survey.colnames
    assert archive.counts["all"] == 3


def test_xmatch_sends_no_masked_or_nan_position_and_counts_them(archive, galaxies, obtain, caplog):
    parent = Table(
        {"ra": MaskedColumn(galaxies["RAJ2000"][:4], mask=[1, 0, 0, 0]), "dec": galaxies["DEJ2000"][:4]}
    )
    parent["dec"][1] = np.nan
    assert list(obtain(archive.offer("xmatch", "t", galaxies, around={"p": 1}), p=parent)["Seq"]) == [2, 3]
    assert "2 of the 4 rows of p have no position" in caplog.text


def test_xmatch_rows_that_come_back_twice_or_empty(fetcher, archive, galaxies):
    def repeated(answer):
        return {"table": vstack([answer.table, answer.table[:5], answer.table[:2][list(xmatch._UPLOADED)]])}

    spoil(archive, "all", repeated)
    assert_same(fetcher("xmatch")(), galaxies)


@pytest.mark.parametrize("rows", [0, 10])
def test_xmatch_notices_a_short_reply_about_coverage(fetcher, archive, rows):
    spoil(archive, "best", lambda answer: {"table": answer.table[:rows]})
    with pytest.raises(ArchiveError, match=r"nothing came back|incomplete"):
        fetcher("xmatch")()


def test_xmatch_outside_the_survey_is_an_error_and_no_list_of_non_detections(archive, galaxies, obtain):
    with pytest.raises(ArchiveError, match="does the catalogue cover them"):
        obtain(
            archive.offer("xmatch", "t", galaxies, around={"p": 1}), p=Table({"ra": [200.0], "dec": [0.0]})
        )


def test_xmatch_does_not_remember_an_outage_as_its_list_of_tables(fetcher, archive):
    spoil(archive, "list", {"body": HTML}, [1])
    assert len(fetcher("xmatch")()) == 120


def test_xmatch_refuses_a_recorded_reply_that_is_no_votable(fetcher, archive, shared):
    spoil(archive, "all", {"body": (shared / "service-replies/xmatch/query_res.csv").read_bytes()})
    with pytest.raises(ArchiveError, match="not a VOTable: angDist,ra,dec"):
        fetcher("xmatch")()


@pytest.mark.parametrize(("service", "module"), [("xmatch", xmatch), ("mast", single_requests)])
def test_a_reply_at_the_services_silent_limit_is_refused(fetcher, monkeypatch, service, module):
    monkeypatch.setattr(module, "MOST_ROWS", 120)
    with pytest.raises(ArchiveError, match="limit of 120 rows"):
        fetcher(service)()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"status": "ERROR", "msg": "no database"}, "no database"),
        ({"status": "EXECUTING"}, "Timeout limit"),
        ({"paging": {"rowsFiltered": 500}}, "120 rows arrived of the 500"),
        ({"data": [], "paging": {}}, "no rows"),
    ],
)
def test_mast_failures(fetcher, archive, tmp_path, change, message):
    spoil(archive, "mast", lambda answer: {"body": json.dumps(json.loads(answer.body) | change).encode()})
    with pytest.raises(ArchiveError, match=message):
        fetcher("mast", retries=0, timeout=0.5 if "Timeout" in message else 60)()
    assert not kept(tmp_path)


def test_a_footprint_arrives_whole(fetcher, tmp_path):
    fetcher("moc", sky_fraction=[0.05, 0.07])()
    assert read_footprint(tmp_path / "it.fits") == MOC.from_str(FOOTPRINT)


@pytest.mark.parametrize(
    ("body", "message"), [(b"5/", "map is empty"), (b"3/1-4", "covers 0.005208 of the sky")]
)
def test_an_empty_or_partial_footprint_is_refused(fetcher, archive, tmp_path, body, message):
    spoil(archive, "moc", {"body": body})
    with pytest.raises(ArchiveError, match=message):
        fetcher("moc", sky_fraction=[0.05, 0.07])()
    assert not kept(tmp_path)
