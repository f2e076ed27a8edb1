"""Outliers, on simulated samples where it is known which galaxies were tampered with."""

import numpy as np
import pytest

import copulf
from copulf.core.errors import InputError
from copulf.fitting.preparation import as_fitted_sample
from copulf.models.smooth.outliers import find_outliers
from copulf.samples.sample import Band, Sample
from support.flux_limited import flux_limited
from support.mocks import mock, model
from support.populations import two_populations
from support.public import build_public
from support.vines import GAS, PAPER, forms_of, survey

BINS = "0.5-0.8", "0.8-1.2", "1.2-1.8", "1.8-2.5"


def planted(sample, rows, band, log_l):
    own = sample.bands[band]
    values, is_limit = own.log_l.copy(), own.is_limit.copy()
    values[rows], is_limit[rows] = log_l, False
    return sample.with_band(band, log_l=values, is_limit=is_limit)


def brightened(sample, count=5, dex=2.0, band="fuv"):
    rows = np.flatnonzero(sample.bands[band].detected)[:count]
    return planted(sample, rows, band, sample.bands[band].log_l[rows] + dex), tuple(sample.id[rows])


def shifts(fit, reference):
    return [
        abs(fit.parameters[name] - reference.parameters[name]) / error
        for name, error in reference.errors.items()
    ]


@pytest.fixture(scope="module")
def clean():
    return mock(n=1000)


@pytest.fixture(scope="module")
def quasar(clean):
    return planted(clean, [7], "fuv", 11.4)


def test_five_planted_outliers_are_named_and_move_nothing(clean):
    sample, ids = brightened(clean)
    fit, reference = (copulf.fit_blf(each, "z0", joint=True) for each in (sample, clean))
    assert (fit.outliers, fit.n_galaxies, reference.outliers, reference.kept) == (ids, 995, (), None)
    assert max(shifts(fit, reference)) < 1
    assert max(shifts(fit.kept, reference)) > 5
    assert f"5 set aside ({', '.join(ids)})" in str(fit)


def test_a_group_off_the_ridge_cannot_hide_itself():
    sample = mock(model(0.95), n=1000)
    tir = sample.bands["tir"]
    rows = np.flatnonzero(tir.selected & (np.abs(tir.log_l - 11.2) < 0.1))[:5]
    assert np.flatnonzero(find_outliers(planted(sample, rows, "fuv", 8.5))).tolist() == rows.tolist()


def test_keeping_them_gives_the_kept_fit_and_names_them_as_influential(quasar):
    fit, kept = (copulf.fit_blf(quasar, "z0", joint=True, outliers=each) for each in ("set_aside", "keep"))
    assert (kept.outliers, kept.n_galaxies, kept.parameters) == ((), 1000, fit.kept.parameters)
    knee = "fuv.log_l_star"
    moved = (kept.parameters[knee] - fit.parameters[knee]) / kept.errors[knee]
    assert kept.influential[quasar.id[7]][knee] == pytest.approx(moved, abs=0.05)
    # The faintest galaxy holds the floor down, and with it the faint end.
    assert set(kept.influential) == {quasar.id[7], quasar.id[quasar.bands["fuv"].log_l.argmin()]}
    assert copulf.fit_blf(quasar, "z0").influential == {}


def test_every_fit_sets_aside_the_same_galaxies(quasar):
    fits = [
        *copulf.compare_families(quasar, "z0", ["gaussian", "gumbel"]).fits,
        copulf.fit_function(quasar, "fuv"),
        copulf.fit_smooth(quasar),
        copulf.fit_relation(quasar, y="fuv", x="tir"),
    ]
    for fit in fits:
        assert fit.outliers == (quasar.id[7],)
        assert (fit.kept.n_galaxies - fit.n_galaxies, str(fit.kept.model)) == (1, str(fit.model))
        assert len(as_fitted_sample(quasar, fit)) == fit.n_galaxies
        assert len(fit.log_probability(quasar)) == fit.kept.n_galaxies
        assert quasar.id[7] not in fit.influential


def test_a_vine_and_one_band_have_outliers_too():
    sample, ids = brightened(survey(GAS, 500, 0, {"mstar": 8.5}, {"hi": 8.8, "h2": 8.0}), 2, 3.0, "h2")
    assert copulf.fit_vine(sample, forms_of(GAS), **PAPER).outliers == ids
    sample = planted(flux_limited(0), [0, 1, 2], "fuv", [11.6, 11.7, 12.0])
    assert copulf.fit_function(sample, "fuv").outliers == tuple(sample.id[:3])


def test_both_results_are_saved(quasar, tmp_path):
    fit = copulf.fit_blf(quasar, "z0", joint=True)
    fit.save(tmp_path / "fit.json")
    loaded = copulf.load_fit(tmp_path / "fit.json")
    assert (loaded.outliers, loaded.kept.parameters) == (fit.outliers, fit.kept.parameters)


def test_one_that_would_stop_the_fit_is_set_aside(clean, tmp_path):
    sample = planted(clean, [7], "fuv", 13.0)
    with pytest.raises(InputError, match="impossibly bright"):
        copulf.fit_blf(sample, "z0", outliers="keep")
    copulf.fit_blf(sample, "z0").save(tmp_path / "fit.json")
    fit = copulf.load_fit(tmp_path / "fit.json")
    assert fit.outliers == (sample.id[7],)
    assert "impossibly bright" in fit.kept.reason


def test_a_value_in_other_units_is_refused(clean):
    with pytest.raises(InputError, match=r"impossibly bright for 8 \(43.2\).*solar units"):
        copulf.fit_function(planted(clean, [7], "fuv", 43.2), "fuv")
    with pytest.raises(InputError, match="did you mean 'keep'"):
        copulf.fit_blf(clean, "z0", outliers="kep")


def test_a_large_error_or_a_high_cut_explains_a_galaxy(quasar):
    errors = np.where(np.arange(1000) == 7, 0.6, 0.02)
    assert not find_outliers(quasar.with_band("fuv", err=errors)).any()
    distant = planted(flux_limited(0), [7], "fuv", 12.0)
    cut = distant.bands["fuv"].cut
    assert find_outliers(distant)[7]
    assert not find_outliers(distant.with_band("fuv", cut=np.where(cut == cut[7], 11.95, cut))).any()


def test_a_nearby_dwarf_is_no_outlier(clean):
    dwarf = planted(planted(clean, [7], "fuv", 6.9), [7], "tir", 6.9)
    for name, band in dwarf.bands.items():
        dwarf = dwarf.with_band(name, cut=np.where(np.arange(1000) == 7, 6.5, band.cut))
    assert not find_outliers(dwarf).any()


def test_clean_samples_lose_nothing():
    truths = model(), model(copula=copulf.make_copula("gumbel", [2.0]))
    samples = [
        mock(truth, cuts, 500, seed) for truth in truths for cuts in ("ir", "either") for seed in range(12)
    ]
    samples += [two_populations(1000, seed) for seed in range(12)]
    assert sum(find_outliers(sample).any() for sample in samples) <= 1


@pytest.mark.parametrize("field", range(3))
def test_three_quasars_among_real_galaxies_are_named_and_move_no_knee(shared, field):
    sample = build_public(shared, "3dhst_z0.8-1.2")[0].by_field()[field]
    fuv = sample.bands["fuv"]
    rows = np.flatnonzero(fuv.selected)[:3]
    reference = copulf.fit_function(sample, "fuv", "schechter")
    brightest = sample.bands["fuv"].log_l[fuv.selected & ~np.isin(sample.id, reference.outliers)].max()
    sample = planted(sample, rows, "fuv", brightest + np.array([0.6, 0.75, 0.9]))
    fit = copulf.fit_function(sample, "fuv", "schechter")
    assert set(sample.id[rows]) <= set(fit.outliers)
    assert abs(fit.log_l_star - reference.log_l_star) < reference.log_l_star_err
    assert fit.kept.log_l_star > reference.log_l_star + 3 * reference.log_l_star_err


def test_a_power_law_seldom_loses_its_brightest():
    rng = np.random.default_rng(0)
    bands = (Band(rng.exponential(0.35, 600), np.zeros(600, bool), np.zeros(600)) for _ in range(2000))
    ids, z = np.arange(600).astype(str), np.full(600, 0.1)
    assert sum(find_outliers(Sample(ids, z, {"x": band})).any() for band in bands) < 20


def test_a_far_stray_does_not_hide_nearer_ones():
    sample = planted(flux_limited(0), [0, 1, 2, 3], "fuv", [11.6, 11.7, 12.0, 16.5])
    assert np.flatnonzero(find_outliers(sample)).tolist() == [0, 1, 2, 3]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["3dhst", *(f"3dhst_z{ends}" for ends in BINS)])
def test_the_quasars_of_3dhst_move_no_knee(shared, name):
    """Above z = 1.2 one bin alone cannot tell them from a power law, and the form that it chooses has room for them."""
    sample = build_public(shared, name)[0]
    is_quasar = sample.bands["fuv"].log_l > np.log10(2e11)
    fit = copulf.fit_function(sample, "fuv")
    without = copulf.fit_function(sample.take(~is_quasar), "fuv", outliers="keep")
    assert abs(fit.log_l_star - without.log_l_star) < without.log_l_star_err
    assert is_quasar.any() and len(fit.outliers) <= 1.2 * is_quasar.sum()
    assert set(sample.id[is_quasar]) <= set(fit.outliers) or sample.z.min() >= 1.2
