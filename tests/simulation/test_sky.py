import numpy as np
import pytest

import copulf
from copulf.errors import InputError
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.pipeline.configuration.user_config import merge
from copulf.samples.recipe.build import build_sample
from copulf.simulation.sky import simulate_sky, whole_sky
from copulf.simulation.storage import load_sky, save_sky

SIMULATED, PAPER = load_analysis({}), load_analysis({"analysis": "paper"})
PUBLISHED_SIZES = {
    "iras_galex": {"fuv": 606, "tir": 644},
    "akari_galex": {"tir": 3891},
    "cdfs_z07": {"fuv": 340, "tir": 470},
    "cdfs_z10": {"fuv": 319, "tir": 1033},
}


def observe(name, seed, **changes):
    recipe = merge(SIMULATED.settings(name, "recipe", "simulation"), changes)
    sky = simulate_sky(recipe["simulation"], seed)
    return build_sample(recipe, sky.catalogues, SIMULATED.sources), sky.truth


def miss(sample):
    """The fit's distance from the truth, and its error."""
    fit = copulf.fit_blf(sample, marginals=SIMULATED.samples[sample.name]["marginals"])
    return fit.rho - SIMULATED.samples[sample.name]["simulation"]["rho"], fit.rho_err


def misread(sample, truth):
    """For each band and galaxy, whether a detection is not the truth, or a limit is below it."""
    row_of = {str(name): row for row, name in enumerate(truth["id"])}
    true = truth[[row_of[name.removeprefix("pscz:")] for name in sample.id]]
    excess = {name: np.array(true[f"log_l_{name}"]) - band.log_l for name, band in sample.bands.items()}
    return np.array(
        [np.where(b.is_limit, excess[n], np.abs(excess[n])) > 1e-3 for n, b in sample.bands.items()]
    )


@pytest.mark.parametrize("name", PUBLISHED_SIZES)
def test_the_recipe_recovers_the_sky(name):
    wrong = []
    for seed in range(3):
        sample, truth = observe(name, seed)
        offset, error = miss(sample)
        assert abs(offset) < max(3 * error, 0.01)
        for band, size in PUBLISHED_SIZES[name].items():
            assert 1 / 1.7 < sample.bands[band].selected.sum() / size < 1.7
        wrong.append(misread(sample, truth).mean())
    assert np.mean(wrong) < 0.001
    assert sample.simulated and "Simulated" in sample.notes[0]
    assert sum(row["n_dropped"] for row in sample.provenance["ledger"] if "coverage" in row["step"]) > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED_SIZES)
def test_no_bias_over_many_skies(name):
    skies = [observe(name, seed) for seed in range(100)]
    offsets, errors = np.transpose([miss(sample) for sample, _ in skies])
    assert abs(offsets.mean()) < 0.35 * offsets.std()
    assert np.mean(np.abs(offsets) < np.maximum(3 * errors, 0.01)) >= 0.97
    assert np.mean([misread(*sky).mean() for sky in skies]) < 0.001


@pytest.mark.parametrize("flaw", [{"flux_noise": 0.15}, {"lost_fraction": 0.05}, {"position_error": 15}])
def test_noise_and_lost_counterparts_lower_rho(flaw):
    offset, error = miss(observe("akari_galex", 0, simulation=flaw | {"area_deg2": 2000})[0])
    assert offset < -5 * error


@pytest.mark.parametrize(
    "mistake",
    [
        {"extinction": None},
        {"extinction": {"already_in": None}},
        {"column": "galex.fuv", "extinction": {"already_in": None}},
        {"covered_if": "galex_nearby.ebv is present"},
    ],
)
def test_the_sky_catches_a_careless_recipe(mistake):
    assert misread(*observe("iras_galex", 0, bands={"fuv": mistake})).mean() > 0.004


def test_the_papers_recipes_run_on_the_whole_sky():
    sky = whole_sky([SIMULATED.samples[name]["simulation"] for name in PAPER.samples], seed=1)
    for name in PAPER.samples:
        sample = build_sample(PAPER.settings(name, "recipe"), sky, PAPER.sources)
        offset, error = miss(sample)
        assert abs(offset) < max(3 * error, 0.01)
        assert sample.notes and not sample.simulated


def test_gas():
    sample, truth = observe("gas", 0)
    assert not misread(sample, truth).any()
    assert len(sample) == (truth["log_l_mstar"] >= 8.5).sum()
    assert all(0.25 < sample.bands[name].is_limit.mean() < 0.45 for name in ("hi", "h2"))


@pytest.mark.parametrize("name", SIMULATED.samples)
def test_a_stored_sky_gives_the_same_sample(tmp_path, name):
    recipe = SIMULATED.settings(name, "recipe", "simulation")
    save_sky(simulate_sky(recipe["simulation"], 7).catalogues, tmp_path / "sky.fits")
    stored, direct = (
        build_sample(recipe, load_sky(tmp_path / "sky.fits"), SIMULATED.sources),
        observe(name, 7)[0],
    )
    for band in direct.bands:
        np.testing.assert_array_equal(stored.bands[band].log_l, direct.bands[band].log_l)


def test_too_large_a_sky_is_refused():
    with pytest.raises(InputError, match="past the limit"):
        observe("cdfs_z10", 0, simulation={"area_deg2": 1000})
