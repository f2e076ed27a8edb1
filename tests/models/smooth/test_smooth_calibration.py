"""The smooth model's bias and bands over many mocks, and how well it predicts real galaxies that it has not seen."""

import numpy as np
import pytest

import copulf
from copulf.fitting.preparation import conditioned_on
from support import mocks
from support.populations import (
    evolving_populations,
    gas_and_dust,
    radio_hosts,
    radio_survey,
    true_quantile,
    two_populations,
)
from support.public import build_public

COPULAS = {
    "gaussian 0.6": ("gaussian", [0.6]),
    "gaussian 0.95": ("gaussian", [0.95]),
    "gumbel": ("gumbel", [2.0]),
}
LEVELS, KEYS = [0.16, 0.5, 0.84], ("median", "scatter")


def bias_and_coverage(miss, error, answered):
    """Return the worst mean miss, and the share of errors that cover. The `answered` share must have values."""
    given = np.isfinite(miss)
    usually = given.mean(axis=0) > 0.75
    assert usually.mean() > answered
    bias, coverage = np.abs(np.nanmean(miss[:, usually], axis=0)).max(), (np.abs(miss) < error)[given].mean()
    print(f"worst bias {bias:.3f} dex, coverage {coverage:.0%}")
    return bias, coverage


def assert_calibrated(miss, error):
    bias, coverage = bias_and_coverage(miss, error, answered=0.8)
    assert bias < 0.04 and 0.60 < coverage < 0.76


def misses(name, seeds, size=3000):
    """Of the median and the scatter: fitted less true, and the errors, as (2, seeds, 2, values)."""
    if name in COPULAS:
        truth, band, at = (
            mocks.model(copula=copulf.make_copula(*COPULAS[name])),
            "fuv",
            np.linspace(9.6, 11.4, 7),
        )
        low, median, high = truth.conditional_quantile(band, np.c_[LEVELS], at)
    else:
        band, at = "sfr", np.linspace(9.1, 11.2, 8)
        low, median, high = np.array([[true_quantile(level, mass) for mass in at] for level in LEVELS])
    found = []
    for seed in range(seeds):
        sample = mocks.mock(truth, n=size, seed=seed) if name in COPULAS else two_populations(size, seed)
        table = copulf.relation_table(sample, copulf.fit_smooth(sample, outliers="keep"), band, at)
        values, errors = ([table[f"median{end}"], table[f"scatter{end}"]] for end in ("", "_err"))
        found.append([np.subtract(values, [median, (high - low) / 2]), errors])
    return np.swapaxes(found, 0, 1)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*COPULAS, "two populations"])
def test_medians_and_scatters_are_unbiased_and_their_bands_cover(name):
    bias, coverage = bias_and_coverage(*misses(name, 16), answered=0.6)
    assert bias < 0.05 and 0.56 < coverage < 0.85


@pytest.mark.slow
@pytest.mark.parametrize("bands", [("sfr", "gas"), ("sfr", "gas", "dust")])
def test_two_evolving_populations_in_three_and_four_bands(bands):
    masses, redshifts, rng = [9.6, 10.0, 10.4, 10.8], [0.75, 1.2, 1.7], np.random.default_rng(0)
    drawn = [[gas_and_dust(np.full(100_000, mass), z, rng)[bands[-1]] for mass in masses] for z in redshifts]
    low, median, high = np.quantile(drawn, LEVELS, axis=-1)
    found = []
    for seed in range(14):
        fit = copulf.fit_smooth(sample := evolving_populations(2000, seed, bands), outliers="keep")
        tables = [copulf.relation_table(sample, fit, bands[-1], {"mstar": masses}, z) for z in redshifts]
        values, errors = ([[each[key + end] for each in tables] for key in KEYS] for end in ("", "_err"))
        found.append([np.subtract(values, [median, (high - low) / 2]), errors])
    assert_calibrated(*np.swapaxes(found, 0, 1))


@pytest.mark.slow
@pytest.mark.parametrize("bands", [("ir", "stars"), ("ir", "stars", "uv")])
def test_a_population_that_the_priors_were_not_chosen_on(bands):
    radio, redshifts, rng = [5.3, 5.7, 6.1], [0.6, 1.0], np.random.default_rng(0)
    drawn = [[radio_hosts(np.full(100_000, each), z, rng) for each in radio] for z in redshifts]
    by_band = [[own[band] for own in row] for band in bands for row in drawn]
    low, median, high = np.quantile(by_band, LEVELS, axis=-1)
    found = []
    for seed in range(12):
        fit = copulf.fit_smooth(sample := radio_survey(2500, seed, bands))
        tables = [
            copulf.relation_table(sample, fit, band, {"radio": radio}, z) for band in bands for z in redshifts
        ]
        values, errors = ([[each[key + end] for each in tables] for key in KEYS] for end in ("", "_err"))
        found.append([np.subtract(values, [median, (high - low) / 2]), errors])
    assert_calibrated(*np.swapaxes(found, 0, 1))


@pytest.mark.parametrize(
    ("name", "least"), [("nearby", -1141), ("goods_s_z07", -530), ("goods_s_z10", -441), ("xgass", -702)]
)
def test_real_galaxies_that_were_held_out(shared, name, least):
    sample = conditioned_on(build_public(shared, name)[0], "mstar" if name == "xgass" else None)
    fold = np.random.default_rng(0).permutation(len(sample)) % 5
    fits = [copulf.fit_smooth(sample.take(fold != left_out), outliers="keep") for left_out in range(5)]
    assert (
        sum(fit.log_probability(sample.take(fold == index)).sum() for index, fit in enumerate(fits)) > least
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["goods_s_z07", "goods_s_z10"])
def test_goods_south_is_accepted(shared, name):
    sample = build_public(shared, name)[0]
    assert not copulf.goodness_of_fit(
        sample, copulf.fit_smooth(sample, outliers="keep"), replicates=39
    ).rejected
