import numpy as np
import pytest
from scipy import stats
from scipy.special import gamma

import copulf
from copulf.core.errors import MissingInput
from copulf.core.regions import Region
from copulf.diagnostics.medians import censored_median
from copulf.fitting.mocks import observe
from copulf.marginals.forms import LogNormal, Schechter
from copulf.marginals.marginal import Marginal
from copulf.predictions.ratios import Ratio, ratio_quantiles
from copulf.predictions.surveyed import as_surveyed
from support.mocks import medians_missed, mock, model, survey
from support.star_formation import luminosity_density, sfr_function

NORMAL = model(
    0.6,
    fuv=LogNormal(log_l_star=9, sigma=0.5, log_phi_star=-1),
    tir=LogNormal(log_l_star=10, sigma=0.8, log_phi_star=-1),
)
NORMAL_LAW = stats.multivariate_normal([9, 10], [[0.25, 0.24], [0.24, 0.64]])
SHALLOW = Schechter(alpha=0.5, log_l_star=9.6, log_phi_star=-2)


def test_log_normal_marginals_give_the_bivariate_normal():
    assert NORMAL.density(9.4, 11.0) == pytest.approx(0.1 * NORMAL_LAW.pdf([9.4, 11.0]))
    given = stats.norm(10 + 0.96 * 0.4, 0.8 * 0.8)
    assert NORMAL.conditional_pdf("tir", 11.0, given=9.4) == pytest.approx(given.pdf(11.0))
    assert NORMAL.conditional_cdf("tir", 11.0, given=9.4) == pytest.approx(given.cdf(11.0))
    assert NORMAL.conditional_quantile("tir", [0.1, 0.7], given=9.4) == pytest.approx(given.ppf([0.1, 0.7]))
    assert NORMAL.conditional_quantile("fuv", 0.5, given=11.0) == pytest.approx(9.375)
    assert ratio_quantiles(NORMAL, Ratio("fuv", "tir", "tir"), np.array([11.0]))[:, 0] == pytest.approx(
        [-2.025, -1.625, -1.225], abs=1e-4
    )


@pytest.mark.parametrize("selection", ["either", "both"])
def test_draws_match_cutting_a_complete_population(selection):
    rng = np.random.default_rng(0)
    population = NORMAL_LAW.rvs(200_000, rng)
    passes = (np.any if selection == "either" else np.all)(population > [9.6, 10.8], axis=1)
    z = np.zeros(10_000)
    region = Region(z, above={"fuv": z + 9.6, "tir": z + 10.8}, either=selection == "either")
    drawn = NORMAL.draw_from(region, rng)
    kept = population[passes]
    for ours, theirs in [(drawn["fuv"], kept[:, 0]), (drawn["tir"] - drawn["fuv"], kept[:, 1] - kept[:, 0])]:
        assert stats.ks_2samp(ours, theirs).pvalue > 0.01
    assert np.exp(NORMAL.integral(region, 1).value(NORMAL)[0]) / NORMAL.n0 == pytest.approx(
        passes.mean(), rel=0.03
    )


def test_noisy_mocks_match_cutting_a_noisy_population():
    rng = np.random.default_rng(0)
    population = NORMAL_LAW.rvs(300_000, rng) + rng.normal(0, [0.3, 0.3], (300_000, 2))
    kept = population[population[:, 0] > 10]
    planned = copulf.Survey(1, (0, 0.1), {"fuv": 10.0})
    drawn = copulf.mock_catalogue(NORMAL, planned, n=10_000, errors={"fuv": 0.3, "tir": 0.3})
    for band, theirs in zip(drawn.bands.values(), kept.T, strict=True):
        assert stats.ks_2samp(band.log_l, theirs).pvalue > 0.01


def test_counts_of_a_volume_limited_survey_are_density_times_volume():
    planned = copulf.Survey(100, (0.01, 0.1), {"fuv": 9.5, "tir": 10.8})
    volume = np.diff(planned.cosmology.volume([0.01, 0.1], 100))[0]
    counts = copulf.predict_counts(NORMAL, planned)
    assert counts["fuv"] == pytest.approx(0.1 * volume * stats.norm.sf(1))
    assert counts["total"] == pytest.approx(0.1 * volume * (1 - NORMAL_LAW.cdf([9.5, 10.8])), rel=1e-4)
    assert counts["total"] == pytest.approx(counts["fuv"] + counts["tir"] - counts["both"])


def test_a_mock_catalogue_has_the_predicted_size_and_is_labelled():
    expected = copulf.predict_counts(model(), survey())["total"]
    sample = copulf.mock_catalogue(model(), survey())
    assert abs(len(sample) - expected) < 4 * expected**0.5
    assert sample.simulated
    assert sample.passes_cuts.all()


def test_a_mock_of_a_sample_with_limits_needs_its_depths():
    with pytest.raises(MissingInput, match="log_l_tir_depth"):
        observe(model(), mock().with_band("tir", depth=None), np.random.default_rng(0))


@pytest.mark.parametrize("selection", ["uv", "either", "both"])
def test_the_model_as_surveyed_holds_the_samples_galaxies(selection):
    sample = mock(selection=selection, n=3000)
    axes = np.arange(5.005, 12, 0.01), np.arange(5.005, 14, 0.01)
    counts = as_surveyed(model(), sample, axes) * 1e-4
    assert counts.sum() == pytest.approx(3000, rel=0.005)
    assert counts[:, axes[1] > 10.5].sum() == pytest.approx((sample.bands["tir"].log_l > 10.5).sum(), rel=0.1)


def test_the_luminosity_density_of_a_schechter_function_is_exact():
    assert luminosity_density(Marginal(SHALLOW, 0.1)) == pytest.approx(0.01 * 10**9.6 * gamma(1.5), rel=1e-6)


@pytest.mark.parametrize("truth", [model(), model(0.3, fuv=SHALLOW)], ids=["floors", "dark galaxies"])
def test_the_sfr_function_matches_a_histogram_of_draws(truth):
    calibration = {"fuv": 2e-10, "tir": 1e-10}
    drawn = truth.draw(300_000, np.random.default_rng(0))
    log_sfr = np.log10(sum(calibration[band] * 10**values for band, values in drawn.items()))
    counts, edges = np.histogram(log_sfr, np.arange(-2, 0.61, 0.1))
    expected = sfr_function(truth, calibration, edges[:-1] + 0.05) * 0.1 * 300_000 / 0.1
    assert np.abs((counts - expected) / np.sqrt(expected)).max() < 4


def test_the_censored_median_matches_scipy_and_its_own_scatter():
    rng = np.random.default_rng(0)
    found = []
    for _ in range(300):
        true, depth = rng.normal(size=200), rng.normal(-0.5, 0.7, 200)
        found.append(censored_median(np.maximum(true, depth), true < depth))
    curve = stats.ecdf(stats.CensoredData.right_censored(-np.maximum(true, depth), true < depth)).sf
    assert found[-1][0] == pytest.approx(-curve.quantiles[np.argmax(curve.probabilities <= 0.5)], abs=0.03)
    medians, errors = np.transpose(found)
    assert abs(medians.mean()) < 0.02
    assert errors.mean() == pytest.approx(medians.std(), rel=0.15)
    assert np.isnan(censored_median(np.arange(10.0), np.arange(10) < 8)[0])


@pytest.mark.parametrize("selection", ["either", "both"])
def test_medians_agree_with_the_true_model_and_not_with_a_wrong_one(selection):
    sample = mock(selection=selection, n=4000)
    wrong = model(0.2)
    for pair in [("fuv", "tir"), ("tir", "fuv")]:
        assert medians_missed(sample, model(), *pair) == 0
    assert medians_missed(sample, wrong, "tir", "fuv") > 0
