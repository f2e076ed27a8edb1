"""Files of every released format still open whole. They hold simulated data, and are never rewritten."""

from pathlib import Path

import numpy as np
import pytest

import copulf
from copulf.fitting.true_redshifts import TrueRedshifts
from copulf.samples.readings import readings_of
from copulf.samples.storage import load_sample

FIRST = Path(__file__).parent / "1"


@pytest.mark.parametrize(
    ("name", "read"), [("sample.ecsv", copulf.read_sample), ("sample.fits", load_sample)]
)
def test_a_sample(name, read):
    sample = read(FIRST / name)
    assert (len(sample), sample.simulated, sample.z_range) == (40, True, (0.002, 0.05))
    fuv, tir = sample.bands.values()
    assert (fuv.log_l[0], fuv.err[0], sample.area_deg2) == pytest.approx((9.5723449, 0.05, 73.011522))
    assert tir.is_limit.sum() == 8


def test_a_joint_fit():
    fit = copulf.load_fit(FIRST / "joint.json")
    assert (fit.rho, fit.rho_err) == pytest.approx((0.8015, 0.0056), abs=1e-4)
    assert (fit.anchor.origin, fit.model.free.to_dict()["priors"]) == ("measured", {"tir.alpha": (1.23, 0.1)})
    assert fit.model.density(9.5, 10.5) == pytest.approx(1.0941723e-3)


def test_a_vine():
    fit = copulf.load_fit(FIRST / "vine.json")
    assert fit.log_likelihood == pytest.approx(-1020.090043)
    assert fit.model.density({"mstar": 10, "hi": 9.5, "h2": 9}) == pytest.approx(1.2455797e-3)


def test_a_fit_with_errors_and_an_anchored_double_schechter():
    fit = copulf.load_fit(FIRST.parent / "2" / "joint.json")
    assert (fit.rho, fit.errors["tir.log_phi_star2"]) == pytest.approx((0.7951, 0.032), abs=1e-3)
    assert (fit.error_nodes, fit.given, fit.simulated) == (3, None, True)


@pytest.mark.parametrize(
    ("name", "read"), [("sample.ecsv", copulf.read_sample), ("sample.fits", load_sample)]
)
def test_a_sample_of_fields_with_curves(name, read):
    sample = read(FIRST.parent / "2" / name)
    assert (sample.simulated, sample.area_deg2, sample.z_range) == (True, 32, (0, 0.05))
    wide, deep = sample.by_field()
    assert (wide.area_deg2, deep.z_range, deep.id[0][:5]) == (30, (0, 0.04), "deep:")
    assert (wide.selection.follows, 10 ** wide.selection.span[0]) == ("w50", pytest.approx(20))
    assert deep.selection.curves == {"hi": ((0, 0), (1, 0.9))}
    assert sample.passes_cuts.all() and sample.z_err == pytest.approx(0.001 * (1 + sample.z))
    hi, w50 = wide.bands.values()
    assert wide.selection.cuts(wide, {"w50": w50.log_l})["hi"] == pytest.approx(hi.cut)
    assert (w50.unit, w50.label, w50.distance_power) == ("km/s", "$W_{50}$", 0)


@pytest.mark.parametrize(
    ("name", "read"), [("sample.ecsv", copulf.read_sample), ("sample.fits", load_sample)]
)
def test_a_sample_with_doubtful_matches_and_sky_noise(name, read):
    sample = read(FIRST.parent / "3" / name)
    readings = readings_of(sample)
    b = readings.sample.bands["b"]
    assert (len(sample), len(readings.sample), b.is_limit.sum(), b.sky_share.min()) == (25, 86, 25, 1)
    is_doubtful = np.bincount(readings.owner)[readings.owner] > 1
    sums = np.exp(readings.ln_weights[is_doubtful]).sum(), np.nansum(b.log_l), b.err.sum()
    assert sums == pytest.approx((24.218704, 770.64681, 3.6478756))


@pytest.mark.parametrize(
    ("name", "read"), [("sample.ecsv", copulf.read_sample), ("sample.fits", load_sample)]
)
def test_a_sample_with_positions_a_colour_and_every_kind_of_error(name, read):
    sample = read(FIRST.parent / "4" / name)
    a, b, mstar, colour = sample.bands.values()
    assert (len(sample), sample.simulated, colour.is_signed, b.is_forced.sum()) == (30, True, True, 17)
    assert (mstar.err[0], mstar.err_skew[0]) == pytest.approx((0.15, -0.05))
    assert sample.error_correlations["mstar,colour"] == pytest.approx(np.full(len(sample), 0.4))
    sums = sample.ra.sum(), colour.log_l.min(), a.sky_share.sum(), a.photon_share.sum(), np.nanmin(b.forced)
    assert sums == pytest.approx((315.64485, -0.53018843, 6.995264, 12.620882, -0.29335664))


@pytest.mark.parametrize(
    ("name", "read"), [("redshifts.ecsv", copulf.read_sample), ("redshifts.fits", load_sample)]
)
def test_a_sample_with_redshift_pdfs_and_failures(name, read):
    sample = read(FIRST.parent / "4" / name)
    nodes = TrueRedshifts.of(sample)
    assert sample.simulated and (len(sample), (sample.z_err == 0).sum(), len(nodes.z)) == (13, 4, 220)
    sums = np.exp(nodes.ln_weights).sum(), nodes.z.sum(), nodes.shifts(sample)["a"].sum()
    assert sums == pytest.approx((13.899339, 152.397227, -88.453367))


@pytest.fixture(scope="module")
def fitted():
    """The sample of the smooth, function and line fits of formats 2 and 3."""
    return copulf.read_sample(FIRST.parent / "3" / "fitted.ecsv")


def test_a_spline_answers_as_it_did(fitted):
    fit = copulf.load_fit(FIRST.parent / "2" / "smooth.json")
    model = fit.model
    assert (fit.aic, fit.errors["tir.q"], *model.evolution) == pytest.approx(
        (801.072956, 2.1098325, 0.22617056, 3.62110172)
    )
    assert model.density(9.5, 10.2) == pytest.approx(2.2037487e-3)
    assert model.density({"tir": 10.2}, z=0.1) == pytest.approx(1.8680735e-3)
    assert model.conditional_cdf("tir", 10.0, 9.5) == pytest.approx(0.72098044)
    assert model.conditional_quantile("fuv", [0.16, 0.5, 0.84], 10.3) == pytest.approx(
        [8.84464, 9.39431, 9.75317], abs=1e-4
    )
    assert fit.log_probability(fitted).sum() == pytest.approx(-386.75336, abs=1e-3)
    assert len(fit.to_table()) == 35


def test_a_splines_tables_keep_their_values_and_errors(fitted):
    fit = copulf.load_fit(FIRST.parent / "2" / "smooth.json")
    relation = copulf.relation_table(fitted, fit, "fuv", [10.2, 10.6])
    assert list(relation["scatter"]) == pytest.approx([0.48454, 0.37762], abs=3e-3)
    assert list(relation["scatter_err"]) == pytest.approx([0.04382, 0.04167], rel=0.03)
    function = copulf.function_table(fitted, fit, "tir", [10.2, 10.6])
    assert list(function["log_phi"]) == pytest.approx([-2.649394, -3.036050], abs=1e-5)
    assert list(function["log_phi_err"]) == pytest.approx([0.035661, 0.049648], rel=0.01)


def test_an_evolving_function(fitted):
    fit = copulf.load_fit(FIRST.parent / "2" / "function.json")
    assert (fit.slope, fit.slope_err, fit.parameters["q"]) == pytest.approx((-1.322, 0.31, 4.634), abs=5e-3)
    assert fit.model.density(9.5, z=0.1) == pytest.approx(3.8665078e-3)
    assert fit.log_probability(fitted).sum() == pytest.approx(98.0275, abs=0.01)


def test_a_function_under_a_cut_that_follows_another_band():
    fit = copulf.load_fit(FIRST.parent / "2" / "function_with_companion.json")
    assert (fit.slope, fit.errors["log_phi_star"]) == pytest.approx((-1.162, 0.065), abs=1e-3)
    assert fit.model.density(9.5) == pytest.approx(1.3185854e-2)
    widths = copulf.read_sample(FIRST.parent / "3" / "widths.ecsv")
    assert fit.log_probability(widths).sum() == pytest.approx(311.629, abs=0.5)


def test_a_line(fitted):
    fit = copulf.load_fit(FIRST.parent / "2" / "line.json")
    assert (fit.slope, fit.slope_err, fit.scatter) == pytest.approx((0.5665, 0.07, 0.4284), abs=1e-3)
    assert fit.model.mean([10, 11]) == pytest.approx([9.16106036, 9.72752463])
    assert fit.log_probability(fitted).sum() == pytest.approx(-406.1257, abs=0.1)


def test_an_average_of_mixtures(fitted):
    fit = copulf.load_fit(FIRST.parent / "3" / "smooth.json")
    assert fit.model.density(9.5, 10.2) == pytest.approx(2.2908078e-3)
    assert fit.log_probability(fitted).sum() == pytest.approx(-386.34316, abs=1e-3)
    function = copulf.function_table(fitted, fit, "tir", [10.2, 10.6])
    assert list(function["log_phi_err"]) == pytest.approx([0.038877, 0.064942], rel=0.01)


def test_a_modified_schechter_function_with_its_intervals():
    fit = copulf.load_fit(FIRST.parent / "3" / "function.json")
    assert fit.intervals["slope"] == pytest.approx((-2.11851, -1.93694), abs=1e-5)
    assert fit.model.density(10.2, z=0.1) == pytest.approx(1.8820765e-3)
    assert "beta" in fit.undetermined


def test_a_line_of_format_3():
    fit = copulf.load_fit(FIRST.parent / "3" / "line.json")
    assert (fit.slope, fit.slope_err, fit.scatter) == pytest.approx((0.56646, 0.07003, 0.42842), abs=1e-5)
    assert fit.model.mean([10, 11]) == pytest.approx([9.16106036, 9.72752463])
