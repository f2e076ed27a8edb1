import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from copulf.copulas.families import make_copula
from copulf.fitting.likelihood import Likelihood, Nodes
from copulf.marginals.forms import LogNormal
from copulf.models.copula.model import CopulaModel
from copulf.models.copula.preparation import prepare
from copulf.samples.sample import Band, Sample
from support.mocks import assert_gradient_matches_differences, mock, model

REFERENCE = (Path(__file__).parents[1] / "reference/likelihood-terms.csv").read_text().splitlines()


def galaxies(fuv, tir, limits=(False, False), cuts=(np.nan, np.nan), errors=(None, None), selection="either"):
    fuv, tir = np.broadcast_arrays(np.atleast_1d(fuv).astype(float), tir)
    size = fuv.size
    bands = {
        name: Band(values.ravel(), np.full(size, limit), np.full(size, cut), error and np.full(size, error))
        for name, values, limit, cut, error in zip(
            ("fuv", "tir"), (fuv, tir), limits, cuts, errors, strict=True
        )
    }
    return Sample(np.arange(size).astype(str), np.full(size, 0.01), bands, selection=selection)


def ln_p(sample, truth, nodes=5):
    return Likelihood(sample, truth, Nodes(nodes)).terms(truth)


@pytest.mark.parametrize("row", list(csv.DictReader(REFERENCE)), ids=lambda row: row["ln_p"])
def test_matches_forty_digit_arithmetic(row):
    limits = [row[f"{band}_is_limit"] == "True" for band in ("fuv", "tir")]
    cuts = [float(row[f"log_l_{band}_cut"] or "nan") for band in ("fuv", "tir")]
    sample = galaxies(float(row["log_l_fuv"]), float(row["log_l_tir"]), limits, cuts)
    assert ln_p(sample, model(float(row["rho"])))[0] == pytest.approx(float(row["ln_p"]), abs=1e-6)


def gauss_legendre(*edges):
    nodes, weights = np.polynomial.legendre.leggauss(40)
    low, width = np.array(edges[:-1])[:, None], np.diff(edges)[:, None]
    return (low + width * (nodes + 1) / 2).ravel(), (width * weights / 2).ravel()


@pytest.mark.parametrize("errors", [(None, None), (0.1, 0.15)])
@pytest.mark.parametrize("copula", [("gaussian", [0.7]), ("gumbel", [2.0]), ("frank", [-3.0])], ids=str)
@pytest.mark.parametrize("selection", ["either", "both"])
def test_the_outcomes_of_a_selected_galaxy_have_total_probability_one(selection, copula, errors):
    truth, cuts = model(copula=make_copula(*copula)), (9.4, 10.2)
    (x, dx), (y, dy) = gauss_legendre(8.5, 9.4, 11.5), gauss_legendre(9.5, 10.2, 14)

    def chance(fuv, tir, limits=(False, False)):
        sample = galaxies(fuv, tir, limits, cuts, errors, selection)
        return np.exp(ln_p(sample, truth, 9)) * sample.passes_cuts

    total = chance(x[:, None], y) @ np.outer(dx, dy).ravel()
    total += chance(x, 9.5, (False, True)) @ dx + chance(np.full(len(y), 8.5), y, (True, False)) @ dy
    assert total == pytest.approx(1, abs=1e-5)


def test_errors_on_a_bivariate_normal_add_in_quadrature():
    normal = {"fuv": LogNormal(log_l_star=9, sigma=0.5, log_phi_star=-1)}
    truth = model(0.8, **normal, tir=LogNormal(log_l_star=10, sigma=0.7, log_phi_star=-1))
    covariance = np.array([[0.25 + 0.01, 0.28], [0.28, 0.49 + 0.04]])
    observed = stats.multivariate_normal([9, 10], covariance)
    selected = np.log(1 - observed.cdf([9.2, 10.4]))
    given = stats.norm(10 + 0.28 / 0.26 * 0.6, np.sqrt(0.53 - 0.28**2 / 0.26))
    expected = {
        (False, False): observed.logpdf([9.6, 10.1]) - selected,
        (False, True): stats.norm(9, 0.26**0.5).logpdf(9.6) + given.logcdf(10.1) - selected,
    }
    for limits, value in expected.items():
        assert ln_p(galaxies(9.6, 10.1, limits, (9.2, 10.4), (0.1, 0.2)), truth, 17) == pytest.approx(
            value, abs=1e-6
        )
    neither = galaxies(9.6, 10.1, (True, True), errors=(0.1, 0.2))
    assert ln_p(neither, truth, 17) == pytest.approx(observed.logcdf([9.6, 10.1]), abs=1e-6)


def test_a_galaxy_below_the_floor_is_impossible_but_a_cut_there_is_harmless():
    assert ln_p(galaxies(5.9, 9.0), model())[0] == -np.inf
    assert ln_p(galaxies(8.0, 9.0, cuts=(5.0, 8.0)), model()) == pytest.approx(
        ln_p(galaxies(8.0, 9.0), model())
    )


@pytest.mark.parametrize("errors", [None, {"fuv": 0.1}, {"fuv": 0.05, "tir": 0.1}], ids=str)
@pytest.mark.parametrize("selection", ["ir", "either", "both"])
@pytest.mark.parametrize("copula", [("gaussian", [0.7]), ("bb1", [0.5, 1.5])], ids=str)
def test_the_gradient_matches_differences(copula, selection, errors):
    sample = mock(selection=selection, n=60, errors=errors)
    sample = replace(sample, weight=np.random.default_rng(0).uniform(1, 2, 60))
    _, free = prepare(
        sample, "z0", joint=True, evolve=True, priors={"fuv.alpha": (1, 0.1)}, anchor="literature"
    )
    assert_gradient_matches_differences(
        sample, CopulaModel.of(free, make_copula(*copula)), rel=1e-4, abs=1e-3
    )
