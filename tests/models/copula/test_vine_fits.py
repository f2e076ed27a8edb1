from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import copulf
from copulf import goodness_of_fit, load_fit
from copulf.core.errors import ConvergenceError, InputError
from copulf.diagnostics.comparisons import detections_only
from copulf.fitting.estimation import fit_model
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.mocks import censor
from copulf.models.copula.fit import fit_vine
from copulf.models.copula.model import CopulaModel
from support.vines import (
    GAS,
    MASSES,
    PAPER,
    SHARP,
    SHARP_PAIRS,
    columns_of,
    forms_of,
    mixed_model,
    read_xgass,
    survey,
)

STATED = {"order": PAPER["order"], "pairs": {label: pair[0] for label, pair in SHARP_PAIRS.items()}}
CUT, DEPTHS = {"mstar": 8.5}, {"hi": 8.3, "h2": 7.5}


@pytest.fixture(scope="module")
def sample():
    return survey(SHARP, 600, 1, CUT, DEPTHS)


def test_xgass_gives_the_reference_values_in_every_structure(shared):
    xgass = read_xgass(shared)
    orders = [["mstar", "hi", "h2"], ["hi", "mstar", "h2"], ["h2", "mstar", "hi"]]
    fits = [fit_vine(xgass, "masses", given="mstar", order=order, families=["gaussian"]) for order in orders]
    assert_allclose(fits[0].vine.values, [0.727, 0.680, 0.674], atol=0.003)
    assert fits[0].log_likelihood == pytest.approx(-818.98, abs=0.05)
    assert np.ptp([fit.log_likelihood for fit in fits]) < 0.01
    biased = fit_vine(detections_only(xgass), "masses", given="mstar", order=orders[0], families=["gaussian"])
    assert_allclose(biased.vine.values, [0.88, 0.93, 0.33], atol=0.01)


def test_gaussian_structures_reach_one_likelihood(sample):
    ranking = fit_vine(sample, "masses", families=["gaussian"]).ranking
    assert len(ranking) == 3
    assert np.ptp([entry["log_likelihood"] for entry in ranking]) < 0.01


@pytest.mark.parametrize("joint", [False, True])
def test_the_truth_is_recovered(sample, joint):
    fit = fit_vine(sample, "masses", joint=joint, **STATED)
    truth = {each.label: value for each, value in zip(SHARP.parameters, SHARP.values, strict=True)}
    truth |= {f"{band}.{key}": value for band, m in MASSES.items() for key, value in m.values.items()}
    assert len(fit.parameters) == (9 if joint else 3)
    assert max(abs(value - truth[name]) / fit.errors[name] for name, value in fit.parameters.items()) < 3


def test_selection_on_either_of_two_bands_is_allowed_for():
    either = survey(SHARP, 1500, 2, {"mstar": 10.0, "h2": 8.8}, {"mstar": 8.5, "hi": 8.5, "h2": 8.0})
    fit = fit_vine(either, "masses", **STATED)
    assert_allclose(fit.vine.values, SHARP.vine.values, rtol=0.15)
    assert len(fit_vine(either, "masses", families=["gaussian"]).ranking) == 2
    with pytest.raises(InputError, match="first tree must join those two"):
        fit_vine(either, "masses", order=["hi", "mstar", "h2"])


def test_a_selection_that_nobody_stated_is_conditioned_on(sample):
    fit = fit_vine(sample.with_band("mstar", cut=np.full(len(sample), np.nan)), "masses", **STATED)
    assert fit.given == "mstar"
    assert_allclose(fit.vine.values, fit_vine(sample, "masses", **STATED).vine.values, rtol=1e-4)
    assert fit_vine(survey(SHARP, 600, 1), "masses", **STATED).given is None


@pytest.mark.slow
def test_a_large_sample_is_fitted_in_full():
    large = survey(SHARP, 25_000, 10, CUT, DEPTHS)
    fit = fit_vine(large, "masses", **STATED)
    direct = fit_model(Likelihood(large, SHARP), SHARP)
    assert fit.log_likelihood == pytest.approx(direct.log_likelihood, abs=0.01)


def test_a_weight_counts_like_a_repeat(sample):
    twice = np.arange(len(sample)) < 200
    weighted = fit_vine(replace(sample, weight=1.0 + twice), "masses", **STATED)
    repeated = fit_vine(sample.take(np.r_[: len(sample), :200]), "masses", **STATED)
    assert_allclose(weighted.vine.values, repeated.vine.values, rtol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "stated", "depths"),
    [(SHARP, STATED, {"hi": 8.5, "h2": 7.7}), (GAS, PAPER, {"hi": 8.3, "h2": 7.3})],
    ids=["sharp", "paper"],
)
def test_limits_and_a_cut_leave_no_bias_where_detections_alone_fail(model, stated, depths):
    """Judged on each pair's Kendall τ, which is well determined even where θ and δ are not."""
    samples = [survey(model, 500, seed, CUT, depths) for seed in range(100)]
    assert np.mean([[s.bands[band].is_limit for band in depths] for s in samples]) > 0.4
    truth = np.array([copula.tau for copula in model.vine.copulas])

    def bias_over_scatter(some):
        taus = np.array(
            [[copula.tau for copula in fit_vine(s, "masses", **stated).vine.copulas] for s in some]
        )
        return np.abs(taus.mean(axis=0) - truth) / taus.std(axis=0)

    full, naive = bias_over_scatter(samples), bias_over_scatter(map(detections_only, samples[:20]))
    print(f"bias over scatter: {full.round(2)} with the limits, {naive.round(1)} without")
    assert full.max() < 0.4
    assert naive.max() > 3


@pytest.mark.slow
def test_the_errors_cover_the_truth():
    fits = [fit_vine(survey(SHARP, 500, seed, CUT, DEPTHS), "masses", **STATED) for seed in range(100)]
    misses = [np.abs(np.subtract(f.vine.values, SHARP.vine.values)) / list(f.errors.values()) for f in fits]
    assert_allclose(np.mean(np.less(misses, 1), axis=0), 0.68, atol=0.12)


def test_four_bands_with_two_limits_a_galaxy():
    model = mixed_model(4, "D")
    sample = survey(model, 300, 6, {"a": 7.5}, {"b": 8.0, "c": 7.5})
    pairs = {str(e): {"family": c.family, "rotation": c.rotation} for e, c in model.vine.pairs.items()}
    fit = fit_vine(sample, forms_of(model), order=list("abcd"), kind="D", pairs=pairs)
    assert (sample.bands["b"].is_limit & sample.bands["c"].is_limit).sum() > 10
    assert_allclose([c.tau for c in fit.vine.copulas], [c.tau for c in model.vine.copulas], atol=0.12)


def test_a_saved_vine_loads_again(sample, tmp_path):
    fit = fit_vine(sample, "masses", joint=True, given="mstar", **STATED)
    fit.save(tmp_path / "vine.json")
    loaded = load_fit(tmp_path / "vine.json")
    assert (loaded.model, loaded.errors, loaded.given, loaded.aic) == (
        fit.model,
        fit.errors,
        "mstar",
        fit.aic,
    )
    (tmp_path / "other.json").write_text("{}")
    with pytest.raises(InputError, match="not a fit"):
        load_fit(tmp_path / "other.json")


def test_a_data_frame_or_a_file_gives_the_same_fit(sample, tmp_path):
    frame = pd.DataFrame(columns_of(sample))
    frame.to_csv(tmp_path / "gas.csv", index=False)
    found = [
        fit_vine(source, "masses", **STATED).log_likelihood
        for source in (sample, frame, tmp_path / "gas.csv")
    ]
    assert np.ptp(found) < 1e-6


def test_goodness_of_fit_passes_the_truth_and_rejects_a_wrong_family(sample):
    wrong = fit_vine(sample, "masses", order=PAPER["order"], families=["fgm"])
    assert goodness_of_fit(sample, wrong, 19).rejected
    others = [survey(SHARP, 200, seed, CUT, DEPTHS) for seed in range(3)]
    assert sum(goodness_of_fit(s, fit_vine(s, "masses", **STATED), 19).rejected for s in others) <= 1


def test_goodness_of_fit_allows_for_depths_that_follow_the_selecting_band():
    true = survey(SHARP, 800, 9, CUT)
    stars = true.bands["mstar"].log_l
    deep = true.with_band("hi", depth=stars - 1).with_band("h2", depth=stars - 2)
    sample = censor(deep, {name: band.log_l for name, band in true.bands.items()})
    test = goodness_of_fit(sample, fit_vine(sample, "masses", **STATED))
    assert not test.rejected
    assert "depths follow mstar" in str(test)


@pytest.mark.slow
def test_goodness_of_fit_is_uniform_under_the_truth():
    p_values = []
    for seed in range(30):
        sample = survey(SHARP, 150, seed, CUT, DEPTHS)
        p_values.append(goodness_of_fit(sample, fit_vine(sample, "masses", **STATED), seed=seed).p_value)
    assert np.mean(p_values) == pytest.approx(0.525, abs=0.15)
    assert np.std(p_values) == pytest.approx(0.29, abs=0.08)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"given": "mstr"}, "did you mean 'mstar'"),
        ({"given": "hi"}, "hi must be measured for every galaxy"),
        ({"given": "mstar", "joint": True, "hold": []}, "says nothing about that band"),
        ({"order": ["mstar", "hi"]}, "must name each of mstar, hi, h2 once"),
        ({"pairs": {"hi,h2": "frank"}}, "give the `order` too"),
        ({"order": PAPER["order"], "pairs": {"hi,co": "frank"}}, "'hi,co' is not a pair"),
        ({"order": PAPER["order"], "pairs": {"hi,h2": "frank", "h2,hi": "joe"}}, "given twice"),
        ({"families": ["gumble"]}, "did you mean 'gumbel'"),
        ({"families": "gumbel"}, "must be a list"),
        ({"criterion": "dic"}, "criterion"),
        ({"kind": "R"}, "C or D"),
        ({"n0": 0.001}, "below the floor"),
    ],
)
def test_bad_settings_are_refused(sample, options, message):
    with pytest.raises(InputError, match=message):
        fit_vine(sample, "masses", **options)


@pytest.mark.parametrize(
    ("dimension", "cuts", "depths", "given", "message"),
    [
        (4, {}, dict.fromkeys("abc", 8.0), None, "may have 2 upper limits"),
        (6, {}, {"a": 8.0}, None, "may have no upper limits"),
        (3, dict.fromkeys("abc", 1.0), {}, None, "a, b, c all have cuts"),
        (3, {"b": 1.0}, {}, "a", "no other band selects"),
    ],
)
def test_samples_beyond_the_method_are_refused(dimension, cuts, depths, given, message):
    model = mixed_model(dimension)
    sample = survey(model, 100, 7, None, depths)
    for band, cut in cuts.items():
        sample = sample.with_band(band, cut=np.full(100, cut))
    with pytest.raises(InputError, match=message):
        fit_vine(sample, forms_of(model), given=given)


def test_measurement_errors_are_ignored_only_on_request(sample):
    uncertain = sample.with_band("hi", err=np.full(len(sample), 0.1))
    exact = fit_vine(sample, "masses", **STATED).parameters
    assert fit_vine(uncertain, "masses", ignore_errors=True, **STATED).parameters == exact
    assert fit_vine(uncertain, "masses", **STATED).parameters["h2,hi.theta"] > exact["h2,hi.theta"] + 0.05


def test_a_repeated_band_is_no_result():
    model = mixed_model(3)
    sample = survey(model, 100, 8)
    with pytest.raises(ConvergenceError, match="follows from the others"):
        fit_vine(sample.with_band("c", log_l=sample.bands["a"].log_l), forms_of(model))


def test_goodness_takes_a_table(sample):
    fit = fit_vine(sample, "masses", **STATED)
    table = pd.DataFrame(columns_of(sample))
    for name, depth in DEPTHS.items():
        table[f"log_l_{name}_depth"] = depth
    assert goodness_of_fit(table, fit, replicates=2).counts.observed.sum() == len(sample)


def test_priors_reach_a_fitted_form_without_joint(sample):
    marginals = {"mstar": "masses", "h2": "masses", "hi": {"form": "schechter"}}
    fit = fit_vine(sample, marginals, priors={"hi.alpha": (1.1, 0.001)}, **STATED)
    assert fit.parameters["hi.alpha"] == pytest.approx(1.1, abs=0.01)


def test_a_vine_evolves_and_has_a_posterior_and_counts():
    evolving = {band: replace(m, z_ref=0.5, q=3.0 * (band == "hi")) for band, m in MASSES.items()}
    truth, planned = (
        CopulaModel.of(evolving, SHARP.vine),
        copulf.Survey(0.02, (0.2, 0.8), CUT, {"hi": 7.5, "h2": 6.5}),
    )
    sample = copulf.mock_catalogue(truth, planned)
    assert len(sample) == pytest.approx(copulf.predict_counts(truth, planned)["total"], rel=0.1)
    fit = fit_vine(sample, "masses", joint=True, evolve=True, **STATED)
    for label, true in {"hi.q": 3, "h2.q": 0, "mstar.q": 0}.items():
        assert abs(fit.parameters[label] - true) < 3 * fit.errors[label] < 6
    few = survey(SHARP, 100, 0, CUT)
    still = fit_vine(few, "masses", order=PAPER["order"], families=["gaussian"])
    assert copulf.sample_posterior(few, still).samples.std(axis=0) == pytest.approx(
        [*still.errors.values()], rel=0.3
    )


def test_vines_share_their_parameters_in_the_evolution_test():
    weaker = SHARP.with_values(np.array([1.3, 8.8, 0.3]))
    samples = [
        replace(survey(truth, 400, seed, CUT), z=np.full(400, 0.1 * seed))
        for seed, truth in enumerate([SHARP, SHARP, weaker], 1)
    ]
    fits = [fit_vine(sample, "masses", **STATED) for sample in samples]
    same, changed = copulf.evolution_test(samples[:2], fits[:2]), copulf.evolution_test(samples, fits)
    assert (same.degrees_of_freedom, changed.degrees_of_freedom) == (3, 6)
    assert same.p_value > 0.01 > 1e-6 > changed.p_value
