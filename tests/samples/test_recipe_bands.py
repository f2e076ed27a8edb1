import numpy as np
import pytest
from astropy import units as u
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table
from numpy.testing import assert_allclose

from copulf.samples.ledger import format_limits
from copulf.samples.recipe.build import build_sample
from support.recipes import RADIO, dropped, log_l, one_band, refusal

Z = np.array([0.01, 0.3, 2.0])
FLUX = np.array([2.0, 0.5, 30.0]) * u.mJy
TRUE = log_l(FLUX, Z)
POWER = 10**TRUE * 3.83e33 * u.erg / u.s
AREA = 4 * np.pi * FlatLambdaCDM(70, 0.3).luminosity_distance(Z) ** 2
DENSITY = POWER / (1.4 * u.GHz)


def as_millijansky(band):
    return 10 ** (band - log_l(1 * u.mJy, 0.1))


@pytest.mark.parametrize(
    ("unit", "values"),
    [
        ("mJy", FLUX.value),
        ("µJy", FLUX.to_value(u.uJy)),
        ("log Jy", np.log10(FLUX.to_value(u.Jy))),
        ("ABmag", FLUX.to_value(u.ABmag)),
        ("mag(AB)", FLUX.to_value(u.ABmag)),
        ("erg/s/cm2/Angstrom", FLUX.to_value("erg / (s cm2 AA)", u.spectral_density(1.4 * u.GHz))),
        ("1e-17 erg/s/cm2", (POWER / AREA).to_value("erg / (s cm2)") * 1e17),
        ("W/Hz", DENSITY.to_value("W / Hz")),
        ("log10(W)", np.log10(POWER.to_value(u.W))),
        ("absolute ABmag", (DENSITY / (4 * np.pi * (10 * u.pc) ** 2)).to(u.Jy).to_value(u.ABmag)),
        ("Lsun", 10**TRUE),
        ("dex(solLum)", TRUE),
    ],
)
def test_every_unit_gives_astropys_luminosity(unit, values):
    band = one_band({"z": Z, "s": values}, {"unit": unit}).bands["x"]
    assert_allclose(band.log_l, TRUE, atol=1e-7, rtol=0)
    assert band.quantity == "luminosity"


def test_masses():
    band = one_band({"s": [2.0, 30.0]}, {"unit": "1e9 Msun", "wavelength": None}).bands["x"]
    assert_allclose(band.log_l, np.log10([2e9, 3e10]))
    assert band.quantity == "mass"


def test_cosmology_velocities_and_distances():
    def luminosity(column, values, **recipe):
        sample = one_band({column: values, "s": FLUX.value}, **recipe)
        assert_allclose(sample.z, Z, rtol=1e-6)
        return sample.bands["x"].log_l

    other = {"h0": 60, "omega_m": 0.2}
    assert_allclose(luminosity("z", Z, cosmology=other), log_l(FLUX, Z, **other))
    assert_allclose(luminosity("cz", Z * 299792.458, velocity="cz"), TRUE)
    reference = FlatLambdaCDM(70, 0.3)
    for setting, values in [
        ("d", reference.luminosity_distance(Z).value),
        ("d", reference.luminosity_distance(Z).to(u.kpc)),
        ({"column": "d", "unit": "mag"}, reference.distmod(Z).value),
        ({"column": "d", "kind": "comoving", "h0": 100}, FlatLambdaCDM(100, 0.3).comoving_distance(Z).value),
    ]:
        assert_allclose(luminosity("d", values, distance=setting), TRUE)


def test_a_distance_stands_in_for_a_blueshift():
    table = {"z": [-0.001, 0.1, -0.001], "d": [1.0, np.nan, np.nan], "s": [1.0] * 3}
    sample = one_band(table, redshift="z", distance="d")
    assert_allclose(sample.distance, [1, 460.3], rtol=1e-4)
    assert dropped(sample) == {"distance": 1}


def test_k_correction_recovers_a_power_law_source():
    rest_density = 1e23 * u.W / u.Hz  # at 1.4 GHz
    emitted = rest_density * (3 * (1 + Z) / 1.4) ** -0.8
    flux = ((1 + Z) * emitted / AREA).to_value(u.mJy)
    band = {"wavelength": "3 GHz", "rest_wavelength": "1.4 GHz", "spectral_index": -0.8}
    expected = np.log10((rest_density * 1.4 * u.GHz).to_value("erg/s") / 3.83e33)
    assert_allclose(one_band({"z": Z, "s": flux}, band).bands["x"].log_l, expected)


@pytest.mark.parametrize(
    "band",
    [{}, {"spectral_index": -0.8}, {"spectral_index": 0.7, "formula": "mips_12", "confirm": "formula"}],
)
def test_at_z_max_a_galaxy_sits_on_its_cut(band):
    rng = np.random.default_rng(1)
    z, flux = rng.uniform(0.001, 1.5, 200), 10 ** rng.uniform(0, 1, 200)
    found = one_band({"z": z, "s": flux}, band | {"cut": 1}).bands["x"]
    moved = one_band({"z": found.z_max, "s": flux}, band | {"cut": 1}).bands["x"]
    assert_allclose(moved.cut, found.log_l, atol=1e-6, rtol=0)


def test_z_max_under_cuts_in_luminosity():
    table = {"s": [9.0, 10.0], "own": [8.0, 8.5]}
    assert (one_band(table, {"unit": "log Lsun", "cut": 8}).bands["x"].z_max == 30).all()
    assert one_band(table, {"unit": "log Lsun", "cut": "own"}).bands["x"].z_max is None


@pytest.mark.parametrize(
    ("table", "band", "limit"),
    [
        ({"s": [5, 2], "flag": ["", "U"]}, {"limit_if": "flag == U"}, 2),
        ({"s": [5, 2], "flag": ["no", "YES"]}, {"limit_if": "flag"}, 2),
        ({"s": [5, 0], "flag": [1, 2], "lim": [0, 2]}, {"limit_if": "flag == 2", "limit": "lim"}, 2),
        ({"s": ["5", "<2"]}, {}, 2),
        ({"s": ["5", "<2"]}, {"depth": 3}, 3),
        ({"s": [5, -99]}, {"sentinel": -99, "depth": 2}, 2),
        ({"s": [5, 999]}, {"sentinel": [0, 999], "depth": "2000 uJy"}, 2),
        ({"s": [5, -99]}, {"if_missing": "limit", "depth": 2}, 2),
        ({"s": [5, -0.3]}, {"depth": 2}, 2),
        ({"s": [5, 1.9], "d": [4, 2]}, {"depth": "d"}, 2),
        ({"s": [5, 1.4], "e": [1, 0.5]}, {"noise": "e", "min_snr": 4}, 2),
        ({"s": [5, -1.4], "e": [1, 0.5]}, {"error": "e", "min_snr": 4}, 2),
        ({"s": [5, 1.4] * u.mJy, "e": [1000, 500] * u.uJy}, {"error": "e", "min_snr": 4}, 2),
        ({"s": [5, 1], "e": [10, 50] * u.percent}, {"error": "e", "min_snr": 4}, 2),
        ({"s": ["14.652640", ">15.647490"]}, {"unit": "ABmag"}, 2),
        ({"s": [14.652640, 99]}, {"unit": "ABmag", "sentinel": 99, "depth": "2 mJy"}, 2),
        ({"s": [10, 1], "a": [1, 1]}, {"scale": "a", "divide_by": 2, "depth": 2}, 2),
    ],
)
def test_ways_to_write_an_upper_limit(table, band, limit):
    found = one_band(table, band).bands["x"]
    assert found.is_limit.tolist() == [False, True]
    assert_allclose(as_millijansky(found.log_l), [5, limit], rtol=1e-4)


@pytest.mark.parametrize(("value", "unit"), [(-99, "mJy"), (np.nan, "mJy"), (99, "ABmag"), (-99, "log mJy")])
def test_a_null_code_is_never_a_flux_and_its_meaning_is_never_guessed(value, unit):
    table = {"s": [5.0, value]}
    message = refusal(one_band, table, {"unit": unit})
    assert "row 2" in message and "if_missing" in message
    assert dropped(one_band(table, {"unit": unit, "if_missing": "drop"})) == {"x: missing": 1}


def test_errors_become_dex():
    table = {"s": [10.0], "e": [1.0]}
    for band, expected in [
        ({}, 0.1 / np.log(10)),
        ({"formula": "mips_15", "wavelength": "16 um"}, 0.0972 / np.log(10)),
        ({"unit": "ABmag"}, 0.4),
        ({"unit": "log Lsun"}, 1),
    ]:
        assert_allclose(one_band(table, band | {"error": "e"}).bands["x"].err, expected)
    assert one_band(table, {"noise": "e", "min_snr": 3}).bands["x"].err is None


def test_a_galaxy_at_its_cut_passes_whatever_the_units():
    rng = np.random.default_rng(2)
    table = {"z": rng.uniform(0.01, 1, 500), "s": np.full(500, 0.7, np.float32)}
    assert len(one_band(table, {"cut": "700 uJy", "depth": "0.0007 Jy"})) == 500


def test_a_cut_is_no_deeper_than_the_depth():
    sample = one_band({"s": [5, 2.5, 2.5], "d": [3, 3, 1]}, {"cut": 2, "depth": "d"})
    assert_allclose(as_millijansky(sample.bands["x"].cut), [3, 2], rtol=1e-6)


def test_extinction_is_corrected_once_and_in_limits_too():
    table = {"whole": [4, np.nan, np.nan], "s": [1, 4, np.nan], "ebv": [0.25] * 3}
    extinction = {"ebv": "ebv", "per_ebv": 10, "already_in": "whole"}
    band = {"column": ["whole", "s"], "extinction": extinction, "depth": 0.2, "if_missing": "limit"}
    sample = one_band(table, band)
    assert_allclose(as_millijansky(sample.bands["x"].log_l), [4, 40, 2], rtol=1e-6)
    assert_allclose(as_millijansky(sample.bands["x"].depth), 2, rtol=1e-6)
    assert sample.extra["x_from"].tolist() == ["whole", "s", ""]
    assert "E(B−V) is missing" in refusal(one_band, table | {"ebv": [0.1, np.nan, 0.1]}, band)


def test_either_both_and_cuts_that_apply_in_places():
    table = Table(
        rows=[("both", 5, 5, 1), ("a", 5, 1, 1), ("b", 1, 5, 1), ("none", 1, 1, 1), ("b outside", 1, 5, 0),
              ("a outside", 5, 5, 0)],
        names=["id", "s", "t", "inside"],
    )  # fmt: skip
    table["z"] = 0.1
    bands = {"a": RADIO | {"cut": 2}, "b": RADIO | {"column": "t", "cut": 2, "selects_if": "inside"}}

    def build(selection):
        return build_sample({"source": "t", "bands": bands, "selection": selection}, {"t": table})

    assert build("either").id.tolist() == ["both", "a", "b", "a outside"]
    assert build("either").bands["b"].selects.tolist() == [True, True, True, False]
    assert build("both").id.tolist() == ["both", "a outside"]


def test_a_galaxy_that_no_list_could_hold_is_left_out():
    sample = one_band({"z": [0.1, 0.3], "s": [500, 500]}, {"cut": 1, "selects_below_z": 0.2})
    assert sample.bands["x"].z_max.tolist() == [0.2]


def test_depths_estimated_from_published_limits():
    mstar = np.linspace(9, 11, 200)
    is_limit = np.arange(200) % 2 == 0
    table = {"z": [0.03] * 200, "m": mstar, "hi": np.where(is_limit, mstar - 2, 9.5), "limit": is_limit}
    table["hi"][101] = 7
    hi = {"column": "hi", "unit": "log Msun", "limit_if": "limit", "depth_follows": "mstar"}
    sample = build_sample(
        {"source": "t", "bands": {"mstar": {"column": "m", "unit": "log Msun"}, "hi": hi}}, {"t": table}
    )
    assert_allclose(sample.bands["hi"].depth[10:190], np.minimum(mstar - 2, table["hi"])[10:190])
    assert "estimated" in sample.notes[0]


@pytest.mark.parametrize(
    ("table", "band", "words"),
    [
        ({"s": [1.0]}, {"unit": "mjy"}, "letter case"),
        ({"s": [1.0]}, {"unit": "mag"}, "ABmag"),
        ({"s": [1.0]}, {"unit": "Jy km/s"}, "gives no luminosity"),
        ({"s": [1.0]}, {"wavelength": "60"}, "not a wavelength"),
        ({"s": [1.0] * u.Jy}, {}, "gives 's' in Jy, but `unit` is mJy"),
        ({"s": [20.0] * u.mag}, {}, "gives 's' in mag"),
        ({"s": [1.0]}, {"cut": -1}, "not a positive"),
        ({"s": [1.0]}, {"cut": "9 Msun"}, "cannot be converted"),
        ({"s": [1.0, -1.0]}, {}, "has no upper limit"),
        ({"s": [1e43]}, {"unit": "Lsun"}, "check that the column is in Lsun"),
        ({"s": [1.0]}, {"min_snr": 3}, "needs `error` or `noise`"),
        ({"s": [1.0]}, {"cutt": 3}, "did you mean 'cut'"),
        ({"s": [1.0]}, {"formula": "akari_two_band"}, "need each other"),
    ],
)
def test_a_mistake_in_a_band_is_named(table, band, words):
    assert words in refusal(one_band, table, band)


def test_a_third_band_may_be_missing():
    table = {"z": [0.1] * 2, "s": [5, 5], "t": [5, np.nan]}
    bands = {
        "a": RADIO | {"cut": 1},
        "b": RADIO,
        "c": RADIO | {"column": "t", "cut": 1, "if_missing": "keep"},
    }
    band = build_sample({"source": "t", "bands": bands}, {"t": table}).bands["c"]
    assert band.detected.tolist() == band.selects.tolist() == [True, False]
    assert not band.is_limit.any()


@pytest.mark.parametrize(("unit", "good"), [("log Msun", 9.0), ("log Lsun", 9.0), ("ABmag", 20.0)])
@pytest.mark.parametrize("code", [0, -1])
def test_a_code_never_passes_for_a_logarithm_or_magnitude(unit, good, code):
    table, band = {"s": [good, code]}, {"unit": unit} | ({"wavelength": None} if "Msun" in unit else {})
    assert "looks like a code or a limit (source 't', row 2)" in refusal(one_band, table, band)
    named = one_band(table, band | {"sentinel": code, "depth": good})
    assert named.bands["x"].is_limit.tolist() == [False, True]
    assert one_band(table, band | {"confirm": code}, confirm="values").bands["x"].detected.all()


def test_zero_is_a_measurement_in_the_logarithm_of_a_flux():
    assert_allclose(
        as_millijansky(one_band({"s": [0.0, -1]}, {"unit": "log mJy"}).bands["x"].log_l), [1, 0.1], 1e-4
    )


def test_a_value_with_no_error_does_not_slip_past_min_snr():
    table, band = {"s": [1, 0.01, 0.01], "e": [0.1, np.nan, 0]}, {"noise": "e", "min_snr": 3}
    assert "not positive (source 't', row 2, row 3)" in refusal(one_band, table, band)
    assert one_band(table, band | {"depth": 0.2}).bands["x"].is_limit.tolist() == [False, True, True]


def test_an_empty_sample_says_what_to_do():
    assert "take this sample or bin out of the config" in refusal(one_band, {"s": [1.0]}, z_range=[1, 2])


def test_galaxies_kept_without_a_value_are_counted():
    table = {"z": [0.1] * 3, "a": [9.0] * 3, "b": ["9", "<9", "9"], "c": [9, np.nan, np.nan]}
    bands = {name: {"column": name, "unit": "log Msun", "if_missing": "keep"} for name in "abc"}
    sample = build_sample({"source": "t", "bands": bands}, {"t": table})
    assert format_limits(sample) == "0 in a, 1 in b, 0 in c; not observed: 2 in c"


def test_a_blank_error_is_told_in_the_recipes_terms():
    message = refusal(one_band, {"s": [1.0, 2], "e": [0.1, np.nan]}, {"error": "e"})
    assert "error is blank or negative (source 't', row 2)" in message and "logarithm" not in message
