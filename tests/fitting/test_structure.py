"""Large-scale structure in errors and verdicts. Mocks are passed as not simulated where a real sample is meant."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import gamma

import copulf
from copulf.core.cosmology import Cosmology
from copulf.fitting.counts import normalised
from copulf.marginals.nonparametric import estimate_marginals
from copulf.samples.cosmic_variance import _SIGMA_8, chords_between, chords_of_a_cap, slab_covariance
from copulf.samples.fields import with_fields
from copulf.samples.patches import predicted_scatter
from copulf.samples.sample import Field
from copulf.samples.selection import Cuts
from support import mocks
from support.clustered import PENCIL, WIDE, clustered
from support.functions import schechter, surveyed
from support.public import build_public
from support.skies import dimming

fit = partial(copulf.fit_function, band="a", form="schechter", outliers="keep")
TRUTH = {"log_phi_star": -2.4, "slope": -1.3}
CRITICAL_DENSITY = 1.36e11
"""In M☉ per Mpc³, for H0 = 70."""


def rms_pulls(fits, errors="errors"):
    pulls = [
        [(f.parameters[key] - true) / getattr(f, errors)[key] for key, true in TRUTH.items()] for f in fits
    ]
    return np.sqrt(np.mean(np.square(pulls), axis=0))


def cosmic_variance(area_deg2, near_edge, volume, h0):
    edges = near_edge + volume * np.linspace(0, 1, 25)
    return np.sqrt(slab_covariance(edges, chords_of_a_cap(area_deg2), h0).mean())


def scattered(sample, seed=0, degrees=10):
    ra, dec = np.random.default_rng(seed).uniform(0, degrees, (2, len(sample)))
    return replace(sample, ra=ra, dec=dec)


def test_a_sphere_of_8_mpc_has_the_variance_that_defines_the_spectrum():
    for h0 in (70, 100):
        volume = (800 / h0) ** 3 / 3 * np.radians(1) ** 2
        assert cosmic_variance(41253, 0, volume, h0) == pytest.approx(_SIGMA_8, rel=0.05)


def test_an_all_sky_survey_varies_by_a_few_percent():
    assert 0.02 < cosmic_variance(37657, 0, Cosmology().volume(0.05, 1), 70) < 0.05


@pytest.mark.parametrize("area", [1, 10_000, 37_000])
def test_a_round_field_has_the_chords_of_random_points(area):
    rng = np.random.default_rng(0)
    height, angle = 1 - rng.uniform(0, 2 * area / 41253, 500), rng.uniform(0, 2 * np.pi, 500)
    points = np.column_stack([*(np.sqrt(1 - height**2) * [np.cos(angle), np.sin(angle)]), height])
    assert np.dot(*chords_of_a_cap(area)) == pytest.approx(np.dot(*chords_between(points)), rel=0.04)


def test_tiles_that_adjoin_are_one_field_and_those_far_apart_are_not():
    sample = surveyed(schechter, 0, 6000, (0.5, 0.9), 5.6)
    sample = scattered(sample, degrees=(side := sample.area_deg2**0.5))

    def tiled(count, gap=0):
        index = (sample.ra / side * count).astype(int)
        fields = [Field(str(each), side**2 / count, sample.z_range) for each in range(count)]
        return with_fields(replace(sample, field_index=index, ra=sample.ra + gap * index), fields)

    for own in ({}, {"ra": None}):
        three, many = (predicted_scatter(replace(tiled(count), **own)) for count in (3, 300))
        assert [three, many] == pytest.approx([predicted_scatter(sample)] * 2, rel=0.03)
    assert predicted_scatter(tiled(3, gap=60)) < 0.8 * three


def test_a_fit_keeps_the_parts_of_its_errors(tmp_path):
    sample = scattered(surveyed(schechter, 0, 2000))
    even, real = fit(sample), fit(replace(sample, simulated=False))
    assert even.cosmic_variance == 0 and not any(even.structure_errors.values())
    assert real.counting_errors == pytest.approx(even.errors)
    assert real.structure_errors["log_phi_star"] == pytest.approx(
        predicted_scatter(sample) / np.log(10), rel=0.2
    )
    real.save(tmp_path / "fit.json")
    saved = copulf.load_fit(tmp_path / "fit.json")
    assert (saved.structure_errors, saved.cosmic_variance) == (real.structure_errors, real.cosmic_variance)


def test_patches_that_are_calibrated_apart_widen_every_model():
    """Each of eight strips has its own offset of 0.2 dex in one band, so the mean is known to about 0.07 dex."""
    truth = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))
    even = scattered(copulf.mock_catalogue(truth, copulf.Survey(10, (0.01, 0.05), {"tir": 9.5}), n=1500))
    even = replace(even, dec=even.dec / 100)
    offsets = 0.2 * np.resize([1, -1], 8)[even.ra.argsort().argsort() * 8 // len(even)]
    uneven = replace(even, bands=even.bands | {"fuv": even.bands["fuv"].shifted(offsets)})
    line = copulf.fit_relation(uneven, "fuv", "tir", outliers="keep")
    assert line.normalisation_err == pytest.approx(0.2 / 7**0.5, rel=0.25)
    assert copulf.fit_relation(even, "fuv", "tir", outliers="keep").normalisation_err < 0.02
    errors = [
        copulf.function_table(each, copulf.fit_smooth(each, outliers="keep"), "fuv", [10.0])["log_phi_err"][0]
        for each in (even, uneven)
    ]
    assert errors[1] > 1.5 * errors[0]


def test_a_density_that_falls_is_wrong_unless_it_is_fitted():
    sample = surveyed(partial(schechter, p=-2.2), 0, 3000, (0.5, 2.5), 4.8, clustering=0.15)
    sample = replace(sample, simulated=False)
    constant, falling = (copulf.goodness_of_fit(sample, fit(sample, evolve=each)) for each in (False, None))
    assert (constant.verdict, falling.verdict) == ("wrong", "holds")
    assert 0.2 < constant.misfit_dex < 0.5 and "galaxies at" in constant.trend


@pytest.mark.parametrize(("dex", "verdict"), [(0.07, "approximate"), (0.3, "wrong")])
def test_a_verdict_measures_a_ripple(dex, verdict):
    def rippled(log_l, z=0):
        return schechter(log_l) * 10 ** (dex * np.sin(2 * np.pi * log_l + np.pi / 4))

    sample = surveyed(rippled, 0, 15_000)
    test = copulf.goodness_of_fit(sample, found := fit(sample, evolve=False))
    log_l = np.linspace(*np.percentile(sample.bands["a"].log_l, [0.5, 99.5]))
    offsets = np.log10(rippled(log_l) / found.model.density(log_l))
    assert test.verdict == verdict and verdict in str(test)
    assert 0.7 < test.misfit_dex / np.abs(offsets).max() < 1.2
    assert (
        (test.fit.slope_err > 1.5 * found.slope_err)
        == (test.fit.misfit_dex > 0)
        == (verdict == "approximate")
    )
    assert np.ptp(test.fit.intervals["slope"]) == pytest.approx(2 * test.fit.slope_err)
    if verdict == "approximate":
        plain, allowing = (copulf.function_table(sample, each, "a") for each in (found, test.fit))
        misses = np.abs(plain["log_phi"] - np.log10(rippled(plain["log_l_a"])))
        assert (
            np.mean(misses < 2 * plain["log_phi_err"])
            < 0.6
            < 0.9
            < np.mean(misses < 2 * allowing["log_phi_err"])
        )


def test_a_misfit_enters_the_errors_of_any_relation():
    sample = mocks.mock(n=1500)
    exact = copulf.fit_smooth(sample)
    for expression, key, factor in ("fuv", "median", 1), ("2 * fuv - tir", "p84", 2), ("fuv", "scatter", 0):
        plain, allowing = (
            copulf.relation_table(sample, each, expression, {"tir": 10.0})[f"{key}_err"][0]
            for each in (exact, replace(exact, misfit_dex=0.05))
        )
        assert allowing == pytest.approx(np.hypot(plain, factor * 0.05), rel=0.02)


def test_a_verdict_sees_a_misfit_that_changes_sign_with_redshift():
    sample = surveyed(partial(schechter, q=2), 0, 8000, (0.3, 2.5), 4.8)
    test = copulf.goodness_of_fit(sample, found := fit(sample, evolve=["p"]))
    log_l = sample.bands["a"].log_l
    offsets = np.log10(found.model.density(log_l, z=sample.z) / schechter(log_l, sample.z, q=2))
    assert test.verdict == "wrong"
    assert 0.6 < test.misfit_dex / np.quantile(np.abs(offsets), 0.99) < 1.4


@pytest.mark.slow
@pytest.mark.parametrize("survey", [WIDE | {"environment": 0.07}, PENCIL], ids=["wide", "pencil"])
def test_errors_match_the_scatter_of_clustered_mocks(survey):
    samples = [clustered(seed, 4000, **survey) for seed in range(40)]
    fits = [fit(sample) for sample in samples]
    print(f"rms pulls of {[*TRUTH]}: {rms_pulls(fits)}; by counting {rms_pulls(fits, 'counting_errors')}")
    assert all(0.7 < pull < 1.5 for pull in rms_pulls(fits))
    assert rms_pulls(fits, "counting_errors")[0] > 1.5
    assert sum(each.model.evolves for each in fits) <= 2
    found = [estimate_marginals(replace(each, simulated=False), {}, replicates=30) for each in samples[:20]]
    for name in ("vmax", "swml", "c_minus"):
        pulls = []
        for estimate in (each["bands"]["a"]["estimators"][name] for each in found):
            at = estimate["log_l_low"].tolist().index(9.5)
            miss = estimate["phi"][at] - schechter(np.linspace(9.5, 9.75, 50)).mean()
            pulls.append([miss / estimate[key][at] for key in ("phi_err", "phi_counting_err")])
        total, counting = np.sqrt(np.mean(np.square(pulls), axis=0))
        assert 0.6 < total < 1.5 < counting


@pytest.mark.slow
def test_unclustered_mocks_with_positions_keep_their_errors():
    fits = [fit(scattered(surveyed(schechter, seed, 1000), seed), evolve=False) for seed in range(100)]
    print(f"rms pulls of {[*TRUTH]}: {rms_pulls(fits)}")
    assert rms_pulls(fits) == pytest.approx([1, 1], abs=0.2)
    assert np.mean([each.slope_err / each.counting_errors["slope"] for each in fits]) < 1.03


@pytest.mark.slow
def test_the_error_of_a_density_allows_for_a_shallow_area_that_has_few_galaxies():
    """The depth varies by 1.5 dex, and the few galaxies in the shallow parts are all that measure their area."""
    true, pulls = fit(surveyed(schechter, 0, 1000), evolve=False), []
    true = replace(
        true, model=true.model.with_values(np.array([10, -2.4, -1.3])), search_covariance=np.zeros((3, 3))
    )
    for seed in range(60):
        sample = surveyed(schechter, seed, 2000, limit=8.0)
        cut = 8.0 + dimming(sample.z) + np.random.default_rng(seed).uniform(0, 1.5, len(sample))
        found = normalised(true, seen := sample.with_band("a", cut=cut).selected_in("a"))
        pulls.append((found.log_phi_star + 2.4) / found.log_phi_star_err)
    assert 0.75 < np.std(pulls) < 1.25
    assert found.log_phi_star_err * np.log(10) > 1.3 / len(seen) ** 0.5


def omega_hi(sample, found):
    (row,) = copulf.luminosity_density_table(sample, found)[:1]
    return row["extrapolated"] / CRITICAL_DENSITY, row["extrapolated_err"] / CRITICAL_DENSITY


@pytest.mark.slow
def test_alfalfa_has_the_errors_of_its_strips_and_a_verdict_that_sees_a_hidden_limit(shared):
    sample = build_public(shared, "alfalfa")[0]
    east = (sample.ra + 30) % 360
    strips = [(0, 37.5), (37.5, 75), *((low, low + 33.75) for low in 142.5 + 33.75 * np.arange(4))]
    parts = [
        replace(sample.take((low <= east) & (east < high)), area_deg2=6900 * (high - low) / 210)
        for low, high in strips
    ]
    fits, whole = [fit(part, band="hi", evolve=False) for part in parts], fit(sample, band="hi")
    for name in TRUTH:
        of_mean = np.std([each.parameters[name] for each in fits], ddof=1) / len(parts) ** 0.5
        print(
            f"{name}: {whole.errors[name]:.3f}, by counting {whole.counting_errors[name]:.3f}, by strips {of_mean:.3f}"
        )
        assert 2 * whole.counting_errors[name] < of_mean
        assert 0.7 < of_mean / whole.errors[name] < 1.5
    (omega, error), *in_strips = map(omega_hi, [sample, *parts], [whole, *fits])
    of_mean = np.std([each for each, _ in in_strips], ddof=1) / len(parts) ** 0.5
    print(f"Ω_HI = {omega:.2e} ± {error:.1e}; the strips imply ± {of_mean:.1e}")
    assert 0.7 < of_mean / error < 1.5
    form = whole.parameters
    assert omega * CRITICAL_DENSITY == pytest.approx(
        10 ** (form["log_phi_star"] + form["log_l_star"]) * gamma(2 + form["slope"]), rel=0.03
    )
    plain = replace(sample, bands={"hi": replace(sample.bands["hi"], pivot=None)}, selection=Cuts.EITHER)
    assert copulf.goodness_of_fit(sample, whole).verdict == "approximate"
    assert copulf.goodness_of_fit(plain, fit(plain, band="hi")).verdict == "wrong"
