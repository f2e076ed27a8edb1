"""Cuts that follow another band, completeness curves, and errors of redshift and distance."""

import numpy as np
import pytest
from astropy.table import Table

import copulf
from copulf.core.errors import InputError
from support.surveys import FOLLOWS, HI, WIDTH, hi_sky, width_limit

SKY = hi_sky()
CURVE = [[0.1, 0], [0.5, 0], [1, 0.6], [2, 0.9]]


def build(hi=(), w50=(), table=SKY, more=(), **settings):
    bands = {"hi": HI | dict(hi), "w50": WIDTH | dict(w50), **dict(more)}
    return copulf.build_sample({"source": "sky", "bands": bands, **settings}, {"sky": table})


def rows_of(sample):
    return SKY[sample.id.astype(int)]


def test_a_cut_follows_the_width():
    sample = build({"cut": FOLLOWS}, {"cut": 60})
    rows = rows_of(sample)
    assert set(rows["id"]) == set(SKY["id"][(SKY["flux"] > width_limit(SKY["w50"])) & (SKY["w50"] > 60)])
    hi, w50 = sample.bands.values()
    assert hi.cut - hi.log_l == pytest.approx(np.log10(width_limit(rows["w50"]) / rows["flux"]), abs=1e-3)
    assert 10 ** (w50.pivot[0] + np.array(sample.selection.span)) == pytest.approx([60, rows["w50"].max()])
    wider = sample.selection.cuts(sample, {"w50": np.full(len(sample), np.log10(500))})["hi"]
    assert wider - hi.log_l == pytest.approx(np.log10(width_limit(500) / rows["flux"]), abs=1e-3)


def test_points_in_magnitudes_follow_a_band_that_fades_too():
    table = Table({"z": [0.01, 0.02, 0.03, 0.04], "g": [18.9, 19.1, 21, 21.2], "r": [18, 18, 22, 22]})
    band = {"unit": "ABmag", "wavelength": "0.5 um"}
    cut = {"follows": "r", "points": [[18, 19], [20, 20]]}
    bands = {"g": band | {"column": "g", "cut": cut}, "r": band | {"column": "r"}}
    sample = copulf.build_sample({"source": "t", "bands": bands}, {"t": table})
    assert sample.z.tolist() == [0.01, 0.03]
    assert sample.bands["g"].log_l - sample.bands["g"].cut == pytest.approx([0.04, 0], abs=1e-9)
    assert sample.bands["g"].selected.all()


def test_completeness_is_each_galaxys_chance():
    sample = build({"completeness": CURVE[::-1]})
    assert len(sample) == (SKY["flux"] > 0.5).sum()
    assert sample.provenance["ledger"][-1]["n_dropped"] == (SKY["flux"] <= 0.5).sum()
    chance = sample.selection.probability(sample, {name: band.log_l for name, band in sample.bands.items()})
    assert chance == pytest.approx(np.interp(np.log2(rows_of(sample)["flux"]), [-1, 0, 1], [0, 0.6, 0.9]))


def test_completeness_in_magnitudes_through_a_formula():
    band = {"column": "m", "unit": "ABmag", "wavelength": "24 um", "formula": "mips_15"}
    bands = {"tir": band | {"completeness": [[18, 1], [19, 0.5], [20, 0]]}}
    table = {"z": [0.5, 0.7, 0.9, 0.9], "m": [17, 18.5, 19.8, 20]}
    sample = copulf.build_sample({"source": "t", "bands": bands}, {"t": table})
    assert sample.selection.probability(sample, {"tir": sample.bands["tir"].log_l}) == pytest.approx(
        [1, 0.75, 0.1]
    )


def as_standard_table(sample, path):
    columns = {"id": sample.id, "z": sample.z}
    for name, band in sample.bands.items():
        columns |= {
            f"log_l_{name}": band.log_l,
            f"{name}_is_limit": band.is_limit,
            f"log_l_{name}_cut": band.cut,
        }
    Table(columns).write(path)
    return str(path)


def test_a_standard_tables_cuts_place_its_curves(tmp_path):
    following, soft = build({"cut": FOLLOWS}), build({"completeness": CURVE})
    cut = FOLLOWS | {"points": np.log10(FOLLOWS["points"]).tolist()}
    path = as_standard_table(following, tmp_path / "following.csv")
    read = copulf.build_sample({"table": path, "bands": {"hi": {"cut": cut}, "w50": {"distance_power": 0}}})
    assert np.array(read.selection.points) == pytest.approx(np.array(following.selection.points))
    assert read.bands["hi"].pivot == pytest.approx(following.bands["hi"].pivot)

    path = as_standard_table(build({"cut": 1}), tmp_path / "soft.csv")
    curve = [[np.log10(flux), fraction] for flux, fraction in CURVE]
    read = copulf.build_sample({"table": path, "bands": {"hi": {"completeness": curve}, "w50": {}}})
    assert np.array(read.selection.curves["hi"]) == pytest.approx(np.array(soft.selection.curves["hi"]))
    assert read.bands["hi"].cut == pytest.approx(soft.bands["hi"].cut[np.isin(soft.id, read.id)])


MASS = {"mass": {"column": "log_m", "unit": "log Msun", "cut": 9}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"hi": {"completeness": [[1, 0.5], [2, 0.9], [3, 0.8]]}}, "falls from 0.9 to 0.8"),
        ({"hi": {"completeness": [[1, 50], [2, 90]]}}, "fractions from 0 to 1"),
        ({"hi": {"completeness": [[0, 0], [2, 1]]}}, "not positive"),
        ({"hi": {"completeness": [[1, 0], [1, 1]]}}, "same first value"),
        ({"hi": {"completeness": CURVE, "cut": 1}}, "not both"),
        ({"hi": {"completeness": CURVE, "depth": 0.8}}, "depth lies above the foot"),
        ({"hi": {"cut": FOLLOWS | {"follows": "w5"}}}, "did you mean 'w50'"),
        ({"hi": {"cut": {"follows": "w50"}}}, "points"),
        ({"hi": {"cut": FOLLOWS}, "more": MASS}, "cannot go with the `cut` of mass"),
        ({"hi": {"cut": FOLLOWS}, "w50": {"completeness": CURVE}}, "`completeness` of w50"),
        ({"hi": {"cut": FOLLOWS, "selects_if": "z < 0.03"}}, "`selects_if` of hi"),
        ({"hi": {"cut": FOLLOWS}, "w50": {"cut": "1000 * z"}}, "must be one number"),
        ({"hi": {"cut": FOLLOWS}, "w50": {"depth": 100}}, "blank or an upper limit"),
        ({"hi": {"cut": FOLLOWS}, "w50": {"cut": 50}, "selection": "either"}, "remove `selection: either`"),
        ({"redshift_error": "z - 0.03"}, "missing, negative"),
        ({"redshift_error": "dz"}, "dz"),
        ({"distance_error": 2}, "needs `distance`"),
        (
            {"distance": "4400 * z", "distance_error": 2, "redshift_error": 0.001},
            "both redshift and distance",
        ),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        build(**arguments)


def test_errors_of_redshift_and_distance_are_converted():
    values = {"z": [0.01], "flux": [2], "w50": [90], "mu": [35.0], "dcz": [299.792458], "dd": [500.0]}
    table = Table(values, units={"dcz": "km/s", "dd": "kpc"})
    assert build(table=table, redshift_error="0.03 * (1 + z)").z_err == pytest.approx([0.0303])
    assert build(table=table, redshift_error="dcz").z_err == pytest.approx([0.001])
    assert build(table=table, distance="mu", distance_error="dd").distance_err == pytest.approx([0.5])
    modulus = build(table=table, distance={"column": "mu", "unit": "mag", "h0": 140}, distance_error=0.1)
    assert modulus.distance_err == pytest.approx([200 * 0.1 * np.log(10) / 5], rel=1e-3)
    with pytest.raises(InputError, match=r"'dd'.*kpc"):
        build(table=table, redshift_error="dd")


@pytest.mark.parametrize(
    ("unit", "power"),
    [("km/s", 0), ("kpc", 1), ("log kpc", 1), ("Msun/yr", 2), ("Angstrom", None), ("", None)],
)
def test_the_power_of_the_distance_follows_from_the_unit(unit, power):
    assert build(w50={"unit": unit, "column": "z"}).bands["w50"].distance_power == power
    assert build(w50={"unit": unit, "column": "z", "distance_power": -1}).bands["w50"].distance_power == -1
