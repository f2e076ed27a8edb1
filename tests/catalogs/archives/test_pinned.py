from dataclasses import replace

import pytest

from copulf.catalogs.archives import plan, services
from copulf.catalogs.archives.connection import ArchiveError, Connection
from copulf.catalogs.archives.services import mismatches
from copulf.core.errors import InputError

CONTENT = b"a,b\n1,2\n" * 1000


@pytest.fixture
def connection(archive, tmp_path):
    return Connection("it", archive.offer("file", "x.csv", CONTENT, saved_as="survey/x.csv"), tmp_path)


@pytest.mark.parametrize("fault", [{"status": 500}, {"hang_up_at": 0.5}, {"body": b"<html>Sign in</html>"}])
def test_a_passing_fault_is_retried(archive, connection, tmp_path, fault):
    archive.tamper = lambda answer: vars(answer).update(fault if len(archive.answers) < 3 else {})
    services.obtain(connection, tmp_path / "got")
    assert (tmp_path / "got").read_bytes() == CONTENT


def test_a_checksum_mismatch_names_both_sums(archive, connection, tmp_path):
    archive.content["x.csv"] += b"3,4\n"
    with pytest.raises(ArchiveError, match=f"'it'.*checksum mismatch.*not {connection.source['sha256']}"):
        services.obtain(connection, tmp_path / "got")


def test_a_mirror_is_checked_and_never_falls_back_on_the_network(archive, connection, tmp_path):
    with pytest.raises(InputError, match=r"not in the mirror: .*survey/x.csv is missing"):
        services.obtain(replace(connection, mirror=tmp_path), tmp_path / "got")
    (tmp_path / "survey").mkdir()
    (tmp_path / "survey/x.csv").write_bytes(CONTENT[:-1])
    with pytest.raises(InputError, match="checksum mismatch"):
        services.obtain(replace(connection, mirror=tmp_path), tmp_path / "got")
    assert "checksum mismatch" in mismatches(replace(connection, mirror=tmp_path))[0]
    (tmp_path / "survey/x.csv").write_bytes(CONTENT)
    services.obtain(replace(connection, mirror=tmp_path), tmp_path / "got")
    assert (tmp_path / "got").read_bytes() == CONTENT
    assert not archive.answers


def test_a_plan_that_cannot_work_is_refused_whole():
    file = {"service": "file", "url": "http://127.0.0.1/x", "saved_as": "x"}
    match = {"service": "xmatch", "around": {"onee": 1, "match": 1}}
    tap = {"service": "tap", "split": {"from": 1, "to": 0}}
    with pytest.raises(InputError) as caught:
        plan.check_plan({"one": file, "two": file, "match": match, "../up": tap})
    for problem in ("same file", "did you mean 'one'", "itself a match", "a file's name", "must be below"):
        assert problem in str(caught.value)
