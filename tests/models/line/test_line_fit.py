"""Scaling relations, on simulated skies whose line is known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

import copulf
from copulf.samples.selection import Given
from copulf.samples.soft_limits import Completeness
from support import skies
from support.mocks import assert_gradient_matches_differences
from support.relations import PIVOT, SURVEYS, TRUTH, observed


def fit(sample, **options):
    return copulf.fit_relation(sample, y="y", x="x", **{"pivot": PIVOT, **options})


def pulls(line):
    return np.array([(line.parameters[name] - true) / line.errors[name] for name, true in TRUTH.items()])


def naive(sample):
    """Blind to cuts, limits and errors."""
    for name in sample.bands:
        sample = sample.with_band(
            name, cut=np.full(len(sample), np.nan), is_limit=np.zeros(len(sample), bool)
        )
    return fit(replace(sample, selection=Given("x")), ignore_errors=True)


@pytest.mark.parametrize("survey", SURVEYS.values(), ids=SURVEYS)
def test_the_line_is_recovered_where_a_naive_fit_fails(survey):
    sample = observed(0, 2000, **survey)
    assert np.abs(pulls(fit(sample))).max() < 3.5
    assert np.abs(pulls(naive(sample))).max() > 4.5


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cut in x, limits in y", "the same, with errors", "cut in y", "either cut"])
def test_the_line_is_unbiased_with_honest_errors(name):
    lines = [fit(observed(seed, **SURVEYS[name])) for seed in range(200)]
    for parameter, true in TRUTH.items():
        offsets = np.array([line.parameters[parameter] for line in lines]) - true
        assert abs(offsets.mean()) < 0.35 * offsets.std()
        assert 0.56 < np.mean(np.abs(offsets) < [line.errors[parameter] for line in lines]) < 0.8


def test_exact_values_give_least_squares():
    sample = observed(1, shape="normal")
    x, y = (band.log_l for band in sample.bands.values())
    line, exact = fit(sample), stats.linregress(x - PIVOT, y)
    assert (line.slope, line.normalisation) == pytest.approx((exact.slope, exact.intercept), abs=1e-4)
    assert (line.slope_err, line.normalisation_err) == pytest.approx(
        (exact.stderr, exact.intercept_stderr), rel=0.01
    )
    assert list(line.parameters) == list(TRUTH)


def test_limits_errors_and_a_cut_in_y_match_a_likelihood_written_out():
    sample = observed(2, cuts={"x": 10.4, "y": 9.7}, depths={"y": 9.65}, errors=(0, 0.2))
    x, y = sample.bands.values()

    def cost(p):
        spread = stats.norm(p[1] + p[0] * (x.log_l - PIVOT), np.hypot(p[2], y.err))
        seen = np.where(y.is_limit, spread.logcdf(y.log_l), spread.logpdf(y.log_l))
        return -(seen - spread.logsf(y.cut) * (x.log_l < x.cut)).sum()

    best, line = optimize.minimize(cost, list(TRUTH.values())), fit(sample)
    assert [*line.model.values, line.log_likelihood] == pytest.approx([*best.x, -best.fun], abs=2e-4)


def test_a_bend_is_found_and_none_is_invented():
    survey = SURVEYS["cut in x, limits in y"]
    sample = observed(3, 3000, above=0.1, **survey)
    bent = fit(sample, bend=True)
    for name, true in {"slope": 0.7, "bend": 10.2, "slope_above": 0.1}.items():
        assert abs(bent.parameters[name] - true) < 3 * bent.errors[name] < 0.3
    assert bent.aic < fit(sample).aic - 20
    assert "bend" in fit(observed(3, 1000, **survey), bend=True).undetermined


def test_the_pivot_moves_only_the_normalisation():
    sample = observed(4, 1000, above=0.0, shape="normal")
    near, far = (fit(sample, bend=True, pivot=pivot) for pivot in (9.5, 11.0))
    assert far.model.mean([9.0, 11.0]) == pytest.approx([near.model.mean(9.0), far.normalisation])
    moved = np.array([model.mean(11.0) for model in near.nudged_models]) - near.model.mean(11.0)
    assert far.normalisation_err == pytest.approx(100 * np.linalg.norm(moved), rel=0.01)


@pytest.mark.parametrize("given", [None, "x"])
def test_a_range_in_noisy_x_needs_no_stated_cut(given):
    whole = observed(5, 12_000, errors=(0.25, 0.1), shape="normal")
    sample = whole.take(whole.bands["x"].log_l > 10.2)
    line = fit(sample, given=given)
    assert np.abs(pulls(line)).max() < 3
    assert line.log_probability(
        replace(sample, selection=Given(given)) if given else sample
    ).sum() == pytest.approx(line.log_likelihood, abs=0.2)
    assert_gradient_matches_differences(
        line.model.part_of(replace(sample.take(slice(30)), selection=Given("x"))),
        line.model,
        rel=2e-4,
        abs=2e-3,
    )


def test_an_unstated_cut_in_y_is_noticed():
    whole = observed(6, 4000, shape="normal")
    line = fit(whole.take(whole.bands["y"].log_l > 9.5))
    assert np.abs(pulls(line)).max() < 3
    assert "taken as cut at log y = 9.5" in str(line)


def test_a_completeness_curve_in_y():
    whole = observed(7, 5000, cuts={"y": 9.3})
    y = whole.bands["y"]
    sample = whole.take(
        np.random.default_rng(0).random(5000) < np.interp(y.log_l - y.cut, [0, 0.8], [0.05, 1])
    )
    assert np.abs(pulls(fit(replace(sample, selection=Completeness({"y": ((0, 0.05), (0.8, 1))}))))).max() < 3
    assert np.abs(pulls(fit(sample))).max() > 5


def test_errors_of_distance_move_both_bands():
    sample, rng = observed(8, 3000, shape="normal"), np.random.default_rng(0)
    # Space holds more galaxies behind a measured distance than before it.
    ratios = 1 + 0.2 * np.clip(rng.standard_normal(30_000), -4, 4)
    shift = -2 * np.log10(rng.choice(ratios, 3000, p=ratios**2 / (ratios**2).sum()))
    for name, band in sample.bands.items():
        sample = sample.with_band(name, log_l=band.log_l + shift)
    sample = replace(sample, distance=np.full(3000, 50.0), distance_err=np.full(3000, 10.0))
    line = fit(sample)
    assert np.abs(pulls(line)).max() < 3
    assert line.slope < fit(sample, ignore_errors=True).slope - 0.02


def test_weights_undo_uneven_sampling_and_gaps_do_no_harm():
    whole = observed(9, 4000, shape="normal")
    x, y = (band.log_l for band in whole.bands.values())
    is_low = y < 9.5 + 0.7 * (x - PIVOT)
    kept = ~is_low | (np.arange(4000) % 3 == 0)
    for name, values, gap in (("x", x, 0), ("y", y, 1)):
        whole = whole.with_band(name, log_l=np.where(np.arange(4000) % 7 == gap, np.nan, values))
    assert np.abs(pulls(fit(replace(whole, weight=1 + 2.0 * is_low).take(kept)))).max() < 3
    assert np.abs(pulls(fit(whole.take(kept)))).max() > 5


@pytest.mark.parametrize("name", ["cut in x, limits in y", "either cut", "the same, with errors"])
def test_it_is_a_fit_like_any_other(name, tmp_path):
    sample = observed(10, **SURVEYS[name])
    line = fit(
        replace(sample, bands={"other": replace(sample.bands["x"], cut=np.full(400, np.nan)), **sample.bands})
    )
    line.save(tmp_path / "line.json")
    loaded = copulf.load_fit(tmp_path / "line.json")
    assert (loaded.model, loaded.slope_err) == (line.model, line.slope_err)
    assert loaded.log_probability(sample).sum() == pytest.approx(line.log_likelihood, abs=0.05)
    # One true line in twenty is rejected by chance, so the test takes several samples.
    others = [observed(seed, **SURVEYS[name]) for seed in range(3)]
    tests = [copulf.goodness_of_fit(each, fit(each, outliers="keep"), replicates=19) for each in others]
    assert sum(test.rejected for test in tests) <= 1
    assert copulf.goodness_of_fit(sample, loaded, replicates=1).counts.observed.sum() == len(sample)


def test_a_straight_line_through_a_bend_is_rejected():
    sample = observed(11, 1500, above=-0.5, **SURVEYS["cut in x, limits in y"])
    assert copulf.goodness_of_fit(sample, fit(sample), replicates=19).rejected


def test_an_outlier_is_named_and_set_aside():
    clean = observed(13, **SURVEYS["cut in x, limits in y"])
    y = clean.bands["y"]
    row = np.arange(400) == np.flatnonzero(y.detected)[0]
    spoilt = clean.with_band("y", log_l=np.where(row, 14.0, y.log_l))
    line = fit(spoilt)
    assert list(line.outliers) == list(clean.id[row])
    assert line.scatter == pytest.approx(fit(clean).scatter, abs=0.003)
    assert line.kept.scatter == fit(spoilt, outliers="keep").scatter > line.scatter + 3 * line.scatter_err
    assert copulf.goodness_of_fit(spoilt, line, replicates=1).counts.observed.sum() == 399


def test_a_third_band_that_selects():
    sample = observed(12, cuts={"x": 10.4, "y": 9.7})
    x, y = sample.bands.values()
    uncut = {name: replace(band, cut=np.full(400, np.nan)) for name, band in sample.bands.items()}
    three = replace(sample, bands={"x": x, "y": uncut["y"], "radio": y})
    assert fit(three).n_galaxies == x.selected.sum() < 400
    for refused in (
        replace(sample, bands=uncut | {"radio": y}).take(y.selected),
        replace(three, selection="both").take(x.selected & y.selected),
        replace(sample, bands=uncut | {"radio": uncut["y"]}, selection=Given("radio")),
    ):
        with pytest.raises(copulf.InputError, match="selected in radio"):
            fit(refused)


@pytest.mark.parametrize(
    ("size", "options", "message"),
    [
        (50, {"y": "yy"}, "no band 'yy'"),
        (50, {"y": "x"}, "two different bands"),
        (50, {"given": "y"}, "Fit x on y"),
        (50, {"pivot": np.nan}, "pivot"),
        (4, {}, "needs 5"),
        (15, {"bend": True}, "needs 20"),
    ],
)
def test_what_cannot_be_fitted_is_refused(size, options, message):
    with pytest.raises(copulf.InputError, match=message):
        copulf.fit_relation(observed(0, size), **{"y": "y", "x": "x", **options})


def test_a_small_error_in_the_given_band_does_not_reject_a_true_line():
    """Low masses were chosen nearby and high masses further away, as in surveys of gas."""
    rejected = 0
    for seed in range(4):
        sample = observed(seed, shape="flat", errors=(0.02, 0))
        sample = replace(sample, z=np.where(sample.bands["x"].log_l < 10, 0.01, 0.03) + sample.z / 5)
        line = fit(sample, given="x", outliers="keep")
        rejected += copulf.goodness_of_fit(sample, line, replicates=19).rejected
    assert rejected <= 1 and line.given == "x"


@pytest.mark.parametrize("errors", [(0, 0), (0.1, 0.1)])
def test_a_line_follows_the_redshift_only_if_the_data_demand_it(errors):
    """The galaxies are also brighter in x at higher redshift, which must not pass for evolution of the line."""
    sample = observed(14, 600, shape="normal", errors=errors)
    z = np.random.default_rng(0).uniform(0.5, 1.2, 600)
    dex = np.log10((1 + z) / (1 + np.median(z)))

    def evolved(rate):
        x, y = sample.bands.values()
        return replace(sample, z=z, bands={"x": x.shifted(4 * dex), "y": y.shifted((0.7 * 4 + rate) * dex)})

    assert "normalisation_z" not in fit(evolved(0), outliers="keep").parameters
    line = fit(evolved(2), outliers="keep")
    assert abs(line.normalisation_z - 2) < 3 * line.normalisation_z_err and np.abs(pulls(line)).max() < 3
    assert line.model.mean(PIVOT, z=1.2) == pytest.approx(9.5 + 2 * dex.max(), abs=0.08)
    assert not fit(evolved(2), outliers="keep", evolve=False).model.evolves


def test_a_line_with_a_population_and_an_area_has_a_density(tmp_path):
    sample = skies.evolving_pair(0, q=0)
    line = copulf.fit_relation(sample, y="b", x="a", outliers="keep")
    assert line.model.given == "a" and not line.model.is_absolute
    line = copulf.fit_relation(sample, y="a", x="b", outliers="keep")
    schechter = np.log(10) * 10**-2.4 * np.exp(-1)
    assert np.log10(line.model.density({"a": 10.0}) / schechter) == pytest.approx(0, abs=0.1)
    line.save(tmp_path / "line.json")
    assert copulf.load_fit(tmp_path / "line.json").model == line.model
