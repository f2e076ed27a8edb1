import csv
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from numpy.testing import assert_array_equal

from copulf.core.errors import InputError
from copulf.samples.recipe import build_sample
from copulf.samples.standard import read_sample, write_sample
from support.full_sample import assert_same, full_sample

TABLE = """\
id,z,log_l_tir,log_l_fuv,tir_is_limit,fuv_is_limit,log_l_tir_cut,log_l_fuv_cut
a,0.61,10.6,9.5,false,false,10.2,9.1
b,0.65,10.3,9.2,true,false,,9.15
c,0.7,11,8.7,false,true,10.35,9.2
"""


def saved(tmp_path, content=TABLE):
    (tmp_path / "field_a.csv").write_text(content)
    return tmp_path / "field_a.csv"


@pytest.mark.parametrize(
    "opened",
    [str, Table.read, pd.read_csv, lambda path: pd.read_csv(path, index_col="id").convert_dtypes()],
    ids=["path", "table", "frame", "nullable frame"],
)
def test_the_eight_columns(tmp_path, opened):
    sample = read_sample(opened(saved(tmp_path)))
    assert list(sample.bands) == ["fuv", "tir"]
    assert sample.id.tolist() == ["a", "b", "c"]
    assert_array_equal(sample.bands["tir"].cut, [10.2, np.nan, 10.35])
    assert sample.bands["fuv"].is_limit.tolist() == [False, False, True]
    assert sample.name == ("field_a" if opened is str else "sample")
    assert read_sample(sample) is sample


def test_other_bands_marked_limits_and_units():
    table = Table({"id": [1, 2], "z": [-0.001, 0.0005], "distance": [800, 2000], "log_l_radio": ["5", "<4"]})
    table["log_l_radio_cut"], table["log_l_radio_error"], table["distance"].unit = np.nan, 0.1, "kpc"
    sample = read_sample(table, area_deg2=2)
    assert sample.bands.keys() == {"radio"}
    assert sample.bands["radio"].is_limit.tolist() == [False, True]
    assert (sample.distance.tolist(), sample.area_deg2) == ([0.8, 2], 2)
    assert "'log_l_radio_error' was not used" in sample.notes[0]


def test_a_vine_accepts_missing_masses_and_needs_no_cuts():
    table = {"id": [1, 2], "z": [0.1, 0.1], "log_l_h2": [9, -99], "log_l_hi": [9, 9], "log_l_mstar": [10, 10]}
    sample = read_sample(table | {f"{band}_is_limit": [0, 0] for band in ("h2", "hi", "mstar")})
    assert list(sample.bands) == ["mstar", "hi", "h2"]
    assert sample.bands["h2"].quantity == "mass"
    assert sample.bands["h2"].detected.tolist() == [True, False]


def test_the_export_round_trips_and_astropy_reads_it(tmp_path):
    path = tmp_path / "sample.ecsv"
    write_sample(full_sample(), path)
    assert_same(read_sample(path), full_sample())
    assert_same(read_sample(Table.read(path)), full_sample())
    rows = csv.reader(line for line in path.read_text(encoding="utf-8").splitlines() if line[0] != "#")
    assert not any(cell.startswith(("=", "-", "+", "@")) for row in rows for cell in row)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c,0.7", "a,0.7", r"duplicate ids: line 2 \(id 'a'\), line 4"),
        ("c,0.7", ",0.7", "no id: line 4"),
        ("0.65", "0", "z is not positive: line 3"),
        ("0.65", "19500", "km/s"),
        ("10.3,9.2", "10.3,9.1", r"passes no cut .*line 3 \(id 'b'\)"),
        ("true,false", "true,true", "upper limit in every band.*line 3"),
        ("10.6", "-99", "log_l_tir is blank or a null code.*line 2"),
        ("10.6", "inf", "log_l_tir is infinite: line 2"),
        ("10.6", "4e10", "line 2.*logarithms"),
        ("10.6", "44.2", "line 2.*erg/s"),
        ("tir_is_limit", "tir_limit", "no column 'tir_is_limit'.*is it 'tir_limit'"),
        ("log_l_fuv_cut", "cut", "no column 'log_l_fuv_cut'"),
        ("log_l_fuv,", "fuv,", "no column 'log_l_fuv'"),
        (TABLE[TABLE.index("a,0.61") :], "", "empty"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=f"(?s)field_a.csv.*{message}"):
        read_sample(saved(tmp_path, TABLE.replace(old, new)))


def test_all_mistakes_come_in_one_message(tmp_path):
    table = Table.read(saved(tmp_path, TABLE.replace("b,", "a,")))
    table["weight"], table["log_l_fuv_err"] = [1, 0, 1], [-0.1, 0.1, np.nan]
    with pytest.raises(InputError) as raised:
        read_sample(table, selection="both", z_range=(0.6, 0.69), area_deg2=50_000)
    lines = str(raised.value).splitlines()[1:]
    expected = ["area", "duplicate", "z is outside", "weight", "fails a cut", "log_l_fuv_err"]
    assert len(lines) == len(expected)
    assert all(word in line for word, line in zip(expected, lines, strict=True))
    assert "row 3" not in lines[-1]


def test_jobs_that_only_load_and_check_a_sample_import_no_table_library():
    code = "import sys, copulf.samples.validation, copulf.samples.storage; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "pyarrow", "astropy.table"} & set(modules)


def test_declared_units_are_converted(tmp_path):
    table, plain = Table.read(saved(tmp_path)), read_sample(saved(tmp_path))
    table["log_l_tir_err"], table["distance"] = 0.1, 3.5
    for name in ("log_l_tir", "log_l_tir_cut"):
        table[name] += np.log10(3.828e26)
    for name in ("log_l_tir", "log_l_tir_cut", "log_l_tir_err"):
        table[name].unit = "log(W)"
    table["log_l_fuv"].unit, table["log_l_fuv_cut"].unit, table["distance"].unit = "Lsun", "dex", "Gpc"
    sample = read_sample(table)
    for name, band in plain.bands.items():
        np.testing.assert_allclose(sample.bands[name].log_l, band.log_l, atol=3e-4)
        np.testing.assert_allclose(sample.bands[name].cut, band.cut, atol=3e-4)
    np.testing.assert_allclose([sample.bands["tir"].err, sample.distance], [[0.1] * 3, [3500] * 3])


@pytest.mark.parametrize(
    ("column", "unit"),
    [
        ("z", "km / s"),
        ("log_l_fuv", "mag"),
        ("log_l_fuv", "dex(Jy)"),
        ("log_l_tir_cut", "Jy"),
        ("log_l_tir_depth", "furlongs"),
        ("log_l_tir_err", "%"),
        ("distance", "Mpc/h"),
        ("weight", "deg2"),
    ],
)
def test_a_declared_unit_that_does_not_fit_is_refused_by_name(tmp_path, column, unit):
    table = Table.read(saved(tmp_path))
    if column not in table.colnames:
        table[column] = 1.0
    table[column].unit = unit
    with pytest.raises(InputError, match=f"column '{column}' is declared in"):
        read_sample(table)


def test_a_wrong_label_can_be_overruled(tmp_path):
    table = Table.read(saved(tmp_path))
    table["log_l_fuv"].unit = "mag"
    table.write(path := tmp_path / "labelled.ecsv")
    sample = build_sample({"table": str(path), "units": {"log_l_fuv": "log Lsun"}})
    assert_array_equal(sample.bands["fuv"].log_l, [9.5, 9.2, 8.7])
