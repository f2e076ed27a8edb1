import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Column, MaskedColumn, Table
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from copulf.catalogs.columns import Catalogue
from copulf.core.errors import InputError
from support.recipes import positions


def one(values):
    return Table({"x": values})


def test_lookup_ignores_case_and_names_the_nearest():
    table = Table({"RAdeg": [1], "Flux 60": [2], "b": [3], "B": [4]})
    assert Catalogue(table).spelling("flux_60") == "Flux 60"
    assert Catalogue(table).spelling("B") == "B"
    with pytest.raises(InputError, match=r"nearest is 'RAdeg'.*RAdeg, Flux 60, b, B"):
        Catalogue(table).spelling("ra_deg")
    with pytest.raises(InputError, match="could be Ab or aB"):
        Catalogue(Table({"Ab": [1], "aB": [2]})).spelling("ab")


@pytest.mark.parametrize("kind", [float, np.float32, str])
def test_null_codes_never_become_values(kind):
    codes = np.array([-99, -999, -9999, -99.9, -99.99, -999.9, -9999.99, -99.999, -1e30], kind)
    assert np.isnan(Catalogue(one(codes))["x"].numbers()).all()
    real = [99, -98, -99.5, -100, -9, 0.7, 0]
    assert_array_equal(Catalogue(one(np.array(real, kind)))["x"].numbers(), real)
    assert Catalogue(one(codes))["x"].written[0] == -99


def test_numbers_in_text():
    cells = ["1.5", " <0.2", "< 3e2", "", "NULL", "--", "−2", "1.5D+3", "<-99"]
    values, is_limit = Catalogue(one(cells))["x"].values, Catalogue(one(cells))["x"].limits()
    assert_array_equal(values, [1.5, 0.2, 300, nan, nan, nan, -2, 1500, nan])
    assert np.flatnonzero(is_limit).tolist() == [1, 2, 8]
    assert_array_equal(Catalogue(one(["1,5", "10,125"]))["x"].numbers(), [1.5, 10.125])
    assert_array_equal(Catalogue(one(MaskedColumn([1, 2], mask=[True, False])))["x"].numbers(), [nan, 2])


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
        Catalogue(one(["1", cell]))["x"].numbers()


def test_booleans():
    for pair in (["TRUE", "false"], ["y", "N"], ["Yes", "no"], [1, 0], [1.0, 0.0], ["<", ""], [b"T", b"F"]):
        assert Catalogue(one(pair))["x"].flags().tolist() == [True, False]
    for unclear in (["true", "false", ""], [1, 0, 2], [1, 0, -99], ["y", "n", "maybe"]):
        with pytest.raises(InputError, match=r"row 3 .* neither true nor false"):
            Catalogue(one(unclear))["x"].flags()


def test_ids_agree_across_files():
    for ids in ([1, 20], [1.0, 20.0], ["1.0", "20.0"], [b"1 ", b"20"], [" 1", "20\N{NO-BREAK SPACE}"]):
        assert Catalogue(one(ids))["x"].ids.tolist() == ["1", "20"]
    assert Catalogue(one(["007", "1.0", "1.10"]))["x"].ids.tolist() == ["007", "1.0", "1.10"]
    assert Catalogue(one(["Mu\N{COMBINING DIAERESIS}ller"]))["x"].ids.tolist() == ["Müller"]
    assert Catalogue(one([1.0, nan]))["x"].ids.tolist() == ["1", ""]
    with pytest.raises(InputError, match="lost digits"):
        assert Catalogue(one([587722981736120347.0]))["x"].ids


@pytest.mark.parametrize("separator", [":", " ", None])
def test_sexagesimal_positions_agree_with_astropy(separator):
    random = np.random.default_rng(1)
    ra, dec = random.uniform(0, 360, 50), np.append(random.uniform(-90, 90, 49), -0.3)
    sky, style = SkyCoord(ra, dec, unit="deg"), {"sep": separator} if separator else {}
    table = Table({"ra": sky.ra.to_string("hour", **style), "dec": sky.dec.to_string(**style)})
    assert_allclose(positions(table, "ra", "dec"), [ra, dec], atol=1e-7)


def test_positions_in_parts_or_with_units():
    parts = Table(rows=[(1, 30, 0.0, "-", 0, 30, 36.0)], names=list("hmsgdae"))
    assert_allclose(positions(parts, list("hms"), list("gdae")), [[22.5], [-0.51]])
    table = Table([Column([1.5], "ra", unit="h"), Column([-np.pi / 6], "dec", unit="rad")])
    assert_allclose(positions(table, "ra", "dec"), [[22.5], [-30]])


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
        positions(Table({"ra": ra, "dec": dec}), "ra", "dec")
