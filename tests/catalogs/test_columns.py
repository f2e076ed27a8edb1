import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Column, MaskedColumn, Table
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from copulf.catalogs import columns
from copulf.core.errors import InputError


def one(values):
    return Table({"x": values})


def test_lookup_ignores_case_and_names_the_nearest():
    table = Table({"RAdeg": [1], "Flux 60": [2], "b": [3], "B": [4]})
    assert columns.find_column(table, "flux_60") == "Flux 60"
    assert columns.find_column(table, "B") == "B"
    with pytest.raises(InputError, match=r"nearest is 'RAdeg'.*RAdeg, Flux 60, b, B"):
        columns.find_column(table, "ra_deg")
    with pytest.raises(InputError, match="could be Ab or aB"):
        columns.find_column(Table({"Ab": [1], "aB": [2]}), "ab")


@pytest.mark.parametrize("kind", [float, np.float32, str])
def test_null_codes_never_become_values(kind):
    codes = np.array([-99, -999, -9999, -99.9, -99.99, -999.9, -9999.99, -99.999, -1e30], kind)
    assert np.isnan(columns.numbers(one(codes), "x")).all()
    real = [99, -98, -99.5, -100, -9, 0.7, 0]
    assert_array_equal(columns.numbers(one(np.array(real, kind)), "x"), real)
    assert columns.numbers_as_written(one(codes), "x")[0][0] == -99


def test_numbers_in_text():
    cells = ["1.5", " <0.2", "< 3e2", "", "NULL", "--", "−2", "1.5D+3", "<-99"]
    values, is_limit = columns.numbers_and_limits(one(cells), "x")
    assert_array_equal(values, [1.5, 0.2, 300, nan, nan, nan, -2, 1500, nan])
    assert np.flatnonzero(is_limit).tolist() == [1, 2, 8]
    assert_array_equal(columns.numbers(one(["1,5", "10,125"]), "x"), [1.5, 10.125])
    assert_array_equal(columns.numbers(one(MaskedColumn([1, 2], mask=[True, False])), "x"), [nan, 2])


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("1,234", "decimals or thousands"),
        ("1,234.5", "decimals or thousands"),
        ("<3", "upper limit"),
        (">3", "not a number"),
        ("1_2", "not a number"),
        ("3 Jy", "not a number"),
    ],
)
def test_unclear_numbers_are_refused(cell, cause):
    with pytest.raises(InputError, match=f"row 2 .*{cause}"):
        columns.numbers(one(["1", cell]), "x")


def test_booleans():
    for pair in (["TRUE", "false"], ["y", "N"], ["Yes", "no"], [1, 0], [1.0, 0.0], ["<", ""], [b"T", b"F"]):
        assert columns.booleans(one(pair), "x").tolist() == [True, False]
    for unclear in (["true", "false", ""], [1, 0, 2], [1, 0, -99], ["y", "n", "maybe"]):
        with pytest.raises(InputError, match=r"row 3 .* neither true nor false"):
            columns.booleans(one(unclear), "x")


def test_ids_agree_across_files():
    for ids in ([1, 20], [1.0, 20.0], ["1.0", "20.0"], [b"1 ", b"20"], [" 1", "20\N{NO-BREAK SPACE}"]):
        assert columns.identifiers(one(ids), "x").tolist() == ["1", "20"]
    assert columns.identifiers(one(["007", "1.0", "1.10"]), "x").tolist() == ["007", "1.0", "1.10"]
    assert columns.identifiers(one(["Mu\N{COMBINING DIAERESIS}ller"]), "x").tolist() == ["Müller"]
    assert columns.identifiers(one([1.0, nan]), "x").tolist() == ["1", ""]
    with pytest.raises(InputError, match="lost digits"):
        columns.identifiers(one([587722981736120347.0]), "x")


@pytest.mark.parametrize("separator", [":", " ", None])
def test_sexagesimal_positions_agree_with_astropy(separator):
    random = np.random.default_rng(1)
    ra, dec = random.uniform(0, 360, 50), np.append(random.uniform(-90, 90, 49), -0.3)
    sky, style = SkyCoord(ra, dec, unit="deg"), {"sep": separator} if separator else {}
    table = Table({"ra": sky.ra.to_string("hour", **style), "dec": sky.dec.to_string(**style)})
    assert_allclose(columns.positions(table, "ra", "dec"), [ra, dec], atol=1e-7)


def test_positions_in_parts_or_with_units():
    parts = Table(rows=[(1, 30, 0.0, "-", 0, 30, 36.0)], names=list("hmsgdae"))
    assert_allclose(columns.positions(parts, list("hms"), list("gdae")), [[22.5], [-0.51]])
    table = Table([Column([1.5], "ra", unit="h"), Column([-np.pi / 6], "dec", unit="rad")])
    assert_allclose(columns.positions(table, "ra", "dec"), [[22.5], [-30]])


@pytest.mark.parametrize(
    ("ra", "dec", "cause"),
    [
        ([10, 20], [5, 120], "no Dec"),
        (["1:00:00", "15.2"], [0, 0], "not an angle"),
        (["1:0:0", "25:0:0"], [0, 0], "no RA"),
    ],
)
def test_impossible_positions_are_refused(ra, dec, cause):
    with pytest.raises(InputError, match=f"row 2 .*{cause}"):
        columns.positions(Table({"ra": ra, "dec": dec}), "ra", "dec")
