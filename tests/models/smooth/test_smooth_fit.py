"""Smooth fits to simulated samples whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

import copulf
from copulf.core.errors import InputError
from copulf.core.regions import Observation, Region
from copulf.core.uncertainty import standard_error
from copulf.models.copula.model import CopulaModel
from copulf.samples.sample import Band, Sample
from copulf.samples.selection import Selection
from support import mocks
from support.flux_limited import TRUTH as SCHECHTER
from support.flux_limited import flux_limited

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
    still = copulf.fit_smooth(fit.sample, evolve=False).model
    assert (np.abs(relation(still, z=1.9) - relation(truth, z=1.9)).max() > 0.06) == any(q)
    log_l, z = np.array([[10.0, 10.3, 10.6], [10.5, 11.0, 11.5]]), [0.5, 1.0, 1.8]
    ours, theirs = (model.density({"tir": log_l}, z=z) for model in (fit.model, truth))
    assert np.abs(np.log10(ours / theirs)).max() < 0.1
    assert relation(fit.model, z=1.5) == pytest.approx(relation(truth, z=1.5), abs=0.06)


def test_a_trend_with_distance_in_a_local_sample_is_not_taken_for_evolution():
    sample = line_sample(1500, 5)
    z = np.linspace(0.01, 0.05, 1500)
    fit = copulf.fit_smooth(replace(sample, z=z).with_band("y", log_l=sample.bands["y"].log_l + 15 * z))
    assert (relation(fit.model, "y", AT, z=0.01) == relation(fit.model, "y", AT, z=0.05)).all()


def test_a_sample_always_gives_the_same_fit_in_any_order(sample, fit):
    assert (copulf.fit_smooth(sample).model.values == fit.model.values).all()
    shuffled = copulf.fit_smooth(sample.take(np.random.default_rng(0).permutation(len(sample))))
    errors = standard_error(relation, fit.model, fit.nudged_models)
    assert (np.abs(relation(shuffled.model) - relation(fit.model)) < 0.1 * errors).all()


def test_one_band_is_a_function():
    fit = copulf.fit_smooth(flux_limited(0, 100))
    log_l = np.linspace(8.6, 10.4, 8)
    assert fit.model.is_absolute
    assert np.log10(fit.model.density(log_l)) == pytest.approx(SCHECHTER.ln_phi(log_l) / np.log(10), abs=0.1)


def test_six_bands_with_any_limits_gaps_and_cuts():
    rng, size = np.random.default_rng(0), 600
    values = rng.multivariate_normal([9] * 6, 0.1 * (1 + np.eye(6)), size).T
    nothing = np.full(size, np.nan)
    bands = {
        name: Band(np.where(rng.random(size) < 0.1 * (at > 2), np.nan, np.maximum(x, 8.5)), x < 8.5, nothing)
        for at, (name, x) in enumerate(zip("abcdef", values, strict=True))
    }
    bands |= {name: replace(bands[name], cut=np.full(size, 9.1)) for name in "abc"}
    sample = Sample(np.arange(size).astype(str), np.full(size, 0.1), bands)
    model = copulf.fit_smooth(sample.take(sample.passes_cuts)).model
    found = model.conditional_quantile("f", [0.16, 0.5, 0.84], dict.fromkeys("abcde", 9.3))
    assert found == pytest.approx([8.91, 9.25, 9.59], abs=0.08)
    with pytest.raises(InputError, match="at most 6"):
        copulf.fit_smooth(replace(sample, bands=bands | {"g": bands["f"]}).take(sample.passes_cuts))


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
    saved, own = (standard_error(relation, each.model, each.nudged_models) for each in (loaded, fit))
    assert saved == pytest.approx(own, rel=0.01)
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
