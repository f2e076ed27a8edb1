import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from scipy.integrate import quad
from scipy.special import gamma

from copulf.copulas.ranks import Ranks
from copulf.core.cosmology import Cosmology
from copulf.core.errors import InputError
from copulf.marginals.forms import DoublePowerLaw, LogNormal, ModifiedSchechter, Schechter
from copulf.marginals.literature import LITERATURE, resolve_marginals
from copulf.marginals.marginal import Marginal

REFERENCE = list(
    csv.DictReader((Path(__file__).parents[1] / "reference/marginals.csv").read_text().splitlines())
)
SHALLOW = Schechter(alpha=0.6, log_l_star=10, log_phi_star=-2)
FORMS = [
    LITERATURE["z1.0"]["fuv"],
    LITERATURE["z0"]["tir"],
    LITERATURE["masses"]["mstar"],
    DoublePowerLaw(alpha=1.4, beta=3.2, log_l_star=10.4, log_phi_star=-3),
    LogNormal(log_l_star=9, sigma=0.7, log_phi_star=-1),
    ModifiedSchechter(alpha=1.2, beta=0.7, log_l_star=10.2, log_phi_star=-2.5),
    SHALLOW,
]
each_form = pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)


@pytest.mark.parametrize(
    "row", REFERENCE, ids=lambda row: "-".join(row[k] for k in ("marginals", "band", "log_l"))
)
def test_matches_forty_digit_arithmetic(row):
    marginal, log_l = Marginal(LITERATURE[row["marginals"]][row["band"]], 0.1), float(row["log_l"])
    found = [marginal.floor, marginal.ln_pdf(log_l), marginal.ln_survival(log_l)]
    assert found == pytest.approx(
        [float(row[key]) for key in ("log_l_floor", "ln_pdf", "ln_survival")], abs=1e-6
    )


@each_form
@pytest.mark.parametrize("log_l", [-3.0, 7.3, 10.1, 11.9])
def test_cumulative_is_the_integral(form, log_l):
    at_start = form.ln_phi(np.array(log_l))
    breaks = [log_l + 0.1, log_l + 1, 12]
    ratio = quad(lambda x: np.exp(form.ln_phi(np.array(x)) - at_start), log_l, 19, points=breaks, limit=200)[
        0
    ]
    assert form.ln_cumulative(np.array(log_l)) == pytest.approx(at_start + np.log(ratio), abs=2e-6)


@each_form
def test_gradients_match_differences(form):
    rng = np.random.default_rng(1)
    log_l, z = rng.uniform(8.5, 11.5, 50), rng.uniform(0, 1, 50)
    marginal = Marginal(form, 1.0, z_ref=0.5, q=2, p=1)
    for method in ("ln_pdf", "ln_survival"):
        gradient = getattr(marginal, method + "_gradient")(log_l, z)
        for row, (name, value) in zip(gradient, marginal.values.items(), strict=True):
            low, high = (
                getattr(marginal.with_values(**{name: value + h}), method)(log_l, z) for h in (-1e-5, 1e-5)
            )
            assert row == pytest.approx((high - low) / 2e-5, rel=2e-5, abs=2e-5), (method, name)


@each_form
def test_quantile_inverts_the_survival_function(form):
    marginal = Marginal(form, 1e-3, z_ref=0.5, q=2, p=1)
    ln_s = -np.geomspace(1e-3, 15, 60)
    assert marginal.ln_survival(marginal.quantile(Ranks(ln_s=ln_s), 0.8), 0.8) == pytest.approx(
        ln_s, abs=1e-9
    )


def test_a_nearly_flat_function_has_its_floor_far_below_the_knee():
    marginal = Marginal(replace(SHALLOW, alpha=1.01, log_phi_star=-3), 0.1)
    assert marginal.floor < -10
    assert marginal.form.ln_cumulative(np.array(marginal.floor)) == pytest.approx(np.log(0.1))


def test_a_shallow_function_has_no_floor_and_reports_the_rest():
    marginal = Marginal(SHALLOW, 0.1)
    assert marginal.floor == -np.inf
    assert marginal.undetectable_fraction == pytest.approx(1 - 0.01 * gamma(0.4) / 0.1)


def test_a_cut_below_the_floor_selects_everything():
    assert Marginal(LITERATURE["z0"]["fuv"], 0.1).ln_survival(5.0) == 0


def test_published_functions_follow_h0():
    at_100 = resolve_marginals("z0", ["fuv"], h0=100)["fuv"]
    assert [10**at_100.log_l_star, 10**at_100.log_phi_star] == pytest.approx([1.81e9, 1.35e-2])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("z0.8", "did you mean 'z0.7'"),
        ({"fuv": "z0"}, "one for each band"),
        ({"fuv": "z0", "tir": "z0:radio"}, "no function for 'radio'"),
        ({"fuv": "z0", "tir": {"form": "schechter", "sigma": 1}}, "no parameter 'sigma'"),
    ],
)
def test_a_bad_setting_names_its_fix(setting, message):
    with pytest.raises(InputError, match=message):
        resolve_marginals(setting, ["fuv", "tir"])


def test_distances_match_astropy():
    ours, theirs = Cosmology(67, 0.32), FlatLambdaCDM(67, 0.32, Tcmb0=0)
    z = np.geomspace(1e-4, 20, 40)
    assert ours.luminosity_distance(z) == pytest.approx(theirs.luminosity_distance(z).value, rel=1e-7)
    assert ours.volume(z) == pytest.approx(theirs.comoving_volume(z).value, rel=1e-6)
    assert ours.redshift_at_luminosity_distance(ours.luminosity_distance(z)) == pytest.approx(z, rel=1e-6)
