import pytest
from astropy.table import Table

from copulf.samples.storage import load_sample, load_samples

CONFIG = """
analysis: mine
samples:
  field:
    file: my data/radio.csv
    redshift_bins: [0.1, 0.2, 0.3]
    bands:
      radio: {column: s, unit: mJy, wavelength: 1.4 GHz, cut: 1e0}
    marginals: {radio: {form: schechter}}
    variants:
      brighter: {bands: {radio: {cut: 2.5}}}
"""


def test_a_users_catalogue_in_bins(tmp_path, snakemake):
    (tmp_path / "my data").mkdir()
    (tmp_path / "my data/radio.csv").write_text("id,z,s\na,0.15,3\nb,0.15,2\nc,0.15,0.5\nd,0.2,4\n")
    (tmp_path / "mine.yaml").write_text(CONFIG)
    folder = tmp_path / "results/mine/field_z0.1-0.2"
    snakemake(
        tmp_path, f"{folder.relative_to(tmp_path)}/sample.ecsv", "--configfile", "mine.yaml", "--cores=1"
    )

    assert Table.read(folder / "sample.ecsv")["id"].tolist() == ["a", "b"]
    assert load_samples(folder / "selected_variants.fits")["brighter"].id.tolist() == ["a"]
    assert Table.read(folder / "ledger.ecsv")["n_dropped"].sum() == 2
    assert list(Table.read(folder / "dropped.ecsv").iterrows("id", "step")) == [
        ("d", "z_range"),
        ("c", "cuts"),
    ]
    assert not (tmp_path / "results/mine/field_z0.2-0.3").exists()


@pytest.mark.slow
def test_a_new_cut_selects_again_from_the_same_sky(tmp_path, snakemake):
    folder = tmp_path / "results/simulated/cdfs_z07"
    target = f"{folder.relative_to(tmp_path)}/sample.fits"
    snakemake(tmp_path, target, "--cores=1")
    before, sky_written = load_sample(folder / "sample.fits"), (folder / "catalogues.fits").stat().st_mtime_ns

    (tmp_path / "cut.yaml").write_text("override: {cdfs_z07: {bands: {fuv: {cut: 24}}}}")
    snakemake(tmp_path, target, "--configfile", "cut.yaml", "--cores=1")
    assert set(load_sample(folder / "sample.fits").id) < set(before.id)
    assert (folder / "catalogues.fits").stat().st_mtime_ns == sky_written
    assert before.simulated and before.provenance["truth"]["rho"] == 0.91
