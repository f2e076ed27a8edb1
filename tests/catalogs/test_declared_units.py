import numpy as np
import pytest
from astropy import units as u
from astropy.table import Column, Table
from numpy.testing import assert_allclose

from copulf.catalogs.columns import Catalogue
from copulf.catalogs.values import as_floats
from copulf.core.errors import InputError


def read(declared, wanted):
    table = Table({"x": Column([2.0], unit=u.Unit(declared, parse_strict="silent"))})
    return Catalogue(table)["x"].numbers(wanted)


@pytest.mark.parametrize(
    ("declared", "wanted", "right"),
    [
        ("kpc", "Mpc", 0.002),
        ("dex(Mpc)", "Mpc", 100),
        ("Degrees", "deg", 2),
        ("[deg]", "deg", 2),
        ("radians", "deg", 360 / np.pi),
        ("hours", "deg", 30),
        ("km/sec", "km/s", 2),
        ("microJy", "mJy", 0.002),
        ("nanomaggies", "uJy", 7.2616),
        ("nmgy", "uJy", 7.2616),
        ("maggies", "Jy", 7261.6),
        ("%", "", 0.02),
        ("unitless", "", 2),
        ("mmag", "mag", 0.002),
        ("dex", "log Lsun", 2),
        ("[solLum]", "log Lsun", 2),
        ("log(Lsun)", "dex(Lsun)", 2),
        ("dex(W)", "log erg/s", 9),
    ],
)
def test_a_declared_unit_is_converted(declared, wanted, right):
    assert_allclose(read(declared, wanted), right, rtol=1e-4)


@pytest.mark.parametrize(
    ("declared", "wanted"),
    [
        ("Mpc/h", "Mpc"),
        ("[Mpc]", "Mpc"),
        ("mag", "Mpc"),
        ("furlongs", "Mpc"),
        ("km/s", ""),
        ("mag", ""),
        ("pix", "deg"),
        ("mJy/beam", "mJy"),
        ("W", "log Lsun"),
        ("dex(Msun)", "log Lsun"),
    ],
)
def test_or_refused_by_name(declared, wanted):
    with pytest.raises(InputError, match="column 'x' is declared in"):
        read(declared, wanted)


def test_arrays_follow_the_same_rule():
    assert_allclose(as_floats([1] * u.hourangle, "deg"), 15)
    with pytest.raises(InputError, match="declared in 'pix'"):
        as_floats([1] * u.pix, "deg")


@pytest.mark.parametrize(
    "cells", [[1, -9, -99, -9999], [0, -1, np.nan, -99.9], ["a", "-9a", "NULL", "-99.0"]]
)
def test_blanks_of_any_type(cells):
    assert Catalogue(Table({"x": cells}))["x"].blank.tolist() == [False, False, True, True]
