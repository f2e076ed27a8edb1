"""Each kind of input that could be misread in silence is read rightly, or refused by name."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import Table
from numpy.testing import assert_allclose

import copulf
from copulf.catalogs.sources import read_published_function
from copulf.core.errors import InputError
from support.recipes import RADIO, dropped, log_l, one_band, refusal

LIMITS = {"depth": 0.2, "if_missing": "limit"}
STANDARD = {"id": [1], "z": [0.1], "log_l_hi": [9.0], "hi_is_limit": [0]}
MASS = {"unit": "Msun", "wavelength": None}


def from_file(path, band=None, **recipe):
    return copulf.build_sample({"file": path, "bands": {"x": RADIO | (band or {})}} | recipe)


# What a recipe says about a code wins.


@pytest.mark.parametrize(
    "recipe",
    [
        {"exclude": c}
        for c in ("s < -90", "s <= -99", "-50 > s", "s == -99", "-99 == s", "2 * s < -1", "abs(s) > 90")
    ]
    + [{"where": c} for c in ("s > -90", "not s < -90", "s != -99")],
    ids=str,
)
def test_a_comparison_finds_the_code_for_never_observed(recipe):
    assert one_band({"id": [1, 2, 3], "s": [1.5, -99, -0.05]}, LIMITS, **recipe).id.tolist() == ["1", "3"]


@pytest.mark.parametrize("where", ["m < 20", "m < 12", "absolute < -20", "absolute < 0"])
def test_a_code_does_not_pass_for_a_bright_galaxy(where):
    table = {"s": [1.0] * 2, "m": [15, -99], "absolute": [-21, -99]}
    assert not one_band(table, flags={"bright": where}).extra["bright"][1]


@pytest.mark.parametrize("key", [{"error": "e"}, {"noise": "e", "min_snr": 3}])
def test_a_negative_error_marks_a_limit(key):
    table = {"s": [1.5, 0.3, 2.5], "e": [0.1, -0.1, 0.2], "blend": [0, 0, 1]}
    band = one_band(table, key | {"limit_if": "e < 0 or blend == 1"}).bands["x"]
    assert band.is_limit.tolist() == [False, True, True]


def test_codes_choose_between_columns():
    table = {"spec": [-1, 0.2, -0.001], "phot": [0.3] * 3, "s": [1.0] * 3}
    assert one_band(table, redshift="phot if spec < 0 else spec").z.tolist() == [0.3, 0.2, 0.3]
    band = {"unit": "ABmag", "limit_if": "s > 90", "depth": 25}
    sample = one_band({"s": [20, 99.0, -99]}, band | {"covered_if": "s > -90"})
    assert sample.bands["x"].is_limit.tolist() == [False, True]


def test_the_want_of_a_value_is_counted_apart():
    table = {"s": [2, 2, 2, 2, np.nan, 0.5], "a": [1, -1, -99, -1, 1, 1], "b": [1, 1, 1, -99, 1, 1]}
    sample = one_band(table, {"cut": 1}, where="a > 0 and b > 0")
    assert dropped(sample) == {"where, no value": 1, "where": 2, "cuts, no value": 1, "cuts": 1}


@pytest.mark.parametrize("bad", [0, np.nan, -99])
@pytest.mark.parametrize(
    ("band", "words"),
    [
        ({"divide_by": "mu", "cut": 0.6}, "divide_by"),
        ({"scale": "mu"} | LIMITS, "scale"),
        ({"column": "(1 + z) * s / mu"} | LIMITS, "no non-detection"),
    ],
)
def test_a_bad_correction_hides_no_flux(band, words, bad):
    message = refusal(one_band, {"s": [1.5, 9, np.nan], "mu": [1.2, bad, 1]}, band)
    assert words in message and "row 2)" in message


def test_an_overflow_is_blank_but_no_limit():
    table = {"id": list("abc"), "z": ["0.02", "******", "0.04"], "s": ["1.5", "2", "*****"]}
    blank = {"z": "******", "s": ["*****", -1]}
    assert one_band(table, {"if_missing": "drop"}, blank=blank).id.tolist() == ["a"]
    assert "overflowed" in refusal(one_band, table, LIMITS, blank=blank)
    assert "overflowed" in refusal(one_band, {"s": [1, np.inf]}, LIMITS)


def test_reddening_is_needed_only_where_there_is_a_flux():
    table, band = {"s": [1, np.nan], "e": [0.1, np.nan]}, {"extinction": {"ebv": "e", "per_ebv": 3}}
    assert len(one_band(table, band | {"if_missing": "drop"})) == 1
    assert "E(B−V)" in refusal(one_band, table | {"e": [99, 0]}, band | {"if_missing": "drop"})


# An expression keeps what its columns had.


@pytest.mark.parametrize(
    "depth", ["3 * rms", "0.003 * rms", "hypot(rms, rms) * 3 / sqrt(2)", "3 * sqrt(rms * rms)"]
)
def test_a_unit_passes_through_arithmetic_unless_it_is_converted_by_hand(depth):
    band = one_band({"s": [1.0] * u.mJy, "rms": [100.0] * u.uJy}, {"depth": depth}).bands["x"]
    assert_allclose(band.depth, log_l([0.3] * u.mJy, 0.1))


@pytest.mark.parametrize("error", [10 * u.percent, 0.1086 * u.mag, 0.04343 * u.dex, 100 * u.uJy], ids=str)
def test_the_mean_of_two_errors_keeps_their_unit(error):
    table = {"s": [1.0] * u.mJy, "up": error.reshape(1), "down": error.reshape(1)}
    assert_allclose(one_band(table, {"error": "(up + down) / 2"}).bands["x"].err, 0.04343, 1e-3)


def test_a_logarithm_keeps_its_unit():
    band = {"column": "log10(s)", "unit": "log mJy"}
    assert "in dex(Jy)" in refusal(one_band, {"s": [1.0] * u.Jy}, band)
    assert_allclose(one_band({"s": [2.0] * u.mJy}, band).bands["x"].log_l, log_l([2] * u.mJy, 0.1))


def test_a_factor_that_may_or_may_not_convert_is_refused():
    table = {"s": [1.0] * u.mJy, "rms": [100.0] * u.uJy, "j": [1e-3] * u.Jy, "cz": [3e4] * u.km / u.s}
    assert "may be in that unit or in mJy" in refusal(one_band, table, {"depth": "0.03 * rms"})
    sample = one_band(table, {"column": "s + 1000 * j"}, redshift="cz / 300000")
    assert_allclose(sample.bands["x"].log_l, log_l([2] * u.mJy, 0.1))


@pytest.mark.parametrize(("unit", "code", "column"), [("mJy", 99, "2 * s"), ("ABmag", -1, "s - 3 * e")])
def test_a_sentinel_passes_through_arithmetic(unit, code, column):
    band = {"unit": unit, "column": "corrected", "sentinel": code, "depth": 25}
    sample = one_band({"s": [20, code], "e": [0.1] * 2}, band, columns={"corrected": column})
    assert sample.bands["x"].is_limit.tolist() == [False, True]


def test_position_errors_in_degrees():
    rng, error = np.random.default_rng(1), 1.5 / 3600
    galaxies = {"z": [0.03] * 200, "ra": rng.uniform(10, 11, 200), "dec": rng.random(200)}
    radio = {axis: rng.normal(galaxies[axis][:150], error) for axis in ("ra", "dec")} | {"s": [1.0] * 150}

    def detections(expression, unit):
        catalogues = {
            "a": {"source": "a", "position_error": 0.2},
            "b": {"source": "b", "position_error": expression, "join": {"within_arcsec": 10}},
        }
        sources = {"a": galaxies, "b": radio | {"e": np.full(150, error) * unit}}
        sample = copulf.build_sample({"catalogues": catalogues, "bands": {"x": RADIO | LIMITS}}, sources)
        return sample.bands["x"].detected.sum()

    for expression in ("e", "hypot(e, e) / sqrt(2)", "3600 * e"):
        assert detections(expression, u.deg) == pytest.approx(150, abs=2)
    assert "check that it is in arcsec" in refusal(detections, "e", 1)


# A setting or a declared unit is applied.


@pytest.mark.parametrize(("keys", "dex"), [({"wavelength": None}, 0), ({"rest_wavelength": "5.6 GHz"}, 0.6)])
def test_a_flux_summed_over_a_band_is_k_corrected(keys, dex):
    z, flux = np.array([0.5, 3]), np.array([3e-14, 2e-15])
    band = one_band({"z": z, "s": flux}, {"unit": "erg/s/cm2", "spectral_index": -0.4} | keys).bands["x"]
    bolometric = log_l(flux * u.erg / u.s / u.cm**2 / (1.4 * u.GHz), z)
    assert_allclose(band.log_l, bolometric - 0.6 * np.log10(1 + z) + dex * np.log10(4))


def test_a_flux_limit_takes_the_cosmology_that_it_is_given():
    z, other = np.array([0.1]), copulf.Cosmology(h0=100)
    survey = copulf.Survey(1, (0, 1), {"x": copulf.flux_limit(2, "mJy", "1.4 GHz")}, cosmology=other)
    assert_allclose(survey.template(["x"], z).bands["x"].cut, log_l(2 * u.mJy, z, h0=100))
    assert_allclose(copulf.flux_limit(2, "mJy", "1.4 GHz")(z, other), log_l(2 * u.mJy, z, h0=100))
    assert "state only" in refusal(
        copulf.flux_limit(2, "mJy", "1.4 GHz", cosmology=other), z, copulf.Cosmology()
    )


def test_published_points_are_converted_from_their_units(tmp_path):
    table = Table({"luminosity": [3.83e43] * u.erg / u.s, "phi": [4e-3] / u.Mpc**3 / u.mag})
    table["phi_err"], table["log_phi"] = [1e6] / u.Gpc**3, u.Dex([7] * u.Gpc**-3)
    table.write(path := tmp_path / "theirs.ecsv")
    assert_allclose(
        [read_published_function("theirs", {}, path)[name].numbers()[0] for name in table.colnames],
        [1e10, 1e-2, 1e-3, np.log10(7e-9)],
        1e-3,
    )
    Table({"phi": [1.0] / u.Mpc**3 / u.Lsun}).write(path, overwrite=True)
    assert "is declared in" in refusal(read_published_function, "theirs", {}, path)


# Text is text.


def test_bytes_are_text_in_every_format(tmp_path):
    table = {"id": [b"a", b"b"], "kind": [b"SF", b"AGN"], "z": [0.1] * 2, "s": [1.0] * 2}
    pd.DataFrame(table).to_parquet(tmp_path / "g.parquet")
    with h5py.File(tmp_path / "g.h5", "w") as file:
        file.update(table | {"id": ["a", "b"], "kind": ["SF", "AGN"]})
    for name in ("g.parquet", "g.h5"):
        assert from_file(tmp_path / name, where="kind != AGN").id.tolist() == ["a"]


KINDS = {"s": [1.0, 2, 3], "kind": ["Galaxy", "Star", "QSO"], "b": [1, 1, -1]}


@pytest.mark.parametrize(
    "where",
    [
        "kind != Star, QSO",
        "kind not in {Star, QSO}",
        "kind not in Star QSO",
        "kind not in Star, QS0",
        "kind != Star And b > 0",
        "kind != Star&b>0",
        "kind != Stars",
        "not kind starts with x",
    ],
)
def test_a_word_that_the_column_never_holds_is_refused(where):
    assert "'kind' holds Galaxy, QSO, Star" in refusal(one_band, KINDS, where=where)
    assert len(one_band(KINDS, where=where, confirm="text"))


@pytest.mark.parametrize("flags", [["yes", "no"], [True, False]])
def test_a_mistyped_flag_is_refused(flags):
    assert "looks for 'ture'" in refusal(one_band, {"s": [1.0, 2], "agn": flags}, where="agn != ture")
    assert len(one_band({"s": [1.0, 2], "agn": flags}, where="agn != true")) == 1


def test_a_word_need_be_in_only_one_field():
    recipe = {
        "fields": {"a": {"source": "a"}, "b": {"source": "b"}},
        "where": "kind != QSO",
        "bands": {"x": RADIO},
    }
    sources = {"a": KINDS | {"z": [0.1] * 3}, "b": {"s": [1.0], "kind": ["Galaxy"], "z": [0.2]}}
    assert len(copulf.build_sample(recipe, sources)) == 3


@pytest.mark.parametrize(
    ("note", "cell"), [("?=7.77", "7.7700"), ("[0/8] ?=7.77", "7.7700"), ("?", "     -"), ("?=-", "   ---")]
)
def test_the_nulls_of_a_cds_table(tmp_path, note, cell):
    rule = "-" * 80
    lines = [
        "Byte-by-byte Description of file: k.dat",
        rule,
        "   Bytes Format Units   Label     Explanations",
        rule,
    ]
    lines += [
        f"   1-  6  F6.4  ---     z         {note} Redshift",
        "   8- 12  F5.2  mJy     s         Flux",
        rule,
    ]
    (tmp_path / "k.dat").write_text("\n".join([*lines, "0.0200  1.50", f"{cell}  2.00", "0.0400  2.50"]))
    assert from_file(tmp_path / "k.dat").z.tolist() == [0.02, 0.04]


# Values that no survey has are named.


@pytest.mark.parametrize("code", [9.99, 9.9999, 99.9999])
def test_nines_are_no_redshift(code):
    table = {"spec": [0.02, code], "phot": [0.03] * 2, "s": [1.0] * 2}
    assert one_band(table, redshift=["spec", "phot"]).z.tolist() == [0.02, 0.03]


@pytest.mark.parametrize(
    ("table", "band", "recipe", "words"),
    [
        ({"s": [9.5, 10.5]}, MASS, {}, "`log Msun`"),
        ({"s": [1e9, 1e10, 10.5]}, MASS, {}, "log mass in M☉ of x is outside"),
        ({"s": [9.5, 10.5]}, {"unit": "Lsun"}, {}, "log luminosity"),
        ({"s": [1e9, 1e10], "e": [0.15] * 2}, MASS | {"error": "e"}, {}, "error in dex of x"),
        ({"s": [1.0] * 2, "z": [18.5, 19.5]}, {}, {}, "may be a magnitude"),
        ({"s": np.arange(1.0, 31), "z": [*np.linspace(0.1, 1, 27), 9, 9, 9]}, {}, {}, "may be a code"),
        ({"s": [1.0] * 2, "w": [1, 9999]}, {}, {"weight": "w"}, "the weight is outside"),
        ({"s": [1.0], "d": [38.3]}, {}, {"distance": "d", "redshift": "z"}, "distance over"),
    ],
)
def test_implausible_values(table, band, recipe, words):
    assert words in refusal(one_band, table, band, **recipe)
    assert len(one_band(table, band, **recipe, confirm="values"))


def test_a_velocity_among_redshifts_is_named_and_not_dropped_by_the_cut():
    message = refusal(one_band, {"s": [1.0] * 2, "z": [0.02, 6000]}, {"cut": 0.9})
    assert "the redshift is over 30" in message and "`velocity`" in message


def test_two_columns_that_could_be_meant():
    table = {"s": [1.0] * 2, "z": [0.02] * 2, "redshift": [0.5, 0.6]}
    assert "both 'z' and 'redshift'" in refusal(one_band, table)
    assert len(one_band(table, redshift="z")) == len(one_band(table | {"redshift": [0.021] * 2})) == 2
    places = {"z": [0.1], "ra": [10.0], "dec": [1.0], "RAJ2000": [10.6], "DEJ2000": [1.3], "s": [1.0]}
    catalogues = {"a": {"source": "t"}, "b": {"source": "t", "join": {"within_arcsec": 1}}}
    recipe = {"catalogues": catalogues, "redshift": "a.z", "bands": {"x": RADIO | {"column": "a.s"}}}
    assert "two positions that differ" in refusal(copulf.build_sample, recipe, {"t": places})


@pytest.mark.parametrize("columns", [["z", "s"], ["z", "s", "ra", "dec"]])
def test_galaxies_that_are_listed_twice(columns):
    rng = np.random.default_rng(1)
    once = pd.DataFrame(rng.uniform(0.1, 1, (300, 4)), columns=["z", "s", "ra", "dec"])
    again = once[:60].assign(dec=once.dec + 0.1 / 3600, s=once.s * (1.05 if "ra" in columns else 1))
    twice = dict(pd.concat([once, again])[columns].reset_index(drop=True))
    assert len(one_band(dict(once[columns]))) == len(one_band(dict(once[["z", "s"]].round(2)))) == 300
    assert "listed twice" in refusal(one_band, twice)
    assert len(one_band(twice, confirm="duplicates")) == 360


def test_a_row_of_totals_is_no_galaxy():
    assert "sums up the others" in refusal(one_band, {"id": ["a", "b", "Total"], "s": [1.0, 2, 3]})


def test_names_that_would_share_a_column():
    assert "two columns called 'z'" in refusal(one_band, {"s": [1.0]}, carry={"z": "s"})
    recipe = {"source": "t", "bands": {"x": RADIO | {"cut": 0.5}, "x_cut": RADIO}}
    assert "'log_l_x_cut'" in refusal(copulf.build_sample, recipe, {"t": {"z": [0.1], "s": [1.0]}})


# Sound input is read, and bad input raises nothing but InputError.


@pytest.mark.parametrize("error", [0.15, "0.15", np.float64(0.15)])
def test_one_error_for_all(error):
    band = MASS | {"unit": "log Msun", "error": error}
    assert_allclose(one_band({"s": [9.5, 10.5]}, band).bands["x"].err, 0.15)


def test_a_parquet_catalogue_in_parts(tmp_path):
    for tile, z in enumerate([0.02, 0.04]):
        (folder := tmp_path / f"tile={tile}").mkdir()
        pd.DataFrame({"id": [f"g{tile}"], "z": [z], "s": [1.0]}).to_parquet(folder / "part.parquet")
    (tmp_path / "properties").write_text("a remark")
    assert from_file(tmp_path).z.tolist() == [0.02, 0.04]
    assert from_file(tmp_path, where="tile == 1").id.tolist() == ["g1"]
    pd.DataFrame({"z": [0.1]}).to_parquet(tmp_path / "other.parquet")
    assert "is a folder" in refusal(from_file, tmp_path)


def test_positions_as_text_or_with_units():
    for ra, dec in [
        (["150"], ["-0.5"]),
        (["10:00:00"], ["-00:30:00"]),
        ([10] * u.hourangle, [-30] * u.arcmin),
    ]:
        assert copulf.cross_match(ra, dec, [0, 150], [0, -0.5], 1 * u.arcmin)[1].tolist() == [1]


@pytest.mark.parametrize(
    "bad", [None, 3, "no such", [[1], [1, 2]], {"a": [1], "b": [1, 2]}, Path("none")], ids=str
)
@pytest.mark.parametrize(
    "call",
    [
        copulf.read_sample,
        copulf.build_sample,
        lambda bad: copulf.read_sample(STANDARD, area_deg2=[bad]),
        lambda bad: copulf.read_sample(STANDARD, z_range=[bad], cosmology=bad),
        lambda bad: copulf.build_sample({"source": "t", "bands": {"x": RADIO}}, {"t": bad}),
        lambda bad: copulf.cross_match(bad, [1, 2], [1], [1]),
        lambda bad: copulf.cross_match([1], [1], [1], [1], [bad]),
        lambda bad: copulf.flux_limit([bad], "Jy", "60 um"),
    ],
)
def test_bad_arguments_raise_input_errors(call, bad):
    with pytest.raises(InputError):
        call(bad)
