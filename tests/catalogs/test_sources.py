import subprocess
import sys

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table
from mocpy import MOC

from copulf.catalogs.archives.plan import check_plan, is_download
from copulf.catalogs.sources import map_columns, read_footprint, read_source
from copulf.core.errors import InputError
from copulf.core.settings import WORKFLOW_ROOT, problems, read_yaml, schema

SOURCES = read_yaml(WORKFLOW_ROOT / "config" / "sources.yaml")


def mapped(table, **definition):
    return map_columns("it", {"columns": {"x": definition}}, Table(table))["x"]


def test_the_table_of_sources_is_valid_and_credits_everyone():
    check_plan(SOURCES)
    for source in SOURCES.values():
        assert not list(problems(source, schema("source")))
        assert source["citation"]


def test_an_exact_name_beats_a_similar_one():
    assert mapped({"MCz": [1], "z": [2]}, names=["MC_z", "z"])[0] == 2
    assert mapped({"MCz": [1], "e_MCz": [2]}, names=["MC_z"])[0] == 1
    with pytest.raises(InputError, match="could be any of Rmag, rmag"):
        mapped({"Rmag": [1], "rmag": [2]}, names=["RMAG"])


def test_missing_columns_are_reported_together_with_those_that_arrived():
    with pytest.raises(InputError) as caught:
        map_columns("iifscz", SOURCES["iifscz"], Table({"zmag": [17.0], "S60um": [1.0]}))
    for part in ("sources.iifscz.columns.z:", "sources.iifscz.columns.s100:", "arrived are: zmag, S60um"):
        assert part in str(caught.value)


def test_null_codes_and_impossible_values_are_masked():
    values = MaskedColumn([-999.9, -99, 0, 0.7, 99, np.nan, 5], mask=[0] * 6 + [1], dtype=np.float32)
    assert mapped({"a": values}, names=["a"], nulls=[-999.9]).tolist() == [None, -99, 0, 0.7, 99, None, None]
    assert mapped({"a": values}, names=["a"], above=0, below=90).compressed().tolist() == [0.7]


def test_a_stated_unit_is_converted_or_refused():
    table = {"a": MaskedColumn([600], unit="mJy")}
    assert mapped(table, names=["a"], unit="Jy").quantity.to_value("Jy") == pytest.approx([0.6])
    with pytest.raises(InputError, match="declared in 'mJy', which cannot be read as mag"):
        mapped(table, names=["a"], unit="mag")


def test_text_has_its_spaces_collapsed_and_is_never_taken_for_a_number():
    assert mapped({"a": [b"Galaxy  (Star?) ", b" "]}, names=["a"], text=True).tolist() == [
        "Galaxy (Star?)",
        None,
    ]
    with pytest.raises(InputError, match="not a number"):
        mapped({"RAJ2000": ["03 32 25.0"]}, names=["_RAJ2000"], unit="deg")


def test_long_ids_keep_every_digit():
    assert mapped({"a": [2**62 + 1]}, names=["a"])[0] == 2**62 + 1


def test_a_wrong_number_of_rows_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="has 1 rows, not 2"):
        read_source("it", {"rows": 2}, tmp_path / "t.csv")


def test_the_pinned_files_are_those_of_the_mirror_and_can_be_read(shared):
    listing = Table.read(shared / "catalogs/SOURCES.tsv", format="ascii.tab")
    pins = {file: (url, checksum) for file, url, checksum in listing}
    tables = {}
    for name, source in SOURCES.items():
        if is_download(source):
            assert (source["url"], source["sha256"]) == pins[source["saved_as"]]
            tables[name] = read_source(name, source, shared / "catalogs" / source["saved_as"])
    assert tables["bai_table2"]["fuv"].count() == 2335
    # Just south of the equator, only the sign's column says so.
    assert np.any((tables["bai_table1"]["dec"] > -1) & (tables["bai_table1"]["dec"] < 0))


def test_recorded_akari_rows(shared):
    raw = Table.read(shared / "service-replies/vizier_tap/sample_II_298_fis.csv")
    table = map_columns("akari_fis", SOURCES["akari_fis"], raw)
    assert list(table["s90"]) == list(raw["S90"])
    assert list(table["q140"]) == [1, 1, 1]


def test_b1950_positions_are_not_taken_for_j2000(shared):
    raw = Table.read(shared / "service-replies/vizier_tap/sample_II_156A_main.csv")
    with pytest.raises(InputError, match="no column is called '_RAJ2000'") as caught:
        map_columns("iras_fsc", SOURCES["iras_fsc"], raw)
    assert "columns.s60" not in str(caught.value)


def test_the_real_sdss_footprint(shared):
    path = shared / "catalogs/footprints/P-SDSS9-r.fits"
    footprint, source = read_footprint(path), SOURCES["sdss_footprint"]
    assert read_footprint(Table(Table.read(path), names=["UNIQ"])).symmetric_difference(footprint).empty()
    least, most = source["sky_fraction"]
    assert least < footprint.degrade_to_order(source["order"]).sky_fraction < most


def test_a_file_that_is_no_footprint(tmp_path):
    Table({"a": [1.0]}).write(tmp_path / "table.fits")
    MOC.new_empty(5).save(tmp_path / "empty.fits")
    for name in ("table.fits", "empty.fits"):
        with pytest.raises(InputError, match="coverage map"):
            read_footprint(tmp_path / name)


def test_reading_a_source_imports_no_client():
    code = "import sys, copulf.catalogs.sources; print({'astroquery', 'pyvo', 'requests'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
