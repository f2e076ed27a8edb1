import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from copulf.copulas.ranks import Ranks
from copulf.copulas.vine import Structure, gaussian_vine
from copulf.core.errors import InputError
from copulf.diagnostics.medians import median_ratios
from copulf.fitting.mocks import observe
from copulf.fitting.result import Fit
from copulf.models.copula.model import CopulaModel
from copulf.predictions.ratios import ONE_SIGMA, Ratio, predictions, ratio_quantiles
from copulf.predictions.summed_masses import mass_functions, summed_functions
from support.mocks import medians_missed
from support.vines import GAS, MASSES, survey


@pytest.fixture(scope="module")
def population():
    return GAS.draw(400_000, np.random.default_rng(1))


def test_one_band_of_the_density_is_its_marginal():
    log_m = np.array([8.0, 9.5, 10.4])
    for band, marginal in MASSES.items():
        assert_allclose(GAS.density({band: log_m}), np.exp(marginal.form.ln_phi(log_m)), rtol=1e-4)
    assert GAS.density({"mstar": 10, "hi": MASSES["hi"].floor - 0.1, "h2": 9}) == 0


def test_the_density_counts_the_drawn_galaxies(population):
    corner = {"mstar": 9.5, "hi": 8.5, "h2": 8.0}
    inside = np.all([(population[b] > low) & (population[b] < low + 1) for b, low in corner.items()], axis=0)
    steps = np.meshgrid(*[(np.arange(12) + 0.5) / 12] * 3, sparse=True)
    density = GAS.density({band: low + step for (band, low), step in zip(corner.items(), steps, strict=True)})
    assert density.mean() == pytest.approx(0.1 * inside.mean(), rel=0.03)


@pytest.mark.parametrize("order", ["mstar hi h2", "hi h2 mstar", "h2 mstar hi"])
def test_gaussian_conditionals_match_the_closed_form(order):
    correlation = np.array([[1, 0.7, 0.6], [0.7, 1, 0.85], [0.6, 0.85, 1]])
    model = CopulaModel.of(MASSES, gaussian_vine(Structure(tuple(order.split())), correlation, list(MASSES)))
    given = {"mstar": np.array([8.0, 10.0, 11.5]), "hi": np.array([9.0, 7.0, 10.5])}
    slopes = np.linalg.solve(correlation[:2, :2], correlation[2, :2])
    mean = slopes @ [ranks.score for ranks in model.ranks(given).values()]
    levels = np.array([[0.001], [0.3], [0.999]])
    scores = mean + np.sqrt(1 - slopes @ correlation[2, :2]) * stats.norm.ppf(levels)
    expected = MASSES["h2"].quantile(Ranks(score=scores))
    assert_allclose(model.conditional_quantile("h2", levels, given), expected, atol=2e-3)
    assert_allclose(model.conditional_cdf("h2", expected, given), np.tile(levels, 3), atol=1e-5)


def test_a_prediction_from_a_limit_or_from_nothing_matches_drawn_galaxies():
    drawn = GAS.draw(100_000, np.random.default_rng(2), {"mstar": 10.0})
    given = {"mstar": 10.0, "hi": [8.5, np.nan]}
    found = GAS.conditional_quantile("h2", ONE_SIGMA[:, None], given, is_limit={"hi": True})
    expected = [np.quantile(drawn["h2"][rows], ONE_SIGMA) for rows in (drawn["hi"] < 8.5, slice(None))]
    assert_allclose(found.T, expected, atol=0.04)
    assert GAS.conditional_quantile("h2", 0.5, {"mstar": 10.0, "hi": 8.5}) > found[1, 0] + 0.3


def test_predicted_intervals_hold_their_share_of_true_values():
    true = survey(GAS, 1500, 3, {"mstar": 9.0})
    low, median, high = predictions(survey(GAS, 1500, 3, {"mstar": 9.0}, {"hi": 8.5, "h2": 8.0}), GAS, "h2")
    shares = [(true.bands["h2"].log_l < level).mean() for level in (low, median, high)]
    assert_allclose(shares, ONE_SIGMA, atol=0.035)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("co", 0.5, {"mstar": 10}), "no band 'co'"),
        (("h2", 0.5, {"stars": 10}), "no band 'stars'"),
        (("h2", 50, {"mstar": 10}), "above 0 and below 1"),
        (("h2", 1e-5, {"mstar": 10, "hi": 9}), "from 0.001 to 0.999"),
        (("h2", 0.5, 10), "by band"),
        (("h2", 0.5, {"h2": 9}), "cannot also be given"),
        (("h2", 0.5, {"mstar": 1e10}), "logarithms"),
    ],
)
def test_a_bad_question_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        GAS.conditional_quantile(*arguments)


def test_mocks_match_galaxies_kept_by_rejection(population):
    kept = (population["hi"] > 9.5) | (population["h2"] > 9.0)
    template = survey(GAS, 5000, 4, {"hi": 9.5, "h2": 9.0})
    mock = observe(GAS, template, np.random.default_rng(5))
    for name, band in mock.bands.items():
        assert stats.ks_2samp(band.log_l, population[name][kept]).pvalue > 0.005
        assert stats.ks_2samp(band.log_l, population[name]).pvalue < 1e-20


def test_ratio_quantiles_match_drawn_galaxies():
    log_m = np.array([8.5, 10.0, 11.3])
    drawn = [GAS.draw(40_000, np.random.default_rng(0), {"mstar": mass}) for mass in log_m]
    for band in ("hi", "h2"):
        expected = np.transpose([np.quantile(each[band], ONE_SIGMA) for each in drawn]) - log_m
        assert_allclose(ratio_quantiles(GAS, Ratio(band, "mstar", "mstar"), log_m), expected, atol=0.06)


def test_observed_medians_follow_the_truth_and_not_a_shifted_sample():
    sample = survey(GAS, 3000, 6, {"mstar": 9.0}, {"hi": 8.0, "h2": 7.0})
    rows = [row for band in ("hi", "h2") for row in median_ratios(sample, GAS, band, "mstar")]
    assert sum(np.isfinite(row["observed"]) for row in rows) >= 8
    assert [medians_missed(sample, GAS, band, "mstar") for band in ("hi", "h2")] == [0, 0]
    shifted = sample.with_band("hi", log_l=sample.bands["hi"].log_l + 0.5)
    assert medians_missed(shifted, GAS, "hi", "mstar") >= 4


def test_summed_functions_match_a_marginal_and_plain_counting(population):
    edges = np.arange(8, 11.1, 0.5)
    sums = [{"mstar": 1.0}, {"mstar": 1.0, "hi": 1.36, "h2": 1.0}]
    stars, baryons = summed_functions(GAS, sums, edges, {})
    _, surveyed = summed_functions(GAS, sums, edges, {"mstar": 9.0})
    assert_allclose(stars, -np.diff(np.exp(MASSES["mstar"].form.ln_cumulative(edges))) / 0.5, rtol=0.03)
    total = np.log10(sum(factor * 10 ** population[band] for band, factor in sums[1].items()))
    for found, rows in ((baryons, slice(None)), (surveyed, population["mstar"] > 9)):
        counted = np.histogram(total[rows], edges)[0] * 0.1 / 400_000 / 0.5
        assert_allclose(found[counted > 0], counted[counted > 0], rtol=0.05)
    # The soft edges of the bins let a little through below the lowest stellar mass.
    assert surveyed[:2].sum() < 0.02 * surveyed[2]


def test_helium_moves_the_cold_gas_function():
    sample, fit = survey(GAS, 300, 7, {"mstar": 9.0}), Fit(GAS, np.zeros((5, 5)), (), 0.0, 300, True)
    without, doubled = (
        mass_functions(sample, fit, dict.fromkeys(("hi", "h2"), factor)) for factor in (1.0, 10**0.2)
    )
    before, after = (found["functions"]["cold_gas"]["best"] for found in (without, doubled))
    assert_allclose(after[1:], before[:-1])


def test_nan_is_never_read_as_a_value():
    assert np.isnan(GAS.conditional_quantile("h2", 0.5, {"hi": [9, 0.1]})).tolist() == [False, True]
    assert np.isnan(GAS.conditional_cdf("h2", [9, np.nan], {"mstar": 10})).tolist() == [False, True]
    with pytest.raises(InputError, match="NaN"):
        GAS.rosenblatt({"mstar": 10, "hi": np.nan, "h2": 9})
    with pytest.raises(InputError, match="NaN"):
        GAS.draw(2, np.random.default_rng(0), {"mstar": np.nan})
