from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.coordinates import SkyCoord
from astropy.table import Table
from numpy.testing import assert_allclose

from copulf.samples.recipe.build import build_sample, build_with_variants
from copulf.samples.standard import write_sample
from support.recipes import RADIO, dropped, joined, log_l, one_band, refusal

ARCSEC = 1 / 3600
CONDITIONS = {
    "id": list("abcd"),
    "s": [1.0] * 4,
    "q": [1, 2, 3, -99],
    "r": [0.5, 2.5, np.nan, 0],
    "kind": ["Galaxy", "galaxy  (Star?)", "QSO", ""],
    "E(B-V)": [0.1, 0.2, 0.3, 0.4],
    "agn": ["yes", "No", "TRUE", "0"],
    "on": [1, 0, 0, 1],
    "ra": [0.1, 359.9, 10, 10],
    "dec": [0.0] * 4,
    "ra0": [0.0] * 4,
}


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("q >= 2", "bc"),
        ("q<3", "ab"),
        ("q > r", "a"),
        ("q == 2", "b"),
        ("q = -99", "d"),
        ("r != 2.5", "acd"),
        ("Q in 1, 3", "ac"),
        ("q not in [1, 3]", "bd"),
        ("kind == galaxy", "a"),
        ("kind == 'Galaxy (Star?)'", "b"),
        ("kind != QSO", "abd"),
        ("kind starts with Gal", "ab"),
        ("kind is missing", "d"),
        ("q is present", "abc"),
        ("E(B-V) <= 0.2", "ab"),
        ("agn", "ac"),
        ("agn == 1", "ac"),
        ("agn == false", "bd"),
        ("on == true", "ad"),
        ("within 0.55 deg of ra0, dec", "ab"),
        (["q >= 2", "agn"], "c"),
        ("1 < q < 3", "b"),
        ("q == 1 or q == 2", "ab"),
        ("q > 1 and agn", "c"),
        ("(q > 1) & (r > 1)", "b"),
        ("not agn and (kind starts with gal or kind is missing)", "bd"),
        ("kind == galaxy (star?) or q in 1, 3", "abc"),
        ("kind != QSO AND NOT q > 1", "ad"),
        ("q - on == 2", "b"),
        ("q == on", "a"),
        ("q == 2 * r", "a"),
        ("q != r + 0.5", "bcd"),
        ("kind == kind", "abc"),
        ("8.24*e(b-v) < 2", "ab"),
        ("`E(B-V)` > 3.5e-1", "d"),
        ("log10(r) < 0", "a"),
        ("(r if r is present else q) > 2", "bc"),
        ("q & 2", "bc"),
        ("q & 0x2 == 0", "a"),
        ("q & (1 << 0 | 2**1) == 3", "c"),
        ("9**9**9**9 > q or on", "ad"),
    ],
)
def test_conditions(condition, kept):
    assert "".join(one_band(CONDITIONS, where=condition).id) == kept


@pytest.mark.parametrize(
    "condition",
    [
        "q > 1 & on < 3",
        "kind == QSO & q == 1",
        "q + 1",
        "100 > 3",
        "r & 2",
        "q + 1 in 2, 3",
        "q > 1 # or 2",
        "q in 1, high",
        "sqrt(q, r) > 1",
        "q.real > 1",
        "[q for q in r]",
        pytest.param("q" + " + q" * 5000 + " > 1", id="too long"),
        "q == high",
        "kind > 3",
        "q",
        "inside sdss",
        "t is matched",
    ],
)
def test_an_unclear_condition_is_refused(condition):
    assert "has problems" in refusal(one_band, CONDITIONS, where=condition)


def test_a_condition_is_never_run(tmp_path):
    refusal(one_band, CONDITIONS, where=f"open('{tmp_path}/ran', 'w')")
    assert not list(tmp_path.iterdir())


def test_exclusions_weights_flags_and_carried_columns():
    sample = one_band(
        CONDITIONS,
        exclude=["agn", "q == 2"],
        weight="E(B-V)",
        flags={"east": "ra > 5"},
        carry={"radius": "r"},
    )
    assert (sample.id.tolist(), sample.weight.tolist(), sample.extra["radius"].tolist()) == (
        ["d"],
        [0.4],
        [0],
    )
    assert sample.provenance["diagnostics"]["n_east"] == 1


def fluxes(sample):
    return np.round(10 ** (sample.bands["x"].log_l - log_l(1 * u.mJy, sample.z)), 4).tolist()


def test_joining_by_id_agrees_with_pandas():
    rng = np.random.default_rng(3)
    first = pd.DataFrame({"key": rng.permutation(300)[:200], "z": 0.1})
    second = pd.DataFrame({"name": rng.permutation(300)[:200], "s": rng.integers(1, 90, 200)})
    expected = first.merge(second, "left", left_on="key", right_on="name")["s"]
    padded = second.assign(name=[f"{name:04}" for name in second["name"]])
    join = {"id": ["key", "name"]}
    assert fluxes(joined(join, first, padded)) == expected.fillna(0.1).tolist()
    assert fluxes(joined(join | {"keep": "matched"}, first, padded)) == expected.dropna().tolist()


def test_ids_that_repeat_or_never_agree_are_refused():
    first = {"id": ["NGC 1", "NGC 2"], "z": [0.1, 0.1]}
    assert "duplicate ids" in refusal(joined, {"id": "id"}, first, {"id": ["NGC 1"] * 2, "s": [1, 2]})
    assert "write them alike" in refusal(joined, {"id": "id"}, first, {"id": ["NGC1"], "s": [1]})


def test_a_union_counts_each_galaxy_once():
    first = {"id": [1, 2], "ra": [359.99995, 40], "dec": [0, 89.9999], "z": [0.1, 0.1]}
    second = {"id": [2, 7, 1], "RAJ2000": [0.00005, 220, 50], "DEJ2000": [0, 89.9999, 5], "s": [3, 4, 5]}
    second["z"] = [0.2] * 3
    sample = joined({"within_arcsec": 1, "keep": "union"}, first, second, redshift=["optical.z", "radio.z"])
    assert (sample.id.tolist(), sample.z.tolist()) == (["1", "2", "radio:1"], [0.1, 0.1, 0.2])
    assert fluxes(sample) == [3, 4, 5]
    assert dropped(sample) == {"join radio": 2}


def test_detected_undetected_and_never_observed():
    first = {"ra": [10, 20, 30, np.nan], "dec": [0.0] * 4, "z": [0.1] * 4}
    second = {"ra": [10, 20 + 100 * ARCSEC], "dec": [0.0] * 2, "s": [3, 4]}
    catalogues = {
        "optical": {"source": "a"},
        "radio": {"source": "b", "join": {"within_arcsec": 5}},
        "near": {"source": "b", "join": {"nearest_arcsec": 180}},
    }
    band = RADIO | {"column": "radio.s", "depth": 0.1, "if_missing": "limit", "covered_if": "near is matched"}
    sample = build_sample({"catalogues": catalogues, "bands": {"x": band}}, {"a": first, "b": second})
    assert (fluxes(sample), sample.bands["x"].is_limit.tolist()) == ([3, 0.1], [False, True])
    assert dropped(sample) == {"join radio": 1, "x: coverage": 1}


def test_the_chance_rate_is_that_of_unrelated_lists():
    rng = np.random.default_rng(4)
    first = {"ra": rng.uniform(0, 2, 5000), "dec": rng.uniform(-1, 1, 5000), "z": np.full(5000, 0.1)}
    second = {"ra": rng.uniform(0, 2, 20_000), "dec": rng.uniform(-1, 1, 20_000), "s": np.ones(20_000)}
    assert "would by chance" in refusal(joined, {"within_arcsec": 5}, first, second)
    (match,) = joined({"within_arcsec": 5, "confirm": "few_matches"}, first, second).provenance["matches"]
    assert match["chance_rate"] == pytest.approx(5000 * np.pi * (5 * ARCSEC) ** 2, rel=0.2)


def test_a_footprint(tmp_path):
    from mocpy import MOC

    MOC.from_cone(lon=0 * u.deg, lat=0 * u.deg, radius=2 * u.deg, max_depth=8).save(tmp_path / "moc.fits")
    footprints = {"survey": {"file": str(tmp_path / "moc.fits")}}
    assert "".join(one_band(CONDITIONS, footprints=footprints, where="inside survey").id) == "ab"
    assert "".join(one_band(CONDITIONS, footprints=footprints, where="outside survey").id) == "cd"


@pytest.mark.parametrize("format", ["ascii.csv", "ascii.ecsv", "fits", "votable", "ascii.ipac"])
def test_files_with_sexagesimal_positions(tmp_path, format):
    where = SkyCoord([10, 200.5], [-0.5, 33], unit="deg")
    columns = {"alpha": where.ra.to_string(u.hour, sep=":"), "delta": where.dec.to_string(sep=":")}
    Table(columns | {"S": [3.0, 4.0]}).write(tmp_path / "radio", format=format)
    radio = {"file": str(tmp_path / "radio"), "position": ["alpha", "delta"], "join": {"within_arcsec": 1}}
    first = {"ra": [200.5, 10], "dec": [33, -0.5], "z": [0.1, 0.1]}
    recipe = {"catalogues": {"optical": {"source": "a"}, "radio": radio}, "bands": {"x": RADIO}}
    sample = build_sample(recipe, {"a": first})
    assert fluxes(sample) == [4, 3]
    assert list(sample.provenance["input_sha256"]) == [str(tmp_path / "radio")]


def test_bins_share_no_galaxy_and_the_ledger_loses_none():
    rng = np.random.default_rng(5)
    table = {"z": rng.integers(0, 11, 400) / 10, "s": rng.uniform(0, 2, 400), "agn": rng.random(400) < 0.1}
    names = []
    for z_range in pairwise([0, 0.3, 0.6, 1.1]):
        sample = one_band(table, {"cut": 1}, z_range=list(z_range), exclude="agn")
        ledger = sample.provenance["ledger"]
        assert all(before["n_out"] == after["n_in"] for before, after in pairwise(ledger))
        assert sum(row["n_dropped"] for row in ledger) + len(sample) == 400
        names += sample.id.tolist()
    assert len(names) == len(set(names)) == ((table["z"] > 0) & (table["s"] >= 1) & ~table["agn"]).sum()


def test_every_mistake_comes_in_one_message(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("id,z,s,t,w\na,0.1,1,1,1\na,0.1,1,1,1\nb,0.1,-99,1,1\nc,0.1,1,faint,-1\n")
    bands = {"x": RADIO, "y": RADIO | {"column": "t"}, "v": RADIO | {"column": "ss"}}
    lines = refusal(build_sample, {"file": str(path), "bands": bands, "weight": "w"}).splitlines()[1:]
    expected = [("bands.y", "line 5", "faint"), ("bands.v", "nearest is 's'"), ("bands.x", "line 4")]
    expected += [("duplicate ids", "line 2", "line 3"), ("weight", "line 5")]
    for line, words in zip(lines, expected, strict=True):
        assert all(word in line for word in ("mine.csv", *words)), line


def test_an_empty_sample_shows_its_ledger():
    assert "passes no cut" in refusal(one_band, {"s": [1.0]}, {"cut": 5})


def test_mistakes_in_the_shape_of_a_recipe():
    assert "write 'optical.z' or 'radio.z'" in refusal(
        joined, {"id": "id"}, *[{"id": [1], "z": [1], "s": [1]}] * 2
    )
    assert "did you mean 'exclude'" in refusal(one_band, {"s": [1.0]}, exclud="agn")
    assert "variants.v: unknown key 'n0'" in refusal(one_band, {"s": [1.0]}, variants={"v": {"n0": 1}})
    assert "exactly one of" in refusal(one_band, {"s": [1.0]}, table="t.csv")
    assert "needs `bands`" in refusal(one_band, {"s": [1.0]}, bands=["fuv", "tir"])
    two = {"catalogues": {"a": {"file": "a.csv"}, "b": {"file": "b.csv"}}, "bands": {"x": RADIO}}
    assert "needs a `join`" in refusal(build_sample, two)
    two["catalogues"]["b"]["join"] = {"id": "id"}
    assert refusal(build_sample, two).count("no such file") == 2


def test_any_catalogue_can_be_labelled_as_simulated():
    assert one_band({"s": [1.0]}, simulated=True).simulated
    assert not one_band({"s": [1.0]}).simulated


def test_variants():
    variants = {"zero point": {"bands": {"x": {"scale": 10}}}}
    recipe = {"source": "t", "bands": {"x": RADIO | {"cut": 2}}, "variants": variants}
    sample, built = build_with_variants(recipe, {"t": {"z": [0.1, 0.1], "s": [1, 3]}})
    assert (fluxes(sample), fluxes(built["zero point"])) == ([3], [10, 30])


def test_a_standard_table_is_filtered_and_checked(tmp_path):
    path = tmp_path / "field.csv"
    path.write_text(
        "id,z,log_l_fuv,log_l_tir,fuv_is_limit,tir_is_limit,log_l_fuv_cut,log_l_tir_cut,AGN\n"
        "a,0.7,10,11,false,false,9,,no\nb,0.7,8,11,false,false,9,,yes\nc,0.9,10,11,false,true,9,,no\n"
    )
    recipe = {"table": str(path), "bands": ["fuv", "tir"], "z_range": [0.6, 0.8]}
    sample = build_sample(recipe | {"exclude": "agn"})
    assert (sample.id.tolist(), dropped(sample)) == (["a"], {"z_range": 1, "exclude": 1})
    message = refusal(build_sample, recipe)
    assert "passes no cut" in message and "line 3" in message


def test_an_exported_table_keeps_what_it_recorded(tmp_path):
    settings = {"cosmology": {"h0": 60}, "selection": "both", "area_deg2": 3, "z_range": [0.05, 0.2]}
    first = one_band({"s": [1, 3]}, {"cut": 2}, notes="A caveat.", paper_rho=[0.9, 0.1], **settings)
    write_sample(first, tmp_path / "sample.ecsv")
    again = build_sample({"table": str(tmp_path / "sample.ecsv"), "bands": ["x"], "z_range": [0, 0.15]})
    assert (again.cosmology.h0, again.selection, again.area_deg2) == (60, "both", 3)
    assert (again.z_range, again.notes, again.provenance["paper_rho"]) == (
        (0.05, 0.15),
        ("A caveat.",),
        [0.9, 0.1],
    )
    assert_allclose(again.bands["x"].z_max, first.bands["x"].z_max)


def test_a_failed_join_is_not_blamed_on_the_rows():
    first, second = {"ra": ["ten"], "dec": [0], "z": [0.1]}, {"ra": [10], "dec": [0], "s": [1], "w": [1]}
    message = refusal(joined, {"within_arcsec": 1}, first, second, {"error": "e"}, weight="w")
    assert ["'ten'" in line for line in message.splitlines()[1:]] == [True]


@pytest.mark.parametrize(("keep", "noted"), [("all", True), ("union", True), ("matched", False)])
def test_a_counterpart_lost_to_a_nearer_galaxy_is_counted(keep, noted):
    ra = np.array([0, 2, 100, 200, 202]) * ARCSEC
    first = {"id": list("abcde"), "z": [0.1, 0.1, 0.1, 0.1, 0.5], "ra": ra, "dec": [0.0] * 5}
    second = {"ra": np.array([0.5, 200.5, 900]) * ARCSEC, "dec": [0.0] * 3, "s": [5.0] * 3}
    sample = joined({"within_arcsec": 3, "keep": keep}, first, second, z_range=[0, 0.2])
    (join,) = (row for row in sample.provenance["ledger"] if row["step"] == "join radio")
    assert join["reason"].endswith("2 lost theirs to a nearer galaxy")
    assert any("may be blends: 1 (b)" in note for note in sample.notes) == noted


@pytest.mark.parametrize("spelling", ["ngc 55", "NGC55", "NGC  55", "NGC 0055"])
def test_another_spelling_of_a_name_is_not_taken_for_a_non_detection(spelling):
    first = {"id": ["NGC 1", "NGC 55", "NGC 505", "F1 23"], "z": [0.1] * 4}
    second = {"id": ["NGC 1", spelling, "NGC 550", "F12 3"], "s": [1.0] * 4}
    message = refusal(joined, {"id": "id"}, first, second)
    assert "ids differ only in" in message and "(source 'a', row 2)" in message
    second["id"][1] = "NGC 55"
    assert joined({"id": "id"}, first, second).bands["x"].is_limit.tolist() == [False, False, True, True]
