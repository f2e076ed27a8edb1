"""What the data choose of a function, on simulated surveys whose function is known."""

from functools import partial

import numpy as np
import pytest

import copulf
from support.functions import double_schechter, saunders, schechter, surveyed

fit = partial(copulf.fit_function, band="a", outliers="keep")
deep = partial(surveyed, z_range=(0.3, 2.5), limit=4.8)


def misfit_dex(found, sample, phi):
    """Return what 99% of the galaxies' densities are within."""
    log_l = sample.bands["a"].log_l
    return np.quantile(np.abs(np.log10(found.model.density(log_l, z=sample.z) / phi(log_l, sample.z))), 0.99)


@pytest.mark.parametrize("truth", [{"q": 3, "p": -2}, {"p": -2}, {}], ids=str)
def test_the_data_choose_what_evolves(truth, tmp_path):
    sample = deep(phi := partial(schechter, **truth), 0, 5000)
    found = fit(sample)
    assert list(found.parameters) == ["log_l_star", "log_phi_star", "slope", *truth]
    assert all(abs(found.parameters[name] - true) < 3 * found.errors[name] for name, true in truth.items())
    assert misfit_dex(found, sample, phi) < 0.1
    assert (misfit_dex(fit(sample, form="schechter", evolve=False), sample, phi) > 0.2) == bool(truth)
    found.save(tmp_path / "fit.json")
    assert copulf.load_fit(tmp_path / "fit.json").model == found.model


@pytest.mark.parametrize("seed", [0, 1])
def test_the_smooth_fit_follows_a_knee_and_a_density_that_both_evolve(seed):
    sample = deep(phi := partial(schechter, q=3, p=-2), seed, 5000)
    assert misfit_dex(copulf.fit_smooth(sample), sample, phi) < 0.1


def test_a_slope_evolves_and_a_density_turns_over():
    def phi(log_l, z):
        dex = np.log10((1 + z) / 2)
        return schechter(log_l, slope=-1.2 - 1.2 * dex, log_phi=-2.4 - 6 * dex**2)

    sample = deep(phi, 1, 8000)
    found = fit(sample, form="schechter", evolve=["slope_z", "p2"])
    assert abs(found.slope_z + 1.2) < 3 * found.slope_z_err and abs(found.p2 + 6) < 3 * found.p2_err
    assert misfit_dex(fit(sample, form="schechter"), sample, phi) < 0.1
    with pytest.raises(copulf.InputError, match="did you mean 'slope_z'"):
        fit(sample, evolve=["slopez"])


def test_walls_and_voids_do_not_pass_for_evolution():
    """Counting errors alone would find a trend in many of these."""
    samples = [deep(schechter, seed, 4000, clustering=0.4) for seed in range(12)]
    chosen = [fit(sample, form="schechter") for sample in samples]
    forced = [fit(sample, form="schechter", evolve=["p2"]) for sample in samples]
    assert sum(each.model.evolves for each in chosen) <= 1
    assert sum(abs(each.p2) > 3 * each.counting_errors["p2"] for each in forced) >= 3
    assert abs(np.mean([(each.slope + 1.3) / each.slope_err for each in chosen])) < 0.9


@pytest.mark.parametrize("knees", [1, 2])
def test_a_double_schechter_function_has_its_terms_in_order(knees):
    for seed in range(3 if knees == 1 else 1):
        found = fit(
            surveyed(double_schechter, seed, 3000, limit=7.5),
            form={"form": "double_schechter", "knees": knees},
        )
        assert found.slope > found.slope2 and ("log_l_star2" in found.parameters) == (knees == 2)
        truth = {
            "log_l_star": 10,
            "log_phi_star": -2.4,
            "slope": -0.35,
            "log_phi_star2": -3.1,
            "slope2": -1.5,
        }
        for name in truth if knees == 1 else ():
            assert abs(found.parameters[name] - truth[name]) < 3 * found.errors[name]


def test_a_modified_schechter_function():
    def phi(log_l, z):
        return np.log(10) * 0.01 * 10 ** (0.3 * (log_l - 10)) * np.exp(-(10 ** (2.2 * (log_l - 10))))

    found = fit(surveyed(phi, 0, 5000), form="modified_schechter")
    for name, true in {"log_l_star": 10, "log_phi_star": -2, "slope": -0.7, "beta": 2.2}.items():
        assert abs(found.parameters[name] - true) < 3 * found.errors[name] < 0.7


def test_the_data_choose_the_form():
    assert str(fit(surveyed(schechter, 0, 1000)).model).startswith("schechter")
    sample = surveyed(double_schechter, 0, 3000, limit=7.5)
    assert str(fit(sample).model).startswith("double_schechter")
    assert not str(fit(surveyed(saunders, 0, 2000)).model).startswith("schechter")


@pytest.mark.slow
@pytest.mark.parametrize("limit", [8.5, 9.5], ids=["deep", "shallow"])
def test_errors_allow_for_a_close_second(limit):
    samples = [surveyed(saunders, seed, 300, limit=limit) for seed in range(60)]
    chosen, stated = (
        np.array([(each.slope + 1.23) / each.slope_err for each in map(partial(fit, form=form), samples)])
        for form in (None, "schechter")
    )
    assert np.mean(np.abs(chosen[np.isfinite(chosen)]) < 1) > 0.58 and np.mean(np.abs(stated) < 1) < 0.2


def test_a_small_sample_has_lopsided_or_open_intervals(tmp_path):
    fits = [fit(surveyed(schechter, seed, 15, (0.6, 0.8), 5.3), form="schechter") for seed in range(3)]
    for found in fits:
        low, high = found.intervals["log_l_star"]
        assert high - found.log_l_star > 1.2 * (found.log_l_star - low) > 0
        assert np.isnan(found.log_l_star_err) == np.isinf(high)
        found.save(tmp_path / "fit.json")
        assert copulf.load_fit(tmp_path / "fit.json").intervals == found.intervals


@pytest.mark.slow
def test_intervals_cover_with_thirty_galaxies():
    fits = [fit(surveyed(schechter, seed, 30), form="schechter") for seed in range(100)]
    for name, true in {"log_l_star": 10, "log_phi_star": -2.4, "slope": -1.3}.items():
        low, high = np.transpose([each.intervals[name] for each in fits])
        pulls = np.array([(each.parameters[name] - true) / each.errors[name] for each in fits])
        pulls = pulls[np.isfinite(pulls)]
        coverages = np.array([np.mean((low < true) & (true < high)), np.mean(np.abs(pulls) < 1)])
        print(
            f"{name}: intervals and errors cover {coverages.round(2)}; {len(pulls)} pulls of {pulls.mean():.2f}"
        )
        assert ((coverages >= 0.58) & (coverages <= 0.8)).all()
