"""Questions about three bands, against the closed forms of a normal distribution. All galaxies here are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

import copulf
from copulf.core.uncertainty import standard_error
from copulf.fitting.estimation import fit_model
from copulf.fitting.likelihood import Likelihood
from copulf.marginals.forms import LogNormal
from copulf.marginals.marginal import Marginal
from copulf.models.copula.model import CopulaModel
from copulf.predictions.coverage import Coverage
from copulf.predictions.physical_results import physical_results
from copulf.samples.selection import Given
from support.vines import survey

BANDS, MEANS, SIGMAS = ("m", "gas", "sfr"), np.array([10.0, 9.0, 0.0]), np.array([0.5, 0.6, 0.7])
TRUTH = CopulaModel.of(
    {
        band: Marginal(LogNormal(log_l_star=mean, log_phi_star=-1, sigma=sigma), 0.1)
        for band, mean, sigma in zip(BANDS, MEANS, SIGMAS, strict=True)
    },
    copulf.make_vine(
        BANDS,
        {
            pair: copulf.make_copula("gaussian", [rho])
            for pair, rho in (("m,gas", 0.6), ("m,sfr", 0.5), ("gas,sfr", 0.7))
        },
    ),
)
M, GAS, SFR = np.eye(3)


def fitted_to(sample):
    return sample, fit_model(Likelihood(sample, TRUTH), TRUTH)


@pytest.fixture(scope="module")
def fitted():
    return fitted_to(survey(TRUTH, 1500, 0))


def normal(model, asked, held, values):
    """Return the mean and covariance of some sums of the bands, at given values of others."""
    a, b, partial = model.values
    c = a * b + partial * np.sqrt((1 - a**2) * (1 - b**2))
    covariance = np.array([[1, a, b], [a, 1, c], [b, c, 1]]) * np.outer(SIGMAS, SIGMAS)
    asked, held = np.array(asked), np.array(held)
    gain = asked @ covariance @ held.T @ np.linalg.inv(held @ covariance @ held.T)
    return asked @ MEANS + gain @ (values - held @ MEANS), (asked - gain @ held) @ covariance @ asked.T


def assert_exact(fit, row, columns, exact):
    """The values are right to a fifth of their errors, and the errors to a tenth."""
    errors = standard_error(exact, fit.model, fit.nudged_models)
    assert np.abs((np.array([row[name] for name in columns]) - exact(fit.model)) / errors).max() < 0.2
    assert [row[f"{name}_err"] for name in columns] == pytest.approx(errors, rel=0.1)


@pytest.mark.parametrize(
    ("text", "asked", "at", "held"),
    [
        ("gas", GAS, {"m": 10.4, "sfr": 0.6}, [M, SFR]),
        ("gas - sfr", GAS - SFR, {"m": 10.5}, [M]),
        ("gas - sfr", GAS - SFR, {"m": 10.3, "sfr - 0.8 * m": -7.5}, [M, SFR - 0.8 * M]),
        ("gas - sfr", GAS - SFR, {"sfr - 0.8 * m": -7.3}, [SFR - 0.8 * M]),
    ],
)
def test_a_ratio_at_given_bands_or_expressions(fitted, text, asked, at, held):
    def exact(model):
        (mean,), ((variance,),) = normal(model, [asked], held, [*at.values()])
        scatter = ndtri(0.84) * variance**0.5
        return np.array([mean - scatter, mean, scatter, mean])

    (row,) = copulf.relation_table(*fitted, text, at)
    assert_exact(fitted[1], row, ("p16", "median", "scatter", "mean"), exact)


def test_a_share_a_linear_mean_and_a_correlation(fitted):
    def exact(model):
        mean, covariance = normal(model, [GAS, SFR], [M], [10.3])
        share = ndtr((-0.2 - mean[1]) / covariance[1, 1] ** 0.5)
        linear = 10 ** (mean[0] + np.log(10) * covariance[0, 0] / 2)
        return np.array([share, linear, covariance[0, 1] / np.sqrt(np.diag(covariance).prod())])

    rows = [copulf.relation_table(*fitted, text, {"m": 10.3})[0] for text in ("sfr - m < -10.5", "10**gas")]
    assert np.isnan(rows[0]["median"])
    found = dict(copulf.correlation_table(*fitted, "gas", "sfr", {"m": 10.3})[0])
    for name, row in zip(("share", "linear"), rows, strict=True):
        found |= {name: row["mean"], f"{name}_err": row["mean_err"]}
    assert_exact(fitted[1], found, ("share", "linear", "correlation"), exact)


def test_a_sum_among_the_galaxies_that_meet_a_condition(fitted):
    drawn = fitted[1].model.draw(200_000, np.random.default_rng(0), {"m": 10.0})
    total = np.log10(10 ** drawn["gas"] + 1e10)
    tables = [
        copulf.relation_table(*fitted, "log10(10**gas + 10**m)", {"m": 10, "sfr > 0": True}) for _ in "ab"
    ]
    assert tables[0]["median"][0] == pytest.approx(np.median(total[drawn["sfr"] > 0]), abs=1e-3)
    assert tables[0]["median"][0] == tables[1]["median"][0] > np.median(total) + 0.02


def test_a_band_that_chose_the_sample_is_averaged_over_its_own_values():
    sample = survey(TRUTH, 6000, 1)
    sample, fit = fitted_to(replace(sample.take(sample.bands["m"].log_l > 10.3), selection=Given("m")))
    table = copulf.relation_table(sample, fit, "gas - sfr", {"sfr - m": -10.0})
    m, gas, sfr = (band.log_l for band in sample.bands.values())
    slope, intercept = np.polyfit(sfr - m + 10, gas - sfr, 1)
    assert slope < 0 and table["mean"][0] == pytest.approx(intercept, abs=0.02)
    assert abs(normal(TRUTH, [GAS - SFR], [SFR - M], [-10.0])[0][0] - intercept) > 0.05
    assert "average over the sample's own values" in table.meta["note"]


def test_upper_limits_blank_only_what_they_leave_open():
    fitted = fitted_to(survey(TRUTH, 1500, 2, depths={"sfr": 0.1}))

    def is_known(text, column):
        return bool(np.isfinite(copulf.relation_table(*fitted, text, {"m": 9.8})[column][0]))

    assert [is_known("sfr", column) for column in ("median", "p84", "mean")] == [False, True, False]
    assert [is_known(text, "mean") for text in ("10**sfr", "sfr < 0.2", "sfr < -0.9")] == [True, True, False]


def test_forced_fluxes_answer_down_to_their_noise_where_limits_leave_a_blank():
    sample, fit = fitted_to(survey(TRUTH, 1500, 2))
    rng, noise, size = np.random.default_rng(0), 0.3, len(sample)
    flux = rng.normal(10 ** sample.bands["sfr"].log_l, noise)
    listed, is_limit = np.maximum(flux, 5 * noise), flux < 5 * noise
    sample = sample.with_band("sfr", log_l=np.log10(listed), is_limit=is_limit)
    errors = {"err": noise / listed / np.log(10), "sky_share": np.ones(size)}
    forced = sample.with_band("sfr", forced=np.where(is_limit, flux / listed, np.nan), **errors)
    with_limits, with_fluxes = (
        copulf.relation_table(*fitted_to(each), "sfr", {"m": 9.8})[0] for each in (sample, forced)
    )
    assert np.isnan([with_limits["median"], with_fluxes["p16"]]).all()
    assert with_fluxes["median"] == pytest.approx(
        fit.model.conditional_quantile("sfr", 0.5, {"m": 9.8}), abs=0.05
    )


def test_a_relation_at_a_band_that_does_not_select_gives_the_limit():
    sample, fit = fitted_to(survey(TRUTH, 1500, 3, cuts={"gas": 8.3}))
    table = copulf.relation_table(sample, fit, "gas", {"m": [9.3, 10.8]})
    assert np.isfinite(table["median"]).tolist() == [False, True]
    assert table.meta["limits"] == {"gas": pytest.approx([np.nan, 8.3], nan_ok=True)}
    assert "only for galaxies that the survey can see, above log M_GAS = 8.3" in table.meta["note"]
    assert not copulf.relation_table(sample, fit, "m", {"gas": 9.5}).meta["note"]
    pair = replace(sample, bands={band: sample.bands[band] for band in ("m", "gas")})
    covered = Coverage(pair, copulf.fit_smooth(pair), None)
    assert list(physical_results(pair, covered, {})["relation_notes"]) == ["gas"]


def test_only_galaxies_near_the_redshift_speak_for_it():
    sample = survey(TRUTH, 2000, 4)
    z = np.linspace(0.1, 1.5, len(sample))
    sample = replace(sample, z=z).with_band("m", cut=9 + z)
    sample, fit = fitted_to(sample.take(sample.passes_cuts))
    known = [
        np.isfinite(copulf.function_table(sample, fit, "m", [9.6, 10.6], z)["log_phi"]) for z in (0.2, 1.3)
    ]
    assert np.array(known).tolist() == [[True, True], [False, True]]


@pytest.mark.parametrize(
    ("text", "at", "message"),
    [
        ("gass - sfr", {"m": 10}, "did you mean 'gas'"),
        ("gas.real", {"m": 10}, "not understood"),
        ("gas -", {"m": 10}, "not understood"),
        ("open('x')", {"m": 10}, "not understood"),
        ("1 + 2", {"m": 10}, "names no band"),
        ("2 * m", {"m": 10}, "only one value"),
        ("gas", {"m": [10, 11], "sfr": [0, 1, 2]}, "same number of values"),
        ("gas", {"m": [np.nan]}, "finite numbers"),
    ],
)
def test_a_bad_question_is_refused(fitted, text, at, message):
    with pytest.raises(copulf.InputError, match=message):
        copulf.relation_table(*fitted, text, at)
