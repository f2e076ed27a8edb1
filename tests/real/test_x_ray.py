"""The X-ray luminosity function of Fotopoulou et al. 2016, from the authors' own files."""

from pathlib import Path

import numpy as np
import pytest

import copulf
from copulf.models.function.user_form import load_form
from support.projects import result

PUBLISHED = {
    "log_l0": (43.77, 0.11),
    "gamma1": (0.87, 0.06),
    "gamma2": (2.40, 0.11),
    "p1": (5.89, 0.31),
    "p2": (-2.30, 0.5),
    "z_c": (2.12, 0.16),
    "log_la": (44.51, 0.11),
    "index": (0.24, 0.02),
    "log_a": (-5.97, 0.17),
}


@pytest.mark.slow
def test_the_authors_form_in_a_file_gives_their_nine_parameters(snakemake, shared, tmp_path):
    config = ["--config", "analysis=populations", f"mirror={shared / 'catalogs'}"]
    snakemake(tmp_path, "results/populations/agn/functions.json", "--cores", "1", *config)
    found = result(tmp_path, "populations/agn/functions.json")["bands"]["x"]
    for name, (value, error) in PUBLISHED.items():
        assert found[name] == pytest.approx(value, abs=error)
        assert 0.5 < found[f"{name}_err"] / error < 2


def chandra_cosmos(shared, **changes):
    """Return the nuclei that have a spectrum or a PDF, which leaves out twelve."""
    folder, flag = shared / "catalogs/xray", "redshift_flag_Chandra_COSMOS"
    area = {
        "file": str(folder / "Chandra_COSMOS_acurve.fits"),
        "columns": ["Chandra_COSMOS_FLUX", "Chandra_COSMOS_AREA"],
    }
    band = {"column": "flux_Chandra_COSMOS", "unit": "erg/s/cm2", "spectral_index": -0.9, "area_curve": area}
    recipe = {
        "file": str(folder / "Chandra_COSMOS_input.fits"),
        "redshift": "redshift_Chandra_COSMOS",
        "z_range": [0.01, 4],
        "where": f"{flag} > 0",
        "redshift_pdf": {"z": "xpdf_Chandra_COSMOS", "density": "ypdf_Chandra_COSMOS"},
        "spectroscopic_if": f"{flag} == 1",
        "bands": {"x": band},
    }
    return copulf.build_sample(recipe | changes)


def test_one_field_with_its_pdfs_gives_the_function_of_all_eight(shared):
    sample, ldde = (
        chandra_cosmos(shared),
        load_form("x_ray_form.py:ldde", Path(__file__).parents[2] / "config"),
    )
    assert (len(sample), (sample.z_err > 0).sum()) == (339, 85)
    for fit in copulf.fit_function(sample, "x", "double_power_law"), copulf.fit_smooth(sample):
        moved = np.abs(fit.log_probability(sample) - fit.log_probability(sample.without_errors()))
        assert moved[sample.z_err == 0].max() < 0.05 < moved.max()
        table = copulf.function_table(sample, fit, "x", at=(log_l := np.arange(10, 11.1, 0.2)), z=1.2)
        theirs = np.log10(ldde(log_l, 1.2, **{name: value for name, (value, _) in PUBLISHED.items()}))
        pulls = np.array((table["log_phi"] - theirs) / table["log_phi_err"])
        assert np.isfinite(pulls).sum() >= 3 and np.nanmax(np.abs(pulls)) < 2.5
        assert np.nanmedian(table["log_phi_err"]) < 0.1


def test_the_rows_that_have_no_pdf_are_named(shared):
    with pytest.raises(copulf.InputError, match=r"PDF is empty .*row 1, row 4"):
        chandra_cosmos(shared, where="redshift_Chandra_COSMOS > 0")
