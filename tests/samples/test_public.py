"""The public samples, against values that two independent implementations agree on."""

import numpy as np
import pytest
from astropy.table import Table

import copulf
from support.public import ANALYSIS, build_public


@pytest.fixture
def build(shared):
    return lambda name: build_public(shared, name)


@pytest.mark.parametrize(
    ("name", "size", "limits", "rho", "error"),
    [
        ("nearby", 998, [0, 447], 0.789, 0.008),
        ("goods_s_z07", 651, [29, 427], 0.689, 0.020),
        ("goods_s_z10", 433, [31, 108], 0.714, 0.015),
    ],
)
def test_luminosity_samples(build, name, size, limits, rho, error):
    sample, variants = build(name)
    assert (len(sample), [band.is_limit.sum() for band in sample.bands.values()]) == (size, limits)
    marginals = ANALYSIS.samples[name]["marginals"]
    fit = copulf.fit_blf(sample, marginals=marginals, outliers="keep")
    assert (fit.rho, fit.counting_errors["rho"]) == pytest.approx((rho, error), abs=0.001)
    assert all(
        copulf.fit_blf(other, marginals=marginals, outliers="keep").rho != fit.rho
        for other in variants.values()
    )


def test_the_quasar_of_goods_south_is_set_aside(build):
    fit = copulf.fit_blf(build("goods_s_z07")[0], "z0.7", n0=0.1, joint=True)
    assert fit.outliers == ("47157",)
    knees = [each.parameters["fuv.log_l_star"] for each in (fit, fit.kept)]
    assert knees == pytest.approx([9.69, 10.16], abs=0.01)


def test_bai_and_iras_pairs(build):
    match = build("nearby")[0].provenance["matches"][-1]
    assert match["n_matched"] == 679
    assert 0 < match["chance_rate"] < 0.005


def test_xgass(build):
    sample, _ = build("xgass")
    hi, h2 = (sample.bands[name].is_limit for name in ("hi", "h2"))
    assert (len(sample), (hi & h2).sum(), (hi & ~h2).sum(), (~hi & h2).sum()) == (477, 110, 17, 77)
    assert sample.bands["h2"].log_l.min() > 7


def test_rbgs_distances_are_luminosity_distances_for_our_h0(build):
    sample, _ = build("rbgs")
    assert len(sample) == 629
    # The catalogue lists NGC 23 at a proper distance of 59.62 Mpc.
    (row,) = np.flatnonzero(sample.id == "NGC 0023")
    assert sample.distance[row] == pytest.approx(59.62 * 75 / 70 * (1 + sample.z[row]))


def test_alfalfa_from_the_raw_file(build):
    sample, _ = build("alfalfa")
    assert (len(sample), sample.area_deg2, sample.selection.follows) == (23_373, 6900, "w50")
    # The catalogue gives AGC 105367 a log mass of 9.87, from 1.14 Jy km/s over 274 km/s.
    hi = sample.take(sample.id == "105367").bands["hi"]
    assert hi.log_l == pytest.approx([9.87], abs=0.005)
    assert hi.log_l - hi.cut == pytest.approx([np.log10(1.14 / 274**0.5) + 1.207], abs=1e-4)


def test_the_hi_mass_function_agrees_with_jones_2018(build):
    found = copulf.fit_function(build("alfalfa")[0], "hi").parameters
    assert (found["slope"], found["log_l_star"]) == pytest.approx((-1.25, 9.94), abs=0.05)
    assert 10 ** found["log_phi_star"] == pytest.approx(4.5e-3, rel=0.3)


def test_the_deep_fields_keep_their_depths_and_follow_the_catalogues_own_luminosity(build, shared):
    sample = build("3dhst_z1.2-1.8")[0]
    south, _, uds = sample.by_field()
    assert (len(sample), sample.area_deg2) == (4543, pytest.approx(520 / 3600, rel=1e-3))
    assert uds.bands["tir"].cut.min() - south.bands["tir"].cut.min() == pytest.approx(0.43, abs=0.02)
    table = Table.read(shared / "catalogs/3dhst/UDS_td_new.dat", format="ascii")
    listed = dict(zip(table["phot_id"], table["L_IR"], strict=True))
    seen = uds.take(uds.bands["tir"].detected)
    theirs = [listed[int(name.split(":")[1])] for name in seen.id]
    assert 10 ** seen.bands["tir"].log_l == pytest.approx(theirs, rel=0.05)
