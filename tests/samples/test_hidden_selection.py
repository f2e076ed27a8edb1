"""Cuts that depend on the galaxies' values unannounced, and sound tables that look alike."""

import numpy as np
import pytest
from astropy.table import Table

import copulf
from copulf.core.errors import InputError
from copulf.samples.plausibility import independence_tests
from support.surveys import HI, WIDTH, hi_sky, width_limit


def observed(limit, seed=0):
    """`limit` gives the flux limit, from the sky and a normal deviate for each galaxy's place on it."""
    sky = hi_sky(1500, seed)
    sky["place"] = np.random.default_rng([seed, 1]).normal(size=len(sky))
    sky["limit"] = limit(sky, sky["place"])
    return sky[sky["flux"] >= sky["limit"]]


def standard(sky):
    cut = sky["log_m"] + np.log10(sky["limit"] / sky["flux"])
    table = Table({"id": sky["id"], "z": sky["z"], "log_l_hi": sky["log_m"], "log_l_hi_cut": cut})
    table["log_l_w50"], table["log_l_w50_cut"] = np.log10(sky["w50"]), np.nan
    table["hi_is_limit"] = table["w50_is_limit"] = False
    return table


@pytest.fixture(params=["recipe", "table", "read_sample"])
def load(request, tmp_path):
    def load(sky, **settings):
        if request.param == "recipe":
            bands = {"hi": HI | {"cut": "limit"}, "w50": WIDTH}
            return copulf.build_sample({"source": "sky", "bands": bands, **settings}, {"sky": sky})
        standard(sky).write(path := tmp_path / "table.csv", overwrite=True)
        if request.param == "table":
            return copulf.build_sample({"table": str(path), **settings})
        return copulf.read_sample(path, **settings)

    return load


def test_a_cut_that_follows_a_band_stops_the_run_until_it_is_confirmed(load, tmp_path):
    sky = observed(lambda sky, place: width_limit(sky["w50"]) * 10 ** (0.05 * place))
    with pytest.raises(InputError, match=r"the cut of hi follows w50.*follows: w50"):
        load(sky)
    copulf.write_sample(load(sky, confirm="independent_cuts"), tmp_path / "sample.ecsv")
    assert len(copulf.read_sample(tmp_path / "sample.ecsv")) == len(sky)


def test_a_cut_that_follows_a_column_that_is_no_band_stops_the_run():
    sky = observed(lambda sky, place: width_limit(sky["w50"]))
    with pytest.raises(InputError, match="the cut of hi follows its own value"):
        copulf.build_sample({"source": "sky", "bands": {"hi": HI | {"cut": "limit"}}}, {"sky": sky})


def test_two_depths_keep_their_area(load):
    assert load(observed(lambda _, place: np.where(place > 1, 0.1, 1)), area_deg2=100).area_deg2 == 100


def test_the_statistic_is_standard_normal_for_independent_limits():
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        value, limit = rng.exponential(0.5, 800), rng.uniform(0, 1, 800)
        value, limit = value[value >= limit], limit[value >= limit]
        tests = independence_tests(rng.random(len(value)), value, limit, {"y": rng.normal(value, 0.3)})
        found.append([sigmas for sigmas, _ in tests.values()])
    assert np.sqrt(np.mean(np.square(found), axis=0)) == pytest.approx([1, 1], abs=0.15)


def test_the_same_galaxies_keep_their_areas_as_fields():
    sky = observed(lambda _, place: np.where(place > 1, 0.1, 1))
    table = standard(sky)
    table["field"] = np.where(sky["place"] > 1, "deep", "wide")
    assert copulf.read_sample(table, area_deg2={"deep": 16, "wide": 84}).area_deg2 == 100


SOUND = {
    "one limit": lambda sky, place: 1 + 0 * place,
    "a K-correction": lambda sky, place: 10 ** (8 * sky["z"]),
    "depth varies over the sky": lambda sky, place: 10 ** (0.5 * place),
    "extinction": lambda sky, place: 10 ** (0.03 * np.exp(place)),
    "two templates": lambda sky, place: np.where(place > 0.5, 2, 1),
    "mass limits that rise in steps": lambda sky, place: (
        sky["flux"] * 10 ** (9 + sky["z"] // 0.01 / 5 - sky["log_m"])
    ),
    "one mistyped cut": lambda sky, place: np.where(sky["id"] == np.argmax(sky["log_m"]), 0.1, 1),
}


@pytest.mark.parametrize("limit", SOUND.values(), ids=SOUND)
def test_sound_tables_raise_no_alarm(limit):
    for seed in range(5):
        table = standard(observed(limit, seed))
        for size in (30, 100, None):
            assert copulf.read_sample(table[:size], area_deg2=100).area_deg2 == 100
