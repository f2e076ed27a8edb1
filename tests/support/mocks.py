"""Simulated samples with a known truth."""

import numpy as np
import pytest

from copulf.copulas.families import make_copula
from copulf.core.cosmology import Cosmology
from copulf.diagnostics.medians import median_ratios
from copulf.fitting.likelihood import Likelihood
from copulf.fitting.objective import Objective
from copulf.marginals.literature import LITERATURE
from copulf.marginals.marginal import Marginal
from copulf.models.copula.model import CopulaModel
from copulf.predictions.survey import mock_catalogue
from copulf.samples.survey import Survey

COSMOLOGY = Cosmology()


def flux_limit(log_l_at_100_mpc):
    return lambda z: log_l_at_100_mpc + 2 * np.log10(COSMOLOGY.luminosity_distance(z) / 100)


# FUV = 17 and 19.9 mag; 0.6 and 0.2 Jy at 60 µm.
FUV_CUT, FUV_DEPTH, TIR_CUT, TIR_DEPTH = map(flux_limit, (9.55, 8.39, 10.37, 9.89))
CUTS = {"uv": {"fuv": FUV_CUT}, "ir": {"tir": TIR_CUT}, "either": {"fuv": FUV_CUT, "tir": TIR_CUT}}
CUTS["both"] = CUTS["either"]


def model(rho=0.8, copula=None, marginals="z0", n0=0.1, **forms):
    forms = {band: LITERATURE[marginals][band] for band in ("fuv", "tir")} | forms
    placed = {band: Marginal(form, n0) for band, form in forms.items()}
    return CopulaModel.of(placed, copula or make_copula("gaussian", [rho]))


def survey(selection="either", z_range=(0.002, 0.05)):
    depths = {"fuv": FUV_DEPTH, "tir": TIR_DEPTH}
    return Survey(1000, z_range, CUTS[selection], depths, "both" if selection == "both" else "either")


def mock(truth=None, selection="either", n=1000, seed=0, **options):
    return mock_catalogue(truth or model(), survey(selection), seed, n, **options)


def medians_missed(sample, truth, band, given):
    """By over 3 σ and 0.1 dex."""
    rows = median_ratios(sample, truth, band, given)
    return sum(abs(row["observed"] - row["model"]) > max(3 * row["observed_err"], 0.1) for row in rows)


def recovery(estimates, errors, truth):
    """The bias in units of the scatter, and the share of 68% intervals that hold the truth."""
    misses = np.asarray(estimates) - truth
    return abs(misses.mean()) / misses.std(ddof=1), np.mean(np.abs(misses) < errors)


def assert_gradient_matches_differences(sample, start, **tolerance):
    objective = Objective(Likelihood(sample, start), start)
    x = start.values
    steps = 1e-6 * np.eye(len(x))
    expected = [
        (objective.ln_posterior(x + step) - objective.ln_posterior(x - step)) / 2e-6 for step in steps
    ]
    assert objective(x).value == pytest.approx(objective.ln_posterior(x))
    assert objective(x).gradient == pytest.approx(expected, **tolerance)
