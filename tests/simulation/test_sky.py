import numpy as np
import pytest

import copulf
from copulf.catalogs.crossmatch import nearest
from copulf.core.errors import InputError
from copulf.core.settings import merge
from copulf.models.smooth.outliers import marked
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.samples.recipe.build import build_sample
from copulf.simulation.sky import simulate_sky
from copulf.simulation.storage import load_sky, save_sky
from support.whole_sky import whole_sky

SIMULATED, PAPER = load_analysis({}), load_analysis({"analysis": "paper"})
PUBLISHED_SIZES = {
    "iras_galex": {"fuv": 606, "tir": 644},
    "akari_galex": {"tir": 3891},
    "cdfs_z07": {"fuv": 340, "tir": 470},
    "cdfs_z10": {"fuv": 319, "tir": 1033},
}
# The first 20 skies of cdfs_z10 are 0.003 high by chance, even when they are observed perfectly.
SKIES = dict.fromkeys(PUBLISHED_SIZES, 20) | {"cdfs_z10": 60}
QUIET = {"flux_error": 1e-3}
FIXED_RADII = {
    "iras_galex": {"pscz": 60, "large": 30, "fsc": 45, "galex": 30, "atlas": 30, "bai_positions": 30},
    "akari_galex": {"iifscz": 36, "large": 30, "galex": 15, "atlas": 30, "bai_positions": 30},
    "cdfs_z07": {"fireworks": 1, "galex": 2},
    "cdfs_z10": {"fireworks": 1},
}


def observe(name, seed, **changes):
    recipe = merge(SIMULATED.settings(name, "recipe", "simulation"), changes)
    sky = simulate_sky(recipe["simulation"], seed)
    return build_sample(recipe, sky.catalogues, SIMULATED.sources), sky.truth


def with_fixed_radii(name):
    """Mutual nearest neighbours, at the first position that is listed for a galaxy."""
    recipe, plain = SIMULATED.settings(name, "recipe", "simulation"), {}
    for key, radius in FIXED_RADII[name].items():
        to = "iifscz" if name == "akari_galex" and key != "iifscz" else None
        join = dict.fromkeys(("brightness", "missed", "density_within_arcsec")) | {
            "within_arcsec": radius,
            "to": to,
        }
        plain[key] = {"position_error": None, "diameter": None, "join": join}
    plain[next(iter(recipe["catalogues"]))] = {"position_error": None}
    return merge(recipe, {"catalogues": plain})


def miss(sample, **options):
    """The fit's distance from the truth, and its error."""
    fit = copulf.fit_blf(sample, marginals=SIMULATED.samples[sample.name]["marginals"], **options)
    return fit.rho - SIMULATED.samples[sample.name]["simulation"]["rho"], fit.rho_err


def misread(sample, truth, sigmas=0):
    """For each band and galaxy, whether a detection is not the truth, or a limit is below it."""
    row_of = {str(name): row for row, name in enumerate(truth["id"])}
    rows = np.array([row_of.get(name.removeprefix("pscz:"), -1) for name in sample.id])
    wrong = []
    for name, band in sample.bands.items():
        excess = np.array(truth[f"log_l_{name}"])[rows] - band.log_l
        allowed = 1e-3 + (sigmas * band.sigma if sigmas else 0)
        wrong.append((np.where(band.is_limit, excess, np.abs(excess)) > allowed) | (rows < 0))
    return np.array(wrong)


def surely_misread(sample, truth):
    """The share of values that are 5σ off, and not counted as doubtful."""
    return (misread(sample, truth, sigmas=5) & ~sample.extra["doubtful_match"]).mean()


@pytest.mark.parametrize("name", PUBLISHED_SIZES)
def test_the_recipe_recovers_the_sky(name):
    sample, truth = observe(name, 0)
    offset, error = miss(sample)
    assert abs(offset) < max(3 * error, 0.01)
    for band, size in PUBLISHED_SIZES[name].items():
        assert 1 / 1.7 < sample.bands[band].selected.sum() / size < 1.7
    assert surely_misread(sample, truth) < 0.002
    assert sample.has_errors and sample.provenance["diagnostics"]["n_doubtful_match"] > 0
    assert sample.simulated and "Simulated" in sample.notes[0]
    assert sum(row["n_dropped"] for row in sample.provenance["ledger"] if "coverage" in row["step"]) > 0


@pytest.fixture(scope="module")
def many_skies():
    """For each sky: the error of ρ, its σ, the share misread, the error by fixed radii, and the verdict's p."""
    found = {name: [] for name in PUBLISHED_SIZES}
    for name, seed in ((name, seed) for name, count in SKIES.items() for seed in range(count)):
        recipe = SIMULATED.settings(name, "recipe", "simulation")
        sky = simulate_sky(recipe["simulation"], seed)
        sample, plain = (
            build_sample(own, sky.catalogues, SIMULATED.sources) for own in (recipe, with_fixed_radii(name))
        )
        wrong = surely_misread(sample, sky.truth)
        fit = copulf.fit_blf(sample, marginals=SIMULATED.samples[name]["marginals"])
        offset = fit.rho - recipe["simulation"]["rho"]
        p_value = copulf.goodness_of_fit(sample, fit).p_value
        found[name].append([offset, fit.rho_err, wrong, miss(plain, ignore_errors=True)[0], p_value])
    return {name: np.transpose(rows) for name, rows in found.items()}


def is_unbiased(offsets):
    return abs(offsets.mean()) < max(0.5 * offsets.std(), 0.003)


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED_SIZES)
def test_no_bias_over_many_skies(many_skies, name):
    offsets, errors, wrong, plain, _ = many_skies[name]
    print(
        f"{name}: bias {offsets.mean():.4f}, scatter {offsets.std():.4f}, error {errors.mean():.4f}, "
        f"{wrong.mean():.3%} misread; by fixed radii {plain.mean():.4f}, scatter {plain.std():.4f}"
    )
    assert is_unbiased(offsets)
    assert np.mean(np.abs(offsets) < np.maximum(3 * errors, 0.01)) >= 0.97
    assert wrong.mean() < 0.001


@pytest.mark.slow
def test_the_verdict_seldom_rejects_the_true_model_of_an_untidy_sky(many_skies):
    """Of 120 skies, a test that rejects 5% would reject 2 to 11 in 19 trials out of 20."""
    p_values = np.concatenate([rows[-1] for rows in many_skies.values()])
    print(f"{(p_values <= 0.05).sum()} of {len(p_values)} true models are rejected")
    assert 2 <= (p_values <= 0.05).sum() <= 11
    assert 0.35 < np.median(p_values) < 0.65


@pytest.mark.slow
@pytest.mark.parametrize("name", ["iras_galex", "akari_galex", "cdfs_z07"])
def test_fixed_radii_and_a_fit_without_errors_are_biased(many_skies, name):
    assert not is_unbiased(many_skies[name][3])


@pytest.mark.parametrize("flaw", [{"flux_noise": 0.15}, {"lost_fraction": 0.05}, {"position_error": 15}])
def test_flaws_that_the_recipe_is_not_told_of_lower_rho(flaw):
    recipe = merge(with_fixed_radii("akari_galex"), {"simulation": flaw | {"area_deg2": 2000}})
    sample = build_sample(recipe, simulate_sky(recipe["simulation"], 0).catalogues, SIMULATED.sources)
    offset, error = miss(sample, outliers="keep")
    assert offset < -5 * error


def test_the_recipe_bears_a_few_lost_counterparts():
    sample, _ = observe("akari_galex", 0, simulation={"lost_fraction": 0.01, "area_deg2": 3000})
    (offset, error), (if_sure, _) = (
        miss(each, outliers="keep") for each in (sample, sample.without_rivals())
    )
    assert abs(offset) < 3 * error < -if_sure


def test_quasars_are_set_aside():
    sample, truth = observe("iras_galex", 0, simulation={"agn": 3})
    quasars = {str(name) for name in truth["id"][truth["is_agn"]]}
    assert set(marked(sample).outliers) == quasars and len(quasars) == 3


@pytest.mark.parametrize(
    "mistake",
    [
        {"extinction": None},
        {"extinction": {"already_in": None}, "confirm": "extinction"},
        {"column": "galex.fuv", "error": None, "extinction": {"already_in": None}},
        {"covered_if": "galex_nearby.ebv is present"},
    ],
)
def test_the_sky_catches_a_careless_recipe(mistake):
    assert misread(*observe("iras_galex", 0, bands={"fuv": mistake}, simulation=QUIET)).mean() > 0.004


def test_the_careful_recipe_reads_a_quiet_sky_right():
    assert misread(*observe("iras_galex", 0, simulation=QUIET)).mean() < 0.002


def test_an_atlas_that_is_not_corrected_for_extinction_stops_the_run():
    recipe = SIMULATED.settings("akari_galex", "recipe", "simulation")
    sky = simulate_sky(recipe["simulation"], 0).catalogues
    atlas, galex = sky["galex_atlas"], sky["galex_iifscz"]
    nearby = nearest(atlas["_RAJ2000"], atlas["_DEJ2000"], galex["RAJ2000"], galex["DEJ2000"], 180)
    atlas["asyFUV"] += 8.24 * galex["E(B-V)"][nearby]
    with pytest.raises(InputError, match=r"atlas\.fuv less bai\.fuv follows the Galactic extinction"):
        build_sample(recipe, sky, SIMULATED.sources)
    mended = merge(recipe, {"bands": {"fuv": {"extinction": {"already_in": "bai.fuv"}}}})
    assert not any("extinction" in note for note in build_sample(mended, sky, SIMULATED.sources).notes)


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
