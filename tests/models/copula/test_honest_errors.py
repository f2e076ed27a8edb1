"""Samples on which the plain curvature of ln L gives a small error around a wrong number."""

from dataclasses import replace

import numpy as np
import pytest

import copulf
from copulf.fitting.optimise import Evaluation, maximise
from copulf.marginals.forms import DoubleSchechter, Schechter
from support.mocks import flux_limit, mock, model

STARS_AND_GAS = {"mstar": "masses", "hi": "masses"}


def test_a_pair_chosen_on_one_band_with_no_cut_stated_is_conditioned_on_it():
    truth = copulf.make_model(STARS_AND_GAS, copulf.make_copula("gaussian", [0.6]))
    stated = copulf.mock_catalogue(truth, copulf.Survey(1, (0.01, 0.05), {"mstar": 9}), n=1500)
    unstated = stated.with_band("mstar", cut=np.full(1500, np.nan))
    fit = copulf.fit_blf(unstated, STARS_AND_GAS, joint=True)
    assert (fit.given, fit.model.free.fitted_bands) == ("mstar", {"hi"})
    assert abs(fit.rho - 0.6) < 3 * fit.rho_err < 0.3
    assert fit.parameters == copulf.fit_blf(stated, STARS_AND_GAS, joint=True, given="mstar").parameters
    fair = copulf.mock_catalogue(truth, copulf.Survey(1, (0.01, 0.05), {}), n=1500)
    assert copulf.fit_blf(fair, STARS_AND_GAS).given is None


def test_a_missing_value_says_nothing_about_a_pair():
    sample = mock(selection="ir", n=400)
    fuv, gaps = sample.bands["fuv"], np.arange(400) < 150
    holed = sample.with_band("fuv", log_l=np.where(gaps, np.nan, fuv.log_l), is_limit=fuv.is_limit & ~gaps)
    assert copulf.fit_blf(holed, "z0").rho == pytest.approx(
        copulf.fit_blf(sample.take(~gaps), "z0").rho, abs=1e-4
    )


@pytest.mark.slow
def test_a_second_peak_above_both_cuts_leaves_rho_undetermined():
    """In the first sample ln L is level from ρ = −0.98 to the true 0.5, and has a sharp peak at the wrong end."""
    level, peaked = (
        copulf.fit_blf(mock(model(0.5), "both", 300, seed), "z0", joint=True) for seed in (15, 18)
    )
    assert np.isnan(level.rho_err)
    assert abs(peaked.rho - 0.5) < peaked.rho_err < 0.15


def weighted(seed, heavy):
    return replace(mock(selection="ir", n=501, seed=seed), weight=np.append(heavy, np.ones(500)))


def test_one_dominant_weight_is_named():
    with pytest.raises(copulf.InputError, match=r"501 galaxies count as 2\.3.*heaviest are 1 \(999\)"):
        copulf.fit_blf(weighted(0, 999), "z0")


def test_a_heavy_weight_still_gives_errors_that_cover():
    fits = [copulf.fit_blf(weighted(seed, 150), "z0") for seed in range(60)]
    pulls = np.abs([(fit.rho - 0.8) / fit.rho_err for fit in fits])
    assert 0.6 < np.mean(pulls < 1) < 0.95
    assert np.mean(pulls > 3) < 0.04


def test_an_anchored_double_schechter_has_one_set_of_errors():
    form = DoubleSchechter(
        log_l_star=9.6, log_phi_star=-2.6, alpha=1.4, log_l_star2=10.4, log_phi_star2=-2.6, alpha2=0.3
    )
    sample, marginals = mock(model(tir=form), "ir", 3000), {"fuv": "z0", "tir": form}
    hold = ["tir.log_l_star", "tir.alpha", "tir.alpha2"]
    fit = copulf.fit_blf(sample, marginals, joint=True, hold=hold, anchor="literature")
    assert fit.errors.items() <= fit.to_dict()["errors"].items()
    # The absolute φ* of models drawn about the fit, each of which obeys the anchor.
    steps = np.random.default_rng(0).multivariate_normal(fit.model.values, fit.search_covariance / 100, 150)
    drawn = [fit.model.with_values(step).marginals["tir"].form for step in steps]
    for name in ("log_phi_star", "log_phi_star2"):
        spread = 10 * np.std([form.values[name] for form in drawn])
        assert fit.to_dict()["errors"][f"tir.{name}"] == pytest.approx(spread, rel=0.15)
    assert fit.errors["tir.log_phi_star2"] < np.sqrt(fit.search_covariance[-1, -1]) / 2


@pytest.mark.parametrize("peak", [1.5, 0.99])
def test_a_parameter_on_its_bound_is_not_taken_as_known(peak):
    covariance = 0.25 * np.array([[1, 0.9], [0.9, 1]])
    precision = np.linalg.inv(covariance)

    def quadratic(x):
        offset = x - [peak, 0]
        return Evaluation(-offset @ precision @ offset / 2, -precision @ offset, precision)

    optimum = maximise(quadratic, [0, 0], [(-30, 1), (-30, 30)])
    assert optimum.undetermined.tolist() == [True, False]
    assert 0.99 < (optimum.covariance + optimum.covariance_from_bounds)[1, 1] / covariance[1, 1] < 2


def test_slope_is_minus_alpha_and_a_negative_alpha_is_refused():
    sample = mock(n=300)

    def fit(form=(), **options):
        return copulf.fit_blf(sample, {"fuv": {"form": "schechter", **dict(form)}, "tir": "z0"}, **options)

    assert fit({"slope": -1.21}).parameters == fit({"alpha": 1.21}).parameters
    assert fit({"slope": 0.2}).model.marginals["fuv"].form.alpha == -0.2
    assert fit(priors={"fuv.slope": (-1.1, 0.001)}).parameters["fuv.alpha"] == pytest.approx(1.1, abs=0.01)
    assert "fuv.alpha" not in fit(hold=["fuv.slope"]).parameters
    for mistake, message in [
        ({"form": {"alpha": -1.21}}, "write `slope: -1.21`"),
        ({"form": {"alpha": 1.21, "slope": -1.21}}, "only one"),
        ({"priors": {"fuv.alpha": (-1.2, 0.1)}}, "prior on fuv.slope"),
        ({"anchor": "measured"}, "has no effect"),
    ]:
        with pytest.raises(copulf.InputError, match=message):
            fit(**mistake)


def test_the_floor_is_raised_until_it_shapes_no_marginal_and_a_stated_one_that_does_is_named():
    steep = Schechter(alpha=1.45, log_l_star=9.6, log_phi_star=-2.3)
    deep = copulf.Survey(1000, (0.0003, 0.05), {"fuv": flux_limit(7.5)}, {"tir": flux_limit(9.5)})
    sample = copulf.mock_catalogue(model(0.6, n0=3, fuv=steep, tir=steep.shifted(log_l=3)), deep, n=1500)
    forms = {"fuv": {"form": "schechter"}, "tir": {"form": "schechter"}}
    free, stated = (copulf.fit_blf(sample, forms, n0=n0) for n0 in (None, 0.1))
    assert (free.n0 > 0.5, free.pinned) == (True, ())
    assert abs(free.parameters["fuv.alpha"] - 1.45) < 3 * free.errors["fuv.alpha"] < 0.15
    assert stated.parameters["fuv.alpha"] < 1.3
    assert np.isnan(stated.errors["fuv.alpha"])
    assert "fuv.alpha =" not in str(stated)
    assert "set by the floor" in str(stated)
