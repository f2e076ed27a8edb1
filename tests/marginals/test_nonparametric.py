import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from copulf.core.errors import InputError
from copulf.core.files import write_json
from copulf.marginals.density import selected_density
from copulf.marginals.nonparametric import ESTIMATORS, estimate_marginals
from copulf.marginals.volumes import volumes
from copulf.samples.sample import Band, Sample
from support.flux_limited import TRUTH, flux_limited, true_density, true_phi, wall

ONE_BAND = ("vmax", "swml", "c_minus")


def estimate(sample, analytic=True):
    return estimate_marginals(sample, {"fuv": TRUTH} if analytic else {}, 0.5, 50)["bands"]["fuv"]


def against_truth(found):
    """φ and its error over the true φ, in the five bins from log L = 8 to 10.5."""
    rows = (found["log_l_low"] >= 8) & (found["log_l_low"] < 10.5)
    return np.array([found["phi"], found["phi_err"]])[:, rows] / true_phi(found)[rows]


def assert_recovered(band):
    assert band["estimators"].keys() == set(ONE_BAND)
    for found in band["estimators"].values():
        ratio, error = against_truth(found)
        assert (np.abs(ratio - 1) < 3.5 * error).all() and error.max() < 0.15


def incomplete(seed, area_deg2):
    """Only 30% of the galaxies within 0.3 dex of the cut are kept, with the weight that undoes it."""
    sample = flux_limited(seed, area_deg2)
    kept = np.where(sample.bands["fuv"].log_l - sample.bands["fuv"].cut < 0.3, 0.3, 1)
    return replace(sample, weight=1 / kept).take(np.random.default_rng([1, seed]).random(len(kept)) < kept)


@pytest.mark.parametrize("change", [{}, {"z_range": None}, {"area_deg2": None}])
def test_a_known_function_is_recovered(change):
    band = estimate(replace(flux_limited(0, 200), **change))
    assert_recovered(band)
    assert band["normalisation"] == ("analytic" if "area_deg2" in change else "density")
    assert band["v_over_vmax"]["mean"] == pytest.approx(0.5, abs=3 * band["v_over_vmax"]["err"])
    assert band["notes"] == []


@pytest.mark.parametrize("slope", [0, 1.2, 2.6])
def test_a_cut_that_does_not_rise_as_distance_squared_is_followed(slope):
    sample = flux_limited(1, 200, slope=slope)
    assert selected_density(sample, "fuv", 9.35)[0] == pytest.approx(true_density(9.35), rel=0.03)
    assert estimate(sample)["v_over_vmax"]["mean"] == pytest.approx(0.5, abs=0.01)


def test_z_max_and_distances_are_used_where_given():
    sample = flux_limited(2)
    at_limit = sample.with_band("fuv", z_max=sample.z)
    assert estimate(at_limit)["v_over_vmax"]["mean"] == pytest.approx(1)
    moved = replace(sample, distance=sample.luminosity_distance, z=np.full(len(sample), 0.05))
    assert_allclose(volumes(moved).any_cut, volumes(sample).any_cut, rtol=1e-6)


def test_a_survey_of_uneven_depth():
    sample = flux_limited(3, 200)
    cut = sample.bands["fuv"].cut + 0.2 * (np.arange(len(sample)) % 2)
    assert_recovered(estimate(sample.with_band("fuv", cut=cut).selected_in("fuv")))


def test_weights_undo_incompleteness():
    sample = incomplete(4, 300)
    assert_recovered(estimate(sample))
    density, error = selected_density(sample, "fuv", 9)
    assert density == pytest.approx(true_density(9), abs=3 * error)
    with pytest.raises(AssertionError):
        assert_recovered(estimate(replace(sample, weight=None)))


def test_clustering_misleads_vmax_alone():
    band = estimate(flux_limited(5, 100, wall))
    tilt = {key: np.ptp(np.log10(against_truth(found)[0])) for key, found in band["estimators"].items()}
    assert tilt["vmax"] > 0.5 and tilt["swml"] < 0.1 and tilt["c_minus"] < 0.1
    assert "not 0.5" in band["notes"][0]


def test_overdensity():
    found = estimate(flux_limited(6, 100, lambda z: np.full_like(z, 1.8)))["overdensity"]
    assert found["factor"] == pytest.approx(1.8, abs=3 * found["err"]) and found["err"] < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["uniform", "clustered", "weighted"])
def test_errors_match_the_scatter(kind):
    draw = {"uniform": flux_limited, "clustered": lambda *a: flux_limited(*a, wall), "weighted": incomplete}
    bands = [estimate(draw[kind](seed, 60)) for seed in range(300)]
    # In the clustered sample only the shape can be known, so the mean overdensity is divided out.
    scale = np.mean([band["overdensity"]["factor"] for band in bands]) if kind == "clustered" else 1
    for key in ONE_BAND:
        ratio, error = np.stack([against_truth(band["estimators"][key]) for band in bands], axis=1) / scale
        bias, calibration = ratio.mean(axis=0) - 1, error.mean(axis=0) / ratio.std(axis=0)
        print(kind, key, bias.round(3), calibration.round(2))
        assert np.abs(bias).max() > 1 if (kind, key) == ("clustered", "vmax") else np.abs(bias).max() < 0.03
        assert_allclose(calibration, 1, atol=0.15)


def two_bands(selection):
    """The second band is the first times ten, and its cut is 0.3 dex stricter."""
    sample = flux_limited(7, 100)
    first = sample.bands["fuv"]
    second = Band(first.log_l + 1, first.is_limit, first.cut + 1.3)
    sample = replace(sample, bands={"fuv": first, "tir": second}, selection=selection)
    return sample.take(sample.passes_cuts)


def test_with_both_cuts_vmax_takes_the_stricter_and_the_others_are_left_out():
    band = estimate(two_bands("both"))
    ratio, error = against_truth(band["estimators"]["vmax"])
    assert (np.abs(ratio - 1) < 3 * error).all()
    assert band["skipped"].keys() == {"swml", "c_minus", "overdensity"}
    with pytest.raises(InputError, match="both cuts"):
        selected_density(two_bands("both"), "fuv", 9)


def test_with_either_cut_each_band_uses_its_own_galaxies():
    result = estimate_marginals(two_bands("either"), {"tir": TRUTH.shifted(1)})
    assert result["bands"]["tir"]["n_selected"] == len(two_bands("both"))
    assert result["bands"]["tir"]["overdensity"]["factor"] == pytest.approx(1, abs=0.05)
    assert result["v_over_vmax"] == result["bands"]["fuv"]["v_over_vmax"]


def test_what_a_sample_cannot_give_is_left_out_with_the_reason():
    sample = two_bands("either")
    no_cut = sample.with_band("fuv", cut=np.full(len(sample), np.nan))
    assert "needs galaxies selected in fuv" in estimate(no_cut)["skipped"]["all"]
    part = sample.with_band("fuv", cut=np.where(np.arange(len(sample)) % 2, np.nan, sample.bands["fuv"].cut))
    assert "area of the fuv survey alone" in estimate(part)["skipped"]["density"]
    shape = estimate(replace(sample, area_deg2=None), analytic=False)
    assert shape["normalisation"] == "unit" and "area_deg2" in shape["skipped"]["overdensity"]
    assert shape["estimators"]["vmax"]["cumulative"][0] == pytest.approx(1)
    cluster = estimate(replace(sample, z=np.full(len(sample), 0.05), z_range=None))
    assert "more than one distance" in cluster["skipped"]["vmax"] and "swml" in cluster["estimators"]
    with pytest.raises(InputError, match="measured only from"):
        selected_density(sample, "fuv", 6)


def test_tiny_and_rounded_samples_give_finite_results_that_count_every_galaxy(tmp_path):
    whole = flux_limited(8)
    for seed in range(150):
        random = np.random.default_rng(seed)
        sample = whole.take(random.choice(len(whole), random.integers(1, 30), replace=False))
        band, digits = sample.bands["fuv"], random.choice([1, 6])
        sample = sample.with_band("fuv", log_l=band.log_l.round(digits), cut=band.cut.round(digits))
        sample = replace(
            sample, z_range=None if seed % 2 else sample.z_range, weight=sample.z if seed % 3 else None
        )
        found = estimate_marginals(sample, {"fuv": TRUTH}, random.choice([0.1, 0.25, 0.3]), 5)["bands"]["fuv"]
        assert {"swml", "c_minus"} <= found["estimators"].keys()
        write_json(tmp_path / "e.json", found["estimators"])
        text = (tmp_path / "e.json").read_text()
        assert "null" not in text
        for key, entry in json.loads(text).items():
            assert sum(entry["n"]) == entry["n_used"]
            left_out = f"{ESTIMATORS[key]} leaves out {len(sample) - entry['n_used']} of"
            assert entry["n_used"] == len(sample) or any(left_out in note for note in found["notes"])


def thin_slice(z, log_l):
    """Galaxies between z = 1 and 1.25, above a cut that is 8.95 at the near edge."""
    band = Band(log_l, np.zeros(len(z), bool), 8.3 + 0.65 * z)
    sample = Sample(np.arange(len(z)).astype(str), z, {"fuv": band}, area_deg2=0.15, z_range=(1, 1.25))
    return sample.take(band.selected)


@pytest.mark.parametrize("margin", [1e-12, 1e-6, 1e-3])
def test_a_galaxy_on_its_cut_at_the_near_edge_blows_up_no_bin(margin):
    random = np.random.default_rng(1)
    z, log_l = random.uniform(1, 1.25, 2400).round(4), (8.9 + random.exponential(0.6, 2400)).round(2)
    without, with_it = (
        estimate(each, analytic=False)["estimators"]
        for each in (
            thin_slice(z, log_l),
            thin_slice(np.append(z, 1 + margin), np.append(log_l, 8.95 + margin)),
        )
    )
    for key in ONE_BAND:
        assert with_it[key]["n_used"] >= without[key]["n_used"]
        change = with_it[key]["cumulative"][0] - without[key]["cumulative"][0]
        assert abs(change) < 0.05 * without[key]["cumulative"][0]
    assert_allclose(with_it["vmax"]["phi"], without["vmax"]["phi"], rtol=0.2)


def test_the_layer_at_the_near_edge_leaves_the_density_unbiased():
    """Half a million galaxies fill the first 0.03 dex evenly. Half of that range is seen only in the layer."""
    random, cosmology = np.random.default_rng(2), flux_limited(0, 1).cosmology
    grid = np.linspace(1, 1.25, 200)
    enclosed = cosmology.volume(grid, 0.15)
    z = np.interp(random.uniform(*enclosed[[0, -1]], 500_000), enclosed, grid)
    sample = thin_slice(z, random.uniform(8.95, 8.98, len(z)))
    assert (1 / volumes(sample).accessible["fuv"]).sum() / 0.15 == pytest.approx(
        len(z) / np.ptp(enclosed), rel=0.02
    )
