"""The X-ray luminosity function of Fotopoulou et al. 2016, through the workflow, from the authors' own files."""

import pytest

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
