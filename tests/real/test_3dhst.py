"""Fits to 3D-HST, against plain sums and counts of its catalogue. The fits see faint 24 µm fluxes only as limits."""

from itertools import pairwise, product

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM

import copulf
from copulf.predictions.history import history_points
from support.public import build_public
from support.real import DEEP_AREA_DEG2, SFR_PER_LUMINOSITY, build_population, forced_photometry

SFR = "1.71e-10 * 10 ** fuv + 1.49e-10 * 10 ** tir"
EDGES = (0.5, 0.8, 1.2, 1.8, 2.5)
# Each stack is 0.3 dex wide in mass and 0.5 wide in redshift. Its centre lies above the mass limit.
CELLS = [(9.5, 0.75), (9.5, 1.25), *product((10, 10.5, 11), (0.75, 1.25, 1.75, 2.25))]
COSMOLOGY = FlatLambdaCDM(70, 0.3)


@pytest.fixture(scope="module")
def galaxies(shared):
    table = forced_photometry(shared)
    return table[table["is_observed"]]


@pytest.fixture(scope="module")
def dust(shared):
    return (sample := build_population(shared, "dust")), copulf.fit_smooth(sample)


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
    return np.log10(
        [predicted_mean(sample, fit, SFR, each) / each["sfr"].mean() for each in stacks(galaxies)]
    )


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def volume(low, high):
    return np.diff(COSMOLOGY.comoving_volume([low, high]).value)[0] * DEEP_AREA_DEG2 / 41_253


def shells(low, high, count=8):
    """Return the middles of equal steps in redshift, and their volumes."""
    edges = np.linspace(low, high, count + 1)
    return (edges[1:] + edges[:-1]) / 2, [volume(*step) for step in pairwise(edges)]


@pytest.mark.slow
def test_the_mean_sfr_at_a_given_mass_is_that_of_the_stacks(dust, galaxies):
    offsets = sfr_offsets(*dust, galaxies)
    assert dust[0].bands["tir"].is_limit.mean() > 0.6
    assert rms(offsets) < 0.06


@pytest.mark.slow
@pytest.mark.parametrize("field", ["goods_s", "goods_n", "uds"])
def test_a_field_that_was_left_out_is_predicted_as_well_as_by_the_others_stacks(shared, galaxies, field):
    """The fields' own stacks differ by more than 0.06 dex, so no fit to two of them could be that near the third."""
    sample = build_population(shared, "dust", fields={field: None})
    fit, is_out = copulf.fit_smooth(sample), galaxies["field"] == field
    offsets = sfr_offsets(sample, fit, galaxies[is_out])
    fitted, left_out = (
        [stack["sfr"].mean() for stack in stacks(galaxies[rows])] for rows in (~is_out, is_out)
    )
    between_fields = rms(np.log10(fitted) - np.log10(left_out))
    assert between_fields > 0.06
    assert rms(offsets) < np.hypot(between_fields, 0.06)


@pytest.mark.slow
def test_the_hidden_share_of_the_light_is_that_of_the_stacks(dust, galaxies):
    for stack in stacks(galaxies):
        hidden, total = (predicted_mean(*dust, each, stack) for each in ("1.49e-10 * 10 ** tir", SFR))
        stacked = stack["hidden"].sum() / stack["sfr"].sum()
        assert hidden / total == pytest.approx(stacked, abs=0.05)


@pytest.mark.slow
def test_each_total_is_a_little_more_than_the_plain_sum(shared, galaxies):
    sample = build_public(shared, "3dhst")[0]
    bins = {f"bin {number}": ends for number, ends in enumerate(pairwise(EDGES))}
    points = history_points(sample, copulf.fit_smooth(sample), SFR_PER_LUMINOSITY, {}, bins)
    # The sample leaves out the same quasars.
    galaxies = galaxies[galaxies["L_1600"] < 2e11]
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
