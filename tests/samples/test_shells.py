"""A sample's shells, filled with the true model, must hold as many galaxies as the sample does."""

from dataclasses import replace

import numpy as np
import pytest

import copulf
from copulf.fitting.counts import ExpectedCounts
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.samples.limit_laws import LimitLaw
from copulf.samples.recipe.build import build_sample
from copulf.samples.survey import shells_of
from copulf.simulation.sky import simulate_sky
from support import flux_limited

TRUTH = copulf.make_model("z0", copulf.make_copula("gaussian", [0.8]))


@pytest.fixture(scope="module")
def sky():
    """Every galaxy that any survey below could select, and log L of a fixed flux at each one's distance."""
    everything = copulf.mock_catalogue(TRUTH, copulf.Survey(500, (0.02, 0.06), {"fuv": 7.6, "tir": 7.8}))
    return everything, 2 * np.log10(everything.luminosity_distance / 200)


def surveyed(everything, **cuts):
    for name in everything.bands:
        everything = everything.with_band(name, cut=cuts.get(name, np.full(len(everything), np.nan)))
    passes = np.any([band.selected for band in everything.bands.values()], axis=0)
    return replace(everything.take(passes), area_deg2=500)


def worst_pull(sample, model=TRUTH):
    """Compare the count of the whole sample, and that of each of four ranges of redshift."""
    shells = shells_of(sample)
    edges = np.quantile(sample.z, [0.25, 0.5, 0.75])
    counts = ExpectedCounts(shells, model)(model)
    # A shell that straddles an edge is shared between the two sides.
    expected = np.zeros(3)
    for depth in np.unique(shells.depth):
        z, own = shells.template.z[shells.depth == depth], counts[shells.depth == depth]
        expected += np.interp(edges, z, own.cumsum() - own / 2, left=0, right=own.sum())
    expected = np.append(np.diff([0, *expected, counts.sum()]), counts.sum())
    found = len(sample) * np.array([0.25, 0.25, 0.25, 0.25, 1])
    return np.abs((found - expected) / np.sqrt(expected)).max()


def only(where, cut):
    return np.where(where, cut, np.nan)


# Each takes the redshifts, the dimming, and two rows of normal deviates.
CUTS = {
    "either cut": lambda z, dim, r: {"fuv": 9.2 + dim, "tir": 9.8 + dim},
    "a list that ends": lambda z, dim, r: {"fuv": only(z < 0.04, 9 + dim), "tir": 9.8 + dim},
    "a list that starts": lambda z, dim, r: {"fuv": only(z > 0.04, 9 + dim), "tir": 9.8 + dim},
    "one list after another": lambda z, dim, r: {
        "fuv": only(z < 0.04, 9 + dim),
        "tir": only(z >= 0.04, 9.5 + dim),
    },
    "a patch": lambda z, dim, r: {"fuv": only(r[0] > 0, 9 + dim), "tir": 9.8 + dim},
    "a patch that ends": lambda z, dim, r: {"fuv": only((r[0] > 0) & (z < 0.04), 9 + dim), "tir": 9.8 + dim},
    "a patch that fades": lambda z, dim, r: {
        "fuv": only(r[0] > 0, 10.1 + 3 * dim),
        "tir": only(r[0] <= 0, 9.3 + dim),
    },
    "scattered": lambda z, dim, r: {"fuv": 9.2 + dim + 0.2 * r[0]},
    "scattered and steep": lambda z, dim, r: {"fuv": 9.4 + 1.8 * dim + 0.15 * r[0]},
    "scattered and level": lambda z, dim, r: {"fuv": 9.2 + 0.2 * dim + 0.15 * r[0]},
    "both scattered": lambda z, dim, r: {"fuv": 9.3 + dim + 0.2 * r[0], "tir": 9.8 + dim + 0.25 * r[1]},
    "a dip": lambda z, dim, r: {"tir": 9.6 + dim + 0.3 * np.sin(200 * z)},
}


@pytest.mark.parametrize("cuts", CUTS.values(), ids=CUTS)
def test_the_true_model_gives_the_number_counted(sky, cuts):
    everything, dimming = sky
    deviates = np.random.default_rng(1).standard_normal((2, len(everything)))
    assert worst_pull(surveyed(everything, **cuts(everything.z, dimming, deviates))) < 3


def test_taking_a_zone_for_a_patch_of_sky_would_not(sky, monkeypatch):
    everything, dimming = sky
    monkeypatch.setattr("copulf.samples.survey.ends_of_lists", lambda field: [])
    assert worst_pull(surveyed(everything, **CUTS["a list that ends"](everything.z, dimming, None))) > 5


@pytest.mark.parametrize("kind", ["scattered and steep", "scattered and level", "a dip"])
def test_taking_every_limit_for_a_fixed_flux_would_not(sky, monkeypatch, kind):
    everything, dimming = sky
    monkeypatch.setattr(LimitLaw, "_with_trend", lambda law, *_: law)
    deviates = np.random.default_rng(1).standard_normal((2, len(everything)))
    assert worst_pull(surveyed(everything, **CUTS[kind](everything.z, dimming, deviates))) > 4


@pytest.mark.parametrize("power", [0.5, 2, 3.5])
def test_the_law_of_scattered_limits_is_not_biased_by_which_galaxies_are_seen(sky, power):
    everything, dimming = sky
    scatter = 0.25 * np.random.default_rng(2).standard_normal(len(everything))
    sample = surveyed(everything, fuv=9.5 + power / 2 * dimming + scatter)
    log_distance = np.log10(sample.luminosity_distance)
    law = LimitLaw.of(sample.bands["fuv"], log_distance).at(log_distance)
    assert np.polyfit(log_distance, law, 1)[0] == pytest.approx(power, abs=0.15)


@pytest.mark.parametrize("name", ["iras_galex", "akari_galex", "cdfs_z07", "cdfs_z10"])
def test_the_simulated_samples(name):
    analysis = load_analysis({})
    recipe = analysis.settings(name, "recipe", "simulation")
    settings = recipe["simulation"]
    sample = build_sample(recipe, simulate_sky(settings, 0).catalogues, analysis.sources)
    model = copulf.make_model(settings["marginals"], copulf.make_copula("gaussian", [settings["rho"]]))
    assert worst_pull(sample, model) < 3


def test_a_survey_whose_depth_varies_thirtyfold_has_the_true_density():
    def log_phi_star(seed):
        rng = np.random.default_rng(seed)
        z, log_l, dimming = flux_limited.sky(rng, 300, 7.3)
        cut = 9 + dimming + rng.uniform(0, 1.5, len(z))
        sample = flux_limited.listed(z, {"fuv": flux_limited.detections(log_l, cut)}, 300).take(log_l >= cut)
        return copulf.fit_function(sample, "fuv", "schechter", evolve=False).parameters["log_phi_star"]

    # Each survey scatters by 0.016 dex.
    found = np.mean([log_phi_star(seed) for seed in range(8)])
    assert found == pytest.approx(flux_limited.TRUTH.log_phi_star, abs=0.02)
