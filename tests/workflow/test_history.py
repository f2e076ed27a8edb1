"""What a change to one bin or one field of a deep survey makes again. The galaxies are simulated."""

import numpy as np
import pytest
from astropy.table import Table

from support.epochs import field
from support.projects import result, stamps

CONFIG = """
analysis: mine
samples:
  deep:
    fields: {a: {file: a.csv, area_deg2: 0.04}, b: {file: b.csv, area_deg2: 0.04}}
    redshift_bins: [0.4, 0.5, 0.6]
    bands:
      fuv: {column: fuv, unit: log Lsun, cut: fuv_cut, limit_if: fuv_limit == 1}
      tir: {column: tir, unit: log Lsun, cut: tir_cut, limit_if: tir_limit == 1}
"""


def catalogue(seed):
    sample = field(np.random.default_rng(seed), (0.4, 0.6), 0.04)
    columns = {"id": sample.id, "z": sample.z}
    for name, band in sample.bands.items():
        columns |= {name: band.log_l, f"{name}_cut": band.cut, f"{name}_limit": band.is_limit.astype(int)}
    return Table(columns)


@pytest.mark.slow
def test_a_moved_edge_fits_its_own_bin_and_a_corrected_field_is_read_again(snakemake, tmp_path):
    def density(edges):
        path = f"mine/deep_z{edges}/history.json"
        snakemake(
            tmp_path,
            "results/mine/deep_z0.4-0.5/history.json",
            f"results/{path}",
            "--configfile",
            "mine.yaml",
        )
        return result(tmp_path, path)["measured_sfr_density"]

    (tmp_path / "mine.yaml").write_text(CONFIG)
    catalogue(0).write(tmp_path / "a.csv")
    (second := catalogue(1)).write(tmp_path / "b.csv")
    first, before = density("0.4-0.5"), stamps(tmp_path)

    (tmp_path / "mine.yaml").write_text(CONFIG.replace("0.6]", "0.58]"))
    assert density("0.5-0.58") == pytest.approx(first, rel=0.5)
    assert before.items() < stamps(tmp_path).items()

    snakemake(tmp_path, "results/mine/deep/history.json", "--configfile", "mine.yaml")
    together = result(tmp_path, "mine/deep/history.json")["bins"]
    assert list(together) == ["deep_z0.4-0.5", "deep_z0.5-0.58"]
    assert together["deep_z0.4-0.5"]["measured_sfr_density"] == pytest.approx(first, rel=0.25)

    second["tir"][second["tir_limit"] == 0] += 0.1
    second.write(tmp_path / "b.csv", overwrite=True)
    assert density("0.4-0.5") > 1.05 * first
