"""Whole skies, observed by surveys with several fields, soft limits, and limits that follow a line width."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from copulf.core.errors import InputError
from copulf.marginals import stepwise
from copulf.marginals.density import selected_density
from copulf.marginals.nonparametric import estimate_marginals
from copulf.marginals.volumes import volumes
from copulf.samples.selection import Cuts
from copulf.samples.soft_limits import Completeness
from copulf.samples.survey import shells_of
from support.flux_limited import (
    CURVE,
    TRUTH,
    Z_RANGE,
    as_fields,
    detections,
    flux_limited,
    listed,
    sharply_limited,
    sky,
    softly_limited,
    true_density,
    true_phi,
    true_width_function,
    wall,
    width_limited,
)


def estimate(sample, bin_width=0.5):
    return estimate_marginals(sample, {"fuv": TRUTH}, bin_width, 50)["bands"]


def against_truth(found, name="fuv"):
    """φ and its error over the truth, for log L = 8 to 10.5, or for widths of 32 to 1000 km/s."""
    low, high, truth = (8, 10.5, true_phi) if name == "fuv" else (1.5, 3, true_width_function)
    rows = (found["log_l_low"] >= low) & (found["log_l_low"] < high)
    return np.array([found["phi"], found["phi_err"]])[:, rows] / truth(found)[rows]


def worst_pull(found, name="fuv"):
    ratio, error = against_truth(found, name)
    return np.abs((ratio - 1) / error).max()


def wide_and_deep(seed, scale=1):
    wide, deep = sharply_limited([0, seed], 100 * scale, 10.2), sharply_limited([1, seed], 6 * scale, 8.3)
    return as_fields(wide=wide, deep=deep)


def soft_and_uneven(seed, scale=1):
    uneven = sharply_limited([1, seed], 10 * scale, 8.5, uneven=0.4)
    return as_fields(soft=softly_limited([0, seed], 40 * scale), uneven=uneven)


def two_line_surveys(seed, scale=1):
    wide, deep = width_limited([0, seed], 100 * scale, 10.5), width_limited([1, seed], 10 * scale, 8.8)
    return as_fields(wide=wide, deep=deep)


def naively(sample):
    """One area, and each galaxy's cut taken as sharp and fixed."""
    bands = {"fuv": replace(sample.bands["fuv"], pivot=None)}
    return replace(sample, bands=bands, fields=(), field_index=None, selection=Cuts.EITHER)


ONE_BAND, TWO_BANDS = {"vmax", "swml", "c_minus"}, {"vmax", "bivariate_swml"}
# The survey, its estimators, and one that fails when the selection is taken naively.
SURVEYS = {
    "wide and deep": (wide_and_deep, ONE_BAND, "vmax"),
    "soft": (lambda seed, scale=1: softly_limited(seed, 80 * scale), ONE_BAND, "swml"),
    "soft and uneven": (soft_and_uneven, ONE_BAND, "c_minus"),
    "line width": (lambda seed, scale=1: width_limited(seed, 80 * scale), TWO_BANDS, "swml"),
    "two line surveys": (two_line_surveys, TWO_BANDS, "vmax"),
}


@pytest.mark.parametrize(("survey", "estimators", "misled"), SURVEYS.values(), ids=SURVEYS)
def test_the_truth_is_recovered_but_not_naively(survey, estimators, misled):
    sample = survey(0, 3)
    bands = estimate(sample)
    for name, band in bands.items():
        assert band["estimators"].keys() == estimators and band["normalisation"] == "density"
        assert all(worst_pull(found, name) < 3.5 for found in band["estimators"].values())
        assert band["v_over_vmax"]["mean"] == pytest.approx(0.5, abs=3 * band["v_over_vmax"]["err"])
    over = bands["fuv"]["overdensity"]
    assert over["factor"] == pytest.approx(1, abs=3.5 * over["err"])
    density, error = selected_density(sample, "fuv", 9)
    assert density == pytest.approx(true_density(9), abs=3 * error) and error < 0.03 * density
    assert worst_pull(estimate(naively(sample))["fuv"]["estimators"][misled]) > 5


@pytest.mark.slow
@pytest.mark.parametrize(("survey", "estimators", "misled"), SURVEYS.values(), ids=SURVEYS)
def test_errors_match_the_scatter(survey, estimators, misled):
    samples = [survey(seed) for seed in range(300 if estimators == ONE_BAND else 100)]
    results = [estimate(sample) for sample in samples]
    control = [
        against_truth(estimate(naively(each))["fuv"]["estimators"][misled])[0] for each in samples[:20]
    ]
    print("naive", misled, (np.mean(control, axis=0) - 1).round(3))
    assert np.abs((np.mean(control, axis=0) - 1) / np.std(control, axis=0)).max() > 2
    for name in results[0]:
        for key in sorted(estimators):
            ratio, error = np.stack(
                [against_truth(each[name]["estimators"][key], name) for each in results], 1
            )
            bias, covered = ratio.mean(axis=0) - 1, (np.abs(ratio - 1) < error).mean(axis=0)
            print(name, key, bias.round(3), (bias / ratio.std(axis=0)).round(2), covered)
            assert (np.abs(bias) < 0.35 * ratio.std(axis=0)).all()
            assert 0.56 <= covered.mean() <= 0.8


@pytest.mark.parametrize("survey", [softly_limited, width_limited])
def test_clustering_misleads_vmax_alone(survey):
    for key, found in estimate(survey(1, 100, contrast=wall))["fuv"]["estimators"].items():
        tilt = np.ptp(np.log10(against_truth(found)[0]))
        assert tilt > 0.5 if key == "vmax" else tilt < 0.12


def test_vmax_is_the_sum_over_the_fields_that_could_hold_the_galaxy():
    sample = as_fields(wide=sharply_limited(0, 60, 9.6), deep=sharply_limited(1, 6, 8.3))
    cosmology, log_l = sample.cosmology, sample.bands["fuv"].log_l
    expected = 0
    for area, limit in ((60, 9.6), (6, 8.3)):
        z = cosmology.redshift_at_luminosity_distance(300 * 10 ** ((log_l - limit) / 2)).clip(*Z_RANGE)
        expected += cosmology.volume(z, area) - cosmology.volume(Z_RANGE[0], area)
    ratio = volumes(sample).accessible["fuv"] * 66 / expected
    # The other fields' volumes are sums over shells, each of which adds up to an eighth.
    assert np.median(np.abs(ratio - 1)) < 0.005 and np.abs(ratio - 1).max() < 0.125
    assert shells_of(sample).volume.sum() == pytest.approx(np.ptp(cosmology.volume(Z_RANGE, 66)))


def test_each_field_has_its_own_estimate_and_their_scatter_shows_clustering():
    contrasts = {"a": 1.0, "b": 1.0, "dense": 2.0}
    parts = {
        name: flux_limited(seed, 40, lambda z, factor=factor: np.full_like(z, factor))
        for seed, (name, factor) in enumerate(contrasts.items())
    }
    band = estimate(as_fields(**parts))["fuv"]
    for name, part in parts.items():
        alone = estimate(part)["fuv"]
        assert_allclose(band["fields"][name]["vmax"]["phi"], alone["estimators"]["vmax"]["phi"])
        assert band["fields"][name]["cosmic_variance"] == pytest.approx(alone["cosmic_variance"])
    # With no positions the fields are taken to adjoin, so they gain less than independent ones would.
    assert 6**0.5 / 4 < band["cosmic_variance"] / alone["cosmic_variance"] < 1
    scatter = band["field_scatter"]
    knee = scatter["log_l_low"].tolist().index(9.5)
    assert scatter["phi_scatter"][knee] / true_phi(scatter)[knee] == pytest.approx(3**-0.5, rel=0.1)
    assert scatter["n_fields"][knee] == 3 and scatter["phi_poisson"][knee] < scatter["phi_scatter"][knee] / 5


def test_a_field_that_a_band_did_not_survey_adds_no_volume():
    surveyed, other = flux_limited(0), flux_limited(1)
    both = as_fields(surveyed=surveyed, other=other.with_band("fuv", cut=np.full(len(other), np.nan)))
    assert selected_density(both, "fuv", 9) == pytest.approx(selected_density(surveyed, "fuv", 9))


def test_fields_with_no_area_give_shapes_but_no_vmax():
    sample = wide_and_deep(0)
    fields = tuple(replace(field, area_deg2=None) for field in sample.fields)
    band = estimate(replace(sample, fields=fields, area_deg2=None))["fuv"]
    assert band["estimators"].keys() == {"swml", "c_minus"} and "every field" in band["skipped"]["vmax"]


@pytest.mark.parametrize("weighted", [False, True])
def test_a_level_curve_only_scales_what_a_sharp_cut_gives(weighted):
    """The two are computed in different ways throughout."""
    sample = flux_limited(3)
    sample = replace(sample, weight=1 + 20 * sample.z if weighted else None)
    sharp = estimate(sample)["fuv"]["estimators"]
    soft = estimate(replace(sample, selection=Completeness({"fuv": ((0, 0.5), (1, 0.5))})))["fuv"][
        "estimators"
    ]
    for key in ONE_BAND:
        assert_allclose(against_truth(soft[key])[0], 2 * against_truth(sharp[key])[0], rtol=0.01)
        assert_allclose(against_truth(soft[key])[1], 2 * against_truth(sharp[key])[1], rtol=0.02)


@pytest.mark.parametrize("selection", [Cuts.BOTH, Completeness({"tir": CURVE}, Cuts.BOTH)])
def test_two_cuts_that_must_both_be_passed(selection):
    random = np.random.default_rng(0)
    z, log_l, dimming = sky(random, 200, 7.3, wall)
    tir = log_l + random.normal(1, 0.25, len(z))
    above = tir - dimming - 9.5
    seen = (
        above > 0
        if selection is Cuts.BOTH
        else random.random(len(z)) < np.interp(above, *np.transpose(CURVE))
    )
    bands = {"fuv": detections(log_l, 9 + dimming), "tir": detections(tir, 9.5 + dimming)}
    sample = listed(z, bands, 200, selection=selection).take(seen & (log_l > 9 + dimming))
    found = estimate(sample)["fuv"]["estimators"]["bivariate_swml"]
    assert np.ptp(np.log10(against_truth(found)[0])) < 0.08


def test_a_table_too_large_is_made_coarser_and_then_refused(monkeypatch):
    sample = width_limited(4)
    fine = estimate(sample)["fuv"]["estimators"]["bivariate_swml"]
    monkeypatch.setattr(stepwise, "_MOST_ENTRIES", 20_000)
    coarse = estimate(sample)["fuv"]["estimators"]["bivariate_swml"]
    assert 0 < np.abs(against_truth(coarse)[0] - against_truth(fine)[0]).max() < 0.05
    monkeypatch.setattr(stepwise, "_MOST_ENTRIES", 1000)
    assert "larger bin_width" in estimate(sample)["w50"]["skipped"]["bivariate_swml"]


def test_no_density_is_given_where_wide_lines_could_be_seen_nowhere():
    sample = width_limited(5)
    with pytest.raises(InputError, match="measured only from"):
        selected_density(sample, "fuv", sample.bands["fuv"].cut.min() + 0.05)
    with pytest.raises(InputError, match="both cuts"):
        selected_density(sample, "w50", 2)


@pytest.mark.parametrize("survey", [soft_and_uneven, two_line_surveys])
def test_tiny_samples_give_finite_results_that_count_every_galaxy(survey):
    whole = survey(6)
    for seed in range(6):
        random = np.random.default_rng(seed)
        sample = whole.take(random.choice(len(whole), random.integers(1, 40), replace=False))
        if seed % 2:
            sample = replace(sample, fields=tuple(replace(field, z_range=None) for field in sample.fields))
        for band in estimate(sample, random.choice([0.1, 0.25, 0.3])).values():
            assert band["estimators"]
            for found in band["estimators"].values():
                assert np.isfinite([found["phi"], found["phi_err"]]).all()
                assert found["n"].sum() == found["n_used"] and ((found["phi"] > 0) == (found["n"] > 0)).all()
                assert found["n_used"] == len(sample) or "leaves out" in " ".join(band["notes"])
