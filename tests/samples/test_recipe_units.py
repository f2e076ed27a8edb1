"""Every column's declared unit is converted or refused, and any positive quantity can be a band."""

import numpy as np
import pytest
from astropy import units as u
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Column, Table
from numpy.testing import assert_allclose

from copulf.samples.flux_limit import flux_limit
from copulf.samples.recipe import build_sample
from copulf.samples.standard import read_sample, write_sample
from copulf.samples.storage import load_sample, save_sample
from support.recipes import joined, log_l, one_band, refusal

LN10 = np.log(10)
HI = {"unit": "Jy km/s", "formula": "hi_mass"}


def declared(value, unit):
    return Column([float(value)], unit=unit and u.Unit(unit, parse_strict="silent"))


@pytest.mark.parametrize(
    ("value", "unit", "band", "jansky"),
    [
        (10, "nanomaggies", {"unit": "nanomaggy"}, 36.31e-6),
        (10, "nanomaggy", {"unit": "nmgy"}, 36.31e-6),
        (10, "nanomaggy", {"unit": "3.631 uJy"}, 36.31e-6),
        (10, "nanomaggy", {"unit": "uJy", "scale": 3.631}, 36.31e-6),
        (10, "[mJy]", {}, 0.01),
        (1, "[mJy]", {"unit": "log mJy"}, 0.01),
        (10, "microJy", {"unit": "uJy"}, 1e-5),
        (8.9, "ABMAG", {"unit": "ABmag"}, 1),
        (5, "mag", {"unit": "mag", "zero_point": "309.54 Jy"}, 3.0954),
        (6.2, None, {"unit": "mag", "ab_offset": 2.7}, 1),
    ],
)
def test_values(value, unit, band, jansky):
    found = one_band({"s": declared(value, unit)}, band).bands["x"]
    assert_allclose(found.log_l, log_l(jansky * u.Jy, 0.1), atol=1e-4, rtol=0)


@pytest.mark.parametrize("unit", ["[Jy]", "mJy/beam", "microJy", "nanomaggies", "%", "counts", "Msun", "dex"])
@pytest.mark.parametrize("band", [{}, {"scale": 1}, {"scale": 1.0001}])
def test_a_value_in_another_unit_is_refused_until_its_unit_is_stated(unit, band):
    table = {"s": declared(2, unit)}
    assert "the file gives 's' in" in refusal(one_band, table, band)
    assert_allclose(
        one_band(table, band, units={"s": "mJy"}).bands["x"].log_l, log_l(2 * u.mJy, 0.1), atol=1e-4
    )


@pytest.mark.parametrize(
    ("band_unit", "error", "unit", "dex"),
    [
        ("mJy", 2000, "microJy", 0.1 / LN10),
        ("mJy", 10, "%", 0.1 / LN10),
        ("mJy", 0.25, "mJy-2", 0.1 / LN10),
        ("mJy", 0.25e6, "1/Jy^2", 0.1 / LN10),
        ("nanomaggy", 0.25, "1/nanomaggies^2", 0.1 / LN10),
        ("mJy", 0.1, "mag", 0.04),
        ("mJy", 0.1, "dex", 0.1),
        ("ABmag", 100, "mmag", 0.04),
        ("ABmag", 100, "1/mag2", 0.04),
        ("ABmag", 0.1, "mag(AB)", 0.04),
        ("ABmag", 10, "%", 0.1 / LN10),
        ("ABmag", 3.631, "uJy", 0.1 / LN10),
        ("log W", 0.1, "dex(W)", 0.1),
    ],
)
def test_errors(band_unit, error, unit, dex):
    table = {"s": [30.0 if band_unit == "log W" else 20.0], "e": declared(error, unit)}
    assert_allclose(one_band(table, {"unit": band_unit, "error": "e"}).bands["x"].err, dex, rtol=1e-4)


def test_an_inverse_variance_with_no_unit():
    table = {"s": [20.0], "s_ivar": [0.25]}
    assert "write `1 / sqrt(s_ivar)`" in refusal(one_band, table, {"error": "s_ivar"})
    assert_allclose(one_band(table, {"error": "1 / sqrt(s_ivar)"}).bands["x"].err, 0.1 / LN10)
    assert_allclose(
        one_band(table, {"error": "s_ivar"}, units={"s_ivar": "mJy-2"}).bands["x"].err, 0.1 / LN10
    )


@pytest.mark.parametrize("key", ["depth", "cut"])
@pytest.mark.parametrize("level", [declared(1000, "uJy"), declared(16.4, "mag(AB)"), declared(1, "mJy")])
@pytest.mark.parametrize("band", [{}, {"unit": "Jy", "scale": 0.001}])
def test_depths_and_cuts(key, level, band):
    found = one_band({"s": declared(2, "mJy"), "d": level}, band | {key: "d"}).bands["x"]
    assert_allclose(getattr(found, key), log_l(1 * u.mJy, 0.1))


@pytest.mark.parametrize(
    ("unit", "band", "recipe"),
    [
        ("mJy/beam", {"error": "c"}, {}),
        ("km/s", {"noise": "c", "min_snr": 3}, {}),
        ("counts", {"error": "c"}, {}),
        ("mag", {"depth": "c"}, {}),
        ("Msun", {"limit": "c"}, {}),
        ("mag", {"scale": "c"}, {}),
        ("cm-2", {"extinction": {"ebv": "c", "per_ebv": 8}}, {}),
        ("km/s", {}, {"redshift": "c"}),
        ("Mpc", {}, {"velocity": "c"}),
        ("Mpc/h", {}, {"distance": "c"}),
        ("mag", {}, {"distance": "c"}),
        ("Mpc3", {}, {"weight": "c"}),
    ],
)
def test_other_columns_are_refused_by_name(unit, band, recipe):
    message = refusal(one_band, {"s": [2.0], "c": declared(0.1, unit)}, band, **recipe)
    assert "'c'" in message and "true unit" in message


def test_a_scale_of_two_columns_and_a_scale_that_may_not_apply():
    table = {"s": [2.0], "total": declared(3, "mJy"), "aperture": declared(1000, "uJy")}
    band = one_band(table, {"scale": "total", "divide_by": "aperture"}).bands["x"]
    assert_allclose(band.log_l, log_l(6 * u.mJy, 0.1))
    assert "may or may not apply" in refusal(one_band, table, {"scale": 0.36, "error": "aperture"})


def test_positions_in_radians():
    first = {"ra": [150.0], "dec": [2.0], "z": [0.1]}
    second = {"ra": np.radians([150]), "dec": np.radians([2]), "s": [1.0]}
    assert "in degrees" in refusal(joined, {"within_arcsec": 3}, first, second)
    units = {"radio.ra": "radians", "radio.dec": "rad"}
    assert joined({"within_arcsec": 3}, first, second, units=units).bands["x"].detected.all()


@pytest.mark.parametrize(
    ("file", "write", "read"), [("s.fits", save_sample, load_sample), ("s.ecsv", write_sample, read_sample)]
)
def test_any_positive_quantity_keeps_its_unit_and_label(tmp_path, file, write, read):
    table = {"s": [200.0, 50], "e": [20e3, 5e3] * u.m / u.s}
    width = {"unit": "km/s", "wavelength": None, "label": "$W_{50}$", "error": "e", "cut": "60000 m/s"}
    sample = one_band(table, width)
    write(sample, tmp_path / file)
    band = read(tmp_path / file).bands["x"]
    assert (band.quantity, band.unit, band.label) == ("other", "km/s", "$W_{50}$")
    assert_allclose([band.log_l, band.cut, band.err], [[np.log10(200)], [np.log10(60)], [0.1 / LN10]])


@pytest.mark.parametrize(("unit", "name"), [("log Msun/yr", "Msun/yr"), ("log(1/yr)", "1/yr"), ("dex", "")])
def test_logarithms_of_other_quantities_may_be_zero_or_very_small(unit, name):
    band = one_band({"s": [0.0, -1, -11]}, {"unit": unit, "wavelength": None}).bands["x"]
    assert band.unit == name
    assert_allclose(band.log_l, [0, -1, -11], atol=1e-12)


def test_hi_mass_from_redshifts_and_from_distances():
    z = np.array([0.01, 0.3])
    comoving = FlatLambdaCDM(70, 0.3).comoving_distance(z).value
    right = np.log10(2.356e5 * comoving**2 * 2)
    table = {"z": z, "s": [2.0, 2.0], "d": comoving}
    band = one_band(table, HI | {"cut": "500 mJy km/s"}).bands["x"]
    assert band.quantity == "mass"
    assert_allclose([band.log_l, band.cut], [right, right - np.log10(4)])
    assert_allclose(FlatLambdaCDM(70, 0.3).comoving_distance(band.z_max).value, 2 * comoving, rtol=1e-5)
    assert_allclose(flux_limit(2, "Jy km/s", formula="hi_mass")(z), right)
    assert_allclose(one_band(table, HI, distance={"column": "d", "kind": "comoving"}).bands["x"].log_l, right)
    assert_allclose(one_band(table, HI, distance="d", where="z < 0.1").bands["x"].log_l, right[:1])
    assert "give `distance` its `kind`" in refusal(one_band, table, HI, distance="d")


@pytest.mark.parametrize(
    ("band", "words"),
    [
        ({"formula": "hi_mass"}, "needs a flux in Jy km/s"),
        ({"unit": "km/s", "formula": "iras_60"}, "needs a flux or luminosity"),
        ({"unit": "km/s", "wavelength": None, "cut": "2 kpc"}, "cannot be converted"),
        ({"unit": "mJy/beam"}, "gives no luminosity"),
        ({"unit": "ph/s/cm2"}, "gives no luminosity"),
        ({"unit": "log Msun/h"}, "would be an hour"),
        ({"unit": "mag/arcsec2"}, "is not a unit"),
        ({"ab_offset": 2.7}, "go with `unit: mag`"),
        ({"unit": "mag", "zero_point": "25", "wavelength": None}, "flux at magnitude 0"),
    ],
)
def test_a_unit_that_does_not_suit_is_refused(band, words):
    assert words in refusal(one_band, {"s": [5.0]}, band)


def test_alfalfa_masses_are_the_catalogues_own(shared):
    path = shared / "catalogs/alfalfa/a100.code12.table2.190808.csv"
    bands = {"hi": HI | {"column": "HIflux"}, "w50": {"column": "W50", "unit": "km/s"}}
    recipe = {"file": str(path), "id": "AGCNr", "distance": "Dist", "where": "HIflux > 0", "bands": bands}
    sample = build_sample(recipe)
    table = Table.read(path)
    table = table[table["HIflux"] > 0]
    assert np.percentile(np.abs(sample.bands["hi"].log_l - table["logMH"]), 99) < 0.01
    assert_allclose(10 ** sample.bands["w50"].log_l, table["W50"])
