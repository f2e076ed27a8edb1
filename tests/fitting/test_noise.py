"""Errors as catalogues give them, on simulated catalogues that use none of the library's own generators."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import stats

import copulf
from copulf.core.errors import InputError
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.mocks import observe
from copulf.samples.noise import Noise, describe_noise
from support import skies
from support.mocks import assert_gradient_matches_differences, recovery

FORM = {"form": "log_normal", "log_l_star": 9, "sigma": 0.5, "log_phi_star": -1}
PAIR = copulf.make_model({"a": FORM, "b": FORM}, copulf.make_copula("gaussian", [0.8]))


def standard(z, **bands):
    """Return a standard table. Each band is its values, its errors and its cut."""
    table = {"id": np.arange(len(z)), "z": z}
    for name, (log_l, err, cut) in bands.items():
        table |= {f"log_l_{name}": log_l, f"log_l_{name}_err": err + 0 * z, f"log_l_{name}_cut": cut + 0 * z}
        table[f"{name}_is_limit"] = np.zeros(len(z), bool)
    return table


def sky_limited(seed, snr, area):
    """Return a standard table that is cut at `snr` times the sky's noise. Galaxies down to 1% of the cut take part."""
    rng, z_range = np.random.default_rng(seed), (0.01, 0.05)
    z, log_l = skies.sky(rng, area, z_range, lambda z: 6 + skies.dimming(z))
    cut = 10 ** (8 + skies.dimming(z))
    flux = 10**log_l + rng.normal(0, cut / snr)
    z, flux, cut = (each[flux > cut] for each in (z, flux, cut))
    table = standard(z, a=(np.log10(flux), cut / snr / flux / np.log(10), np.log10(cut)))
    return copulf.read_sample(table, area_deg2=area, z_range=z_range)


def pairs(rng, size):
    """Return x, and y about a line of slope 0.8 with a scatter of 0.4."""
    x = rng.normal(9, 0.5, size)
    return x, 9 + 0.8 * (x - 9) + rng.normal(0, 0.4, size)


def forced(seed, size=500, sky=2e9, **changes):
    """Return a sample in which about five in six fluxes of b are under three times the noise."""
    rng = np.random.default_rng(seed)
    x, y = pairs(rng, size)
    table = {"z": np.full(size, 0.01), "x": x, "y": 10**y + rng.normal(0, sky, size), "e": np.full(size, sky)}
    b = {"column": "y", "unit": "Lsun", "error": "e", "min_snr": 3} | changes
    return copulf.build_sample(
        {
            "source": "t",
            "bands": {"a": {"column": "x", "unit": "log Lsun", "cut": 7, "confirm": "cut"}, "b": b},
        },
        {"t": table},
    )


def correlated(seed, correlation, size=400):
    rng = np.random.default_rng(seed)
    covariance = 0.04 * np.array([[1, correlation], [correlation, 1]])
    x, y = np.array(pairs(rng, size)) + rng.multivariate_normal([0, 0], covariance, size).T
    x, y = x[x > 8.3], y[x > 8.3]
    table = standard(np.full(len(x), 0.01), a=(x, 0.2, 8.3), b=(y, 0.2, np.nan))
    return table | {"a_b_err_corr": np.full(len(x), correlation)}


def without_correlation(table):
    return {key: values for key, values in table.items() if key != "a_b_err_corr"}


def line(source, **options):
    return copulf.fit_relation(copulf.read_sample(source), y="b", x="a", outliers="keep", **options)


@pytest.mark.parametrize(
    ("sky", "photons", "fraction"), [(0.2, 0, 0), (0.2, 0, 0.1), (0, 0.2, 0.05), (0, 0, 0.1)]
)
def test_the_law_of_the_noise_is_learnt(sky, photons, fraction):
    rng = np.random.default_rng(0)
    z, over_cut = rng.uniform(0.01, 0.1, 400), 1 + rng.pareto(1.0, 400)
    cut = 9 + skies.dimming(z)
    err = (
        np.sqrt((sky / over_cut) ** 2 + photons**2 / over_cut + fraction**2)
        / np.log(10)
        * rng.lognormal(0, 0.05, 400)
    )
    sample = copulf.read_sample(standard(z, a=(cut + np.log10(over_cut), err, cut)))
    at_cut = sample.bands["a"].at_value(cut).err * np.log(10)
    assert at_cut == pytest.approx(np.full(400, np.hypot(sky + photons, fraction)), rel=0.2)
    assert ("normal in the flux" in next(describe_noise(sample))) == bool(sky + photons)


def test_errors_that_only_grow_with_redshift_are_not_sky_noise():
    rng = np.random.default_rng(0)
    z, log_l = rng.uniform(0.2, 2, 800), 9 + rng.exponential(0.4, 800)
    err = 0.05 * (1 + z) * rng.lognormal(0, 0.1, 800)
    assert copulf.read_sample(standard(z, a=(log_l, err, 9))).bands["a"].sky_share is None


@pytest.mark.parametrize("sky", [2e8, 2e9])
def test_forced_photometry_has_the_likelihood_of_a_direct_integral(sky):
    sample = forced(0, 200, sky)
    a, b = sample.bands.values()
    flux, grid = np.where(b.is_limit, b.forced, 1) * 10**b.log_l, np.linspace(5, 12, 3501)[:, None]
    kernel = np.exp(-(((flux - 10**grid) / sky) ** 2 - np.minimum(flux / sky, 0) ** 2) / 2)
    kernel *= np.where(b.is_limit, 1, np.log(10) * flux / sky / np.sqrt(2 * np.pi))
    exact = np.log((kernel * stats.norm.pdf(grid, 9 + 0.8 * (a.log_l - 9), 0.3)).sum(axis=0) * 0.002)
    misses = Likelihood(sample, PAIR).terms(PAIR) - stats.norm.logpdf(a.log_l, 9, 0.5) - exact
    assert b.is_forced.sum() > 50 and (b.forced < 0).any()
    assert np.abs(misses).mean() < 0.01 and np.abs(misses[b.is_limit]).max() < 0.1
    assert_gradient_matches_differences(sample, PAIR, rel=1e-4, abs=1e-4)


def test_errors_in_distance_and_in_one_band_have_the_likelihood_of_a_direct_integral():
    sample = copulf.read_sample(without_correlation(correlated(0, 0, 60)))
    sample = sample.with_band("b", err=None, distance_power=0)
    sample = replace(sample, distance_err=0.15 * sample.luminosity_distance)
    a, b = (band.log_l for band in sample.bands.values())
    ratio = np.linspace(0.2, 1.8, 401)[:, None]
    measured = stats.multivariate_normal([9, 9], [[0.29, 0.2], [0.2, 0.25]])
    densities = measured.pdf(np.dstack(np.broadcast_arrays(a + 2 * np.log10(ratio), b)))
    exact = np.trapezoid(densities * ratio**2 * stats.norm.pdf(ratio, 1, 0.15), ratio, axis=0)
    assert Likelihood(sample, PAIR).numerator.value(PAIR) - np.log(PAIR.n0) == pytest.approx(
        np.log(exact), abs=0.01
    )


def test_fluxes_under_the_threshold_say_more_than_limits():
    sample = forced(0, 2000)
    fluxes, limits = line(sample), line(sample.with_band("b", forced=None))
    assert abs(fluxes.slope - 0.8) < 3 * fluxes.slope_err and fluxes.slope_err < 0.85 * limits.slope_err


def test_fluxes_that_only_some_non_detections_have_stay_limits():
    assert forced(0, limit_if="y < 2e9").bands["b"].forced is None


def test_a_twin_has_the_error_and_the_forced_flux_of_its_own_value():
    sample = forced(0, 4000)
    twin = observe(PAIR, sample, np.random.default_rng(0)).bands["b"]
    assert Noise.of(twin).sky == pytest.approx(np.full(4000, 2e9))
    rng = np.random.default_rng(1)
    expected = 10 ** rng.normal(9, 0.5, 20_000) + rng.normal(0, 2e9, 20_000)
    assert stats.ks_2samp(np.where(twin.is_limit, twin.forced, 1) * 10**twin.log_l, expected).pvalue > 0.01


@pytest.mark.parametrize("correlation", [-0.7, 0.7, 1.0])
def test_correlated_errors_add_their_covariance(correlation):
    sample = copulf.read_sample(correlated(0, correlation, 50))
    covariance = 0.25 * np.array([[1, 0.8], [0.8, 1]]) + 0.04 * np.array([[1, correlation], [correlation, 1]])
    values = np.transpose([band.log_l for band in sample.bands.values()])
    found = Likelihood(sample, PAIR).numerator.value(PAIR) - np.log(PAIR.n0)
    assert found == pytest.approx(stats.multivariate_normal([9, 9], covariance).logpdf(values), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [-0.7, 0.7])
def test_the_smooth_model_takes_correlated_errors_out(correlation):
    table, scatters = correlated(1, correlation, 2000), []
    for each in (table, without_correlation(table)):
        model = copulf.fit_smooth(copulf.read_sample(each), outliers="keep").model
        scatters.append(np.ptp(model.conditional_quantile("b", [0.1587, 0.8413], given=9.0)) / 2)
    assert abs(scatters[0] - 0.4) < 0.025 < abs(scatters[1] - 0.4)


@pytest.mark.parametrize("unit", ["log Lsun", "Lsun"])
def test_percentiles_take_out_a_skewed_error(unit):
    """The true value lies up to 0.4 dex under the catalogued one, or 0.2 dex over it, 68% of the time."""
    rng, size = np.random.default_rng(0), 3000
    x, y = pairs(rng, size)
    y -= np.where((deviate := rng.standard_normal(size)) < 0, 0.4, 0.2) * deviate
    written = {"y": y, "low": y - 0.4, "high": y + 0.2}
    table = {"z": np.full(size, 0.01), "x": x} | {
        k: 10**v if unit == "Lsun" else v for k, v in written.items()
    }
    b = {"column": "y", "unit": unit, "error": {"p16": "low", "p84": "high"}}
    recipe = {
        "source": "t",
        "bands": {"a": {"column": "x", "unit": "log Lsun", "cut": 7, "confirm": "cut"}, "b": b},
    }
    sample = copulf.build_sample(recipe, {"t": table})
    skewed, even = (
        line(each).model.conditional_quantile("b", 0.5, 9.0)
        for each in (sample, sample.with_band("b", err_skew=None))
    )
    assert abs(skewed - 9) < 0.03 and even - 9 > 0.06


def test_a_table_and_a_recipe_state_the_same_errors():
    table = correlated(0, 0.5, 40)
    del table["log_l_b_err"]
    table |= {"log_l_b_p16": table["log_l_b"] - 0.3, "log_l_b_p84": table["log_l_b"] + 0.1}
    bands = {
        "a": {"column": "log_l_a", "unit": "log Lsun", "error": 0.2, "cut": 8.3},
        "b": {"column": "log_l_b", "unit": "log Lsun", "error": {"p16": "log_l_b_p16", "p84": "log_l_b_p84"}},
    }
    built = copulf.build_sample(
        {"source": "t", "bands": bands, "error_correlations": {"b, a": 0.5}}, {"t": table}
    )
    for sample in (built, copulf.read_sample(table)):
        b = sample.bands["b"]
        assert (b.err[0], b.err_skew[0], sample.error_correlations["a,b"][0]) == pytest.approx(
            (0.2, -0.1, 0.5)
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"a_b_err_corr": [0, 1.2, 0]}, "outside −1 to 1: .*id '1'"),
        ({"a_b_err_corr": [0, 0, np.nan]}, "missing or outside −1 to 1: .*id '2'"),
        ({"log_l_b_err": [np.nan] * 3}, "no errors to act on"),
        ({"log_l_b_p16": [8] * 3}, "either log_l_b_err, or both"),
        (
            {"log_l_b_err": [np.nan] * 3, "log_l_b_p16": [8, 10, 8], "log_l_b_p84": [9] * 3},
            "id '1'.*percentiles that rise",
        ),
    ],
)
def test_impossible_errors_are_refused(changes, message):
    table = {key: values[:3] for key, values in correlated(0, 0.5).items()}
    with pytest.raises(InputError, match=message):
        copulf.read_sample(table | changes)


@pytest.mark.slow
def test_two_bands_limited_at_three_sigma_always_have_a_smooth_fit():
    scatters = []
    for seed in range(8):
        rng, size = np.random.default_rng(seed), 700
        fluxes = 10 ** np.array(pairs(rng, size)) + rng.normal(0, 2e8, (2, size))
        table = {"z": np.full(size, 0.01), "a": fluxes[0], "b": fluxes[1]}
        band = {"unit": "Lsun", "error": 2e8, "cut": 6e8, "depth": 6e8}
        recipe = {
            "source": "t",
            "selection": "either",
            "bands": {name: band | {"column": name} for name in "ab"},
        }
        model = copulf.fit_smooth(copulf.build_sample(recipe, {"t": table}), outliers="keep").model
        scatters.append(np.ptp(model.conditional_quantile("b", [0.1587, 0.8413], given=9.2)) / 2)
    print(f"scatter {np.mean(scatters):.3f} ± {np.std(scatters):.3f}")
    assert np.mean(scatters) == pytest.approx(0.4, abs=0.025)


def assert_recovers(fits, controls, name, truth):
    (bias, coverage), (control, _) = (
        recovery([fit.parameters[name] for fit in each], [fit.errors[name] for fit in each], truth)
        for each in (fits, controls)
    )
    print(
        f"{name}: bias {bias:.2f} of the scatter, coverage {coverage:.2f}; the control's bias is {control:.2f}"
    )
    assert bias < 1 / 3 < control and 0.6 <= coverage <= 0.76


@pytest.mark.slow
@pytest.mark.parametrize(("snr", "area"), [(3, 40), (5, 150)])
def test_sky_noise_leaves_a_slope_unbiased(snr, area):
    """The samples have about 1,000 and 3,600 galaxies."""
    samples = [sky_limited(seed, snr, area) for seed in range(150)]
    fits, controls = (
        [copulf.fit_function(each, "a", "schechter", outliers="keep") for each in own]
        for own in (samples, [each.with_band("a", sky_share=None) for each in samples[:30]])
    )
    assert_recovers(fits, controls, "slope", -1.3)


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [-0.7, 0.7])
def test_correlated_errors_leave_a_scatter_unbiased(correlation):
    tables = [correlated(seed, correlation) for seed in range(100)]
    assert_recovers(
        list(map(line, tables)), [line(without_correlation(t)) for t in tables[:10]], "scatter", 0.4
    )


def noisy_pair(seed):
    """Return a sample with its own size, selection and kind of noise. Its errors are below the scatter of 0.4 dex."""
    rng = np.random.default_rng([seed, 50])
    size, snr, fraction = rng.integers(200, 800), rng.uniform(3, 5), rng.uniform(0, 0.3)
    true, sky = 10 ** np.array(pairs(rng, size)), rng.uniform(1e8, 2.5e8)
    errors = np.hypot(sky, fraction * true)
    fluxes = true + rng.normal(0, errors)
    table = {"z": np.full(size, 0.01), "a": fluxes[0], "b": fluxes[1], "ea": errors[0], "eb": errors[1]}
    bands = {name: {"column": name, "unit": "Lsun", "error": f"e{name}", "depth": snr * sky} for name in "ab"}
    for name in "ab"[: 1 + seed % 2]:
        bands[name]["cut"] = snr * sky
    return copulf.build_sample({"source": "t", "bands": bands}, {"t": table})


@pytest.mark.slow
def test_no_fit_fails_in_fifty_noisy_samples():
    scatters = []
    for sample in map(noisy_pair, range(50)):
        fits = (
            copulf.fit_smooth(sample),
            copulf.fit_relation(sample, y="b", x="a"),
            copulf.fit_blf(sample, {"a": FORM, "b": FORM | {"sigma": 0.566}}),
        )
        quantiles = (fit.model.conditional_quantile("b", [0.1587, 0.8413], given=9.2) for fit in fits)
        scatters.append([np.ptp(each) / 2 for each in quantiles])
    print(f"scatters {np.mean(scatters, axis=0).round(3)} ± {np.std(scatters, axis=0).round(3)}")
    assert np.mean(scatters, axis=0) == pytest.approx([0.4] * 3, abs=0.025)


def test_noise_that_grows_with_redshift_fakes_no_evolution_once_it_is_declared():
    rng, size = np.random.default_rng(0), 4000
    z = rng.uniform(0.3, 2, size)
    error = 0.2 * (z - 0.2)
    x, y = pairs(rng, size) + rng.normal(0, error, (2, size))
    z, x, y, error = (each[x > 8.3] for each in (z, x, y, error))
    declared = copulf.read_sample(standard(z, a=(x, error, 8.3), b=(y, error, np.nan)))
    terms = ["normalisation_z", "slope_z", "scatter_z"]
    for sample, is_fooled in (declared, False), (declared.without_errors(), True):
        fit = copulf.fit_relation(sample, y="b", x="a", evolve=terms)
        assert any(abs(fit.parameters[term]) > 3 * fit.errors[term] for term in terms) == is_fooled
        bins = [sample.take((low <= z) & (z < high)) for low, high in pairwise([0.3, 0.9, 1.4, 2])]
        assert (copulf.fit_across_bins(bins).p_dependence < 0.01) == is_fooled
