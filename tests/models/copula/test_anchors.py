"""The errors of the densities that a joint fit measures, on simulated pencil-beam surveys."""

from dataclasses import replace

import numpy as np
import pytest

import copulf
from copulf.core.regions import Region
from copulf.marginals.forms import Schechter
from copulf.samples.patches import predicted_scatter
from support.clustered import PENCIL, clustered
from support.functions import schechter, surveyed

FORMS = {
    "a": Schechter(log_l_star=10.0, log_phi_star=-2.4, alpha=1.3),
    "b": Schechter(log_l_star=10.5, log_phi_star=-2.4, alpha=1.3),
}
TRUTH = copulf.make_model(FORMS, copulf.make_copula("gaussian", [0.9]), n0=1)


def with_second_band(sample, seed):
    first = sample.bands["a"]
    log_l = TRUTH.draw_from(Region(sample.z, at={"a": first.log_l}), np.random.default_rng(seed))["b"]
    second = replace(first, log_l=log_l, cut=np.full(len(sample), np.nan))
    return replace(sample, bands={"a": first, "b": second})


def joint_fit(sample, **options):
    return copulf.fit_blf(sample, FORMS, n0=1, joint=True, evolve=False, outliers="keep", **options)


def pulls(sample, fit):
    """Of the anchored φ*, of the other band's function at its knee, and of ρ."""
    row = copulf.function_table(sample, fit, "b", [10.5])[0]
    return [
        (fit.model.implied["a.log_phi_star"] + 2.4) / fit.implied_errors["a.log_phi_star"],
        (row["log_phi"] - np.log10(TRUTH.density({"b": 10.5}))) / row["log_phi_err"],
        (fit.rho - 0.9) / fit.rho_err,
    ]


def test_every_density_has_the_predicted_variance_of_a_small_volume(tmp_path):
    sample = with_second_band(surveyed(schechter, 0, 1500, PENCIL["z_range"], PENCIL["limit"]), 0)
    real = replace(sample, simulated=False, ra=None)
    even, fit = joint_fit(sample), joint_fit(real)
    assert even.cosmic_variance == 0
    assert fit.cosmic_variance == pytest.approx(predicted_scatter(sample), rel=0.1)
    dex = fit.cosmic_variance / np.log(10)
    assert even.errors["log_anchor"] == pytest.approx(even.anchor.relative_error / np.log(10))
    assert fit.structure_errors["b.log_phi_star"] == pytest.approx(dex, rel=0.1)
    for band, form in FORMS.items():
        plain, wide = (
            copulf.function_table(sample, each, band, [form.log_l_star])[0] for each in (even, fit)
        )
        assert wide["log_phi_err"] == pytest.approx(np.hypot(plain["log_phi_err"], dex), rel=0.05)
    plain, wide = (copulf.relation_table(sample, each, "b", at={"a": [10.0]})[0] for each in (even, fit))
    assert wide["median_err"] == pytest.approx(plain["median_err"], rel=0.05)
    fit.save(tmp_path / "fit.json")
    loaded = copulf.load_fit(tmp_path / "fit.json")
    assert (loaded.model, loaded.errors) == (fit.model, fit.errors)
    assert loaded.implied_errors == pytest.approx(fit.implied_errors)
    published = joint_fit(real, anchor="literature")
    assert published.cosmic_variance is None and "log_anchor" not in published.parameters


def test_parameters_follow_the_anchor_as_a_refit_does():
    sample = with_second_band(surveyed(schechter, 0, 1500, PENCIL["z_range"], PENCIL["limit"]), 0)
    fit, denser = (joint_fit(replace(sample, area_deg2=sample.area_deg2 / 10**dex)) for dex in (0, 0.05))
    assert (denser.model.values - fit.model.values) / 0.05 == pytest.approx(
        [*fit.model.ridge, 1], rel=0.1, abs=0.004
    )
    assert abs(fit.model.ridge[0]) > 0.01


@pytest.mark.slow
def test_errors_match_the_scatter_of_clustered_pencil_beams():
    samples = [with_second_band(clustered(seed, 3000, **PENCIL), seed) for seed in range(30)]
    fits = [joint_fit(sample) for sample in samples]
    found = np.sqrt(np.mean(np.square(list(map(pulls, samples, fits))), axis=0))
    true_anchors = [FORMS["a"].ln_cumulative(np.array(fit.anchor.log_l)) / np.log(10) for fit in fits]
    misses = np.array([fit.log_anchor for fit in fits]) - true_anchors
    whole, counting = (
        np.sqrt(np.mean((misses / [getattr(fit, errors)["log_anchor"] for fit in fits]) ** 2))
        for errors in ("errors", "counting_errors")
    )
    print(f"rms pulls: {found.round(2)}; of the anchor {whole:.2f}, and with counting alone {counting:.2f}")
    assert all(0.7 < pull < 1.5 for pull in (*found, whole))
    assert counting > 2
