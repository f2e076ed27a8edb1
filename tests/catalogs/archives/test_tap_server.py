"""The TAP client against DaCHS, which .ci/start-tap-server starts with 2,500 rows and a limit of 1,000."""

import os

import numpy as np
import pytest

from copulf.catalogs.archives.connection import ArchiveError, Connection
from copulf.catalogs.archives.services import mismatches
from copulf.catalogs.sources import map_columns

pytestmark = pytest.mark.slow


@pytest.fixture
def source():
    url = os.environ.get("COPULF_TEST_TAP")
    if not url:
        pytest.skip("run .ci/start-tap-server and set COPULF_TEST_TAP=http://127.0.0.1:8080/tap")
    columns = {
        "id": {"names": ["designation"], "text": True},
        "ra": {"names": ["RAJ2000"], "unit": "deg"},
        "s60": {"names": ["S60"], "unit": "Jy"},
        "quality": {"names": ["quality"]},
    }
    return {"service": "tap", "url": url, "id": "copulf.sky", "rows": 2500, "retries": 0, "columns": columns}


def test_a_real_overflow_is_an_error_and_is_not_kept(source, obtain, tmp_path):
    with pytest.raises(ArchiveError, match=r"OVERFLOW.*`split`"):
        obtain(source)
    assert not list(tmp_path.glob("it.*"))


def test_split_gets_every_row_past_the_limit(source, obtain):
    raw = obtain(source | {"split": {"column": "raj2000", "from": 0, "to": 360, "parts": 3}})
    table, i = map_columns("it", source, raw[np.argsort(raw["seq"])]), np.arange(2500)
    assert list(table["id"]) == [f"source {number}" for number in i]
    expected = {"ra": (i * 0.144, 100), "s60": (i * 0.002, 7), "quality": (i % 4, 11)}
    for name, (values, null_every) in expected.items():
        assert np.array_equal(table[name].mask, i % null_every == 0)
        assert np.ma.allclose(table[name].value, values, rtol=1e-12)


def test_a_rejected_query_gives_the_servers_reason(source, obtain):
    with pytest.raises(ArchiveError, match="nosuch"):
        obtain(source | {"where": "nosuch > 1"})


def test_the_quick_check(source, tmp_path):
    assert mismatches(Connection("it", source, tmp_path)) == []
    wrong = source | {"rows": 9, "columns": {"z": {"names": ["z"]}}}
    columns, rows = mismatches(Connection("it", wrong, tmp_path))
    assert "arrived are: seq, designation, raj2000" in columns
    assert "has 2,500 rows, not 9" in rows
