"""Area curves, and curves that serve as columns."""

import numpy as np
import pytest
from astropy import units as u
from astropy.table import Table
from numpy.testing import assert_allclose
from scipy.stats import norm

import copulf
from copulf.samples.inputs import files_of
from copulf.samples.soft_limits import Completeness
from support.recipes import dropped, log_l, one_band, refusal

X_RAY_FIELDS = ("AEGIS", "Chandra_CDFS", "Chandra_COSMOS", "HBSS", "LH", "MAXI", "XMM_CDFS", "XMM_COSMOS")


def test_an_area_curve_gives_the_area_and_the_completeness(tmp_path):
    curve = Table({"f": [1e-3, 1e-2, 0.1, 0.1, 1] * u.Jy, "a": [0, 7200, 3000, 4200, 5400] * u.arcmin**2})
    curve.write(path := tmp_path / "area.ecsv")
    band = {"area_curve": {"file": str(path), "columns": ["f", "a"]}}
    sample = one_band({"s": [0.5, 10**0.5, 10, 100, 5000]}, band)
    assert (sample.area_deg2, dropped(sample)) == (pytest.approx(2), {"cuts": 1})
    assert_allclose(sample.chance_of_inclusion, [0.5, 1, 0.5, 0.75])
    assert files_of(sample.provenance["settings"]) == [str(path)]
    assert "cannot go with `area_deg2`" in refusal(one_band, {"s": [5.0]}, band, area_deg2=1)
    assert "not both" in refusal(one_band, {"s": [5.0]}, band | {"cut": 1})


@pytest.mark.parametrize("fractions", [(0, 0.1, 0.9, 1), (0, 1, 0.3, 0.6), (0.5, 1, 0.5, 0)])
@pytest.mark.parametrize("is_random", [False, True])
def test_the_selected_share_of_a_normal_population(fractions, is_random):
    dex, size = (0, 0.3, 0.7, 1.5), 2000
    selection = Completeness({"x": tuple(zip(dex, fractions, strict=True))})
    sample = one_band({"s": np.linspace(1, 2, size)}, {"cut": 1})
    (event,) = selection.events(sample, np.random.default_rng(0) if is_random else None)
    population, region = norm(sample.bands["x"].cut[0] + 0.5, 0.6), event.region
    values = population.pdf(region.at["x"]) if region.at else population.sf(region.above["x"])
    found = (np.exp(event.ln_weights.ravel()) * values).sum() / size
    grid = np.linspace(0, 6, 60_001)
    exact = np.trapezoid(np.interp(grid, dex, fractions) * norm.pdf(grid, 0.5, 0.6), grid)
    assert found == pytest.approx(exact, rel=3e-3 if is_random else 2e-4)


@pytest.fixture
def per_mjy(tmp_path):
    z = np.linspace(0.1, 3, 300)
    np.savetxt(path := tmp_path / "curve.txt", np.column_stack([z, 1e12 * z**3]))
    return {"per_mjy": {"file": str(path), "x": "col1", "y": "col2", "at": "z"}}


def test_a_curve_is_a_column_that_is_known_at_other_redshifts(per_mjy):
    table = {"z": [0.5, 1, 1], "s": [8.0, 8, 1]}
    band = {"column": "per_mjy * s", "unit": "Lsun", "wavelength": None, "cut": "per_mjy * 1"}
    found = one_band(table, band, columns=per_mjy).bands["x"]
    assert_allclose(10**found.log_l, [1e12, 8e12, 1e12], rtol=1e-3)
    assert_allclose(found.z_max, [1, 2, 1], rtol=1e-3)
    assert "beyond the ends of the curve" in refusal(
        one_band, table | {"z": [0.5, 1, 4]}, band, columns=per_mjy
    )


def test_a_k_correction_moves_the_redshift_at_the_cut():
    band = {"column": "s * (1 + z) ** 2", "cut": "2 * (1 + z) ** 2"}
    found = one_band({"z": [0.2, 1], "s": [50.0, 9]}, band).bands["x"]
    assert_allclose(log_l(2 * (1 + found.z_max) ** 2 * u.mJy, found.z_max), found.log_l, atol=1e-4)


def test_eight_x_ray_surveys_from_their_own_files(shared):
    folder = shared / "catalogs" / "xray"

    def field(name):
        curve = {"file": folder / f"{name}_acurve.fits", "columns": [f"{name}_FLUX", f"{name}_AREA"]}
        band = {"column": f"flux_{name}", "area_curve": curve}
        return {"file": folder / f"{name}_input.fits", "redshift": f"redshift_{name}", "bands": {"x": band}}

    band = {"unit": "erg/s/cm2", "spectral_index": -0.9}
    sample = copulf.build_sample(
        {"fields": {name: field(name) for name in X_RAY_FIELDS}, "bands": {"x": band}}
    )
    ledger = sample.provenance["ledger"]
    assert len(sample) + sum(entry["n_dropped"] for entry in ledger) == 1115
    assert {entry["reason"] for entry in ledger if entry["n_dropped"]} == {"the completeness is 0"}
    assert [field.area_deg2 for field in sample.fields[::5]] == pytest.approx([0.28072, 33880], rel=1e-4)
