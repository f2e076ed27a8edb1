"""Fits to the gas of nearby galaxies, in xGASS and ALFALFA."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import copulf
from support.public import build_public
from support.real import build_population

MAIN_SEQUENCE = "sfr - 0.7 * (mstar - 10) + 0.1"


def censored_regression(sample):
    """Fit HI and H2 as lines in stellar mass with bivariate normal residuals, and return their correlation."""
    mass, (hi, h2) = sample.bands["mstar"].log_l - 10, (sample.bands[name] for name in ("hi", "h2"))
    nodes, weights = np.polynomial.legendre.leggauss(24)

    def cost(parameters):
        (a1, b1, ln_s1, a2, b2, ln_s2), rho = parameters[:6], np.tanh(parameters[6])
        x, y = (hi.log_l - a1 - b1 * mass) / np.exp(ln_s1), (h2.log_l - a2 - b2 * mass) / np.exp(ln_s2)
        spread = np.sqrt(1 - rho**2)
        ln_x, ln_y = stats.norm.logpdf(x) - ln_s1, stats.norm.logpdf(y) - ln_s2
        # Two limits need the normal probability of a quadrant, which is an integral over the quantiles below x.
        below = special.ndtri(np.outer(special.ndtr(x), (nodes + 1) / 2))
        quadrant = special.ndtr(x) * (special.ndtr((y[:, None] - rho * below) / spread) @ weights) / 2
        return -np.select(
            [hi.is_limit & h2.is_limit, hi.is_limit, h2.is_limit],
            [
                np.log(quadrant),
                ln_y + special.log_ndtr((x - rho * y) / spread),
                ln_x + special.log_ndtr((y - rho * x) / spread),
            ],
            ln_x + stats.norm.logpdf(y, rho * x, spread) - ln_s2,
        ).sum()

    found = optimize.minimize(cost, [9.2, 0.2, -0.3, 8.6, 0.5, -0.5, 0.5], method="L-BFGS-B")
    assert found.success
    return np.tanh(found.x[6])


def test_hi_and_h2_are_as_correlated_at_fixed_mass_as_in_a_censored_regression(shared):
    sample = build_public(shared, "xgass")[0]
    fit, expected = copulf.fit_smooth(sample, given="mstar"), censored_regression(sample)
    masses = np.quantile(sample.bands["mstar"].log_l, [0.1, 0.3, 0.5, 0.7, 0.9])
    table = copulf.correlation_table(sample, fit, "hi", "h2", at={"mstar": masses})
    assert expected == pytest.approx(0.70, abs=0.02)
    # The regression has one correlation for all masses, where the smooth fit's may change with mass.
    assert table["correlation"].mean() == pytest.approx(expected, abs=0.1)


@pytest.mark.slow
def test_gas_is_used_up_faster_above_the_main_sequence(shared):
    sample = build_population(shared, "depletion")
    fit = copulf.fit_smooth(sample, given="mstar")
    hi, h2, sfr, mstar = (sample.bands[name] for name in ("hi", "h2", "sfr", "mstar"))
    assert fit.n_galaxies == 477 and (hi.is_limit & h2.is_limit & sfr.is_limit).sum() > 20
    table = copulf.relation_table(sample, fit, "h2 - sfr", at={"mstar": 10.5, MAIN_SEQUENCE: [-0.3, 0, 0.3]})
    assert np.all((table["median_err"] > 0.01) & (table["median_err"] < 0.1))
    assert table["median"][0] - table["median"][2] > 3 * np.hypot(*table["median_err"][::2])
    # On the main sequence nearly every galaxy is detected, so a plain median is a fair check there.
    offset = sfr.log_l - 0.7 * (mstar.log_l - 10) + 0.1
    near = sfr.detected & (abs(offset) < 0.2) & (abs(mstar.log_l - 10.5) < 0.3)
    assert table["median"][1] == pytest.approx(np.median((h2.log_l - sfr.log_l)[near]), abs=0.1)


@pytest.fixture(scope="module")
def alfalfa(shared):
    return (sample := build_population(shared, "hi_galaxies")), copulf.fit_smooth(sample)


@pytest.mark.slow
def test_stellar_masses_leave_the_hi_mass_function_as_it_was(shared, alfalfa):
    masses = np.arange(8, 10.6, 0.25)
    table = copulf.function_table(*alfalfa, "hi", at=masses)
    schechter = copulf.fit_function(build_public(shared, "alfalfa")[0], "hi", form="schechter").model
    assert len(alfalfa[0]) == 23_373
    assert np.array(table["log_phi"]) == pytest.approx(
        np.log10(schechter.density(masses, z=table.meta["z"])), abs=0.1
    )


@pytest.mark.slow
def test_hi_at_a_given_stellar_mass_is_said_to_hold_only_for_the_galaxies_seen(alfalfa):
    table = copulf.relation_table(*alfalfa, "hi", at={"mstar": [10, 10.95]})
    assert "only for galaxies that the survey can see" in table.meta["note"]
    assert np.all(table.meta["limits"]["hi"] < table["median"])


@pytest.mark.slow
def test_the_width_function_has_a_sharper_cut_off_than_schechters(shared, alfalfa):
    fit = copulf.fit_function(build_public(shared, "alfalfa")[0], "w50", form="modified_schechter")
    assert fit.parameters["beta"] > 1 + 3 * fit.errors["beta"]
    table = copulf.function_table(*alfalfa, "w50", at=(widths := np.array([2, 2.2, 2.4, 2.6])))
    # The form lies up to 0.16 dex above the smooth fit, and its own test rejects it.
    assert np.array(table["log_phi"]) == pytest.approx(
        np.log10(fit.model.density(widths, z=table.meta["z"])), abs=0.2
    )
