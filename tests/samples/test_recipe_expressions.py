"""Derived columns, exact ids, and what counts as blank."""

import numpy as np
import pandas as pd
import pytest
from astropy import units as u
from astropy.table import MaskedColumn, Table
from numpy.testing import assert_allclose

from copulf.samples.recipe import build_sample
from support.recipes import RADIO, dropped, joined, log_l, one_band, refusal

LONG = [1237650000000000100 + step for step in (0, 1, 2, 40, 5000)]


@pytest.mark.parametrize("format", ["csv", "fits"])
@pytest.mark.parametrize("id_key", [{"id": "objid"}, {}])
def test_long_ids_compare_exactly(tmp_path, format, id_key):
    path = tmp_path / f"sdss.{format}"
    Table({"objid": LONG, "twin": [LONG[0]] * 5, "z": [0.1] * 5, "s": [1.0] * 5, "n": range(5)}).write(path)

    def rows(**selection):
        recipe = {"file": str(path), "bands": {"x": RADIO}, "carry": {"n": "n"}}
        return build_sample(recipe | id_key | selection).extra["n"].tolist()

    assert rows(exclude=f"objid == {LONG[1]}") == [0, 2, 3, 4]
    assert rows(where=f"objid in {LONG[0]}, {LONG[4]}") == [0, 4]
    assert rows(where=f"objid > {LONG[1]}") == [2, 3, 4]
    assert rows(where="objid != twin") == [1, 2, 3, 4]
    assert rows(where="objid & 1") == [1]


def test_ids_that_a_float_has_rounded_are_refused():
    table = {"s": [1.0] * 5, "objid": np.array(LONG, float)}
    assert "lost digits" in refusal(one_band, table, exclude=f"objid == {LONG[1]}")


@pytest.mark.parametrize("condition", ["kind is qso", "kind is not qso", "s is not missing"])
def test_is_outside_its_phrases_is_refused_with_what_to_write(condition):
    assert "compare with == or !=" in refusal(one_band, {"s": [1.0], "kind": ["qso"]}, exclude=condition)


def test_ids_are_text_though_they_look_like_numbers():
    table = {"id": ["12.1", "12.10", "007"], "s": [1.0] * 3}
    assert one_band(table, exclude=["id == 12.1", "id == 7"]).id.tolist() == ["12.10"]


@pytest.mark.parametrize("kind", [np.int16, np.uint64, float, str])
def test_bits_in_a_column_of_any_type(kind):
    mask = MaskedColumn(np.array([0, 2, 4, 2050, 2]).astype(kind), mask=[0, 0, 0, 0, 1])
    assert "".join(one_band({"id": list("abcde"), "s": [1.0] * 5, "m": mask}, exclude="m & 2").id) == "ace"


def test_random_conditions_agree_with_pandas():
    rng = np.random.default_rng(6)
    frame = pd.DataFrame(rng.integers(1, 5, (60, 3)).astype(float), columns=list("abc"))
    frame = frame.mask(rng.random(frame.shape) < 0.1).assign(z=0.1, s=1.0)

    def term(depth):
        if depth == 0 or rng.random() < 0.3:
            return rng.choice(list("abc"))
        return f"({term(depth - 1)}) {rng.choice(list('+-*'))} {rng.choice([term(0), '2'])}"

    def condition(depth):
        if depth == 0:
            return f"{term(2)} {rng.choice(['<', '>=', '==', '!='])} {rng.choice([term(1), '2'])}"
        return (
            f"{rng.choice(['', 'not '])}({condition(depth - 1)}) {rng.choice(['and', 'or'])} {condition(0)}"
        )

    flags = {f"f{n}": condition(n % 3) for n in range(40)}
    sample = build_sample({"source": "t", "bands": {"x": RADIO}, "flags": flags}, {"t": frame})
    for name, text in flags.items():
        assert sample.extra[name].tolist() == frame.eval(text).tolist(), text


def test_derived_columns_stand_wherever_a_column_does():
    table = {
        "lo": [0.09, 0.19, 0.1],
        "hi": [0.11, 0.21, 0.1],
        "a": [1.0, 2, 3],
        "b": [2.0, -99, 1],
        "k": [7, 8, 9],
    }
    band = {"column": ["total", "a"], "error": ["hypot(a, b) / 10", "a / 10"], "depth": "0.5 * a"}
    columns = {"z": "(lo + hi) / 2", "total": "a + twice", "twice": "2 * b", "last": "k == 9", "id": "k"}
    recipe = {
        "source": "t",
        "bands": {"x": RADIO | band},
        "columns": columns,
        "exclude": "last",
        "weight": "1 / a",
    }
    sample = build_sample(recipe, {"t": table})
    assert (sample.id.tolist(), sample.weight.tolist()) == (["7", "8"], [1, 0.5])
    assert_allclose(sample.bands["x"].log_l, log_l([5, 2] * u.mJy, [0.1, 0.2]))
    assert_allclose(sample.bands["x"].depth, log_l([0.5, 1] * u.mJy, [0.1, 0.2]))
    assert_allclose(sample.bands["x"].err * np.log(10), [5**0.5 / 50, 0.1])


def test_positions_and_join_ids_may_be_derived():
    first = {"ra": [15.0, 30], "dec": [1.0, 2], "z": [0.1] * 2, "plate": [1, 2]}
    second = {"hours": [2.0], "delta": [2.0], "s": [5.0], "key": [2001]}
    for radio in (
        {"position": ["15 * hours", "delta"], "join": {"within_arcsec": 1}},
        {"join": {"id": ["1000 * plate + 1", "key"]}},
    ):
        catalogues = {"optical": {"source": "a"}, "radio": {"source": "b"} | radio}
        recipe = {"catalogues": catalogues, "bands": {"x": RADIO | {"depth": 1, "if_missing": "limit"}}}
        assert build_sample(recipe, {"a": first, "b": second}).bands["x"].is_limit.tolist() == [True, False]


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"t": "v + 1", "v": "t"}, "by way of itself"),
        ({"s": "2", "t": "s"}, "a catalogue has a column of that name"),
        ({"t": "s + ss"}, "no column 'ss'"),
        ({"t": "j + j"}, "gives 't' in Jy, but `unit` is mJy"),
    ],
)
def test_a_mistake_in_a_derived_column_is_named(columns, words):
    assert words in refusal(
        one_band, {"s": [1.0] * u.mJy, "j": [1.0] * u.Jy}, {"column": "t"}, columns=columns
    )


@pytest.mark.parametrize("code", [-1, 0, 99, -99, -9.99, np.nan, np.inf])
def test_a_blank_redshift_is_blank_in_fallbacks_and_conditions(code):
    table = {"z_spec": [0.61, code], "z_phot": [0.6, 0.72], "s": [1.0] * 2}
    flags = {"missing": "z_spec is missing", "low": "z_spec < 1"}
    sample = one_band(table, redshift=["z_spec", "z_phot"], flags=flags)
    assert sample.z.tolist() == [0.61, 0.72]
    assert (sample.extra["missing"].tolist(), sample.extra["low"].tolist()) == ([False, True], [True, False])


def test_a_blank_distance_falls_back_but_a_blueshift_does_not():
    table = {"z": [-0.001, 0.1], "phot": [0.3] * 2, "d": [1.0, -1], "other": [9.0, 400], "s": [1.0] * 2}
    sample = one_band(table, redshift=["z", "phot"], distance={"column": ["d", "other"]})
    assert (sample.z.tolist(), sample.distance.tolist()) == ([-0.001, 0.1], [1, 400])


def test_a_sentinel_is_present_but_is_no_number_and_other_codes_are_blank():
    table = {"s": [20, 99, -99, 98], "v": [19, 19, 19, 19.0]}
    band = {"unit": "ABmag", "sentinel": 99, "depth": 25, "covered_if": "s is present"}
    sample = one_band(table, band, flags={"red": "s - v > 0.5"})
    assert (sample.bands["x"].is_limit.tolist(), dropped(sample)) == ([False, True], {"x: coverage": 2})
    assert sample.extra["red"].tolist() == [True, False]


def test_the_user_names_further_codes():
    table = {"s": [1.0, 77], "t": [9.0, 2]}
    band = one_band(table, {"column": ["s", "t"]}, blank={"s": 77}).bands["x"]
    assert_allclose(band.log_l, log_l([1, 2] * u.mJy, 0.1))
    assert "no column 'ss'" in refusal(one_band, table, blank={"ss": 77})


@pytest.mark.parametrize("ids", [[5, -1, -1], [5, -99, -99], ["5", "--", "--"], ["5", "-999.0", "-999.0"]])
def test_blank_ids_join_nothing(ids):
    sample = joined({"id": "key"}, {"key": ids, "z": [0.1] * 3}, {"key": ids, "s": [1.0] * 3})
    assert sample.bands["x"].is_limit.tolist() == [False, True, True]
