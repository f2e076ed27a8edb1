"""The rule, on the Revised Bright Galaxy Sample and on a user's table."""

import numpy as np
import pytest
from astropy.table import Table
from scipy.integrate import quad

from copulf.core.files import read_json, write_json


def takeuchi_2003(log_l):
    x = 10**log_l / (4.34e8 / 0.7**2)
    return 2.34e-2 * 0.7**3 * x**-0.23 * np.exp(-(np.log10(1 + x) ** 2) / (2 * 0.724**2))


@pytest.mark.slow
def test_the_rbgs_gives_the_published_60_micron_function(tmp_path, shared, snakemake):
    config = {"analysis": "public", "mirror": str(shared / "catalogs"), "nonparametric": {"bin_width": 0.5}}
    write_json(tmp_path / "c.yaml", config)
    snakemake(tmp_path, "results/public/rbgs/marginals.json", "--cores", "1", "--configfile", "c.yaml")
    band = read_json(tmp_path / "results/public/rbgs/marginals.json")["bands"]["l60"]
    assert (band["n_selected"], band["normalisation"], len(band["published"]["phi"])) == (629, "density", 44)

    table = Table.read(tmp_path / "results/public/rbgs/marginals.ecsv")
    table = table[(table["log_l_low"] >= 9.5) & (table["log_l_high"] <= 12)]
    expected = [quad(takeuchi_2003, low, low + 0.5)[0] / 0.5 for low in table["log_l_low"]]
    offsets = np.log10(np.array(table["phi"] / expected)).reshape(3, 5)
    print(offsets.round(3))
    # 1/Vmax is not held to this: the faintest bin is seen only nearby, where galaxies are overdense.
    assert table["estimator"][::5].tolist() == ["vmax", "swml", "c_minus"]
    assert np.abs(offsets[1:]).max() < 0.15


@pytest.mark.slow
def test_a_table_with_no_cuts_and_a_published_function_at_another_h0(tmp_path, snakemake):
    (tmp_path / "t.csv").write_text("id,z,log_l_x,x_is_limit,log_l_x_cut\na,0.1,9,no,\nb,0.2,10,no,\n")
    (tmp_path / "lf.csv").write_text("luminosity,phi,phi_err\n1e9,0.08,0.008\n")
    (tmp_path / "c.yaml").write_text(
        """
        analysis: mine
        sources: {lf: {file: lf.csv}}
        samples:
          a: {table: t.csv, marginals: {x: {form: schechter}}, published: {x: {source: lf, h0: 140}}}
        """
    )
    snakemake(tmp_path, "results/mine/a/marginals.json", "--cores", "1", "--configfile", "c.yaml")
    band = read_json(tmp_path / "results/mine/a/marginals.json")["bands"]["x"]
    assert band["analytic"] is None and "log_l_x_cut" in band["skipped"]["all"]
    assert band["published"]["log_l"] + band["published"]["phi"] == pytest.approx([np.log10(4e9), 0.01])
    assert len(Table.read(tmp_path / "results/mine/a/marginals.ecsv")) == 0
