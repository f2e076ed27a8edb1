"""Fits to 3D-HST, against plain sums and counts of its catalogue."""

from functools import cache
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from scipy.stats import sem

import copulf
from copulf.predictions.history import history_points
from support.public import ANALYSIS, build_public
from support.real import DEEP_AREA_DEG2, SFR_PER_LUMINOSITY, build_population, forced_photometry

HIDDEN = "1.49e-10 * 10 ** tir"
SFR = f"1.71e-10 * 10 ** fuv + {HIDDEN}"
EDGES = (0.5, 0.8, 1.2, 1.8, 2.5)
# Each stack is 0.3 dex wide in mass and 0.5 wide in redshift. Its centre lies above the mass limit.
CELLS = [(9.5, 0.75), (9.5, 1.25), *product((10, 10.5, 11), (0.75, 1.25, 1.75, 2.25))]
FIELDS = "goods_s", "goods_n", "uds"
COSMOLOGY = FlatLambdaCDM(70, 0.3)


@pytest.fixture(scope="module")
def galaxies(shared):
    table = forced_photometry(shared)
    return table[table["is_observed"]]


@cache
def with_limits(shared, fields=FIELDS):
    """Fit some fields of `dust`, with every 24 µm flux under 5 σ as an upper limit."""
    bands, others = {"tir": {"error": None, "noise": "f24_err * per_unit"}}, set(FIELDS) - set(fields)
    sample = build_population(shared, "dust", bands=bands, fields=dict.fromkeys(others))
    return sample, copulf.fit_smooth(sample)


def without_outliers(galaxies, fit):
    return galaxies[~np.isin(galaxies["id"], fit.outliers)]


def stacks(galaxies):
    for mass, z in CELLS:
        yield galaxies[(abs(galaxies["mstar"] - mass) < 0.15) & (abs(galaxies["z"] - z) < 0.25)]


def predicted_mean(sample, fit, expression, stack):
    """Average the fit over the redshifts of a stack, because the conversion from 24 µm is far from level across one."""
    at = {"mstar": [stack["mstar"].mean()]}
    redshifts = np.quantile(stack["z"], [0.1, 0.3, 0.5, 0.7, 0.9])
    return np.mean([copulf.relation_table(sample, fit, expression, at=at, z=z)["mean"][0] for z in redshifts])


def sfr_offsets(sample, fit, galaxies):
    """Return how far the fit's mean SFR is from each stack's, in dex."""
    cells = stacks(without_outliers(galaxies, fit))
    return np.log10([predicted_mean(sample, fit, SFR, each) / each["sfr"].mean() for each in cells])


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def volume(low, high):
    return np.diff(COSMOLOGY.comoving_volume([low, high]).value)[0] * DEEP_AREA_DEG2 / 41_253


def shells(low, high, count=8):
    """Return the middles of equal steps in redshift, and their volumes."""
    edges = np.linspace(low, high, count + 1)
    return (edges[1:] + edges[:-1]) / 2, [volume(*step) for step in pairwise(edges)]


@pytest.mark.slow
def test_the_mean_sfr_at_a_given_mass_is_that_of_the_stacks(shared, galaxies):
    sample, fit = with_limits(shared)
    assert sample.bands["tir"].is_limit.mean() > 0.6 and not sample.bands["tir"].is_forced.any()
    assert rms(sfr_offsets(sample, fit, galaxies)) < 0.06


@pytest.mark.slow
@pytest.mark.parametrize("fields", [*combinations(FIELDS, 1), *combinations(FIELDS, 2)], ids="+".join)
def test_any_fields_alone_agree_with_their_own_stacks_apart_from_the_noise_of_those(shared, galaxies, fields):
    own = galaxies[np.isin(galaxies["field"], fields)]
    offsets = sfr_offsets(*with_limits(shared, fields), own)
    noise = np.array([sem(each["sfr"]) / each["sfr"].mean() / np.log(10) for each in stacks(own)])
    is_given = np.isfinite(offsets)
    assert is_given.sum() >= len(CELLS) - 1
    assert rms(offsets[is_given]) < np.hypot(rms(noise[is_given]), 0.06)


@pytest.mark.slow
@pytest.mark.parametrize("field", FIELDS)
def test_a_field_that_was_left_out_is_predicted_as_well_as_by_the_others_stacks(shared, galaxies, field):
    """The fields' own stacks differ by more than 0.06 dex, so no fit to two of them could be that near the third."""
    sample, fit = with_limits(shared, tuple(each for each in FIELDS if each != field))
    is_out = galaxies["field"] == field
    offsets = sfr_offsets(sample, fit, galaxies[is_out])
    fitted, left_out = (
        [stack["sfr"].mean() for stack in stacks(galaxies[rows])] for rows in (~is_out, is_out)
    )
    between_fields = rms(np.log10(fitted) - np.log10(left_out))
    assert between_fields > 0.06
    assert rms(offsets) < np.hypot(between_fields, 0.06)


@pytest.mark.slow
def test_the_hidden_share_of_the_light_is_that_of_the_stacks(shared, galaxies):
    dust = with_limits(shared)
    for stack in stacks(without_outliers(galaxies, dust[1])):
        hidden, total = (predicted_mean(*dust, each, stack) for each in (HIDDEN, SFR))
        stacked = stack["hidden"].sum() / stack["sfr"].sum()
        assert hidden / total == pytest.approx(stacked, abs=0.05)


@pytest.mark.slow
def test_forced_photometry_gives_the_hidden_share_down_to_dwarfs(shared, galaxies):
    sample = build_population(shared, "dust")
    fit = copulf.fit_smooth(sample)
    assert sample.bands["tir"].is_forced.mean() > 0.6
    assert rms(sfr_offsets(sample, fit, galaxies)) < 0.06
    # The sample reaches log M = 9 only below z = 0.64.
    for mass, low, high in (9, 0.5, 0.6), (9.25, 0.5, 0.8), (9.5, 1, 1.3):
        stack = galaxies[
            (abs(galaxies["mstar"] - mass) < 0.1) & (low < galaxies["z"]) & (galaxies["z"] < high)
        ]
        hidden, total = (predicted_mean(sample, fit, each, stack) for each in (HIDDEN, SFR))
        stacked = stack["hidden"].sum() / stack["sfr"].sum()
        noise = sem(stack["hidden"] - stacked * stack["sfr"]) / stack["sfr"].mean()
        assert abs(hidden / total - stacked) < max(2 * noise, 0.05)


@pytest.mark.slow
def test_redshift_percentiles_and_flux_errors_leave_the_mean_sfr_near_the_stacks(shared, galaxies):
    sample = build_population(shared, "dust", redshift_error={"p16": "z_p16", "p84": "z_p84"})
    assert (sample.z_err > 0).mean() > 0.5 and sample.bands["tir"].is_forced.any()
    assert rms(sfr_offsets(sample, copulf.fit_smooth(sample), galaxies)) < 0.06


@pytest.mark.slow
def test_each_total_is_a_little_more_than_the_plain_sum(shared, galaxies):
    sample = build_public(shared, "3dhst")[0]
    bins = {f"bin {number}": ends for number, ends in enumerate(pairwise(EDGES))}
    points = history_points(sample, fit := copulf.fit_smooth(sample), SFR_PER_LUMINOSITY, {}, bins)
    galaxies = without_outliers(galaxies, fit)
    for name, (low, high) in bins.items():
        plain = galaxies["sfr"][(low <= galaxies["z"]) & (galaxies["z"] < high)].sum() / volume(low, high)
        assert 0.95 < points[name]["sfr_density"] / plain < 1.3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["star_forming", "quiescent"])
def test_each_populations_mass_function_follows_its_counts(shared, name):
    fit, table = copulf.fit_smooth(build_population(shared, name)), forced_photometry(shared)
    table = table[(table["uvj"] == 3) == (name == "quiescent")]
    offsets = []
    for (low, high), mass in product(pairwise(EDGES), (10.105, 10.405, 10.705, 11.005)):
        inside = (low <= table["z"]) & (table["z"] < high) & (abs(table["mstar"] - mass) < 0.15)
        # The lowest bin of mass reaches under the limit at the highest redshifts.
        if inside.sum() >= 50 and mass - 0.15 > 9 + 0.43 * high:
            masses = {"mstar": mass + np.array([-0.1, 0, 0.1])}
            redshifts, volumes = shells(low, high)
            expected = 0.3 * np.dot(volumes, [fit.model.density(masses, z=z).mean() for z in redshifts])
            offsets.append(np.log10(expected / inside.sum()))
    assert len(offsets) > 8 and np.abs(offsets).max() < 0.15 and rms(offsets) < 0.06


def test_the_ultraviolet_counts_rise_as_far_as_the_cut_and_no_further(galaxies):
    """Counts that level off show where the files begin to lack galaxies."""
    distance = COSMOLOGY.luminosity_distance(galaxies["z"].data).to_value("cm")
    per_hertz = (
        galaxies["L_1600"] * 3.828e33 * 1600 / 2.998e18 * (1 + galaxies["z"]) / (4 * np.pi * distance**2)
    )
    cut = float(ANALYSIS.samples["3dhst"]["bands"]["fuv"]["cut"].split()[0])
    edges = EDGES, cut + 0.25 * np.arange(-4, 2)
    steps = np.diff(np.histogram2d(galaxies["z"], -2.5 * np.log10(per_hertz) - 48.6, edges)[0])
    assert (steps[:, :-1] > 0).all() and steps[-1, -1] < 0
