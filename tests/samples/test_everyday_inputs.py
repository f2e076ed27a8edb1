"""More of each kind of misreading, in inputs as astronomers have them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy import units as u
from numpy.testing import assert_allclose

import copulf
from copulf.pipeline.configuration.analysis import load_analysis
from support.recipes import RADIO, dropped, joined, log_l, one_band, refusal
from support.surveys import HI, hi_sky

LIMITS = {"depth": 0.2, "if_missing": "limit"}
MAGNITUDES = {"unit": "ABmag"}
MASS = {"unit": "log Msun", "wavelength": None}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def exported(sample):
    copulf.write_sample(sample, "sample.ecsv")
    return copulf.read_sample("sample.ecsv")


def from_text(text, band=None, **recipe):
    Path("t.csv").write_text(text)
    return copulf.build_sample({"file": "t.csv", "bands": {"x": RADIO | (band or {})}} | recipe)


# Nothing is lost, and names that differ stay different.


def test_johnson_r_and_sloan_r_stay_apart():
    table = {"z": [0.1], "R": [20.0], "r": [19.0], "e": [0.1]}
    bands = {name: RADIO | MAGNITUDES | {"column": name} for name in "Rr"}
    bands["R"] |= {"error": "e", "sentinel": 19}
    again = exported(copulf.build_sample({"source": "t", "bands": bands}, {"t": table}))
    assert again.bands["r"].log_l - again.bands["R"].log_l == pytest.approx(0.4)
    assert again.bands["r"].err is None and again.bands["R"].err == pytest.approx(0.04)
    plain = {"id": [1], "z": [0.1], "log_l_R": [9], "log_l_r": [10], "R_is_limit": [0], "r_is_limit": [0]}
    sample = copulf.read_sample(plain | {"log_l_R_cut": [8], "log_l_r_cut": [8]})
    assert {name: band.log_l[0] for name, band in sample.bands.items()} == {"R": 9, "r": 10}


def test_derived_columns_that_differ_in_case():
    band = one_band({"s": [1.0]}, {"column": "m"}, columns={"M": "10 * s", "m": "s"}).bands["x"]
    assert_allclose(band.log_l, log_l([1] * u.mJy, 0.1))


def test_a_carried_column_takes_no_others_place():
    table = {"s": [1.0], "t": [0.2]}
    assert exported(one_band(table, carry={"log_l_x_err": "t"})).bands["x"].err is None
    assert "two columns called 'x_from'" in refusal(
        one_band, table, {"column": ["s", "t"]}, carry={"x_from": "t"}
    )


@pytest.mark.parametrize(
    "settings",
    [
        {
            "table": "t.csv",
            "bands": ["x"],
            "marginals": {"x": {"form": "results/mine/f.py:phi", "start": {"a": 1}}},
        },
        {"table": "parts"},
    ],
    ids=["a form of one's own", "a linked part of a Parquet folder"],
)
def test_no_file_that_is_read_may_lie_among_the_results(settings):
    for folder in ("results/mine", "parts"):
        Path(folder).mkdir(parents=True)
    Path("results/mine/p.parquet").touch()
    Path("parts/p.parquet").symlink_to("../results/mine/p.parquet")
    assert "deletes and rewrites" in refusal(load_analysis, {"analysis": "mine", "samples": {"a": settings}})


# What a recipe says about a code wins.


def test_words_for_undetected_and_for_never_observed():
    text = "z,s\n0.1,2\n0.1,ND\n0.1,NO\n"
    band = {"depth": 0.2, "limit_if": "s == ND", "covered_if": "s != NO"}
    assert from_text(text, band, blank={"s": ["ND", "NO"]}).bands["x"].is_limit.tolist() == [False, True]


def test_a_blank_cut_or_coverage_is_counted_apart():
    table = {"s": [1, 2, 0.1, 1, 1], "c": [0.5, -99, 0.5, 0.5, 0.5], "w": [1, 1, 1, 0, -99]}
    steps = dropped(one_band(table, {"cut": "c", "covered_if": "w > 0.5"}))
    assert steps == dict.fromkeys(("x: coverage, no value", "x: coverage", "cuts, no value", "cuts"), 1)


def test_only_a_real_blank_becomes_a_limit():
    band = MAGNITUDES | {"depth": 25, "if_missing": "limit"}
    assert "overflowed" in refusal(from_text, "z,s\n0.1,20\n0.1,*****\n", band, blank={"s": "*****"})
    rate = {"column": "s - k", "unit": "log Msun/yr", "wavelength": None, "depth": -2, "if_missing": "limit"}
    assert "no non-detection" in refusal(one_band, {"s": [-0.5, -0.3], "k": [0.1, -99]}, rate)
    sample = one_band({"s": [10, -0.2]}, band | {"column": "22.5 - 2.5 * log10(s)"})
    assert sample.bands["x"].is_limit.tolist() == [False, True]


# An expression keeps what its columns had.

MIXED = {"s": [10.0, 1] * u.mJy, "e": [1000.0, 1000] * u.uJy}


@pytest.mark.parametrize(
    "where",
    ["s / e > 3", "s > 3 * e", "1000 * s / e > 3", "s > 0.003 * e", "log10(s / e) > 0.5", "s - e > 2"],
)
def test_a_flux_and_its_error_in_different_units(where):
    assert one_band(MIXED, flags={"good": where}).extra["good"].tolist() == [True, False]


def test_terms_in_different_units_are_converted():
    band = one_band(MIXED, {"column": "s + e", "error": "hypot(e, 0.1 * s)"}).bands["x"]
    assert_allclose(band.log_l, log_l([11, 2] * u.mJy, 0.1))
    assert_allclose(band.err * np.log(10), np.hypot(1, [1, 0.1]) / [11, 2])
    table = {"s": [1.0, np.nan] * u.mJy, "j": [1, 2e-3] * u.Jy}
    band = one_band(table, {"column": "s if s is present else j"}).bands["x"]
    assert_allclose(band.log_l, log_l([1, 2] * u.mJy, 0.1))


def test_a_sentinel_in_a_later_term_is_no_number():
    band = {"column": "s + b", "sentinel": 999, "depth": 0.5}
    assert one_band({"s": [1, 999], "b": [1, 1]}, band).bands["x"].is_limit.tolist() == [False, True]
    assert "has no value (source 't', row 2)" in refusal(one_band, {"s": [1, 1], "b": [1, 999]}, band)


# A setting is applied or refused.


def test_given_goes_with_the_sample_and_its_export():
    bands = {name: {"column": name, "unit": "log Msun"} for name in ("mstar", "hi")}
    table = {"z": [0.1] * 2, "mstar": [9, 10.0], "hi": [9, 9.5]}
    sample = copulf.build_sample({"source": "t", "bands": bands, "given": "mstar"}, {"t": table})
    assert (
        sample.given
        == exported(sample).given
        == copulf.build_sample({"table": "sample.ecsv"}).given
        == "mstar"
    )
    assert copulf.read_sample("sample.ecsv", selection="either").given is None


def test_bins_bound_a_sample_that_is_built_in_python():
    assert one_band({"s": [1.0, 2], "z": [0.1, 0.9]}, redshift_bins=[0, 0.2, 0.5]).z.tolist() == [0.1]


@pytest.mark.parametrize("idle", [{"hdu": 2}, {"confirm": "vales"}, {"signed": "y"}], ids=str)
def test_read_sample_ignores_no_argument(idle):
    table = {"id": [1], "z": [0.1], "log_l_hi": [9.0], "hi_is_limit": [0]}
    for source in (table, copulf.read_sample(table)):
        assert refusal(copulf.read_sample, source, **idle)


# Text is text.


@pytest.mark.parametrize("cells", [("", ""), ("--", "--"), ("b'SF'", "b'AGN'")])
@pytest.mark.parametrize("where", ["kind != AGN", "kind not in AGN, QSO"])
def test_a_column_that_holds_no_such_word_passes_no_condition(cells, where):
    text = "z,s,kind\n0.1,2,{}\n0.1,3,{}\n".format(*cells)
    assert "looks for 'AGN'" in refusal(from_text, text, where=where)


@pytest.mark.parametrize(
    "kinds",
    [
        np.array([b"SF  ", b"AGN"]),
        np.array(["SF", "AGN"], np.dtypes.StringDType()),
        pd.Categorical(["SF", "AGN"]),
    ],
    ids=["padded bytes", "NumPy's strings", "categories"],
)
def test_text_of_any_type(kinds):
    assert len(one_band({"s": [1, 2.0], "kind": kinds}, where="kind != AGN")) == 1


# Values that no survey has are named.


@pytest.mark.parametrize(
    ("table", "band", "recipe", "words"),
    [
        ({"s": [10, 10.5], "v": [0.02, 0.03]}, MASS, {"velocity": "v"}, "`velocity`"),
        (
            {"s": [1.0], "d": [10], "e": [500]},
            {},
            {"distance": "d", "distance_error": "e"},
            "error of the distance",
        ),
        ({"s": [10, 10, np.nan]}, MASS | LIMITS, {}, "log mass in M☉ of x is outside"),
        (
            {"s": [20, 99], "r": [19, 19]},
            {"column": "s - r", "unit": "mag", "signed": True, "wavelength": None},
            {},
            "colour",
        ),
        ({"s": [1.0]}, {}, {"area_deg2": 1e-7}, "area in deg²"),
    ],
)
def test_implausible_values(table, band, recipe, words):
    assert words in refusal(one_band, table, band, **recipe)
    assert len(one_band(table, band, **recipe, confirm="values"))


def test_rows_at_the_origin_have_no_position():
    first = {"ra": [10, 0, 0.0], "dec": [1, 0, 0.0], "z": [0.1] * 3}
    assert dropped(joined({"within_arcsec": 3}, first, {"ra": [10], "dec": [1], "s": [1]})) == {
        "join radio": 2
    }


# A limit may not hide a selection.


def selected(noise, **band):
    """Return a sample cut at five times a noise, which is a function of the sky and a normal deviate."""
    sky = hi_sky(3000, 0)
    sky["rms"] = noise(sky, np.random.default_rng(1).normal(size=len(sky)))
    bands = {"hi": HI | {"cut": "5 * rms"} | band}
    return copulf.build_sample({"source": "sky", "bands": bands}, {"sky": sky})


@pytest.mark.parametrize(
    "noise",
    [
        lambda sky, place: 0.02 * np.sqrt(sky["w50"]),
        lambda sky, place: np.hypot(0.15 * 10 ** (0.1 * place), 0.1 * sky["flux"]),
        lambda sky, place: np.where(sky["w50"] > np.median(sky["w50"]), 0.4, 0.1),
    ],
    ids=["grows with the width", "grows with the flux", "has two steps in width"],
)
def test_a_cut_in_signal_to_noise_that_knows_the_galaxy(noise):
    assert "follows its own value" in refusal(selected, noise)


def test_a_cut_in_signal_to_noise_of_the_sky_alone():
    assert len(selected(lambda sky, place: 0.2 * 10 ** (0.3 * place))) > 500


# Sound input is read.


def test_reddening_that_comes_with_the_match():
    first, second = {"id": [1, 2, 3], "z": [0.1] * 3}, {"id": [1, 2], "s": [1, 2.0], "ebv": [0.1, 0.4]}
    sample = joined({"id": "id"}, first, second, {"extinction": {"ebv": "ebv", "per_ebv": 10}})
    assert_allclose(sample.bands["x"].log_l, log_l([1, 2, 0.1] * u.mJy, 0.1) + np.array([0.4, 1.6, 1]))
    assert "no E(B−V), whose L_X limits use the median of the others: 1." in sample.notes[0]


def test_an_arrow_table_and_settings_with_astropys_units():
    band = {"column": "s", "unit": u.mJy, "wavelength": 1.4 * u.GHz, "cut": 500 * u.uJy}
    sample = copulf.build_sample(
        {"source": "t", "bands": {"x": band}}, {"t": pa.table({"z": [0.1], "s": [1.0]})}
    )
    assert_allclose([sample.bands["x"].log_l[0], sample.bands["x"].cut[0]], log_l([1, 0.5] * u.mJy, 0.1))
