from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table
from scipy.optimize import minimize

import copulf
from copulf.core.errors import ConvergenceError, InputError, MissingInput
from copulf.diagnostics.comparisons import as_in_the_paper, with_offset
from copulf.fitting.estimation import refit
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.objective import Objective
from copulf.marginals.forms import DoublePowerLaw, LogNormal, Schechter
from copulf.marginals.literature import LITERATURE
from copulf.models.copula.intervals import rho_intervals
from copulf.models.copula.model import CopulaModel
from support.mocks import mock, model

FUV, TIR = LITERATURE["z0"]["fuv"], LITERATURE["z0"]["tir"]


@pytest.fixture(scope="module")
def sample():
    return mock(n=6000)


@pytest.fixture(scope="module")
def joint(sample):
    return copulf.fit_blf(sample, "z0", joint=True)


def assert_recovers(fit, truth):
    true = {f"{b}.{key}": value for b, m in truth.marginals.items() for key, value in m.values.items()}
    true |= truth.copula.to_dict()["parameters"]
    if fit.anchor:
        true["log_anchor"] = truth.marginals["tir"].form.ln_cumulative(np.array(fit.anchor.log_l)) / np.log(
            10
        )
    for name, value in fit.parameters.items():
        assert abs(value - true[name]) < 4 * fit.errors[name], name


@pytest.mark.parametrize("selection", ["uv", "ir", "either", "both"])
def test_recovers_rho(selection):
    fit = copulf.fit_blf(mock(selection=selection), "z0")
    assert abs(fit.rho - 0.8) < 3 * fit.rho_err < 0.06
    assert fit.aic == pytest.approx(2 - 2 * fit.log_likelihood)


def test_files_tables_and_frames_give_one_fit(sample, tmp_path):
    copulf.write_sample(sample, tmp_path / "sample.ecsv")
    table = Table.read(tmp_path / "sample.ecsv")
    frame = table.to_pandas()
    assert isinstance(frame, pd.DataFrame)
    expected = copulf.fit_blf(sample, "z0").rho
    for source in (tmp_path / "sample.ecsv", table, frame):
        assert copulf.fit_blf(source, marginals="z0").rho == pytest.approx(expected, abs=1e-6)


def test_the_papers_likelihood_is_biased_low():
    sample = mock(selection="uv", n=2000)
    assert copulf.fit_blf(as_in_the_paper(sample), "z0").rho < 0.5
    with pytest.raises(MissingInput, match="log_l_tir_depth"):
        as_in_the_paper(sample.with_band("tir", depth=None))


def test_the_three_intervals_agree_when_the_model_is_right(sample):
    fit = copulf.fit_blf(sample, "z0")
    likelihood = Likelihood(sample, fit.model)
    intervals = rho_intervals(likelihood, fit, 400, [0])
    for kind in ("profile", "bootstrap"):
        assert intervals[kind] == pytest.approx(intervals["curvature"], abs=0.25 * fit.rho_err)
    for end in intervals["profile"]:
        there = likelihood.total(fit.model.with_values([end]))
        assert fit.log_likelihood - there == pytest.approx(0.5, abs=2e-3)


def test_the_fast_bootstrap_equals_refitting_the_same_resamples():
    sample = mock(n=80)
    rng = np.random.default_rng([0])
    refits = [
        copulf.fit_blf(sample.take(rng.integers(80, size=80)), "z0", outliers="keep").rho for _ in range(30)
    ]
    fit = copulf.fit_blf(sample, "z0")
    found = rho_intervals(Likelihood(sample, fit.model), fit, 30, [0])["bootstrap"]
    assert found == pytest.approx(np.percentile(refits, [15.866, 84.134]), abs=3e-4)


@pytest.mark.parametrize(("largest_miss", "refits"), [(0.3, 10), (0.0, 24)])
def test_newton_steps_stand_for_refits_only_if_they_agree(monkeypatch, largest_miss, refits):
    sample, rng = mock(n=600), np.random.default_rng([0])
    fit = copulf.fit_blf(sample, {"fuv": {"form": "schechter"}, "tir": "z0:tir"})
    expected = [refit(sample.take(rng.integers(600, size=600)), fit).rho for _ in range(24)]
    monkeypatch.setattr("copulf.models.copula.intervals._LARGEST_MISS", largest_miss)
    monkeypatch.setattr("copulf.models.copula.intervals.refit", counted := Mock(wraps=refit))
    found = rho_intervals(Likelihood(sample, fit.model), fit, 24, [0])["bootstrap"]
    assert found == pytest.approx(np.percentile(expected, [15.866, 84.134]), abs=0.15 * fit.rho_err)
    assert counted.call_count == refits


def test_weights_count_like_repeated_galaxies():
    sample = mock(n=300)
    counts = np.random.default_rng(0).integers(1, 4, 300)
    weighted = copulf.fit_blf(replace(sample, weight=counts * 7.0), "z0")
    repeated = copulf.fit_blf(sample.take(np.repeat(np.arange(300), counts)), "z0")
    assert weighted.rho == pytest.approx(repeated.rho, abs=1e-4)
    assert weighted.rho_err > 1.3 * repeated.rho_err


def test_the_joint_fit_recovers_everything_and_the_absolute_density(joint):
    assert_recovers(joint, model())
    assert joint.anchor.origin == "measured"
    true_density = np.exp(TIR.ln_cumulative(np.array(joint.anchor.log_l)))
    assert joint.anchor.density == pytest.approx(true_density, rel=4 * joint.anchor.relative_error)
    assert np.exp(
        joint.model.marginals["tir"].form.ln_cumulative(np.array(joint.anchor.log_l))
    ) == pytest.approx(joint.anchor.density)


def test_scipy_finds_no_better_optimum(sample, joint):
    objective = Objective(Likelihood(sample, joint.model), joint.model)
    whiten = np.linalg.cholesky(joint.search_covariance)[:, :7]
    found = minimize(
        lambda t: -objective.ln_posterior(joint.model.values + whiten @ t), np.full(7, 0.5), tol=1e-3
    )
    assert -found.fun == pytest.approx(joint.log_likelihood, abs=1e-4)
    assert np.abs(found.x).max() < 0.02


@pytest.mark.parametrize(
    "truth",
    [
        DoublePowerLaw(alpha=1.25, beta=3.3, log_l_star=10.4, log_phi_star=-2.6),
        LogNormal(log_l_star=8.0, sigma=0.95, log_phi_star=-1.2),
        Schechter(alpha=0.8, log_l_star=10.4, log_phi_star=-2.3),
    ],
    ids=lambda form: form.name,
)
def test_a_form_alone_is_fitted_from_the_data(truth):
    truth_model = model(0.6, tir=truth)
    fit = copulf.fit_blf(mock(truth_model, n=3000), {"fuv": "z0", "tir": {"form": truth.name}})
    assert set(fit.parameters) == {"rho", *(f"tir.{key}" for key in truth.values)}
    assert_recovers(fit, truth_model)


def test_a_double_schechter_fits_at_least_as_well_as_the_single_one_it_contains(sample):
    single, double = (
        copulf.fit_blf(sample, {"fuv": {"form": form}, "tir": "z0"})
        for form in ("schechter", "double_schechter")
    )
    assert single.log_likelihood - 0.01 < double.log_likelihood < single.log_likelihood + 8


def test_evolution_within_a_bin_is_recovered():
    still = model()
    evolving = CopulaModel.of(
        {b: replace(m, z_ref=0.03, q=12.0) for b, m in still.marginals.items()}, still.copula
    )
    fit = copulf.fit_blf(mock(evolving, n=20_000), "z0", joint=True, evolve=True)
    assert abs(fit.parameters["fuv.q"] - 12) < 3 * fit.errors["fuv.q"] < 6


def test_measurement_errors_remove_the_bias_they_cause():
    noisy = mock(model(0.9), n=600, errors={"fuv": 0.15, "tir": 0.15})
    folded = copulf.fit_blf(noisy, "z0")
    ignored = copulf.fit_blf(noisy.with_band("fuv", err=None).with_band("tir", err=None), "z0")
    assert abs(folded.rho - 0.9) < 3 * folded.rho_err
    assert ignored.rho < 0.9 - 4 * ignored.rho_err


def test_what_the_data_cannot_determine_is_named_and_a_prior_supplies_it():
    bright = mock(selection="ir", n=200)
    bright = bright.take(bright.bands["tir"].log_l > 10.5)
    bright = bright.with_band("tir", cut=np.maximum(bright.bands["tir"].cut, 10.5))
    options = {"joint": True, "hold": ["fuv"]}
    loose = copulf.fit_blf(bright, "z0", **options)
    assert loose.undetermined
    assert all(np.isnan(loose.errors[name]) for name in loose.undetermined)
    priors = {"tir.alpha": 0.05, "tir.log_l_star": 0.2}
    held = copulf.fit_blf(bright, "z0", priors=priors, **options)
    assert not held.undetermined
    assert held.errors["tir.alpha"] <= 0.05


def test_a_saved_fit_loads_whole(joint, tmp_path):
    joint.save(tmp_path / "fit.json")
    loaded = copulf.load_fit(tmp_path / "fit.json")
    assert loaded.model == joint.model
    assert (loaded.errors, loaded.aic, loaded.anchor) == (joint.errors, joint.aic, joint.anchor)


def test_a_galaxy_below_the_floor_is_named_with_an_n0_that_holds_it(sample):
    row = np.flatnonzero(~sample.bands["fuv"].selected)[0]
    faint = sample.with_band(
        "fuv", log_l=np.where(np.arange(len(sample)) == row, 5.0, sample.bands["fuv"].log_l)
    )
    with pytest.raises(InputError, match=rf"floor, 5.96.* {sample.id[row]} \(5\).*n0: 0.2 "):
        copulf.fit_blf(faint, "z0", outliers="keep")
    assert copulf.fit_blf(faint, "z0", n0=0.2, outliers="keep").n0 == 0.2


@pytest.mark.parametrize("dex", [33.58, 26.58, 3, -9])
def test_wrong_units_are_refused(sample, dex):
    with pytest.raises(InputError, match="units must be wrong"):
        copulf.fit_blf(with_offset(sample, "fuv", dex), "z0")


def test_identical_bands_are_no_result():
    sample = mock(selection="uv", n=100)
    twins = replace(sample, bands={"fuv": sample.bands["fuv"], "tir": sample.bands["fuv"]})
    with pytest.raises(ConvergenceError, match="edge of its range"):
        copulf.fit_blf(twins, {"fuv": FUV, "tir": FUV})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "gumble"}, "did you mean 'gumbel'"),
        ({"n0": -1}, "must be positive"),
        ({"joint": True, "hold": ["fuv.alfa"]}, "did you mean 'fuv.alpha'"),
    ],
)
def test_a_bad_option_names_its_fix(sample, options, message):
    with pytest.raises(InputError, match=message):
        copulf.fit_blf(sample, "z0", **options)


def test_families_are_ranked_with_the_true_one_first():
    sample = mock(model(copula=copulf.make_copula("gumbel", [2.0])), selection="ir", n=1500)
    ranking = copulf.compare_families(sample, "z0", ["gaussian", "gumbel", "frank", "clayton"])
    best = ranking.rows()[0]
    assert (best["family"], best["rotation"], best["tail_faint"]) == ("gumbel", 0, 0)
    assert best["tau"] == pytest.approx(0.5, abs=0.05)
    with pytest.raises(AttributeError, match="no rho"):
        _ = ranking.best.rho


@pytest.mark.slow
def test_a_floor_that_meets_the_faintest_galaxy_still_gives_honest_errors():
    """A complete sample reaches down to the floor, so the plain likelihood peaks at a wall."""
    truth = model(0.0, n0=0.01)
    complete = copulf.Survey(1, (0.01, 0.1), {})
    forms = {"fuv": {"form": "schechter", "alpha": FUV.alpha}, "tir": "z0"}
    fits = [
        copulf.fit_blf(copulf.mock_catalogue(truth, complete, seed, 200), forms, n0=0.01)
        for seed in range(16)
    ]
    assert all(fit.floor_limited_by.endswith("in fuv") for fit in fits)
    pulls = [
        (fit.parameters["fuv.log_l_star"] - FUV.log_l_star) / fit.errors["fuv.log_l_star"] for fit in fits
    ]
    assert abs(np.mean(pulls)) < 0.8
    assert 0.5 < np.std(pulls) < 1.6


@pytest.mark.parametrize("q", [0.0, 3.0])
def test_unasked_only_a_fitted_marginal_evolves_and_only_if_the_data_demand_it(q):
    still = model()
    marginals = {band: replace(m, z_ref=0.4, q=q * (band == "fuv")) for band, m in still.marginals.items()}
    planned = copulf.Survey(1, (0.1, 0.7), {"fuv": 9.0}, {"tir": 9.0})
    sample = copulf.mock_catalogue(CopulaModel.of(marginals, still.copula), planned, n=600)
    forms, options = {"fuv": {"form": "schechter"}, "tir": "z0"}, {"outliers": "keep"}
    fit = copulf.fit_blf(sample, forms, **options)
    assert [label for label in fit.parameters if label.endswith(".q")] == ["fuv.q"] * bool(q)
    assert abs(fit.parameters.get("fuv.q", 0) - q) <= 3 * fit.errors.get("fuv.q", 0)
    assert "fuv.q" not in copulf.fit_blf(sample, forms, evolve=False, **options).parameters
    assert list(copulf.fit_blf(sample, "z0", **options).parameters) == ["rho"]


def test_the_intervals_of_rho_allow_for_structure():
    sample = mock(n=1000)
    fit = copulf.fit_blf(sample, "z0")
    clustered = fit.widened_by_structure(8 * fit.search_covariance)
    for each, width in ((fit, 2 * fit.rho_err), (clustered, 6 * fit.rho_err)):
        for ends in rho_intervals(Likelihood(sample, fit.model), each, 400, [0]).values():
            assert np.ptp(ends) == pytest.approx(width, rel=0.15)
