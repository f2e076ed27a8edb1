"""Smooth fits to simulated samples whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

import copulf
from copulf.core.errors import InputError
from copulf.core.regions import Observation, Region
from copulf.core.uncertainty import standard_error
from copulf.fitting.estimation import refit
from copulf.fitting.likelihood import Likelihood
from copulf.models.copula.model import CopulaModel
from copulf.models.smooth.objective import SmoothObjective
from copulf.samples.sample import Band, Sample
from copulf.samples.selection import Selection
from support import mocks

TRUTH = mocks.model(0.8)
AT = np.array([9.0, 9.5, 10.0])


def relation(model, band="fuv", at=(10.4, 10.7, 11.0), z=None):
    low, median, high = model.conditional_quantile(band, [[0.16], [0.5], [0.84]], at, z)
    return np.array([median, (high - low) / 2])


def line_sample(n, seed, keep=None, weight=None, error=None, **fields):
    """y = x ± 0.3, and x = 9.5 ± 0.6."""
    rng = np.random.default_rng(seed)
    x = rng.normal(9.5, 0.6, n)
    values = np.array([x, rng.normal(x, 0.3)]) + (error or 0) * rng.normal(size=(2, n))
    values = values if keep is None else values[:, rng.random(n) < keep(*values)]
    size = values.shape[1]
    err = error and np.full(size, error)
    bands = {
        name: Band(each, np.zeros(size, bool), np.full(size, np.nan), err)
        for name, each in zip("xy", values, strict=True)
    }
    return Sample(
        np.arange(size).astype(str), np.full(size, 0.1), bands, weight=weight and weight(*values), **fields
    )


def line_miss(fit):
    return np.abs(relation(fit.model, "y", AT) - [AT, np.full(3, 0.3)]).max()


@pytest.fixture(scope="module")
def sample():
    return mocks.mock(TRUTH, n=600)


@pytest.fixture(scope="module")
def fit(sample):
    return copulf.fit_smooth(sample)


@pytest.mark.parametrize("selection", ["either", "ir", "both"])
def test_the_relation_is_recovered_through_cuts_and_limits(selection):
    fit = copulf.fit_smooth(mocks.mock(TRUTH, selection, n=4000))
    errors = standard_error(relation, fit.model, fit.nudged_models)
    assert (np.abs(relation(fit.model) - relation(TRUTH)) < 3 * errors).all()
    assert errors.max() < (0.3 if selection == "both" else 0.04)


def test_missing_values_bias_nothing():
    sample = line_sample(4000, 0)
    lost = (sample.bands["x"].log_l > 9.5) & (np.arange(4000) % 3 > 0)
    assert (
        line_miss(
            copulf.fit_smooth(sample.with_band("y", log_l=np.where(lost, np.nan, sample.bands["y"].log_l)))
        )
        < 0.04
    )


def test_measurement_errors_are_taken_out():
    sample = line_sample(4000, 1, error=0.25)
    assert line_miss(copulf.fit_smooth(sample)) < 0.05
    assert line_miss(copulf.fit_smooth(sample, given="x")) < 0.05
    assert line_miss(copulf.fit_smooth(sample, ignore_errors=True)) > 0.12


def test_weights_undo_a_thinning_and_the_errors_match_the_spread():
    def chance(x, y):
        return np.where(y > x, 1, 0.2)

    def medians(model):
        return relation(model, "y", AT)[0]

    samples = [line_sample(1000, seed, chance, lambda x, y: 1 / chance(x, y)) for seed in range(16)]
    fits = [copulf.fit_smooth(sample) for sample in samples]
    misses = np.array([medians(fit.model) for fit in fits]) - AT
    errors = standard_error(medians, fits[0].model, fits[0].nudged_models)
    assert np.abs(misses.mean(axis=0)).max() < 0.02
    assert 0.7 < np.sqrt(np.mean((misses / errors) ** 2)) < 1.3
    assert line_miss(copulf.fit_smooth(replace(samples[0], weight=None))) > 0.12


class Staircase(Selection):
    """A weighted sum of regions: the chance of selection rises in three steps of y."""

    edges = np.array([6.0, 9.3, 9.8])

    def events(self, sample):
        size = len(sample)
        region = Region(np.tile(sample.z, 3), above={"y": self.edges.repeat(size)})
        yield Observation(np.arange(size), region, np.log([[0.2], [0.3], [0.5]]) + np.zeros(size))

    def probability(self, sample, log_l):
        return (log_l["y"][..., None] > self.edges) @ np.array([0.2, 0.3, 0.5])


def test_a_selection_that_the_model_has_never_heard_of():
    sample = line_sample(8000, 3, lambda x, y: Staircase().probability(None, {"y": y}), selection=Staircase())
    assert line_miss(copulf.fit_smooth(sample)) < 0.03
    assert line_miss(copulf.fit_smooth(replace(sample, selection="either"))) > 0.06


def test_a_sample_that_ends_abruptly_is_conditioned_on_that_band(caplog):
    fit = copulf.fit_smooth(line_sample(6000, 4, lambda x, y: x > 8.9))
    assert (fit.given, "ends abruptly at low x" in caplog.text) == ("x", True)
    assert line_miss(fit) < 0.04
    assert copulf.fit_smooth(line_sample(500, 4, lambda x, y: ndtr(x - 9))).given is None


@pytest.mark.parametrize("q", [(0, 0), (1.5, 3.5)])
def test_evolution_is_found_where_there_is_some(q):
    marginals = TRUTH.marginals.items()
    truth = CopulaModel.of(
        {band: replace(each, z_ref=1.0, q=own) for (band, each), own in zip(marginals, q, strict=True)},
        TRUTH.vine,
    )
    survey = copulf.Survey(1, (0.3, 2.0), {"tir": lambda z: 9.5 + 0.4 * z}, {"fuv": 8.0})
    fit = copulf.fit_smooth(copulf.mock_catalogue(truth, survey, n=5000))
    errors = np.array([fit.errors["fuv.q"], fit.errors["tir.q"]])
    assert (np.abs(fit.model.evolution - q) < 3 * errors).all()
    assert errors.max() < 0.5
    assert relation(fit.model, z=1.5) == pytest.approx(relation(truth, z=1.5), abs=0.06)


def test_a_trend_that_no_galaxies_could_have_is_not_taken_for_evolution(caplog):
    sample = line_sample(1500, 5)
    z = np.linspace(0.01, 0.05, 1500)
    fit = copulf.fit_smooth(replace(sample, z=z).with_band("y", log_l=sample.bands["y"].log_l + 15 * z))
    assert np.abs(fit.model.evolution).max() < 1e-3
    assert "y seems to change as" in caplog.text
    assert "evolution held at none" in str(fit)


def test_newtons_derivatives_match_differences():
    sample = mocks.mock(TRUTH, n=150, errors={"fuv": 0.1})
    model = copulf.fit_smooth(sample, ignore_errors=True).model
    objective = SmoothObjective.of(Likelihood(sample, model), model)
    _, gradient, information = objective.derivatives(model)
    for step in [*np.random.default_rng(0).normal(size=(2, len(gradient))), *np.eye(len(gradient))[-2:]]:
        up, down = (objective.derivatives(model.with_values(model.values + h * step)) for h in (1e-5, -1e-5))
        assert (up[0] - down[0]) / 2e-5 == pytest.approx(gradient @ step, abs=1e-5)
        assert (down[1] - up[1]) / 2e-5 == pytest.approx(information @ step, abs=1e-3)


def test_merging_galaxies_leaves_the_maximum_of_the_exact_likelihood():
    sample = mocks.mock(TRUTH, n=10_000)
    fit = copulf.fit_smooth(sample)
    likelihood = Likelihood(sample, fit.model)
    merged, exact = (
        SmoothObjective.of(likelihood, fit.model, steps).derivatives(fit.model)[1] for steps in (2, 1e6)
    )
    assert (merged - exact) @ fit.covariance @ (merged - exact) < 0.3**2


def test_one_step_from_the_galaxies_gradients_is_a_fit_without_them(sample, fit):
    gone = np.arange(len(sample)) < 15
    gradients = Likelihood(sample, fit.model).gradient_per_galaxy(fit.model)[1]
    stepped = fit.model.with_values(fit.model.values - fit.covariance @ gradients[:, gone].sum(axis=1))
    without = relation(refit(sample.take(~gone), fit).model)
    assert np.abs(relation(stepped) - without).max() < 0.3 * np.abs(relation(fit.model) - without).max()


def test_wild_galaxies_are_possible_and_move_nothing(sample, fit):
    fuv, tir = (band.log_l.copy() for band in sample.bands.values())
    rows = np.flatnonzero(sample.bands["fuv"].detected & sample.bands["tir"].selected)[:3]
    fuv[rows], tir[rows[0]] = [12.5, 13.0, 99.0], 14.0
    wild = sample.with_band("fuv", log_l=fuv).with_band("tir", log_l=tir)
    ln_p = fit.log_probability(wild)
    assert np.isfinite(ln_p).all()
    assert set(np.argsort(ln_p)[:3]) == set(rows)
    errors = standard_error(relation, fit.model, fit.nudged_models)
    assert (
        np.abs(relation(copulf.fit_smooth(wild, outliers="keep").model) - relation(fit.model)) < errors
    ).all()


def test_a_saved_fit_is_whole(sample, fit, tmp_path):
    fit.save(tmp_path / "smooth.json")
    loaded = copulf.load_fit(tmp_path / "smooth.json")
    assert (repr(loaded), loaded.aic) == (repr(fit), fit.aic)
    assert len(repr(fit)) < 200
    assert loaded.model.density(9.5, 10.5) == fit.model.density(9.5, 10.5) > 0
    assert loaded.log_probability(sample).sum() == pytest.approx(fit.log_likelihood)
    assert not copulf.goodness_of_fit(sample, loaded, replicates=19).rejected


def test_log_probability_takes_bands_in_any_order_but_no_others(sample, fit):
    turned = replace(sample, bands=dict(reversed(sample.bands.items())))
    for each in fit, copulf.fit_blf(sample, "z0"):
        assert each.log_probability(turned).sum() == pytest.approx(each.log_likelihood)
    with pytest.raises(InputError, match="the fit is of fuv, tir"):
        fit.log_probability(line_sample(30, 0))


def test_too_few_detections_are_refused():
    with pytest.raises(InputError, match="19 different detected values of x"):
        copulf.fit_smooth(line_sample(19, 0))


def test_a_chain_that_would_ignore_the_smoothing_is_refused(sample, fit):
    with pytest.raises(InputError, match="smooth fit has no chain"):
        copulf.sample_posterior(sample, fit)
