"""Total light from surveys that stop near the knee. All the galaxies here are simulated."""

from itertools import product

import numpy as np
import pytest

import copulf
from copulf.pipeline.configuration.analysis import load_analysis
from copulf.predictions import totals
from copulf.samples.recipe.build import build_sample
from copulf.simulation.sky import simulate_sky
from support.mocks import model
from support.real import SFR_PER_LUMINOSITY
from support.shallow import FUNCTIONS, KNEE, LOG_L, shallow_survey, true_light
from support.star_formation import luminosity_density


def sums(phi, below_knee, area_deg2=0.4):
    sample = shallow_survey(phi, below_knee, area_deg2, seed=0)
    return copulf.luminosity_density_table(sample, copulf.fit_smooth(sample))


@pytest.mark.slow
@pytest.mark.parametrize("below_knee", [0.3, 0.6, 1.0])
@pytest.mark.parametrize("name", ["schechter", "saunders", "double schechter"])
def test_a_total_is_right_or_blank_with_its_reason(name, below_knee):
    table = sums(FUNCTIONS[name], below_knee)
    for row in table:
        truth = true_light(FUNCTIONS[name], row["quantity"])
        if np.isnan(row["extrapolated"]):
            assert row["quantity"] in table.meta["no_total"]
            assert (row["quantity"], below_knee) != ("tir", 1.0)
        else:
            assert abs(row["extrapolated"] - truth) < min(0.15 * truth, 2.5 * row["extrapolated_err"])


@pytest.mark.slow
def test_a_bright_tail_keeps_its_light():
    plain = FUNCTIONS["schechter"]
    tailed = plain + 2e-4 * 10 ** (-1.2 * (LOG_L - KNEE - 0.5)) * (np.abs(LOG_L - KNEE - 1.1) < 0.6)
    assert true_light(tailed) > 1.1 * true_light(plain)
    assert sums(tailed, 1.0)["extrapolated"][1] == pytest.approx(true_light(tailed), rel=0.06)


@pytest.mark.slow
def test_the_totals_that_the_simulated_deep_fields_withhold_would_be_wrong(monkeypatch):
    analysis, misses = load_analysis({}), {True: [], False: []}
    for name, seed in product(("cdfs_z07", "cdfs_z10"), range(6)):
        recipe = analysis.samples[name]
        sample = build_sample(recipe, simulate_sky(recipe["simulation"], seed).catalogues, analysis.sources)
        fit, functions = (
            copulf.fit_smooth(sample),
            model(marginals=recipe["simulation"]["marginals"]).marginals,
        )
        truth = sum(rate * luminosity_density(functions[band]) for band, rate in SFR_PER_LUMINOSITY.items())
        given = copulf.luminosity_density_table(sample, fit, calibration=SFR_PER_LUMINOSITY)["extrapolated"][
            2
        ]
        with monkeypatch.context() as patch:
            patch.setattr(totals, "_LARGEST_ERROR", np.inf)
            table = copulf.luminosity_density_table(sample, fit, calibration=SFR_PER_LUMINOSITY)
        misses[bool(np.isfinite(given))].append(abs(table["extrapolated"][2] / truth - 1))
    assert max(misses[True]) < 0.15 < max(misses[False])
    assert np.sqrt(np.mean(np.square(misses[False]))) > 0.075
