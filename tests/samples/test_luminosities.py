import numpy as np
import pytest
from astropy import units as u
from astropy.modeling.physical_models import BlackBody
from numpy.testing import assert_allclose

from copulf.samples.luminosities import predict_s140
from support.recipes import dropped, log_l, one_band

AKARI = {"s140": "s140", "s140_good_if": "q140 == 3", "s60": "s60", "s100": "s100", "s60_cut": 0.36}


def akari(table, formula="akari_calibrated", **changes):
    band = {"unit": "Jy", "wavelength": "90 um", "formula": formula, "cut": 0.55, "akari": AKARI | changes}
    band["confirm"] = "cut"
    return one_band(table, band)


def dust(wavelength, kelvin):
    return BlackBody(kelvin * u.K)(wavelength * u.um).value * wavelength**-1.5


def two_band(s90, s140):
    return np.log10(
        1.47 * 10 ** log_l(s90 * u.Jy, 0.1, u.THz * 1) + 0.831 * 10 ** log_l(s140 * u.Jy, 0.1, u.THz * 1)
    )


@pytest.mark.parametrize(
    ("formula", "expected"), [("iras_60", 10.39794), ("mips_15", 10.95), ("mips_12", 10.74)]
)
def test_formulae_at_ten_billion_suns(formula, expected):
    assert_allclose(
        one_band({"s": [10]}, {"unit": "log Lsun", "formula": formula, "confirm": "formula"})
        .bands["x"]
        .log_l,
        expected,
    )


@pytest.mark.parametrize("wavelength", [90, 100])
def test_s140_of_a_greybody(wavelength):
    kelvin = np.linspace(18, 80, 30)
    assert_allclose(
        predict_s140(dust(60, kelvin), dust(wavelength, kelvin), wavelength), dust(140, kelvin), 1e-5
    )


def test_s140_is_near_the_iifscz_authors_template_fits(shared):
    path = shared / "catalogs/iifscz-subset/ERCSCiifsczbg.dat"
    s60, s100, quality, log_s140 = np.genfromtxt(path, usecols=(6, 7, 11, 60), comments=None, unpack=True)
    good = (quality > 1) & (log_s140 != 0)
    offsets = np.log10(predict_s140(s60, s100, 100)[good]) - log_s140[good]
    assert good.sum() > 1000
    assert np.median(np.abs(offsets)) < 0.1


def test_akari_luminosities_and_cuts():
    s60, s100, s140 = (dust(wavelength, 30) / dust(90, 30) for wavelength in (60, 100, 140))
    table = {
        "s": [2, 2, 1, 1, 0.5],
        "s60": [2, 0.72, s60, s60, 1],
        "s100": [3, 3, s100, np.nan, 1],
        "s140": [3, 3, 9, np.nan, 1],
        "q140": [3, 3, 1, 0, 3],
    }
    sample = akari(table, "akari_two_band")
    band, expected = sample.bands["x"], two_band(np.array([2, 2, 1, 1]), np.array([3, 3, s140, s140]))
    assert_allclose(band.log_l, expected, atol=1e-5)
    # The first galaxy meets the 90 µm limit first, and the second the 60 µm one.
    assert_allclose((band.cut - band.log_l)[:2], np.log10([0.55 / 2, 0.5]))
    assert sample.extra["s140_predicted"].tolist() == [False, False, True, True]
    assert (sample.provenance["diagnostics"]["n_s140_predicted"], dropped(sample)) == (2, {"cuts": 1})
    assert_allclose(akari(table).bands["x"].log_l, 0.964 * expected + 0.814, atol=1e-5)
    assert_allclose(sample.extra["log_l_tir_iras"][0], log_l(5 * u.Jy, 0.1, 60 * u.um))
    assert "2 of 4 galaxies are flagged in s140_predicted." in sample.notes
    assert np.ptp(band.cut) > 0.2
    assert np.ptp(akari(table, one_colour=True).bands["x"].cut) < 1e-12


@pytest.mark.parametrize("slope", [0, -0.1])
def test_the_colour_slope(slope):
    rng = np.random.default_rng(0)
    s90 = 10 ** rng.uniform(0.5, 2.5, 2000)
    s60 = s90 / 1.5 / s90 ** (0.964 * slope) * 10 ** rng.normal(0, 0.05, 2000)
    found = akari({"s": s90, "s60": s60, "s100": s90, "s140": s90, "q140": [3] * 2000}).provenance[
        "diagnostics"
    ]
    assert abs(found["colour_slope"] - slope) < 3 * found["colour_slope_err"] < 0.01
